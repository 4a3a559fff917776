//! Writing the small classes that the VM makes for call sites. They have no stack maps, and are not verified.

use crate::bytecode::op;
use crate::pool::tag;
use crate::{Access, BasicType, MemberKind};

/// That of JDK 17.
const VERSION: [u8; 4] = [0, 0, 0, 61];

/// A subclass of `Object`. Callers keep within the limits of a class file.
pub struct ClassWriter {
    pool: Vec<u8>,
    next_index: u16,
    head: Vec<u8>,
    fields: Members,
    methods: Members,
    /// The instructions of the method that is being written.
    code: Vec<u8>,
    this_class: u16,
    code_name: u16,
}

#[derive(Default)]
struct Members {
    count: u16,
    bytes: Vec<u8>,
}

fn put(bytes: &mut Vec<u8>, values: &[u16]) {
    bytes.extend(values.iter().flat_map(|value| value.to_be_bytes()));
}

/// The distance of an opcode that has a form for each type from its form for `int`.
fn form_of(basic_type: BasicType) -> u8 {
    match basic_type {
        BasicType::Long => 1,
        BasicType::Float => 2,
        BasicType::Double => 3,
        BasicType::Reference => 4,
        BasicType::Void => 5,
        _ => 0,
    }
}

impl ClassWriter {
    pub fn new(name: &[u8], interface: Option<&[u8]>) -> Self {
        let (pool, head, code) = (Vec::with_capacity(1024), Vec::new(), Vec::new());
        let (fields, methods) = Default::default();
        let mut writer =
            Self { pool, next_index: 1, head, fields, methods, code, this_class: 0, code_name: 0 };
        (writer.this_class, writer.code_name) = (writer.class(name), writer.utf8(b"Code"));
        let (parent, interface) =
            (writer.class(b"java/lang/Object"), interface.map(|name| writer.class(name)));
        let access = Access::FINAL | Access::SUPER | Access::SYNTHETIC;
        put(&mut writer.head, &[access.bits(), writer.this_class, parent, interface.is_some().into()]);
        put(&mut writer.head, interface.as_slice());
        writer
    }

    fn entry(&mut self, tag: u8, indices: &[u16], bytes: &[u8]) -> u16 {
        self.pool.push(tag);
        put(&mut self.pool, indices);
        self.pool.extend_from_slice(bytes);
        let index = self.next_index;
        self.next_index += if tag == tag::LONG { 2 } else { 1 };
        index
    }

    fn utf8(&mut self, text: &[u8]) -> u16 {
        self.entry(tag::UTF8, &[text.len() as u16], text)
    }

    pub fn class(&mut self, name: &[u8]) -> u16 {
        let name = self.utf8(name);
        self.entry(tag::CLASS, &[name], &[])
    }

    pub fn this_class(&self) -> u16 {
        self.this_class
    }

    pub fn member(&mut self, kind: MemberKind, class: u16, name: &[u8], descriptor: &[u8]) -> u16 {
        let parts = [self.utf8(name), self.utf8(descriptor)];
        let name_and_type = self.entry(tag::NAME_AND_TYPE, &parts, &[]);
        let tag = match kind {
            MemberKind::Field => tag::FIELD,
            MemberKind::Method => tag::METHOD,
            MemberKind::InterfaceMethod => tag::INTERFACE_METHOD,
        };
        self.entry(tag, &[class, name_and_type], &[])
    }

    /// Declares a field, and returns a reference to it.
    pub fn field(&mut self, access: Access, name: &[u8], descriptor: &[u8]) -> u16 {
        let row = [access.bits(), self.utf8(name), self.utf8(descriptor), 0];
        put(&mut self.fields.bytes, &row);
        self.fields.count += 1;
        self.member(MemberKind::Field, self.this_class, name, descriptor)
    }

    /// Declares a method whose code is what has been emitted since the last one.
    pub fn method(
        &mut self,
        access: Access,
        name: &[u8],
        descriptor: &[u8],
        max_stack: usize,
        max_locals: usize,
    ) {
        let row = [access.bits(), self.utf8(name), self.utf8(descriptor), 1, self.code_name];
        let (bytes, length) = (&mut self.methods.bytes, self.code.len() as u32);
        put(bytes, &row);
        bytes.extend((length + 12).to_be_bytes());
        put(bytes, &[max_stack as u16, max_locals as u16]);
        bytes.extend(length.to_be_bytes());
        bytes.append(&mut self.code);
        put(bytes, &[0, 0]);
        self.methods.count += 1;
    }

    pub fn native_method(&mut self, name: &[u8], descriptor: &[u8]) {
        let row = [(Access::PUBLIC | Access::NATIVE).bits(), self.utf8(name), self.utf8(descriptor), 0];
        put(&mut self.methods.bytes, &row);
        self.methods.count += 1;
    }

    pub fn finish(self) -> Vec<u8> {
        let [pool, fields, methods] =
            [self.next_index, self.fields.count, self.methods.count].map(u16::to_be_bytes);
        let start: &[u8] = &[0xCA, 0xFE, 0xBA, 0xBE];
        [
            start,
            &VERSION,
            &pool,
            &self.pool,
            &self.head,
            &fields,
            &self.fields.bytes,
            &methods,
            &self.methods.bytes,
            &[0, 0],
        ]
        .concat()
    }

    pub fn emit(&mut self, code: &[u8]) {
        self.code.extend_from_slice(code);
    }

    pub fn emit_with(&mut self, opcode: u8, operand: u16) {
        self.code.push(opcode);
        put(&mut self.code, &[operand]);
    }

    pub fn load(&mut self, basic_type: BasicType, slot: u8) {
        self.emit(&[op::ILOAD + form_of(basic_type), slot]);
    }

    pub fn store(&mut self, basic_type: BasicType, slot: u8) {
        self.emit(&[op::ISTORE + form_of(basic_type), slot]);
    }

    pub fn give_back(&mut self, basic_type: BasicType) {
        self.emit(&[op::IRETURN + form_of(basic_type)]);
    }

    /// Converts between two numeric types, of which the second is at least as wide.
    pub fn widen(&mut self, from: BasicType, to: BasicType) {
        match (form_of(from), form_of(to)) {
            (0, to @ 1..=3) => self.emit(&[op::I2L + to - 1]),
            (1, to @ 2..=3) => self.emit(&[op::L2F + to - 2]),
            (2, 3) => self.emit(&[op::F2D]),
            _ => {}
        }
    }

    pub fn push_string(&mut self, text: &[u8]) {
        let text = self.utf8(text);
        let index = self.entry(tag::STRING, &[text], &[]);
        self.emit_with(op::LDC_W, index);
    }

    pub fn push_long(&mut self, value: i64) {
        let index = self.entry(tag::LONG, &[], &value.to_be_bytes());
        self.emit_with(op::LDC2_W, index);
    }

    /// `new`, `checkcast` or `instanceof`.
    pub fn with_class(&mut self, opcode: u8, name: &[u8]) {
        let index = self.class(name);
        self.emit_with(opcode, index);
    }

    /// Calls a method of a class that is no interface.
    pub fn call(&mut self, opcode: u8, class: &str, name: &str, descriptor: impl AsRef<[u8]>) {
        let class = self.class(class.as_bytes());
        let index = self.member(MemberKind::Method, class, name.as_bytes(), descriptor.as_ref());
        self.emit_with(opcode, index);
    }
}
