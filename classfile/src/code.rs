//! The `Code` attribute.

use nom::Parser;

use crate::read::{counted_rows, rows, sized, table, u2};
use crate::{Attributes, ConstantPool};

/// The body of a method.
#[derive(Clone, Copy, Debug, Default)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytecode: &'a [u8],
    pub attributes: Attributes<'a>,
    exception_table: &'a [u8],
}

/// An exception handler for the instructions in `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u16,
    pub end: u16,
    pub handler: u16,
    /// The index of a `Class` entry, or 0 to catch everything.
    pub catch_type: u16,
}

impl Handler {
    #[inline]
    pub fn covers(self, bci: u32) -> bool {
        (u32::from(self.start)..u32::from(self.end)).contains(&bci)
    }
}

impl<'a> Code<'a> {
    /// Decodes the body of a `Code` attribute, in constant time.
    #[inline]
    pub fn parse(body: &'a [u8]) -> Option<Self> {
        let (rest, (max_stack, max_locals, bytecode, exception_table)) =
            (u2, u2, sized, |input| table(input, 8)).parse(body).ok()?;
        Some(Self { max_stack, max_locals, bytecode, attributes: Attributes::new(rest), exception_table })
    }

    /// The exception handlers, in the order in which they are tried.
    #[inline]
    pub fn handlers(&self) -> impl ExactSizeIterator<Item = Handler> + DoubleEndedIterator + Clone + use<'a> {
        rows(self.exception_table).map(|[start, end, handler, catch_type]| Handler {
            start,
            end,
            handler,
            catch_type,
        })
    }

    /// One row of the exception table.
    #[inline]
    pub fn handler(&self, row: u16) -> Option<Handler> {
        Self { exception_table: self.exception_table.get(8 * usize::from(row)..)?, ..*self }.handlers().next()
    }

    /// The source line of the instruction at `bci`. The table need not be sorted: as on HotSpot,
    /// the first exact match wins, or else the last of the nearest entries before `bci`.
    pub fn line_number(&self, pool: ConstantPool, bci: u32) -> Option<u16> {
        let mut nearest = None;
        for [start, line] in self.attributes.find_all(pool, "LineNumberTable").flat_map(counted_rows) {
            if u32::from(start) == bci {
                return Some(line);
            }
            if u32::from(start) < bci && nearest.is_none_or(|(best, _)| start >= best) {
                nearest = Some((start, line));
            }
        }
        nearest.map(|(_, line)| line)
    }

    /// The source name of the local in `slot` at `bci`. The end of a scope counts as inside it.
    pub fn local_variable_name<'p>(&self, pool: ConstantPool<'p>, slot: u16, bci: u32) -> Option<&'p [u8]> {
        let mut variables = self.attributes.find_all(pool, "LocalVariableTable").flat_map(counted_rows);
        let [_, _, name, _, _] = variables.find(|&[start, length, _, _, index]| {
            index == slot && (u32::from(start)..=u32::from(start) + u32::from(length)).contains(&bci)
        })?;
        pool.utf8(name)
    }
}
