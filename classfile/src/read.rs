//! Big-endian readers shared by the parsers.

use nom::Parser;

/// The only way for these parsers to fail is to run out of input, so the error carries nothing.
pub(crate) type Parsed<'a, T> = nom::IResult<&'a [u8], T, ()>;

/// The `N` bytes at `offset`.
#[inline]
pub(crate) fn array<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

#[inline]
pub(crate) fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    array(bytes, offset).map(u16::from_be_bytes)
}

/// One load, where `nom`'s own number parsers loop over the bytes.
#[inline]
fn chunk<const N: usize>(input: &[u8]) -> Parsed<'_, [u8; N]> {
    let (chunk, rest) = input.split_first_chunk().ok_or(nom::Err::Error(()))?;
    Ok((rest, *chunk))
}

#[inline]
pub(crate) fn u1(input: &[u8]) -> Parsed<'_, u8> {
    chunk.map(u8::from_be_bytes).parse(input)
}

#[inline]
pub(crate) fn u2(input: &[u8]) -> Parsed<'_, u16> {
    chunk.map(u16::from_be_bytes).parse(input)
}

#[inline]
pub(crate) fn u4(input: &[u8]) -> Parsed<'_, u32> {
    chunk.map(u32::from_be_bytes).parse(input)
}

#[inline]
pub(crate) fn take(input: &[u8], length: usize) -> Parsed<'_, &[u8]> {
    let (taken, rest) = input.split_at_checked(length).ok_or(nom::Err::Error(()))?;
    Ok((rest, taken))
}

/// Bytes that follow their 32-bit length.
#[inline]
pub(crate) fn sized(input: &[u8]) -> Parsed<'_, &[u8]> {
    let (input, length) = u4(input)?;
    take(input, length as usize)
}

/// The bytes of a table of `width`-byte rows that follows its 16-bit row count.
#[inline]
pub(crate) fn table(input: &[u8], width: usize) -> Parsed<'_, &[u8]> {
    let (input, count) = u2(input)?;
    take(input, usize::from(count) * width)
}

/// Splits `bytes` into rows of `N` 16-bit numbers.
#[inline]
pub(crate) fn rows<const N: usize>(
    bytes: &[u8],
) -> impl ExactSizeIterator<Item = [u16; N]> + DoubleEndedIterator + Clone {
    bytes
        .chunks_exact(2 * N)
        .map(|row| std::array::from_fn(|column| u16::from_be_bytes([row[2 * column], row[2 * column + 1]])))
}

/// The rows of a counted table; none if it is cut short.
#[inline]
pub(crate) fn counted_rows<const N: usize>(
    body: &[u8],
) -> impl ExactSizeIterator<Item = [u16; N]> + DoubleEndedIterator + Clone {
    rows(table(body, 2 * N).map_or(&[][..], |(_, table)| table))
}

/// The items of a list that follows its 16-bit count, up to the first malformed one.
#[inline]
pub(crate) fn counted<'a, T>(
    body: &'a [u8],
    item: impl Fn(&'a [u8]) -> Parsed<'a, T> + Clone,
) -> impl Iterator<Item = T> + Clone {
    let (mut input, count) = u2(body).unwrap_or_default();
    (0..count).map_while(move |_| {
        let (rest, value) = item(input).ok()?;
        input = rest;
        Some(value)
    })
}
