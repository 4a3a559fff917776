//! Objects that the compiler knows, and what it reads from them.

use rjvm_classfile::BasicType;
use rjvm_gc::{Ref, RootCell, classes};
use rjvm_runtime::linking::Site;
use rjvm_runtime::metadata::at_address;
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, KnownClass, Method, Obj, fields};

use super::{LinkedSite, Meaning, Object, Recipe, SymbolId, World};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constant {
    /// Of a primitive, or zero for null.
    Bits(i64),
    Object(SymbolId),
}

#[derive(Clone, Copy)]
pub struct Reading {
    /// It is constant only once it is not zero.
    pub may_be_unset: bool,
    /// Those of an array that is read.
    pub stable_dimensions: u8,
    /// Knowing the value is worth more than saving the code.
    pub is_hot: bool,
}

impl Reading {
    pub const FINAL: Self = Self { may_be_unset: false, stable_dimensions: 0, is_hot: false };
    pub const ONCE_SET: Self = Self { may_be_unset: true, ..Self::FINAL };
}

/// Sign-extended.
///
/// # Safety
/// The object is live, and has a field or element of that size there.
pub unsafe fn read_bits(object: Ref, offset: u32, size: u8) -> i64 {
    let offset = offset as usize;
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            1 => object.field::<i8>(offset).read_volatile().into(),
            2 => object.field::<i16>(offset).read_volatile().into(),
            4 => object.field::<i32>(offset).read_volatile().into(),
            _ => object.field::<i64>(offset).read_volatile(),
        }
    }
}

