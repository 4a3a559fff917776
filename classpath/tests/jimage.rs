//! Reads a real JDK's image, images that `jlink` compressed, and damaged ones.

use std::fs;
use std::os::unix::fs::FileExt;
use std::process::Command;

use rjvm_classpath::{JImage, JImageError, Jdk};

#[test]
fn finds_every_resource_by_name() {
    let image = JImage::open(&Jdk::find(None).unwrap()).unwrap();
    assert!(image.resources().count() > 5000);
    for (name, resource) in image.resources() {
        assert_eq!(image.find(name.module, &name.path()), Some(resource));
    }
    let object = image.find(b"java.base", b"java/lang/Object.class").unwrap();
    assert_eq!(image.read(&object).unwrap()[..4], [0xCA, 0xFE, 0xBA, 0xBE]);
    assert_eq!(image.find(b"java.sql", b"java/lang/Object.class"), None);
    assert_eq!(image.find(b"java.base", b"java/lang/Absent.class"), None);
}

#[test]
fn knows_the_module_of_each_package() {
    let image = JImage::open(&Jdk::find(None).unwrap()).unwrap();
    assert_eq!(image.module_of_package(b"java/util"), Some(&b"java.base"[..]));
    assert_eq!(image.module_of_package(b"java/util/logging"), Some(&b"java.logging"[..]));
    assert_eq!(image.module_of_package(b"java"), None);
    assert_eq!(image.module_of_package(b"org/example"), None);
}

#[test]
fn expands_both_kinds_of_compression() {
    let jdk = Jdk::find(None).unwrap();
    let plain = JImage::open(&jdk).unwrap();
    for level in ["1", "2"] {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().join("image");
        let mut jlink = Command::new(jdk.home.join("bin/jlink"));
        jlink.args(["--add-modules", "java.base", "--compress", level, "--output"]).arg(&home);
        assert!(jlink.output().unwrap().status.success());

        let compressed = JImage::open(&Jdk::at(&home).unwrap()).unwrap();
        assert_eq!(compressed.module_of_package(b"java/util"), Some(&b"java.base"[..]));
        let classes: Vec<_> =
            compressed.resources().filter(|(name, _)| name.parent == b"java/util").collect();
        assert!(classes.len() > 100);
        for (name, resource) in classes {
            let original = plain.find(name.module, &name.path()).unwrap();
            assert_eq!(compressed.read(&resource).unwrap(), plain.read(&original).unwrap());
        }
    }
}

#[test]
fn a_damaged_image_gives_errors_or_nothing() {
    let mut start = vec![0; 4 << 20];
    let modules = fs::File::open(Jdk::find(None).unwrap().lib_dir().join("modules")).unwrap();
    modules.read_exact_at(&mut start, 0).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let open = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        JImage::open_file(&folder.path().join(name))
    };
    assert!(matches!(open("header", &start[..20]), Err(JImageError::Damaged(_))));
    assert!(matches!(open("index", &start[..9000]), Err(JImageError::Damaged(_))));
    assert!(matches!(open("foreign", &start[1..]), Err(JImageError::Damaged(_))));

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        start[random.usize(28..2 << 20)] = random.u8(..);
    }
    let image = open("scrambled", &start).unwrap();
    let found = image.resources().filter_map(|(name, _)| image.find(name.module, &name.path()));
    let readable = found.filter(|resource| resource.size() < 1 << 20 && image.read(resource).is_ok());
    assert!((1..5000).contains(&readable.count()));
}
