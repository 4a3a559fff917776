//! Turning a compiled frame into interpreter frames.
//!
//! The oldest compiled frame of an activation is rebuilt in place of the frame that was handed over. Any other
//! runs in a nested interpreter, which its compiled caller takes for the same call.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;
use rjvm_classfile::BasicType;
use rjvm_gc::address_map::REFERENCE_SHIFT;
use rjvm_gc::{Ref, barrier, header};
use rjvm_interpreter::Frame;
use rjvm_interpreter::compiler::{self, Activation, FrameView, Resumption};
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{JResult, Method, Obj, Thread};

use super::bridge::result_shift;
use super::frames::{NativeFrame, finish, return_address};
use super::machine::{Call, Exit};
use crate::code::{FrameRecord, FrameValues, Location, SiteKind, decode};
use crate::ir::{Guess, Meta, Resume};

/// Each view costs a translation.
#[derive(Default)]
pub struct Views(RwLock<HashMap<(Meta<Method>, u16), Arc<FrameView>>>);

impl Views {
    fn get(&self, method: &'static Method, bci: u16) -> Arc<FrameView> {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&(Meta(method), bci)).cloned();
        known.unwrap_or_else(|| {
            let view = compiler::prepare(method).then(|| FrameView::new(method, bci.into())).flatten();
            let view =
                Arc::new(view.unwrap_or_else(|| panic!("the interpreter cannot resume {method:?} at {bci}")));
            self.0
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .insert((Meta(method), bci), Arc::clone(&view));
            view
        })
    }

    pub fn clear(&self) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// The state of a native frame, with the objects that had been optimised away.
pub struct State {
    frame: NativeFrame,
    /// The oldest first.
    frames: Vec<(FrameRecord, FrameValues)>,
    objects: Vec<(u32, Obj)>,
}

/// One frame's values as slots, which are valid until the next safepoint. A dead one is none.
pub struct Slots {
    pub method: &'static Method,
    resume: Resume,
    view: Arc<FrameView>,
    lock: Option<u64>,
    locals: Vec<Option<u64>>,
    operands: Vec<Option<u64>>,
}

fn visit_virtual<'a>(location: &'a Location, visit: &mut impl FnMut(&'a Location)) {
    if let Location::Virtual { contents, .. } = location {
        visit(location);
        contents.iter().for_each(|inner| visit_virtual(inner, visit));
    }
}

impl State {
    pub fn of(frame: NativeFrame) -> Self {
        let mut frames: Vec<_> = frame
            .code
            .frames(frame.details.state)
            .map(|(record, values)| (record, decode(values).0))
            .collect();
        frames.reverse();
        Self { frame, frames, objects: Vec::new() }
    }

    /// At most what its frames take of the Java stack.
    pub fn interpreter_bytes(&self) -> usize {
        let slots = |(record, _): &(FrameRecord, _)| {
            crate::jit().views.get(self.frame.code.method(record.method), record.bci).frame_slots()
        };
        self.frames.iter().map(slots).sum::<usize>() * size_of::<u64>()
    }

    fn virtuals(frames: &[(FrameRecord, FrameValues)]) -> Vec<&Location> {
        let mut found = Vec::<&Location>::new();
        let id =
            |location: &Location| if let Location::Virtual { id, .. } = *location { Some(id) } else { None };
        for (_, FrameValues { lock, locals, operands }) in frames {
            for location in locals.iter().chain(operands).chain([lock]) {
                visit_virtual(location, &mut |object| {
                    found.extend(found.iter().all(|seen| id(seen) != id(object)).then_some(object))
                });
            }
        }
        found
    }

    /// Makes the objects, empty. It may reach a safepoint, so the frame must still be on the stack.
    pub fn allocate(&mut self, thread: &Thread) -> JResult<()> {
        for object in Self::virtuals(&self.frames) {
            let Location::Virtual { id, class, ref contents, .. } = *object else { continue };
            let class = self.frame.code.class(class);
            let made = if class.is_array() {
                thread.new_array(class, contents.len() as i32)
            } else {
                thread.new_instance(class)
            };
            self.objects.push((id, made?));
        }
        Ok(())
    }

