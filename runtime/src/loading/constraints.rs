//! Loader constraints (JVMS 5.3.4): promises that some loaders mean one class by a name.

use foldhash::HashMap;

use super::Loader;
use crate::metadata::{address_of, at_address};
use crate::{Class, HeldSymbol, Symbol};

/// Loaders that must agree on a name. Loaders and classes are held by address.
struct Group {
    _name: HeldSymbol,
    /// The class, once one of the loaders has loaded it.
    class: Option<u32>,
    loaders: Vec<u32>,
}

/// Holds only what is still open: loaders that have both loaded a name need no entry. Classes are
/// recorded in their loaders under the lock that guards this.
#[derive(Default)]
pub(crate) struct Constraints {
    group_ids: HashMap<(u32, Symbol), usize>,
    groups: HashMap<usize, Group>,
    next_id: usize,
}

/// Whether two loaders could disagree on a class name. Only the JDK can define classes in `java`.
pub(crate) fn is_contestable(name: &[u8]) -> bool {
    !name.starts_with(b"java/")
}

impl Constraints {
    /// Binds two loaders to one class of that name; false if they already have different ones.
    pub fn impose(&mut self, name: Symbol, loaders: [&'static Loader; 2]) -> bool {
        let loaded = loaders.map(|loader| loader.loaded_class(name));
        if let [Some(first), Some(second)] = loaded {
            return first == second;
        }
        let mut ids = [0, 1].map(|side| self.group_id(name, loaders[side], loaded[side]));
        ids.sort_by_key(|id| self.groups[id].loaders.len());
        let [smaller, larger] = ids;
        let classes = ids.map(|id| self.groups[&id].class);
        if let [Some(first), Some(second)] = classes {
            return first == second;
        }
        if smaller != larger {
            let moved = self.groups.remove(&smaller).expect("each id has its group").loaders;
            self.group_ids.extend(moved.iter().map(|loader| ((*loader, name), larger)));
            let group = self.groups.get_mut(&larger).expect("each id has its group");
            group.class = classes[0].or(classes[1]);
            group.loaders.extend(moved);
        }
        true
    }

    fn group_id(&mut self, name: Symbol, loader: &Loader, loaded: Option<&Class>) -> usize {
        *self.group_ids.entry((address_of(loader), name)).or_insert_with(|| {
            self.next_id += 1;
            let group = Group {
                _name: HeldSymbol::of(name),
                class: loaded.map(Class::address),
                loaders: vec![address_of(loader)],
            };
            self.groups.insert(self.next_id, group);
            self.next_id
        })
    }

    /// Notes that `loader` is loading `class`, or gives the other class that it is bound to.
    pub fn admit(&mut self, loader: &Loader, class: &Class) -> Result<(), &'static Class> {
        let id = self.group_ids.get(&(address_of(loader), class.name));
        let Some(group) = id.and_then(|id| self.groups.get_mut(id)) else { return Ok(()) };
        match *group.class.get_or_insert(class.address()) {
            bound if bound == class.address() => Ok(()),
            // SAFETY: `forget_dead` drops the addresses of classes before they are freed.
            bound => Err(unsafe { at_address(bound) }),
        }
    }

    /// Drops the loaders that are about to be freed, their classes, and the groups that then bind no two.
    pub fn forget_dead(&mut self, is_dead: impl Fn(&Loader) -> bool) {
        // SAFETY: each call comes before anything that it finds dead is freed.
        let is_live = |loader: u32| !is_dead(unsafe { at_address(loader) });
        self.groups.retain(|_, group| {
            // SAFETY: as above.
            group.class.take_if(|class| is_dead(unsafe { at_address::<Class>(*class) }.loader));
            group.loaders.retain(|loader| is_live(*loader));
            group.loaders.len() > 1
        });
        self.group_ids.retain(|(loader, _), id| is_live(*loader) && self.groups.contains_key(id));
    }
}
