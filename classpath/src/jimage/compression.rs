//! Undoing `jlink --compress`: zlib streams, and constant pools whose strings are in the index.

use std::io::Read;

use flate2::bufread::ZlibDecoder;

use super::JImageError;
use super::index::{Index, LARGEST_RESOURCE};

const MAGIC: [u8; 4] = 0xCAFE_FAFA_u32.to_ne_bytes();

/// `jlink` applies each of its two compressors at most once.
const MOST_LAYERS: usize = 2;

const UTF8_TAG: u8 = 1;
const SHARED_STRING_TAG: u8 = 23;
const SHARED_DESCRIPTOR_TAG: u8 = 25;

const MALFORMED: JImageError = JImageError::Damaged("a compressed resource is malformed");

/// Removes each layer of compression, which starts with a header that names its compressor.
pub(super) fn expand(mut bytes: Vec<u8>, index: &Index) -> Result<Vec<u8>, JImageError> {
    for _ in 0..MOST_LAYERS {
        let Some(layer) = bytes.strip_prefix(&MAGIC) else { break };
        let mut layer = Cursor(layer);
        let (size, compressor) = layer.header(index).ok_or(MALFORMED)?;
        bytes = match compressor {
            b"zip" => {
                let mut inflated = Vec::new();
                ZlibDecoder::new(layer.0).take(size).read_to_end(&mut inflated).map_err(|_| MALFORMED)?;
                inflated
            }
            b"compact-cp" => restore_constant_pool(layer, index).ok_or(MALFORMED)?,
            other => {
                return Err(JImageError::UnknownCompression(String::from_utf8_lossy(other).into_owned()));
            }
        };
    }
    Ok(bytes)
}

fn restore_constant_pool(mut input: Cursor, index: &Index) -> Option<Vec<u8>> {
    let mut class = input.take(8)?.to_vec();
    let count = input.array::<2>()?;
    class.extend(count);
    let mut slot = 1;
    while slot < u32::from(u16::from_be_bytes(count)) {
        let [tag] = input.array()?;
        match tag {
            UTF8_TAG => {
                let length = u16::from_be_bytes(input.array()?);
                push_utf8(&mut class, input.take(length.into())?)?;
            }
            SHARED_STRING_TAG => push_utf8(&mut class, input.string(index)?)?,
            SHARED_DESCRIPTOR_TAG => push_utf8(&mut class, &restore_descriptor(&mut input, index)?)?,
            _ => {
                let size = match tag {
                    7 | 8 | 16 | 19 | 20 => 2,
                    15 => 3,
                    3 | 4 | 9..=12 | 17 | 18 => 4,
                    5 | 6 => 8,
                    _ => return None,
                };
                class.push(tag);
                class.extend(input.take(size)?);
                slot += u32::from(size == 8);
            }
        }
        slot += 1;
    }
    class.extend(input.0);
    Some(class)
}

fn push_utf8(class: &mut Vec<u8>, text: &[u8]) -> Option<()> {
    class.push(UTF8_TAG);
    class.extend(u16::try_from(text.len()).ok()?.to_be_bytes());
    class.extend(text);
    Some(())
}

/// A shared descriptor is a skeleton such as `(L;I)V`, with a package and a name for each `L`.
fn restore_descriptor(input: &mut Cursor, index: &Index) -> Option<Vec<u8>> {
    let skeleton = input.string(index)?;
    let names_size = input.number()?;
    let mut names = Cursor(input.take(names_size as usize)?);
    if names_size == 0 {
        return Some(skeleton.to_vec());
    }
    let mut descriptor = Vec::new();
    for &byte in skeleton {
        descriptor.push(byte);
        if byte == b'L' {
            let package = names.string(index)?;
            descriptor.extend(package);
            descriptor.extend((!package.is_empty()).then_some(b'/'));
            descriptor.extend(names.string(index)?);
        }
    }
    Some(descriptor)
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    /// The expanded size and the compressor's name.
    fn header<'i>(&mut self, index: &Index<'i>) -> Option<(u64, &'i [u8])> {
        let _stored_size = self.take(8)?;
        let size = u64::from_ne_bytes(self.array()?).min(LARGEST_RESOURCE as u64);
        let compressor = index.string(u32::from_ne_bytes(self.array()?).into())?;
        let _configuration_and_last_flag = self.take(5)?;
        Some((size, compressor))
    }

    /// Four big-endian bytes, unless the top bit is set: then the next two bits give the length.
    fn number(&mut self) -> Option<u64> {
        let [first] = self.array()?;
        let (length, high) = if first & 0x80 == 0 { (4, first) } else { (first >> 5 & 3, first & 0x1F) };
        let rest = self.take(usize::from(length).checked_sub(1)?)?;
        Some(rest.iter().fold(high.into(), |number, &byte| number << 8 | u64::from(byte)))
    }

    fn string<'i>(&mut self, index: &Index<'i>) -> Option<&'i [u8]> {
        index.string(self.number()?)
    }
}
