//! Casts, `instanceof`, and the check of a store to an array.

use rjvm_classfile::Kind;
use rjvm_runtime::metadata::DISPLAY_DEPTH;
use rjvm_runtime::{Class, ClassKind, KnownClass};

use super::{Outcomes, Parser};
use crate::emit::Live;
use crate::ir::*;
use crate::profile::Classes;
use crate::runtime::{Fault, Helper};

impl Parser<'_, '_, '_, '_> {
    /// What the bytecode has seen, without the classes that the object is known not to have.
    pub(super) fn classes_seen(&mut self, object: Value) -> Classes {
        let mut seen = self.source.profile.classes(self.bci);
        seen.recorded.retain(|(class, _)| {
            self.e.world.keep(class) && self.e.known_instance(object, class) != Some(false)
        });
        // A generated class would keep the code from being saved.
        let vm = self.e.world.thread.vm();
        if self.e.world.is_savable && !self.is_hot() {
            let generated = seen.recorded.extract_if(.., |(class, _)| !vm.may_save(class));
            seen.others = generated.fold(seen.others, |others, (_, count)| others.saturating_add(count));
        }
        seen
    }

    /// How likely the object is not null; `None` if it has been guarded to be so.
    fn guess_non_null(&mut self, object: Value, seen: &Classes) -> Live<Option<(Test, f32)>> {
        let test = self.e.is_non_null(object);
        if self.e.holds(test) || seen.nulls == 0 && seen.total() != 0 && self.may_guess(Reason::Null) {
            return self.guard(test, Reason::Null).map(|()| None);
        }
        Ok(Some((test, (seen.total() as f32 + 1.0) / (seen.total() as f32 + seen.nulls as f32 + 2.0))))
    }

    /// For an object that is not null. Where it has always had one class, that is cheaper to test for.
    fn instance_test(&mut self, object: Value, class: &'static Class, seen: &Classes) -> Live<Test> {
        let has_display = class.kind == ClassKind::Instance && (class.depth as usize) < DISPLAY_DEPTH;
        if self.e.known_instance(object, class).is_some() || Info::instance(class).is_exact {
            return Ok(self.e.is_instance(object, class));
        }
        match seen.recorded[..] {
            [(only, _)] if seen.others == 0 && self.may_guess(Reason::Class) => {
                let is_leaf = || only == class && !crate::jit().hierarchy().has_subclasses(class);
                if !has_display || is_leaf() {
                    let test = self.has_class(object, only);
                    self.guard(test, Reason::Class)?;
                }
            }
            _ => {}
        }
        if class.is_array() {
            self.require_loaded(class);
        }
        Ok(self.e.is_instance(object, class))
    }

    /// Array classes are made silently, so saved code must wait for them.
    pub(super) fn has_class(&mut self, object: Value, class: &'static Class) -> Test {
        if class.is_array() {
            self.require_loaded(class);
        }
        self.e.has_class(object, class)
    }

