//! The order in which HotSpot lists constructors.
//!
//! It sorts a class's methods by the addresses of their names, with a quicksort that is not stable.
//! Other methods so come in an order that changes between releases, but what the sort does to the
//! constructors, which share one name, hardly ever changes, and programs come to rely on it. Names
//! are made in the order of the constant pool, after those that the VM has from the start.

use rjvm_classfile::Constant;
use rjvm_runtime::{Class, Method};

const EARLY_NAMES: [&[u8]; 5] = [b"<init>", b"<clinit>", b"toString", b"equals", b"hashCode"];

pub(super) fn constructors(class: &Class) -> Vec<&'static Method> {
    let declared: Vec<_> = class.methods.iter().filter(|method| method.is_constructor()).collect();
    if declared.len() < 2 {
        return declared;
    }
    let texts = class.pool.iter().filter_map(|(_, constant)| match constant {
        Constant::Utf8(text) => Some(text),
        _ => None,
    });
    let mut ages = foldhash::HashMap::default();
    for (age, text) in EARLY_NAMES.into_iter().chain(texts).enumerate() {
        ages.entry(text).or_insert(age);
    }
    let mut methods: Vec<_> =
        class.methods.iter().map(|method| (ages[method.name.bytes()], method)).collect();
    sort_front(&mut methods);
    methods.into_iter().map(|(_, method)| method).filter(|method| method.is_constructor()).collect()
}

/// Hoare's quicksort around the median of three, of only the parts that hold the least key, zero.
fn sort_front<T>(items: &mut [(usize, T)]) {
    if items.len() < 2 || items.iter().all(|item| item.0 != 0) {
        return;
    }
    let (mut left, middle, mut right) = (0, items.len() / 2, items.len() - 1);
    for (lower, upper) in [(left, middle), (left, right), (middle, right)] {
        if items[lower].0 > items[upper].0 {
            items.swap(lower, upper);
        }
    }
    if items.len() < 4 {
        return;
    }
    let pivot = items[middle].0;
    loop {
        left += items[left..].iter().take_while(|item| item.0 < pivot).count();
        right -= items[..=right].iter().rev().take_while(|item| item.0 > pivot).count();
        if left >= right {
            break;
        }
        items.swap(left, right);
        (left, right) = (left + 1, right - 1);
    }
    let (front, back) = items.split_at_mut(right + 1);
    sort_front(front);
    sort_front(back);
}
