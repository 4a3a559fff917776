//! Installing saved code, and completing it as the program loads its classes and passes its gates.

use rjvm_cache::Blob;
use rjvm_classfile::Constant;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Class, JResult, Thread};
use serde::{Deserialize, Serialize};

use super::Found;
use super::classes::{Bindings, Consequence, Unmet};
use super::symbols::{Binder, Symbols};
use crate::code::{Artifact, Code, Link, Linkage, Records, Registry, Relocation, Template, decode};
use crate::parse::Unit;
use crate::world::{Recipe, SymbolId, World};

/// The head of a blob of code. Its tail is the [`Records`].
#[derive(Serialize, Deserialize)]
struct Head<'a> {
    attempt: u32,
    homes: u32,
    symbols: &'a [u8],
    relocations: Vec<Relocation>,
    code: &'a [u8],
}

/// What code needs until all its symbols are bound.
pub struct Unfinished {
    symbols: Box<[u8]>,
}

pub fn encode(world: &World, artifact: &Artifact, attempt: u32) -> Option<Blob> {
    let symbols = postcard::to_stdvec(&Symbols::of(world, artifact)?).ok()?;
    let head = Head {
        attempt,
        homes: artifact.homes,
        symbols: &symbols,
        relocations: artifact.relocations.clone(),
        code: &artifact.code,
    };
    Some(Blob { head: postcard::to_stdvec(&head).ok()?, tail: artifact.records.to_bytes() })
}

/// Makes the array classes and strings that the code names, which no program can tell. It may reach a safepoint.
fn make_constants(
    thread: &Thread,
    symbols: &Symbols,
    with_bindings: impl Fn(&mut dyn FnMut(&mut Bindings)),
) -> JResult<()> {
    let mut elements = vec![None; symbols.all.len()];
    with_bindings(&mut |bindings| {
        symbols.classes().for_each(|(position, key)| elements[position] = bindings.element(key).ok())
    });
    elements
        .iter()
        .flatten()
        .filter(|class| class.is_unloadable())
        .for_each(|class| _ = thread.local(class.mirror()));
    for (position, key) in symbols.classes().filter(|&(position, _)| symbols.all[position].gate.is_none()) {
        elements[position]
            .map(|element| (0..key.dimensions).try_fold(element, |class, _| thread.array_class(class)))
            .transpose()?;
    }
    for symbol in &symbols.all {
        if let Recipe::PoolConstant { class, index } = symbol.recipe
            && let Some(class) = elements[class.index()]
            && class.resolved_constant(index).is_none()
            && let Some(Constant::String(_)) = class.pool.get(index)
        {
            thread.resolve_constant(class, index)?;
        }
    }
    Ok(())
}

fn linkage(binder: Binder, open_gates: Vec<SymbolId>) -> Linkage {
    let (unloadable, only_targets) =
        (binder.loaded_classes().filter(|class| class.is_unloadable()).collect(), binder.only_targets());
    Linkage {
        values: binder.values,
        cells: binder.cells,
        unloadable,
        only_targets,
        open_gates: Some(open_gates),
        site_targets: Vec::new(),
    }
}

/// It may reach a safepoint.
pub fn install(thread: &Thread, unit: Unit, found: Found) -> Result<(), Unmet> {
    let (jit, bytes) = (crate::jit(), found.head().ok_or(Unmet::Ever)?);
    let head: Head = decode(&bytes).0;
    let symbols: Symbols = decode(head.symbols).0;
    make_constants(thread, &symbols, |body| jit.saved.with_bindings(body)).map_err(|_| {
        thread.take_exception();
        Unmet::Yet
    })?;

    let mut registry = lock(&jit.registry);
    if registry.active(unit).is_some() {
        return Ok(());
    }
    let mut binder = Binder { symbols: &symbols, values: vec![0; symbols.all.len()], cells: Vec::new() };
    jit.saved.with_bindings(|bindings| binder.bind_classes(bindings))?;
    // The first symbol is the unit's class, and a hidden one may have a twin.
    (binder.class(SymbolId(0)) == Ok(unit.method.class())).then_some(()).ok_or(Unmet::Yet)?;
    binder.pass(None)?;
    let mut gates: Vec<_> = head
        .relocations
        .iter()
        .filter_map(|relocation| if let Link::Gate(gate) = relocation.link { Some(gate) } else { None })
        .collect();
    gates.sort_unstable();
    gates.dedup();
    let all_gates = gates.len();
    gates.retain(|&gate| binder.pass(Some(gate)).is_ok());
    let missing = symbols
        .classes()
        .filter(|&(position, _)| binder.values[position] == 0)
        .filter_map(|(_, key)| key.name());
    let missing: Vec<_> = missing.collect();

    let unfinished =
        (gates.len() < all_gates || !missing.is_empty()).then(|| Unfinished { symbols: head.symbols.into() });
    let template = Template {
        code: head.code,
        relocations: &head.relocations,
        homes: head.homes,
        attempt: head.attempt,
        records: Err(found),
        unfinished,
    };
    let code = registry.install(unit, template, linkage(binder, gates)).map_err(|_| Unmet::Ever)?;
    jit.saved.with_bindings(|bindings| missing.into_iter().for_each(|name| bindings.await_class(name, code)));
    crate::report::restored(code);
    Ok(())
}

/// Binds what has appeared since, and opens a gate.
pub fn advance(registry: &mut Registry, code: &'static Code, gate: Option<SymbolId>) -> Result<(), Unmet> {
    let symbols: Symbols = decode(&registry.unfinished(code).ok_or(Unmet::Ever)?.symbols).0;
    let values = (0..symbols.all.len() as u32).map(|symbol| code.value(SymbolId(symbol))).collect();
    let mut binder = Binder { symbols: &symbols, values, cells: Vec::new() };
    crate::jit().saved.with_bindings(|bindings| binder.bind_classes(bindings))?;
    gate.map_or(Ok(()), |gate| binder.pass(Some(gate)))?;
    registry.relink(code, linkage(binder, gate.into_iter().collect())).map_err(|_| Unmet::Ever)
}

/// Completes the code that waits for a new class, and dooms what the class proves wrong.
pub fn class_defined(
    registry: &mut Registry,
    bindings: &std::sync::Mutex<Option<Bindings>>,
    class: &'static Class,
) {
    let consequence = lock(bindings).as_mut().map_or(Consequence::None, |bindings| bindings.add(class));
    let wrong = match consequence {
        Consequence::None => Vec::new(),
        Consequence::Awaited(waiting) => {
            let waiting: Vec<_> =
                waiting.into_iter().filter_map(|(code, number)| registry.still_valid(code, number)).collect();
            waiting.into_iter().filter(|code| advance(registry, code, None).is_err()).collect()
        }
        Consequence::Shadows(other) => {
            if super::classes::is_in_image(other) {
                crate::jit().saved.stop_installing();
            }
            registry.saved_code().filter(|code| code.names(other)).collect()
        }
    };
    for code in wrong {
        code.saved.inspect(|found| found.discard());
        registry.doom(code);
    }
}

impl Records {
    fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(&(&self.sites, &self.encoded[..])).expect("records can be encoded")
    }

    pub fn read(found: Found) -> Self {
        let bytes = found.tail().expect("an open entry of the cache can be read");
        let (sites, encoded): (_, &[u8]) = decode(&bytes).0;
        Self { sites, encoded: encoded.to_vec() }
    }
}
