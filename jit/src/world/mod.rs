//! The VM as one compilation sees it.
//!
//! Whatever the compiler learns from the running VM becomes a *symbol*: a recipe that finds the same class,
//! method or object again, or a fact to check. Code names only symbols, so it can be installed in any run in
//! which they come out the same.

mod constants;
mod hierarchy;
mod resolve;

use foldhash::HashMap;
use rjvm_gc::{barrier, classes};
use rjvm_runtime::{Class, Method, Obj, Thread};
use serde::{Deserialize, Serialize};

pub use self::constants::{Constant, Reading, named_method, read_bits};
pub use self::hierarchy::{Hierarchy, OnlyTarget, loaded_classes};
pub use self::resolve::declared_class;
use crate::ir::{Guess, Meta};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SymbolId(pub u32);

impl SymbolId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A call site that the JDK links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LinkedSite {
    Dynamic { method: SymbolId, bci: u16 },
    Handle { class: SymbolId, index: u16 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Recipe {
    Class,
    Method {
        class: SymbolId,
        index: u16,
    },

    Mirror {
        class: SymbolId,
    },
    PoolConstant {
        class: SymbolId,
        index: u16,
    },
    Appendix(LinkedSite),
    /// The object that another refers to.
    Reference {
        object: SymbolId,
        offset: u32,
    },

    Initialized {
        class: SymbolId,
    },
    Adapter {
        site: LinkedSite,
        method: SymbolId,
    },
    /// An object has these bits, sign-extended from `size` bytes.
    Bits {
        object: SymbolId,
        offset: u32,
        size: u8,
        bits: i64,
    },
    HasClass {
        object: SymbolId,
        class: SymbolId,
    },
    IsMirror {
        object: SymbolId,
        class: SymbolId,
    },
    /// A `ResolvedMethodName` stands for the method.
    Names {
        object: SymbolId,
        method: SymbolId,
    },
    AreSame {
        first: SymbolId,
        second: SymbolId,
        same: bool,
    },
    /// Every instance of the class selects `target` for the method. A new class can end this.
    OnlyTarget {
        class: SymbolId,
        method: SymbolId,
        target: SymbolId,
    },
}

/// What a symbol stands for in this run.
#[derive(Clone, Copy)]
pub enum Meaning {
    Fact,
    Class(&'static Class),
    Method(&'static Method),
    Object(Object),
}

#[derive(Clone, Copy)]
pub struct Object {
    pub handle: Obj,
    pub class: &'static Class,
    /// The class from which it was reached, and with which it may die.
    pub owner: &'static Class,
    /// The address of a root that holds it, if there is one already.
    pub cell: Option<u32>,
    /// The dimensions of an array whose elements change only from zero.
    pub stable_dimensions: u8,
}

pub struct Entry {
    pub recipe: Recipe,
    pub meaning: Meaning,
    /// Saved code checks it where it passes this symbol's gate; without one, before it is installed.
    pub gate: Option<SymbolId>,
    /// The symbol's own gate is not needed, since its facts are checked before the code is installed.
    pub is_eager: bool,
}

/// The code holds while a mutable call site has this target.
pub struct FixedTarget {
    pub site: SymbolId,
    pub target: SymbolId,
    pub guess: Guess,
}

pub struct World<'t> {
    pub thread: &'t Thread,
    pub symbols: Vec<Entry>,
    pub fixed_targets: Vec<FixedTarget>,
    /// False once the code depends on something that another run cannot find again.
    pub is_savable: bool,
    classes: HashMap<Meta<Class>, SymbolId>,
    recipes: HashMap<(Recipe, Option<SymbolId>), SymbolId>,
}

impl<'t> World<'t> {
    /// The symbols hold handles of the thread's current scope.
    pub fn new(thread: &'t Thread) -> Self {
        let (classes, recipes) = Default::default();
        Self {
            thread,
            symbols: Vec::new(),
            fixed_targets: Vec::new(),
            is_savable: crate::jit().saved.collects(),
            classes,
            recipes,
        }
    }

    pub fn classes(&self) -> impl Iterator<Item = &'static Class> {
        self.classes.keys().map(|class| class.0)
    }

    pub fn methods(&self) -> impl Iterator<Item = &'static Method> {
        self.symbols
            .iter()
            .filter_map(|entry| if let Meaning::Method(method) = entry.meaning { Some(method) } else { None })
    }

    pub fn entry(&self, symbol: SymbolId) -> &Entry {
        &self.symbols[symbol.index()]
    }

    fn add(&mut self, recipe: Recipe, gate: Option<SymbolId>, meaning: Meaning) -> SymbolId {
        self.symbols.push(Entry { recipe, meaning, gate, is_eager: false });
        SymbolId(self.symbols.len() as u32 - 1)
    }

    fn symbol(&mut self, recipe: Recipe, gate: Option<SymbolId>, meaning: Meaning) -> SymbolId {
        self.recipes.get(&(recipe, gate)).copied().unwrap_or_else(|| {
            let symbol = self.add(recipe, gate, meaning);
            self.recipes.insert((recipe, gate), symbol);
            symbol
        })
    }

    fn fact(&mut self, recipe: Recipe, gate: Option<SymbolId>) {
        self.symbol(recipe, gate, Meaning::Fact);
    }

    /// A symbol that is checked at its own gate.
    fn gated(&mut self, recipe: Recipe, meaning: Meaning) -> SymbolId {
        let symbol = self.symbol(recipe, None, meaning);
        self.symbols[symbol.index()].gate = Some(symbol);
        symbol
    }

    /// Keeps a class loaded during the compilation; false if it has been found dead. Outside the VM, only
    /// classes that others keep are met.
    pub fn keep(&self, class: &'static Class) -> bool {
        let is_safe = !class.is_unloadable() || !self.thread.is_in_vm();
        // SAFETY: the barrier gives a live object or null.
        is_safe
            || unsafe { self.thread.handle(barrier::resolve_weak(classes::mirror(class.index))) }.is_some()
    }

    pub fn class(&mut self, class: &'static Class) -> SymbolId {
        self.classes.get(&Meta(class)).copied().unwrap_or_else(|| {
            self.keep(class);
            let symbol = self.add(Recipe::Class, None, Meaning::Class(class));
            self.classes.insert(Meta(class), symbol);
            symbol
        })
    }

    /// Notes that the code depends on the class's layout or supertypes.
    pub fn rely_on(&mut self, class: &'static Class) {
        self.class(class);
    }

    pub fn method(&mut self, method: &'static Method) -> SymbolId {
        let class = self.class(method.class());
        if method.linker().is_some() {
            self.is_savable = false;
            return self.add(Recipe::Method { class, index: method.index }, None, Meaning::Method(method));
        }
        self.symbol(Recipe::Method { class, index: method.index }, None, Meaning::Method(method))
    }

    /// The gate for a class that is initialised.
    pub fn initialized(&mut self, class: &'static Class) -> SymbolId {
        let class = self.class(class);
        self.gated(Recipe::Initialized { class }, Meaning::Fact)
    }

    pub fn make_eager(&mut self, gate: SymbolId) {
        self.symbols[gate.index()].is_eager = true;
    }

    /// What every instance of `class` selects for `method`, while no further class is defined.
    pub fn only_target(&mut self, class: &'static Class, method: &'static Method) -> Option<&'static Method> {
        let found =
            crate::jit().hierarchy().only_target(class, method).filter(|found| self.keep(found.class()))?;
        let (class, method, target) = (self.class(class), self.method(method), self.method(found));
        self.fact(Recipe::OnlyTarget { class, method, target }, None);
        Some(found)
    }
}
