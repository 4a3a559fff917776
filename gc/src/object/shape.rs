//! How the runtime describes a class's instances.

/// The kinds of `java.lang.ref.Reference`, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Soft,
    Weak,
    Final,
    Phantom,
}

/// A size counts the header and is rounded up to 8. `references` are the byte offsets of the strong
/// reference fields, inherited ones included.
#[derive(Clone, Copy, Debug)]
pub enum Shape<'a> {
    Instance {
        size: u32,
        references: &'a [u32],
    },
    /// `references` leaves out `referent`, and includes `discovered` and `next`.
    Reference {
        size: u32,
        references: &'a [u32],
        strength: Strength,
        referent: u32,
        discovered: u32,
        /// The offset of `Reference.next`. A final reference is active while that is null.
        next: u32,
        /// The offset of `SoftReference.timestamp`; not read for other strengths.
        timestamp: u32,
    },
    /// A `Class` object, whose static fields follow `size`, references first.
    Mirror {
        size: u32,
        references: &'a [u32],
    },
    PrimitiveArray {
        element_shift: u8,
    },
    ReferenceArray,
}
