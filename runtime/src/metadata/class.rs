//! Classes, interfaces, array types and primitive types, and the relations between them.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize, Ordering};

use rjvm_classfile::{Access, Attributes, BasicType, ConstantPool, attributes, descriptor};
use rjvm_gc::classes;

use super::{Arena, Field, Late, Method, MethodArea, Symbol, Table, address_of, at_address};
use crate::jdk::known::KnownClass;
use crate::loading::{Loader, Module, Package, Provenance};

/// Superclasses up to this depth are tested with one load.
pub const DISPLAY_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Instance,
    Interface,
    Array,
    Primitive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClassState {
    Loaded,
    Linked,
    Initializing,
    Failed,
    Initialized,
}

/// An interface that a class implements, directly or not.
#[repr(C)]
pub struct Implemented {
    pub interface: Late<Class>,
    /// The first of the methods that the class selects, by the interface method's index. The
    /// table and each of its entries are filled by the first call that needs them.
    pub selected: Late<Late<Method>>,
}

/// In memory, a class is followed by its vtable: `vtable_length` 32-bit addresses of methods.
#[repr(C)]
pub struct Class {
    /// The addresses of the superclasses by depth, from `Object` to the class itself; then zeros.
    pub display: [u32; DISPLAY_DEPTH],
    /// What object headers hold.
    pub index: u32,
    /// In bytes, a multiple of eight.
    pub instance_size: u32,
    pub(crate) state: AtomicU8,
    pub kind: ClassKind,
    /// The type of an array's elements, or what a primitive type stands for.
    pub basic_type: BasicType,
    pub has_finalizer: bool,
    pub is_hidden: bool,
    /// Whether the JDK's internal annotations count in it.
    pub is_trusted: bool,
    pub needs_verification: bool,
    /// The flags of the class file, not those of `InnerClasses`.
    pub access: Access,
    /// The number of superclasses.
    pub depth: u32,
    pub vtable_length: u32,
    pub name: Symbol,
    /// Every superinterface, once.
    pub implemented: &'static [Implemented],
    pub super_class: Option<&'static Class>,
    pub component: Option<&'static Class>,

    pub loader: &'static Loader,
    pub package: &'static Package,
    pub(crate) arena: &'static Arena,
    pub direct_interfaces: &'static [&'static Class],
    pub fields: &'static [Field],
    pub methods: &'static [Method],
    /// Indices of `methods`, sorted by name and descriptor symbol.
    pub(crate) method_order: &'static [u16],
    /// Where the last instance field ends, before rounding.
    pub(crate) fields_end: u32,
    /// The size of the mirror, static fields included.
    pub(crate) mirror_size: u32,
    pub(crate) static_references: u16,
    pub major_version: u16,
    pub minor_version: u16,
    pub this_class: u16,

    /// The class file after its constant pool.
    pub(crate) body: &'static [u8],
    pub pool: ConstantPool<'static>,
    /// The run-time constant pool: what each entry has resolved to.
    pub(crate) resolved: &'static [AtomicU32],
    /// Linked `invokedynamic` instructions.
    pub(crate) call_sites: Mutex<Table>,
    pub attributes: Attributes<'static>,
    pub(crate) array_class: Late<Class>,
    pub(crate) nest_host: Late<Class>,
    /// The thread that runs the initialiser.
    pub(crate) initializer: AtomicUsize,
    /// The root cell of the error with which the initialiser failed.
    pub(crate) initialization_error: AtomicU32,
    pub(crate) provenance: Provenance,
}

impl Class {
    /// Where compiled code finds the state, a byte that holds a [`ClassState`].
    pub const STATE_OFFSET: usize = std::mem::offset_of!(Class, state);
    /// Where it finds the address of the thread that runs the initialiser.
    pub const INITIALIZER_OFFSET: usize = std::mem::offset_of!(Class, initializer);
    pub const VTABLE_OFFSET: usize = size_of::<Class>();

