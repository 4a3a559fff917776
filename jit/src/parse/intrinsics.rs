//! Methods of the JDK that become nodes, or calls of the interpreter's intrinsics.

use std::mem::offset_of;

use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::BinaryOp;
use rjvm_gc::header;
use rjvm_runtime::{Class, Method, Thread, fields};

use super::{Outcomes, Parser};
use crate::emit::Live;
use crate::ir::*;
use crate::profile::Classes;
use crate::runtime::Helper;

/// Whether an intrinsic of the interpreter is known to change nothing.
fn only_reads(class: &str, name: &str) -> bool {
    const READERS: [&str; 10] = [
        "equals",
        "compareTo",
        "indexOf",
        "lastIndexOf",
        "hashCode",
        "vectorized",
        "hasNegatives",
        "countPositives",
        "is",
        "cast",
    ];
    class == "java/lang/Math" || READERS.iter().any(|prefix| name.starts_with(prefix))
}

fn math_of(class: &str, name: &str, ty: Type) -> Option<Math> {
    Some(match (class, name) {
        ("java/lang/Math" | "java/lang/StrictMath", _) => match name {
            "sqrt" => Math::Sqrt,
            "abs" => Math::Abs,
            "min" => Math::Min,
            "max" => Math::Max,
            "copySign" if class == "java/lang/Math" => Math::CopySign,
            "multiplyHigh" => Math::MultiplyHigh,
            "unsignedMultiplyHigh" => Math::UnsignedMultiplyHigh,
            "fma" if is_x86_feature_detected!("fma") => Math::Fma,
            "floor" if is_x86_feature_detected!("sse4.1") => Math::Floor,
            "ceil" if is_x86_feature_detected!("sse4.1") => Math::Ceil,
            "rint" if is_x86_feature_detected!("sse4.1") => Math::Rint,
            _ => return None,
        },
        ("java/lang/Integer" | "java/lang/Long", "bitCount") => Math::BitCount,
        ("java/lang/Integer" | "java/lang/Long", "numberOfLeadingZeros") => Math::LeadingZeros,
        ("java/lang/Integer" | "java/lang/Long", "numberOfTrailingZeros") => Math::TrailingZeros,
        ("java/lang/Integer" | "java/lang/Long", "reverseBytes") => Math::ReverseBytes,
        ("java/lang/Integer" | "java/lang/Long", "rotateLeft") => Math::RotateLeft,
        ("java/lang/Float", "floatToRawIntBits" | "intBitsToFloat") => Math::Reinterpret,
        ("java/lang/Double", "doubleToRawLongBits" | "longBitsToDouble") => Math::Reinterpret,
        _ => return None,
    })
    .filter(|_| ty != Type::Void)
}

fn text(symbol: rjvm_runtime::Symbol) -> &'static str {
    std::str::from_utf8(symbol.bytes()).unwrap_or_default()
}

impl Parser<'_, '_, '_, '_> {
    /// `None` if the method is to be called or inlined like any other.
    pub(super) fn intrinsic(&mut self, method: &'static Method, args: &[Value]) -> Live<Option<Outcomes>> {
        let (class, name, ty) = (text(method.class().name), text(method.name), Type::of(method.return_type));
        let result = match class {
            _ if let Some(math) = math_of(class, name, ty) => Some(self.math(math, ty, args)),
            "java/lang/Integer" | "java/lang/Long" | "java/lang/Short" | "java/lang/Character"
                if name == "valueOf" && self.e.graph[args[0]].ty != Type::Ref =>
            {
                let object = self.without_leaf(method, args)?;
                Some(self.e.boxed(method.class(), object, args[0]))
            }
            "java/lang/Integer" | "java/lang/Long" => self.unsigned(name, args)?,
            "jdk/internal/misc/Unsafe" => self.unsafe_access(method, name, args)?,
            "java/lang/Class"
                if name == "isInstance"
                    && let Some(class) = self.constant_class(args[0]) =>
            {
                return self.test_instance(args[1], class, &Classes::default()).map(Some);
            }
            "java/lang/Class" => self.class_method(name, args)?,
            _ => self.special(class, name, method, args)?,
        };
        match result {
            Some(result) => Ok(Some(self.outcome(result))),
            // Their bytecode does as well, and can be optimised together with its caller.
            None if matches!((class, name), ("java/lang/String", "charAt" | "length" | "equals")) => Ok(None),
            None => self.call_leaf(method, only_reads(class, name), args),
        }
    }

    fn math(&mut self, math: Math, ty: Type, args: &[Value]) -> Value {
        if !matches!(math, Math::BitCount | Math::LeadingZeros | Math::TrailingZeros) {
            return self.e.math(math, ty, args);
        }
        let count = self.e.math(math, self.e.graph[args[0]].ty, args);
        self.e.convert(count, BasicType::Int)
    }

