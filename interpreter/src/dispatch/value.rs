//! How values lie in slots and accumulators.

use rjvm_gc::Ref;

/// A value of at most 64 bits. Slots are always written whole, so that a later copy is forwarded from
/// the store; only a reference defines the bits above its own.
pub trait Value: Copy {
    /// Doubles have an accumulator of their own, in a vector register.
    const IS_DOUBLE: bool = false;

    fn from_slot(bits: u64) -> Self;
    fn to_slot(self) -> u64;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Value for $type {
            #[inline(always)]
            fn from_slot(bits: u64) -> Self {
                bits as $type
            }

            #[inline(always)]
            fn to_slot(self) -> u64 {
                if size_of::<$type>() == 8 { self as u64 } else { u64::from(self as u32) }
            }
        }
    )*};
}

integers!(i8, u8, i16, u16, i32, u32, i64, u64);

impl Value for bool {
    #[inline(always)]
    fn from_slot(bits: u64) -> Self {
        bits & 1 != 0
    }

    #[inline(always)]
    fn to_slot(self) -> u64 {
        self.into()
    }
}

impl Value for f32 {
    #[inline(always)]
    fn from_slot(bits: u64) -> Self {
        f32::from_bits(bits as u32)
    }

    #[inline(always)]
    fn to_slot(self) -> u64 {
        self.to_bits().into()
    }
}

impl Value for f64 {
    const IS_DOUBLE: bool = true;

    #[inline(always)]
    fn from_slot(bits: u64) -> Self {
        f64::from_bits(bits)
    }

    #[inline(always)]
    fn to_slot(self) -> u64 {
        self.to_bits()
    }
}

impl Value for Ref {
    #[inline(always)]
    fn from_slot(bits: u64) -> Self {
        Ref::from_bits(bits as u32)
    }

    #[inline(always)]
    fn to_slot(self) -> u64 {
        self.bits().into()
    }
}

/// The result of a void method.
impl Value for () {
    fn from_slot(_: u64) -> Self {}

    fn to_slot(self) -> u64 {
        0
    }
}
