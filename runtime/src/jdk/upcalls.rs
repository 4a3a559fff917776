//! The calls into `MethodHandleNatives` with which the JDK links dynamic constants and call sites.

use rjvm_classfile::handle_kind;

use crate::metadata::at_address;
use crate::{Change, Class, JResult, KnownClass, Method, Obj, Thread, Value, args, fields};

/// What a bootstrap method is called with.
pub(crate) struct Bootstrap {
    pub caller: &'static Class,
    pub pool_index: u16,
    pub method: Obj,
    pub name: Obj,
    pub type_object: Obj,
    pub arguments: Option<Obj>,
}

impl Obj {
    /// The method that a resolved `MemberName` stands for.
    pub fn member_target(self) -> Option<&'static Method> {
        let mut resolved = self.get_raw(fields::MEMBER_METHOD);
        // SAFETY: there is no safepoint here, so the local stands in for a root. A resolved name
        // holds the address of a method, and keeps its class loaded.
        unsafe { Some(at_address(Obj::from_slot(&raw mut resolved)?.get(fields::RESOLVED_TARGET) as u32)) }
    }
}

impl Thread {
    fn call_handle_natives(&self, name: &str, descriptor: &str, arguments: &[Value]) -> JResult<Option<Obj>> {
        let class = self.known_class(KnownClass::MethodHandleNatives)?;
        Ok(self.call_static(class, name, descriptor, arguments)?.object())
    }

    pub(crate) fn find_method_type(&self, result: &'static Class, parameters: Obj) -> JResult<Obj> {
        let descriptor = "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
        self.non_null(self.call_handle_natives(
            "findMethodHandleType",
            descriptor,
            args![result.mirror(), parameters],
        )?)
    }

    pub(crate) fn link_handle_constant(
        &self,
        caller: &Class,
        kind: u8,
        holder: &Class,
        name: Obj,
        type_object: Obj,
    ) -> JResult<Obj> {
        let descriptor = "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;";
        let arguments = args![caller.mirror(), i32::from(kind), holder.mirror(), name, type_object];
        self.non_null(self.call_handle_natives("linkMethodHandleConstant", descriptor, arguments)?)
    }

    /// The adapter's `MemberName`; its appendix is left in the one element of `appendix`.
    pub(crate) fn link_polymorphic(
        &self,
        caller: &Class,
        holder: &Class,
        name: Obj,
        type_object: Obj,
        appendix: Obj,
    ) -> JResult<Obj> {
        let descriptor = "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        let arguments = args![
            caller.mirror(),
            i32::from(handle_kind::VIRTUAL),
            holder.mirror(),
            name,
            type_object,
            appendix
        ];
        self.non_null(self.call_handle_natives("linkMethod", descriptor, arguments)?)
    }

    /// As [`Thread::link_polymorphic`], for an `invokedynamic` instruction.
    pub(crate) fn bootstrap_call_site(&self, bootstrap: &Bootstrap, appendix: Obj) -> JResult<Obj> {
        let rest = "[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        self.non_null(self.call_bootstrap("linkCallSite", bootstrap, rest, args![appendix])?)
    }

    pub(crate) fn bootstrap_constant(&self, bootstrap: &Bootstrap) -> JResult<Option<Obj>> {
        self.call_bootstrap("linkDynamicConstant", bootstrap, ")Ljava/lang/Object;", &[])
    }

    fn call_bootstrap(
        &self,
        name: &str,
        bootstrap: &Bootstrap,
        rest: &str,
        more: &[Value],
    ) -> JResult<Option<Obj>> {
        const OBJECT: &str = "Ljava/lang/Object;";
        let index = (!self.vm().has(Change::BootstrapWithoutIndex))
            .then_some(Value::Int(bootstrap.pool_index.into()));
        let descriptor =
            ["(", OBJECT, index.map_or("", |_| "I"), OBJECT, OBJECT, OBJECT, OBJECT, rest].concat();
        let common = args![bootstrap.method, bootstrap.name, bootstrap.type_object, bootstrap.arguments];
        let arguments = [args![bootstrap.caller.mirror()], index.as_slice(), common, more].concat();
        self.call_handle_natives(name, &descriptor, &arguments)
    }
}