    /// The class of a type check. While that is unresolved, only null can pass.
    fn checked_class(&mut self, object: Value, index: u16) -> Live<Option<&'static Class>> {
        let class = self.e.world.resolve_class(self.method.class(), index);
        let is_null = self.e.is_non_null(object).negated();
        match class {
            None => {
                self.forget_resume_state();
                self.guard(is_null, Reason::Unresolved)?;
            }
            Some(class) if class.is_array() => drop(self.require_loaded(class)),
            Some(_) => {}
        }
        Ok(class.filter(|_| !self.e.holds(is_null)))
    }

    pub(super) fn check_cast(&mut self, index: u16) -> Live {
        let object = self.slots[self.top - 1];
        let Some(class) = self.checked_class(object, index)? else { return Ok(()) };
        let seen = self.classes_seen(object);
        if !self.may_guess(Reason::Fault) {
            // The exception's message names it.
            self.require_loaded(class);
        }
        self.cast(object, class, &seen, |parser, test| {
            let address = parser.e.address_of_class(class);
            parser.check(test, Fault::ClassCast, &[object, address])
        })
    }

    /// Has `check` deal with the test of an object that is not null.
    pub(super) fn cast(
        &mut self,
        object: Value,
        class: &'static Class,
        seen: &Classes,
        check: impl FnOnce(&mut Self, Test) -> Live,
    ) -> Live {
        if self.e.known_instance(object, class) == Some(true) {
            return Ok(());
        }
        let check = |parser: &mut Self| {
            let test = parser.instance_test(object, class, seen)?;
            check(parser, test).map(|()| Value::NONE)
        };
        self.resume_state();
        match self.guess_non_null(object, seen)? {
            Some(is_non_null) => self.either(is_non_null, check, |_| Ok(Value::NONE))?,
            None => check(self)?,
        };
        self.e.assume(object, Info::instance(class));
        Ok(())
    }

    pub(super) fn instance_of(&mut self, index: u16) -> Live {
        let object = self.pop(Kind::Reference);
        let Some(class) = self.checked_class(object, index)? else {
            let zero = self.e.int(0);
            self.push(zero);
            return Ok(());
        };
        let seen = self.classes_seen(object);
        let outcomes = self.test_instance(object, class, &seen)?;
        self.continue_with(outcomes)
    }

    pub(super) fn test_instance(
        &mut self,
        object: Value,
        class: &'static Class,
        seen: &Classes,
    ) -> Live<Outcomes> {
        let (non_null, null) = match self.guess_non_null(object, seen)? {
            Some((test, probability)) => self.e.branch(test, probability),
            None => (Some(self.e.suspend()), None),
        };
        let mut outcomes = Vec::new();
        self.outcome_of(non_null, &mut outcomes, |parser| {
            let test = parser.instance_test(object, class, seen)?;
            Ok(parser.e.flag(test))
        });
        self.outcome_of(null, &mut outcomes, |parser| Ok(parser.e.int(0)));
        Ok(outcomes)
    }

    pub(super) fn check_store(&mut self, array: Value, value: Value) -> Live {
        let is_non_null = self.e.is_non_null(value);
        let is_own_element = matches!(self.e.graph[value].op, Op::Load(Place::Element(_)))
            && self.e.graph[value].args[0] == array;
        if is_own_element || self.e.holds(is_non_null.negated()) {
            return Ok(());
        }
        // Most arrays have just the type that they are declared with.
        let objects = KnownClass::Object.get().and_then(Class::existing_array_class);
        let declared = self.e.info(array).class.filter(|class| class.is_array()).or(objects);
        if let Some(declared) =
            declared.filter(|_| self.e.exact_class(array).is_none() && self.may_guess(Reason::Class))
        {
            let test = self.has_class(array, declared);
            self.guard(test, Reason::Class)?;
        }
        let component = self.e.exact_class(array).and_then(|class| class.component);
        if component.is_some_and(|component| self.e.known_instance(value, component) == Some(true)) {
            return Ok(());
        }
        self.resume_state();
        let check = |parser: &mut Self| {
            let test = match component {
                Some(component) => parser.e.is_instance(value, component),
                None => parser.fits_component(array, value)?,
            };
            parser.check(test, Fault::ArrayStore, &[value]).map(|()| Value::NONE)
        };
        self.either((is_non_null, 0.9), check, |_| Ok(Value::NONE)).map(drop)
    }

    fn fits_component(&mut self, array: Value, value: Value) -> Live<Test> {
        let (array, value) = (self.e.class_index(array), self.e.class_index(value));
        let component = self.e.pure(Op::ComponentIndex, Type::Int, &[array]);
        let search = |parser: &mut Self| {
            Ok(parser.e.append(
                Op::Leaf(Helper::IsSubtypeByIndex),
                Type::Int,
                &[value, component],
                Value::NONE,
                Info::ANY,
            ))
        };
        let fits =
            self.either((Test::new(Cond::EQ, value, component), 0.5), |parser| Ok(parser.e.int(1)), search)?;
        Ok(self.e.is_true(fits))
    }
}
