//! The JDK's class image: its index and both kinds of compression.

use std::io::Read;

use flate2::Compression;
use flate2::bufread::ZlibEncoder;
use rjvm_classpath::JImage;

const STRINGS: &[u8] = b"\0zip\0compact-cp\0packages\0p\0C\0class\0(L;)V\0";

fn offset_of(string: &str) -> u8 {
    let entry = format!("\0{string}\0");
    STRINGS.windows(entry.len()).position(|window| window == entry.as_bytes()).unwrap() as u8 + 1
}

/// Images of one resource: plain, in each form of compression, in both, and a package's modules.
pub fn seeds() -> Vec<Vec<u8>> {
    let number = |string| 0xA0 | offset_of(string);
    let header = b"\xCA\xFE\xBA\xBE\0\0\0\x3D\0\x06";
    let class = [header, &b"\x01\0\x01x\x01\0\x01C\x01\0\x08(Lp/C;)V\x05longlong"[..]].concat();
    let descriptor = [25, 0, 0, 0, offset_of("(L;)V"), 0xA2, number("p"), number("C")];
    let shared = [header, &b"\x01\0\x01x\x17"[..], &[number("C")], &descriptor, b"\x05longlong"].concat();
    let compact = layer("compact-cp", class.len(), &shared);
    let zipped = |bytes: &[u8]| {
        let mut deflated = Vec::new();
        ZlibEncoder::new(bytes, Compression::fast()).read_to_end(&mut deflated).unwrap();
        layer("zip", bytes.len(), &deflated)
    };
    let stored = [class.clone(), zipped(&class), zipped(&compact), compact];
    let mut seeds = stored.map(|bytes| image(["p", "p", "C", "class"], &bytes, class.len())).to_vec();
    seeds.push(image(["packages", "", "p", ""], &[0, 0, 0, 0, offset_of("p"), 0, 0, 0], 8));
    seeds
}

fn layer(compressor: &str, size: usize, body: &[u8]) -> Vec<u8> {
    let sizes = [body.len(), size].map(usize::to_ne_bytes).concat();
    [&0xCAFE_FAFA_u32.to_ne_bytes()[..], &sizes, &[offset_of(compressor), 0, 0, 0, 0, 0, 0, 0, 1], body]
        .concat()
}

fn image(name: [&str; 4], stored: &[u8], size: usize) -> Vec<u8> {
    let compressed_size = if stored.len() == size { 0 } else { stored.len() as u8 };
    let name = name.map(|piece| if piece.is_empty() { 0 } else { offset_of(piece) });
    let attributes = name.into_iter().chain([0, compressed_size, size as u8]);
    let location: Vec<u8> =
        (1..).zip(attributes).flat_map(|(kind, value)| [kind << 3, value]).chain([0]).collect();
    // The header, then tables of one slot each.
    let words = [0xCAFE_DADA, 1 << 16, 0, 1, 1, location.len() as u32, STRINGS.len() as u32, !0, 0];
    [words.map(u32::to_ne_bytes).as_flattened(), &location, STRINGS, stored].concat()
}

pub fn run(bytes: &[u8]) -> bool {
    crate::with_file(bytes, |path| {
        let Ok(image) = JImage::open_file(path) else { return false };
        let readable = image.resources().filter(|(name, resource)| {
            image.read(resource).is_ok() & image.find(name.module, &name.path()).is_some()
        });
        readable.count() + image.module_of_package(b"p").iter().count() > 0
    })
}
