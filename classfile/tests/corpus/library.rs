//! The classes of a JDK, as a hierarchy for the verifier.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rjvm_classfile::verifier::{self, Hierarchy, LoadFailed, VerifyError};
use rjvm_classfile::{Access, ClassFile, MemberRef, Rules, mutf8};
use rjvm_classpath::{JImage, Jdk};

struct Entry {
    bytes: Vec<u8>,
    superclass: Option<Vec<u8>>,
    is_interface: bool,
}

pub struct Library {
    entries: BTreeMap<Vec<u8>, Entry>,
    pub rules: Rules,
}

impl Library {
    pub fn get() -> &'static Self {
        static LIBRARY: LazyLock<Library> = LazyLock::new(Library::read);
        &LIBRARY
    }

    fn read() -> Self {
        let jdk = Jdk::find(None).unwrap();
        let image = JImage::open(&jdk).unwrap();
        let mut entries = BTreeMap::new();
        for (_, resource) in image.resources().filter(|(name, _)| name.extension == b"class") {
            let bytes = image.read(&resource).unwrap();
            let class = ClassFile::parse(&bytes).unwrap();
            if !class.access.contains(Access::MODULE) {
                let superclass = class.pool().class_name(class.super_class).map(Vec::from);
                let (name, is_interface) = (class.name().to_vec(), class.access.contains(Access::INTERFACE));
                entries.insert(name, Entry { bytes, superclass, is_interface });
            }
        }
        assert!(entries.len() > 5000);
        Self { entries, rules: Rules { jdk_feature: jdk.feature, preview: true } }
    }

    pub fn classes(&self) -> impl Iterator<Item = (std::borrow::Cow<'_, str>, &[u8])> {
        self.entries.iter().map(|(name, entry)| (mutf8::to_string(name), &entry.bytes[..]))
    }

    pub fn verify(&self, class: &ClassFile) -> Result<(), VerifyError> {
        verifier::verify(class, &mut View { library: self, class })
    }

    /// A class and its superclasses, nearest first.
    fn ancestry<'a>(&'a self, name: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        std::iter::successors(Some(name), |&name| self.entries.get(name)?.superclass.as_deref())
    }
}

/// The library as one class sees it.
struct View<'a> {
    library: &'a Library,
    class: &'a ClassFile<'a>,
}

fn package(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

impl Hierarchy for View<'_> {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, LoadFailed> {
        self.library.entries.get(name).map(|entry| entry.is_interface).ok_or(LoadFailed)
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, LoadFailed> {
        Ok(self.library.ancestry(name).any(|name| name == ancestor))
    }

    fn common_superclass(&mut self, first: &[u8], second: &[u8]) -> Result<Vec<u8>, LoadFailed> {
        let is_shared = |name: &&[u8]| self.library.ancestry(second).any(|other| other == *name);
        self.library.ancestry(first).find(is_shared).map(Vec::from).ok_or(LoadFailed)
    }

    fn has_superclass(&mut self, name: &[u8]) -> bool {
        self.library.ancestry(self.class.name()).skip(1).any(|ancestor| ancestor == name)
    }

    fn is_protected_elsewhere(&mut self, class: &[u8], member: &MemberRef) -> Result<bool, LoadFailed> {
        for name in self.library.ancestry(class) {
            let holder = ClassFile::parse(&self.library.entries[name].bytes).unwrap();
            let declared = holder.fields.iter().chain(&holder.methods).find(|own| {
                let text = |index| holder.pool().utf8(index).unwrap();
                (text(own.name), text(own.descriptor)) == (member.name, member.descriptor)
            });
            if let Some(declared) = declared {
                let elsewhere = package(name) != package(self.class.name());
                return Ok(elsewhere && declared.access.contains(Access::PROTECTED));
            }
        }
        Ok(false)
    }
}
