//! Building a class's metadata in an arena.

use std::alloc::Layout;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize, Ordering};

use rjvm_classfile::bytecode::op;
use rjvm_classfile::{
    Access, Attributes, BasicType, ClassFile, ConstantPool, Member, attributes, descriptor,
};
use rjvm_gc::Shape;

use super::contents::Contents;
use super::{Hidden, Loader, Package, layout};
use crate::execution::MethodState;
use crate::linking::build_vtable;
use crate::memory::Exhausted;
use crate::metadata::{ClassState, DISPLAY_DEPTH, Implemented, Late, MethodArea, NO_VTABLE_INDEX};
use crate::{Arena, Class, ClassKind, Field, JResult, KnownClass, Method, MethodTraits, Symbol, Thread};

/// A parsed class whose supertypes are loaded.
pub(super) struct Blueprint<'a> {
    pub file: &'a ClassFile<'a>,
    pub name: Symbol,
    pub loader: &'static Loader,
    pub super_class: Option<&'static Class>,
    pub interfaces: &'a [&'static Class],
    pub hidden: Option<Hidden>,
    pub checked: bool,
    /// Of the file's bytes.
    pub digest: u64,
    pub origin: super::Origin,
}

/// A class's place among the others, which arrays and primitive types have too.
pub(super) struct Lineage<'a> {
    pub name: Symbol,
    pub kind: ClassKind,
    pub access: Access,
    pub loader: &'static Loader,
    pub package: &'static Package,
    pub arena: &'static Arena,
    pub super_class: Option<&'static Class>,
    pub interfaces: &'a [&'static Class],
}

impl Lineage<'_> {
    /// A class without members, with room for `vtable_capacity` entries after it.
    pub(super) fn allocate(&self, vtable_capacity: usize) -> &'static mut Class {
        let Lineage { name, kind, access, loader, package, arena, super_class, interfaces } = *self;
        let layout =
            Layout::new::<Class>().extend(Layout::array::<u32>(vtable_capacity).expect("a vtable is small"));
        let home = arena.alloc_raw(layout.expect("a vtable is small").0).cast::<Class>();

        let depth = super_class.map_or(0, |parent| parent.depth + 1);
        let mut display = super_class.map_or([0; DISPLAY_DEPTH], |parent| parent.display);
        if let Some(own) = display.get_mut(depth as usize) {
            *own = home as usize as u32;
        }
        let class = Class {
            display,
            index: 0,
            instance_size: 0,
            state: AtomicU8::new(ClassState::Loaded as u8),
            kind,
            basic_type: BasicType::Reference,
            has_finalizer: false,
            is_hidden: false,
            is_trusted: false,
            needs_verification: false,
            access,
            depth,
            vtable_length: 0,
            name: arena.hold(name),
            implemented: self.all_interfaces(),
            super_class,
            component: None,
            loader,
            package,
            arena,
            direct_interfaces: arena.alloc_slice(interfaces.iter().copied()),
            fields: &[],
            methods: &[],
            method_order: &[],
            fields_end: 0,
            mirror_size: crate::object::STATICS_OFFSET,
            static_references: 0,
            major_version: 0,
            minor_version: 0,
            this_class: 0,
            body: &[],
            pool: ConstantPool::new(&[], &[]),
            resolved: &[],
            call_sites: Mutex::default(),
            attributes: Attributes::default(),
            array_class: Late::default(),
            nest_host: Late::default(),
            initializer: AtomicUsize::new(0),
            initialization_error: AtomicU32::new(0),
            provenance: Default::default(),
        };
        // SAFETY: `home` is fresh memory that starts with the layout of a class.
        unsafe {
            home.write(class);
            &mut *home
        }
    }

    /// The class's own interfaces come first, since calls are most often made through those.
    fn all_interfaces(&self) -> &'static [Implemented] {
        let supertypes = self.interfaces.iter().chain(&self.super_class);
        let mut all = self.interfaces.to_vec();
        all.extend(supertypes.flat_map(|supertype| supertype.all_interfaces()));
        let mut seen = foldhash::HashSet::default();
        all.retain(|interface| seen.insert(interface.index));
        self.arena.alloc_slice(all.into_iter().map(|interface| {
            let entry = Implemented { interface: Late::default(), selected: Late::default() };
            entry.interface.set(Some(interface));
            entry
        }))
    }
}

/// The class file's copy in the arena, and what members need to know of their class.
struct Source<'a> {
    file: &'a ClassFile<'a>,
    contents: Contents,
    class: u32,
    is_trusted: bool,
}

