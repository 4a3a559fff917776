//! Which combinations of access flags are legal. Bits without a meaning are ignored.

use super::{Checked, Checker, since};
use crate::{Access as A, FormatError, mutf8};

const VISIBILITY: A = A::PUBLIC.union(A::PRIVATE).union(A::PROTECTED);

impl Checker<'_> {
    fn in_interface(&self) -> bool {
        self.class.access.contains(A::INTERFACE)
    }

    /// `flags` from Java 5 on, and nothing before.
    fn since_java_5(&self, flags: A) -> A {
        if self.version >= since::JAVA_5 { flags } else { A::empty() }
    }

    pub(super) fn refuse_module(&self, flags: A) -> Checked {
        if flags.contains(A::MODULE) && self.version >= since::JAVA_9 {
            let error = FormatError::around("", " is not a class because access_flag ACC_MODULE is set");
            return Err(error.thrown_as("java/lang/NoClassDefFoundError"));
        }
        Ok(())
    }

    /// Checks the flags of the class itself, or of a row of `InnerClasses`.
    pub(super) fn class_modifiers(&self, flags: A, is_inner: bool) -> Checked {
        self.refuse_module(flags)?;
        let mut flags = flags - (A::VOLATILE | A::TRANSIENT | A::NATIVE | A::STRICT | A::MODULE);
        if !is_inner {
            flags -= A::PRIVATE | A::PROTECTED | A::STATIC;
        }
        if flags.contains(A::INTERFACE) && self.version < since::JAVA_6 {
            flags |= A::ABSTRACT;
        }
        let illegal = flags.contains(A::ABSTRACT | A::FINAL)
            || if flags.contains(A::INTERFACE) {
                !flags.contains(A::ABSTRACT) || flags.intersects(self.since_java_5(A::SUPER | A::ENUM))
            } else {
                flags.intersects(self.since_java_5(A::ANNOTATION))
            };
        if illegal { refuse("Illegal class modifiers", ":", flags) } else { Ok(()) }
    }

    pub(super) fn field_modifiers(&self, flags: A) -> Checked {
        let flags = flags
            - (A::SUPER | A::NATIVE | A::INTERFACE | A::ABSTRACT | A::STRICT | A::ANNOTATION | A::MODULE);
        let illegal = has_two_visibilities(flags)
            || flags.contains(A::FINAL | A::VOLATILE)
            || self.in_interface()
                && (!flags.contains(A::PUBLIC | A::STATIC | A::FINAL)
                    || flags.intersects(A::TRANSIENT | self.since_java_5(A::ENUM)));
        if illegal { refuse("Illegal field modifiers", ":", flags) } else { Ok(()) }
    }

    pub(super) fn method_modifiers(&self, flags: A, name: &[u8]) -> Checked {
        let mut forbidden = A::empty();
        let mut required = A::empty();
        if flags.contains(A::ABSTRACT) {
            let strict = if self.version < since::JAVA_17 { A::STRICT } else { A::empty() };
            forbidden = A::FINAL | A::NATIVE | A::STATIC | self.since_java_5(A::SYNCHRONIZED | strict);
            forbidden.set(A::PRIVATE, !self.in_interface() || self.version >= since::JAVA_5);
        }
        if !self.in_interface() {
            if name == b"<init>" {
                forbidden = A::STATIC | A::FINAL | A::SYNCHRONIZED | A::NATIVE | A::ABSTRACT;
                forbidden |= self.since_java_5(A::BRIDGE);
            }
        } else if self.version >= since::JAVA_8 {
            forbidden |= A::NATIVE | A::PROTECTED | A::FINAL | A::SYNCHRONIZED;
            required.set(A::PUBLIC, !flags.contains(A::PRIVATE));
        } else {
            required = A::PUBLIC | A::ABSTRACT;
        }
        let illegal = flags.intersects(forbidden)
            || !flags.contains(required)
            || has_two_visibilities(flags) && (!self.in_interface() || self.version >= since::JAVA_5);
        if illegal {
            refuse(&format!("Method {}", mutf8::to_string(name)), " has illegal modifiers:", flags)
        } else {
            Ok(())
        }
    }
}

fn has_two_visibilities(flags: A) -> bool {
    (flags & VISIBILITY).bits().count_ones() > 1
}

fn refuse(head: &str, tail: &str, flags: A) -> Checked {
    Err(FormatError::around(format_args!("{head} in class "), format_args!("{tail} 0x{:X}", flags.bits())))
}
