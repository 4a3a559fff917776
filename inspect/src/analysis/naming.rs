//! Words for nodes, references and paths.

use super::Scene;
use super::paths::Link;
use crate::graph::{Class, Kind, Node, ROOT, Stack};
use crate::hprof::Root;
use crate::report::Step;
use crate::wording::short_name;

/// How the shortest path arrives at a node.
pub enum Reference<'a> {
    Static(&'a Class, &'a str),
    /// With the class that declares it.
    Field(&'a Class, &'a str),
    Element(usize),
    /// From an object to its class.
    Class,
    Local {
        thread: String,
        frame: Option<&'a str>,
    },
    Thread(String),
    Vm,
}

impl Reference<'_> {
    /// As a step after the object that has it.
    fn in_path(&self) -> String {
        match self {
            Reference::Static(_, "<loader>") => ".getClassLoader()".into(),
            Reference::Static(_, "<superclass>") => ".getSuperclass()".into(),
            Reference::Static(class, name) => format!("static {}.{name}", class.name),
            Reference::Field(_, name) => format!(".{name}"),
            Reference::Element(index) => format!("[{index}]"),
            Reference::Class => ".getClass()".into(),
            Reference::Local { thread, frame: Some(frame) } => format!("local in {frame}, {thread}"),
            Reference::Local { thread, frame: None } => format!("local of {thread}"),
            Reference::Thread(thread) => thread.clone(),
            Reference::Vm => "held by the VM or JNI".into(),
        }
    }

    /// Where the object that has it is not shown.
    pub fn in_full(&self) -> String {
        match self {
            Reference::Static(class, name) => format!("static {}.{name}", short_name(&class.name)),
            Reference::Field(class, name) => format!("{}.{name}", short_name(&class.name)),
            _ => self.in_path(),
        }
    }

    /// As a noun, unless it is no place that a programmer could look up.
    fn in_sentence(&self) -> Option<String> {
        Some(match self {
            Reference::Static(_, name) | Reference::Field(_, name) if name.starts_with('<') => return None,
            Reference::Static(class, name) => {
                format!("the static field `{}.{name}`", short_name(&class.name))
            }
            Reference::Field(class, name) => format!("the field `{}.{name}`", short_name(&class.name)),
            Reference::Local { frame: Some(frame), .. } => {
                let method = frame.split('(').next().unwrap_or(frame);
                let (class, method) = method.rsplit_once('.').unwrap_or(("", method));
                format!("a local variable of `{}.{method}`", short_name(class))
            }
            Reference::Local { thread, .. } => format!("a local variable of {thread}"),
            _ => return None,
        })
    }

    fn is_the_programs(&self) -> bool {
        match self {
            Reference::Static(class, _) | Reference::Field(class, _) => !class.is_of_jdk(),
            Reference::Local { .. } => true,
            _ => false,
        }
    }
}

