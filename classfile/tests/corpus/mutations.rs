//! Damaged class files get an error, never a panic.

use rjvm_classfile::{ClassFile, attributes};

use crate::analyses;
use crate::library::Library;

#[test]
fn mutants_are_refused_or_safe_to_analyse() {
    let library = Library::get();
    let mut random = fastrand::Rng::with_seed(1);
    let (mut malformed, mut unverifiable, mut accepted) = (0, 0, 0);
    for (_, original) in library.classes().filter(|(_, bytes)| bytes.len() < 4000).step_by(10) {
        for _ in 0..40 {
            let mut bytes = original.to_vec();
            for _ in 0..random.usize(1..4) {
                // Code and attributes are in the second half.
                let position = random.usize(..bytes.len()).max(random.usize(..bytes.len()));
                bytes[position] = if random.bool() { random.u8(..) } else { bytes[position].wrapping_add(1) };
            }
            if random.u8(..4) == 0 {
                bytes[7] = 49;
            }
            if let Ok(class) = ClassFile::parse(&bytes) {
                class.attributes.iter().for_each(|(_, body)| decode_as_anything(body));
            }
            match ClassFile::parse_untrusted(&bytes, library.rules) {
                Err(_) => malformed += 1,
                Ok(class) if library.verify(&class).is_err() => unverifiable += 1,
                Ok(class) => {
                    // The rest of the VM relies on verified code having an analysis.
                    analyses(&class).for_each(|analysis| drop(analysis.liveness()));
                    accepted += 1;
                }
            }
        }
    }
    assert!(malformed.min(unverifiable).min(accepted) > 500, "{malformed} {unverifiable} {accepted}");
}

fn decode_as_anything(body: &[u8]) {
    let items = attributes::annotation_types(body).count()
        + attributes::record_components(body).count()
        + attributes::method_parameters(body).count()
        + attributes::bootstrap_method(body, 1).map_or(0, |(_, arguments)| arguments.count());
    assert!(items <= 2 * body.len());
}

#[test]
fn every_prefix_is_truncated() {
    let (_, bytes) = Library::get().classes().find(|(name, _)| name == "java/util/Optional").unwrap();
    for length in 0..bytes.len() {
        assert_eq!(ClassFile::parse(&bytes[..length]).unwrap_err().message("C"), "Truncated class file");
    }
}
