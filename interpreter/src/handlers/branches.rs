//! Jumps. A branch has the distance to its target in `x` and the address of its counters in `y`.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_runtime::{Thread, Thrown};

use crate::code::{Translation, form};
use crate::compiler;
use crate::dispatch::{Registers, Resume, Stopped, Value};
use crate::profile::{self, Counter};

#[inline(always)]
fn branch<const P: bool>(r: Registers, taken: bool) -> u64 {
    // Each arm has its own jump, which the processor then predicts apart.
    if taken {
        if P {
            Counter::at(r.pc.y(), profile::TAKEN).increment();
        }
        r.jump(r.pc.displaced(r.pc.x()))
    } else {
        if P {
            Counter::at(r.pc.y(), profile::NOT_TAKEN).increment();
        }
        r.next(2)
    }
}

/// Compares `a` with `b`, or with a constant. References compare as `int`s.
#[inline(always)]
pub fn integers<const F: u8, const P: bool, T: Value>(r: Registers, holds: impl FnOnce(T, T) -> bool) -> u64 {
    let second = if F & form::IMMEDIATE != 0 { T::from_slot(r.pc.bc() as u64) } else { r.slot(r.pc.b()) };
    branch::<P>(r, holds(r.a_beside_constant::<T, F>(), second))
}

#[inline(always)]
pub fn doubles<const F: u8, const P: bool, const WHEN: bool>(
    r: Registers,
    holds: impl FnOnce(f64, f64) -> bool,
) -> u64 {
    branch::<P>(r, holds(r.a::<f64, F>(), r.b::<f64, F>()) == WHEN)
}

#[inline(always)]
pub fn must_poll(thread: &Thread) -> bool {
    thread.poll.load(Relaxed) != 0
}

/// Every backward jump.
#[inline(always)]
pub fn back_edge<const F: u8, const P: bool>(r: Registers) -> u64 {
    if F == form::INCREMENT {
        let sum = r.slot::<i32>(r.pc.a()).wrapping_add((r.pc.b() as i16).into());
        r.frame.set(r.pc.a().into(), sum.to_slot());
    }
    if P && Counter::at(r.pc.y(), 0).increment().is_multiple_of(compiler::LOOP_INTERVAL) {
        return r.slow(compiler::report_loop);
    }
    if must_poll(r.thread) {
        return r.slow(poll_at_back_edge);
    }
    r.jump(r.pc.displaced(r.pc.x()))
}

fn poll_at_back_edge(s: Stopped) -> Result<Resume, Thrown> {
    s.thread.poll_and_throw()?;
    Ok(Resume::at(s.pc.displaced(s.pc.x()), s.frame))
}

/// Takes one of a switch's `bc + 1` targets, of which the last is the default.
#[inline(always)]
fn take_case<const P: bool>(r: Registers, case: usize) -> u64 {
    if P {
        Counter::at(r.pc.y(), case).increment();
    }
    r.jump(r.pc.displaced(r.pc.table(case)))
}

/// `x` is the first key.
#[inline(always)]
pub fn table_switch<const F: u8, const P: bool>(r: Registers) -> u64 {
    take_case::<P>(r, r.a::<u32, F>().wrapping_sub(r.pc.x()).min(r.pc.bc() as u32) as usize)
}

/// The sorted keys follow the targets.
#[inline(always)]
pub fn lookup_switch<const F: u8, const P: bool>(r: Registers) -> u64 {
    let (wanted, cases) = (r.a::<i32, F>(), r.pc.bc() as usize);
    let key = |case: usize| r.pc.table(cases + 1 + case) as i32;
    let (mut first, mut count) = (0, cases);
    while count > 1 {
        let half = count / 2;
        first = std::hint::select_unpredictable(key(first + half) <= wanted, first + half, first);
        count -= half;
    }
    take_case::<P>(r, if count == 1 && key(first) == wanted { first } else { cases })
}

/// `ret`: a return address is the bytecode index after its `jsr`.
pub fn return_from_subroutine(s: Stopped) -> Result<Resume, Thrown> {
    let target = Translation::of_frame(s.frame).landing(s.slot(s.pc.a()));
    s.thread.poll();
    Ok(Resume::at(target, s.frame))
}
