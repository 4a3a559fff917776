//! The bytecode verifier (JVMS 4.10), with HotSpot's verdicts, messages and class loading.
//!
//! Classes of version 50 and later are checked against their stack maps (`checking`). Older ones,
//! and those of version 50 that fail, have their types inferred (`inference`). Both apply the
//! transfer function of [`analysis`](crate::analysis) to the same domain of types (`rules`).

mod checking;
mod inference;
mod operands;
mod rejection;
mod rules;
mod stack_map;
mod subtyping;
mod types;

use crate::format::since;
use crate::{Access, ClassFile, Code, MemberRef};
use rules::Verifier;

/// A class could not be loaded. The implementation of [`Hierarchy`] keeps the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadFailed;

/// What the verifier asks about other classes. A name is the internal name of a class or interface,
/// and is loaded by the defining loader of the class being verified.
pub trait Hierarchy {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, LoadFailed>;

    /// Whether `name` is `ancestor` or extends it.
    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, LoadFailed>;

    /// The name of the nearest class that two classes both are or extend.
    fn common_superclass(&mut self, first: &[u8], second: &[u8]) -> Result<Vec<u8>, LoadFailed>;

    /// Whether the class being verified has a superclass of this name. Loads nothing.
    fn has_superclass(&mut self, name: &[u8]) -> bool;

    /// Whether `member`, looked up from the superclass `class`, is protected and is declared outside
    /// the run-time package of the class being verified.
    fn is_protected_elsewhere(&mut self, class: &[u8], member: &MemberRef) -> Result<bool, LoadFailed>;
}

/// Why a class fails verification.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    /// The VM throws `java.lang.VerifyError`.
    #[error("{0}")]
    Verify(String),
    /// The VM throws `java.lang.ClassFormatError`.
    #[error("{0}")]
    Format(String),
    /// The VM throws what [`Hierarchy`] met.
    #[error("a class that verification needs could not be loaded")]
    Load,
}

/// Verifies every method of a class that has passed its format checks.
pub fn verify(class: &ClassFile, hierarchy: &mut dyn Hierarchy) -> Result<(), VerifyError> {
    if class.major_version < since::JAVA_6 {
        return verify_methods(class, hierarchy, true);
    }
    match verify_methods(class, hierarchy, false) {
        Err(first @ (VerifyError::Verify(_) | VerifyError::Format(_)))
            if class.major_version == since::JAVA_6 =>
        {
            verify_methods(class, hierarchy, true)
                .map_err(|second| if second == VerifyError::Load { second } else { first })
        }
        verdict => verdict,
    }
}

fn verify_methods(class: &ClassFile, hierarchy: &mut dyn Hierarchy, infer: bool) -> Result<(), VerifyError> {
    let pool = class.pool();
    let mut verifier = Verifier::new(class, hierarchy, infer);
    for method in &class.methods {
        let Some(code) = method.attributes.find(pool, "Code").and_then(Code::parse) else { continue };
        verifier.method = rules::Method {
            name: pool.utf8(method.name).unwrap_or_default(),
            descriptor: pool.utf8(method.descriptor).unwrap_or_default(),
            is_static: class.method_access(method).contains(Access::STATIC),
            code,
            bci: 0,
        };
        let verdict = if infer { verifier.infer_types() } else { verifier.check_types() };
        verdict.map_err(|rejection| verifier.explain(rejection))?;
    }
    Ok(())
}
