//! Running the bytecode verifier on a loaded class, or reusing an earlier run's verdict.
//!
//! A verdict depends only on the class file and on the answers to the verifier's questions about other
//! classes. Asking them again, in the same order, also loads the classes that verifying would.

use foldhash::HashSet;
use rjvm_classfile::verifier::{self, Hierarchy, LoadFailed, VerifyError};
use rjvm_classfile::{Access, ClassFile, MemberKind, MemberRef};
use serde::{Deserialize, Serialize};

use crate::exception::names;
use crate::loading::Derived;
use crate::{Change, Class, JResult, Symbol, Thread, Thrown};

/// What [`Hierarchy`] is asked, of classes by their names.
#[derive(Clone, Copy, Hash, PartialEq, Eq, Serialize, Deserialize)]
enum Question<'a> {
    IsInterface(&'a [u8]),
    IsSubclass { name: &'a [u8], ancestor: &'a [u8] },
    IsCommonSuperclass { first: &'a [u8], second: &'a [u8], common: &'a [u8] },
    HasSuperclass(&'a [u8]),
    IsProtectedElsewhere { class: &'a [u8], is_field: bool, name: &'a [u8], descriptor: &'a [u8] },
}

/// The first byte of a record, which makes it differ from that of a class whose format alone was checked.
const VERIFIED: u8 = 1;

/// The classes as the one being verified sees them. A failure to load leaves its exception pending.
struct View<'a> {
    thread: &'a Thread,
    class: &'static Class,
    /// Each different question with its answer, if a record is wanted.
    record: Option<(Vec<u8>, HashSet<Vec<u8>>)>,
}

impl View<'_> {
    fn load(&self, name: &[u8]) -> Result<&'static Class, LoadFailed> {
        // A hidden class cannot be loaded by the name that it calls itself.
        if self.class.pool.class_name(self.class.this_class) == Some(name) {
            return Ok(self.class);
        }
        self.thread.load_class_named(self.class.loader, name).map_err(|_| LoadFailed)
    }

    fn common_name(&self, first: &[u8], second: &[u8]) -> Result<&'static [u8], LoadFailed> {
        let (first, second) = (self.load(first)?, self.load(second)?);
        let common = first.ancestry().find(|class| second.is_subtype_of(class)).unwrap_or(first);
        Ok(common.pool.class_name(common.this_class).unwrap_or_default())
    }

    fn answer(&self, question: Question) -> Result<bool, LoadFailed> {
        Ok(match question {
            Question::IsInterface(name) => self.load(name)?.is_interface(),
            Question::IsSubclass { name, ancestor } => {
                let ancestor = self.load(ancestor)?;
                self.load(name)?.is_subtype_of(ancestor)
            }
            Question::IsCommonSuperclass { first, second, common } => {
                self.common_name(first, second)? == common
            }
            Question::HasSuperclass(name) => {
                self.class.ancestry().skip(1).any(|ancestor| ancestor.name.bytes() == name)
            }
            Question::IsProtectedElsewhere { class, is_field, name, descriptor } => {
                let named = self.load(class)?;
                let look_up = |(name, descriptor)| match is_field {
                    true => named.lookup_field(name, descriptor).map(|it| (it.access, it.class())),
                    false => named.lookup_method(name, descriptor).map(|it| (it.access, it.class())),
                };
                let found = Symbol::existing(name).zip(Symbol::existing(descriptor)).and_then(look_up);
                found.is_some_and(|(access, holder)| {
                    access.contains(Access::PROTECTED) && !self.class.shares_package_with(holder)
                })
            }
        })
    }

    fn ask(&mut self, question: Question) -> Result<bool, LoadFailed> {
        let answer = self.answer(question)?;
        if let Some((record, seen)) = &mut self.record {
            let entry = postcard::to_stdvec(&(question, answer)).expect("it is plain data");
            if !seen.contains(&entry) {
                record.extend(&entry);
                seen.insert(entry);
            }
        }
        Ok(answer)
    }

    /// Whether every answer in a record is still the same.
    fn confirms(&self, record: &[u8]) -> Result<bool, LoadFailed> {
        let Some(mut rest) = record.strip_prefix(&[VERIFIED]) else { return Ok(false) };
        while let Ok(((question, answer), after)) = postcard::take_from_bytes::<(Question, bool)>(rest) {
            if self.answer(question)? != answer {
                return Ok(false);
            }
            rest = after;
        }
        Ok(rest.is_empty())
    }
}

impl Hierarchy for View<'_> {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, LoadFailed> {
        self.ask(Question::IsInterface(name))
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, LoadFailed> {
        self.ask(Question::IsSubclass { name, ancestor })
    }

    fn common_superclass(&mut self, first: &[u8], second: &[u8]) -> Result<Vec<u8>, LoadFailed> {
        let common = self.common_name(first, second)?;
        self.ask(Question::IsCommonSuperclass { first, second, common }).map(|_| common.to_vec())
    }

    fn has_superclass(&mut self, name: &[u8]) -> bool {
        self.ask(Question::HasSuperclass(name)) == Ok(true)
    }

    fn is_protected_elsewhere(&mut self, class: &[u8], member: &MemberRef) -> Result<bool, LoadFailed> {
        let MemberRef { kind, name, descriptor, .. } = *member;
        self.ask(Question::IsProtectedElsewhere {
            class,
            is_field: kind == MemberKind::Field,
            name,
            descriptor,
        })
    }
}

impl Thread {
    pub(super) fn verify(&self, class: &'static Class) -> JResult<()> {
        let (vm, mut view) = (self.vm(), View { thread: self, class, record: None });
        let saved = vm.saved_record(class, Derived::Checks).unwrap_or_default();
        if !view.confirms(&saved).map_err(|_| Thrown)? {
            view.record = vm.collects_records(class).then(|| (vec![VERIFIED], HashSet::default()));
            self.run_verifier(&mut view)?;
            vm.add_record(class, Derived::Checks, class.body.len(), || view.record.unwrap_or_default().0);
        }
        // The verifier has loaded every other class that is caught. Asking the loader only when the heap is
        // full would keep `Throwable` from catching that error.
        let handlers =
            class.methods.iter().filter_map(|method| method.code()).flat_map(|code| code.handlers());
        let mut caught = handlers.map(|handler| handler.catch_type);
        let throwable = caught.find(|&index| class.pool.class_name(index) == Some(b"java/lang/Throwable"));
        throwable.map_or(Ok(()), |index| self.resolve_class(class, index).map(drop))
    }

    fn run_verifier(&self, view: &mut View) -> JResult<()> {
        let class = view.class;
        log::trace!("verifying {class}");
        let file = ClassFile::reassemble((class.minor_version, class.major_version), class.pool, class.body)
            .expect("the class was made from these bytes");
        verifier::verify(&file, view).map_err(|error| match error {
            VerifyError::Verify(message) if !self.vm().has(Change::VerifierSpelling) => {
                self.throw_new(names::VERIFY_ERROR, message.replace("find uninitialized", "find unitialized"))
            }
            VerifyError::Verify(message) => self.throw_new(names::VERIFY_ERROR, message),
            VerifyError::Format(message) => self.throw_new(names::CLASS_FORMAT_ERROR, message),
            VerifyError::Load => Thrown,
        })
    }
}
