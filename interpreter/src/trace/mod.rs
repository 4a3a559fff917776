//! `--trace`: prints each bytecode of the chosen methods as it runs, with the frame that it finds.
//!
//! Such a method is translated without fusing, with a `Trace` instruction before each bytecode and one at its
//! start. Other methods are translated as ever, so they lose no speed.

mod text;

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use rjvm_classfile::analysis::Analysis;
use rjvm_classfile::bytecode::Instruction;
use rjvm_classfile::{BasicType, Kind, mutf8};
use rjvm_runtime::metadata::address_of;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{JResult, Method, Thread, fields};
use wildmatch::WildMatch;

use crate::code::Translation;
use crate::dispatch::{Resume, Stopped, Value};
use crate::stack::{Frame, Position};
use crate::translate::{SlotLayout, Source, translate};

/// Deeper frames are not indented further.
const DEEPEST_INDENT: usize = 20;

struct Tracer {
    patterns: Vec<WildMatch>,
    /// By the method's address.
    methods: Mutex<HashMap<u32, (Analysis<'static>, SlotLayout)>>,
}

static TRACER: OnceLock<Tracer> = OnceLock::new();

/// Comes before any method is translated.
pub fn enable(patterns: &[String]) {
    if !patterns.is_empty() {
        let compile = |pattern: &String| WildMatch::new(&pattern.replace("::", ".").replace('/', "."));
        TRACER.get_or_init(|| Tracer {
            patterns: patterns.iter().map(compile).collect(),
            methods: Mutex::default(),
        });
    }
}

/// Whether a pattern matches the method or its class, with or without the package.
pub fn covers(method: &Method) -> bool {
    let Some(tracer) = TRACER.get() else { return false };
    let class = method.class().to_string();
    let simple = class.rsplit('.').next().unwrap_or_default();
    let names =
        [format!("{class}.{}", method.name), format!("{simple}.{}", method.name), simple.into(), class];
    !method.is_native()
        && tracer.patterns.iter().any(|pattern| names.iter().any(|name| pattern.matches(name)))
}

/// The addresses of unloaded methods will be used again.
pub fn forget_methods() {
    TRACER.get().inspect(|tracer| lock(&tracer.methods).clear());
}

pub fn step(s: Stopped) -> JResult<Resume> {
    let method = s.method();
    let Some(bci) = s.position().bci() else {
        print(s.thread, &[(0, format!("-> {}", method.external_name()))]);
        return Ok(s.next(1));
    };
    let source = Source::of(method).expect("a traced method has code");
    let (instruction, (locals, stack)) = (source.decode(bci).0, describe_frame(s, source, bci));
    let line = method.line_number(bci).map_or(String::new(), |line| format!("line {line}"));
    let bytecode = text::bytecode(source, bci);
    let state = format!("locals [{}]  stack [{}]", locals.join(", "), stack.join(", "));
    let mut lines = vec![(1, format!("{bci:>4}  {line:<9} {bytecode:<28} {state}"))];
    if let Instruction::Return(kind) = instruction {
        let result = match (kind.and(stack.last()), method.return_type) {
            (Some(value), BasicType::Boolean) => format!(" {}", value != "0"),
            (Some(value), _) => format!(" {value}"),
            (None, _) => String::new(),
        };
        lines.push((0, format!("<- {}.{} returns{result}", method.class(), method.name)));
    }
    print(s.thread, &lines);
    Ok(s.next(1))
}

/// The locals that hold a value, and the operands from the bottom.
fn describe_frame(s: Stopped, source: Source<'static>, bci: u32) -> (Vec<String>, Vec<String>) {
    let mut methods = lock(&TRACER.get().expect("only the tracer's methods are traced").methods);
    let (analysis, layout) = methods
        .entry(address_of(s.method()))
        .or_insert_with(|| (source.analyse(), translate(source, None).layout));
    let kinds = analysis.frame_at(bci).expect("the frame got here");
    let value = |kind, slot| text::value(s.thread, kind, s.frame.get(slot));
    let locals = kinds.locals().iter().zip(0..).filter(|(kind, _)| **kind != Kind::Unusable).filter_map(
        |(&kind, local)| {
            let name = source.code.local_variable_name(source.pool, local, bci);
            let name = name.map_or_else(|| local.to_string(), |name| text::plain(&mutf8::to_string(name)));
            Some(format!("{name}={}", value(kind, layout.find_local(local)?.into())?))
        },
    );
    let stack = kinds.stack().iter().zip(layout.stack_base()..).filter_map(|(&kind, slot)| value(kind, slot));
    (locals.collect(), stack.collect())
}

/// The pending exception has reached a traced frame, which has this handler for it or is popped.
pub fn unwound(thread: &Thread, method: &Method, handler: Option<u32>) {
    let exception =
        text::value(thread, Kind::Reference, thread.exception.get().to_slot()).unwrap_or_default();
    let line = match handler {
        Some(bci) => (1, format!("catches {exception} at {bci}")),
        None => (0, format!("<- {}.{} throws {exception}", method.class(), method.name)),
    };
    print(thread, &[line]);
}

/// Each line has its indentation within the newest frame.
fn print(thread: &Thread, lines: &[(usize, String)]) {
    let is_traced =
        |frame: &Frame| frame.method().and_then(Translation::of).is_some_and(|code| code.is_traced);
    let depth =
        Position::all(thread).skip(1).map(Position::frame).filter(is_traced).take(DEEPEST_INDENT).count();
    let name = thread.current_object().and_then(|current| current.get_object(thread, fields::THREAD_NAME));
    let prefix = match name.map(|name| name.to_text()) {
        Some(name) if name.is_empty() => "[virtual] ".to_owned(),
        Some(name) if name != "main" => format!("[{}] ", text::plain(&name)),
        _ => String::new(),
    };
    let indented = |(inner, line): &(usize, String)| {
        format!("{prefix}{}{}\n", "  ".repeat(depth + inner), text::plain(line))
    };
    let output: String = lines.iter().map(indented).collect();
    // As with the VM's logs, a closed output does not stop the program.
    let _ = thread.in_native(|| std::io::stdout().write_all(output.as_bytes()));
}
