//! The `StackMapTable` attribute.

use std::ops::Range;

use super::rejection::{Rejection, Verdict};
use super::rules::Verifier;
use super::types::Type;
use crate::Kind;
use crate::analysis::SlotSet;
use crate::analysis::domain::Slot;
use crate::bytecode::op;
use crate::read::{Parsed, u1, u2};

/// One declared frame, as ranges of `StackMap::slots`.
#[derive(Clone)]
pub(super) struct Declared {
    pub bci: u32,
    locals: Range<usize>,
    stack: Range<usize>,
    pub this_uninitialised: bool,
}

/// The declared frames of a method, in the order of the code. Frames share their locals where they
/// can.
#[derive(Default)]
pub(super) struct StackMap {
    pub frames: Vec<Declared>,
    slots: Vec<Type>,
}

impl StackMap {
    /// `arguments` are the locals on entry, and `starts` the positions of the instructions.
    pub fn read(verifier: &mut Verifier, arguments: &[Type], starts: &SlotSet) -> Verdict<Self> {
        let body = verifier.method.code.attributes.find(verifier.pool, "StackMapTable");
        let Some(input) = body.filter(|body| !body.is_empty()) else { return Ok(Self::default()) };
        let map = Self { frames: Vec::new(), slots: arguments.to_vec() };
        let this_uninitialised = arguments.contains(&Type::UninitialisedThis);
        let mut frame = Declared { bci: 0, locals: 0..arguments.len(), stack: 0..0, this_uninitialised };
        let mut reader = Reader { verifier, starts, input, map };
        for count in 0..reader.next(u2)? {
            frame.bci += u32::from(reader.frame(&mut frame)?) + u32::from(count > 0);
            if !starts.contains(frame.bci as usize) {
                return Err(Rejection::verify("StackMapTable error: bad offset"));
            }
            reader.map.frames.push(frame.clone());
        }
        if reader.input.is_empty() { Ok(reader.map) } else { Err(reader.malformed("wrong attribute size")) }
    }

    pub fn at(&self, bci: u32) -> Option<&Declared> {
        self.frames.binary_search_by_key(&bci, |frame| frame.bci).ok().map(|index| &self.frames[index])
    }

    pub fn locals(&self, frame: &Declared) -> &[Type] {
        &self.slots[frame.locals.clone()]
    }

    pub fn stack(&self, frame: &Declared) -> &[Type] {
        &self.slots[frame.stack.clone()]
    }
}

struct Reader<'r, 'a, 'h> {
    verifier: &'r mut Verifier<'a, 'h>,
    starts: &'r SlotSet,
    input: &'a [u8],
    map: StackMap,
}

impl<'a> Reader<'_, 'a, '_> {
    fn malformed(&self, what: &str) -> Rejection {
        Rejection::format(format_args!("StackMapTable format error: {what}"))
    }

    fn malformed_in_method(&self, what: &str) -> Rejection {
        self.verifier.malformed_method(format_args!("StackMapTable format error: {what}"))
    }

    fn next<T>(&mut self, parser: fn(&'a [u8]) -> Parsed<'a, T>) -> Verdict<T> {
        let (rest, value) =
            parser(self.input).map_err(|_| self.malformed("access beyond the end of attribute"))?;
        self.input = rest;
        Ok(value)
    }

    /// Turns the previous frame into the next, and gives the offset delta.
    fn frame(&mut self, frame: &mut Declared) -> Verdict<u16> {
        let code = self.verifier.method.code;
        let frame_type = self.next(u1)?;
        let delta = if frame_type < 128 { u16::from(frame_type % 64) } else { self.next(u2)? };
        let mut stack_items = 0;
        match frame_type {
            0..=63 | 251 => {}
            64..=127 | 247 => stack_items = 1,
            128..=246 => return Err(self.malformed("reserved frame type")),
            248..=250 => self.chop(frame, 251 - frame_type)?,
            252..=254 => {
                let start = self.map.slots.len();
                self.map.slots.extend_from_within(frame.locals.clone());
                frame.locals = self.types(start, u16::from(frame_type) - 251, code.max_locals)?;
            }
            255 => {
                let count = self.next(u2)?;
                frame.locals = self.types(self.map.slots.len(), count, code.max_locals)?;
                stack_items = self.next(u2)?;
            }
        }
        if matches!(frame_type, 248..=250 | 252..) {
            frame.this_uninitialised = self.map.locals(frame).contains(&Type::UninitialisedThis);
        }
        frame.stack = self.types(self.map.slots.len(), stack_items, code.max_stack)?;
        Ok(delta)
    }

    fn chop(&self, frame: &mut Declared, count: u8) -> Verdict {
        for _ in 0..count {
            frame.locals.end -= match self.map.locals(frame) {
                [] => return Err(self.malformed_in_method("bad type array size")),
                [.., first, _] if first.kind().is_wide() => 2,
                _ => 1,
            };
        }
        Ok(())
    }

    /// Appends `count` types to the row that begins at `start`, which may have `limit` slots.
    fn types(&mut self, start: usize, count: u16, limit: u16) -> Verdict<Range<usize>> {
        for _ in 0..count {
            let item = self.item()?;
            self.map.slots.extend_from_slice(&[item, Type::TOP][..item.kind().slots()]);
        }
        let row = start..self.map.slots.len();
        if row.len() <= limit.into() { Ok(row) } else { Err(self.malformed_in_method("bad type array size")) }
    }

    fn item(&mut self) -> Verdict<Type> {
        Ok(match self.next(u1)? {
            0 => Type::TOP,
            1 => Type::Plain(Kind::Int),
            2 => Type::Plain(Kind::Float),
            3 => Type::Plain(Kind::Double),
            4 => Type::Plain(Kind::Long),
            5 => Type::NULL,
            6 => Type::UninitialisedThis,
            7 => {
                let index = self.next(u2)?;
                self.verifier.class_type(index).map_err(|_| self.malformed("bad class index"))?
            }
            8 => {
                let bci = self.next(u2)?;
                let code = self.verifier.method.code.bytecode;
                if !self.starts.contains(bci.into()) || code[usize::from(bci)] != op::NEW {
                    return Err(self.malformed_in_method("bad offset for Uninitialized"));
                }
                Type::Uninitialised(bci)
            }
            _ => return Err(self.malformed("bad verification type")),
        })
    }
}
