//! How the frame at one site becomes interpreter frames. It is worked out once, since a virtual thread needs it
//! for each of its compiled frames whenever it yields.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;
use rjvm_classfile::BasicType;
use rjvm_gc::header;
use rjvm_interpreter::compiler::{self, FrameView};
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, Method, Obj, Symbol, Thread};

use crate::code::{Code, FrameRecord, FrameValues, Location, decode};
use crate::ir::{BOXED, Meta, Resume};

type Bytecode = (Meta<Method>, u16);

/// Each view costs a translation.
#[derive(Default)]
pub struct Views(RwLock<HashMap<Bytecode, Arc<FrameView>>>);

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

/// Where the value of a slot comes from.
#[derive(Clone, Copy)]
pub enum Source {
    /// A home, and by how much its word is shifted against a slot.
    Home(u16, u8),
    Bits(i64),
    /// The address of a root.
    Root(u32),
    /// One of the plan's objects.
    Object(u32),
}

pub struct FramePlan {
    pub method: &'static Method,
    pub resume: Resume,
    pub view: Arc<FrameView>,
    /// In the order in which they are written. The other slots are zero.
    pub slots: Box<[(u32, Source)]>,
    /// The object that a synchronized method has locked.
    pub lock: Option<Source>,
    /// What the frame throws on resuming.
    pub exception: Option<Source>,
}

/// An object that was optimised away.
pub struct ObjectPlan {
    id: u32,
    pub class: &'static Class,
    pub length: usize,
    pub locks: Option<Source>,
    /// With their offsets.
    pub contents: Vec<(usize, BasicType, Source)>,
}

impl ObjectPlan {
    /// The instance that `valueOf` has for a box with these bits, if it has one.
    pub fn cached_box(&self, thread: &Thread, bits: impl FnOnce(Source) -> u64) -> Option<Obj> {
        let &(_, basic_type, source) = self.contents.first().filter(|_| self.id & BOXED != 0)?;
        let value =
            if basic_type == BasicType::Long { bits(source) as i64 } else { (bits(source) as i32).into() };
        let simple_name = self.class.name.rsplit(|&byte| byte == b'/').next()?;
        let holder = self
            .class
            .loader
            .loaded_class(Symbol::existing([&self.class.name, &b"$"[..], simple_name, b"Cache"].concat())?)?;
        // SAFETY: the mirror has this static field, which holds an array or null.
        let cache = unsafe {
            thread.handle(*holder.mirror().raw().field(holder.field_named("cache")?.offset as usize))
        }?;
        let index =
            usize::try_from(value.checked_add(if basic_type == BasicType::Char { 0 } else { 128 })?).ok()?;
        (index < cache.length()).then(|| cache.element(thread, index))?
    }
}

#[derive(Default)]
pub struct Plan {
    /// The oldest first.
    pub frames: Vec<FramePlan>,
    pub objects: Vec<ObjectPlan>,
    /// At most what the frames take of the Java stack.
    pub bytes: usize,
}

impl Plan {
    pub fn new(code: &Code, state: u32) -> Self {
        let mut plan = Self::default();
        for (record, values) in code.frames(state) {
            let frame = plan.frame(code, record, decode(values).0);
            plan.bytes += frame.view.frame_slots() * size_of::<u64>();
            plan.frames.push(frame);
        }
        plan.frames.reverse();
        plan
    }

    fn frame(&mut self, code: &Code, record: FrameRecord, values: FrameValues) -> FramePlan {
        let method = code.method(record.method);
        let (view, lock) = (crate::jit().views.get(method, record.bci), self.source(code, &values.lock));
        let is_throwing = record.resume == Resume::Throwing;
        let locals = (0..).zip(&values.locals).map(|(local, value)| (view.local_slot(local), value));
        let operands = values.operands.iter().enumerate().filter(|_| !is_throwing);
        let operands = operands.map(|(position, value)| (view.operand_slot(position), value));
        let slots = locals.chain(lock.map(|_| (Some(view.lock_slot()), &values.lock))).chain(operands);
        let slots =
            slots.filter_map(|(slot, value)| Some((slot? as u32, self.source(code, value)?))).collect();
        let exception = is_throwing.then(|| self.source(code, &values.operands[0])).flatten();
        FramePlan { method, resume: record.resume, view, slots, lock, exception }
    }

    /// `None` for a dead value.
    fn source(&mut self, code: &Code, location: &Location) -> Option<Source> {
        Some(match *location {
            Location::Dead => return None,
            Location::Bits(bits) => Source::Bits(bits),
            Location::Primitive { home } => Source::Home(home, 0),
            Location::Reference { home } => Source::Home(home, rjvm_gc::address_map::REFERENCE_SHIFT as u8),
            Location::Object(symbol) => Source::Root(code.value(symbol)),
            Location::Virtual { id, class, ref locks, ref contents } => {
                let known = self.objects.iter().position(|object| object.id == id);
                Source::Object(
                    known.unwrap_or_else(|| self.object(code, id, code.class(class), locks, contents)) as u32,
                )
            }
        })
    }

    fn object(
        &mut self,
        code: &Code,
        id: u32,
        class: &'static Class,
        locks: &Location,
        values: &[Location],
    ) -> usize {
        let (index, locks) = (self.objects.len(), self.source(code, locks));
        self.objects.push(ObjectPlan { id, class, length: values.len(), locks, contents: Vec::new() });
        let fields = crate::ir::instance_fields(class).map(|field| (field.offset as usize, field.basic_type));
        let elements = (0..).map(|index| {
            (header::ARRAY_DATA_OFFSET + index * size_of_type(class.basic_type), class.basic_type)
        });
        let contents = values.iter().zip(fields.chain(elements));
        self.objects[index].contents = contents
            .filter_map(|(value, (offset, basic_type))| Some((offset, basic_type, self.source(code, value)?)))
            .collect();
        index
    }
}
