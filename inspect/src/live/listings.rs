//! The answers of diagnostic commands that list what the VM has.

use std::cmp::Reverse;
use std::fmt::Write;
use std::io;

use foldhash::HashMap;
use rjvm_runtime::memory::Pool;
use rjvm_runtime::{Class, Loader, Thread, Vm, fields};

use super::objects::for_each_object;
use super::resident::resident_areas;
use crate::report::Amount;
use crate::wording::{counted, printable, size};

/// The instances of each class, in HotSpot's columns.
pub fn class_histogram(thread: &Thread) -> String {
    thread.stop_the_world(|world| {
        let mut classes = HashMap::<u32, (&Class, Amount)>::default();
        for_each_object(thread.vm(), world, |object| {
            let class = object.class();
            classes
                .entry(class.index)
                .or_insert((class, Amount::default()))
                .1
                .add(1, object.bytes().len() as u64);
        });
        let mut classes: Vec<_> = classes.into_values().collect();
        classes.sort_by_key(|(class, amount)| (Reverse(amount.bytes), class.index));
        let mut text = format!(" num     #instances         #bytes  class name (module)\n{:-<55}\n", "");
        let mut total = Amount::default();
        for ((class, Amount { objects, bytes }), rank) in classes.into_iter().zip(1..) {
            let module = class.element_class().module();
            let version = module.version().map(|version| format!("@{version}")).unwrap_or_default();
            let module = module.name.map(|name| format!(" ({name}{version})")).unwrap_or_default();
            _ = writeln!(
                text,
                "{rank:4}: {objects:13} {bytes:14}  {}{module}",
                printable(&class.to_string())
            );
            total.add(objects, bytes);
        }
        text + &format!("Total {:13} {:14}\n", total.objects, total.bytes)
    })
}

/// Each loader with its part of Metaspace. The bootstrap loader has what all share, but not the boot image.
pub fn metaspaces(vm: &Vm) -> Vec<(&'static Loader, u64)> {
    let others = Loader::all().into_iter().filter(|loader| !loader.is_bootstrap());
    let mut parts: Vec<_> = others.map(|loader| (loader, loader.arena.used_bytes() as u64)).collect();
    let rest = (vm.pool_usage(Pool::Metaspace).used as u64)
        .saturating_sub(parts.iter().map(|(_, bytes)| bytes).sum());
    parts.push((vm.boot_loader(), rest));
    parts
}

/// The tree of the loaders that have loaded a class, and their parents.
pub fn loader_tree(thread: &Thread, with_classes: bool) -> String {
    const DEEPEST_INDENT: usize = 32;
    let address = |loader: &Loader| std::ptr::from_ref(loader);
    let (mut children, mut unplaced) = (HashMap::<_, Vec<&Loader>>::default(), Loader::all());
    let mut seen: foldhash::HashSet<_> = unplaced.iter().copied().map(address).collect();
    while let Some(loader) = unplaced.pop() {
        let Some(object) = loader.object(thread) else { continue };
        let parent = thread.loader_of(object.get_object(thread, fields::LOADER_PARENT));
        children.entry(address(parent)).or_default().push(loader);
        unplaced.extend(seen.insert(address(parent)).then_some(parent));
    }
    let metaspaces: HashMap<_, _> =
        metaspaces(thread.vm()).into_iter().map(|(loader, bytes)| (address(loader), bytes)).collect();
    let (mut text, mut pending) = (String::new(), vec![(0, thread.vm().boot_loader())]);
    while let Some((depth, loader)) = pending.pop() {
        let classes: Vec<_> = loader.defined_classes().filter(|class| !class.is_array()).collect();
        let (indent, name) = (" ".repeat(4 * depth.min(DEEPEST_INDENT)), printable(&loader.describe(thread)));
        let (count, bytes) = (counted(classes.len() as u64, "class"), size(metaspaces[&address(loader)]));
        _ = writeln!(text, "{indent}+-- {name}: {count}, {bytes} of Metaspace");
        for class in classes.iter().rev().filter(|_| with_classes) {
            _ = writeln!(text, "{indent}      {}", printable(&class.to_string()));
        }
        pending
            .extend(children.remove(&address(loader)).into_iter().flatten().map(|child| (depth + 1, child)));
    }
    text
}

pub fn native_memory(thread: &Thread) -> io::Result<String> {
    let areas = resident_areas(thread)?;
    let mut text = format!("Total: resident={}KB\n", areas.iter().map(|area| area.bytes).sum::<u64>() >> 10);
    areas.iter().for_each(|area| _ = writeln!(text, "- {:>25} (resident={}KB)", area.name, area.bytes >> 10));
    Ok(text)
}
