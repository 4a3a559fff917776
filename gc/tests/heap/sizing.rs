//! Where objects go, and how the heap grows, shrinks and runs out.

use rjvm_gc::{CollectionKind, HeapConfig, Request};

use crate::world::*;

fn with_young(bytes: usize, heap: usize) -> HeapConfig {
    HeapConfig { new_size: Some(bytes), max_new_size: Some(bytes), ..with_max(heap) }
}

#[test]
fn a_survivor_is_promoted_after_the_tenuring_threshold() {
    let _heap = exclusive();
    for threshold in [0, 1, 5, 15] {
        let config = HeapConfig { max_tenuring_threshold: Some(threshold), ..with_young(MIB, 16 * MIB) };
        let mut world = World::new(config);
        let object = world.root(Class::Pair, 0);
        while world.at(object).is_young() {
            world.young();
        }
        assert_eq!(world.collections.len(), threshold + 1);
    }
}

#[test]
fn survivors_that_overflow_their_space_are_promoted_at_once() {
    let _heap = exclusive();
    let mut world = World::new(with_young(10 * MIB, 64 * MIB));
    (0..40).for_each(|_| _ = world.root(Class::Bytes, 100 * KIB - 16));
    world.young();
    let collection = &world.collections[0];
    assert_eq!((collection.after.survivor.used, collection.promoted), (1000 * KIB, 3000 * KIB));
    assert_eq!(collection.tenuring.unwrap().threshold, 1);
}

#[test]
fn only_an_explicit_young_size_takes_large_objects_and_only_up_to_the_pretenuring_size() {
    let _heap = exclusive();
    let is_born_young = |config, bytes| World::new(config).try_new(Class::Bytes, bytes).unwrap().is_young();
    assert!(!is_born_young(with_max(64 * MIB), MIB));
    assert!(is_born_young(with_young(10 * MIB, 64 * MIB), 7 * MIB));
    assert!(!is_born_young(with_young(10 * MIB, 64 * MIB), 9 * MIB));
    let pretenuring = HeapConfig { pretenure_size_threshold: Some(KIB), ..with_young(10 * MIB, 64 * MIB) };
    assert!(is_born_young(pretenuring.clone(), KIB - 16));
    assert!(!is_born_young(pretenuring, KIB));
}

#[test]
fn the_heap_fills_to_its_maximum_fails_and_recovers() {
    let _heap = exclusive();
    for length in [100, 10 * KIB, 300 * KIB] {
        let mut world = World::new(with_max(32 * MIB));
        while let Some(array) = world.try_new(Class::Bytes, length) {
            world.roots.0.push(array);
        }
        let (used, max) = (world.heap.used(), world.heap.max());
        assert!(used <= max && max - used < length + 32, "{used} of {max}");
        assert!(world.count(CollectionKind::Full) < 20);
        world.roots.0.clear();
        assert!(world.try_new(Class::Bytes, 20 * MIB).is_some());
        assert!(world.try_new(Class::Bytes, 1 << 30).is_none());
    }
}

#[test]
fn memory_is_given_back_after_a_peak() {
    let _heap = exclusive();
    let resident = || {
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
        pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * 4 * KIB
    };
    let mut world = World::new(with_max(512 * MIB));
    let initial = world.heap.committed();
    (0..4000).for_each(|_| _ = world.root(Class::Bytes, 10 * KIB));
    (0..400).for_each(|_| _ = world.root(Class::Bytes, 100 * KIB));
    let peak = resident();
    assert!(world.heap.committed() > 80 * MIB - initial);
    world.roots.0.clear();
    world.full();
    assert_eq!(world.heap.committed(), initial);
    assert!(resident() + 70 * MIB < peak);
}

#[test]
fn a_large_object_moves_only_under_stress_and_never_while_pinned() {
    let _heap = exclusive();
    let mut world = World::new(HeapConfig { stress: true, ..with_max(64 * MIB) });
    let [garbage, array] = [(); 2].map(|()| world.root(Class::Bytes, 2 * MIB));
    let (small, place) = (world.root(Class::Pair, 0), world.at(array));
    assert!(!world.heap.pin(world.at(small)) && world.heap.pin(place));
    world.drop_root(garbage);
    let until_next_full = |world: &mut World| {
        let fulls = world.count(CollectionKind::Full);
        while world.count(CollectionKind::Full) == fulls {
            world.young();
        }
    };
    until_next_full(&mut world);
    assert_eq!(world.at(array), place);
    world.heap.unpin(place);
    world.full();
    assert_eq!(world.at(array), place);
    until_next_full(&mut world);
    assert_eq!((world.at(array) > place, id(world.at(array))), (true, 2));
}

#[test]
fn an_idle_heap_shrinks_without_a_full_collection_once_it_is_large() {
    let _heap = exclusive();
    let config = HeapConfig {
        initial_heap_size: Some(128 * MIB),
        min_heap_size: Some(8 * MIB),
        ..with_max(512 * MIB)
    };
    let mut world = World::new(config);
    (0..6000).for_each(|_| _ = world.root(Class::Bytes, 10 * KIB));
    world.full();
    world.roots.0.truncate(100);
    while world.cycles.is_empty() {
        world.collect(Request::Idle);
    }
    assert_eq!((world.count(CollectionKind::Full), world.heap.used()), (1, 100 * (10 * KIB + 16)));
    assert!(world.heap.spaces().old.committed < 8 * MIB);
}

#[test]
fn an_idle_heap_of_scattered_survivors_is_compacted() {
    let _heap = exclusive();
    let mut world = World::new(with_max(512 * MIB));
    (0..8000).for_each(|_| _ = world.root(Class::Bytes, 10 * KIB));
    world.full();
    (0..8000).filter(|root| root % 10 != 0).for_each(|root| world.drop_root(root));
    let fulls = world.count(CollectionKind::Full);
    while world.count(CollectionKind::Full) == fulls {
        world.collect(Request::Idle);
    }
    let addresses = world.roots.0.iter().filter(|root| !root.is_null()).map(|root| root.address());
    assert!(addresses.clone().max().unwrap() - addresses.min().unwrap() < 8 * MIB);
}

#[test]
fn a_program_that_outruns_marking_in_a_tight_heap_is_paced_rather_than_stopped() {
    let _heap = exclusive();
    let mut world = World::new(with_max(96 * MIB));
    let (count, mut random) = (48 * KIB, fastrand::Rng::with_seed(1));
    let array = world.root(Class::Objects, count);
    let replace = |world: &mut World, index| {
        let object = world.try_new(Class::Bytes, KIB - 16).unwrap();
        store(world.at(array), element(index), object);
    };
    (0..count).for_each(|index| replace(&mut world, index));
    let fulls = world.count(CollectionKind::Full);
    (0..4 * count).for_each(|_| replace(&mut world, random.usize(..count)));
    assert_eq!(world.count(CollectionKind::Full), fulls);
}
