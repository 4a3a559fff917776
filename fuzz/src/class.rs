//! Class files: the parser, the format checks, the verifier, and the analysis of verified code.

use rjvm_classfile::analysis::Analysis;
use rjvm_classfile::verifier::{self, Hierarchy, LoadFailed};
use rjvm_classfile::{Access, ClassFile, Code, MemberRef, Rules, attributes};
use rjvm_classpath::{JImage, Jdk};

/// Small classes of the JDK. Some are marked as old, so that their types are inferred.
pub fn seeds() -> Vec<Vec<u8>> {
    let image = JImage::open(&Jdk::find(None).unwrap()).unwrap();
    let small = image.resources().filter(|(name, found)| name.extension == b"class" && found.size() < 3000);
    let classes = small.step_by(40).map(|(_, resource)| image.read(&resource).unwrap());
    let aged = |(mut bytes, version): (Vec<u8>, u8)| {
        bytes[7] = bytes[7].min(version);
        bytes
    };
    classes.zip([u8::MAX, 49, u8::MAX, 50].into_iter().cycle()).map(aged).collect()
}

pub fn run(bytes: &[u8]) -> bool {
    match ClassFile::parse(bytes) {
        Ok(class) => class.attributes.iter().for_each(|(_, body)| decode_as_anything(body)),
        Err(error) => drop(error.message("C")),
    }
    let rules = Rules { jdk_feature: 25, preview: true };
    let Ok(class) = ClassFile::parse_untrusted(bytes, rules) else { return false };
    if verifier::verify(&class, &mut Obliging).is_err() {
        return false;
    }
    // The rest of the VM relies on verified code having an analysis.
    let pool = class.pool();
    for method in &class.methods {
        let Some(code) = method.attributes.find(pool, "Code") else { continue };
        let is_static = class.method_access(method).contains(Access::STATIC);
        let (code, descriptor) = (Code::parse(code).unwrap(), pool.utf8(method.descriptor).unwrap());
        drop(Analysis::new(pool, code, descriptor, is_static).unwrap().liveness());
    }
    true
}

fn decode_as_anything(body: &[u8]) {
    let items = attributes::annotation_types(body).count()
        + attributes::record_components(body).count()
        + attributes::method_parameters(body).count()
        + attributes::bootstrap_method(body, 1).map_or(0, |(_, arguments)| arguments.count());
    assert!(items <= 2 * body.len());
}

/// Lets the verifier get as far as it can, unless a name's first letter asks for a refusal.
struct Obliging;

impl Hierarchy for Obliging {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, LoadFailed> {
        if name.starts_with(b"?") { Err(LoadFailed) } else { Ok(name.starts_with(b"I")) }
    }

    fn is_subclass(&mut self, name: &[u8], _: &[u8]) -> Result<bool, LoadFailed> {
        self.is_interface(name).map(|is_interface| !is_interface)
    }

    fn common_superclass(&mut self, first: &[u8], second: &[u8]) -> Result<Vec<u8>, LoadFailed> {
        Ok(first.min(second).to_vec())
    }

    fn has_superclass(&mut self, name: &[u8]) -> bool {
        !name.starts_with(b"I")
    }

    fn is_protected_elsewhere(&mut self, _: &[u8], member: &MemberRef) -> Result<bool, LoadFailed> {
        Ok(member.name.starts_with(b"P"))
    }
}
