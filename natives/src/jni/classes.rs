//! Finding and defining classes, their members' IDs, and registering native methods.

use rjvm_classfile::mutf8;
use rjvm_runtime::exception::names;
use rjvm_runtime::loading::Definition;
use rjvm_runtime::{Class, Field, HeldSymbol, JResult, KnownClass, Loader, Method, Symbol, Thread, fields};

use super::env::{Buffer, Env, JObject, Succeeded, Text};
use super::native_method;
use crate::builtin::{self, reflect};

pub extern "C" fn define_class(
    env: Env,
    name: Text,
    loader: JObject,
    bytes: Buffer<u8>,
    length: i32,
) -> JObject {
    env.enter(|thread| {
        let bytes = bytes.slice(length.try_into().unwrap_or(0));
        let name = name.get().map(HeldSymbol::new);
        let definition =
            Definition::new(thread.loader_of(loader.get(thread)), name.as_deref().copied(), bytes);
        thread.define_class(definition).map(Class::mirror)
    })
}

pub extern "C" fn find_class(env: Env, name: Text) -> JObject {
    env.enter(|thread| {
        let Some(name) = name.get() else {
            return Err(thread.throw_new(names::NO_CLASS_DEF_FOUND_ERROR, "No class name given"));
        };
        // HotSpot takes a descriptor too, and libraries have come to rely on that.
        let name = name.strip_prefix(b"L").and_then(|name| name.strip_suffix(b";")).unwrap_or(name);
        let class = thread.load_class_named(context_loader(thread)?, name)?;
        thread.initialize(class).map(|()| class.mirror())
    })
}

/// How the JDK's own launcher finds its helper. An absent class is null, with no exception.
pub extern "C" fn find_boot_class(env: Env, name: Text) -> JObject {
    env.enter(|thread| {
        let name = Symbol::new(name.get().unwrap_or_default());
        Ok(thread.find_class(thread.vm().boot_loader(), name)?.map(|class| class.mirror()))
    })
}

/// The loader of the native method that is running, or of the class whose library is being loaded.
/// Without either, it is the system class loader.
fn context_loader(thread: &Thread) -> JResult<&'static Loader> {
    match thread.find_frame(|_| true).map(|frame| frame.method.class()) {
        Some(class)
            if class.name.is("jdk/internal/loader/NativeLibraries") && class.loader.is_bootstrap() =>
        {
            match thread.call_static(class, "getFromClass", "()Ljava/lang/Class;", &[])?.object() {
                Some(from) => Ok(from.mirrored().loader),
                None => system_loader(thread),
            }
        }
        Some(class) => Ok(class.loader),
        None => system_loader(thread),
    }
}

fn system_loader(thread: &Thread) -> JResult<&'static Loader> {
    let class = thread.known_class(KnownClass::ClassLoader)?;
    let loader = class.field_named("scl").and_then(|field| thread.get_field(class.mirror(), field).object());
    Ok(thread.loader_of(loader))
}

pub extern "C" fn get_superclass(env: Env, class: JObject) -> JObject {
    env.enter(|thread| {
        let class = class.class(thread)?;
        Ok(class.super_class.filter(|_| !class.is_interface()).map(Class::mirror))
    })
}

pub extern "C" fn is_assignable_from(env: Env, from: JObject, to: JObject) -> bool {
    env.enter(|thread| Ok(from.class(thread)?.is_subtype_of(to.class(thread)?)))
}

pub extern "C" fn get_module(env: Env, class: JObject) -> JObject {
    env.enter(|thread| Ok(class.class(thread)?.mirror().get_object(thread, fields::CLASS_MODULE)))
}

pub extern "C" fn get_method_id<const STATIC: bool>(
    env: Env,
    class: JObject,
    name: Text,
    descriptor: Text,
) -> Option<&'static Method> {
    env.enter(|thread| {
        let (class, name) = (class.class(thread)?, name.get().unwrap_or(b"<init>"));
        thread.initialize(class)?;
        let method = class.method(name, descriptor.bytes());
        let fits = |method: &&Method| {
            method.is_static() == STATIC && (!method.is_initializer() || method.class() == class)
        };
        method.filter(fits).ok_or_else(|| {
            let name = mutf8::to_string(name);
            let owner = String::from_utf8_lossy(&class.descriptor()).into_owned();
            let kind = if STATIC { "static " } else { "" };
            let message = format!("{kind}{owner}.{name}{}", mutf8::to_string(descriptor.bytes()));
            thread.throw_new(names::NO_SUCH_METHOD_ERROR, message)
        })
    })
}

