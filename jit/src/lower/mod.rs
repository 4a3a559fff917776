//! From the graph to machine code, through Cranelift.
//!
//! Cranelift only selects instructions and allocates registers. It knows nothing of references or states:
//! a value that outlives a safepoint, or that a state needs, is stored in its *home* in the frame, and a
//! reference is loaded from there again after each safepoint. No register survives a call of a Java method.

mod arithmetic;
mod calls;
mod finish;
mod flow;
mod locks;
mod memory;
mod states;
mod values;
mod vectors;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use foldhash::HashMap;

use self::finish::Placeholders;
use self::flow::{Edge, LoopEntry, LoopTraits};
use self::states::PendingSite;
use self::values::{Held, Homes};
use crate::code::{Artifact, Link};
use crate::ir::*;
use crate::parse::Unit;
use crate::world::World;

/// Under this convention a call saves no registers, so unwinding and deoptimising restore none.
const JAVA: CallConv = CallConv::Winch;
/// Cranelift moves blocks that run less often than this to the end.
const COLD: f32 = 0.01;

/// The processor's features that Cranelift can use, by its names for them.
pub fn features() -> Vec<&'static str> {
    macro_rules! detect {
        ($($feature:tt => $flag:literal,)*) => { [$(is_x86_feature_detected!($feature).then_some($flag),)*] };
    }
    let detected = detect! {
        "sse3" => "has_sse3", "ssse3" => "has_ssse3", "sse4.1" => "has_sse41", "sse4.2" => "has_sse42",
        "avx" => "has_avx", "avx2" => "has_avx2", "fma" => "has_fma", "popcnt" => "has_popcnt",
        "bmi1" => "has_bmi1", "bmi2" => "has_bmi2", "lzcnt" => "has_lzcnt",
    };
    detected.into_iter().flatten().collect()
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("its bytecode is not supported")]
    Unsupported,
    #[error("its frame is too large")]
    Frame,
    #[error("its constants were not found in the code")]
    Placeholders,
    #[error("Cranelift: {0}")]
    Cranelift(String),
    #[error("a fault in the compiler: {0}")]
    Fault(String),
}

/// Cranelift, with the memory that it reuses.
pub struct Backend {
    isa: OwnedTargetIsa,
    context: cranelift_codegen::Context,
}

impl Backend {
    pub fn new(verifies: bool) -> Self {
        let mut shared = settings::builder();
        let flags = [
            ("enable_pinned_reg", true),
            ("preserve_frame_pointers", true),
            ("unwind_info", false),
            ("enable_verifier", verifies),
        ];
        for (name, value) in flags {
            shared.set(name, if value { "true" } else { "false" }).expect("Cranelift has this flag");
        }
        let mut target =
            cranelift_codegen::isa::lookup_by_name("x86_64-unknown-linux-gnu").expect("it is the host");
        features().into_iter().for_each(|feature| target.enable(feature).expect("Cranelift has this flag"));
        let isa = target.finish(settings::Flags::new(shared)).expect("the flags agree");
        Self { isa, context: cranelift_codegen::Context::new() }
    }

    pub fn compile(&mut self, graph: &Graph, world: &mut World, unit: Unit) -> Result<Artifact, Failure> {
        let loops = Loops::of(graph);
        let liveness = Liveness::new(graph, &loops.order);
        // A constant of the program may look like a placeholder.
        for seed in 0..4 {
            self.context.clear();
            let lowered =
                Lowering::new(&mut self.context.func, (graph, &loops, &liveness), world, unit, seed).run()?;
            let compiled = self.context.compile(&*self.isa, &mut Default::default());
            let compiled = compiled.map_err(|error| Failure::Cranelift(format!("{:?}", error.inner)))?;
            if let Some(artifact) = finish::assemble(compiled, lowered) {
                return Ok(artifact);
            }
        }
        Err(Failure::Placeholders)
    }
}

/// What is needed besides Cranelift's result.
struct Lowered {
    homes: clif::StackSlot,
    callees: Vec<Link>,
    placeholders: Placeholders,
    sites: Vec<PendingSite>,
    encoded: Vec<u8>,
    state_objects: Vec<crate::world::SymbolId>,
}

struct Lowering<'a, 't> {
    at: FuncCursor<'a>,
    graph: &'a Graph,
    loops: &'a Loops,
    liveness: &'a Liveness,
    world: &'a mut World<'t>,
    unit: Unit,
    out: Lowered,

    /// The block being lowered.
    block: Block,
    /// By value, on the current path.
    held: Vec<Held>,
    /// Objects and widened indices that have been computed since the last join or safepoint.
    recent: HashMap<Value, clif::Value>,
    /// By the index of the loop before which they were loaded.
    loop_constants: HashMap<(usize, Value), clif::Value>,
    homes: Homes,
    /// For the arguments and the result of an intrinsic.
    scratch: clif::StackSlot,
    parameters: Vec<clif::Value>,
    /// By block.
    edges: Vec<Vec<Edge>>,
    loop_traits: Vec<LoopTraits>,
    loop_entries: HashMap<Block, LoopEntry>,
    functions: HashMap<(Link, clif::Signature), clif::FuncRef>,
    encoded_states: HashMap<Value, u32>,
}

fn machine_type(ty: Type) -> clif::Type {
    match ty {
        Type::Int => types::I32,
        Type::Float => types::F32,
        Type::Double => types::F64,
        Type::Long | Type::Ref | Type::Void => types::I64,
        Type::Vector => unreachable!("a vector's type depends on its operation"),
    }
}

