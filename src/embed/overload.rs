//! Choosing a method for a call's arguments, and calling it with every type checked.

use rjvm_classfile::{Access, descriptor};
use rjvm_runtime::{Class, JResult, Method, Obj, Thread, Thrown, Value};

use super::FromJava;
use super::convert::{Conversion, MOST_ARGUMENTS, Typed, from_slot, new_array};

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

    /// Calls the overload that javac would choose for these values: a public one if possible, then one that
    /// needs no packing into an array, then no boxing, then the most specific.
    pub fn call_named<R: FromJava>(
        thread: &Thread,
        class: &'static Class,
        name: &str,
        receiver: Option<Obj>,
        arguments: &mut [Typed],
    ) -> JResult<R> {
        let inherited = class.ancestry().chain(class.all_interfaces().filter(|_| receiver.is_some()));
        let owners = inherited.take(if name == "<init>" { 1 } else { usize::MAX });
        let methods = owners.flat_map(|owner| owner.methods).filter(|method| {
            method.name.is(name)
                && method.is_static() == receiver.is_none()
                && (!method.is_initializer() || method.is_constructor())
        });
        let mut best: Option<Candidate> = None;
        for (method, packs) in methods.flat_map(|method| [(method, false), (method, true)]) {
            if let Some(candidate) = thread.scope(|| Candidate::new(thread, method, packs, arguments))?
                && best.as_ref().is_none_or(|old| candidate.beats(old))
            {
                best = Some(candidate);
            }
        }
        let Some(Candidate { target, packed, .. }) = best else {
            let types: Vec<_> = arguments.iter().map(|argument| argument.type_name()).collect();
            let kind = if receiver.is_none() { "static " } else { "" };
            let message = format!("{kind}{class}.{name}({})", types.join(", "));
            return Err(thread.throw_new("java/lang/NoSuchMethodError", message));
        };
        let Some(component) = packed else { return target.call(thread, receiver, arguments) };
        let (fixed, rest) = arguments.split_at(target.parameters.len() - 1);
        let array = new_array(thread, component, rest.iter().map(|&argument| Ok(argument)))?;
        target.call(thread, receiver, &mut [fixed, &[Typed::reference(array)]].concat())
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
            if !argument.is_exactly(parameter) {
                argument.1 = argument.convert(thread, parameter)?;
            }
        }
        // Boxing may collect, so references are read only now.
        // A receiver, and an array of no further arguments, come on top of the tuple.
        let mut slots = [0; 2 + 2 * MOST_ARGUMENTS];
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

/// A method that takes a call's arguments.
struct Candidate {
    target: Target,
    /// The component of the array into which the last arguments must be packed.
    packed: Option<&'static Class>,
    /// What each argument is converted to.
    classes: Vec<&'static Class>,
    /// The lower the better.
    rank: (bool, bool, Conversion),
}

impl Candidate {
    fn new(
        thread: &Thread,
        method: &'static Method,
        packs: bool,
        arguments: &[Typed],
    ) -> JResult<Option<Candidate>> {
        let count = method.parameter_types().count();
        let count_fits = match packs {
            true => method.access.contains(Access::VARARGS) && count <= arguments.len() + 1,
            false => count == arguments.len(),
        };
        if !count_fits {
            return Ok(None);
        }
        let target = Target::new(thread, method)?;
        let packed = target.parameters.last().and_then(|last| last.component).filter(|_| packs);
        let fixed = target.parameters[..count - usize::from(packed.is_some())].iter().copied();
        let classes: Vec<_> = fixed.chain(packed.into_iter().cycle()).take(arguments.len()).collect();
        let mut worst = Conversion::Widening;
        for (argument, class) in arguments.iter().zip(&classes) {
            let Some((needed, _)) = argument.conversion(thread, class)? else { return Ok(None) };
            worst = worst.max(needed);
        }
        let rank = (!method.access.contains(Access::PUBLIC), packs, worst);
        Ok((packed.is_some() == packs).then_some(Candidate { target, packed, classes, rank }))
    }

    fn beats(&self, other: &Candidate) -> bool {
        let is_within = |(ours, theirs): (&&Class, &&Class)| match ours.is_primitive() {
            true => ours.basic_type.widens_to(theirs.basic_type),
            false => ours.is_subtype_of(theirs),
        };
        let is_narrower =
            || self.classes != other.classes && self.classes.iter().zip(&other.classes).all(is_within);
        self.rank < other.rank || self.rank == other.rank && is_narrower()
    }
}

/// The one of `methods` that `wanted` names. That may go on with the start of a descriptor, as in `append(C)`.
/// Of those with one descriptor, the first overrides the rest.
pub fn single(
    thread: &Thread,
    owner: &Class,
    wanted: &str,
    methods: impl Iterator<Item = &'static Method>,
) -> JResult<&'static Method> {
    let (name, start) = wanted.split_at(wanted.find('(').unwrap_or(wanted.len()));
    let mut named = methods.filter(|method| {
        method.name.is(name)
            && method.descriptor.starts_with(start.as_bytes())
            && !method.access.contains(Access::SYNTHETIC)
    });
    let first = named.next();
    let message =
        match (first, named.find(|other| first.is_some_and(|first| first.descriptor != other.descriptor))) {
            (Some(only), None) => return Ok(only),
            (Some(first), Some(other)) => {
                format!("{owner}.{wanted} may be {name}{} or {name}{}", first.descriptor, other.descriptor)
            }
            (None, _) => format!("{owner} has no {wanted} that the closure can implement"),
        };
    Err(thread.throw_new("java/lang/NoSuchMethodError", message))
}
