//! Calling Java from Rust.

use smallvec::SmallVec;

use crate::{Class, JResult, Method, Obj, Thread, Value, exception::names};

/// Makes a slice of [`Value`]s from anything that converts to one.
#[macro_export]
macro_rules! args {
    ($($argument:expr),* $(,)?) => { &[$($crate::Value::from($argument)),*] };
}

impl Thread {
    /// Runs exactly `method`, without selection and without initialising its class. The arguments,
    /// the receiver first, must fit its descriptor.
    pub fn call(&self, method: &'static Method, arguments: &[Value]) -> JResult<Value> {
        self.call_with(method, None, arguments)
    }

    /// Runs the method that `receiver` selects for `method`, of a class or an interface.
    pub fn call_selected(
        &self,
        method: &'static Method,
        receiver: Obj,
        arguments: &[Value],
    ) -> JResult<Value> {
        self.call_with(self.select(receiver.class(), method)?, Some(receiver), arguments)
    }

    /// Initialises `class` and calls one of its static methods.
    pub fn call_static(
        &self,
        class: &'static Class,
        name: &str,
        descriptor: &str,
        arguments: &[Value],
    ) -> JResult<Value> {
        self.initialize(class)?;
        self.call(self.require_method(class, name, descriptor)?, arguments)
    }

    pub fn call_virtual(
        &self,
        receiver: Obj,
        name: &str,
        descriptor: &str,
        arguments: &[Value],
    ) -> JResult<Value> {
        self.call_with(self.require_method(receiver.class(), name, descriptor)?, Some(receiver), arguments)
    }

    /// Does what `new` and the constructor with that descriptor do.
    pub fn construct(&self, class: &'static Class, descriptor: &str, arguments: &[Value]) -> JResult<Obj> {
        let object = self.instantiate(class)?;
        let Some(constructor) = class.method("<init>", descriptor).filter(|found| found.class() == class)
        else {
            let parameters = rjvm_classfile::descriptor::external_parameters(descriptor.as_bytes());
            let message = format!("{class}: method 'void <init>({parameters})' not found");
            return Err(self.throw_new(names::NO_SUCH_METHOD_ERROR, message));
        };
        self.call_with(constructor, Some(object), arguments)?;
        Ok(object)
    }

    pub fn require_method(
        &self,
        class: &'static Class,
        name: &str,
        descriptor: &str,
    ) -> JResult<&'static Method> {
        class.method(name, descriptor).ok_or_else(|| {
            let method = Method::external_name_of(class, name.as_bytes(), descriptor.as_bytes());
            self.throw_new(names::NO_SUCH_METHOD_ERROR, format!("'{method}'"))
        })
    }

    fn call_with(
        &self,
        method: &'static Method,
        receiver: Option<Obj>,
        arguments: &[Value],
    ) -> JResult<Value> {
        let mut slots = SmallVec::<[u64; 12]>::new();
        for argument in receiver.map(Value::from).iter().chain(arguments) {
            slots.push(argument.to_slot());
            if matches!(argument, Value::Long(_) | Value::Double(_)) {
                slots.push(0);
            }
        }
        assert_eq!(slots.len(), method.argument_slots as usize, "the arguments do not fit {method:?}");
        // SAFETY: the values fit the descriptor, and no safepoint comes before the result has a handle.
        unsafe {
            self.call_with_slots(method, &slots).map(|result| self.value_of_slot(method.return_type, result))
        }
    }

    /// As [`Thread::call`], with the arguments and the result as a frame holds them.
    ///
    /// # Safety
    /// The slots fit the descriptor, and no safepoint has come since their references were read.
    #[inline]
    pub unsafe fn call_with_slots(&self, method: &'static Method, slots: &[u64]) -> JResult<u64> {
        self.check_native_stack()?;
        let result = self.vm().engine.call(self, method, slots);
        self.check_exception().map(|()| result)
    }
}
