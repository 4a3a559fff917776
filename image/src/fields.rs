//! Reaching into the JDK's objects and private fields.

use anyhow::{Context, Result, anyhow};
use rjvm_runtime::{Class, Field, JResult, Obj, Symbol, Thread, Value};

/// A field with the object that holds it.
#[derive(Clone, Copy)]
pub struct Place<'t> {
    thread: &'t Thread,
    holder: Obj,
    pub field: &'static Field,
}

/// A boot class that is loaded already.
pub fn loaded(thread: &Thread, name: &str) -> Option<&'static Class> {
    thread.vm().boot_loader().loaded_class(Symbol::existing(name)?)
}

/// The builder has one thread, so the heap stands still. `visit` must not allocate.
pub fn for_each_object(thread: &Thread, mut visit: impl FnMut(Obj)) {
    thread.vm().heap.for_each_object(|mut object| {
        // SAFETY: nothing moves meanwhile, so the local stands in for a root.
        unsafe { Obj::from_slot(&raw mut object) }.map(&mut visit);
    });
}

impl<'t> Place<'t> {
    pub fn find_static(thread: &'t Thread, class: &str, name: &str) -> Option<Self> {
        let class = loaded(thread, class)?;
        Some(Self { thread, holder: class.mirror(), field: class.field_named(name)? })
    }

    pub fn of_static(thread: &'t Thread, class: &str, name: &str) -> Result<Self> {
        Self::find_static(thread, class, name).with_context(|| format!("no field {class}.{name} is loaded"))
    }

    pub fn of(thread: &'t Thread, holder: Obj, name: &str) -> Result<Self> {
        let field = holder.class().ancestry().find_map(|class| class.field_named(name));
        Ok(Self {
            thread,
            holder,
            field: field.with_context(|| format!("{} has no field {name}", holder.class()))?,
        })
    }

    pub fn get(self) -> Value {
        self.thread.get_field(self.holder, self.field)
    }

    pub fn object(self) -> Result<Obj> {
        self.get().object().with_context(|| format!("{} is null", self.field.name))
    }

    pub fn set(self, value: impl Into<Value>) {
        self.thread.set_field(self.holder, self.field, value.into());
    }

    pub fn clear(self) {
        // SAFETY: zero is a value of every type.
        self.set(unsafe { self.thread.value_of_slot(self.field.basic_type, 0) });
    }
}

/// Turns a pending exception into an error.
pub trait OrDescribed<T> {
    fn or_described(self, thread: &Thread) -> Result<T>;
}

impl<T> OrDescribed<T> for JResult<T> {
    fn or_described(self, thread: &Thread) -> Result<T> {
        self.map_err(|_| anyhow!("{}", thread.describe_boot_failure()))
    }
}
