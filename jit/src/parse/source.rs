//! What the parser needs to know of a method, whatever calls it.

use std::rc::Rc;

use foldhash::HashMap;
use rjvm_classfile::analysis::{Analysis, Liveness};
use rjvm_classfile::{Code, Instruction};
use rjvm_interpreter::compiler;
use rjvm_runtime::Method;

use super::flow::Flow;
use crate::ir::Meta;

/// Larger methods stay interpreted, since compiling them would hold up all others.
const MOST_BYTES: usize = 24_000;
const MOST_SLOTS: usize = 1000;
/// The cache is emptied when it has this many methods.
const MOST_CACHED: usize = 600;

pub struct Source {
    pub code: Code<'static>,
    pub analysis: Analysis<'static>,
    pub liveness: Liveness,
    pub flow: Flow,
    pub profile: crate::profile::Profile,
    pub has_loops: bool,
}

impl Source {
    /// `None` for a method that cannot be compiled.
    pub fn new(method: &'static Method, entry_loop: Option<u32>) -> Option<Self> {
        let code = method.code().filter(|code| {
            code.bytecode.len() <= MOST_BYTES
                && usize::from(code.max_locals) + usize::from(code.max_stack) <= MOST_SLOTS
        })?;
        let analysis =
            Analysis::new(method.class().pool, code, method.descriptor.bytes(), method.is_static()).ok()?;
        let is_inspected = method.traits.contains(rjvm_runtime::MethodTraits::INSPECTED);
        (!analysis.has_subroutines() && !is_inspected && compiler::prepare(method)).then_some(())?;
        let flow = Flow::new(&analysis, entry_loop.map(|bci| analysis.block_at(bci)))?;
        let has_loops = analysis.blocks().iter().any(|block| block.is_loop_header());
        let profile = crate::profile::Profile::of(method)?;
        Some(Self { code, liveness: analysis.liveness(), analysis, flow, profile, has_loops })
    }

    pub fn decode(&self, bci: u32) -> (Instruction<'static>, u32) {
        rjvm_classfile::bytecode::decode(self.code.bytecode, bci).expect("the analysis has decoded it")
    }
}

/// The methods that were parsed lately.
#[derive(Default)]
pub struct Sources {
    by_method: HashMap<Meta<Method>, Option<Rc<Source>>>,
    /// How many classes had been unloaded when it was last emptied, since their addresses are used again.
    unloaded: u64,
}

impl Sources {
    pub fn cached(&self, method: &'static Method) -> Option<&Source> {
        self.by_method.get(&Meta(method))?.as_deref()
    }

    pub fn get(&mut self, method: &'static Method) -> Option<Rc<Source>> {
        let unloaded = crate::jit().vm.area.classes_unloaded.load(std::sync::atomic::Ordering::Relaxed);
        if self.by_method.len() == MOST_CACHED || std::mem::replace(&mut self.unloaded, unloaded) != unloaded
        {
            self.by_method.clear();
        }
        self.by_method.entry(Meta(method)).or_insert_with(|| Source::new(method, None).map(Rc::new)).clone()
    }
}
