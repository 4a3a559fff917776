//! A tiny runtime: a few classes, one thread and a vector of roots.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rjvm_gc::{
    Cause, Collection, CollectionKind, Cycle, Heap, HeapConfig, Outcome, Ref, Request, Roots, Shape,
    Strength, Tlab, barrier, header,
};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// The fields of `Class::Node`; the last is too far out for a layout's bitmap.
pub const NODE_FIELDS: [u32; 3] = [8, 12, 140];
pub const PAIR_FIELDS: [u32; 2] = [8, 12];
pub const REFERENT: u32 = 8;
pub const DISCOVERED: u32 = 12;
pub const NEXT: u32 = 16;
pub const TIMESTAMP: u32 = 24;
/// A mirror's own field, and where its statics begin.
pub const MIRROR_FIELD: u32 = 16;
pub const MIRROR_STATICS: u32 = 24;

/// Each variant's number is its class index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Pair = 1,
    Node,
    Bytes,
    Objects,
    Mirror,
    Soft,
    Weak,
    Final,
    Phantom,
}

pub const PAIR: Shape = Shape::Instance { size: 16, references: &PAIR_FIELDS };

#[derive(Default)]
pub struct Stack(pub Vec<Ref>);

impl Roots for Stack {
    fn visit(&mut self, visitor: &mut dyn FnMut(*mut Ref)) {
        self.0.iter_mut().for_each(|root| visitor(root));
    }
}

pub struct World {
    pub heap: Heap,
    pub roots: Stack,
    pub collections: Vec<Collection>,
    pub cycles: Vec<Cycle>,
    pub dead_classes: Vec<u32>,
    tlab: Tlab,
    last_id: u32,
}

/// A process has one heap at a time, so each test holds this.
pub fn exclusive() -> MutexGuard<'static, ()> {
    static HEAP: Mutex<()> = Mutex::new(());
    HEAP.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn with_max(bytes: usize) -> HeapConfig {
    HeapConfig { max_heap_size: Some(bytes), ..HeapConfig::default() }
}

impl World {
    pub fn new(config: HeapConfig) -> Self {
        let world = Self::around(Heap::new(config).unwrap());
        let reference = |strength| Shape::Reference {
            size: 32,
            references: &[DISCOVERED, NEXT],
            strength,
            referent: REFERENT,
            discovered: DISCOVERED,
            next: NEXT,
            timestamp: TIMESTAMP,
        };
        let plain = [
            PAIR,
            Shape::Instance { size: 144, references: &NODE_FIELDS },
            Shape::PrimitiveArray { element_shift: 0 },
            Shape::ReferenceArray,
            Shape::Mirror { size: MIRROR_STATICS, references: &[MIRROR_FIELD] },
        ];
        let references = [Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom].map(reference);
        for (shape, index) in plain.into_iter().chain(references).zip(1..) {
            assert_eq!(world.heap.register_class(shape, 1000 + index, false), Some(index));
        }
        world
    }

    pub fn around(heap: Heap) -> Self {
        let (collections, cycles, dead_classes, roots, tlab) = Default::default();
        Self { heap, roots, collections, cycles, dead_classes, tlab, last_id: 0 }
    }

    /// An object with a new identity hash. `length` counts an array's elements or a mirror's statics.
    pub fn try_new(&mut self, class: Class, length: usize) -> Option<Ref> {
        let bytes = match class {
            Class::Pair => 16,
            Class::Node => 144,
            Class::Bytes => header::ARRAY_DATA_OFFSET + length,
            Class::Objects => header::ARRAY_DATA_OFFSET + 4 * length,
            Class::Mirror => MIRROR_STATICS as usize + 4 * length,
            Class::Soft | Class::Weak | Class::Final | Class::Phantom => 32,
        };
        let object = self.allocate(class as u32, bytes.next_multiple_of(8))?;
        match class {
            Class::Bytes | Class::Objects => write(object, header::ARRAY_LENGTH_OFFSET, length as u32),
            Class::Mirror => {
                write(object, header::MIRROR_SIZE_OFFSET, bytes.next_multiple_of(8) as u32);
                write(object, header::MIRROR_REFERENCES_OFFSET, length as u32);
            }
            _ => {}
        }
        Some(object)
    }

    /// Allocates an object and returns the index of the new root that holds it.
    pub fn root(&mut self, class: Class, length: usize) -> usize {
        let object = self.try_new(class, length).expect("room in the heap");
        self.roots.0.push(object);
        self.roots.0.len() - 1
    }

