//! What the slots of a stopped frame hold. A map is worked out when it is first needed.

use std::collections::HashMap;
use std::sync::{LazyLock, PoisonError, RwLock};

use foldhash::fast::FixedState;
use rjvm_classfile::bytecode::{Instruction, InvokeKind};
use rjvm_classfile::{BasicType, Kind, descriptor};
use rjvm_gc::{Ref, classes};
use rjvm_runtime::{Method, Thread};
use smallvec::SmallVec;

use super::Position;
use crate::translate::{Operand, Source, translate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SlotUse {
    Dead,
    Primitive,
    Reference,
}

type Map = SmallVec<[SlotUse; 16]>;

/// By the saved address of a position.
static MAPS: LazyLock<RwLock<HashMap<usize, Map, FixedState>>> = LazyLock::new(RwLock::default);

/// The addresses of unloaded code will be used again.
pub fn forget_root_maps() {
    MAPS.write().unwrap_or_else(PoisonError::into_inner).clear();
}

pub fn visit_roots(thread: &Thread, visit: &mut dyn FnMut(*mut Ref)) {
    for position in Position::all(thread) {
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
        self.with_slot_uses(|uses| {
            (0..uses.len()).filter(|&slot| uses[slot] == SlotUse::Reference).for_each(&mut visit)
        });
    }

    /// Slots beyond the map are dead. `body` must not reach a safepoint.
    pub(crate) fn with_slot_uses<T>(self, body: impl FnOnce(&[SlotUse]) -> T) -> T {
        let Some(method) = self.frame().method() else { return body(&[]) };
        let Some(bci) = self.bci() else { return body(&map_of_arguments(method)) };
        if let Some(map) = MAPS.read().unwrap_or_else(PoisonError::into_inner).get(&self.saved()) {
            return body(map);
        }
        body(&self.compute_map(method, bci))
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
    let parameters =
        (!method.is_static()).then_some(BasicType::Reference).into_iter().chain(method.parameter_types());
    let slots = |parameter| match parameter {
        BasicType::Reference => &[SlotUse::Reference][..],
        BasicType::Long | BasicType::Double => &[SlotUse::Primitive, SlotUse::Dead],
        _ => &[SlotUse::Primitive],
    };
    parameters.flat_map(slots).copied().collect()
}
