//! The function table, in the order of `jni.h`.

use std::ffi::c_void;
use std::sync::OnceLock;

use super::calls::{Array, Variadic};
use super::{arrays, buffers, calls, classes, exceptions, fields, invocation, objects, references, strings};
use crate::abi::variadic;
use crate::addresses;

/// The slots of JDK 25's table, which older ones are a prefix of.
const SLOTS: usize = 236;
const RESERVED_SLOTS: usize = 4;
/// How many variants a family of functions has: one for each primitive type, for objects, for void.
const ARRAY_TYPES: usize = 8;
const FIELD_TYPES: usize = ARRAY_TYPES + 1;
const RESULT_TYPES: usize = FIELD_TYPES + 1;

/// The three forms of a call: variadic, with a `va_list`, and with an array.
macro_rules! forms {
    ($fixed:tt, $function:ident) => {{
        let [with_list, with_array] = addresses![calls::$function::<Variadic>, calls::$function::<Array>];
        [variadic!($fixed, calls::$function::<Variadic>), with_list, with_array]
    }};
}

/// What a `JNIEnv` points to.
pub fn functions() -> *const c_void {
    static TABLE: OnceLock<Vec<usize>> = OnceLock::new();
    TABLE.get_or_init(build).as_ptr().cast()
}

fn build() -> Vec<usize> {
    let mut table = Vec::with_capacity(SLOTS);
    let mut add =
        |times: usize, functions: &[usize]| (0..times).for_each(|_| table.extend_from_slice(functions));
    add(RESERVED_SLOTS, &[0]);
    add(
        1,
        &addresses![
            invocation::get_version,
            classes::define_class,
            classes::find_class,
            classes::from_reflected_method,
            classes::from_reflected_field,
            classes::to_reflected_method,
            classes::get_superclass,
            classes::is_assignable_from,
            classes::to_reflected_field,
            exceptions::throw,
            exceptions::throw_new,
            exceptions::exception_occurred,
            exceptions::exception_describe,
            exceptions::exception_clear,
            exceptions::fatal_error,
            references::push_local_frame,
            references::pop_local_frame,
            references::new_global_ref,
            references::delete_global_ref,
            references::delete_local_ref,
            references::is_same_object,
            references::new_local_ref,
            references::ensure_local_capacity,
            objects::alloc_object,
        ],
    );
    add(1, &forms!(3, new_object));
    add(1, &addresses![objects::get_object_class, objects::is_instance_of, classes::get_method_id::<false>]);
    add(RESULT_TYPES, &forms!(3, call_virtual));
    add(RESULT_TYPES, &forms!(4, call_nonvirtual));
    add(1, &addresses![classes::get_field_id::<false>]);
    add(FIELD_TYPES, &addresses![fields::get_field]);
    add(FIELD_TYPES, &addresses![fields::set_field]);
    add(1, &addresses![classes::get_method_id::<true>]);
    add(RESULT_TYPES, &forms!(3, call_static));
    add(1, &addresses![classes::get_field_id::<true>]);
    add(FIELD_TYPES, &addresses![fields::get_field]);
    add(FIELD_TYPES, &addresses![fields::set_field]);
    add(
        1,
        &addresses![
            strings::new_string,
            strings::get_string_length,
            strings::get_string_chars,
            strings::release_string,
            strings::new_string_utf,
            strings::get_string_utf_length,
            strings::get_string_utf_chars,
            strings::release_string,
            arrays::get_array_length,
            arrays::new_object_array,
            arrays::get_object_array_element,
            arrays::set_object_array_element,
            arrays::new_primitive_array::<b'Z'>,
            arrays::new_primitive_array::<b'B'>,
            arrays::new_primitive_array::<b'C'>,
            arrays::new_primitive_array::<b'S'>,
            arrays::new_primitive_array::<b'I'>,
            arrays::new_primitive_array::<b'J'>,
            arrays::new_primitive_array::<b'F'>,
            arrays::new_primitive_array::<b'D'>,
        ],
    );
    add(ARRAY_TYPES, &addresses![arrays::get_array_elements]);
    add(ARRAY_TYPES, &addresses![arrays::release_array_elements]);
    add(ARRAY_TYPES, &addresses![arrays::get_array_region]);
    add(ARRAY_TYPES, &addresses![arrays::set_array_region]);
    add(
        1,
        &addresses![
            classes::register_natives,
            classes::unregister_natives,
            objects::monitor_enter,
            objects::monitor_exit,
            invocation::get_java_vm,
            strings::get_string_region,
            strings::get_string_utf_region,
            arrays::get_array_critical,
            arrays::release_array_critical,
            strings::get_string_chars,
            strings::release_string,
            references::new_weak_global_ref,
            references::delete_global_ref,
            exceptions::exception_check,
            buffers::new_direct_byte_buffer,
            buffers::get_direct_buffer_address,
            buffers::get_direct_buffer_capacity,
            references::get_object_ref_type,
            classes::get_module,
            objects::is_virtual_thread,
            strings::get_string_utf_length_as_long,
        ],
    );
    assert_eq!(table.len(), SLOTS);
    table
}
