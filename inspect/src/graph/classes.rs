//! What the analysis knows of a class.

use std::sync::Arc;

use foldhash::HashMap;
use rjvm_classfile::BasicType;

use super::index::{Index, Mention};
use super::{Node, ROOT, Sizes};
use crate::hprof::{ClassDump, Error, Id, Result, value_size};
use crate::wording::is_of_jdk;

/// Deeper than any VM's stack lets a hierarchy be, and what ends a circular one.
const DEEPEST_HIERARCHY: usize = 10_000;
/// What a VM adds to the fields of a `Class` object, roughly.
const MIRROR_BYTES: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Instance,
    ObjectArray,
    PrimitiveArray(BasicType),
}

#[derive(Clone)]
pub struct FieldName {
    /// The index of the class that declares it.
    pub owner: u32,
    pub name: Arc<str>,
}

/// A field of an instance, by its place among the values in the file.
#[derive(Clone)]
pub struct Value {
    pub name: Arc<str>,
    pub bytes: std::ops::Range<usize>,
}

pub struct Class {
    /// As Java source writes it.
    pub name: Arc<str>,
    pub kind: ClassKind,
    /// [`ROOT`] for the bootstrap loader.
    pub loader: Node,
    pub loader_id: Id,
    /// Whether it is a root, since it is never unloaded.
    pub is_permanent: bool,
    pub is_class_loader: bool,
    /// By slot of an instance. Like `primitives`, this is filled only for a class that has instances.
    pub references: Vec<FieldName>,
    /// By slot of the class's own node.
    pub statics: Vec<Arc<str>>,
    /// The slot of a soft or final reference's referent.
    pub soft_slot: Option<usize>,
    pub(super) primitives: Vec<Value>,
    /// By slot of an instance: where the id is among the values.
    pub(super) offsets: Vec<usize>,
    pub(super) instance_size: u64,
    pub(super) own_size: u64,
}

impl Class {
    pub(super) fn named(name: Arc<str>, kind: ClassKind) -> Class {
        Class {
            name,
            kind,
            loader: ROOT,
            loader_id: 0,
            is_permanent: true,
            is_class_loader: false,
            references: Vec::new(),
            statics: Vec::new(),
            soft_slot: None,
            primitives: Vec::new(),
            offsets: Vec::new(),
            instance_size: 0,
            own_size: 0,
        }
    }

    pub fn is_array(&self) -> bool {
        self.kind != ClassKind::Instance
    }

    pub fn is_of_jdk(&self) -> bool {
        matches!(self.kind, ClassKind::PrimitiveArray(_)) || is_of_jdk(self.name.as_bytes())
    }

    pub(super) fn primitive(&self, name: &str) -> Option<std::ops::Range<usize>> {
        self.primitives.iter().rfind(|value| &*value.name == name).map(|value| value.bytes.clone())
    }

    fn size_with(&self, sizes: Sizes, length: u32, values: usize, id_size: usize) -> u64 {
        let primitive_bytes: usize = self.primitives.iter().map(|value| value.bytes.len()).sum();
        match self.kind {
            ClassKind::Instance => sizes.instance(primitive_bytes, (values - primitive_bytes) / id_size),
            ClassKind::ObjectArray => sizes.array(BasicType::Reference, length),
            ClassKind::PrimitiveArray(element) => sizes.array(element, length),
        }
    }
}

/// The classes by index, complete but for their loaders and static fields, and how objects are laid out.
pub fn describe(index: &Index) -> Result<(Vec<Class>, Sizes)> {
    let mut classes: Vec<Class> = index.classes.iter().map(|mention| outline(index, mention)).collect();
    let mut names = HashMap::default();
    for (number, mention) in index.classes.iter().enumerate() {
        if mention.kind == Some(ClassKind::Instance) {
            lay_out(index, &mut classes, number, &mut names)?;
        }
    }
    let size = |classes: &[Class], sizes, class: usize, length| {
        classes[class].size_with(sizes, length, index.classes[class].values, index.id_size)
    };
    let sizes = Sizes::best(|sizes| {
        index
            .neighbours
            .iter()
            .filter(|it| size(&classes, sizes, it.class as usize, it.length) == it.distance)
            .count()
    });
    for (number, mention) in index.classes.iter().enumerate() {
        classes[number].instance_size = size(&classes, sizes, number, 0);
        if let Some(dump) = &mention.dump {
            let statics = dump.statics.iter().map(|(field, _)| value_size(field.basic_type, sizes.reference));
            classes[number].own_size = sizes.instance(MIRROR_BYTES + statics.sum::<usize>(), 0);
        }
    }
    Ok((classes, sizes))
}

fn outline(index: &Index, mention: &Mention) -> Class {
    let name = match (mention.kind, &mention.dump) {
        (Some(ClassKind::PrimitiveArray(element)), _) => format!("{}[]", element.java_name()).into(),
        (_, Some(dump)) => index.class_name(dump.id),
        (_, None) => "?".into(),
    };
    let by_name = if name.ends_with(']') { ClassKind::ObjectArray } else { ClassKind::Instance };
    Class::named(name, mention.kind.unwrap_or(by_name))
}

/// Finds the fields of a class's instances.
fn lay_out(
    index: &Index,
    classes: &mut [Class],
    number: usize,
    names: &mut HashMap<Id, Arc<str>>,
) -> Result<()> {
    let dump_of = |number: u32| Some((number, &**index.classes[number as usize].dump.as_ref()?));
    let parent = |(_, dump): &(u32, &ClassDump)| dump_of(*index.class_indices.get(&dump.super_class)?);
    let ancestry: Vec<_> =
        std::iter::successors(dump_of(number as u32), parent).take(DEEPEST_HIERARCHY).collect();
    let is_a = |name: &str| ancestry.iter().any(|(ancestor, _)| &*classes[*ancestor as usize].name == name);
    let keeps_referent = is_a("java.lang.ref.SoftReference") || is_a("java.lang.ref.FinalReference");
    let mut class = Class::named(classes[number].name.clone(), ClassKind::Instance);
    class.is_class_loader = is_a("java.lang.ClassLoader");

    let (mut end, expected) = (0, index.classes[number].values);
    for (owner, field) in
        ancestry.iter().flat_map(|(owner, dump)| dump.fields.iter().map(|field| (*owner, field)))
    {
        let name = names.entry(field.name).or_insert_with(|| index.text(field.name)).clone();
        let bytes = end..end + value_size(field.basic_type, index.id_size);
        end = bytes.end;
        let of_reference = &*classes[owner as usize].name == "java.lang.ref.Reference";
        match &*name {
            _ if end > expected => break,
            _ if field.basic_type != BasicType::Reference => class.primitives.push(Value { name, bytes }),
            "discovered" if of_reference => {}
            "referent" if of_reference && !keeps_referent => {}
            _ => {
                if of_reference && &*name == "referent" {
                    class.soft_slot = Some(class.references.len());
                }
                class.references.push(FieldName { owner, name });
                class.offsets.push(bytes.start);
            }
        }
    }
    if end != expected || ancestry.is_empty() {
        return Err(Error::Inconsistent(format!("the instances of {} do not match their class", class.name)));
    }
    classes[number] = class;
    Ok(())
}
