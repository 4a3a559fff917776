//! Where fields lie in objects and mirrors, and the shape that the collector is told.

use rjvm_classfile::BasicType;
use rjvm_gc::{Shape, Strength, header};
use smallvec::SmallVec;

use crate::object::{STATICS_OFFSET, size_of_type};
use crate::{Class, Field, KnownClass, fields};

/// Hands out aligned offsets, and fills the gaps that alignment leaves with smaller fields.
struct Placer {
    end: u32,
    gaps: SmallVec<[(u32, u32); 4]>,
}

impl Placer {
    fn place_all<'a>(&mut self, fields: impl Iterator<Item = &'a mut Field>) {
        let mut fields: SmallVec<[&mut Field; 16]> = fields.collect();
        fields.sort_by_key(|field| {
            (std::cmp::Reverse(size_of_type(field.basic_type)), field.basic_type == BasicType::Reference)
        });
        for field in fields {
            field.offset = self.place(size_of_type(field.basic_type).max(1) as u32);
        }
    }

    fn place(&mut self, size: u32) -> u32 {
        if let Some(gap) =
            self.gaps.iter_mut().find(|(start, end)| end - start >= size && end.is_multiple_of(size))
        {
            gap.1 -= size;
            return gap.1;
        }
        let offset = self.end.next_multiple_of(size);
        if offset > self.end {
            self.gaps.push((self.end, offset));
        }
        self.end = offset + size;
        offset
    }
}

pub(super) struct Layout {
    pub fields_end: u32,
    pub mirror_size: u32,
    pub static_references: u16,
}

/// Sets the offset of every field.
pub(super) fn lay_out(
    fields: &mut [Field],
    super_class: Option<&Class>,
    known: Option<KnownClass>,
) -> Layout {
    let start = match known {
        // A mirror starts with its size and the count of its static references.
        Some(KnownClass::Class) => header::MIRROR_REFERENCES_OFFSET as u32 + 4,
        _ => super_class.map_or(header::SIZE as u32, |parent| parent.fields_end),
    };
    let mut instance = Placer { end: start, gaps: SmallVec::new() };
    instance.place_all(fields.iter_mut().filter(|field| !field.is_static()));
    if known == Some(KnownClass::Class) {
        assert!(instance.end <= STATICS_OFFSET, "this JDK's java.lang.Class has too many fields");
        instance.end = STATICS_OFFSET;
    }

    let mut statics = Placer { end: STATICS_OFFSET, gaps: SmallVec::new() };
    statics.place_all(
        fields.iter_mut().filter(|field| field.is_static() && field.basic_type == BasicType::Reference),
    );
    let static_references = ((statics.end - STATICS_OFFSET) / 4) as u16;
    statics.place_all(
        fields.iter_mut().filter(|field| field.is_static() && field.basic_type != BasicType::Reference),
    );
    Layout { fields_end: instance.end, mirror_size: statics.end.next_multiple_of(8), static_references }
}

/// Calls `register` with the shape of the instances of a class that is being built.
pub(super) fn with_shape<T>(
    class: &Class,
    known: Option<KnownClass>,
    register: impl FnOnce(Shape) -> T,
) -> T {
    let strength = [
        (KnownClass::WeakReference, Strength::Weak),
        (KnownClass::SoftReference, Strength::Soft),
        (KnownClass::PhantomReference, Strength::Phantom),
        (KnownClass::FinalReference, Strength::Final),
    ];
    let inherits = |base| known == Some(base) || class.super_class.is_some_and(|parent| parent.is_a(base));
    let strength = strength.into_iter().find(|(base, _)| inherits(*base)).map(|(_, strength)| strength);
    let referent = fields::REFERENCE_REFERENT.offset() as u32;

    let inherited = class.super_class.into_iter().flat_map(Class::ancestry).flat_map(|parent| parent.fields);
    let all = || inherited.clone().chain(class.fields).filter(|field| !field.is_static());
    let mut references: SmallVec<[u32; 32]> = all()
        .filter(|field| {
            field.basic_type == BasicType::Reference && (strength.is_none() || field.offset != referent)
        })
        .map(|field| field.offset)
        .collect();
    references.sort_unstable();

    let (size, references) = (class.instance_size, &references[..]);
    register(match strength {
        Some(strength) => Shape::Reference {
            size,
            references,
            strength,
            referent,
            discovered: fields::REFERENCE_DISCOVERED.offset() as u32,
            next: fields::REFERENCE_NEXT.offset() as u32,
            timestamp: all().find(|field| field.name.is("timestamp")).map_or(0, |field| field.offset),
        },
        None if known == Some(KnownClass::Class) => Shape::Mirror { size, references },
        None => Shape::Instance { size, references },
    })
}