impl World<'_> {
    pub fn object(&self, symbol: SymbolId) -> Object {
        let Meaning::Object(object) = self.entry(symbol).meaning else {
            unreachable!("the symbol is an object's")
        };
        object
    }

    /// Its gate is the symbol of the class.
    pub fn mirror(&mut self, class: &'static Class) -> SymbolId {
        let object = Object {
            handle: class.mirror(),
            class: KnownClass::Class.get().expect("mirrors exist"),
            owner: class,
            cell: Some(classes::mirror_slot(class.index) as u32),
            stable_dimensions: 0,
        };
        let class = self.class(class);
        self.symbol(Recipe::Mirror { class }, None, Meaning::Object(object))
    }

    /// The class whose mirror an object is.
    pub fn mirrored(&self, symbol: SymbolId) -> Option<&'static Class> {
        matches!(self.entry(symbol).recipe, Recipe::Mirror { .. }).then(|| self.object(symbol).owner)
    }

    fn in_cell(&self, cell: RootCell, owner: &'static Class) -> Option<Object> {
        let handle = self.thread.load_cell(cell)?;
        Some(Object { handle, class: handle.class(), owner, cell: Some(cell.bits()), stable_dimensions: 0 })
    }

    /// Notes the class of an object that has just been given a symbol. A mirror is known by its class.
    fn identify(&mut self, object: SymbolId) -> SymbolId {
        let (Object { handle, class, .. }, gate) = (self.object(object), self.entry(object).gate);
        if let Some(mirrored) = handle.as_class() {
            let class = self.class(mirrored);
            self.fact(Recipe::IsMirror { object, class }, gate);
            return self.mirror(mirrored);
        }
        let class = self.class(class);
        self.fact(Recipe::HasClass { object, class }, gate);
        object
    }

    /// The gate and the object of a resolved pool entry that is not a class. A primitive is boxed.
    pub fn pool_constant(&mut self, holder: &'static Class, index: u16) -> Option<(SymbolId, SymbolId)> {
        let object = self.in_cell(holder.resolved_constant(index)?, holder)?;
        let class = self.class(holder);
        let gate = self.gated(Recipe::PoolConstant { class, index }, Meaning::Object(object));
        Some((gate, self.identify(gate)))
    }

    /// The gate and the appendix of a site in `caller`.
    pub fn linked_site(
        &mut self,
        caller: &'static Class,
        site: LinkedSite,
        linked: Site,
    ) -> (SymbolId, Option<SymbolId>) {
        let method = self.method(linked.adapter);
        let gate = self.gated(Recipe::Adapter { site, method }, Meaning::Fact);
        let appendix = linked.appendix.and_then(|cell| self.in_cell(cell, caller)).map(|object| {
            let appendix = self.symbol(Recipe::Appendix(site), Some(gate), Meaning::Object(object));
            self.identify(appendix)
        });
        (gate, appendix)
    }

    /// A field or element that will not change.
    pub fn read(
        &mut self,
        (object, gate): (SymbolId, Option<SymbolId>),
        (offset, basic_type): (u32, BasicType),
        Reading { may_be_unset, stable_dimensions, is_hot }: Reading,
    ) -> Option<Constant> {
        let (holder, size) = (self.object(object), size_of_type(basic_type) as u8);
        // SAFETY: the parser has checked the object's class, or the index, against the access.
        let bits = unsafe { read_bits(holder.handle.raw(), offset, size) };
        if bits == 0 && may_be_unset {
            return None;
        }
        if basic_type != BasicType::Reference || bits == 0 {
            if self.is_savable && !self.is_impersonal(object, offset, bits) {
                is_hot.then(|| self.is_savable = false)?;
            }
            self.fact(Recipe::Bits { object, offset, size, bits }, gate);
            return Some(Constant::Bits(if basic_type == BasicType::Char { bits & 0xFFFF } else { bits }));
        }
        // SAFETY: the reference was just read from a live object.
        let handle = unsafe { self.thread.handle(Ref::from_bits(bits as u32)) }?;
        let found =
            Object { handle, class: handle.class(), owner: holder.owner, cell: None, stable_dimensions };
        let symbol = self.symbol(Recipe::Reference { object, offset }, gate, Meaning::Object(found));
        Some(Constant::Object(self.identify(symbol)))
    }

    /// Whether a number cannot be the program's data, which the cache must not hold: it is a flag, a length, or
    /// from a class file, the boot image or the JDK's own bookkeeping.
    fn is_impersonal(&self, object: SymbolId, offset: u32, bits: i64) -> bool {
        const LARGEST_OFFSET: i64 = 4096;
        let Object { handle, class, owner, .. } = self.object(object);
        let is_literal = |symbol: SymbolId| {
            matches!(self.entry(symbol).recipe, Recipe::PoolConstant { .. })
                && self.object(symbol).class.is(KnownClass::String)
        };
        let is_of_literal = match self.entry(object).recipe {
            Recipe::Reference { object: holder, .. } => is_literal(holder),
            _ => false,
        };
        let is_linkage = class.name.starts_with(b"java/lang/invoke/")
            || self.mirrored(object).is_some() && owner.loader.is_bootstrap();
        (-1..=1).contains(&bits)
            || class.is_array() && offset as usize == rjvm_gc::header::ARRAY_LENGTH_OFFSET
            || is_of_literal
            || owner.is_initialized_in_image()
                && rjvm_gc::address_map::IMAGE.contains(&handle.raw().address())
            || is_linkage && (0..=LARGEST_OFFSET).contains(&bits)
    }

    /// The method of a `MemberName`.
    pub fn target_of(&mut self, member: SymbolId, gate: Option<SymbolId>) -> Option<&'static Method> {
        self.object(member).class.is(KnownClass::MemberName).then_some(())?;
        let field = (fields::MEMBER_METHOD.offset() as u32, BasicType::Reference);
        let Constant::Object(object) = self.read((member, gate), field, Reading::ONCE_SET)? else {
            return None;
        };
        let target = named_method(self.object(object).handle);
        let method = self.method(target);
        self.fact(Recipe::Names { object, method }, gate);
        Some(target)
    }

    /// `None` if the heap cannot be looked at now.
    pub fn are_same(&mut self, first: SymbolId, second: SymbolId) -> Option<bool> {
        let (one, other) = (self.object(first), self.object(second));
        if first == second || one.class != other.class || one.class.is(KnownClass::Class) {
            return Some(first == second);
        }
        let gates =
            [first, second].map(|symbol| self.entry(symbol).gate.filter(|&gate| !self.entry(gate).is_eager));
        // Saved code could not check it at either gate.
        let has_two_gates = self.is_savable && matches!(gates, [Some(one), Some(other)] if one != other);
        let same =
            (self.thread.is_in_vm() && !has_two_gates).then(|| one.handle.raw() == other.handle.raw())?;
        self.fact(Recipe::AreSame { first, second, same }, gates[0].or(gates[1]));
        Some(same)
    }
}

/// Of a `ResolvedMethodName`.
pub fn named_method(resolved: Obj) -> &'static Method {
    // SAFETY: the field holds the address of a method whose class the object keeps loaded.
    unsafe { at_address(resolved.get(fields::RESOLVED_TARGET) as u32) }
}
