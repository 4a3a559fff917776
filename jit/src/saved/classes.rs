//! How saved code names classes, and which classes those are in this run.
//!
//! While only one class has a name, every resolution of the name gives that class, whichever loader asks. So a
//! class is bound by its name, checked by its fingerprint, and given up once a second class has the name.

use foldhash::{HashMap, HashSet};
use rjvm_classfile::BasicType;
use rjvm_gc::classes;
use rjvm_runtime::Class;
use rjvm_runtime::metadata::at_address;
use serde::{Deserialize, Serialize};

use crate::code::Code;
use crate::ir::Meta;

/// Loaders that live as long as the VM are told apart from the others.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoaderKind {
    Bootstrap,
    Permanent,
    Custom,
}

impl LoaderKind {
    fn of(class: &Class) -> Self {
        match class.loader {
            loader if loader.is_bootstrap() => Self::Bootstrap,
            loader if loader.arena.is_permanent() => Self::Permanent,
            _ => Self::Custom,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ElementKey {
    /// By its address, since the file is keyed on the boot image.
    Image(u32),
    Primitive(u8),
    Named {
        name: [u8; 8],
        fingerprint: [u8; 8],
        loader: LoaderKind,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassKey {
    pub element: ElementKey,
    pub dimensions: u8,
}

/// Its address does not tell, since later classes fill the gaps of the image's arenas.
pub fn is_in_image(class: &Class) -> bool {
    rjvm_gc::address_map::IMAGE.contains(&classes::mirror(class.index).address())
}

/// A hidden class goes by its fingerprint, since no name leads to it.
fn name_of(class: &Class) -> u64 {
    if class.is_hidden { class.fingerprint() } else { rjvm_cache::digest(&class.name) as u64 }
}

impl ClassKey {
    pub fn of(class: &'static Class) -> Self {
        let (element, dimensions) = match class.component {
            _ if is_in_image(class) => (ElementKey::Image(class.address()), 0),
            Some(component) => {
                let inner = Self::of(component);
                (inner.element, inner.dimensions + 1)
            }
            None if class.is_primitive() => (ElementKey::Primitive(class.basic_type.letter()), 0),
            None => {
                let [name, fingerprint] = [name_of(class), class.fingerprint()].map(u64::to_le_bytes);
                (ElementKey::Named { name, fingerprint, loader: LoaderKind::of(class) }, 0)
            }
        };
        Self { element, dimensions }
    }

    pub fn name(self) -> Option<u64> {
        if let ElementKey::Named { name, .. } = self.element { Some(u64::from_le_bytes(name)) } else { None }
    }
}

/// Why a fact does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unmet {
    /// It may once the program has got further.
    Yet,
    Ever,
}

#[derive(Default)]
struct Binding {
    class: Option<&'static Class>,
    is_ambiguous: bool,
    /// Code has been bound to the class.
    is_used: bool,
    /// Installed code that names the class, which does not exist yet. Some of it may have been freed.
    waiting: Vec<(Meta<Code>, u32)>,
}

#[derive(Default)]
pub struct Bindings(HashMap<u64, Binding>);

/// What a new class means for installed code.
pub enum Consequence {
    None,
    /// This code, with its numbers, waits for the class.
    Awaited(Vec<(Meta<Code>, u32)>),
    /// Code that names this other class of the same name may be wrong.
    Shadows(&'static Class),
}

impl Bindings {
    /// Of the classes that exist. The caller is in the VM, and reports each class defined from now on.
    pub fn of_loaded_classes() -> Self {
        let mut bindings = Self::default();
        crate::world::loaded_classes()
            .filter(|class| !is_in_image(class))
            .for_each(|class| _ = bindings.add(class));
        bindings
    }

    pub fn add(&mut self, class: &'static Class) -> Consequence {
        if class.is_array() || class.is_primitive() {
            return Consequence::None;
        }
        let binding = self.0.entry(name_of(class)).or_default();
        let of_jdk = || {
            crate::jit()
                .vm
                .boot_loader()
                .loaded_class(class.name)
                .filter(|&other| other != class && is_in_image(other))
        };
        match binding.class {
            Some(first) if first == class || class.is_hidden => Consequence::None,
            Some(first) => {
                binding.is_ambiguous = true;
                if std::mem::take(&mut binding.is_used) {
                    Consequence::Shadows(first)
                } else {
                    Consequence::None
                }
            }
            None if let Some(of_jdk) = of_jdk() => Consequence::Shadows(of_jdk),
            None => {
                binding.class = Some(class);
                Consequence::Awaited(std::mem::take(&mut binding.waiting))
            }
        }
    }

    pub fn unload(&mut self, dead: &HashSet<Meta<Class>>) {
        self.0.retain(|_, binding| {
            binding.class.take_if(|class| dead.contains(&Meta(*class)));
            binding.class.is_some() || binding.is_ambiguous || !binding.waiting.is_empty()
        });
    }

    pub fn await_class(&mut self, name: u64, code: &'static Code) {
        self.0.entry(name).or_default().waiting.push((Meta(code), code.number));
    }

    /// The class inside all the dimensions.
    pub fn element(&mut self, key: ClassKey) -> Result<&'static Class, Unmet> {
        match key.element {
            // SAFETY: the image that had a class there is the one that is mapped.
            ElementKey::Image(address) => Ok(unsafe { at_address(address) }),
            ElementKey::Primitive(letter) => Ok(Class::of_basic_type(BasicType::of(&[letter]))),
            ElementKey::Named { name, fingerprint, loader } => {
                let binding = self.0.get_mut(&u64::from_le_bytes(name)).ok_or(Unmet::Yet)?;
                let class =
                    binding.class.ok_or(if binding.is_ambiguous { Unmet::Ever } else { Unmet::Yet })?;
                binding.is_used = true;
                let is_alive = !class.is_unloadable()
                    || !rjvm_gc::barrier::resolve_weak(classes::mirror(class.index)).is_null();
                let is_same =
                    class.fingerprint().to_le_bytes() == fingerprint && LoaderKind::of(class) == loader;
                if is_same && is_alive && !binding.is_ambiguous { Ok(class) } else { Err(Unmet::Ever) }
            }
        }
    }

    pub fn class(&mut self, key: ClassKey) -> Result<&'static Class, Unmet> {
        (0..key.dimensions)
            .try_fold(self.element(key)?, |class, _| class.existing_array_class().ok_or(Unmet::Yet))
    }
}
