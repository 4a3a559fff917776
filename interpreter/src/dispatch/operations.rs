//! Every operation of the threaded form, declared once: its name, its number of forms and its handler.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_gc::Ref;
use rjvm_runtime::Thread;

use super::Registers;
use super::registers::Handler;
use crate::code::{Opcode, Pc, form};
use crate::handlers::arithmetic::{self, Integer, binary, divide, unary, with_constant};
use crate::handlers::{allocation, arrays, branches, calls, entry, fields, monitors, moves, resolve, types};
use crate::stack::{Frame, throw};
use crate::{compiler, continuation, trace};

const fn form_among(form: u8, forms: u8) -> u8 {
    form % forms
}

/// The handlers of one operation. Forms that it lacks share the first.
macro_rules! forms {
    ($name:ident, $forms:literal, $profile:literal) => {
        [
            handlers::$name::<0, $profile> as Handler,
            handlers::$name::<{ form_among(1, $forms) }, $profile>,
            handlers::$name::<{ form_among(2, $forms) }, $profile>,
            handlers::$name::<{ form_among(3, $forms) }, $profile>,
        ]
    };
}

/// In a body, `$r` is the registers, `F` the form, and `P` whether to record a profile.
macro_rules! operations {
    (|$r:ident| plain { $($plain:tt)* } profiled { $($profiled:ident[$forms:literal] => $body:expr,)* }) => {
        operations!(@all $r $($plain)* $($profiled[$forms] => $body,)*);

        /// Makes branches, calls and type checks record what they see. Call it before any Java code runs.
        pub fn enable_profiling() {
            $(for (entry, handler) in TABLE[Operation::$profiled as usize].iter().zip(forms!($profiled, $forms, true)) {
                entry.store(handler as *mut (), Relaxed);
            })*
        }
    };
    (@all $r:ident $($name:ident[$forms:literal] => $body:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u16)]
        pub enum Operation {
            $($name,)*
        }

        #[expect(non_snake_case, reason = "profilers then show the names of operations")]
        mod handlers {
            use super::*;

            $(pub extern "sysv64" fn $name<const F: u8, const P: bool>(
                pc: Pc,
                frame: Frame,
                thread: &Thread,
                integer: u64,
                double: f64,
            ) -> u64 {
                let $r = Registers { pc, frame, thread, integer, double };
                $body
            })*
        }

        static TABLE: [[AtomicPtr<()>; form::COUNT]; [$(Operation::$name),*].len()] =
            [$(entries(forms!($name, $forms, false))),*];
    };
}

const fn entries([first, second, third, fourth]: [Handler; form::COUNT]) -> [AtomicPtr<()>; form::COUNT] {
    const fn entry(handler: Handler) -> AtomicPtr<()> {
        AtomicPtr::new(handler as *mut ())
    }
    [entry(first), entry(second), entry(third), entry(fourth)]
}

#[inline(always)]
pub(super) fn handler(opcode: Opcode) -> Handler {
    // SAFETY: an opcode is made from an operation and a form, so it indexes the table, which holds handlers.
    unsafe {
        let entry = TABLE.as_flattened().get_unchecked(usize::from(opcode.0));
        std::mem::transmute::<*mut (), Handler>(entry.as_ptr().read())
    }
}