impl<'a> Scene<'a> {
    pub(super) fn class_name(&self, node: Node) -> &'a str {
        self.graph.class(node).map_or("thread stack", |class| &class.name)
    }

    pub(super) fn describe(&self, node: Node) -> String {
        match self.graph.kind(node) {
            Kind::Class(class) => format!("class {}", class.name),
            Kind::Stack(stack) => format!("stack of {}", self.thread(stack.thread)),
            Kind::Object(_) | Kind::Root => self.class_name(node).to_owned(),
        }
    }

    pub(super) fn name_field(&self, node: Node) -> Option<String> {
        self.details.text(self.graph.field(node, "name")?)
    }

    pub(super) fn thread(&self, thread: Node) -> String {
        self.name_field(thread).map_or("an unnamed thread".into(), |name| format!("thread \"{name}\""))
    }

    pub(super) fn reference(&self, node: Node) -> Reference<'a> {
        let (graph, parent) = (self.graph, self.paths.parent(node));
        let slots = graph.slots(parent);
        let slot = slots.iter().position(|&target| target == node).unwrap_or_default();
        match graph.kind(parent) {
            Kind::Root => {
                let is_thread =
                    |(&target, root): (&Node, &Root)| target == node && matches!(root, Root::Thread { .. });
                match slots.iter().zip(&graph.roots).any(is_thread) {
                    true => Reference::Thread(self.thread(node)),
                    false => Reference::Vm,
                }
            }
            Kind::Stack(Stack { thread, frames, depths }) => {
                // An object is passed down from the frame that made it, so the oldest one says the most.
                let holders = slots
                    .iter()
                    .zip(depths)
                    .filter(|(target, depth)| **target == node && (**depth as usize) < frames.len());
                let frame = holders.map(|(_, depth)| *depth as usize).max().map(|depth| &*frames[depth]);
                Reference::Local { thread: self.thread(*thread), frame }
            }
            Kind::Class(class) => Reference::Static(class, &class.statics[slot]),
            Kind::Object(class) if !class.is_permanent && slot + 1 == slots.len() => Reference::Class,
            Kind::Object(class) => match class.references.get(slot) {
                Some(field) => Reference::Field(&graph.classes[field.owner as usize], &field.name),
                None => Reference::Element(slot),
            },
        }
    }

    /// The shortest path, from its first object on.
    pub(super) fn path(&self, target: Node) -> Vec<Link> {
        let mut path = self.paths.to(self.graph, target);
        if path.len() > 1 && !matches!(self.graph.kind(path[0].node), Kind::Object(_)) {
            path.remove(0);
        }
        path
    }

    /// None for a class or a stack that is a root itself.
    pub(super) fn steps(&self, target: Node) -> Option<Vec<Step>> {
        let step = |Link { node, skipped }| Step {
            reference: self.reference(node).in_path(),
            class: self.describe(node),
            retained: self.tree.retained_by(node),
            skipped,
        };
        let is_root =
            self.paths.parent(target) == ROOT && !matches!(self.graph.kind(target), Kind::Object(_));
        (!is_root).then(|| self.path(target).into_iter().map(step).collect())
    }

    /// A sentence if the path has a reference that the collector itself ends in time.
    pub(super) fn weak_link(&self, target: Node) -> Option<&'static str> {
        let is_referent = |link: &&Link| matches!(self.reference(link.node), Reference::Field(_, "referent"));
        let reference =
            self.graph.class(self.paths.parent(self.path(target).iter().find(is_referent)?.node))?;
        reference.soft_slot?;
        Some(match &*reference.name {
            "java.lang.ref.Finalizer" => "It is garbage, but waits for a `finalize` method to be run.",
            _ => "Only a soft reference holds it, so it is freed before memory runs out.",
        })
    }

    /// The collection of which a node is an inner part, such as its table; else the node itself.
    pub(super) fn collection_around(&self, target: Node) -> Node {
        let object = |link: &Link| match self.graph.kind(link.node) {
            Kind::Object(class) => Some((link.node, class)),
            _ => None,
        };
        let outward: Vec<(Node, &Class)> = self.path(target).iter().rev().map_while(object).collect();
        let is_part_of = |part: &Class, whole: &Class| {
            let is_entry = part.name.contains('$')
                && ["Node", "Entry", "TreeBin"].iter().any(|end| part.name.ends_with(end));
            part.is_array()
                || part.name.strip_prefix(&*whole.name).is_some_and(|rest| rest.starts_with('$'))
                || is_entry && part.is_of_jdk() && whole.is_of_jdk()
        };
        let is_whole = |&index: &usize| {
            let (parts, whole) = (&outward[..index], outward[index].1);
            // An array in a field of the program is best named by that field.
            let is_telling = whole.is_of_jdk()
                || parts.iter().any(|(_, part)| !part.is_array()) && whole.name.ends_with("Map");
            is_telling && !whole.is_array() && parts.iter().all(|(_, part)| is_part_of(part, whole))
        };
        let Some(index) = (0..outward.len()).rfind(is_whole) else { return target };
        match outward.get(index + 1) {
            Some((node, set)) if set.name.ends_with("Set") && outward[index].1.name.ends_with("Map") => *node,
            _ => outward[index].0,
        }
    }

    /// The place on a path where a programmer should look: the last in the program's own code, or else
    /// the last that has a name.
    pub(super) fn site(&self, target: Node) -> Option<Site> {
        let references: Vec<_> = self.path(target).iter().map(|link| self.reference(link.node)).collect();
        let last = |accepts: fn(&Reference) -> bool| {
            references.iter().enumerate().rev().filter(|(_, it)| accepts(it)).find_map(|(index, it)| {
                Some(Site { words: it.in_sentence()?, is_direct: index + 1 == references.len() })
            })
        };
        last(|it| it.is_the_programs())
            .or_else(|| last(|it| matches!(it, Reference::Static(..))))
            .or_else(|| last(|_| true))
    }

    /// Such as "the `HashMap` in the static field `Cache.ENTRIES`".
    pub(super) fn subject(&self, node: Node) -> String {
        match self.graph.kind(node) {
            Kind::Class(class) => format!("the class `{}`, in its static fields,", short_name(&class.name)),
            Kind::Stack(stack) => format!("the stack of {}", self.thread(stack.thread)),
            _ => {
                let class = short_name(self.class_name(node));
                match self.site(node) {
                    Some(Site { words, is_direct: true }) => format!("the `{class}` in {words}"),
                    Some(Site { words, is_direct: false }) => {
                        format!("one `{class}` reached through {words}")
                    }
                    None => format!("one `{class}`"),
                }
            }
        }
    }
}

pub struct Site {
    pub words: String,
    /// Whether it refers to the path's end itself.
    pub is_direct: bool,
}
