//! Building an image and continuing from it.

use rjvm_gc::address_map::IMAGE;
use rjvm_gc::{CellKind, Heap, HeapConfig, classes};

use crate::graph::Program;
use crate::world::*;

fn stress() -> HeapConfig {
    HeapConfig { stress: true, ..with_max(64 * MIB) }
}

#[test]
fn a_program_runs_on_after_its_objects_have_moved_to_the_image() {
    let _heap = exclusive();
    let mut program = Program::new(stress(), 5);
    program.run(15_000);
    program.world.stop();
    program.world.heap.build_image(&mut program.world.roots).unwrap();
    assert_eq!(program.world.heap.used(), 0);
    program.check();
    program.run(40_000);
    program.check();
}

#[test]
fn a_restored_heap_has_the_images_classes_cells_and_objects() {
    let _heap = exclusive();
    let mut world = World::new(with_max(64 * MIB));
    let class = world.heap.register_class(PAIR, 77, true).unwrap();
    let mirror = world.try_new(Class::Mirror, 0).unwrap();
    world.heap.set_mirror(class, mirror);
    let array = world.try_new(Class::Objects, 50_000).unwrap();
    let cell = world.heap.new_cell(CellKind::Strong, array);
    world.stop();
    let state = world.heap.build_image(&mut world.roots).unwrap();
    // SAFETY: the ranges are mapped while the heap lives.
    let contents = |range: &std::ops::Range<usize>| unsafe {
        std::slice::from_raw_parts_mut(range.start as *mut u8, range.len())
    };
    let saved: Vec<Vec<u8>> = state.ranges().iter().map(|range| contents(range).to_vec()).collect();
    drop(world);

    let mut world = World::around(Heap::restore(stress(), &state).unwrap());
    state.ranges().iter().zip(saved).for_each(|(range, bytes)| contents(range).copy_from_slice(&bytes));
    let array = cell.get();
    assert!(IMAGE.contains(&array.address()));
    world.try_new(Class::Bytes, 100);
    let pair = world.allocate(class, 16).unwrap();
    let pair_id = id(pair);
    store(array, element(49_999), pair);
    world.young();
    world.full();
    world.full();
    assert_eq!((cell.get(), id(load(array, element(49_999)))), (array, pair_id));
    assert_eq!((classes::address(class), id(classes::mirror(class))), (77, 1));
    assert_eq!(world.heap.register_class(PAIR, 78, true), Some(class + 1));
    assert_ne!(world.heap.new_cell(CellKind::Strong, array), cell);
}