/// Between Java methods, every value travels as an integer.
fn passed_type(ty: Type) -> clif::Type {
    if ty.bits() == 32 { types::I32 } else { types::I64 }
}

impl<'a, 't> Lowering<'a, 't> {
    fn new(
        function: &'a mut clif::Function,
        (graph, loops, liveness): (&'a Graph, &'a Loops, &'a Liveness),
        world: &'a mut World<'t>,
        unit: Unit,
        seed: u8,
    ) -> Self {
        let [homes, scratch] = [(); 2].map(|()| {
            function.create_sized_stack_slot(clif::StackSlotData::new(
                clif::StackSlotKind::ExplicitSlot,
                0,
                3,
            ))
        });
        let placeholders = Placeholders::new(seed);
        Self {
            at: FuncCursor::new(function),
            graph,
            loops,
            liveness,
            world,
            unit,
            out: Lowered {
                homes,
                callees: Vec::new(),
                placeholders,
                sites: Vec::new(),
                encoded: Vec::new(),
                state_objects: Vec::new(),
            },
            block: Block::ENTRY,
            held: vec![Held::default(); graph.nodes.len()],
            recent: HashMap::default(),
            loop_constants: HashMap::default(),
            homes: Homes::new(graph.nodes.len()),
            scratch,
            parameters: Vec::new(),
            edges: std::iter::repeat_with(Vec::new).take(graph.blocks.len()).collect(),
            loop_traits: loops.all.iter().map(|found| LoopTraits::of(graph, found)).collect(),
            loop_entries: HashMap::default(),
            functions: HashMap::default(),
            encoded_states: HashMap::default(),
        }
    }

    fn run(mut self) -> Result<Lowered, Failure> {
        self.begin_function();
        let graph = self.graph;
        for &block in &self.loops.order {
            self.block = block;
            if block != Block::ENTRY {
                self.begin_block();
            }
            for (index, &value) in graph[block].nodes.iter().enumerate() {
                let is_caught =
                    graph[block].nodes.get(index + 1).is_some_and(|&next| graph[next].op == Op::Catch);
                self.node(value, is_caught);
            }
        }
        let size = self.homes.size().ok_or(Failure::Frame)?;
        self.at.func.sized_stack_slots[self.out.homes].size = size;
        Ok(self.out)
    }

    fn begin_function(&mut self) {
        let method = self.unit.method;
        let receiver = (!method.is_static()).then_some(Type::Ref);
        let parameters: Vec<Type> = match self.unit.entry_loop {
            Some(_) => vec![Type::Long],
            None => receiver.into_iter().chain(method.parameter_types().map(Type::of)).collect(),
        };
        let types: Vec<_> = parameters.into_iter().map(passed_type).collect();
        let result = Some(Type::of(method.return_type)).filter(|&ty| ty != Type::Void);
        self.at.func.signature = calls::signature(JAVA, types.iter().copied(), result.map(passed_type));
        let entry = self.new_block(false);
        self.parameters =
            types.into_iter().map(|ty| self.at.func.dfg.append_block_param(entry, ty)).collect();
        self.at.goto_bottom(entry);
    }

    fn new_block(&mut self, is_cold: bool) -> clif::Block {
        let block = self.at.func.dfg.make_block();
        self.at.func.layout.append_block(block);
        if is_cold {
            self.at.func.layout.set_cold(block);
        }
        block
    }

    fn is_cold(&self, block: Block) -> bool {
        let around =
            self.loops.around(block).map_or(1.0, |index| self.graph[self.loops.all[index].header].frequency);
        block != Block::ENTRY && self.graph[block].frequency < COLD * around.max(1.0)
    }

    /// A block that runs about as often as the current one.
    fn sibling_block(&mut self) -> clif::Block {
        self.new_block(self.is_cold(self.block))
    }

    fn thread(&mut self) -> clif::Value {
        self.at.ins().get_pinned_reg(types::I64)
    }

    fn node(&mut self, value: Value, is_caught: bool) {
        let node = &self.graph[value];
        let result = match node.op {
            Op::Phi | Op::Catch => return,
            Op::Parameter(index) => Some(self.received(self.parameters[usize::from(index)], node.ty)),
            Op::Boxed(_) => Some(self.get(node.args[0])),
            Op::Call(callee) => return self.call(value, callee, is_caught),
            Op::New(class) => return self.new_instance(value, class),
            Op::NewArray(class) => return self.new_array(value, class),
            Op::Jump => return self.jump(),
            Op::Branch(_) => return self.branch(value),
            Op::Switch(table) => return self.switch(value, table),
            Op::Poll => return self.poll(value),
            Op::Guard(_, guess) => return self.guard(value, guess),
            Op::Gate(symbol) => return self.gate(value, symbol),
            Op::Trap(guess) => return self.trap(node.state, guess),
            Op::Throw => return self.throw(value),
            Op::Return => return self.ret(value),
            Op::Lock | Op::Unlock if self.locks_in_line() => Some(self.thin_lock(value)),
            Op::Lock | Op::Unlock | Op::Leaf(_) | Op::Intrinsic { .. } => self.leaf(value),
            Op::Binary(_) | Op::Math(_) | Op::Convert(_) | Op::Compare(_) | Op::Select(_) => {
                Some(self.arithmetic(value))
            }
            Op::Lanes(op, element) => self.lanes(op, element, &node.args),
            _ => self.access(value),
        };
        self.define(value, result);
    }
}
