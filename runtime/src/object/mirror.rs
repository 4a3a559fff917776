//! Mirrors: the `Class` objects, which also hold the static fields and keep constants alive.

use rjvm_gc::{CellKind, RootCell, classes, header};

use crate::jdk::known::KnownField;
use crate::metadata::at_address;
use crate::{Class, JResult, KnownClass, Obj, Thread, fields};

/// Where a mirror's static fields start. It is fixed, since the first classes are laid out before
/// `java.lang.Class` is.
pub const STATICS_OFFSET: u32 = 120;

impl Class {
    /// The `Class` object. This handle is valid for as long as the class is loaded, but does not
    /// keep it loaded; [`Thread::local`] makes one that does.
    #[inline]
    pub fn mirror(&self) -> Obj {
        self.mirror_if_made().expect("a class has its mirror before it is visible")
    }

    #[inline]
    pub(crate) fn mirror_if_made(&self) -> Option<Obj> {
        // SAFETY: the collector keeps the table of mirrors up to date.
        unsafe { Obj::from_slot(classes::mirror_slot(self.index)) }
    }
}

impl Obj {
    /// The class that this object stands for, if it is a mirror.
    #[inline]
    pub fn as_class(self) -> Option<&'static Class> {
        // SAFETY: the field was set when the mirror was made, and a live mirror's class is loaded.
        self.class()
            .is(KnownClass::Class)
            .then(|| unsafe { at_address(self.get(fields::CLASS_ADDRESS) as u32) })
    }

    /// The class that this mirror stands for.
    #[inline]
    pub fn mirrored(self) -> &'static Class {
        self.as_class().expect("the object is a mirror")
    }
}

impl Thread {
    /// Makes the mirror of a class, and returns a handle that keeps it alive.
    pub(crate) fn create_mirror(&self, class: &'static Class) -> JResult<Obj> {
        const { assert!(header::MIRROR_SIZE_OFFSET == 8 && header::MIRROR_REFERENCES_OFFSET == 12) };
        let sizes = u64::from(class.mirror_size) | u64::from(class.static_references) << 32;
        let mirror =
            self.allocate(self.known_class(KnownClass::Class)?, class.mirror_size as usize, sizes)?;
        mirror.set(fields::CLASS_ADDRESS, class.address() as i32);
        mirror.set_object(fields::CLASS_LOADER, class.loader.object(self));
        mirror.set_object(fields::CLASS_MODULE, class.module().object(self));
        mirror.set_object(fields::CLASS_COMPONENT_TYPE, class.component.map(Class::mirror));
        if fields::CLASS_MODIFIERS.exists() {
            mirror.set(fields::CLASS_MODIFIERS, class.modifiers());
            mirror.set_flag(fields::CLASS_PRIMITIVE, class.is_primitive());
        }
        self.vm().heap.set_mirror(class.index, mirror.raw());
        Ok(mirror)
    }

    /// A root cell that keeps `object` for as long as `class` is loaded, without keeping the class.
    pub fn new_class_cell(&self, class: &'static Class, object: Obj) -> JResult<RootCell> {
        if !class.is_unloadable() {
            return Ok(self.new_cell(CellKind::Strong, object));
        }
        self.keep_with_class(class, object)?;
        let cell = self.new_cell(CellKind::ClassOwned, object);
        class.arena().own_cell(cell);
        Ok(cell)
    }

    /// Keeps `object` alive for as long as `class` is loaded.
    pub(crate) fn keep_with_class(&self, class: &'static Class, object: Obj) -> JResult<()> {
        self.keep_alive(class.mirror(), fields::CLASS_KEPT, object)
    }

    /// Adds `object` to a chain of pairs that hangs off a field of `holder`.
    pub(crate) fn keep_alive(&self, holder: Obj, chain: KnownField<Obj>, object: Obj) -> JResult<()> {
        self.scope(|| {
            let pair = self.new_array_of(self.known_class(KnownClass::Object)?, 2)?;
            pair.set_element(0, Some(object));
            loop {
                let rest = holder.get_object(self, chain);
                pair.set_element(1, rest);
                if holder.replace_object(chain, rest, Some(pair)) {
                    return Ok(());
                }
            }
        })
    }
}