    pub fn at(&self, root: usize) -> Ref {
        self.roots.0[root]
    }

    pub fn drop_root(&mut self, root: usize) {
        self.roots.0[root] = Ref::NULL;
    }

    pub fn allocate(&mut self, class: u32, bytes: usize) -> Option<Ref> {
        let address = self.tlab.allocate(bytes).or_else(|| self.heap.allocate(&self.tlab, bytes));
        let object = Ref::from_address(address.or_else(|| self.collect(Request::Allocation { bytes }))?);
        let mut samples = (0..bytes).step_by(8 + bytes / 512 * 8).chain([bytes - 8]);
        assert!(samples.all(|offset| read::<u64>(object, offset) == 0), "new memory is zero");
        self.last_id += 1;
        let lock = u64::from(self.last_id % 3);
        write(
            object,
            0,
            u64::from(self.last_id) << header::HASH_SHIFT | u64::from(class) << header::CLASS_SHIFT | lock,
        );
        Some(object)
    }

    pub fn stop(&self) {
        self.heap.retire(&self.tlab);
    }

    pub fn collect(&mut self, request: Request) -> Option<usize> {
        self.stop();
        let Outcome { allocation, collections, cycles, dead_classes, .. } =
            self.heap.collect(request, &mut self.roots);
        self.collections.extend(collections);
        self.cycles.extend(cycles);
        dead_classes.iter().for_each(|&class| self.heap.release_class(class));
        self.dead_classes.extend(dead_classes);
        allocation
    }

    pub fn full(&mut self) {
        self.collect(Request::Full { cause: Cause::SystemGc, clear_soft: false });
    }

    /// Allocates garbage until that causes a collection.
    pub fn young(&mut self) {
        let before = self.collections.len();
        while self.collections.len() == before {
            self.try_new(Class::Bytes, 4 * KIB).unwrap();
        }
    }

    /// Runs young collections until a background cycle that began after this call has ended.
    pub fn background_cycle(&mut self) {
        let ended = self.cycles.len() + 2;
        while self.cycles.len() < ended {
            assert!(self.heap.request_background_cycle(Cause::MetadataThreshold));
            self.young();
        }
    }

    pub fn count(&self, kind: CollectionKind) -> usize {
        self.collections.iter().filter(|collection| collection.kind == kind).count()
    }

    /// The identities of the pending references, sorted.
    pub fn take_pending(&self) -> Vec<u32> {
        let first = Some(self.heap.take_pending_references()).filter(|first| !first.is_null());
        let next = |&reference: &Ref| Some(load(reference, DISCOVERED)).filter(|next| !next.is_null());
        let references: Vec<Ref> = std::iter::successors(first, next).collect();
        references.iter().for_each(|&reference| store(reference, DISCOVERED, Ref::NULL));
        let mut ids: Vec<u32> = references.into_iter().map(id).collect();
        ids.sort_unstable();
        ids
    }
}

/// The object's identity, or 0 for null. Checks that the lock bits it was given are intact.
pub fn id(object: Ref) -> u32 {
    if object.is_null() {
        return 0;
    }
    // SAFETY: tests pass objects that they read from a root since the last collection.
    let word = unsafe { object.header() }.load(Relaxed);
    let id = (word >> header::HASH_SHIFT) as u32;
    assert_eq!(word & header::LOCK_MASK, u64::from(id % 3));
    id
}

pub fn read<T>(object: Ref, offset: usize) -> T {
    // SAFETY: as in `id`; offsets follow the object's class.
    unsafe { object.field::<T>(offset).read() }
}

pub fn write<T>(object: Ref, offset: usize, value: T) {
    // SAFETY: as in `read`.
    unsafe { object.field::<T>(offset).write(value) }
}

pub fn load(object: Ref, offset: u32) -> Ref {
    read(object, offset as usize)
}

pub fn store(object: Ref, offset: u32, value: Ref) {
    // SAFETY: as in `read`.
    unsafe { barrier::store(object.field(offset as usize), value) }
}

/// `Reference.get`.
pub fn referent(reference: Ref) -> Ref {
    // SAFETY: as in `read`.
    unsafe { barrier::load_referent(reference.field(REFERENT as usize)) }
}

pub fn element(index: usize) -> u32 {
    (header::ARRAY_DATA_OFFSET + 4 * index) as u32
}