impl Source<'_> {
    fn symbol(&self, index: u16) -> Symbol {
        self.contents.symbol(index)
    }

    fn copy_of(&self, attributes: Attributes) -> Attributes<'static> {
        self.contents.attributes(self.file, attributes)
    }

    /// The descriptors of a member's annotations, if the JDK's internal ones count in this class.
    fn annotations(&self, member: &Member<'_>, mut visit: impl FnMut(&[u8])) {
        let pool = self.file.pool();
        if let Some(body) =
            self.is_trusted.then(|| member.attributes.find(pool, "RuntimeVisibleAnnotations")).flatten()
        {
            attributes::annotation_types(body).filter_map(|index| pool.utf8(index)).for_each(&mut visit);
        }
    }

    fn field(&self, index: usize, member: &Member) -> Field {
        let mut is_stable = false;
        self.annotations(member, |annotation| {
            is_stable |= annotation == b"Ljdk/internal/vm/annotation/Stable;"
        });
        let descriptor = self.symbol(member.descriptor);
        Field {
            class: self.class,
            name: self.symbol(member.name),
            descriptor,
            offset: 0,
            access: member.access,
            index: index as u16,
            basic_type: BasicType::of(&descriptor),
            is_stable,
            is_injected: false,
            attributes: self.copy_of(member.attributes),
        }
    }

    fn fields(&self, known: Option<KnownClass>) -> Vec<Field> {
        let mut fields: Vec<_> =
            self.file.fields.iter().enumerate().map(|(index, member)| self.field(index, member)).collect();
        for spec in known.map_or(&[][..], KnownClass::fields) {
            if let Some(descriptor) =
                spec.injected.filter(|_| !fields.iter().any(|field| field.name.is(spec.name)))
            {
                fields.push(Field {
                    class: self.class,
                    name: Symbol::new(spec.name),
                    descriptor: Symbol::new(descriptor),
                    offset: 0,
                    access: Access::PRIVATE | Access::SYNTHETIC,
                    index: fields.len() as u16,
                    basic_type: BasicType::of(descriptor.as_bytes()),
                    is_stable: false,
                    is_injected: true,
                    attributes: Attributes::default(),
                });
            }
        }
        fields
    }

    fn method(&self, index: usize, member: &Member, mut traits: MethodTraits) -> Method {
        self.annotations(member, |annotation| traits |= trait_of(annotation));
        let name = self.symbol(member.name);
        // An old class file's initialiser is static whatever its flags say.
        let access = if name.is("<clinit>") { Access::STATIC } else { member.access };
        let mut method = Method::new(self.class, name, self.symbol(member.descriptor), access);
        method.index = index as u16;
        method.attributes = self.copy_of(member.attributes);
        if !access.contains(Access::NATIVE | Access::VARARGS) {
            traits -= MethodTraits::SIGNATURE_POLYMORPHIC;
        }
        let is_controller = || self.file.name() == b"java/security/AccessController";
        traits.set(MethodTraits::INSPECTED, name.is("executePrivileged") && is_controller());
        method.traits = traits;
        method
    }
}

impl Method {
    pub(crate) fn new(class: u32, name: Symbol, descriptor: Symbol, access: Access) -> Method {
        let is_native = access.contains(Access::NATIVE);
        Method {
            execution: MethodState::default(),
            class,
            name,
            descriptor,
            vtable_index: NO_VTABLE_INDEX,
            native_id: if is_native {
                MethodArea::get().next_native_id.fetch_add(1, Ordering::Relaxed)
            } else {
                u32::MAX
            },
            access,
            traits: MethodTraits::empty(),
            index: 0,
            argument_slots: (descriptor::argument_slots(&descriptor)
                + usize::from(!access.contains(Access::STATIC))) as u16,
            return_type: BasicType::of(descriptor::return_type(&descriptor)),
            linker: None,
            attributes: Attributes::default(),
        }
    }
}

fn trait_of(annotation: &[u8]) -> MethodTraits {
    match annotation {
        b"Ljdk/internal/vm/annotation/Hidden;" => MethodTraits::HIDDEN,
        b"Ljava/lang/invoke/LambdaForm$Compiled;" => MethodTraits::LAMBDA_FORM,
        b"Ljdk/internal/reflect/CallerSensitive;" => MethodTraits::CALLER_SENSITIVE,
        b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => MethodTraits::SCOPED,
        b"Ljdk/internal/vm/annotation/ChangesCurrentThread;" => MethodTraits::CHANGES_CURRENT_THREAD,
        b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => MethodTraits::RESERVED_STACK_ACCESS,
        b"Ljdk/internal/vm/annotation/ForceInline;" => MethodTraits::FORCE_INLINE,
        b"Ljdk/internal/vm/annotation/DontInline;" => MethodTraits::DONT_INLINE,
        b"Ljdk/internal/vm/annotation/IntrinsicCandidate;" => MethodTraits::INTRINSIC_CANDIDATE,
        _ => MethodTraits::empty(),
    }
}

