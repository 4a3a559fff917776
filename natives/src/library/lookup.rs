//! Finding the C function of a native method.

use rjvm_runtime::exception::names;
use rjvm_runtime::{JResult, KnownClass, Method, NativeBinding, Thread, args};

use super::{Library, mangle};
use crate::jni::native_method;
use crate::signals;

/// Where the JDK keeps the natives of a package that are not in libjava. Looking there first spares
/// a restored VM from loading libraries that it does not need.
const USUAL_LIBRARIES: [(&str, &str); 4] = [
    ("sun/nio/", "libnio.so"),
    ("java/util/zip/", "libzip.so"),
    ("java/net/", "libnet.so"),
    ("jdk/internal/jimage/", "libjimage.so"),
];

pub fn bind(thread: &Thread, method: &'static Method) -> JResult<NativeBinding> {
    let class = method.class();
    let entry_names = mangle::entry_names(&class.name, &method.name, &method.descriptor);
    if class.loader.is_bootstrap()
        && let Some(binding) = find_in_jdk(thread, method, &entry_names)?
    {
        return Ok(binding);
    }
    for name in &entry_names {
        if let Some(address) = thread.scope(|| ask_loader(thread, method, name))? {
            return Ok(native_method::binding(method, address));
        }
    }
    Err(thread.throw_new(names::UNSATISFIED_LINK_ERROR, format!("'{}'", method.external_name())))
}

fn find_in_jdk(
    thread: &Thread,
    method: &'static Method,
    entry_names: &[String],
) -> JResult<Option<NativeBinding>> {
    let usual =
        USUAL_LIBRARIES.iter().find(|(package, _)| method.class().name.starts_with(package.as_bytes()));
    let usual = usual.and_then(|(_, name)| Library::of_jdk(name));
    for library in usual.into_iter().chain(Library::all_of_jdk()) {
        for name in entry_names {
            if let Some(address) = library.symbol(thread, name.as_bytes())? {
                if sets_up_library(method) {
                    library.record_set_up(method);
                }
                // A host keeps its handler for as long as Java maps no file.
                if method.name.is("map0") {
                    signals::catch_mapping_faults(None);
                }
                if method.name.is("init") && method.class().name.is("java/lang/ProcessImpl") {
                    return Ok(Some(NativeBinding {
                        function: signals::call_keeping_child_handler,
                        data: address,
                    }));
                }
                return Ok(Some(native_method::binding(method, address)));
            }
        }
        // Waking a library may have registered the method.
        if let Some(binding) = thread.native_binding(method) {
            return Ok(Some(binding));
        }
    }
    Ok(None)
}

/// Whether, by the JDK's habits of naming, the method stores IDs or settings in C statics.
fn sets_up_library(method: &Method) -> bool {
    let name = method.name;
    method.argument_slots == 0
        && (name.starts_with(b"init") || name.is("registerNatives") || name.is("platformProperties"))
}

/// Searches the libraries that the method's class loader has loaded.
fn ask_loader(thread: &Thread, method: &'static Method, entry_name: &str) -> JResult<Option<usize>> {
    const WITH_CALLER: &str =
        "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
    const PLAIN: &str = "(Ljava/lang/ClassLoader;Ljava/lang/String;)J";
    let class_loader = thread.known_class(KnownClass::ClassLoader)?;
    let (loader, entry_name) = (method.class().loader.object(thread), thread.new_string(entry_name)?);
    let address = match class_loader.method("findNative", WITH_CALLER) {
        Some(find) => {
            let name = thread.new_string_mutf8(&method.name)?;
            thread.call(find, args![loader, method.class().mirror(), entry_name, name])?
        }
        None => thread.call_static(class_loader, "findNative", PLAIN, args![loader, entry_name])?,
    };
    Ok(Some(address.long() as usize).filter(|&address| address != 0))
}
