//! The runtime's part of a boot image: freezing a booted VM into plain memory, and going on from there.

mod provisional;

use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::bytecode::{self, op};
use rjvm_gc::address_map::{METADATA, PAGE_SIZE};
use rjvm_gc::{CellKind, HeapError, ImageState, RootCell};

use crate::memory::VmRoots;
use crate::metadata::MethodArea;
use crate::thread::lock;
use crate::{BootError, Class, Field, JResult, Loader, Method, Obj, Thread};

/// How a VM comes to have a booted JDK.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    Boot,
    /// A boot for [`Thread::freeze`]. Threads that Java starts are held back, to run in the resumed VMs.
    BootForImage,
    /// The file begins with the snapshot's ranges, one after the other.
    Resume(&'a Snapshot, &'a File),
}

/// The extent of a frozen VM. It is plain data, all `u32`s.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Snapshot {
    heap: ImageState,
    metadata_end: u32,
    /// The root cell of the main thread's object.
    main_thread: u32,
}

impl Snapshot {
    /// The memory to save, in whole pages.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        std::iter::once(METADATA.start..self.metadata_end as usize).chain(self.heap.ranges())
    }

    pub(crate) fn heap(&self) -> &ImageState {
        &self.heap
    }

    /// Maps the saved memory copy-on-write. The heap has been made, and nothing has used it.
    pub(crate) fn map(&self, file: &File) -> Result<&'static MethodArea, BootError> {
        let mut offset = 0;
        for range in self.ranges() {
            let place =
                if METADATA.contains(&range.start) { libc::MAP_FIXED_NOREPLACE } else { libc::MAP_FIXED };
            let (start, access) = (range.start as *mut libc::c_void, libc::PROT_READ | libc::PROT_WRITE);
            // SAFETY: the only memory that is replaced is the heap's own, which is still empty.
            if unsafe {
                libc::mmap(start, range.len(), access, libc::MAP_PRIVATE | place, file.as_raw_fd(), offset)
            } != start
            {
                let error = std::io::Error::last_os_error();
                return Err(BootError::Setup(format!("cannot map the boot image: {error}")));
            }
            offset += range.len() as i64;
        }
        Ok(MethodArea::get())
    }
}

impl Thread {
    /// Makes every live object and class permanent. This is the only thread, and it runs no Java code again.
    pub fn freeze(&self) -> Result<Snapshot, HeapError> {
        let (vm, area) = (self.vm(), MethodArea::get());
        let main_thread =
            self.platform_object().map_or(0, |main| self.new_cell(CellKind::Strong, main).bits());
        let heap = self.stop_the_world(|world| {
            vm.heap.retire(&self.tlab);
            vm.monitors.deflate_idle(world);
            vm.heap.build_image(&mut VmRoots { vm, world })
        })?;
        self.sweep_interned_strings();
        self.make_readers_provisional();
        let loaders = Loader::all();
        for class in loaders.iter().flat_map(|loader| loader.defined_classes()) {
            class.provenance.initialized_in_image.store(class.is_initialized(), Relaxed);
            // Runs would otherwise all write this to the image's pages, and copy them.
            class.fingerprint();
        }
        // SAFETY: no Java code runs again.
        loaders.iter().for_each(|loader| unsafe { loader.arena.zero_hot_memory() });
        let tables = loaders.iter().map(|loader| &loader.classes).chain([&area.symbols.0, &area.interned]);
        tables.for_each(|table| lock(table).freeze());

        let mut blocks = lock(&area.blocks);
        let end = blocks.top().next_multiple_of(PAGE_SIZE);
        blocks.mapped_up_to(end);
        area.set_image_end(end);
        Ok(Snapshot { heap, metadata_end: end as u32, main_thread })
    }

