//! What the slots of a stopped frame hold. A map is worked out when it is first needed.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, PoisonError, RwLock};

use foldhash::fast::FixedState;
use rjvm_classfile::bytecode::{Instruction, InvokeKind};
use rjvm_classfile::{BasicType, Kind, descriptor};
use rjvm_gc::{Ref, classes};
use rjvm_runtime::{Method, Thread};
use smallvec::SmallVec;

use super::Position;
use crate::compiler::{self, Layer};
use crate::translate::{Operand, Source, translate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SlotUse {
    Dead = 0,
    Primitive = 0b01,
    Reference = 0b10,
}

/// The `SlotUse` of each slot, in two bits. Slots beyond the end are dead.
type Map = SmallVec<[u64; 2]>;
const SLOTS_PER_WORD: usize = 32;

/// From slots in ascending order.
fn pack(uses: impl Iterator<Item = (usize, SlotUse)>) -> Map {
    let mut map = Map::new();
    for (slot, usage) in uses.filter(|&(_, usage)| usage != SlotUse::Dead) {
        map.resize(slot / SLOTS_PER_WORD + 1, 0);
        map[slot / SLOTS_PER_WORD] |= (usage as u64) << (slot % SLOTS_PER_WORD * 2);
    }
    map
}

/// By the saved address of a position.
static MAPS: LazyLock<RwLock<HashMap<usize, Map, FixedState>>> = LazyLock::new(RwLock::default);

/// The maps of small frames again, for reading without a lock. An entry has a saved address, less the bits that its
/// index gives, above the map.
static RECENT: [AtomicU64; 1 << RECENT_BITS] = [const { AtomicU64::new(0) }; _];
const RECENT_BITS: usize = 12;
const RECENT_SLOTS: usize = 22;

/// The entry for a saved address and its tag, which is never zero. `None` for an address outside the arenas.
#[inline(always)]
fn recent(saved: usize) -> Option<(&'static AtomicU64, u64)> {
    let key = (u32::try_from(saved).ok()? >> 2) as usize | saved & 1;
    Some((&RECENT[key % RECENT.len()], ((key >> RECENT_BITS) as u64 + 1) << (2 * RECENT_SLOTS)))
}

/// The addresses of unloaded code will be used again.
pub fn forget_root_maps() {
    RECENT.iter().filter(|entry| entry.load(Relaxed) != 0).for_each(|entry| entry.store(0, Relaxed));
    MAPS.write().unwrap_or_else(PoisonError::into_inner).clear();
}

pub fn visit_roots(thread: &Thread, visit: &mut dyn FnMut(*mut Ref)) {
    for layer in compiler::layers(thread) {
        let position = match layer {
            Layer::Interpreted(position) => position,
            Layer::Compiled { compiler, exit_frame, .. } => {
                compiler.visit_roots(exit_frame, &mut |_, slot| visit(slot));
                continue;
            }
        };
        position.for_each_root(|slot| visit(position.frame().slot(slot).cast()));
        if let Some(class) =
            position.frame().method().map(Method::class).filter(|class| class.is_unloadable())
        {
            visit(&mut classes::mirror(class.index));
        }
    }
}

impl Position {
    /// Gives each slot that holds a reference.
    pub fn for_each_root(self, mut visit: impl FnMut(usize)) {
        self.for_each_live_slot(|slot, usage| {
            if usage == SlotUse::Reference {
                visit(slot);
            }
        });
    }

    /// Gives the slots that are not dead, the lowest first. `visit` must not reach a safepoint.
    #[inline(always)]
    pub(crate) fn for_each_live_slot(self, mut visit: impl FnMut(usize, SlotUse)) {
        let Some(method) = self.frame().method() else { return };
        let packed = recent(self.saved()).map(|(entry, tag)| entry.load(Relaxed) ^ tag);
        let (small, other);
        let map: &[u64] = if let Some(uses) = packed.filter(|uses| uses >> (2 * RECENT_SLOTS) == 0) {
            small = [uses];
            &small
        } else {
            other = self.map(method);
            &other
        };
        for (index, mut uses) in map.iter().copied().enumerate() {
            while uses != 0 {
                let bit = uses.trailing_zeros() as usize;
                let usage = if bit.is_multiple_of(2) { SlotUse::Primitive } else { SlotUse::Reference };
                visit(index * SLOTS_PER_WORD + bit / 2, usage);
                uses &= uses - 1;
            }
        }
    }

    #[inline(never)]
    fn map(self, method: &'static Method) -> Map {
        let Some(bci) = self.bci() else { return map_of_arguments(method) };
        let known = MAPS.read().unwrap_or_else(PoisonError::into_inner).get(&self.saved()).cloned();
        let Some(map) = known else { return self.compute_map(method, bci) };
        let uses = map.first().copied().unwrap_or(0);
        let is_small = map.len() <= 1 && uses >> (2 * RECENT_SLOTS) == 0;
        if let Some((entry, tag)) = recent(self.saved()).filter(|_| is_small) {
            entry.store(uses | tag, Relaxed);
        }
        map
    }

    fn compute_map(self, method: &'static Method, bci: u32) -> Map {
        let source = Source::of(method).expect("a frame with a bci has code");
        let translated = translate(source, Some(bci));
        let (layout, mut operands) =
            (translated.layout, translated.point.expect("the frame got here").operands);
        if self.is_calling() {
            operands.truncate(operands.len() - argument_slots(&source, bci));
        }
        // The analysis numbers the locals and then the operands. An operand may share a local's slot.
        let slot_of = |index: usize| match index.checked_sub(source.code.max_locals.into()) {
            None => layout.find_local(index as u16).map(usize::from),
            Some(position) => match operands.get(position)? {
                Operand::Slot(slot) => Some(usize::from(*slot)),
                _ => None,
            },
        };
        let analysis = source.analyse();
        let return_address = |index| slot_of(index).map_or(0, |slot| self.frame().get(slot) as u32);
        let references = analysis.references_at(bci, return_address).expect("the frame got here");

        let mut uses = vec![SlotUse::Dead; layout.stack_base() + operands.len()];
        for (index, &kind) in analysis.frame_at(bci).expect("the frame got here").slots().iter().enumerate() {
            let usage = match kind {
                _ if references.contains(index) => SlotUse::Reference,
                // A subroutine keeps locals that only its caller can use.
                Kind::Unusable if !analysis.has_subroutines() => SlotUse::Dead,
                _ => SlotUse::Primitive,
            };
            if let Some(slot) = slot_of(index) {
                uses[slot] = uses[slot].max(usage);
            }
        }
        if source.is_synchronized {
            uses[usize::from(layout.lock())] = SlotUse::Reference;
        }
        let map = pack(uses.into_iter().enumerate());
        if !analysis.has_subroutines() {
            MAPS.write().unwrap_or_else(PoisonError::into_inner).insert(self.saved(), map.clone());
        }
        map
    }
}

/// Of the call at `bci`.
fn argument_slots(source: &Source, bci: u32) -> usize {
    let (index, has_receiver) = match source.decode(bci).0 {
        Instruction::Invoke(kind, index) => (index, kind != InvokeKind::Static),
        Instruction::InvokeDynamic(index) => (index, false),
        other => unreachable!("{other:?} pushed a frame"),
    };
    descriptor::argument_slots(source.descriptor_at(index)) + usize::from(has_receiver)
}

fn map_of_arguments(method: &Method) -> Map {
    let usage = |kind| if kind == BasicType::Reference { SlotUse::Reference } else { SlotUse::Primitive };
    pack(method.arguments().map(|(kind, slot)| (slot, usage(kind))))
}