/// Whether instances need finalising: an empty `finalize` does not count.
fn has_finalizer(class: &Class, methods: &[Method]) -> bool {
    match methods
        .iter()
        .find(|method| method.name.is("finalize") && method.descriptor.is("()V") && !method.is_static())
    {
        Some(method) => {
            let code = method.attributes.find(class.pool, "Code").and_then(rjvm_classfile::Code::parse);
            code.is_none_or(|code| code.bytecode != [op::RETURN])
        }
        None => class.super_class.is_some_and(|parent| parent.has_finalizer),
    }
}

impl Thread {
    pub(super) fn build_class(&self, blueprint: &Blueprint) -> JResult<&'static Class> {
        let Blueprint { file, name, loader, super_class, interfaces, hidden, checked, digest, origin } =
            *blueprint;
        let arena =
            if hidden.is_some_and(|hidden| !hidden.strong) { Arena::create(false) } else { loader.arena };
        let is_interface = file.access.contains(Access::INTERFACE);
        let kind = if is_interface { ClassKind::Interface } else { ClassKind::Instance };
        let access = if is_interface { file.access | Access::ABSTRACT } else { file.access };
        let lineage = Lineage {
            name,
            kind,
            access,
            loader,
            package: loader.package_for(&name),
            arena,
            super_class,
            interfaces,
        };
        let known = KnownClass::named(&name).filter(|_| loader.is_bootstrap() && hidden.is_none());

        let is_trusted = loader.is_trusted || hidden.is_some_and(|hidden| hidden.trusted);
        let mut source = Source { file, contents: Contents::keep(file, arena), class: 0, is_trusted };
        let mut traits = MethodTraits::empty();
        traits.set(MethodTraits::HIDDEN, hidden.is_some());
        traits.set(
            MethodTraits::SIGNATURE_POLYMORPHIC,
            matches!(known, Some(KnownClass::MethodHandle | KnownClass::VarHandle)),
        );
        let methods = arena.alloc_slice(
            file.methods.iter().enumerate().map(|(index, member)| source.method(index, member, traits)),
        );
        let method_order = arena.alloc_slice((0..methods.len()).map(|index| index as u16));
        method_order.sort_unstable_by_key(|&index| {
            (methods[index as usize].name, methods[index as usize].descriptor)
        });
        let vtable = build_vtable(super_class, lineage.package, access, methods, method_order);

        let class = lineage.allocate(vtable.len());
        source.class = class.address();
        methods.iter_mut().for_each(|method| method.class = source.class);
        let fields = arena.alloc_slice(source.fields(known));
        let layout = layout::lay_out(fields, super_class, known);
        if hidden.is_some() {
            let suffix = format!("+0x{:016x}", class.address());
            class.name = Symbol::unique(arena, &[name.bytes(), suffix.as_bytes()].concat());
        }
        class.instance_size = layout.fields_end.next_multiple_of(8);
        class.fields_end = layout.fields_end;
        class.mirror_size = layout.mirror_size;
        class.static_references = layout.static_references;
        class.is_hidden = hidden.is_some();
        class.is_trusted = is_trusted;
        class.provenance.origin = origin;
        class.provenance.digest = digest;
        class.needs_verification =
            checked && !super_class.is_some_and(|parent| parent.is_a(KnownClass::MagicAccessorImpl));
        (class.major_version, class.minor_version, class.this_class) =
            (file.major_version, file.minor_version, file.this_class);
        Contents { pool: class.pool, body: class.body, resolved: class.resolved, .. } = source.contents;
        class.attributes = source.copy_of(file.attributes);
        class.has_finalizer = has_finalizer(class, methods);
        (class.fields, class.methods, class.method_order) = (fields, methods, method_order);
        class.nest_host.set(hidden.and_then(|hidden| hidden.nest_host));
        // A hidden class cannot be found by name, not even by itself.
        class.resolved[file.this_class as usize].store(class.address(), Ordering::Relaxed);
        class.set_vtable(&vtable);
        class.index = layout::with_shape(class, known, |shape| self.register_shape(class, shape))?;
        Ok(class)
    }

    pub(super) fn register_shape(&self, class: &Class, shape: Shape) -> JResult<u32> {
        let unloadable = class.is_unloadable() && self.vm().options.flags.class_unloading;
        let index = self.vm().heap.register_class(shape, class.address(), unloadable);
        index.ok_or_else(|| self.throw_out_of_memory(Exhausted::Metaspace))
    }
}

impl Class {
    /// Fills the room that [`Lineage::allocate`] left with the addresses of methods.
    pub(super) fn set_vtable(&mut self, entries: &[u32]) {
        self.vtable_length = entries.len() as u32;
        let start = (self.address() as usize + Class::VTABLE_OFFSET) as *mut u32;
        // SAFETY: the class was allocated with room for this many entries.
        unsafe { start.copy_from_nonoverlapping(entries.as_ptr(), entries.len()) };
    }
}
