//! The text of a `NullPointerException` that an instruction throws: what failed, and what was null.

use crate::analysis::Analysis;
use crate::bytecode::{self, Instruction, InvokeKind, Shuffle};
use crate::{BasicType, Code, ConstantPool, Kind, MemberRef, descriptor, mutf8};

/// An expression is spelt out this many levels deep.
const MAX_DETAIL: u32 = 5;

/// The method in which a `NullPointerException` was thrown.
#[derive(Clone, Copy)]
pub struct NullSite<'a> {
    pub pool: ConstantPool<'a>,
    pub code: Code<'a>,
    pub descriptor: &'a [u8],
    pub is_static: bool,
}

/// What is known before an instruction.
#[derive(Clone, Default)]
struct Origins {
    /// For each stack slot, the instruction that pushed it, if that is the same on every path.
    stack: Vec<Option<u32>>,
    /// A bit for each of the first 64 locals that may have been stored to.
    written: u64,
}

impl Origins {
    fn merge(&mut self, other: &Origins) {
        self.written |= other.written;
        for (own, other) in self.stack.iter_mut().zip(&other.stack) {
            *own = own.filter(|_| own == other);
        }
    }

    fn is_written(&self, local: u16) -> bool {
        self.written.checked_shr(local.into()).is_none_or(|bits| bits & 1 != 0)
    }
}

impl<'a> NullSite<'a> {
    /// HotSpot's message for the instruction at `bci`; none if the program made the exception itself.
    pub fn message(self, bci: u32) -> Option<String> {
        let (action, depth) = self.failed_action(self.instruction(bci)?)?;
        let trace = Trace::new(self, bci);
        let cause = trace.as_ref().and_then(|trace| {
            let is_call = matches!(self.instruction(trace.origin(bci, depth)?)?, Instruction::Invoke(..));
            let subject = if is_call { "the return value of " } else { "" };
            Some(format!(" because {subject}\"{}\" is null", trace.expression(bci, depth, MAX_DETAIL)?))
        });
        Some(action + &cause.unwrap_or_default())
    }

    fn instruction(self, bci: u32) -> Option<Instruction<'a>> {
        Some(bytecode::decode(self.code.bytecode, bci)?.0)
    }

    /// What could not be done, and how many stack slots lie above the null.
    fn failed_action(self, instruction: Instruction) -> Option<(String, usize)> {
        let elements = |element| match element {
            BasicType::Byte => "byte/boolean",
            other => other.java_name(),
        };
        let name = |member: MemberRef| mutf8::to_string(member.name).into_owned();
        Some(match instruction {
            Instruction::ArrayLoad(element) => (format!("Cannot load from {} array", elements(element)), 1),
            Instruction::ArrayStore(element) => {
                (format!("Cannot store to {} array", elements(element)), 1 + element.slots())
            }
            Instruction::ArrayLength => ("Cannot read the array length".into(), 0),
            Instruction::Throw => ("Cannot throw exception".into(), 0),
            Instruction::MonitorEnter => ("Cannot enter synchronized block".into(), 0),
            Instruction::MonitorExit => ("Cannot exit synchronized block".into(), 0),
            Instruction::GetField(index) => {
                (format!("Cannot read field \"{}\"", name(self.pool.member(index)?)), 0)
            }
            Instruction::PutField(index) => {
                let field = self.pool.member(index)?;
                (format!("Cannot assign field \"{}\"", name(field)), BasicType::of(field.descriptor).slots())
            }
            Instruction::Invoke(kind, index) if kind != InvokeKind::Static => {
                let method = self.pool.member(index).filter(|method| method.name != b"<init>")?;
                let action = format!("Cannot invoke \"{}\"", self.method_name(method));
                (action, descriptor::argument_slots(method.descriptor))
            }
            _ => return None,
        })
    }

    fn qualified_name(self, member: MemberRef) -> String {
        let class = match self.pool.class_name(member.class).unwrap_or_default() {
            b"java/lang/Object" => "Object".into(),
            b"java/lang/String" => "String".into(),
            other => descriptor::external_name(other),
        };
        format!("{class}.{}", mutf8::to_string(member.name))
    }

    fn method_name(self, method: MemberRef) -> String {
        // Among parameters, HotSpot also shortens names that merely start like the two.
        let shorten = |name: String| match name.strip_prefix("java.lang.") {
            Some(rest) if rest.starts_with("Object") || rest.starts_with("String") => rest.to_owned(),
            _ => name,
        };
        let parameters = descriptor::parameters(method.descriptor).map(descriptor::external_type);
        format!("{}({})", self.qualified_name(method), parameters.map(shorten).collect::<Vec<_>>().join(", "))
    }

    fn local_name(self, local: u16, bci: u32, is_written: bool) -> String {
        if let Some(name) = self.code.local_variable_name(self.pool, local, bci) {
            return mutf8::to_string(name).into_owned();
        }
        let mut end = usize::from(!self.is_static);
        if usize::from(local) < end && !is_written {
            return "this".into();
        }
        let parameter = descriptor::parameters(self.descriptor).position(|parameter| {
            end += BasicType::of(parameter).slots();
            usize::from(local) < end
        });
        match parameter.filter(|_| !is_written) {
            Some(index) => format!("<parameter{}>", index + 1),
            None => format!("<local{local}>"),
        }
    }

    /// Whether the top of the stack is a new value after `instruction`.
    fn pushes(self, instruction: Instruction) -> bool {
        use Instruction as I;
        match instruction {
            I::Invoke(_, index) | I::InvokeDynamic(index) => {
                self.pool.signature(index).is_some_and(|(_, text)| descriptor::return_type(text) != b"V")
            }
            I::Nop | I::Store(..) | I::Increment { .. } | I::ArrayStore(_) | I::Shuffle(_) => false,
            I::PutStatic(_) | I::PutField(_) | I::CheckCast(_) | I::MonitorEnter | I::MonitorExit => false,
            I::Jsr(_) => true,
            _ => !instruction.ends_block(),
        }
    }
}