    /// The class of the objects whose headers hold `index`.
    ///
    /// # Safety
    /// `index` belongs to a class that is loaded.
    #[inline]
    pub unsafe fn with_index(index: u32) -> &'static Class {
        // SAFETY: every index is registered with the address of its class.
        unsafe { at_address(classes::address(index)) }
    }

    /// The class of `int`, `void` and so on; `Object` for references.
    pub fn of_basic_type(basic_type: BasicType) -> &'static Class {
        MethodArea::get().primitives[basic_type as usize].get().expect("made when the VM starts")
    }

    #[inline]
    pub fn address(&self) -> u32 {
        address_of(self)
    }

    /// Holds whatever lives as long as the class.
    #[inline]
    pub fn arena(&self) -> &'static Arena {
        self.arena
    }

    pub fn is_unloadable(&self) -> bool {
        !self.arena.is_permanent()
    }

    #[inline]
    pub fn is_interface(&self) -> bool {
        self.kind == ClassKind::Interface
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        self.kind == ClassKind::Array
    }

    #[inline]
    pub fn is_primitive(&self) -> bool {
        self.kind == ClassKind::Primitive
    }

    pub fn is_abstract(&self) -> bool {
        self.access.contains(Access::ABSTRACT)
    }

    /// What HotSpot's messages call it.
    pub(crate) fn kind_name(&self) -> &'static str {
        match self.kind {
            ClassKind::Interface => "interface",
            _ if self.is_abstract() => "abstract class",
            _ => "class",
        }
    }

    pub fn is_record(&self) -> bool {
        self.access.contains(Access::FINAL)
            && self.super_class.is_some_and(|parent| parent.is(KnownClass::Record))
            && self.attribute("Record").is_some()
    }

    #[inline]
    pub fn is(&self, known: KnownClass) -> bool {
        known.get().is_some_and(|class| class == self)
    }

    #[inline]
    pub fn is_a(&self, known: KnownClass) -> bool {
        known.get().is_some_and(|class| self.is_subtype_of(class))
    }

    #[inline]
    pub fn state(&self) -> ClassState {
        // SAFETY: only `set_state` stores here.
        unsafe { std::mem::transmute::<u8, ClassState>(self.state.load(Ordering::Acquire)) }
    }

    pub(crate) fn set_state(&self, state: ClassState) {
        self.state.store(state as u8, Ordering::Release);
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.state() == ClassState::Initialized
    }

    pub fn module(&self) -> &'static Module {
        self.package.module()
    }

    /// Whether the two are in one run-time package.
    pub fn shares_package_with(&self, other: &Class) -> bool {
        std::ptr::eq(self.package, other.package)
    }

    /// The class itself, then its superclasses.
    pub fn ancestry(&'static self) -> impl Iterator<Item = &'static Class> + Clone {
        std::iter::successors(Some(self), |class| class.super_class)
    }

    /// Every superinterface, once.
    pub fn all_interfaces(&self) -> impl Iterator<Item = &'static Class> + Clone + use<> {
        self.implemented.iter().filter_map(|entry| entry.interface.get())
    }

    /// For an array, the type inside all its dimensions; else the class itself.
    pub fn element_class(&'static self) -> &'static Class {
        std::iter::successors(Some(self), |class| class.component).last().unwrap_or(self)
    }

    /// The array type with this component, if it has been made.
    pub fn existing_array_class(&self) -> Option<&'static Class> {
        self.array_class.get()
    }

    /// Whether a value of this type may be assigned to `target`.
    #[inline]
    pub fn is_subtype_of(&self, target: &Class) -> bool {
        if target.kind == ClassKind::Instance && (target.depth as usize) < DISPLAY_DEPTH {
            return self.display[target.depth as usize] == target.address();
        }
        self == target || self.is_proper_subtype_of(target)
    }

    #[inline(never)]
    fn is_proper_subtype_of(&self, target: &Class) -> bool {
        match (target.kind, self.component, target.component) {
            (ClassKind::Interface, ..) => self.implementation_of(target).is_some(),
            (ClassKind::Array, Some(own), Some(wanted)) => own.is_subtype_of(wanted),
            (ClassKind::Instance, ..) if self.depth > target.depth => {
                let steps = (self.depth - target.depth - 1) as usize;
                self.super_class.and_then(|parent| parent.ancestry().nth(steps)) == Some(target)
            }
            _ => false,
        }
    }

    #[inline]
    pub(crate) fn implementation_of(&self, interface: &Class) -> Option<&'static Implemented> {
        self.implemented.iter().find(|entry| entry.interface.get() == Some(interface))
    }

    #[inline]
    pub fn vtable(&self) -> &'static [Late<Method>] {
        let start = (self.address() as usize + Self::VTABLE_OFFSET) as *const Late<Method>;
        // SAFETY: the class was allocated with that many entries after it.
        unsafe { std::slice::from_raw_parts(start, self.vtable_length as usize) }
    }

    /// The method that the class itself declares.
    pub fn declared_method(&self, name: Symbol, descriptor: Symbol) -> Option<&'static Method> {
        let methods = self.methods;
        let key = |index: &u16| (methods[*index as usize].name, methods[*index as usize].descriptor);
        let found = self.method_order.binary_search_by_key(&(name, descriptor), key).ok()?;
        Some(&methods[self.method_order[found] as usize])
    }

    /// The method that the class declares or inherits, as resolution finds it.
    pub fn method(
        &'static self,
        name: impl AsRef<[u8]>,
        descriptor: impl AsRef<[u8]>,
    ) -> Option<&'static Method> {
        self.lookup_method(Symbol::existing(name)?, Symbol::existing(descriptor)?)
    }

    /// The field of that name that the class itself declares.
    pub fn field_named(&self, name: impl AsRef<[u8]>) -> Option<&'static Field> {
        let name = Symbol::existing(name)?;
        self.fields.iter().find(|field| field.name == name && !field.is_injected)
    }

    pub fn attribute(&self, name: &str) -> Option<&'static [u8]> {
        self.attributes.find(self.pool, name)
    }

    pub fn source_file(&self) -> Option<&'static [u8]> {
        self.pool.utf8(attributes::index(self.attribute("SourceFile")?)?)
    }

    /// This class's own entry in its `InnerClasses` attribute.
    pub fn inner_class_entry(&self) -> Option<attributes::InnerClass> {
        let own_name = self.pool.class_name(self.this_class);
        attributes::inner_classes(self.attribute("InnerClasses")?)
            .find(|entry| self.pool.class_name(entry.inner) == own_name)
    }

    /// What `Class.getModifiers` returns.
    pub fn modifiers(&'static self) -> u16 {
        match self.kind {
            ClassKind::Primitive => self.access.bits(),
            ClassKind::Array => {
                let visibility = Access::PUBLIC | Access::PRIVATE | Access::PROTECTED;
                self.element_class().modifiers() & visibility.bits()
                    | (Access::ABSTRACT | Access::FINAL).bits()
            }
            _ => {
                let declared = self.inner_class_entry().map_or(self.access, |entry| entry.access);
                (declared - Access::SUPER - Access::MODULE).bits()
            }
        }
    }

    /// The field descriptor of this type.
    pub fn descriptor(&self) -> Vec<u8> {
        match self.kind {
            ClassKind::Primitive => vec![self.basic_type.letter()],
            ClassKind::Array => self.name.to_vec(),
            _ => [b"L", self.name.bytes(), b";"].concat(),
        }
    }

    /// What `Class.getName` returns, in modified UTF-8.
    pub fn external_name(&self) -> Vec<u8> {
        let mut name = descriptor::dotted(&self.name);
        if self.component.map_or(self.is_hidden, |component| component.element_class().is_hidden)
            && let Some(plus) = name.iter().rposition(|&byte| byte == b'+')
        {
            name[plus] = b'/';
        }
        name
    }
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// The name that `Class.getName` gives.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&rjvm_classfile::mutf8::to_string(&self.external_name()))
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
