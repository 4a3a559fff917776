//! The operations of the intermediate form.

use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::BinaryOp;
use rjvm_runtime::{Class, Field, Method};
use serde::{Deserialize, Serialize};

use super::{Cond, Meta};
use crate::runtime::Helper;
use crate::world::SymbolId;

/// Pure operations that no bytecode stands for, and negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Math {
    Negate,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    Min,
    Max,
    Fma,
    CopySign,
    RotateLeft,
    MultiplyHigh,
    UnsignedMultiplyHigh,
    UnsignedDivide,
    UnsignedRemainder,
    BitCount,
    LeadingZeros,
    TrailingZeros,
    ReverseBytes,
    /// The same bits as the node's type.
    Reinterpret,
    ZeroExtend,
}

/// Memory that is loaded or stored. The operands that locate it come first, and then a value to store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Of an object, or of a mirror if the field is static.
    Field(Meta<Field>),
    /// Of an array and an index that has been checked.
    Element(BasicType),
    /// At a reference plus a long, as `Unsafe` has it. It may be any other place.
    Raw(BasicType),
    /// The same, where the reference is a primitive array or null. It is then no field.
    Data(BasicType),
    /// A reference in the running thread, at this offset.
    Thread(u16),
}

impl Place {
    pub fn basic_type(self) -> BasicType {
        match self {
            Self::Field(field) => field.basic_type,
            Self::Element(basic_type) | Self::Raw(basic_type) | Self::Data(basic_type) => basic_type,
            Self::Thread(_) => BasicType::Reference,
        }
    }
}

/// Each works on a [`Place::Raw`], and gives what was there before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    CompareExchange,
    Exchange,
    Add,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanewise {
    /// These two start at an element.
    Load,
    Store,
    Splat,
    /// A shift's count is not a vector.
    Binary(BinaryOp),
    Math(Math),
    Same,
    /// Moves the lanes round by so many bytes.
    Rotate(u8),
    First,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(Meta<Method>),
    /// Through the receiver's vtable.
    Virtual(Meta<Method>),
    /// The receiver must implement `named`.
    Interface {
        method: Meta<Method>,
        named: Meta<Class>,
    },
    /// The last operand is the method's address.
    Computed,
    Runtime(Helper),
}

/// What compiled code took for granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reason {
    /// The code is reached, though it never was.
    Branch,
    /// It is reached before its constants were resolved, or its class initialised.
    Unresolved,
    /// The bytecode throws an exception.
    Fault,
    /// An object has another class than the profile says.
    Class,
    /// A receiver in a loop has neither of the two classes in the profile.
    ThirdClass,
    /// A type check meets null.
    Null,
    /// A check that was moved out of the loop fails.
    Hoisted,
    /// A range check that stands for a whole loop fails.
    Range,
    /// A loop without a poll would make too many passes.
    LongLoop,
    /// An intrinsic declines, or a lock is contended.
    SlowPath,
    /// An allocation needs a collection at once.
    Allocation,
    /// An exception reaches a handler that was not compiled.
    Handler,
    /// Only the interpreter can go on. Compiling again would not help.
    Interpret,
}

/// The guess that a guard checks, and where it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guess {
    pub method: Meta<Method>,
    pub bci: u16,
    pub reason: Reason,
}

/// Set in the id of a virtual object that `valueOf` would have made, and may have taken from its cache.
pub const BOXED: u32 = 1 << 31;

/// How the interpreter goes on in a rebuilt frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Resume {
    /// It starts the method, of which the state has only the arguments.
    Entry,
    /// It runs the bytecode.
    Before,
    /// The bytecode is a call in progress, whose arguments are gone.
    Calling,
    /// The bytecode throws the state's last operand.
    Throwing,
}

