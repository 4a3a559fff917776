//! Stack traces, kept in a compact form until Java asks for their elements.
//!
//! A backtrace is a `long[]` with a method's address and a bytecode index in each element. If some
//! of the methods can be unloaded, it is an `Object[]` of that array and their classes' mirrors.

use std::fmt;
use std::ops::ControlFlow;

use rjvm_classfile::{BasicType, mutf8};
use smallvec::SmallVec;

use crate::metadata::{address_of, at_address};
use crate::{Class, Frame, JResult, KnownClass, Obj, Thread, fields};

/// The line number that `StackTraceElement` takes to mean a native method.
const NATIVE_LINE: i32 = -2;
const UNKNOWN_LINE: i32 = -1;

impl Frame {
    /// As `StackTraceElement` has it.
    pub fn line_number(self) -> i32 {
        if self.method.is_native() {
            return NATIVE_LINE;
        }
        self.method.line_number(self.bci).map_or(UNKNOWN_LINE, i32::from)
    }
}

/// As a line of a thread dump has it, after "at".
impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = self.method.class();
        write!(f, "{class}.{}(", self.method.name)?;
        match (class.module().name, class.module().version()) {
            (Some(module), Some(version)) => write!(f, "{module}@{version}/")?,
            (Some(module), None) => write!(f, "{module}/")?,
            _ => {}
        }
        match (class.source_file().map(mutf8::to_string), self.line_number()) {
            (_, NATIVE_LINE) => write!(f, "Native Method)"),
            (None, _) => write!(f, "Unknown Source)"),
            (Some(file), UNKNOWN_LINE) => write!(f, "{file})"),
            (Some(file), line) => write!(f, "{file}:{line})"),
        }
    }
}

/// Marks the newest frame of a backtrace when hidden frames above it were left out.
const BELOW_HIDDEN: i64 = 1 << 31;

impl Thread {
    /// Records the current stack in `throwable`, less the frames that are making it.
    pub fn fill_in_stack_trace(&self, throwable: Obj) -> JResult<()> {
        let flags = &self.vm().options.flags;
        let limit = match flags.max_java_stack_trace_depth as usize {
            0 => usize::MAX,
            limit => limit,
        };
        let class = throwable.class();
        let mut entries = SmallVec::<[i64; 64]>::new();
        let mut unloadable = Vec::<&'static Class>::new();
        let (mut filling, mut constructing, mut below_hidden) = (true, true, 0);
        self.walk_frames(|Frame { method, bci }| {
            if !flags.stack_trace_in_throwable {
                return ControlFlow::Break(());
            }
            let of_throwable = |name| method.name.is(name) && class.is_subtype_of(method.class());
            filling = filling && of_throwable("fillInStackTrace");
            constructing = constructing && (filling || of_throwable("<init>"));
            if constructing {
                return ControlFlow::Continue(());
            }
            if method.is_hidden() && !flags.show_hidden_frames {
                below_hidden = if entries.is_empty() { BELOW_HIDDEN } else { 0 };
            } else {
                entries.push(
                    i64::from(address_of(method)) << 32 | i64::from(bci) | std::mem::take(&mut below_hidden),
                );
                if method.class().is_unloadable() && unloadable.last() != Some(&method.class()) {
                    unloadable.push(method.class());
                }
            }
            if entries.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });

        self.scope(|| {
            let mut backtrace = self.new_primitive_array(&entries)?;
            if !unloadable.is_empty() {
                let parts: Vec<Obj> =
                    std::iter::once(backtrace).chain(unloadable.iter().map(|class| class.mirror())).collect();
                backtrace = self.collect_array(self.known_class(KnownClass::Object)?, parts, Ok)?;
            }
            throwable.set_object(fields::THROWABLE_BACKTRACE, backtrace);
            throwable.set_object(fields::THROWABLE_STACK_TRACE, None);
            throwable.set(fields::THROWABLE_DEPTH, entries.len() as i32);
            Ok(())
        })
    }

    /// The frames of a `Throwable.backtrace`, valid for as long as that is alive.
    pub fn backtrace_frames(&self, backtrace: Obj) -> Vec<Frame> {
        self.backtrace_entries(backtrace).into_iter().map(decode).collect()
    }

    /// The frame in which a throwable was made, unless that is hidden.
    pub fn throwing_frame(&self, throwable: Obj) -> Option<Frame> {
        let entries = self.backtrace_entries(throwable.get_object(self, fields::THROWABLE_BACKTRACE)?);
        entries.first().filter(|entry| *entry & BELOW_HIDDEN == 0).copied().map(decode)
    }

    fn backtrace_entries(&self, backtrace: Obj) -> Vec<i64> {
        let wrapped = backtrace.class().basic_type == BasicType::Reference;
        let entries = if wrapped { backtrace.element(self, 0) } else { Some(backtrace) };
        entries.map(Obj::to_vec).unwrap_or_default()
    }

    /// Sets the fields of a `StackTraceElement`.
    pub fn fill_in_stack_trace_element(&self, element: Obj, frame: Frame) -> JResult<()> {
        let class = frame.method.class();
        let intern = |text: Option<&[u8]>| text.map(|text| self.intern_mutf8(text)).transpose();
        self.scope(|| {
            element.set_object(fields::ELEMENT_CLASS_OBJECT, class.mirror());
            element.set_object(fields::ELEMENT_CLASS, self.class_name_string(class)?);
            element.set_object(fields::ELEMENT_METHOD, self.intern_mutf8(&frame.method.name)?);
            let loader_name =
                class.loader.object(self).and_then(|loader| loader.get_object(self, fields::LOADER_NAME));
            element.set_object(fields::ELEMENT_LOADER_NAME, loader_name);
            element.set_object(fields::ELEMENT_MODULE_NAME, intern(class.module().name.as_deref())?);
            element.set_object(fields::ELEMENT_MODULE_VERSION, intern(class.module().version().as_deref())?);
            element.set_object(fields::ELEMENT_FILE, intern(class.source_file())?);
            element.set(fields::ELEMENT_LINE, frame.line_number());
            Ok(())
        })
    }

    /// What `Class.getName` returns.
    pub fn class_name_string(&self, class: &'static Class) -> JResult<Obj> {
        if let Some(name) = class.mirror().get_object(self, fields::CLASS_NAME) {
            return Ok(name);
        }
        let name = self.intern_mutf8(&class.external_name())?;
        class.mirror().set_object(fields::CLASS_NAME, name);
        Ok(name)
    }
}

fn decode(entry: i64) -> Frame {
    // SAFETY: a backtrace holds addresses of methods, and keeps their classes loaded.
    Frame { method: unsafe { at_address((entry >> 32) as u32) }, bci: entry as u32 & 0xFFFF }
}