    /// Becomes the frozen VM's main thread, and brings back the threads that were held.
    pub(crate) fn resume(&self, snapshot: &Snapshot) -> Result<(), BootError> {
        self.vm()
            .mapped_class_image()
            .ok_or_else(|| BootError::Setup("cannot map the JDK's class image".into()))?;
        // Another sequence of identity hashes than the one that the image's objects have drawn from.
        self.hash_state.set(0x2545_F491);
        self.scope(|| {
            let main = RootCell::from_bits(snapshot.main_thread).and_then(|cell| self.load_cell(cell));
            self.adopt(main?);
            let held: Vec<_> = MethodArea::get().held_threads.iter().collect();
            held.into_iter().rev().try_for_each(|cell| self.add_dormant_thread(self.load_cell(*cell)?))
        })
        .ok_or_else(|| BootError::Setup("no memory for the JDK's own threads".into()))
    }

    pub(crate) fn hold_thread(&self, object: Obj) -> JResult<()> {
        let area = MethodArea::get();
        area.held_threads.push(area.symbol_arena(), self.new_cell(CellKind::Strong, object));
        Ok(())
    }

    /// The threads that Java has started in a VM that boots for an image.
    pub fn held_threads(&self) -> Vec<Obj> {
        MethodArea::get().held_threads.iter().filter_map(|cell| self.load_cell(*cell)).collect()
    }

    /// The interned strings, which include the string constants of all code that has run.
    pub fn interned_strings(&self) -> Vec<Obj> {
        let cells: Vec<_> =
            lock(&MethodArea::get().interned).values().filter_map(RootCell::from_bits).collect();
        cells.into_iter().filter_map(|cell| self.load_cell(cell)).collect()
    }

    /// Has a class's initialiser run again on its next use. No method is running, and the class has no
    /// instance or subclass.
    pub fn uninitialize(&self, class: &'static Class) {
        // Translated code no longer checks the classes that it has found initialised.
        for user in class
            .loader
            .defined_classes()
            .filter(|user| user.pool.iter().any(|(at, _)| user.pool.class_name(at) == Some(&class.name)))
        {
            user.methods
                .iter()
                .filter(|method| uses_member_of(method, class))
                .for_each(|method| method.execution.reset());
        }
        self.clear_statics(class);
        class.set_state(crate::metadata::ClassState::Linked);
    }

    /// Those that the initialiser assigns.
    fn clear_statics(&self, class: &Class) {
        let assigned = |field: &&Field| field.is_static() && field.attribute("ConstantValue").is_none();
        for field in class.fields.iter().filter(assigned) {
            // SAFETY: zero is a value of every type.
            self.set_field(class.mirror(), field, unsafe { self.value_of_slot(field.basic_type, 0) });
        }
    }
}

impl Class {
    /// Whether its static finals are those of the boot image; see also [`Field::is_set_on_resuming`].
    pub fn is_initialized_in_image(&self) -> bool {
        self.provenance.initialized_in_image.load(Relaxed)
    }
}

impl Field {
    /// Whether this static final of the boot image gets its value anew in each run. Saved code must not
    /// hold such a value, nor anything reached through it.
    pub fn is_set_on_resuming(&self) -> bool {
        MethodArea::get().reset_fields.iter().any(|field| std::ptr::eq(*field, self))
    }

    pub fn mark_as_set_on_resuming(&'static self) {
        let area = MethodArea::get();
        area.reset_fields.push(area.symbol_arena(), self);
    }
}

fn uses_member_of(method: &Method, class: &Class) -> bool {
    let code = method.code().map_or(&[][..], |code| code.bytecode);
    let pool = method.class().pool;
    bytecode::instructions(code, 0..code.len() as u32).any(|(bci, _)| {
        let operand = || u16::from_be_bytes([code[bci as usize + 1], code[bci as usize + 2]]);
        (op::GETSTATIC..=op::INVOKEINTERFACE).contains(&code[bci as usize])
            && pool.member(operand()).is_some_and(|member| pool.class_name(member.class) == Some(&class.name))
    })
}
