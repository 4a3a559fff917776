//! The `Code` attribute, apart from its instructions and stack maps, which the verifier checks.

use super::{Checked, Checker, Seen, first_duplicate, is_table, since};
use crate::error::{malformed, require};
use crate::read::{array, counted_rows};
use crate::{Attributes, BasicType, Code, FormatError, Handler};

const VARIABLES: &str = "LocalVariableTable";
const VARIABLE_TYPES: &str = "LocalVariableTypeTable";

impl Checker<'_> {
    pub(super) fn code(&self, body: &[u8], argument_slots: usize) -> Checked {
        let wrong_length = || malformed!("Code segment has wrong length");
        let length = array(body, 4).map(u32::from_be_bytes).ok_or_else(wrong_length)?;
        require!((1..=u32::from(u16::MAX)).contains(&length), "Invalid method Code length {length}");
        let code = Code::parse(body).ok_or_else(wrong_length)?;
        require!(argument_slots <= usize::from(code.max_locals), "Arguments can't fit into locals");
        for Handler { start, end, handler, catch_type } in code.handlers() {
            require!(start < end && u32::from(end) <= length, "Illegal exception table range");
            require!(u32::from(handler) < length, "Illegal exception table handler");
            let is_class = catch_type == 0 || self.is_class(catch_type);
            require!(is_class, "Catch type in exception table has bad constant type");
        }
        self.code_attributes(&code)?;
        match Attributes::parse(code.attributes.bytes()) {
            Ok(([], _)) => Ok(()),
            _ => Err(wrong_length()),
        }
    }

    fn code_attributes(&self, code: &Code) -> Checked {
        let mut seen = Seen::default();
        let mut has_variables = false;
        for (name, body) in code.attributes.iter() {
            require!(self.is_text(name), "Invalid code attribute name index {name}");
            match self.text(name) {
                b"LineNumberTable" => {
                    require!(is_table(body, 4), "LineNumberTable attribute has wrong length");
                    let inside = counted_rows(body).all(|[bci, _]| usize::from(bci) < code.bytecode.len());
                    require!(inside, "Invalid pc in LineNumberTable");
                }
                b"LocalVariableTable" => {
                    has_variables |= body.len() > 2;
                    self.variables(code, body, VARIABLES)?;
                }
                b"LocalVariableTypeTable" if self.version >= since::JAVA_5 => {
                    self.variables(code, body, VARIABLE_TYPES)?;
                }
                name @ b"StackMapTable" if self.version >= since::JAVA_6 => seen.once(name, "")?,
                _ => {}
            }
        }
        if has_variables && self.version >= since::JAVA_5 { self.distinct_variables(code) } else { Ok(()) }
    }

    fn variables(&self, code: &Code, body: &[u8], table: &str) -> Checked {
        require!(is_table(body, 10), "{table} has wrong length");
        for [start, length, name, descriptor, slot] in counted_rows(body) {
            let end = usize::from(start) + usize::from(length);
            require!(usize::from(start) < code.bytecode.len(), "Invalid start_pc {start} in {table}");
            require!(end <= code.bytecode.len(), "Invalid length {length} in {table}");
            require!(self.is_text(name), "Name index {name} in {table} has bad constant type");
            require!(
                self.is_text(descriptor),
                "Signature index {descriptor} in {table} has bad constant type"
            );
            self.field_name(self.text(name))?;
            let mut width = 1;
            if table == VARIABLES {
                self.field_descriptor(self.text(name), self.text(descriptor))?;
                width = BasicType::of(self.text(descriptor)).slots();
            }
            require!(usize::from(slot) + width <= code.max_locals.into(), "Invalid index {slot} in {table}");
        }
        Ok(())
    }

    /// No variable is listed twice, and each one with a generic type is also listed without.
    fn distinct_variables(&self, code: &Code) -> Checked {
        let keys = |table| {
            let rows = code.attributes.find_all(self.pool, table).flat_map(counted_rows);
            rows.map(|[start, length, name, _, slot]| [name, start, length, slot])
        };
        for table in [VARIABLES, VARIABLE_TYPES] {
            if let Some([name, ..]) = first_duplicate(keys(table), |key| key) {
                return Err(malformed!("Duplicated {table} attribute entry for '{}'", self.show(name)));
            }
        }
        let mut variables: Option<foldhash::HashSet<_>> = None;
        for key in keys(VARIABLE_TYPES) {
            if !variables.get_or_insert_with(|| keys(VARIABLES).collect()).contains(&key) {
                let head = format_args!("LVTT entry for '{}' in class file ", self.show(key[0]));
                return Err(FormatError::around(head, " does not match any LVT entry"));
            }
        }
        Ok(())
    }
}
