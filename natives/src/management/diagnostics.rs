//! `HotSpotDiagnosticMXBean` and `DiagnosticCommandMBean`: flags, heap dumps and commands.

use std::path::Path;

use rjvm_classfile::BasicType;
use rjvm_options::{Flag, Origin};
use rjvm_runtime::exception::names;
use rjvm_runtime::{JResult, KnownClass, Obj, Thread, Value, args};

use crate::builtin::adapter::nothing;
use crate::builtin::natives;
use crate::by_name;
use crate::tools::{self, CommandInfo};

const COMMAND_INFO: &str = "com/sun/management/internal/DiagnosticCommandInfo";

/// What libraries ask in order to reckon the sizes of objects. None of it can be changed.
const LAYOUT_FLAGS: [(&str, &str); 4] = [
    ("UseCompressedOops", "true"),
    ("UseCompressedClassPointers", "true"),
    ("UseCompactObjectHeaders", "true"),
    ("ObjectAlignmentInBytes", "8"),
];

natives! {
    "com/sun/management/internal/Flag" {
        "initialize" => nothing,
        "getInternalFlagCount" => |_: &Thread| flag_names().len() as i32,
        "getAllFlagNames" => |t: &Thread| strings(t, flag_names()),
        "getFlags" => fill_flags,
        "setLongValue" => |t: &Thread, name, value: i64| set_flag(t, name, &value.to_string()),
        "setDoubleValue" => |t: &Thread, name, value: f64| set_flag(t, name, &value.to_string()),
        "setBooleanValue" => |t: &Thread, name, value: bool| set_flag(t, name, &value.to_string()),
        "setStringValue" => |t: &Thread, name, value: Obj| set_flag(t, name, &value.to_text()),
    }
    "com/sun/management/internal/HotSpotDiagnostic" {
        "dumpHeap0" => dump_heap,
    }
    "com/sun/management/internal/DiagnosticCommandImpl" {
        // The set of commands never changes.
        "setNotificationEnabled" => nothing,
        "getDiagnosticCommands" => |t: &Thread| strings(t, tools::require(t)?.commands().iter().map(|it| it.name).collect()),
        "getDiagnosticCommandInfo" => |t: &Thread| {
            t.collect_array(t.boot_class(COMMAND_INFO)?, tools::require(t)?.commands(), |command| command_info(t, &command))
        },
        "executeDiagnosticCommand" => |t: &Thread, _: Obj, line: Obj| match tools::require(t)?.execute(t, &line.to_text()) {
            Ok(output) => t.new_string(&output),
            Err(fault) => Err(t.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, fault)),
        },
    }
}

fn strings(thread: &Thread, texts: Vec<&str>) -> JResult<Obj> {
    thread.collect_array(thread.known_class(KnownClass::String)?, texts, |text| thread.new_string(text))
}

fn flag_names() -> Vec<&'static str> {
    Flag::all().iter().map(|flag| flag.name).chain(LAYOUT_FLAGS.map(|(name, _)| name)).collect()
}

/// Without names, of every flag. A name that is unknown leaves its place null.
fn fill_flags(thread: &Thread, wanted: Option<Obj>, into: Obj) -> JResult<i32> {
    let wanted: Vec<String> = match wanted {
        Some(names) => {
            let name_at = |index| thread.non_null(names.element(thread, index)).map(Obj::to_text);
            (0..names.length()).map(name_at).collect::<JResult<_>>()?
        }
        None => flag_names().into_iter().map(str::to_owned).collect(),
    };
    let mut found = 0;
    for (index, name) in wanted.iter().enumerate() {
        let flag = flag_object(thread, name)?;
        found += i32::from(flag.is_some());
        into.set_element(index, flag);
    }
    Ok(found)
}

fn flag_object(thread: &Thread, name: &str) -> JResult<Option<Obj>> {
    let flag = Flag::named(name);
    let (text, origin) = match (flag, LAYOUT_FLAGS.iter().find(|(known, _)| *known == name)) {
        (Some(flag), _) => {
            let flags = thread.vm().current_flags();
            let origin = match flag.origin(&flags) {
                _ if flag.value(&flags) != flag.value(&thread.vm().options.flags) => "MANAGEMENT",
                Origin::Default => "DEFAULT",
                Origin::Ergonomic => "ERGONOMIC",
                Origin::CommandLine => "VM_CREATION",
            };
            (flag.value(&flags), origin)
        }
        (None, Some((_, value))) => ((*value).to_owned(), "DEFAULT"),
        (None, None) => return Ok(None),
    };
    let is_text = flag.is_some_and(|flag| flag.kind.starts_with("ccstr"));
    let value = match (text.parse::<bool>(), text.parse::<i64>(), text.parse::<f64>()) {
        (Ok(value), ..) if !is_text => thread.box_value(BasicType::Boolean, value.into())?,
        (_, Ok(value), _) if !is_text => thread.box_value(BasicType::Long, value.into())?,
        (.., Ok(value)) if !is_text => thread.box_value(BasicType::Double, value.into())?,
        _ => Some(thread.new_string(&text)?),
    };
    let manageable = flag.is_some_and(|flag| flag.manageable);
    let origin = by_name::get_static(thread, "com/sun/management/VMOption$Origin", origin)?;
    let descriptor = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
    let arguments = args![thread.new_string(name)?, value, manageable, manageable, origin];
    thread.construct(thread.boot_class("com/sun/management/internal/Flag")?, descriptor, arguments).map(Some)
}

fn set_flag(thread: &Thread, name: Obj, value: &str) -> JResult<()> {
    let changed = thread.vm().change_flag(&name.to_text(), value);
    changed.map_err(|error| thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, error.to_string()))
}

fn dump_heap(thread: &Thread, _: Obj, path: Obj, live: bool) -> JResult<()> {
    tools::require(thread)?
        .dump_heap(thread, Path::new(&path.to_text()), live)
        .map_err(|error| thread.throw_new("java/io/IOException", tools::system_message(&error)))
}

fn command_info(thread: &Thread, command: &CommandInfo) -> JResult<Obj> {
    let text = |text| thread.new_string(text).map(Value::from);
    let parameters = thread.construct(thread.boot_class("java/util/ArrayList")?, "()V", &[])?;
    if !command.arguments.is_empty() {
        let class = thread.boot_class("com/sun/management/internal/DiagnosticCommandArgumentInfo")?;
        let descriptor = format!("({}ZZZI)V", "Ljava/lang/String;".repeat(4));
        let arguments = args![
            text("arguments")?,
            text(command.arguments)?,
            text("STRING")?,
            Value::NULL,
            false,
            false,
            true,
            0
        ];
        let parameter = thread.construct(class, &descriptor, arguments)?;
        thread.call_virtual(parameters, "add", "(Ljava/lang/Object;)Z", args![parameter])?;
    }
    let class = thread.boot_class(COMMAND_INFO)?;
    let mut arguments = vec![text(command.name)?, text(command.description)?, text("Medium")?];
    // While there was a security manager, three more strings could name a permission.
    if class.field_named("permissionClass").is_some() {
        arguments.extend([Value::NULL; 3]);
    }
    let descriptor = format!("({}ZLjava/util/List;)V", "Ljava/lang/String;".repeat(arguments.len()));
    arguments.extend(args![true, parameters]);
    thread.construct(class, &descriptor, &arguments)
}
