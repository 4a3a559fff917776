//! The format checks that go beyond structure (JVMS 4.8), with HotSpot's verdicts and wording.

mod class;
mod code;
mod constants;
mod members;
mod modifiers;
mod names;
mod version;

use std::hash::Hash;

use crate::pool::tag;
use crate::{ClassFile, ConstantPool, FormatError, mutf8, parser};

/// Major versions at which the rules changed.
pub(crate) mod since {
    pub const JAVA_1_4: u16 = 48;
    pub const JAVA_5: u16 = 49;
    pub const JAVA_6: u16 = 50;
    pub const JAVA_7: u16 = 51;
    pub const JAVA_8: u16 = 52;
    pub const JAVA_9: u16 = 53;
    pub const JAVA_11: u16 = 55;
    pub const JAVA_12: u16 = 56;
    pub const JAVA_16: u16 = 60;
    pub const JAVA_17: u16 = 61;
}

/// What the format checks depend on, apart from the class file.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The feature release of the JDK, such as 25.
    pub jdk_feature: u32,
    /// Whether `--enable-preview` was given.
    pub preview: bool,
}

type Checked = Result<(), FormatError>;

impl<'a> ClassFile<'a> {
    /// Parses a class file from an untrusted source, and makes every format check.
    pub fn parse_untrusted(bytes: &'a [u8], rules: Rules) -> Result<Self, FormatError> {
        let (_, (minor, major)) = parser::header(bytes)?;
        version::check(major, minor, rules.jdk_feature, rules.preview)?;
        let class = Self::parse(bytes)?;
        Checker::new(&class).check()?;
        Ok(class)
    }

    /// Checks that JDK `jdk_feature` can run a class file of this version.
    pub fn check_version(&self, jdk_feature: u32, preview: bool) -> Checked {
        version::check(self.major_version, self.minor_version, jdk_feature, preview)
    }
}

struct Checker<'a> {
    class: &'a ClassFile<'a>,
    pool: ConstantPool<'a>,
    version: u16,
}

impl<'a> Checker<'a> {
    fn new(class: &'a ClassFile<'a>) -> Self {
        Self { class, pool: class.pool(), version: class.major_version }
    }

    fn check(&self) -> Checked {
        self.constants()?;
        self.declaration()?;
        self.fields()?;
        self.methods()?;
        self.class_attributes()
    }

    /// A string that the parser, or an earlier check, has shown to exist.
    fn text(&self, index: u16) -> &'a [u8] {
        self.pool.utf8(index).unwrap_or_default()
    }

    fn show(&self, index: u16) -> std::borrow::Cow<'a, str> {
        mutf8::to_string(self.text(index))
    }

    fn is_text(&self, index: u16) -> bool {
        self.pool.has_tag(index, tag::UTF8)
    }

    fn is_class(&self, index: u16) -> bool {
        self.pool.has_tag(index, tag::CLASS)
    }

    fn is_array(&self, index: u16) -> bool {
        self.pool.class_name(index).is_some_and(|name| name.starts_with(b"["))
    }
}

/// The first item whose key an earlier item has too.
fn first_duplicate<T: Copy, K: Hash + Eq>(
    mut items: impl Iterator<Item = T>,
    key: impl Fn(T) -> K,
) -> Option<T> {
    let count = items.size_hint().0;
    if items.size_hint().1.is_some_and(|most| most < 2) {
        return None;
    }
    let mut seen = foldhash::HashSet::with_capacity_and_hasher(count, Default::default());
    items.find(|&item| !seen.insert(key(item)))
}

/// The names of the attributes met so far in one list, of those that may appear only once.
#[derive(Default)]
struct Seen<'a>(smallvec::SmallVec<[&'a [u8]; 8]>);

impl<'a> Seen<'a> {
    fn contains(&self, name: &[u8]) -> bool {
        self.0.contains(&name)
    }

    /// `owner` is empty, or words such as " for field".
    fn once(&mut self, name: &'a [u8], owner: &str) -> Checked {
        crate::error::require!(!self.contains(name), "Multiple {} attributes{owner}", mutf8::to_string(name));
        self.0.push(name);
        Ok(())
    }
}

/// Whether `name` is an attribute that holds the annotations of a class, member or record component.
fn holds_annotations(name: &[u8]) -> bool {
    matches!(
        name,
        b"RuntimeVisibleAnnotations"
            | b"RuntimeInvisibleAnnotations"
            | b"RuntimeVisibleTypeAnnotations"
            | b"RuntimeInvisibleTypeAnnotations"
    )
}

/// Whether `body` is exactly a 16-bit count and that many rows of `width` bytes.
fn is_table(body: &[u8], width: usize) -> bool {
    crate::read::table(body, width).is_ok_and(|(rest, _)| rest.is_empty())
}
