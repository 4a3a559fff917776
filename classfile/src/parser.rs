//! The structure of a class file: lengths, pool indices and their tags.

use nom::Parser;

use crate::error::{malformed, require};
use crate::format::since;
use crate::pool::{handle_kind, tag};
use crate::read::{rows, sized, table, take, u1, u2, u4};
use crate::{Access, Attributes, Constant, ConstantPool, FormatError};

const MAGIC: u32 = 0xCAFE_BABE;

type Checked<'a, T> = Result<(&'a [u8], T), FormatError>;

/// A parsed class file. Attributes stay undecoded until they are asked for.
#[derive(Clone, Debug)]
pub struct ClassFile<'a> {
    pub minor_version: u16,
    pub major_version: u16,
    pub access: Access,
    pub this_class: u16,
    /// 0 if there is no superclass.
    pub super_class: u16,
    pub interfaces: Vec<u16>,
    pub fields: Vec<Member<'a>>,
    pub methods: Vec<Member<'a>>,
    pub attributes: Attributes<'a>,
    /// With `bytes`, the argument of [`ConstantPool::new`].
    pub pool_offsets: Vec<u32>,
    pub bytes: &'a [u8],
    /// All that follows the constant pool.
    pub body: &'a [u8],
}

/// A field or method.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub access: Access,
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Attributes<'a>,
}

impl<'a> ClassFile<'a> {
    /// Parses a class file of any version. Every pool index outside the attributes' bodies is
    /// checked to name an entry of the right kind. A class that is not trusted needs
    /// [`parse_untrusted`](Self::parse_untrusted).
    pub fn parse(bytes: &'a [u8]) -> Result<Self, FormatError> {
        let (input, version) = header(bytes)?;
        let (body, pool_offsets) = pool_offsets(bytes, input)?;
        check_pool_indices(ConstantPool::new(bytes, &pool_offsets))?;
        Self::parse_body(version, bytes, pool_offsets, body)
    }

    /// Parses a class again, from the minor and major version, the pool and the `body` that were kept.
    pub fn reassemble(
        version: (u16, u16),
        pool: ConstantPool<'a>,
        body: &'a [u8],
    ) -> Result<Self, FormatError> {
        Self::parse_body(version, pool.bytes, pool.offsets.to_vec(), body)
    }

    fn parse_body(
        (minor_version, major_version): (u16, u16),
        bytes: &'a [u8],
        pool_offsets: Vec<u32>,
        body: &'a [u8],
    ) -> Result<Self, FormatError> {
        let pool = ConstantPool::new(bytes, &pool_offsets);
        let (input, (access, this_class, super_class, interfaces)) =
            (u2, u2, u2, |input| table(input, 2)).parse(body)?;
        let is_class = |index| pool.has_tag(index, tag::CLASS);
        require!(is_class(this_class), "Invalid this class index {this_class} in constant pool");
        require!(super_class == 0 || is_class(super_class), "Invalid superclass index {super_class}");
        let interfaces: Vec<u16> = rows(interfaces).map(|[index]| index).collect();
        for &index in &interfaces {
            require!(is_class(index), "Interface name has bad constant pool index {index}");
        }

        let (input, fields) = members(input, pool, Owner::Field)?;
        let (input, methods) = members(input, pool, Owner::Method)?;
        let (input, attributes) = attributes(input, pool, Owner::Class)?;
        if !input.is_empty() {
            return Err(FormatError::around("Extra bytes at the end of class file ", ""));
        }
        Ok(Self {
            minor_version,
            major_version,
            access: Access::from_bits_retain(access),
            this_class,
            super_class,
            interfaces,
            fields,
            methods,
            attributes,
            pool_offsets,
            bytes,
            body,
        })
    }

    /// The index and the bytes of each entry in the pool of a class from [`parse`](Self::parse), last first.
    pub fn pool_entries(&self) -> impl Iterator<Item = (usize, &'a [u8])> {
        let mut before = &self.bytes[..self.bytes.len() - self.body.len()];
        self.pool_offsets.iter().enumerate().rev().filter(|(_, offset)| **offset != 0).map(
            move |(index, offset)| {
                let entry;
                (before, entry) = before.split_at(*offset as usize);
                (index, entry)
            },
        )
    }

    #[inline]
    pub fn pool(&self) -> ConstantPool<'_> {
        ConstantPool::new(self.bytes, &self.pool_offsets)
    }

    /// The flags of a method as the VM uses them. Those of a class initialiser are mostly ignored,
    /// and before Java 7 it is static whatever they say.
    pub fn method_access(&self, method: &Member) -> Access {
        match self.pool().utf8(method.name) {
            Some(b"<clinit>") if self.major_version < since::JAVA_7 => Access::STATIC,
            Some(b"<clinit>") => method.access & (Access::STATIC | Access::STRICT),
            _ => method.access,
        }
    }

    /// The internal name of the class.
    pub fn name(&self) -> &[u8] {
        self.pool().class_name(self.this_class).unwrap_or_default()
    }
}

/// The minor and major version.
pub(crate) fn header(bytes: &[u8]) -> Checked<'_, (u16, u16)> {
    let (input, (magic, minor, major)) = (u4, u2, u2).parse(bytes)?;
    require!(magic == MAGIC, "Incompatible magic value {magic}");
    Ok((input, (minor, major)))
}

