//! Calls from Java to a foreign function.

use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_runtime::{JResult, Method, Obj, Thread, Value, fields};
use smallvec::{SmallVec, smallvec};

use super::place::Place;
use crate::abi::Registers;
use crate::builtin::adapter::nothing;
use crate::builtin::natives;

natives! {
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "registerNatives" => nothing,
        "makeDowncallStub" => make_plan,
        "freeDowncallStub0" => |_: &Thread, plan: i64| {
            // SAFETY: Java frees each plan once, when its entry point is unreachable.
            drop(unsafe { Box::from_raw(plan as *mut Plan) });
            true
        },
    }
}

/// What a `NativeEntryPoint` holds the address of.
struct Plan {
    arguments: Vec<(Place, BasicType)>,
    results: Vec<Place>,
    stack_words: usize,
    /// False for a critical function, which is short and may be given the addresses of arrays.
    leaves_vm: bool,
}

#[expect(clippy::too_many_arguments, reason = "the JDK's signature")]
fn make_plan(
    thread: &Thread,
    method_type: Obj,
    _abi: Obj,
    arguments: Obj,
    results: Obj,
    _: bool,
    _: i32,
    leaves_vm: bool,
) -> JResult<i64> {
    crate::signals::expect_foreign_code(thread.vm());
    let types = thread.non_null(method_type.get_object(thread, fields::METHOD_TYPE_PARAMETERS))?;
    let type_at = |index| {
        let class = types.element(thread, index).map(Obj::mirrored).filter(|class| class.is_primitive());
        class.map_or(BasicType::Reference, |class| class.basic_type)
    };
    let places = Place::of_arguments(thread, arguments)?;
    let plan = Plan {
        stack_words: places
            .iter()
            .map(|place| if let Place::Stack(word) = place { word + 1 } else { 0 })
            .max()
            .unwrap_or(0),
        arguments: places.into_iter().zip((0..types.length()).map(type_at)).collect(),
        results: Place::of_results(thread, results)?,
        leaves_vm,
    };
    Ok(Box::into_raw(Box::new(plan)) as i64)
}

/// # Safety
/// `slots` holds the arguments of `MethodHandle.linkToNative`, of which the last is the entry point.
pub unsafe fn link_to_native(thread: &Thread, method: &'static Method, _: usize, slots: *mut u64) -> u64 {
    if thread.check_native_stack().is_err() {
        return 0;
    }
    // SAFETY: the caller's promise. The slot keeps the entry point reachable, and so its plan.
    unsafe {
        let Some(entry_point) = Obj::from_slot(slots.add(usize::from(method.argument_slots) - 1).cast())
        else {
            return 0;
        };
        let plan = &*(entry_point.get(fields::ENTRY_POINT_STUB) as *const Plan);
        Value::of_primitive_slot(method.return_type, plan.call(thread, slots)).to_slot()
    }
}

impl Plan {
    /// # Safety
    /// `slots` fit the plan, and describe a call that the program may make.
    unsafe fn call(&self, thread: &Thread, mut slots: *const u64) -> u64 {
        let mut registers = Registers::default();
        let mut stack: SmallVec<[u64; 8]> = smallvec![0; self.stack_words];
        let (mut target, mut buffer, mut errno) = (0, 0, 0);
        for &(place, basic_type) in &self.arguments {
            // SAFETY: the caller's promise. An array is followed by its offset.
            let bits = unsafe {
                match basic_type {
                    BasicType::Reference => Ref::from_bits(*slots as u32).address() as u64 + *slots.add(1),
                    _ => *slots,
                }
            };
            slots = slots.wrapping_add(basic_type.slots());
            match place {
                Place::Integer(index) => registers.integer[index] = bits,
                Place::Vector(index) => registers.vector[index] = bits,
                Place::Stack(word) => stack[word] = bits,
                Place::Target => target = bits,
                Place::ReturnBuffer => buffer = bits,
                Place::CapturedState => errno = bits,
                Place::VectorCount | Place::Offset => {}
            }
        }
        // SAFETY: the caller's promise; Java has checked the size of the memory for `errno`.
        let mut invoke = || unsafe {
            registers.call(target as usize, &stack);
            if errno != 0 {
                (errno as *mut i32).write_unaligned(*libc::__errno_location());
            }
        };
        if self.leaves_vm {
            thread.in_native(invoke)
        } else {
            invoke()
        }

        let mut read = |place: Place| place.register(&mut registers).map_or(0, |register| *register);
        if buffer == 0 {
            return self.results.first().copied().map_or(0, read);
        }
        // SAFETY: Java made the buffer for these results.
        Place::in_buffer(&self.results, buffer)
            .for_each(|(place, to)| unsafe { to.write_unaligned(read(place)) });
        0
    }
}
