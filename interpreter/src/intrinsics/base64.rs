//! Whole groups of Base64. The JDK sees to padding, line breaks and errors.

use std::cell::Cell;

use base64::Engine;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::{Arguments, intrinsics};

/// Text is decoded in pieces, so that what precedes padding or a fault is not lost.
const PIECE: usize = 512;

type Parts<'a> = (&'a [u8], &'a [Cell<u8>], &'static GeneralPurpose);

/// The arguments are the source, its start and end, the target, its start, and whether the alphabet is that of URLs.
fn parts<'a>(a: Arguments) -> Option<Parts<'a>> {
    let engine = if a.get(6) { &URL_SAFE_NO_PAD } else { &STANDARD_NO_PAD };
    Some((a.array(1)?.get(a.size(2)?..a.size(3)?)?, a.output(4)?.get(a.size(5)?..)?, engine))
}

fn write(target: &[Cell<u8>], bytes: &[u8]) {
    target.iter().zip(bytes).for_each(|(place, &byte)| place.set(byte));
}

fn encode(a: Arguments) -> Option<()> {
    let (source, target, engine) = parts(a).filter(|(source, ..)| source.len().is_multiple_of(3))?;
    let mut text = [0; PIECE];
    for (source, target) in
        source.chunks(PIECE / 4 * 3).zip(target.get(..source.len() / 3 * 4)?.chunks(PIECE))
    {
        engine.encode_slice(source, &mut text).expect("the text has room for a piece");
        write(target, &text);
    }
    Some(())
}

/// Gives the number of bytes. The JDK goes on from there, so any number of whole groups will do.
fn decode(a: Arguments) -> Option<i32> {
    let (source, target, engine) = parts(a)?;
    let (mut bytes, mut count) = ([0; PIECE], 0);
    for piece in source[..source.len() & !3].chunks(PIECE) {
        let whole = &piece[..memchr::memchr3(b'=', b'\r', b'\n', piece).unwrap_or(piece.len()) & !3];
        let Some(length) =
            engine.decode_slice(whole, &mut bytes).ok().filter(|length| count + length <= target.len())
        else {
            break;
        };
        write(&target[count..], &bytes[..length]);
        count += length;
        if whole.len() < piece.len() {
            break;
        }
    }
    Some(count as i32)
}

intrinsics! { ENCODER = |_, a| {
    "encodeBlock ([BII[BIZ)V" => encode(a)?,
}}

intrinsics! { DECODER = |_, a| {
    "decodeBlock ([BII[BIZZ)I" => decode(a)?,
}}