fn pool_offsets<'a>(bytes: &[u8], input: &'a [u8]) -> Checked<'a, Vec<u32>> {
    let (mut input, count) = u2(input)?;
    require!(count >= 1, "Illegal constant pool size {count}");
    let mut offsets = vec![0; usize::from(count)];
    let mut index = 1;
    while index < offsets.len() {
        offsets[index] = (bytes.len() - input.len()) as u32;
        let (body, tag) = u1(input)?;
        (input, _) = match tag {
            tag::UTF8 => table(body, 1)?,
            tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => take(body, 2)?,
            tag::METHOD_HANDLE => take(body, 3)?,
            tag::INTEGER
            | tag::FLOAT
            | tag::FIELD..=tag::NAME_AND_TYPE
            | tag::DYNAMIC
            | tag::INVOKE_DYNAMIC => take(body, 4)?,
            tag::LONG | tag::DOUBLE => {
                require!(index + 1 < offsets.len(), "Invalid constant pool entry {index}");
                index += 1;
                take(body, 8)?
            }
            _ => return Err(malformed!("Unknown constant tag {tag}")),
        };
        index += 1;
    }
    Ok((input, offsets))
}

fn check_pool_indices(pool: ConstantPool) -> Result<(), FormatError> {
    let expect = |index: u16, tag: u8| {
        require!(pool.has_tag(index, tag), "Invalid constant pool index {index}");
        Ok(())
    };
    for (index, constant) in pool.iter() {
        match constant {
            Constant::Class(text)
            | Constant::String(text)
            | Constant::MethodType(text)
            | Constant::Module(text)
            | Constant::Package(text) => expect(text, tag::UTF8)?,
            Constant::Field { class, name_and_type }
            | Constant::Method { class, name_and_type }
            | Constant::InterfaceMethod { class, name_and_type } => {
                expect(class, tag::CLASS)?;
                expect(name_and_type, tag::NAME_AND_TYPE)?;
            }
            Constant::NameAndType { name, descriptor } => {
                expect(name, tag::UTF8)?;
                expect(descriptor, tag::UTF8)?;
            }
            Constant::Dynamic { name_and_type, .. } | Constant::InvokeDynamic { name_and_type, .. } => {
                expect(name_and_type, tag::NAME_AND_TYPE)?;
            }
            Constant::MethodHandle { kind, reference } => check_method_handle(pool, index, kind, reference)?,
            _ => {}
        }
    }
    Ok(())
}

fn check_method_handle(pool: ConstantPool, index: u16, kind: u8, reference: u16) -> Result<(), FormatError> {
    require!((1..pool.len()).contains(&usize::from(reference)), "Invalid constant pool index {reference}");
    let is = |tag| pool.has_tag(reference, tag);
    let (fits, expected) = match kind {
        handle_kind::GET_FIELD..=handle_kind::PUT_STATIC => (is(tag::FIELD), "a field"),
        handle_kind::VIRTUAL | handle_kind::NEW => (is(tag::METHOD), "a method"),
        handle_kind::STATIC | handle_kind::SPECIAL => {
            (is(tag::METHOD) || is(tag::INTERFACE_METHOD), "a method")
        }
        handle_kind::INTERFACE => (is(tag::INTERFACE_METHOD), "an interface method"),
        _ => return Err(malformed!("Bad method handle kind at constant pool index {index}")),
    };
    if !fits {
        let head = format_args!("Invalid constant pool index {reference} in class file ");
        return Err(FormatError::around(head, format_args!(" (not {expected})")));
    }
    Ok(())
}

/// What a list of attributes belongs to. It selects the wording of errors.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Class,
    Field,
    Method,
}

fn members<'a>(input: &'a [u8], pool: ConstantPool, owner: Owner) -> Checked<'a, Vec<Member<'a>>> {
    let (verdict, noun) = if owner == Owner::Field { ("Invalid", "field") } else { ("Illegal", "method") };
    let (mut input, count) = u2(input)?;
    let mut members = Vec::with_capacity(usize::from(count));
    for _ in 0..count {
        let (rest, (access, name, descriptor)) = (u2, u2, u2).parse(input)?;
        require!(pool.has_tag(name, tag::UTF8), "{verdict} constant pool index {name} for {noun} name");
        require!(
            pool.has_tag(descriptor, tag::UTF8),
            "{verdict} constant pool index {descriptor} for {noun} signature"
        );
        let (rest, attributes) = attributes(rest, pool, owner)?;
        members.push(Member { access: Access::from_bits_retain(access), name, descriptor, attributes });
        input = rest;
    }
    Ok((input, members))
}

#[inline]
fn attributes<'a>(start: &'a [u8], pool: ConstantPool, owner: Owner) -> Checked<'a, Attributes<'a>> {
    let (mut input, count) = u2(start)?;
    for _ in 0..count {
        let (rest, name) = u2(input)?;
        if !pool.has_tag(name, tag::UTF8) {
            return Err(match owner {
                Owner::Class => malformed!("Attribute name has bad constant pool index {name}"),
                Owner::Field => malformed!("Invalid field attribute index {name}"),
                Owner::Method => malformed!("Invalid method attribute name index {name}"),
            });
        }
        (input, _) = sized(rest)?;
    }
    Ok((input, Attributes::new(&start[..start.len() - input.len()])))
}
