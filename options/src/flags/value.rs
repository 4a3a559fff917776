//! The types that a flag can have.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::words;

pub(crate) enum Rejection {
    Malformed,
    /// Carries the value and the bounds, as HotSpot prints them.
    OutOfRange([String; 3]),
}

pub(super) trait Value {
    fn assign(&mut self, text: &[u8], range: &RangeInclusive<u64>) -> Result<(), Rejection>;
    /// `None` while the choice is left to the VM.
    fn show(&self) -> Option<String>;
}

impl Value for bool {
    fn assign(&mut self, text: &[u8], _: &RangeInclusive<u64>) -> Result<(), Rejection> {
        *self = words::text(text).parse().map_err(|_| Rejection::Malformed)?;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(self.to_string())
    }
}

impl Value for u64 {
    fn assign(&mut self, text: &[u8], range: &RangeInclusive<u64>) -> Result<(), Rejection> {
        let number = words::size(text).ok_or(Rejection::Malformed)?;
        if !range.contains(&number) {
            return Err(Rejection::OutOfRange([number, *range.start(), *range.end()].map(|n| n.to_string())));
        }
        *self = number;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(self.to_string())
    }
}

/// Counts and ratios saturate: HotSpot accepts 64 bits for some, to no different effect.
impl Value for u32 {
    fn assign(&mut self, text: &[u8], range: &RangeInclusive<u64>) -> Result<(), Rejection> {
        let mut wide = 0u64;
        wide.assign(text, range)?;
        *self = wide.min(i32::MAX as u64) as u32;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(self.to_string())
    }
}

impl Value for f64 {
    fn assign(&mut self, text: &[u8], range: &RangeInclusive<u64>) -> Result<(), Rejection> {
        let number =
            words::text(text).parse().ok().filter(|n: &f64| n.is_finite()).ok_or(Rejection::Malformed)?;
        let (least, most) = (*range.start() as f64, *range.end() as f64);
        if !(least..=most).contains(&number) {
            return Err(Rejection::OutOfRange([number, least, most].map(|n| format!("{n:.6}"))));
        }
        *self = number;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(format!("{self:.6}"))
    }
}

impl Value for String {
    fn assign(&mut self, text: &[u8], _: &RangeInclusive<u64>) -> Result<(), Rejection> {
        *self = words::text(text).into_owned();
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(self.clone())
    }
}

impl Value for PathBuf {
    fn assign(&mut self, text: &[u8], _: &RangeInclusive<u64>) -> Result<(), Rejection> {
        *self = words::path(text);
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(self.display().to_string())
    }
}

impl<T: Value + Default> Value for Option<T> {
    fn assign(&mut self, text: &[u8], range: &RangeInclusive<u64>) -> Result<(), Rejection> {
        let mut value = T::default();
        value.assign(text, range)?;
        *self = Some(value);
        Ok(())
    }

    fn show(&self) -> Option<String> {
        self.as_ref()?.show()
    }
}
