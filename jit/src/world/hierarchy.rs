//! The subclasses of each class. Nothing is kept until the compiler first asks.

use foldhash::{HashMap, HashSet};
use rjvm_gc::classes;
use rjvm_runtime::{Class, Method};

use crate::ir::Meta;

/// A search through more subclasses than this is given up.
const MOST_SUBCLASSES: usize = 200;

/// The assumption that every instance of `class` selects `target` for `method`.
#[derive(Clone, Copy)]
pub struct OnlyTarget {
    pub class: &'static Class,
    pub method: &'static Method,
    /// `None` while saved code waits for the target's class.
    pub target: Option<&'static Method>,
}

impl OnlyTarget {
    /// For `class` or one of its subclasses.
    pub fn holds_for(self, subclass: &'static Class) -> bool {
        subclass.is_abstract() || self.target.is_some() && subclass.try_select(self.method) == self.target
    }
}

/// Valid until the next safepoint.
pub fn loaded_classes() -> impl Iterator<Item = &'static Class> {
    // A class is complete once it has a mirror.
    let indices = (1..crate::jit().vm.heap.class_count()).filter(|&index| !classes::mirror(index).is_null());
    // SAFETY: only a registered class has a mirror.
    indices.map(|index| unsafe { Class::with_index(index) })
}

#[derive(Default)]
pub struct Hierarchy {
    subclasses: HashMap<Meta<Class>, Vec<&'static Class>>,
    known: HashSet<Meta<Class>>,
}

impl Hierarchy {
    /// Of the classes that exist. The caller is in the VM, and reports each class defined from now on.
    pub fn of_loaded_classes() -> Self {
        let mut hierarchy = Self::default();
        loaded_classes().for_each(|class| hierarchy.add(class));
        hierarchy
    }

    pub fn add(&mut self, class: &'static Class) {
        if let Some(parent) = class.super_class.filter(|parent| parent.super_class.is_some())
            && self.known.insert(Meta(class))
        {
            self.subclasses.entry(Meta(parent)).or_default().push(class);
        }
    }

    pub fn remove(&mut self, dead: &HashSet<Meta<Class>>) {
        self.known.retain(|class| !dead.contains(class));
        self.subclasses.retain(|class, subclasses| {
            subclasses.retain(|subclass| !dead.contains(&Meta(subclass)));
            !dead.contains(class)
        });
    }

    pub fn has_subclasses(&self, class: &'static Class) -> bool {
        class.super_class.is_none()
            || self.subclasses.get(&Meta(class)).is_some_and(|found| !found.is_empty())
    }

    /// The class and all below it; `None` if those are not kept track of, or too many.
    fn family(&self, class: &'static Class) -> Option<Vec<&'static Class>> {
        class.super_class.filter(|_| !class.is_interface() && !class.is_array())?;
        let (mut family, mut next) = (vec![class], 0);
        while let Some(&member) = family.get(next) {
            family.extend(self.subclasses.get(&Meta(member)).into_iter().flatten());
            next += 1;
            (family.len() <= MOST_SUBCLASSES).then_some(())?;
        }
        Some(family)
    }

    pub fn only_target(&self, class: &'static Class, method: &'static Method) -> Option<&'static Method> {
        let family = self.family(class)?;
        let target = family.iter().find(|member| !member.is_abstract())?.try_select(method)?;
        family
            .iter()
            .all(|member| OnlyTarget { class, method, target: Some(target) }.holds_for(member))
            .then_some(target)
    }

    pub fn confirms(&self, assumption: OnlyTarget) -> bool {
        self.family(assumption.class)
            .is_some_and(|family| family.iter().all(|member| assumption.holds_for(member)))
    }
}