operations! { |r|
    plain {
        // Stubs, where calls start if not in translated code. `Prepare` is opcode zero.
        Prepare[1] => r.slow(entry::prepare),
        Native[1] => r.slow(entry::native),
        Intrinsic[1] => entry::intrinsic(r),
        Compiled[1] => compiler::call_compiled(r),
        FrameNative[1] => r.slow(continuation::native),
        FinishContinuation[1] => r.slow(continuation::finish),
        ThawContinuation[1] => r.slow(continuation::return_to_frozen),
        Exit[1] => r.integer,

        // Prologues and epilogues.
        CheckStack[1] => r.slow(entry::check_stack),
        LockMethod[3] => monitors::lock_method::<F>(r),
        LeaveReserve[1] => entry::leave_reserve(r),
        Return[4] => calls::ret::<F>(r, u64::MAX),
        ReturnMasked[2] => calls::ret::<F>(r, r.pc.b().into()),

        // Stands for any instruction that needs the constant pool, until it has run.
        Resolve[4] => r.slow(resolve::resolve::<F>),

        Trace[1] => r.slow(trace::step),

        Move[2] => r.produce_untyped(1, r.a::<u64, F>()),
        Constant[3] => moves::constant::<F>(r),
        LoadRoot[1] => moves::load_root(r),

        IntAdd[3] => binary::<F, i32, i32>(r, i32::wrapping_add),
        IntSub[3] => binary::<F, i32, i32>(r, i32::wrapping_sub),
        IntMul[3] => binary::<F, i32, i32>(r, i32::wrapping_mul),
        IntDiv[3] => divide::<F, i32>(r, i32::wrapping_div),
        IntRem[3] => divide::<F, i32>(r, i32::wrapping_rem),
        IntAnd[3] => binary::<F, i32, i32>(r, |a, b| a & b),
        IntOr[3] => binary::<F, i32, i32>(r, |a, b| a | b),
        IntXor[3] => binary::<F, i32, i32>(r, |a, b| a ^ b),
        IntShl[3] => binary::<F, i32, i32>(r, Integer::shl),
        IntShr[3] => binary::<F, i32, i32>(r, Integer::shr),
        IntUshr[3] => binary::<F, i32, i32>(r, Integer::ushr),
        IntAddConstant[4] => with_constant::<F, i32>(r, i32::wrapping_add),
        IntMulConstant[4] => with_constant::<F, i32>(r, i32::wrapping_mul),
        IntDivConstant[4] => with_constant::<F, i32>(r, i32::wrapping_div),
        IntRemConstant[4] => with_constant::<F, i32>(r, i32::wrapping_rem),
        IntAndConstant[4] => with_constant::<F, i32>(r, |a, b| a & b),
        IntOrConstant[4] => with_constant::<F, i32>(r, |a, b| a | b),
        IntXorConstant[4] => with_constant::<F, i32>(r, |a, b| a ^ b),
        IntShlConstant[2] => with_constant::<F, i32>(r, Integer::shl),
        IntShrConstant[2] => with_constant::<F, i32>(r, Integer::shr),
        IntUshrConstant[2] => with_constant::<F, i32>(r, Integer::ushr),
        IntNeg[2] => unary::<F, _, _>(r, i32::wrapping_neg),

        LongAdd[3] => binary::<F, i64, i64>(r, i64::wrapping_add),
        LongSub[3] => binary::<F, i64, i64>(r, i64::wrapping_sub),
        LongMul[3] => binary::<F, i64, i64>(r, i64::wrapping_mul),
        LongDiv[3] => divide::<F, i64>(r, i64::wrapping_div),
        LongRem[3] => divide::<F, i64>(r, i64::wrapping_rem),
        LongAnd[3] => binary::<F, i64, i64>(r, |a, b| a & b),
        LongOr[3] => binary::<F, i64, i64>(r, |a, b| a | b),
        LongXor[3] => binary::<F, i64, i64>(r, |a, b| a ^ b),
        LongShl[3] => binary::<F, i64, i64>(r, Integer::shl),
        LongShr[3] => binary::<F, i64, i64>(r, Integer::shr),
        LongUshr[3] => binary::<F, i64, i64>(r, Integer::ushr),
        LongAddConstant[4] => with_constant::<F, i64>(r, i64::wrapping_add),
        LongMulConstant[4] => with_constant::<F, i64>(r, i64::wrapping_mul),
        LongDivConstant[4] => with_constant::<F, i64>(r, i64::wrapping_div),
        LongRemConstant[4] => with_constant::<F, i64>(r, i64::wrapping_rem),
        LongAndConstant[4] => with_constant::<F, i64>(r, |a, b| a & b),
        LongOrConstant[4] => with_constant::<F, i64>(r, |a, b| a | b),
        LongXorConstant[4] => with_constant::<F, i64>(r, |a, b| a ^ b),
        LongShlConstant[2] => with_constant::<F, i64>(r, Integer::shl),
        LongShrConstant[2] => with_constant::<F, i64>(r, Integer::shr),
        LongUshrConstant[2] => with_constant::<F, i64>(r, Integer::ushr),
        LongNeg[2] => unary::<F, _, _>(r, i64::wrapping_neg),
        LongCompare[3] => binary::<F, i64, i32>(r, |a, b| a.cmp(&b) as i32),

        FloatAdd[3] => binary::<F, f32, f32>(r, |a, b| a + b),
        FloatSub[3] => binary::<F, f32, f32>(r, |a, b| a - b),
        FloatMul[3] => binary::<F, f32, f32>(r, |a, b| a * b),
        FloatDiv[3] => binary::<F, f32, f32>(r, |a, b| a / b),
        FloatRem[3] => binary::<F, f32, f32>(r, |a, b| a % b),
        FloatNeg[2] => unary::<F, f32, f32>(r, |a| -a),
        FloatCompareLess[3] => binary::<F, f32, i32>(r, arithmetic::compare::<-1, f32>),
        FloatCompareGreater[3] => binary::<F, f32, i32>(r, arithmetic::compare::<1, f32>),

        DoubleAdd[3] => binary::<F, f64, f64>(r, |a, b| a + b),
        DoubleSub[3] => binary::<F, f64, f64>(r, |a, b| a - b),
        DoubleMul[3] => binary::<F, f64, f64>(r, |a, b| a * b),
        DoubleDiv[3] => binary::<F, f64, f64>(r, |a, b| a / b),
        DoubleRem[3] => binary::<F, f64, f64>(r, |a, b| a % b),
        DoubleNeg[2] => unary::<F, f64, f64>(r, |a| -a),
        DoubleCompareLess[3] => binary::<F, f64, i32>(r, arithmetic::compare::<-1, f64>),
        DoubleCompareGreater[3] => binary::<F, f64, i32>(r, arithmetic::compare::<1, f64>),

        // Rust's casts saturate and map NaN to zero, as Java's do.
        IntToLong[2] => unary::<F, i32, i64>(r, i64::from),
        IntToFloat[2] => unary::<F, i32, f32>(r, |a| a as f32),
        IntToDouble[2] => unary::<F, i32, f64>(r, f64::from),
        IntToByte[2] => unary::<F, i8, i32>(r, i32::from),
        IntToChar[2] => unary::<F, u16, i32>(r, i32::from),
        IntToShort[2] => unary::<F, i16, i32>(r, i32::from),
        LongToFloat[2] => unary::<F, i64, f32>(r, |a| a as f32),
        LongToDouble[2] => unary::<F, i64, f64>(r, |a| a as f64),
        FloatToInt[2] => unary::<F, f32, i32>(r, |a| a as i32),
        FloatToLong[2] => unary::<F, f32, i64>(r, |a| a as i64),
        FloatToDouble[2] => unary::<F, f32, f64>(r, f64::from),
        DoubleToInt[2] => unary::<F, f64, i32>(r, |a| a as i32),
        DoubleToLong[2] => unary::<F, f64, i64>(r, |a| a as i64),
        DoubleToFloat[2] => unary::<F, f64, f32>(r, |a| a as f32),

        Goto[1] => r.jump(r.pc.displaced(r.pc.bc() as u32)),
        ReturnFromSubroutine[1] => r.slow(branches::return_from_subroutine),
        Throw[1] => r.slow(throw),

        ArrayLength[2] => arrays::length::<F>(r),
        LoadByte[4] => arrays::load::<F, i8>(r),
        LoadChar[4] => arrays::load::<F, u16>(r),
        LoadShort[4] => arrays::load::<F, i16>(r),
        Load32[4] => arrays::load::<F, u32>(r),
        LoadLong[4] => arrays::load::<F, u64>(r),
        LoadDouble[4] => arrays::load::<F, f64>(r),
        StoreByte[3] => arrays::store_byte::<F>(r),
        Store16[3] => arrays::store::<F, u16>(r),
        Store32[3] => arrays::store::<F, u32>(r),
        StoreLong[3] => arrays::store::<F, u64>(r),
        StoreDouble[3] => arrays::store::<F, f64>(r),
        StoreReference[3] => arrays::store_reference::<F>(r),

        GetByte[3] => fields::get::<F, i8>(r),
        GetChar[3] => fields::get::<F, u16>(r),
        GetShort[3] => fields::get::<F, i16>(r),
        Get32[3] => fields::get::<F, u32>(r),
        GetLong[3] => fields::get::<F, u64>(r),
        GetDouble[3] => fields::get::<F, f64>(r),
        GetReferent[2] => fields::get_referent::<F>(r),
        FarField[1] => r.slow(fields::access_far),
        PutBoolean[3] => fields::put::<F, bool, false>(r),
        PutByte[3] => fields::put::<F, u8, false>(r),
        Put16[3] => fields::put::<F, u16, false>(r),
        Put32[3] => fields::put::<F, u32, false>(r),
        PutLong[3] => fields::put::<F, u64, false>(r),
        PutDouble[3] => fields::put::<F, f64, false>(r),
        PutReference[3] => fields::put::<F, Ref, false>(r),
        PutVolatileBoolean[3] => fields::put::<F, bool, true>(r),
        PutVolatileByte[3] => fields::put::<F, u8, true>(r),
        PutVolatile16[3] => fields::put::<F, u16, true>(r),
        PutVolatile32[3] => fields::put::<F, u32, true>(r),
        PutVolatileLong[3] => fields::put::<F, u64, true>(r),
        PutVolatileDouble[3] => fields::put::<F, f64, true>(r),
        PutVolatileReference[3] => fields::put::<F, Ref, true>(r),

        New[1] => allocation::instance(r),
        NewSpecial[1] => r.slow(allocation::instance_slowly),
        NewArray[2] => allocation::array::<F>(r),
        NewArrays[1] => r.slow(allocation::arrays),

        MonitorEnter[1] => monitors::enter(r),
        MonitorExit[1] => monitors::exit(r),

        CallIntrinsic[4] => calls::intrinsic::<F>(r),
        CallEmpty[1] => calls::empty(r),
        CallByteGetter[1] => calls::getter::<i8>(r),
        Call32Getter[1] => calls::getter::<u32>(r),
        Call64Getter[1] => calls::getter::<u64>(r),
    }
    profiled {
        IfEq[4] => branches::integers::<F, P, i32>(r, |a, b| a == b),
        IfNe[4] => branches::integers::<F, P, i32>(r, |a, b| a != b),
        IfLt[4] => branches::integers::<F, P, i32>(r, |a, b| a < b),
        IfGe[4] => branches::integers::<F, P, i32>(r, |a, b| a >= b),
        IfGt[4] => branches::integers::<F, P, i32>(r, |a, b| a > b),
        IfLe[4] => branches::integers::<F, P, i32>(r, |a, b| a <= b),
        IfLongEq[4] => branches::integers::<F, P, i64>(r, |a, b| a == b),
        IfLongNe[4] => branches::integers::<F, P, i64>(r, |a, b| a != b),
        IfLongLt[4] => branches::integers::<F, P, i64>(r, |a, b| a < b),
        IfLongGe[4] => branches::integers::<F, P, i64>(r, |a, b| a >= b),
        IfLongGt[4] => branches::integers::<F, P, i64>(r, |a, b| a > b),
        IfLongLe[4] => branches::integers::<F, P, i64>(r, |a, b| a <= b),
        IfDoubleEq[3] => branches::doubles::<F, P, true>(r, |a, b| a == b),
        IfDoubleNotEq[3] => branches::doubles::<F, P, false>(r, |a, b| a == b),
        IfDoubleLt[3] => branches::doubles::<F, P, true>(r, |a, b| a < b),
        IfDoubleNotLt[3] => branches::doubles::<F, P, false>(r, |a, b| a < b),
        IfDoubleLe[3] => branches::doubles::<F, P, true>(r, |a, b| a <= b),
        IfDoubleNotLe[3] => branches::doubles::<F, P, false>(r, |a, b| a <= b),
        Loop[2] => branches::back_edge::<F, P>(r),
        TableSwitch[2] => branches::table_switch::<F, P>(r),
        LookupSwitch[2] => branches::lookup_switch::<F, P>(r),

        CheckCast[2] => types::check_cast::<F, P>(r),
        InstanceOf[2] => types::instance_of::<F, P>(r),

        CallStatic[4] => calls::fixed::<F, P>(r),
        CallDirect[4] => calls::direct::<F, P>(r),
        CallVirtual[4] => calls::by_vtable::<F, P>(r),
        CallVirtualGetter[1] => calls::virtual_getter::<P>(r),
        CallSelected[4] => calls::selected::<F, P>(r),
        CallAdapter[4] => calls::adapter::<F, P>(r),
        CallHandleAdapter[4] => calls::handle_adapter::<F, P>(r),

        // The stubs of method handles' linkers.
        InvokeBasic[1] => entry::invoke_basic::<P>(r),
        LinkToStatic[1] => entry::link_to_static::<P>(r),
        LinkToSpecial[1] => entry::link_to_special::<P>(r),
        LinkToSelected[1] => entry::link_to_selected::<P>(r),
    }
}
