//! Call sites that the JDK links: `invokedynamic`, and calls of method handles and `VarHandle`s.

use rjvm_classfile::{Access, BasicType, Constant, attributes, descriptor};
use rjvm_gc::RootCell;

use crate::jdk::Bootstrap;
use crate::metadata::{MethodArea, Table, address_of, at_address, hash_word};
use crate::thread::lock;
use crate::{Class, JResult, KnownClass, Linker, Method, MethodTraits, Obj, Symbol, Thread, Thrown};

/// A linked site calls the static method `adapter` with its own arguments, then the appendix if any.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub adapter: &'static Method,
    pub appendix: Option<RootCell>,
}

/// What became of linking a site. Its key is the method's index and the bytecode index, or
/// `SHARED_SITE` and the index in the constant pool.
struct Outcome {
    key: u32,
    linked: Result<Site, RootCell>,
}

/// No method has this index, since a class has at most 65,535.
const SHARED_SITE: u16 = u16::MAX;

fn site_key(method_index: u16, position: u32) -> u32 {
    u32::from(method_index) << 16 | position
}

fn find_outcome(sites: &Table, key: u32) -> Option<Result<Site, RootCell>> {
    // SAFETY: the table holds the addresses of outcomes in its class's arena.
    let outcome = |address| unsafe { at_address::<Outcome>(address) };
    sites.find(hash_word(key), |address| outcome(address).key == key).map(|address| outcome(address).linked)
}

impl Method {
    /// The `invokedynamic` at `bci`, if it is linked. Never a safepoint.
    pub fn linked_call_site(&self, bci: u32) -> Option<Site> {
        find_outcome(&lock(&self.class().call_sites), site_key(self.index, bci))?.ok()
    }
}

impl Class {
    /// The call of a signature-polymorphic method through this entry, if it is linked. Never a safepoint.
    pub fn linked_handle_site(&self, index: u16) -> Option<Site> {
        find_outcome(&lock(&self.call_sites), site_key(SHARED_SITE, index.into()))?.ok()
    }
}

impl Thread {
    /// Links the `invokedynamic` at `bci`, whose operand is `index`. Racing threads get one answer.
    pub fn link_call_site(&self, method: &'static Method, bci: u32, index: u16) -> JResult<Site> {
        let class = method.class();
        let Some(Constant::InvokeDynamic { bootstrap, name_and_type }) = class.pool.get(index) else {
            return Err(self.throw_bad_entry(class, index));
        };
        let (name, descriptor) = class.pool.name_and_type(name_and_type).unwrap_or_default();
        self.link_site_once(class, site_key(method.index, bci), || {
            match self.spin_call_site((class, site_key(method.index, bci)), bootstrap, name, descriptor)? {
                Some(site) => Ok(site),
                None => self.link_site(class, |appendix| {
                    self.bootstrap_call_site(
                        &self.resolve_bootstrap(class, index, bootstrap, name, descriptor)?,
                        appendix,
                    )
                }),
            }
        })
    }

    /// Links a call whose dispatch is [`super::Dispatch::Handle`].
    pub fn link_handle_site(&self, class: &'static Class, index: u16) -> JResult<Site> {
        let member = class.pool.member(index).ok_or_else(|| self.throw_bad_entry(class, index))?;
        self.link_site_once(class, site_key(SHARED_SITE, index.into()), || {
            let holder =
                class.resolved_method(index).ok_or_else(|| self.throw_bad_entry(class, index))?.class();
            let type_object = self.resolve_method_type(class, member.descriptor)?;
            let name = self.intern_mutf8(member.name)?;
            self.link_site(class, |appendix| {
                self.link_polymorphic(class, holder, name, type_object, appendix)
            })
        })
    }

    fn link_site_once(
        &self,
        class: &'static Class,
        key: u32,
        link: impl FnOnce() -> JResult<Site>,
    ) -> JResult<Site> {
        let known = find_outcome(&lock(&class.call_sites), key);
        let linked = match known {
            Some(linked) => linked,
            None => {
                let own = self.scope(|| link().map(Ok).or_else(|_| self.remember_failure(class).map(Err)))?;
                let mut sites = lock(&class.call_sites);
                let Some(winner) = find_outcome(&sites, key) else {
                    sites.insert(hash_word(key), address_of(class.arena.alloc(Outcome { key, linked: own })));
                    return own.map_err(|_| Thrown);
                };
                self.take_exception();
                winner
            }
        };
        linked.map_err(|error| self.throw_again(Some(error), false))
    }