    fn read(&self, location: &Location) -> Option<u64> {
        // SAFETY: the homes are in the frame, and an object's symbol has the address of its root.
        Some(unsafe {
            match *location {
                Location::Dead => return None,
                Location::Bits(bits) => bits as u64,
                Location::Primitive { home } => self.frame.home(home).read(),
                Location::Reference { home } => self.frame.home(home).read() >> REFERENCE_SHIFT,
                Location::Object(symbol) => (*(self.frame.code.value(symbol) as usize as *const u32)).into(),
                Location::Virtual { id, .. } => {
                    self.objects.iter().find(|made| made.0 == id)?.1.raw().bits().into()
                }
            }
        })
    }

    fn fill(&self, thread: &Thread) {
        for (location, &(_, object)) in Self::virtuals(&self.frames).into_iter().zip(&self.objects) {
            let Location::Virtual { ref locks, ref contents, .. } = *location else { continue };
            let class = object.class();
            let element = |index| {
                (header::ARRAY_DATA_OFFSET + index * size_of_type(class.basic_type), class.basic_type)
            };
            let mut fields =
                crate::ir::instance_fields(class).map(|field| (field.offset as usize, field.basic_type));
            for (index, content) in contents.iter().enumerate() {
                let ((offset, basic_type), value) =
                    (fields.next().unwrap_or_else(|| element(index)), self.read(content).unwrap_or(0));
                // SAFETY: the object has this field or element, and the value has its type.
                unsafe {
                    match basic_type {
                        BasicType::Reference => {
                            barrier::store(object.raw().field(offset), Ref::from_bits(value as u32))
                        }
                        _ => object
                            .raw()
                            .field::<u8>(offset)
                            .copy_from(value.to_le_bytes().as_ptr(), size_of_type(basic_type)),
                    }
                }
            }
            assert!(
                (0..self.read(locks).unwrap_or(0) as i32).all(|_| thread.try_monitor_enter(object)),
                "no other thread knows the object"
            );
        }
    }

    /// Fills and locks the objects, and reads the frames, the oldest first. Never a safepoint.
    pub fn slots(&self, thread: &Thread) -> Vec<Slots> {
        self.fill(thread);
        let read_all =
            |locations: &[Location]| locations.iter().map(|location| self.read(location)).collect();
        let slots = |(record, values): &(FrameRecord, FrameValues)| {
            let method = self.frame.code.method(record.method);
            let (view, resume) = (crate::jit().views.get(method, record.bci), record.resume);
            Slots {
                method,
                resume,
                view,
                lock: self.read(&values.lock),
                locals: read_all(&values.locals),
                operands: read_all(&values.operands),
            }
        };
        self.frames.iter().map(slots).collect()
    }

    /// Without memory for its objects, the frame ends with the error. Its methods' locks are released.
    fn abandon(&self, thread: &Thread) {
        for lock in self.frames.iter().rev().filter_map(|(_, values)| self.read(&values.lock)) {
            super::helpers::unlock(thread, (lock << REFERENCE_SHIFT) as usize);
        }
    }
}

impl Slots {
    pub fn size(&self) -> usize {
        self.view.frame_slots()
    }

    /// Fills a frame that has its header.
    pub fn write(&self, frame: Frame) {
        (0..self.size()).for_each(|slot| frame.set(slot, 0));
        let locals = self
            .locals
            .iter()
            .enumerate()
            .filter_map(|(local, value)| Some((self.view.local_slot(local as u16)?, (*value)?)));
        let operands = self.operands.iter().enumerate().filter(|_| self.resume != Resume::Throwing);
        let operands =
            operands.filter_map(|(position, value)| Some((self.view.operand_slot(position)?, (*value)?)));
        let lock = self.lock.map(|lock| (self.view.lock_slot(), lock));
        locals.chain(lock).chain(operands).for_each(|(slot, value)| frame.set(slot, value));
    }

