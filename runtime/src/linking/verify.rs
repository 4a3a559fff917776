//! Running the bytecode verifier on a loaded class.

use rjvm_classfile::verifier::{self, Hierarchy, LoadFailed, VerifyError};
use rjvm_classfile::{Access, ClassFile, MemberKind, MemberRef};

use crate::exception::names;
use crate::{Change, Class, JResult, Symbol, Thread, Thrown};

/// The classes as the one being verified sees them. A failure to load leaves its exception pending.
struct View<'a> {
    thread: &'a Thread,
    class: &'static Class,
}

impl View<'_> {
    fn load(&self, name: &[u8]) -> Result<&'static Class, LoadFailed> {
        // A hidden class cannot be loaded by the name that it calls itself.
        if self.class.pool.class_name(self.class.this_class) == Some(name) {
            return Ok(self.class);
        }
        self.thread.load_class(self.class.loader, Symbol::new(name)).map_err(|_| LoadFailed)
    }
}

impl Hierarchy for View<'_> {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, LoadFailed> {
        Ok(self.load(name)?.is_interface())
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, LoadFailed> {
        let ancestor = self.load(ancestor)?;
        Ok(self.load(name)?.is_subtype_of(ancestor))
    }

    fn common_superclass(&mut self, first: &[u8], second: &[u8]) -> Result<Vec<u8>, LoadFailed> {
        let (first, second) = (self.load(first)?, self.load(second)?);
        let common = first.ancestry().find(|class| second.is_subtype_of(class)).unwrap_or(first);
        Ok(common.pool.class_name(common.this_class).unwrap_or_default().to_vec())
    }

    fn has_superclass(&self, name: &[u8]) -> bool {
        self.class.ancestry().skip(1).any(|ancestor| ancestor.name.bytes() == name)
    }

    fn is_protected_elsewhere(&mut self, class: &[u8], member: &MemberRef) -> Result<bool, LoadFailed> {
        let named = self.load(class)?;
        let found = Symbol::existing(member.name).zip(Symbol::existing(member.descriptor)).and_then(
            |(name, descriptor)| match member.kind {
                MemberKind::Field => named.lookup_field(name, descriptor).map(|it| (it.access, it.class())),
                _ => named.lookup_method(name, descriptor).map(|it| (it.access, it.class())),
            },
        );
        Ok(found.is_some_and(|(access, holder)| {
            access.contains(Access::PROTECTED) && !self.class.shares_package_with(holder)
        }))
    }
}

impl Thread {
    pub(super) fn verify(&self, class: &'static Class) -> JResult<()> {
        log::trace!("verifying {class}");
        let file = ClassFile::reassemble((class.minor_version, class.major_version), class.pool, class.body)
            .expect("the class was made from these bytes");
        verifier::verify(&file, &mut View { thread: self, class }).map_err(|error| match error {
            VerifyError::Verify(message) if !self.vm().has(Change::VerifierSpelling) => {
                self.throw_new(names::VERIFY_ERROR, message.replace("find uninitialized", "find unitialized"))
            }
            VerifyError::Verify(message) => self.throw_new(names::VERIFY_ERROR, message),
            VerifyError::Format(message) => self.throw_new(names::CLASS_FORMAT_ERROR, message),
            VerifyError::Load => Thrown,
        })?;
        // The verifier has loaded every other class that is caught. Asking the loader only when the heap is
        // full would keep `Throwable` from catching that error.
        let handlers =
            class.methods.iter().filter_map(|method| method.code()).flat_map(|code| code.handlers());
        let mut caught = handlers.map(|handler| handler.catch_type);
        let throwable = caught.find(|&index| class.pool.class_name(index) == Some(b"java/lang/Throwable"));
        throwable.map_or(Ok(()), |index| self.resolve_class(class, index).map(drop))
    }
}
