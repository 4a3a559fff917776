//! The stages of a background cycle, which stress mode takes one pause at a time.

use rjvm_gc::{HeapConfig, Ref, barrier};

use crate::world::*;

fn stressed() -> World {
    World::new(HeapConfig { stress: true, ..with_max(64 * MIB) })
}

#[test]
fn references_to_one_object_read_as_null_together_and_are_cleared_later() {
    let _heap = exclusive();
    let mut world = stressed();
    let [dead, live] = [(); 2].map(|()| world.root(Class::Pair, 0));
    let [first, second, kept] = [dead, dead, live].map(|target| {
        let reference = world.root(Class::Weak, 0);
        store(world.at(reference), REFERENT, world.at(target));
        reference
    });
    world.full();
    world.drop_root(dead);
    while !barrier::peek_weak(load(world.at(first), REFERENT)).is_null() {
        world.young();
    }
    assert!(!load(world.at(first), REFERENT).is_null() && !world.heap.has_pending_references());
    let referents = |world: &World| [first, second, kept].map(|root| referent(world.at(root)));
    assert_eq!(referents(&world), [Ref::NULL, Ref::NULL, world.at(live)]);

    world.young();
    assert_eq!(referents(&world), [Ref::NULL, Ref::NULL, world.at(live)]);
    assert_eq!(world.take_pending(), [id(world.at(first)), id(world.at(second))]);
}

#[test]
#[should_panic(expected = "which is not an object")]
fn the_check_finds_an_object_that_a_store_without_barrier_hid_from_the_marker() {
    let _heap = exclusive();
    let mut world = stressed();
    let [holder, hidden] = [(); 2].map(|()| world.root(Class::Pair, 0));
    store(world.at(holder), PAIR_FIELDS[0], world.at(hidden));
    world.drop_root(hidden);
    world.full();
    // The first of these collections to begin a cycle finds the object only through the holder.
    for _ in 0..20 {
        world.young();
        let young_holder = world.root(Class::Pair, 0);
        store(world.at(young_holder), PAIR_FIELDS[0], load(world.at(holder), PAIR_FIELDS[0]));
        write(world.at(holder), PAIR_FIELDS[0] as usize, Ref::NULL);
        world.young();
        store(world.at(holder), PAIR_FIELDS[0], load(world.at(young_holder), PAIR_FIELDS[0]));
        world.roots.0.pop();
    }
}