    fn unsigned(&mut self, name: &str, args: &[Value]) -> Live<Option<Value>> {
        let &[left, right] = args else { return Ok(None) };
        let ty = self.e.graph[left].ty;
        let math = match name {
            "rotateRight" => {
                let count = self.e.math(Math::Negate, Type::Int, &[right]);
                return Ok(Some(self.e.math(Math::RotateLeft, ty, &[left, count])));
            }
            "divideUnsigned" if self.may_guess(Reason::SlowPath) => Math::UnsignedDivide,
            "remainderUnsigned" if self.may_guess(Reason::SlowPath) => Math::UnsignedRemainder,
            _ => return Ok(None),
        };
        let zero = self.e.constant(ty, 0);
        self.guard(Test::new(Cond::NE, right, zero), Reason::SlowPath)?;
        Ok(Some(self.e.math(math, ty, args)))
    }

    fn constant_class(&self, mirror: Value) -> Option<&'static Class> {
        self.as_class(mirror).filter(|class| !class.is_primitive())
    }

    fn class_method(&mut self, name: &str, args: &[Value]) -> Live<Option<Value>> {
        let Some(class) = args.first().and_then(|&mirror| self.as_class(mirror)) else { return Ok(None) };
        let answer = match name {
            "cast" if !class.is_primitive() && self.may_guess(Reason::SlowPath) => {
                self.cast(args[1], class, &Classes::default(), |parser, test| {
                    parser.guard(test, Reason::SlowPath)
                })?;
                return Ok(Some(args[1]));
            }
            "isArray" => class.is_array(),
            "isInterface" => class.is_interface(),
            "isPrimitive" => class.is_primitive(),
            "isHidden" => class.is_hidden,
            "isAssignableFrom" if let Some(other) = self.as_class(args[1]) => other.is_subtype_of(class),
            _ => return Ok(None),
        };
        Ok(Some(self.e.int(answer.into())))
    }

    fn special(
        &mut self,
        class: &str,
        name: &str,
        method: &'static Method,
        args: &[Value],
    ) -> Live<Option<Value>> {
        let of_thread = |offset: usize| Place::Thread(offset as u16);
        Ok(Some(match (class, name) {
            ("java/lang/Object", "getClass") => match self.e.exact_class(args[0]) {
                Some(class) => self.mirror(class),
                None => {
                    let index = self.e.class_index(args[0]);
                    self.e.pure(Op::Mirror, Type::Ref, &[index])
                }
            },
            ("java/lang/System", "arraycopy") => {
                return Ok(self.copy_primitives(args)?.then_some(Value::NONE));
            }
            ("java/lang/Math", "pow") if self.e.graph.constant(args[1]) == Some(2f64.to_bits() as i64) => {
                self.e.binary(BinaryOp::Mul, args[0], args[0])
            }
            ("java/lang/Object", "hashCode") => self.identity_hash(method, args[0])?,
            ("java/lang/Thread", "currentThread" | "currentCarrierThread") => {
                let offset = if name == "currentThread" {
                    offset_of!(Thread, current)
                } else {
                    offset_of!(Thread, platform)
                };
                self.e.load(of_thread(offset), &[], self.result_info(method).and(Info::NON_NULL))
            }
            ("java/lang/Thread", "scopedValueCache") => {
                self.e.load(of_thread(offset_of!(Thread, scoped_value_cache)), &[], self.result_info(method))
            }
            ("java/lang/Thread", "onSpinWait") => {
                self.e.append(Op::Leaf(Helper::Pause), Type::Void, &[], Value::NONE, Info::ANY);
                Value::NONE
            }
            ("java/lang/Thread", "ensureMaterializedForStackWalk")
            | ("java/lang/ref/Reference", "reachabilityFence") => {
                if self.e.graph.constant(args[0]).is_none() {
                    self.e.append(Op::Keep, Type::Void, args, Value::NONE, Info::ANY);
                }
                Value::NONE
            }
            ("java/lang/ref/Reference" | "java/lang/ref/PhantomReference", "refersTo0") => {
                let referent =
                    self.load_at(args[0], fields::REFERENCE_REFERENT.offset(), BasicType::Reference);
                let referent = self.referent(referent, false);
                self.e.flag(Test::new(Cond::EQ, referent, args[1]))
            }
            ("java/lang/invoke/MethodHandleImpl", "isCompileConstant") => {
                self.e.int(self.e.graph[args[0]].op.is_constant().into())
            }
            ("java/lang/invoke/MethodHandleImpl", "profileBoolean") => args[0],
            // A constant handle is compiled into its caller, and gains nothing from a form of its own.
            ("java/lang/invoke/Invokers", "checkCustomized") if self.as_object(args[0]).is_some() => {
                Value::NONE
            }
            ("jdk/internal/util/Preconditions", "checkIndex") if self.may_guess(Reason::SlowPath) => {
                let zero = self.e.constant(self.e.graph[args[0]].ty, 0);
                self.guard(Test::new(Cond::GE, args[1], zero), Reason::SlowPath)?;
                self.guard(Test::new(Cond::BELOW, args[0], args[1]), Reason::SlowPath)?;
                args[0]
            }
            ("jdk/internal/util/Preconditions", "checkIndex") => {
                return self.without_leaf(method, args).map(Some);
            }
            ("java/lang/StringUTF16", "getChar" | "putChar") => self.access_char(args),
            ("java/lang/reflect/Array", "newArray") if self.may_guess(Reason::SlowPath) => {
                let component = self.as_class(args[0]).filter(|class| class.existing_array_class().is_some());
                let Some(component) = component else { return Ok(None) };
                let zero = self.e.int(0);
                self.guard(Test::new(Cond::GE, args[1], zero), Reason::SlowPath)?;
                self.new_array(component, args[1])?
            }
            ("jdk/internal/reflect/Reflection", "getCallerClass") => return Ok(self.caller_class()),
            _ => return Ok(None),
        }))
    }

    /// Known where a caller-sensitive method is inlined into an ordinary one.
    fn caller_class(&mut self) -> Option<Value> {
        let caller = self.caller?.method;
        let is_ordinary = !caller.is_hidden()
            && !caller.class().name.starts_with(b"jdk/internal/reflect/")
            && !caller.class().is(rjvm_runtime::KnownClass::Method);
        (is_ordinary && self.method.traits.contains(rjvm_runtime::MethodTraits::CALLER_SENSITIVE))
            .then(|| self.mirror(caller.class()))
    }

    /// The JDK has checked the index.
    fn access_char(&mut self, args: &[Value]) -> Value {
        let index = self.e.math(Math::ZeroExtend, Type::Long, &[args[1]]);
        let offset = self.e.binary_with(BinaryOp::Shl, index, 1);
        let offset = self.e.binary_with(BinaryOp::Add, offset, header::ARRAY_DATA_OFFSET as i64);
        match args.get(2) {
            Some(&unit) => {
                self.e.store(Place::Data(BasicType::Char), &[args[0], offset, unit]);
                Value::NONE
            }
            None => self.e.load(Place::Raw(BasicType::Char), &[args[0], offset], Info::ANY),
        }
    }

    /// The header has the hash, once there is one, unless the lock is inflated.
    fn identity_hash(&mut self, method: &'static Method, object: Value) -> Live<Value> {
        let word = self.load_at(object, 0, BasicType::Long);
        let high = self.e.binary_with(BinaryOp::Ushr, word, header::HASH_SHIFT as i64);
        let (hash, zero) = (self.e.convert(high, BasicType::Int), self.e.int(0));
        let (inflated, clear) =
            (self.e.binary_with(BinaryOp::And, word, header::INFLATED as i64), self.e.long(0));
        let hash = self.e.select(Test::new(Cond::EQ, inflated, clear), hash, zero);
        self.either(
            (Test::new(Cond::NE, hash, zero), 0.95),
            |_| Ok(hash),
            |parser| parser.without_leaf(method, &[object]),
        )
    }

    fn without_leaf(&mut self, method: &'static Method, args: &[Value]) -> Live<Value> {
        let outcomes = self.call_ordinarily(method, args)?;
        super::merge_outcomes(self.e, outcomes)
    }

    /// Tries the interpreter's intrinsic. Until that has declined here, the rest is left to the interpreter.
    fn call_leaf(
        &mut self,
        method: &'static Method,
        only_reads: bool,
        args: &[Value],
    ) -> Live<Option<Outcomes>> {
        if rjvm_interpreter::intrinsics::find(method).is_none() {
            return Ok(None);
        }
        let (ty, op) =
            (Type::of(method.return_type), Op::Intrinsic { method: Meta(method), writes: !only_reads });
        // Those that allocate decline whenever the thread's buffer is full, and the first hash takes a call.
        let seldom_declines =
            ty != Type::Ref && !method.name.is("identityHashCode") && self.may_guess(Reason::SlowPath);
        self.resume_state();
        let is_done = self.e.append(op, Type::Int, args, Value::NONE, Info::ANY);
        let result = match ty {
            Type::Void => Value::NONE,
            _ => self.e.append(Op::IntrinsicResult, ty, &[], Value::NONE, self.result_info(method)),
        };
        let (test, mut outcomes) = (self.e.is_true(is_done), Vec::new());
        if seldom_declines {
            self.guard(test, Reason::SlowPath)?;
        } else if let (Some(done), Some(declined)) = self.e.branch(test, 0.98) {
            self.e.enter(declined);
            outcomes = self.emit_call(Callee::Direct(Meta(method)), method, args);
            self.e.enter(done);
        }
        if !only_reads {
            self.e.note_effect();
        }
        outcomes.extend(self.outcome(result));
        Ok(Some(outcomes))
    }
}
