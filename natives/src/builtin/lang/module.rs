//! `java.lang.Module`, which tells the VM the module graph, and the bootstrap loader's packages.

use rjvm_classfile::descriptor::external_name;
use rjvm_runtime::exception::names;
use rjvm_runtime::loading::ModuleInfo;
use rjvm_runtime::{HeldSymbol, JResult, KnownClass, Loader, Module, Obj, Package, Symbol, Thread, fields};

use super::loader::internal_name;
use crate::builtin::adapter::natives;

natives! {
    "java/lang/Module" {
        "defineModule0" => define,
        "addReads0" => |thread: &Thread, from, to: Option<Obj>| {
            let to = to.map(|to| module(thread, to)).transpose()?;
            module(thread, from).map(|from| from.add_reads(to))
        },
        "addExports0" => |thread: &Thread, from, name, to| {
            let reader = module(thread, to)?;
            export(thread, from, name, |package| package.export_to(reader))
        },
        "addExportsToAll0" => |thread: &Thread, from, name| export(thread, from, name, Package::export_to_all),
        "addExportsToAllUnnamed0" => |t: &Thread, from, name| export(t, from, name, Package::export_to_all_unnamed),
    }
    "jdk/internal/loader/BootLoader" {
        "setBootLoaderUnnamedModule0" => |t: &Thread, object| t.bind_module(t.vm().boot_loader().unnamed_module(), object),
        "getSystemPackageNames" => system_package_names,
        "getSystemPackageLocation" => system_package_location,
    }
}

fn module(thread: &Thread, object: Obj) -> JResult<&'static Module> {
    thread
        .module_of(object)
        .ok_or_else(|| thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, "module is not valid"))
}

fn define(
    thread: &Thread,
    object: Obj,
    is_open: bool,
    version: Option<Obj>,
    location: Option<Obj>,
    packages: Option<Obj>,
) -> JResult<()> {
    let hold = |string: Obj| HeldSymbol::new(string.to_mutf8());
    let name = hold(thread.non_null(object.get_object(thread, fields::MODULE_NAME))?);
    let origin = [version, location].map(|string| string.map(hold));
    let (name, [version, location]) = (*name, origin.each_ref().map(|held| held.as_deref().copied()));
    let loader = thread.loader_of(object.get_object(thread, fields::MODULE_LOADER));
    let package_at =
        |index| thread.scope(|| Some(HeldSymbol::new(internal_name(packages?.element(thread, index)?))));
    let packages: Vec<_> = (0..packages.map_or(0, Obj::length)).filter_map(package_at).collect();

    let base = Module::java_base();
    let module = if base.name == Some(name) && !base.is_defined() {
        base.set_origin(version, location);
        base
    } else {
        check_definition(thread, loader, name, &packages)?;
        loader.add_module(ModuleInfo { name: Some(name), is_open, version, location })
    };
    packages.into_iter().for_each(|package| _ = loader.add_package(*package, module));
    thread.bind_module(module, object);
    if loader.arena.is_permanent() { Ok(()) } else { thread.keep_with_loader(loader, object) }
}

fn check_definition(thread: &Thread, loader: &Loader, name: Symbol, packages: &[HeldSymbol]) -> JResult<()> {
    let is_reserved =
        |package: &&HeldSymbol| !loader.is_trusted && (package.is("java") || package.starts_with(b"java/"));
    if let Some(package) = packages.iter().find(is_reserved) {
        let (loader, package) = (loader.describe(thread), external_name(package));
        let message = format!(
            "Class loader (instance of): {loader} tried to define prohibited package name: {package}"
        );
        return Err(thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, message));
    }
    if loader.module_named(name).is_some() {
        return Err(
            thread.throw_new(names::ILLEGAL_STATE_EXCEPTION, format!("Module {name} is already defined"))
        );
    }
    let Some(taken) = packages.iter().find_map(|package| loader.package(**package)) else { return Ok(()) };
    let owner =
        taken.module().name.map_or("the unnamed module".into(), |other| format!("another module, {other},"));
    let message =
        format!("Package {} for module {name} is already in {owner} defined to the class loader", taken.name);
    Err(thread.throw_new(names::ILLEGAL_STATE_EXCEPTION, message))
}

fn export(thread: &Thread, from: Obj, name: Obj, action: impl FnOnce(&Package)) -> JResult<()> {
    let from = module(thread, from)?;
    let Some(module_name) = from.name.filter(|_| !from.is_open) else { return Ok(()) };
    let name = HeldSymbol::new(internal_name(name));
    from.loader.package(*name).filter(|package| package.module() == from).map(action).ok_or_else(|| {
        let message = format!("Package {} not found in from_module {module_name}", *name);
        thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, message)
    })
}

/// Where the bootstrap loader has found classes of a package. Generated ones, such as proxies, have none.
fn location_of(package: &Package) -> Option<Symbol> {
    package.module().location().or(package.source()).filter(|_| package.has_classes())
}

fn system_package_names(thread: &Thread) -> JResult<Obj> {
    let mut packages = thread.vm().boot_loader().all_packages();
    packages.retain(|package| location_of(package).is_some() && !package.name.is_empty());
    let string = thread.known_class(KnownClass::String)?;
    thread.collect_array(string, packages, |package| thread.new_string_mutf8(&package.name))
}

fn system_package_location(thread: &Thread, name: Obj) -> JResult<Option<Obj>> {
    let package = Symbol::existing(name.to_mutf8()).and_then(|name| thread.vm().boot_loader().package(name));
    package.and_then(location_of).map(|location| thread.new_string_mutf8(&location)).transpose()
}
