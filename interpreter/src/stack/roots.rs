//! Which slots of a stopped frame hold references. Maps are worked out when a collection first needs them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use foldhash::fast::FixedState;
use rjvm_classfile::bytecode::{Instruction, InvokeKind};
use rjvm_classfile::{BasicType, descriptor};
use rjvm_gc::{Ref, classes};
use rjvm_runtime::{Method, Thread};

use super::Position;
use crate::translate::{Operand, Source, translate};

type RootMaps = HashMap<usize, Arc<[u16]>, FixedState>;

/// By the saved address of a position.
static ROOT_MAPS: LazyLock<RwLock<RootMaps>> = LazyLock::new(RwLock::default);

/// The addresses of unloaded code will be used again.
pub fn forget_root_maps() {
    ROOT_MAPS.write().unwrap_or_else(PoisonError::into_inner).clear();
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
    /// Gives each slot that holds a reference, in ascending order.
    pub fn for_each_root(self, mut visit: impl FnMut(usize)) {
        let Some(method) = self.frame().method() else { return };
        let Some(bci) = self.bci() else { return for_each_reference_argument(method, visit) };
        let known = ROOT_MAPS.read().unwrap_or_else(PoisonError::into_inner).get(&self.saved()).cloned();
        known.unwrap_or_else(|| self.compute_roots(method, bci)).iter().for_each(|&slot| visit(slot.into()));
    }

    fn compute_roots(self, method: &'static Method, bci: u32) -> Arc<[u16]> {
        let source = Source::of(method).expect("a frame with a bci has code");
        let translated = translate(source, Some(bci));
        let (layout, mut operands) =
            (translated.layout, translated.point.expect("the frame got here").operands);
        let locals = usize::from(source.code.max_locals);
        let place = |index: usize| match index.checked_sub(locals) {
            None => layout.find_local(index as u16).map(Operand::Slot),
            Some(position) => operands.get(position).copied(),
        };
        let return_address = |index| match place(index) {
            Some(Operand::Slot(slot)) => self.frame().get(slot.into()) as u32,
            _ => 0,
        };
        let analysis = source.analyse();
        let references = analysis.references_at(bci, return_address).expect("the frame got here");

        if self.is_calling() {
            operands.truncate(operands.len() - argument_slots(&source, bci));
        }
        // An operand that is not in its own slot is a constant, or shares a slot that is a root already.
        let slots = references.iter().filter_map(|index| match index.checked_sub(locals) {
            None => layout.find_local(index as u16),
            Some(position) => {
                let own_slot = (layout.stack_base() + position) as u16;
                (operands.get(position) == Some(&Operand::Slot(own_slot))).then_some(own_slot)
            }
        });
        let mut slots: Vec<u16> = slots.chain(source.is_synchronized.then(|| layout.lock())).collect();
        slots.sort_unstable();
        let map = Arc::<[u16]>::from(slots);
        if !analysis.has_subroutines() {
            ROOT_MAPS.write().unwrap_or_else(PoisonError::into_inner).insert(self.saved(), map.clone());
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

fn for_each_reference_argument(method: &Method, mut visit: impl FnMut(usize)) {
    let mut slot = 0;
    for parameter in
        (!method.is_static()).then_some(BasicType::Reference).into_iter().chain(method.parameter_types())
    {
        if parameter == BasicType::Reference {
            visit(slot);
        }
        slot += parameter.slots();
    }
}
