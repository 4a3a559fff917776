//! Choosing a method for a call's arguments, and calling it with every type checked.

use rjvm_classfile::{Access, descriptor};
use rjvm_runtime::{Class, JResult, Method, Obj, Thread, Thrown, Value};

use super::FromJava;
use super::convert::{Conversion, MOST_ARGUMENTS, Typed, from_slot};

/// A method whose parameters' classes have been loaded.
#[derive(Clone, Debug)]
pub struct Target {
    pub method: &'static Method,
    parameters: Vec<&'static Class>,
}

impl Target {
    pub fn new(thread: &Thread, method: &'static Method) -> JResult<Target> {
        let load = |parameter| thread.load_type(method.class().loader, parameter);
        Ok(Target {
            method,
            parameters: descriptor::parameters(method.descriptor.bytes())
                .map(load)
                .collect::<JResult<_>>()?,
        })
    }

    /// The overload that javac would choose for these values: a public one if possible, then one that
    /// needs no boxing, then the most specific.
    pub fn choose(
        thread: &Thread,
        class: &'static Class,
        name: &str,
        is_static: bool,
        arguments: &[Typed],
    ) -> JResult<Target> {
        let inherited = class.ancestry().chain(class.all_interfaces().filter(|_| !is_static));
        let owners = inherited.take(if name == "<init>" { 1 } else { usize::MAX });
        let candidates = owners.flat_map(|owner| owner.methods).filter(|method| {
            method.name.is(name)
                && method.is_static() == is_static
                && method.parameter_types().count() == arguments.len()
        });
        let mut best: Option<((bool, Conversion), Target)> = None;
        for method in candidates.filter(|method| !method.is_initializer() || method.is_constructor()) {
            let target = Target::new(thread, method)?;
            let Some(conversion) = thread.scope(|| target.conversion(thread, arguments))? else { continue };
            let rank = (!method.access.contains(Access::PUBLIC), conversion);
            if best.as_ref().is_none_or(|(old_rank, old)| {
                rank < *old_rank || rank == *old_rank && target.is_narrower(old)
            }) {
                best = Some((rank, target));
            }
        }
        best.map(|(_, target)| target).ok_or_else(|| {
            let types: Vec<_> = arguments.iter().map(|argument| argument.type_name()).collect();
            let kind = if is_static { "static " } else { "" };
            thread.throw_new(
                "java/lang/NoSuchMethodError",
                format!("{kind}{class}.{name}({})", types.join(", ")),
            )
        })
    }

    /// The least preferred conversion that the arguments need, if they all fit.
    fn conversion(&self, thread: &Thread, arguments: &[Typed]) -> JResult<Option<Conversion>> {
        arguments.iter().zip(&self.parameters).try_fold(
            Some(Conversion::Widening),
            |worst, (argument, parameter)| {
                Ok(worst
                    .zip(argument.conversion(thread, parameter)?)
                    .map(|(worst, (needed, _))| worst.max(needed)))
            },
        )
    }

    fn is_narrower(&self, other: &Target) -> bool {
        self.parameters != other.parameters
            && self.parameters.iter().zip(&other.parameters).all(|(ours, theirs)| match ours.is_primitive() {
                true => Typed(ours.basic_type, Value::of_primitive_slot(ours.basic_type, 0))
                    .widen(theirs.basic_type)
                    .is_some(),
                false => ours.is_subtype_of(theirs),
            })
    }

    /// A receiver must be an instance of the method's class, and selects the method.
    #[inline(always)]
    pub fn call<R: FromJava>(
        &self,
        thread: &Thread,
        receiver: Option<Obj>,
        arguments: &mut [Typed],
    ) -> JResult<R> {
        if arguments.len() != self.parameters.len() {
            return Err(self.wrong_count(thread));
        }
        let method = match receiver {
            Some(_) if self.method.is_constructor() => self.method,
            Some(receiver) => thread.select(receiver.class(), self.method)?,
            None => thread.initialize(self.method.class()).map(|()| self.method)?,
        };
        for (argument, parameter) in arguments.iter_mut().zip(&self.parameters) {
            argument.1 = argument.convert(thread, parameter)?;
        }
        // Boxing may collect, so references are read only now.
        let mut slots = [0; 1 + 2 * MOST_ARGUMENTS];
        slots[0] = Value::from(receiver).to_slot();
        let mut count = usize::from(receiver.is_some());
        for Typed(_, value) in arguments {
            slots[count] = value.to_slot();
            count += 1 + usize::from(matches!(value, Value::Long(_) | Value::Double(_)));
        }
        // SAFETY: each argument was converted to its parameter's type.
        unsafe { from_slot(thread, method.return_type, thread.call_with_slots(method, &slots[..count])?) }
    }

    #[cold]
    fn wrong_count(&self, thread: &Thread) -> Thrown {
        let message = format!("wrong number of arguments for {}", self.method.external_name());
        thread.throw_new("java/lang/IllegalArgumentException", message)
    }
}
