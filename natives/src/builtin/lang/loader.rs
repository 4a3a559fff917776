//! Finding and defining classes for `ClassLoader` and `Class.forName`.

use rjvm_classfile::descriptor;
use rjvm_options::Directive;
use rjvm_runtime::exception::names;
use rjvm_runtime::loading::{Definition, Hidden};
use rjvm_runtime::{Class, HeldSymbol, JResult, KnownClass, Obj, Symbol, Thread, fields};

use crate::builtin::adapter::natives;

natives! {
    "java/lang/Class" {
        "forName0" => for_name,
        "desiredAssertionStatus0" => |thread: &Thread, class: &'static Class| {
            !class.is_array()
                && !class.is_primitive()
                && thread.vm().options.assertions.enabled_for(&class.name, class.loader.is_bootstrap())
        },
    }
    "java/lang/ClassLoader" {
        "findLoadedClass0" => |thread: &Thread, this: Obj, name: Option<Obj>| {
            let (loader, name) = (thread.loader_of(Some(this)), internal_name(name?));
            let found = Symbol::existing(&name).and_then(|name| loader.loaded_class(name));
            thread.note_lookup(loader, &name, found);
            found
        },
        "findBootstrapClass" => |thread: &Thread, name: Option<Obj>| match name.and_then(loadable_name) {
            Some(name) => {
                let loader = thread.vm().boot_loader();
                thread.note_lookup(loader, &name, loader.loaded_class(*name));
                thread.find_class(loader, *name)
            }
            None => Ok(None),
        },
        "defineClass0" => define_for_lookup,
        "defineClass1" => |thread: &Thread, loader, name, array, offset, length, domain, source| {
            define(thread, loader, name, &bytes_in(thread, array, offset, length)?, domain, source)
        },
        "defineClass2" => |thread: &Thread, loader, name, buffer: Obj, offset: i32, length: i32, domain, source| {
            let start = (buffer.get(fields::BUFFER_ADDRESS) + i64::from(offset)) as *const u8;
            // SAFETY: Java passes the position and the remaining bytes of a direct buffer.
            let copy = || unsafe { std::slice::from_raw_parts(start, length as usize) }.to_vec();
            let bytes = thread.vm().copy_from_class_image(start as usize, length as usize).unwrap_or_else(copy);
            define(thread, loader, name, &bytes, domain, source)
        },
        "retrieveDirectives" => assertion_directives,
    }
    "jdk/internal/misc/Unsafe" {
        "defineClass0" => |thread: &Thread, _: Obj, name, array, offset, length, loader, domain| {
            define(thread, loader, name, &bytes_in(thread, array, offset, length)?, domain, None)
        },
    }
}

/// The text of a `String`, with slashes for dots.
pub(super) fn internal_name(name: Obj) -> Vec<u8> {
    let mut name = name.to_mutf8();
    name.iter_mut().filter(|byte| **byte == b'.').for_each(|dot| *dot = b'/');
    name
}

/// The internal form of a binary name, if a class or an array type can have it.
fn loadable_name(name: Obj) -> Option<HeldSymbol> {
    let name = internal_name(name);
    let is_valid =
        if name.starts_with(b"[") { descriptor::is_field_descriptor } else { descriptor::is_class_name };
    (name.len() <= u16::MAX.into() && is_valid(&name)).then(|| HeldSymbol::new(name))
}

fn for_name(thread: &Thread, name: Obj, initialize: bool, loader: Option<Obj>) -> JResult<&'static Class> {
    let not_found = |name: String| thread.throw_new(names::CLASS_NOT_FOUND_EXCEPTION, name);
    if name.to_mutf8().contains(&b'/') {
        return Err(not_found(name.to_text()));
    }
    let found =
        loadable_name(name).map(|name| thread.find_class(thread.loader_of(loader), *name)).transpose()?;
    let class = found.flatten().ok_or_else(|| not_found(name.to_text().replace('.', "/")))?;
    if initialize {
        thread.initialize(class)?;
    }
    Ok(class)
}

fn bytes_in(thread: &Thread, array: Obj, offset: i32, length: i32) -> JResult<Vec<u8>> {
    let end = i64::from(offset) + i64::from(length);
    if length < 0 {
        return Err(thread.throw_plain(names::ARRAY_INDEX_OUT_OF_BOUNDS_EXCEPTION));
    }
    if offset < 0 || end > array.length() as i64 {
        let message = format!("Array region {offset}..{end} out of bounds for length {}", array.length());
        return Err(thread.throw_new(names::ARRAY_INDEX_OUT_OF_BOUNDS_EXCEPTION, message));
    }
    let mut bytes = vec![0; length as usize];
    array.read_elements(offset as usize, &mut bytes);
    Ok(bytes)
}

fn define(
    thread: &Thread,
    loader: Option<Obj>,
    name: Option<Obj>,
    bytes: &[u8],
    protection_domain: Option<Obj>,
    source: Option<Obj>,
) -> JResult<&'static Class> {
    let (name, source) = (name.map(|name| HeldSymbol::new(internal_name(name))), source.map(Obj::to_text));
    let definition = Definition::new(thread.loader_of(loader), name.as_deref().copied(), bytes);
    thread.define_class(Definition { protection_domain, source: source.as_deref(), ..definition })
}

#[expect(clippy::too_many_arguments, reason = "the JDK declares them")]
fn define_for_lookup(
    thread: &Thread,
    _loader: Option<Obj>,
    lookup: &'static Class,
    name: Option<Obj>,
    array: Obj,
    offset: i32,
    length: i32,
    protection_domain: Option<Obj>,
    initialize: bool,
    flags: i32,
    class_data: Option<Obj>,
) -> JResult<&'static Class> {
    let [nestmate, hidden, strong, trusted] = [1, 2, 4, 8].map(|flag| flags & flag != 0);
    let nest_host = nestmate.then(|| thread.nest_host(lookup)).transpose()?;
    let (name, bytes) =
        (name.map(|name| HeldSymbol::new(internal_name(name))), bytes_in(thread, array, offset, length)?);
    let source =
        nest_host.filter(|_| hidden).map_or_else(|| "__JVM_LookupDefineClass__".into(), Class::to_string);
    let class = thread.define_class(Definition {
        protection_domain,
        class_data,
        source: Some(&source),
        hidden: hidden.then_some(Hidden { strong, nest_host, trusted }),
        ..Definition::new(lookup.loader, name.as_deref().copied(), &bytes)
    })?;
    if initialize { thread.initialize(class) } else { thread.link(class) }.map(|()| class)
}

fn assertion_directives(thread: &Thread) -> JResult<Obj> {
    let assertions = &thread.vm().options.assertions;
    let object = thread.construct(thread.boot_class("java/lang/AssertionStatusDirectives")?, "()V", &[])?;
    let set =
        |name, value| object.class().field_named(name).map(|field| thread.set_field(object, field, value));
    let list = |directives: &[Directive], names_field, enabled_field| {
        let string = thread.known_class(KnownClass::String)?;
        set(names_field, thread.collect_array(string, directives, |it| thread.new_string(&it.name))?.into());
        let enabled = thread
            .new_array_of(Class::of_basic_type(rjvm_classfile::BasicType::Boolean), directives.len())?;
        directives.iter().enumerate().for_each(|(index, it)| enabled.set_value_at(index, it.enabled.into()));
        Ok(set(enabled_field, enabled.into()))
    };
    list(&assertions.classes, "classes", "classEnabled")?;
    list(&assertions.packages, "packages", "packageEnabled")?;
    set("deflt", assertions.user_default.into());
    Ok(object)
}
