//! References, weak cells and class unloading, in each kind of collection.

use rjvm_gc::{CellKind, CollectionKind, HeapConfig, Ref, classes};

use crate::world::*;

/// Returns the root of a new reference to what `target` holds.
fn refer(world: &mut World, class: Class, target: usize) -> usize {
    let reference = world.root(class, 0);
    store(world.at(reference), REFERENT, world.at(target));
    reference
}

fn referent_id(world: &World, reference: usize) -> u32 {
    id(load(world.at(reference), REFERENT))
}

/// Runs `test` with full collections, then with background cycles and no full collection.
fn with_each_marking(test: fn(&mut World, fn(&mut World))) {
    let _heap = exclusive();
    test(&mut World::new(with_max(32 * MIB)), World::full);
    let mut world = World::new(HeapConfig { max_gc_pause_millis: Some(1), ..with_max(32 * MIB) });
    (0..100).for_each(|_| _ = world.root(Class::Bytes, 20 * KIB));
    world.full();
    test(&mut world, World::background_cycle);
    assert_eq!(world.count(CollectionKind::Full), 1);
}

fn finalization(world: &mut World, collect: fn(&mut World)) {
    let (object, child) = (world.root(Class::Pair, 0), world.root(Class::Pair, 0));
    store(world.at(object), PAIR_FIELDS[0], world.at(child));
    let (object_id, child_id) = (id(world.at(object)), id(world.at(child)));
    let [weak, finalizer, phantom] =
        [Class::Weak, Class::Final, Class::Phantom].map(|c| refer(world, c, object));
    let cell = world.heap.new_cell(CellKind::Weak, world.at(child));
    collect(world);
    assert!(!world.heap.has_pending_references());
    assert_eq!(referent_id(world, weak), object_id);

    world.drop_root(object);
    world.drop_root(child);
    collect(world);
    assert_eq!(world.take_pending(), [id(world.at(weak)), id(world.at(finalizer))]);
    assert_eq!([weak, finalizer, phantom].map(|root| referent_id(world, root)), [0, object_id, object_id]);
    assert_eq!(id(cell.peek()), child_id);
    collect(world);
    assert_eq!(world.take_pending(), [], "an object is finalized once");

    store(world.at(finalizer), REFERENT, Ref::NULL);
    collect(world);
    assert_eq!(world.take_pending(), [id(world.at(phantom))]);
    assert_eq!((referent_id(world, phantom), cell.peek()), (0, Ref::NULL));
}

#[test]
fn weak_references_clear_before_finalization_and_phantom_ones_after() {
    with_each_marking(finalization);
    let _heap = exclusive();
    finalization(&mut World::new(with_max(32 * MIB)), World::young);
}

#[test]
fn soft_references_last_until_memory_runs_out() {
    let _heap = exclusive();
    let config = HeapConfig { soft_ref_lru_policy_ms_per_mb: Some(1 << 40), ..with_max(16 * MIB) };
    let mut world = World::new(config);
    let array = world.root(Class::Bytes, 8 * MIB);
    let soft = refer(&mut world, Class::Soft, array);
    world.drop_root(array);
    world.young();
    world.full();
    assert_ne!(referent_id(&world, soft), 0);
    world.root(Class::Bytes, 8 * MIB);
    assert_eq!(referent_id(&world, soft), 0);
}

#[test]
fn a_soft_reference_that_has_long_gone_unused_is_cleared() {
    with_each_marking(|world, collect| {
        let object = world.root(Class::Pair, 0);
        let [recent, stale] = [(); 2].map(|()| refer(world, Class::Soft, object));
        let other = world.root(Class::Pair, 0);
        store(world.at(stale), REFERENT, world.at(other));
        write(world.at(recent), TIMESTAMP as usize, i64::MAX / 2);
        write(world.at(stale), TIMESTAMP as usize, -3_600_000_i64);
        world.drop_root(object);
        world.drop_root(other);
        collect(world);
        assert_ne!(referent_id(world, recent), 0);
        assert_eq!(referent_id(world, stale), 0);
    });
}

#[test]
fn a_class_dies_with_its_mirror_which_its_instances_keep() {
    with_each_marking(|world, collect| {
        let class = world.heap.register_class(PAIR, 77, true).unwrap();
        collect(world);
        assert_eq!((classes::address(class), &world.dead_classes[..]), (77, &[][..]), "it has no mirror yet");

        let mirror = world.try_new(Class::Mirror, 1).unwrap();
        world.heap.set_mirror(class, mirror);
        let constant = world.try_new(Class::Pair, 0).unwrap();
        store(classes::mirror(class), MIRROR_STATICS, constant);
        let (cell, constant_id) = (world.heap.new_cell(CellKind::ClassOwned, constant), id(constant));
        let instance = world.allocate(class, 16).unwrap();
        world.roots.0.push(instance);
        collect(world);
        assert_eq!((id(cell.peek()), &world.dead_classes[..]), (constant_id, &[][..]));

        world.roots.0.pop();
        collect(world);
        assert_eq!((cell.peek(), &world.dead_classes[..]), (Ref::NULL, &[class][..]));
        assert_eq!(world.heap.register_class(PAIR, 78, true), Some(class));
    });
}