/// One interpreter frame. The operands of the node are the caller's state, the object that a synchronized
/// method has locked, the locals and the operand stack. Any of them may be none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameState {
    pub method: Meta<Method>,
    pub bci: u16,
    pub locals: u16,
    pub resume: Resume,
    /// An exception here matters to this frame or an inlined caller: it has a handler or holds a lock.
    pub catches: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // These float: they belong to no block.
    /// An int is sign-extended.
    Constant(i64),
    /// Its operand, if it has one, is the gate that must have been passed.
    Object(SymbolId),
    IndexOfClass(Meta<Class>),
    AddressOfClass(Meta<Class>),
    State(FrameState),
    /// In a state, an object that was never allocated. The operands are how often it is locked, and then its
    /// fields or elements.
    Virtual {
        id: u32,
        class: Meta<Class>,
    },

    // These are pure.
    /// A division's right operand has been checked.
    Binary(BinaryOp),
    Math(Math),
    Convert(BasicType),
    /// As `lcmp` and its kin, with the result for NaN.
    Compare(i8),
    /// Compares the first two operands, and gives the third if the test holds, else the fourth.
    Select(Cond),
    /// Of an array.
    Length,
    /// Of an object.
    ClassIndex,
    /// These three take a class index.
    IsSubtype(Meta<Class>),
    Mirror,
    ComponentIndex,
    /// Whether the class at an address is initialised, or this thread is initialising it. That stays so.
    MayUse,

    /// Its first operand, which is what `valueOf` made of the second.
    Boxed(Meta<Class>),
    Parameter(u16),
    /// A slot of the interpreter frame that the code replaces.
    FrameSlot(u16),
    /// Its operands are in the order of the block's predecessors.
    Phi,
    /// Takes the pending exception, at the start of a landing.
    Exception,
    Load(Place),
    Store(Place),
    Atomic(Atomic),
    /// On a vector of such elements.
    Lanes(Lanewise, BasicType),
    /// No access is moved across it, or reused after it.
    Barrier,
    /// A barrier that also orders stores before later loads.
    Fence,
    /// Never a safepoint: it allocates on credit.
    New(Meta<Class>),
    /// A safepoint unless the length is a small constant.
    NewArray(Meta<Class>),
    /// Both give zero if they did nothing.
    Lock,
    Unlock,
    Call(Callee),
    /// A helper that reaches no safepoint.
    Leaf(Helper),
    /// Gives zero if the interpreter's intrinsic declines. Its result is read by the next node.
    Intrinsic {
        method: Meta<Method>,
        writes: bool,
    },
    IntrinsicResult,
    /// Keeps a reference alive.
    Keep,
    /// What the program may use of a referent that it has read. One that is only compared is not kept alive.
    Referent {
        keeps: bool,
    },
    Guard(Cond, Guess),
    /// Saved code stops here until the facts of this symbol have been found to hold.
    Gate(SymbolId),
    Poll,

    // One of these ends each block.
    Jump,
    /// To the first successor if the test holds.
    Branch(Cond),
    /// The index of its table in the graph.
    Switch(u32),
    /// After a call: to the second successor if that throws.
    Catch,
    Return,
    Throw,
    Trap(Guess),
}

impl Op {
    pub fn floats(self) -> bool {
        self.is_constant() || matches!(self, Self::State(_) | Self::Virtual { .. })
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Self::Constant(_) | Self::Object(_) | Self::IndexOfClass(_) | Self::AddressOfClass(_))
    }

    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(
            self,
            Binary(_)
                | Math(_)
                | Convert(_)
                | Compare(_)
                | Select(_)
                | Length
                | ClassIndex
                | IsSubtype(_)
                | Mirror
                | ComponentIndex
                | MayUse
        )
    }

    /// Whether the node can go if nothing uses its result.
    pub fn is_removable(self) -> bool {
        use Op::*;
        self.is_pure()
            || matches!(
                self,
                Boxed(_) | Parameter(_) | FrameSlot(_) | Phi | Load(_) | New(_) | IntrinsicResult
            )
    }

    /// Whether any elements of primitive arrays may be different afterwards, and nothing else in the heap.
    pub fn writes_primitive_data(self) -> bool {
        matches!(
            self,
            Self::Store(Place::Data(_)) | Self::Lanes(Lanewise::Store, _) | Self::Leaf(Helper::MoveElements)
        )
    }

    /// Whether any memory may be different afterwards.
    pub fn clobbers(self) -> bool {
        match self {
            Self::Store(place) => matches!(place, Place::Raw(_)),
            Self::Intrinsic { writes, .. } => writes,
            Self::Leaf(helper) => helper == Helper::Pause,
            Self::Atomic(_) | Self::Barrier | Self::Fence | Self::Lock | Self::Unlock | Self::Call(_) => true,
            _ => false,
        }
    }
}