/// The origins at the start of each block, from as many passes as it takes to reach one instruction.
/// Like HotSpot, it does not go round loops again for a more careful answer.
struct Trace<'a> {
    site: NullSite<'a>,
    analysis: Analysis<'a>,
    entries: Vec<Option<Origins>>,
}

impl<'a> Trace<'a> {
    fn new(site: NullSite<'a>, bci: u32) -> Option<Self> {
        let analysis = Analysis::new(site.pool, site.code, site.descriptor, site.is_static).ok()?;
        let caught = |block: &crate::analysis::Block| {
            block.is_handler().then(|| Origins { stack: vec![None], written: 0 })
        };
        let mut entries: Vec<_> = analysis.blocks().iter().map(caught).collect();
        entries[0] = Some(Origins::default());
        let target = Some(analysis.block_at(bci)).filter(|block| analysis.is_reachable(*block))?;
        let mut trace = Self { site, analysis, entries };
        for block in (0..trace.entries.len()).cycle() {
            if block == target && trace.entries[block].is_some() {
                break;
            }
            let Some(exit) = trace.run(block, u32::MAX) else { continue };
            for next in trace.analysis.successors(block) {
                trace.entries[next].get_or_insert_with(|| exit.clone()).merge(&exit);
            }
        }
        Some(trace)
    }

    /// The origins in a block before the instruction at `end`, or after its last.
    fn run(&self, block: usize, end: u32) -> Option<Origins> {
        let (mut origins, mut frame) = (self.entries[block].clone()?, self.analysis.new_frame());
        self.analysis.load(block, &mut frame).then_some(())?;
        let stack = &mut origins.stack;
        stack.resize(frame.stack().len(), None);
        for (bci, instruction) in self.analysis.instructions(block).take_while(|(bci, _)| *bci < end) {
            let top = stack.len();
            match instruction {
                Instruction::Shuffle(Shuffle::Swap) => stack.swap(top - 2, top - 1),
                Instruction::Shuffle(Shuffle::Dup { count, under }) => {
                    stack.extend_from_within(top - usize::from(count)..);
                    stack[top - usize::from(count + under)..].rotate_right(count.into());
                }
                Instruction::Store(_, local) => {
                    origins.written |= 1u64.checked_shl(local.into()).unwrap_or(0)
                }
                _ => {}
            }
            self.analysis.step(&mut frame, bci, &instruction);
            stack.resize(frame.stack().len(), None);
            if let Some(top) = stack.last_mut().filter(|_| self.site.pushes(instruction)) {
                *top = Some(bci);
            }
        }
        Some(origins)
    }

    fn before(&self, bci: u32) -> Option<Origins> {
        self.run(self.analysis.block_at(bci), bci)
    }

    fn origin(&self, bci: u32, depth: usize) -> Option<u32> {
        *self.before(bci)?.stack.iter().rev().nth(depth)?
    }

    /// The source of the value that lies `depth` slots down before the instruction at `bci`.
    fn expression(&self, bci: u32, depth: usize, detail: u32) -> Option<String> {
        let (site, less) = (self.site, detail.checked_sub(1)?);
        let origin = self.origin(bci, depth)?;
        Some(match site.instruction(origin)? {
            Instruction::Null => "null".into(),
            Instruction::Int(value) => value.to_string(),
            Instruction::Load(Kind::Int | Kind::Reference, local) => {
                site.local_name(local, origin, self.before(bci)?.is_written(local))
            }
            Instruction::ArrayLoad(BasicType::Int | BasicType::Reference) => {
                let array = self.expression(origin, 1, less).unwrap_or_else(|| "<array>".into());
                let index = self.expression(origin, 0, detail).unwrap_or_else(|| "...".into());
                format!("{array}[{index}]")
            }
            Instruction::GetStatic(index) => site.qualified_name(site.pool.member(index)?),
            Instruction::GetField(index) => {
                let holder = self.expression(origin, 0, less).map(|holder| holder + ".").unwrap_or_default();
                holder + &mutf8::to_string(site.pool.member(index)?.name)
            }
            Instruction::Invoke(_, index) => site.method_name(site.pool.member(index)?),
            _ => return None,
        })
    }
}
