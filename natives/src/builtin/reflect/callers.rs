//! Questions about who is calling: caller sensitivity, the security manager and serialization.

use std::ops::ControlFlow;

use rjvm_runtime::exception::names;
use rjvm_runtime::{Class, JResult, KnownClass, Method, MethodTraits, Obj, Thread, fields};

use super::class_array;
use crate::builtin::adapter::{natives, nothing};

natives! {
    "jdk/internal/reflect/Reflection" {
        "getCallerClass" => caller_class,
    }
    "java/lang/SecurityManager" {
        "getClassContext" => class_context,
    }
    "java/security/AccessController" {
        "getStackAccessControlContext" => stack_context,
        "getInheritedAccessControlContext" => |thread: &Thread| {
            thread.current_object()?.get_object(thread, fields::THREAD_INHERITED_CONTEXT)
        },
        "getProtectionDomain" => protection_domain,
        "ensureMaterializedForStackWalk" => nothing,
    }
    "jdk/internal/misc/VM" {
        "latestUserDefinedLoader0" => latest_user_defined_loader,
    }
}

/// Whether the method only passes a call on, for reflection or a method handle.
fn is_plumbing(method: &Method) -> bool {
    let class = method.class();
    method.traits.contains(MethodTraits::LAMBDA_FORM)
        || method.linker().is_some()
        || class.is_a(KnownClass::MethodAccessorImpl)
        || class.is(KnownClass::Method) && method.name.is("invoke")
}

/// The newest two frames are this native method and the method that asks.
fn caller_class(thread: &Thread) -> JResult<Option<&'static Class>> {
    let mut depth = 0;
    let found = thread.find_frame(|frame| {
        depth += 1;
        match depth {
            1 => false,
            2 => !frame.method.traits.contains(MethodTraits::CALLER_SENSITIVE),
            _ => !is_plumbing(frame.method),
        }
    });
    if found.is_some() && depth == 2 {
        return Err(thread.throw_new(names::INTERNAL_ERROR, "CallerSensitive annotation expected at frame 1"));
    }
    Ok(found.map(|frame| frame.method.class()))
}

fn class_context(thread: &Thread) -> JResult<Obj> {
    let mut frames = thread.frames();
    frames.retain(|frame| !frame.method.is_native() && !is_plumbing(frame.method));
    class_array(thread, frames, |frame| Ok(frame.method.class()))
}

fn latest_user_defined_loader(thread: &Thread) -> Option<Obj> {
    thread.walk_frames(|frame| {
        let class = frame.method.class();
        let loader = class.loader.object(thread).filter(|loader| {
            !loader.is_a(KnownClass::PlatformClassLoader) && !class.is_a(KnownClass::MagicAccessorImpl)
        });
        loader.map_or(ControlFlow::Continue(()), ControlFlow::Break)
    })
}

pub(crate) fn protection_domain(thread: &Thread, class: &'static Class) -> Option<Obj> {
    class.element_class().mirror().get_object(thread, fields::CLASS_PROTECTION_DOMAIN)
}

/// The protection domains on the stack, down to the newest `doPrivileged`; null if only the JDK's own
/// code acts, with all its privileges.
fn stack_context(thread: &Thread) -> JResult<Option<Obj>> {
    let mut domains = Vec::new();
    let mut add =
        |class| domains.extend(protection_domain(thread, class).filter(|new| !domains.contains(new)));
    let privileged = thread.find_frame(|frame| {
        add(frame.method.class());
        frame.method.traits.contains(MethodTraits::INSPECTED)
    });
    let is_privileged = privileged.is_some();
    let [_action, privileged_context, caller] =
        if is_privileged { privileged_arguments(thread) } else { [None; 3] };
    caller.map(Obj::mirrored).into_iter().for_each(add);
    if domains.is_empty() && is_privileged && privileged_context.is_none() {
        return Ok(None);
    }
    let context = thread.instantiate(thread.known_class(KnownClass::AccessControlContext)?)?;
    if !domains.is_empty() {
        let domains =
            thread.collect_array(thread.boot_class("java/security/ProtectionDomain")?, domains, Ok)?;
        context.set_object(fields::CONTEXT_DOMAINS, domains);
    }
    context.set_object(fields::CONTEXT_PRIVILEGED_CONTEXT, privileged_context);
    context.set_flag(fields::CONTEXT_IS_PRIVILEGED, is_privileged);
    context.set_flag(fields::CONTEXT_IS_AUTHORIZED, true);
    Ok(Some(context))
}

/// The arguments of the newest `AccessController.executePrivileged`, which are its first locals.
fn privileged_arguments(thread: &Thread) -> [Option<Obj>; 3] {
    let mut arguments = [None; 3];
    let mut unfilled = arguments.iter_mut();
    thread.vm().engine.visit_locals(thread, &mut |frame, local| {
        if frame.method.traits.contains(MethodTraits::INSPECTED)
            && let Some(argument) = unfilled.next()
        {
            // SAFETY: the reference was just read from a root.
            *argument = unsafe { thread.handle(local) };
        }
    });
    arguments
}
