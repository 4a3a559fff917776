//! Sorting arrays of numbers, for which the JDK's quicksort mispredicts a branch at every other element.

use super::{Arguments, intrinsics};

/// More would hold off a safepoint for over a few milliseconds. The JDK partitions those, and comes back.
const MOST_ELEMENTS: usize = 1 << 18;

/// Sorts by `key`, which is its own inverse. It works on a copy, since other threads may write to the array.
fn sort<T: Copy + Ord>(a: Arguments, key: impl Fn(T) -> T) -> Option<()> {
    let elements =
        a.output::<T>(1)?.get(a.size(3)?..a.size(4)?).filter(|part| part.len() <= MOST_ELEMENTS)?;
    let mut keys: Vec<T> = elements.iter().map(|element| key(element.get())).collect();
    keys.sort_unstable();
    elements.iter().zip(keys).for_each(|(element, sorted)| element.set(key(sorted)));
    Some(())
}

// Floating-point numbers order as their bits do, once those of negative ones are reversed. The JDK has set
// NaNs and negative zeros aside.
intrinsics! { QUICKSORT = |_, a| {
    "sort (Ljava/util/DualPivotQuicksort$Sorter;[IIII)V" => sort::<i32>(a, |value| value)?,
    "sort (Ljava/util/DualPivotQuicksort$Sorter;[JIII)V" => sort::<i64>(a, |value| value)?,
    "sort (Ljava/util/DualPivotQuicksort$Sorter;[FIII)V" => sort::<i32>(a, |bits| bits ^ (bits >> 31 & i32::MAX))?,
    "sort (Ljava/util/DualPivotQuicksort$Sorter;[DIII)V" => sort::<i64>(a, |bits| bits ^ (bits >> 63 & i64::MAX))?,
}}
