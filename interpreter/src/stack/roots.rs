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

type Map = SmallVec<[SlotUse; 16]>;

/// By the saved address of a position.
static MAPS: LazyLock<RwLock<HashMap<usize, Map, FixedState>>> = LazyLock::new(RwLock::default);

/// The maps of small frames again, for reading without a lock. An entry has a saved address, less the bits that its
/// index gives, above two bits for each slot.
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
        if let Some(mut uses) = packed.filter(|uses| uses >> (2 * RECENT_SLOTS) == 0) {
            while uses != 0 {
                let bit = uses.trailing_zeros() as usize;
                visit(bit / 2, if bit.is_multiple_of(2) { SlotUse::Primitive } else { SlotUse::Reference });
                uses &= uses - 1;
            }
            return;
        }
        let map = self.bci().map_or_else(|| map_of_arguments(method), |bci| self.map(method, bci));
        map.into_iter()
            .enumerate()
            .filter(|(_, usage)| *usage != SlotUse::Dead)
            .for_each(|(slot, usage)| visit(slot, usage));
    }

    fn map(self, method: &'static Method, bci: u32) -> Map {
        let known = MAPS.read().unwrap_or_else(PoisonError::into_inner).get(&self.saved()).cloned();
        let Some(map) = known else { return self.compute_map(method, bci) };
        if let Some((entry, tag)) = recent(self.saved()).filter(|_| map.len() <= RECENT_SLOTS) {
            entry.store(map.iter().rev().fold(0, |uses, &usage| uses << 2 | usage as u64) | tag, Relaxed);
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

        let mut map = Map::from_elem(SlotUse::Dead, layout.stack_base() + operands.len());
        for (index, &kind) in analysis.frame_at(bci).expect("the frame got here").slots().iter().enumerate() {
            let usage = match kind {
                _ if references.contains(index) => SlotUse::Reference,
                // A subroutine keeps locals that only its caller can use.
                Kind::Unusable if !analysis.has_subroutines() => SlotUse::Dead,
                _ => SlotUse::Primitive,
            };
            if let Some(slot) = slot_of(index) {
                map[slot] = map[slot].max(usage);
            }
        }
        if source.is_synchronized {
            map[usize::from(layout.lock())] = SlotUse::Reference;
        }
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
    let slots = |(argument, _)| match argument {
        BasicType::Reference => &[SlotUse::Reference][..],
        BasicType::Long | BasicType::Double => &[SlotUse::Primitive, SlotUse::Dead],
        _ => &[SlotUse::Primitive],
    };
    method.arguments().flat_map(slots).copied().collect()
}
