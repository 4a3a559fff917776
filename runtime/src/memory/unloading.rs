//! Freeing the classes and loaders that a marking has found dead.

use std::sync::atomic::Ordering;

use rjvm_options::Level;

use crate::metadata::{MethodArea, at_address};
use crate::thread::{World, lock};
use crate::{Arena, Class, Loader, Thread};

impl Thread {
    pub(super) fn unload(&self, dead_indices: &[u32], _stopped: &World) {
        let (vm, area) = (self.vm(), MethodArea::get());
        // SAFETY: the indices are released only below.
        let dead: Vec<&'static Class> =
            dead_indices.iter().map(|&index| unsafe { Class::with_index(index) }).collect();
        if !dead.is_empty() {
            vm.engine.classes_unloading(&dead);
        }
        let mut arenas: Vec<&'static Arena> = Vec::new();
        for class in dead {
            if !class.is_array() {
                vm.log.write(
                    "class,unload",
                    Level::Info,
                    format_args!("unloading class {class} {:#018x}", class.address()),
                );
                area.classes_unloaded.fetch_add(1, Ordering::Relaxed);
                if !std::ptr::eq(class.arena(), class.loader.arena) {
                    arenas.push(class.arena());
                }
            }
            lock(&class.call_sites).clear();
            vm.heap.release_class(class.index);
        }
        let is_dead = |loader: &Loader| loader.cell.is_some_and(|cell| cell.peek().is_null());
        let mut any_dead = false;
        lock(&area.loaders).retain(|address| {
            // SAFETY: the table holds the addresses of loaders that are not yet freed.
            let loader: &'static Loader = unsafe { at_address(address) };
            if is_dead(loader) {
                any_dead = true;
                lock(&loader.classes).clear();
                lock(&loader.packages).clear();
                arenas.push(loader.arena);
            }
            !is_dead(loader)
        });
        if any_dead {
            lock(&vm.constraints).forget_dead(is_dead);
        }
        // SAFETY: no mirror, frame or loader that leads into these arenas is reachable.
        arenas.into_iter().for_each(|arena| unsafe { arena.free(&vm.heap) });
    }
}
