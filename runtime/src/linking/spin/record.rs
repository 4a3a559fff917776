//! A record's `equals`, `hashCode` and `toString`, as `ObjectMethods.bootstrap` gives them.

use rjvm_classfile::bytecode::op;
use rjvm_classfile::{BasicType, ClassWriter, Constant, MemberKind, handle_kind};

use super::{Attempt, ENTRY, ENTRY_ACCESS, Request, require, site_of};
use crate::Field;
use crate::linking::Site;
use crate::object::wrapper_of;

const BUILDER: &str = "java/lang/StringBuilder";
/// A constructor takes no more.
const MOST_COMPONENTS: usize = 255;

/// A field of the record, with a reference to it in the class that is being written.
struct Component {
    field: &'static Field,
    reference: u16,
}

pub(super) fn link(request: &Request) -> Attempt<Site> {
    let (thread, record, pool) = (request.thread, request.host, request.host.pool);
    require!(let [class, names, getters @ ..] = &*request.arguments);
    require!(pool.class_name(*class) == Some(&record.name) && getters.len() <= MOST_COMPONENTS);
    require!(let Some(Constant::String(names)) = pool.get(*names));
    let name = [&record.name, &b"$$Methods"[..]].concat();
    let mut writer = ClassWriter::new(&name, None);
    let (holder, mut components) = (writer.class(&record.name), Vec::new());
    for &getter in getters {
        require!(let Some((handle_kind::GET_FIELD, _, member)) = request.handle(getter));
        require!(pool.class_name(member.class) == Some(&record.name));
        let is_it = |field: &&Field| {
            field.name.bytes() == member.name && field.descriptor.bytes() == member.descriptor
        };
        require!(let Some(field) = record.fields.iter().find(is_it).filter(|field| !field.is_static()));
        thread.resolve_type(record, member.descriptor)?;
        components.push(Component {
            field,
            reference: writer.member(MemberKind::Field, holder, member.name, member.descriptor),
        });
    }
    require!(let Some(rest) = request.descriptor.strip_prefix(&*[b"(", &*record.descriptor()].concat()));
    match (request.name, rest) {
        (b"equals", b"Ljava/lang/Object;)Z") => write_equals(&mut writer, holder, &components),
        (b"hashCode", b")I") => write_hash_code(&mut writer, &components),
        (b"toString", b")Ljava/lang/String;") => {
            let field_names: Vec<&[u8]> =
                components.iter().map(|component| component.field.name.bytes()).collect();
            require!(pool.utf8(names) == Some(&field_names.join(&b';')));
            let title = thread.call_virtual(record.mirror(), "getSimpleName", "()Ljava/lang/String;", &[])?;
            let title = thread.non_null(title.object())?.to_mutf8();
            require!(title.len() + pool.utf8(names).map_or(0, <[u8]>::len) + 4 <= u16::MAX.into());
            write_to_string(&mut writer, &title, &components);
        }
        _ => return Ok(None),
    }
    writer.method(ENTRY_ACCESS, ENTRY, request.descriptor, 6, 2);
    Ok(Some(site_of(request.define_beside_host(&name, &writer.finish())?)))
}

impl Component {
    fn load_from(&self, writer: &mut ClassWriter, slot: u8) {
        writer.load(BasicType::Reference, slot);
        writer.emit_with(op::GETFIELD, self.reference);
    }

    fn letter(&self) -> char {
        self.field.basic_type.letter().into()
    }

    fn wrapper(&self) -> Option<&'static str> {
        wrapper_of(self.field.basic_type).map(|wrapper| wrapper.name())
    }
}

/// Returns `result` unless the branch is taken.
fn return_unless(writer: &mut ClassWriter, branch: u8, result: bool) {
    writer.emit_with(branch, 5);
    writer.emit(&[op::ICONST_0 + u8::from(result), op::IRETURN]);
}

fn write_equals(writer: &mut ClassWriter, record: u16, components: &[Component]) {
    writer.emit(&[op::ALOAD_0, op::ALOAD_1]);
    return_unless(writer, op::IF_ACMPNE, true);
    writer.emit(&[op::ALOAD_1]);
    writer.emit_with(op::INSTANCEOF, record);
    return_unless(writer, op::IFNE, false);
    writer.emit(&[op::ALOAD_1]);
    writer.emit_with(op::CHECKCAST, record);
    writer.emit(&[op::ASTORE_1]);
    // The JDK's order, which shows when a component's `equals` has effects.
    for component in components.iter().rev() {
        component.load_from(writer, 0);
        component.load_from(writer, 1);
        let when_equal = match (component.field.basic_type, component.wrapper()) {
            (BasicType::Long | BasicType::Float | BasicType::Double, Some(wrapper)) => {
                writer.call(op::INVOKESTATIC, wrapper, "compare", format!("({0}{0})I", component.letter()));
                op::IFEQ
            }
            (_, Some(_)) => op::IF_ICMPEQ,
            (_, None) => {
                writer.call(
                    op::INVOKESTATIC,
                    "java/util/Objects",
                    "equals",
                    "(Ljava/lang/Object;Ljava/lang/Object;)Z",
                );
                op::IFNE
            }
        };
        return_unless(writer, when_equal, false);
    }
    writer.emit(&[op::ICONST_1, op::IRETURN]);
}

fn write_hash_code(writer: &mut ClassWriter, components: &[Component]) {
    writer.emit(&[op::ICONST_0]);
    for component in components {
        writer.emit(&[op::BIPUSH, 31, op::IMUL]);
        component.load_from(writer, 0);
        match component.wrapper() {
            Some(wrapper) => {
                writer.call(op::INVOKESTATIC, wrapper, "hashCode", format!("({})I", component.letter()))
            }
            None => writer.call(op::INVOKESTATIC, "java/util/Objects", "hashCode", "(Ljava/lang/Object;)I"),
        }
        writer.emit(&[op::IADD]);
    }
    writer.emit(&[op::IRETURN]);
}

fn write_to_string(writer: &mut ClassWriter, title: &[u8], components: &[Component]) {
    let append = |writer: &mut ClassWriter, parameter: &str| {
        writer.call(op::INVOKEVIRTUAL, BUILDER, "append", format!("({parameter})L{BUILDER};"));
    };
    writer.with_class(op::NEW, BUILDER.as_bytes());
    writer.emit(&[op::DUP]);
    writer.push_string(&[title, b"["].concat());
    writer.call(op::INVOKESPECIAL, BUILDER, "<init>", "(Ljava/lang/String;)V");
    for (index, component) in components.iter().enumerate() {
        writer
            .push_string(&[if index == 0 { &b""[..] } else { b", " }, &component.field.name, b"="].concat());
        append(writer, "Ljava/lang/String;");
        component.load_from(writer, 0);
        match component.field.basic_type {
            BasicType::Reference => append(writer, "Ljava/lang/Object;"),
            BasicType::Byte | BasicType::Short => append(writer, "I"),
            _ => append(writer, &component.letter().to_string()),
        }
    }
    writer.emit(&[op::BIPUSH, b']']);
    append(writer, "C");
    writer.call(op::INVOKEVIRTUAL, BUILDER, "toString", "()Ljava/lang/String;");
    writer.give_back(BasicType::Reference);
}
