//! Blind mutation, for runs that must be quick and repeatable.

use fastrand::Rng;

/// `original` with a few changes. Most keep its length, since formats are full of sizes.
pub fn mutant(original: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..4) {
        if bytes.is_empty() {
            break;
        }
        // Later parts are favoured: in a class file they hold the code.
        let at = random.usize(..bytes.len()).max(random.usize(..bytes.len()));
        let span = at..bytes.len().min(at + random.usize(1..9));
        match random.u8(..16) {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(span)),
            2 => drop(bytes.splice(at..at, bytes[span].to_vec())),
            3 => bytes[span].fill([0, 0x7F, 0x80, 0xFF][random.usize(..4)]),
            4..7 => bytes[at] = bytes[random.usize(..bytes.len())],
            7..12 => bytes[at] = bytes[at].wrapping_add_signed(random.i8(-2..=2)),
            _ => bytes[at] = random.u8(..),
        }
    }
    bytes
}
