//! Class files that are cut short. `fuzz/` covers other damage.

use rjvm_classfile::ClassFile;

use crate::library::Library;

#[test]
fn every_prefix_is_truncated() {
    let (_, bytes) = Library::get().classes().find(|(name, _)| name == "java/util/Optional").unwrap();
    for length in 0..bytes.len() {
        assert_eq!(ClassFile::parse(&bytes[..length]).unwrap_err().message("C"), "Truncated class file");
    }
}
