//! Fields and methods.

use std::fmt;

use bitflags::bitflags;
use rjvm_classfile::{Access, Attributes, BasicType, Code, descriptor};

use super::{Class, Symbol, at_address};
use crate::execution::MethodState;

pub struct Field {
    pub(crate) class: u32,
    pub name: Symbol,
    pub descriptor: Symbol,
    /// From the start of the object, or of the mirror for a static field.
    pub offset: u32,
    pub access: Access,
    /// Its position among the class's fields.
    pub index: u16,
    pub basic_type: BasicType,
    /// `@Stable`: constant once it is not zero.
    pub is_stable: bool,
    /// Added by the VM, and invisible to Java.
    pub is_injected: bool,
    pub attributes: Attributes<'static>,
}

impl Field {
    #[inline]
    pub fn class(&self) -> &'static Class {
        // SAFETY: a field is freed together with its class.
        unsafe { at_address(self.class) }
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    /// Whether not even reflection may change it.
    pub fn is_trusted_final(&self) -> bool {
        let class = self.class();
        self.access.contains(Access::FINAL) && (self.is_static() || class.is_hidden || class.is_record())
    }

    pub fn attribute(&self, name: &str) -> Option<&'static [u8]> {
        self.attributes.find(self.class().pool, name)
    }
}

bitflags! {
    /// What the JDK's internal annotations say of a method, and what the VM has noted.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct MethodTraits: u16 {
        /// Left out of stack traces.
        const HIDDEN = 1;
        const LAMBDA_FORM = 1 << 1;
        const CALLER_SENSITIVE = 1 << 2;
        const SCOPED = 1 << 3;
        const CHANGES_CURRENT_THREAD = 1 << 4;
        const RESERVED_STACK_ACCESS = 1 << 5;
        const FORCE_INLINE = 1 << 6;
        const DONT_INLINE = 1 << 7;
        const INTRINSIC_CANDIDATE = 1 << 8;
        /// A native varargs method of `MethodHandle` or `VarHandle`.
        const SIGNATURE_POLYMORPHIC = 1 << 9;
        /// The VM reads the arguments in its frames, so it is always interpreted.
        const INSPECTED = 1 << 10;
    }
}

/// The methods through which method handles call, which the engine carries out itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linker {
    /// Calls `receiver.form.vmentry` with the same arguments.
    InvokeBasic,
    /// These call the method that their last argument, a `MemberName`, stands for.
    Static,
    Special,
    Virtual,
    Interface,
    /// Calls foreign code through its last argument, a `NativeEntryPoint`.
    Native,
}

impl Linker {
    pub fn named(name: &[u8]) -> Option<Linker> {
        Some(match name {
            b"invokeBasic" => Linker::InvokeBasic,
            b"linkToStatic" => Linker::Static,
            b"linkToSpecial" => Linker::Special,
            b"linkToVirtual" => Linker::Virtual,
            b"linkToInterface" => Linker::Interface,
            b"linkToNative" => Linker::Native,
            _ => return None,
        })
    }
}

/// The `vtable_index` of a method that is never selected through a vtable.
pub const NO_VTABLE_INDEX: u32 = u32::MAX;

#[repr(C)]
pub struct Method {
    pub execution: MethodState,
    pub(crate) class: u32,
    pub name: Symbol,
    pub descriptor: Symbol,
    pub vtable_index: u32,
    /// For a native method, its place in the table of bindings.
    pub(crate) native_id: u32,
    pub access: Access,
    pub traits: MethodTraits,
    /// Its position among the class's methods.
    pub index: u16,
    /// The receiver included.
    pub argument_slots: u16,
    pub return_type: BasicType,
    pub(crate) linker: Option<Linker>,
    pub attributes: Attributes<'static>,
}

impl Method {
    #[inline]
    pub fn class(&self) -> &'static Class {
        // SAFETY: a method is freed together with its class.
        unsafe { at_address(self.class) }
    }

    #[inline]
    pub fn linker(&self) -> Option<Linker> {
        self.linker
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    #[inline]
    pub fn is_native(&self) -> bool {
        self.access.contains(Access::NATIVE)
    }

    #[inline]
    pub fn is_abstract(&self) -> bool {
        self.access.contains(Access::ABSTRACT)
    }

    #[inline]
    pub fn is_private(&self) -> bool {
        self.access.contains(Access::PRIVATE)
    }

    pub fn is_constructor(&self) -> bool {
        self.name.is("<init>")
    }

    /// A constructor or the class initialiser.
    pub fn is_initializer(&self) -> bool {
        self.name.first() == Some(&b'<')
    }

    /// Whether a virtual call of this method always runs this very method.
    pub fn is_statically_bound(&self) -> bool {
        self.access.intersects(Access::STATIC | Access::PRIVATE | Access::FINAL)
            || self.class().access.contains(Access::FINAL)
            || self.is_initializer()
    }

    /// Whether stack traces and caller lookups leave its frames out.
    pub fn is_hidden(&self) -> bool {
        self.traits.contains(MethodTraits::HIDDEN)
    }

    pub fn attribute(&self, name: &str) -> Option<&'static [u8]> {
        self.attributes.find(self.class().pool, name)
    }

    /// Absent from abstract and native methods.
    pub fn code(&self) -> Option<Code<'static>> {
        Code::parse(self.attribute("Code")?)
    }

    pub fn line_number(&self, bci: u32) -> Option<u16> {
        self.code()?.line_number(self.class().pool, bci)
    }

    /// The parameters' types, without the receiver.
    pub fn parameter_types(&self) -> impl Iterator<Item = BasicType> + use<> {
        descriptor::parameters(self.descriptor.bytes()).map(BasicType::of)
    }

    /// The type and the slot of the receiver, if there is one, and of each parameter.
    pub fn arguments(&self) -> impl Iterator<Item = (BasicType, usize)> + use<> {
        let receiver = (!self.is_static()).then_some(BasicType::Reference);
        let place =
            |next: &mut usize, kind: BasicType| Some((kind, std::mem::replace(next, *next + kind.slots())));
        receiver.into_iter().chain(self.parameter_types()).scan(0, place)
    }

    /// As HotSpot's messages name a method: `void p.C.m(int, java.lang.String)`.
    pub fn external_name(&self) -> String {
        Self::external_name_of(self.class(), &self.name, &self.descriptor)
    }

    pub fn external_name_of(class: &Class, name: &[u8], method_descriptor: &[u8]) -> String {
        descriptor::external_method(class, name, method_descriptor)
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}{}", self.class().name, self.name, self.descriptor)
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}:{}", self.class().name, self.name, self.descriptor)
    }
}