pub extern "C" fn get_field_id<const STATIC: bool>(
    env: Env,
    class: JObject,
    name: Text,
    descriptor: Text,
) -> Option<&'static Field> {
    env.enter(|thread| {
        let class = class.class(thread)?;
        thread.initialize(class)?;
        let symbols = Symbol::existing(name.bytes()).zip(Symbol::existing(descriptor.bytes()));
        // A field of the other kind does not hide the one that is wanted.
        let field = symbols.and_then(|(name, descriptor)| {
            class
                .ancestry()
                .filter_map(|class| class.lookup_field(name, descriptor))
                .find(|field| field.is_static() == STATIC)
        });
        field.ok_or_else(|| {
            let (name, descriptor) = (mutf8::to_string(name.bytes()), mutf8::to_string(descriptor.bytes()));
            let message = if STATIC { name.into_owned() } else { format!("{class}.{name} {descriptor}") };
            thread.throw_new(names::NO_SUCH_FIELD_ERROR, message)
        })
    })
}

pub extern "C" fn from_reflected_method(env: Env, reflected: JObject) -> Option<&'static Method> {
    env.enter(|thread| {
        let is_executable = |class: &Class| {
            class.super_class.is_some_and(|parent| parent.name.is("java/lang/reflect/Executable"))
        };
        let method =
            reflect::method_of(reflected.expect(thread, "a method or constructor", is_executable)?);
        thread.initialize(method.class()).map(|()| method)
    })
}

pub extern "C" fn from_reflected_field(env: Env, reflected: JObject) -> Option<&'static Field> {
    env.enter(|thread| {
        let is_field = |class: &Class| class.name.is("java/lang/reflect/Field");
        let field = reflect::field_of(reflected.expect(thread, "a field", is_field)?);
        thread.initialize(field.class()).map(|()| field)
    })
}

pub extern "C" fn to_reflected_method(env: Env, _class: JObject, method: Option<&'static Method>) -> JObject {
    env.enter(|thread| method.map(|method| reflect::reflect_method(thread, method)).transpose())
}

pub extern "C" fn to_reflected_field(env: Env, _class: JObject, field: Option<&'static Field>) -> JObject {
    env.enter(|thread| field.map(|field| reflect::reflect_field(thread, field)).transpose())
}

/// A `JNINativeMethod`.
#[repr(C)]
pub struct Registration<'a> {
    name: Text<'a>,
    descriptor: Text<'a>,
    function: usize,
}

pub extern "C" fn register_natives(
    env: Env,
    class: JObject,
    methods: Buffer<Registration>,
    count: i32,
) -> i32 {
    env.enter(|thread| {
        let class = class.class(thread)?;
        for &Registration { name, descriptor, function } in methods.slice(count.try_into().unwrap_or(0)) {
            let found = class.method(name.bytes(), descriptor.bytes());
            let Some(method) = found.filter(|method| method.is_native()) else {
                let method = Method::external_name_of(class, name.bytes(), descriptor.bytes());
                let fault = if found.is_some() {
                    "is not declared as native"
                } else {
                    "name or signature does not match"
                };
                return Err(
                    thread.throw_new(names::NO_SUCH_METHOD_ERROR, format!("Method '{method}' {fault}"))
                );
            };
            // libjava registers functions of HotSpot's for methods that this VM binds directly.
            if builtin::find(method).is_none() {
                thread.set_native_binding(
                    method,
                    (function != 0).then(|| native_method::binding(method, function)),
                );
            }
        }
        Ok(Succeeded)
    })
}

pub extern "C" fn unregister_natives(env: Env, class: JObject) -> i32 {
    env.enter(|thread| {
        let natives = class.class(thread)?.methods.iter().filter(|method| method.is_native());
        natives.for_each(|method| thread.set_native_binding(method, None));
        Ok(Succeeded)
    })
}
