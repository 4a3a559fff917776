//! Clearing references beside the program, when a marking has found too many for one pause.
//!
//! Their referents died together, when the marking ended: from then on the barrier reads each as null.
//! It tells by the marks, so no region is swept until every reference here has been looked at.

use std::sync::Mutex;

use super::references;
use crate::sync::Lock;
use crate::{Ref, space};

/// References that are not final, and whose referents are small or null.
pub(super) struct Clearance(pub Mutex<Vec<Ref>>);

impl Clearance {
    /// Looks at up to `budget` references, and tells whether there were any.
    pub fn step(&self, budget: usize) -> bool {
        let mut waiting = self.0.locked();
        let (any, rest) = (!waiting.is_empty(), waiting.len().saturating_sub(budget));
        for reference in waiting.drain(rest..) {
            let fields = reference.layout().reference_fields();
            if space::is_condemned(reference.slot(fields.referent).get()) {
                references::clear(reference, &fields);
            }
        }
        any
    }
}