    /// For a frame that has been written, and is in a call.
    pub fn push_callee(&self, frame: Frame, callee: &'static Method) -> Frame {
        self.view.push_callee(frame, callee)
    }
}

/// `oldest` has its header. `result` is that of the call that the newest frame may be waiting for.
fn rebuild(thread: &Thread, frames: Vec<Slots>, oldest: Frame, result: u64) -> Resumption {
    let mut frame = oldest;
    for pair in frames.windows(2) {
        pair[0].write(frame);
        frame = pair[0].push_callee(frame, pair[1].method);
    }
    let newest = &frames[frames.len() - 1];
    newest.write(frame);
    match newest.resume {
        Resume::Entry => Resumption::at_entry(frame),
        Resume::Before => newest.view.resume(frame),
        Resume::Calling => newest.view.resume_after_call(frame, result),
        Resume::Throwing => {
            thread
                .exception
                .set(Ref::from_bits(newest.operands[0].expect("the state has the exception") as u32));
            newest.view.resume(frame)
        }
    }
}

/// Ends the frame, by running the rest of it in the interpreter or by leaving that to the activation. An
/// exception may be pending before and after.
pub fn deoptimise(thread: &Thread, frame: NativeFrame, result: u64) -> Exit {
    thread.execution.exit_frame.set(frame.callee);
    let method = frame.code.unit.method.0;
    let read = thread.scope(|| {
        let returns_reference = frame.details.kind == SiteKind::Call { returns_reference: true };
        // SAFETY: the call has just returned this reference.
        let object = unsafe {
            thread.handle(if returns_reference { Ref::from_address(result as usize) } else { Ref::NULL })
        };
        let mut state = State::of(frame);
        state.allocate(thread).inspect_err(|_| state.abandon(thread))?;
        JResult::Ok((
            state.slots(thread),
            if returns_reference { Obj::raw_or_null(object).bits().into() } else { result },
        ))
    });
    let mut value = 0;
    match (read, NativeFrame::calling(frame.pointer)) {
        (Err(_), _) => {}
        (Ok((frames, result)), None) => {
            let activation = Activation::newest(thread).expect("compiled code is running");
            activation.resumption.set(Some(rebuild(thread, frames, activation.frame, result)));
        }
        (Ok((frames, result)), Some(_)) => {
            thread.execution.exit_frame.set(frame.pointer);
            value = compiler::resume_interpreted(thread, method, |oldest| {
                rebuild(thread, frames, oldest, result)
            });
        }
    }
    Exit { value: value << result_shift(method), frame: frame.pointer }
}

/// Deoptimises the caller of a helper.
pub fn leave(thread: &Thread, frame: NativeFrame, result: u64) -> Exit {
    let exit = deoptimise(thread, frame, result);
    finish(thread, exit.frame, exit.value)
}

pub fn caller(call: Call) -> NativeFrame {
    NativeFrame::calling(call.0).expect("compiled code has called the helper")
}

pub extern "sysv64" fn trap(thread: &Thread, call: Call) -> Exit {
    let frame = caller(call);
    if let SiteKind::Trap { method, bci, reason } = frame.details.kind {
        crate::jit().note_trap(frame.code, Guess { method: Meta(frame.code.method(method)), bci, reason });
    }
    leave(thread, frame, 0)
}

pub extern "sysv64" fn gate(thread: &Thread, call: Call) -> Exit {
    let frame = caller(call);
    match frame.details.kind {
        SiteKind::Gate(gate) if crate::jit().pass_gate(frame.code, gate) => Exit::RESTORE,
        _ => leave(thread, frame, 0),
    }
}

pub extern "sysv64" fn invalidated(thread: &Thread, call: Call) -> Exit {
    const CALL_LENGTH: usize = 5;
    // SAFETY: the call was patched in at a site, to which the frame's return address now leads again.
    unsafe { *return_address(call.0) -= CALL_LENGTH };
    leave(thread, caller(call), call.accumulator())
}
