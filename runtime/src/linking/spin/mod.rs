//! Linking the call sites of lambdas, string concatenation and records without their bootstrap methods.
//!
//! The JDK takes about a millisecond for each, and leaves a tree of method handles that saved code could
//! not name. The VM writes a class that does the same in microseconds, and the site calls it directly.
//! Only what is plainly valid and usual is linked here. All else goes to the JDK, which thus gives every
//! error.

mod concatenation;
mod lambda;
mod record;

use rjvm_classfile::{Access, Constant, MemberRef, attributes, descriptor, handle_kind};

use super::Site;
use crate::loading::{Definition, Hidden, Loader};
use crate::{Class, HeldSymbol, JResult, Method, Thread, fields};

/// The static method that a site calls. No class file can have the name, and reflection leaves it out.
const ENTRY: &[u8] = b"<site>";
const ENTRY_ACCESS: Access = Access::STATIC.union(Access::SYNTHETIC);
/// Properties with these prefixes change or show what the bootstrap methods do.
const SETTINGS: [&str; 3] = ["jdk.internal.lambda.", "jdk.invoke.", "java.lang.invoke.StringConcat"];

/// The result of trying to link a site. `Ok(None)` leaves it to the JDK.
type Attempt<T> = JResult<Option<T>>;

/// Leaves the site to the JDK unless the condition holds or the option has a value.
macro_rules! require {
    (let $pattern:pat = $value:expr) => {
        let $pattern = $value else { return Ok(None) };
    };
    ($condition:expr) => {
        if !$condition {
            return Ok(None);
        }
    };
}
use require;

/// An `invokedynamic` instruction.
struct Request<'t> {
    thread: &'t Thread,
    host: &'static Class,
    /// Tells it from the host's other instructions.
    key: u32,
    name: &'static [u8],
    descriptor: &'static [u8],
    /// The bootstrap method's arguments, as indices in the host's pool.
    arguments: Vec<u16>,
}

/// A method descriptor with its types resolved.
struct Signature {
    parameters: Vec<&'static Class>,
    result: &'static Class,
}

impl Thread {
    pub(super) fn spin_call_site(
        &self,
        (host, key): (&'static Class, u32),
        bootstrap: u16,
        name: &'static [u8],
        descriptor: &'static [u8],
    ) -> Attempt<Site> {
        let has_setting = |name: &[u8]| SETTINGS.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
        require!(
            !host.is_hidden
                && !self.vm().options.properties.iter().any(|(name, _)| has_setting(name.as_encoded_bytes()))
        );
        let specifier =
            host.attribute("BootstrapMethods").and_then(|body| attributes::bootstrap_method(body, bootstrap));
        require!(let Some((handle, arguments)) = specifier);
        let request = Request { thread: self, host, key, name, descriptor, arguments: arguments.collect() };
        require!(let Some((handle_kind::STATIC, index, method)) = request.handle(handle));
        let link = match (host.pool.class_name(method.class).unwrap_or_default(), method.name) {
            (b"java/lang/invoke/LambdaMetafactory", b"metafactory") => lambda::link,
            (b"java/lang/invoke/StringConcatFactory", b"makeConcatWithConstants") => concatenation::link,
            (b"java/lang/runtime/ObjectMethods", b"bootstrap") => record::link,
            _ => return Ok(None),
        };
        // Only the bootstrap loader defines classes of those packages.
        require!(request.resolve(index, super::Invoke::Static).is_some());
        link(&request)
    }
}

impl Request<'_> {
    /// A method handle constant: its kind, and its member with that entry's index.
    fn handle(&self, index: u16) -> Option<(u8, u16, MemberRef<'static>)> {
        let Constant::MethodHandle { kind, reference } = self.host.pool.get(index)? else { return None };
        Some((kind, reference, self.host.pool.member(reference)?))
    }

    /// A failure is remembered, so the JDK meets it in turn.
    fn resolve(&self, index: u16, invoke: super::Invoke) -> Option<&'static Method> {
        let call = self.thread.resolve_call(self.host, index, invoke);
        call.map(|call| call.method).inspect_err(|_| _ = self.thread.take_exception()).ok()
    }

    /// Loads the classes as resolving a `MethodType` would.
    fn signature(&self, method_descriptor: &[u8]) -> JResult<Signature> {
        let resolve = |field_descriptor| self.thread.resolve_type(self.host, field_descriptor);
        let parameters = descriptor::parameters(method_descriptor).map(resolve).collect::<JResult<_>>()?;
        Ok(Signature { parameters, result: resolve(descriptor::return_type(method_descriptor))? })
    }

    /// Defines and initialises a class that shares the host's loader and private members.
    fn define_beside_host(&self, name: &[u8], bytes: &[u8]) -> JResult<&'static Class> {
        let (thread, host) = (self.thread, self.host);
        let hidden = Hidden { strong: true, nest_host: Some(thread.nest_host(host)?), trusted: false };
        self.define(host.loader, name, bytes, hidden)
    }

    fn define(
        &self,
        loader: &'static Loader,
        name: &[u8],
        bytes: &[u8],
        hidden: Hidden,
    ) -> JResult<&'static Class> {
        let (thread, host) = (self.thread, self.host);
        let class = thread.define_class(Definition {
            source: Some(&host.to_string()),
            protection_domain: host
                .mirror()
                .get_object(thread, fields::CLASS_PROTECTION_DOMAIN)
                .filter(|_| loader == host.loader),
            hidden: Some(hidden),
            spun_for: Some(host),
            spun_at: self.key,
            ..Definition::new(loader, Some(*HeldSymbol::new(name)), bytes)
        })?;
        if !hidden.strong {
            thread.keep_with_class(host, class.mirror())?;
        }
        thread.initialize(class).map(|()| class)
    }
}

fn site_of(class: &'static Class) -> Site {
    let adapter = class.methods.iter().find(|method| method.name.bytes() == ENTRY);
    Site { adapter: adapter.expect("each spun class has the method"), appendix: None }
}