    fn link_site(&self, class: &'static Class, link: impl FnOnce(Obj) -> JResult<Obj>) -> JResult<Site> {
        let appendix = self.new_array_of(self.known_class(KnownClass::Object)?, 1)?;
        let adapter = link(appendix)?
            .member_target()
            .ok_or_else(|| self.throw_plain(crate::exception::names::INTERNAL_ERROR))?;
        self.initialize(adapter.class())?;
        if adapter.class().is_unloadable() {
            self.keep_with_class(class, adapter.class().mirror())?;
        }
        let appendix =
            appendix.element(self, 0).map(|appendix| self.new_class_cell(class, appendix)).transpose()?;
        Ok(Site { adapter, appendix })
    }

    /// Resolves the bootstrap method and all that it is called with (JVMS 5.4.3.6).
    pub(super) fn resolve_bootstrap(
        &self,
        caller: &'static Class,
        pool_index: u16,
        bootstrap: u16,
        name: &[u8],
        descriptor: &[u8],
    ) -> JResult<Bootstrap> {
        let specifier = caller
            .attribute("BootstrapMethods")
            .and_then(|body| attributes::bootstrap_method(body, bootstrap));
        let (handle, indices) = specifier.ok_or_else(|| self.throw_bad_entry(caller, pool_index))?;
        let method = self.non_null(self.resolve_boxed_constant(caller, handle)?)?;
        let type_object = match descriptor.first() {
            Some(b'(') => self.resolve_method_type(caller, descriptor)?,
            _ => self.resolve_type(caller, descriptor)?.mirror(),
        };
        let all = self.collect_array(self.known_class(KnownClass::Object)?, indices, |index| {
            self.resolve_boxed_constant(caller, index)
        })?;
        // The JDK takes null for no arguments, and anything but an array for a single one.
        let arguments = match all.length() {
            0 => None,
            1 => all.element(self, 0).filter(|only| !only.class().is_array()).or(Some(all)),
            _ => Some(all),
        };
        Ok(Bootstrap { caller, pool_index, method, name: self.intern_mutf8(name)?, type_object, arguments })
    }

    /// The form of a linker, such as `invokeBasic`, for calls with this descriptor's basic types.
    pub(super) fn linker_method(
        &self,
        generic: &'static Method,
        linker: Linker,
        call_descriptor: Symbol,
    ) -> &'static Method {
        let erase = |field_descriptor: &[u8]| match BasicType::of(field_descriptor) {
            BasicType::Reference => &b"Ljava/lang/Object;"[..],
            BasicType::Long => b"J",
            BasicType::Float => b"F",
            BasicType::Double => b"D",
            BasicType::Void => b"V",
            _ => b"I",
        };
        let mut parts = vec![&b"("[..]];
        parts.extend(descriptor::parameters(&call_descriptor).map(erase));
        parts.extend([b")", erase(descriptor::return_type(&call_descriptor))]);
        let erased = Symbol::new(parts.concat());

        let hash = erased.table_hash() ^ linker as u32;
        let mut linkers = lock(&MethodArea::get().linkers);
        // SAFETY: the table holds methods in the bootstrap loader's arena.
        let method = |address| unsafe { at_address::<Method>(address) };
        let same = |address| method(address).descriptor == erased && method(address).linker == Some(linker);
        linkers.find(hash, same).map(method).unwrap_or_else(|| {
            let access = (generic.access - Access::VARARGS) | Access::FINAL | Access::SYNTHETIC;
            let made = generic.class().arena.alloc(Method::new(generic.class, generic.name, erased, access));
            (made.linker, made.traits, made.index) = (Some(linker), MethodTraits::HIDDEN, generic.index);
            linkers.insert(hash, address_of(made));
            made
        })
    }
}
