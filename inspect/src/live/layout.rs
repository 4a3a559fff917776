//! What `--layout` prints.

use std::fmt::{self, Display, Formatter};

use rjvm_classfile::{BasicType, descriptor};
use rjvm_gc::address_map::OBJECT_ALIGNMENT;
use rjvm_gc::header;
use rjvm_runtime::Class;
use rjvm_runtime::object::size_of_type;

use crate::wording::{counted, printable, short_name, source_name};

struct Row {
    offset: usize,
    size: usize,
    type_name: String,
    name: String,
}

fn row(offset: usize, size: usize, type_name: &str, name: &str) -> Row {
    Row { offset, size, type_name: printable(type_name), name: printable(name) }
}

/// Where everything lies in an instance of a class, and what its header says.
pub fn layout(class: &'static Class) -> impl Display {
    fmt::from_fn(move |f| {
        let name = source_name(&class.name);
        if class.is_interface() {
            return writeln!(f, "{name} is an interface, so it has no instances of its own.");
        }
        let mut rows = vec![row(0, header::SIZE, "", "(header)")];
        if class.is_array() {
            let (start, each) = (header::ARRAY_DATA_OFFSET, size_of_type(class.basic_type));
            writeln!(
                f,
                "{name}: {start} bytes and {each} for each element, rounded up to a multiple of {OBJECT_ALIGNMENT}\n"
            )?;
            rows.push(row(header::ARRAY_LENGTH_OFFSET, size_of_type(BasicType::Int), "int", "length"));
            rows.push(row(start, each, name.strip_suffix("[]").unwrap_or_default(), "[0], and so on"));
            write_rows(f, rows, start + each)?;
        } else {
            rows.extend(
                class.ancestry().flat_map(|class| class.fields).filter(|field| !field.is_static()).map(
                    |field| {
                        let owner = source_name(&field.class().name);
                        let name = format!(
                            "{}.{}{}",
                            short_name(&owner),
                            field.name,
                            if field.is_injected { " (added by the VM)" } else { "" }
                        );
                        row(
                            field.offset as usize,
                            size_of_type(field.basic_type),
                            &descriptor::external_type(&field.descriptor),
                            &name,
                        )
                    },
                ),
            );
            let size = class.instance_size as usize;
            let padding = size - rows.iter().map(|row| row.size).sum::<usize>();
            writeln!(
                f,
                "{name}: {}, with {} of padding\n",
                counted(size as u64, "byte"),
                counted(padding as u64, "byte")
            )?;
            write_rows(f, rows, size)?;
        }
        write_header(f, class)
    })
}

fn write_rows(f: &mut Formatter, mut rows: Vec<Row>, size: usize) -> fmt::Result {
    rows.sort_by_key(|row| row.offset);
    let starts = rows.iter().skip(1).map(|row| row.offset).chain([size]);
    let gaps = rows.iter().map(|row| row.offset + row.size).zip(starts).filter(|(end, start)| end < start);
    let gaps: Vec<_> = gaps.map(|(end, start)| row(end, start - end, "", "(padding)")).collect();
    rows.extend(gaps);
    rows.sort_by_key(|row| row.offset);
    let width = rows.iter().map(|row| row.type_name.chars().count()).fold("type".len(), usize::max);
    writeln!(f, "offset  size  {:width$}  field", "type")?;
    rows.iter().try_for_each(|Row { offset, size, type_name, name }| {
        writeln!(f, "{offset:6}  {size:4}  {type_name:width$}  {name}")
    })
}

fn write_header(f: &mut Formatter, class: &Class) -> fmt::Result {
    let word = u64::from(class.index) << header::CLASS_SHIFT;
    let spare = header::AGE_SHIFT + u64::from(header::MAX_AGE.count_ones());
    let lock = format!(
        "lock: {} free, {} held, {} inflated to a monitor",
        header::FREE,
        header::THIN,
        header::INFLATED
    );
    let parts = [
        (
            header::HASH_SHIFT..u64::BITS.into(),
            "identity hash, 0 until it is asked for; the monitor's index while inflated",
        ),
        (header::CLASS_SHIFT..header::HASH_SHIFT, "class index"),
        (spare..header::CLASS_SHIFT, "spare"),
        (header::AGE_SHIFT..spare, "age: the young collections that it has survived"),
        (0..header::AGE_SHIFT, &lock),
    ];
    writeln!(f, "\nThe header of a new instance is {word:#018x}:\n\n  bits  value  meaning")?;
    parts.into_iter().try_for_each(|(bits, meaning)| {
        let value = word >> bits.start & ((1 << (bits.end - bits.start)) - 1);
        writeln!(f, "{:>6}  {value:5}  {meaning}", format!("{}-{}", bits.end - 1, bits.start))
    })
}
