//! The image's index: a perfect hash table from names to places in the file.
//!
//! After the header come two tables of 32-bit words (redirections and location offsets), the
//! locations, and NUL-terminated strings. Words are in the byte order of the image's platform.

use super::JImageError;

const MAGIC: u32 = 0xCAFE_DADA;
const VERSION_1_0: u32 = 1 << 16;
const HEADER_SIZE: usize = 28;
const HASH_PRIME: u32 = 0x0100_0193;

/// The size of a Java array, and so of any resource, is a signed 32-bit number.
pub(super) const LARGEST_RESOURCE: usize = i32::MAX as usize;

/// Where a resource's contents lie. The range is known to be inside the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    pub(super) start: usize,
    pub(super) stored_size: usize,
    pub(super) compressed: bool,
    size: usize,
}

impl Resource {
    /// Where in the file its contents are, unless they are compressed.
    pub fn plain_range(&self) -> Option<std::ops::Range<usize>> {
        (!self.compressed).then(|| self.start..self.start + self.stored_size)
    }

    /// The length of the contents, after any decompression.
    pub fn size(&self) -> usize {
        self.size
    }
}

/// A resource's name, in the pieces that the image shares between names.
#[derive(Clone, Copy, Debug)]
pub struct ResourceName<'a> {
    pub module: &'a [u8],
    /// The package, with slashes.
    pub parent: &'a [u8],
    pub base: &'a [u8],
    /// Without its dot.
    pub extension: &'a [u8],
}

impl<'a> ResourceName<'a> {
    /// The path within the module, such as `java/lang/Object.class`.
    pub fn path(&self) -> Vec<u8> {
        self.pieces().concat()
    }

    fn pieces(&self) -> [&'a [u8]; 5] {
        let slash: &[u8] = if self.parent.is_empty() { b"" } else { b"/" };
        let dot: &[u8] = if self.extension.is_empty() { b"" } else { b"." };
        [self.parent, slash, self.base, dot, self.extension]
    }

    fn has_path(&self, path: &[u8]) -> bool {
        self.pieces().iter().try_fold(path, |rest, piece| rest.strip_prefix(*piece)) == Some(b"")
    }
}

/// The sizes of the index's parts, checked against the file's length.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    table_size: usize,
    locations_size: usize,
    strings_size: usize,
}

impl Layout {
    pub fn parse(file: &[u8]) -> Result<Layout, JImageError> {
        let header = file.get(..HEADER_SIZE).ok_or(JImageError::Damaged("it has no header"))?.as_chunks().0;
        let word = |index: usize| u32::from_ne_bytes(header[index]);
        if (word(0), word(1)) != (MAGIC, VERSION_1_0) {
            return Err(JImageError::Damaged("it is not a version 1.0 jimage for this platform"));
        }
        let layout = Layout {
            table_size: word(4) as usize * 4,
            locations_size: word(5) as usize,
            strings_size: word(6) as usize,
        };
        if layout.table_size == 0 || layout.index_size() > file.len() {
            return Err(JImageError::Damaged("its index is cut short"));
        }
        Ok(layout)
    }

    fn index_size(&self) -> usize {
        HEADER_SIZE + 2 * self.table_size + self.locations_size + self.strings_size
    }

    /// `file` must be the bytes that this layout was parsed from.
    pub fn index<'a>(&self, file: &'a [u8]) -> Index<'a> {
        let (redirections, rest) = file[HEADER_SIZE..].split_at(self.table_size);
        let (offsets, rest) = rest.split_at(self.table_size);
        let (locations, rest) = rest.split_at(self.locations_size);
        Index {
            redirections: redirections.as_chunks().0,
            offsets: offsets.as_chunks().0,
            locations,
            strings: &rest[..self.strings_size],
            contents_start: self.index_size(),
            file_size: file.len(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Index<'a> {
    redirections: &'a [[u8; 4]],
    offsets: &'a [[u8; 4]],
    locations: &'a [u8],
    strings: &'a [u8],
    contents_start: usize,
    file_size: usize,
}

impl<'a> Index<'a> {
    pub fn find(&self, module: &[u8], path: &[u8]) -> Option<Resource> {
        let slot_for = |seed: u32| {
            let bytes = [b"/", module, b"/", path].into_iter().flatten();
            let hash = bytes.fold(seed, |hash, &byte| hash.wrapping_mul(HASH_PRIME) ^ u32::from(byte));
            (hash & 0x7FFF_FFFF) as usize % self.offsets.len()
        };
        // A negative redirection is the slot itself; a positive one seeds a second hash.
        let slot = match i32::from_ne_bytes(self.redirections[slot_for(HASH_PRIME)]) {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => slot_for(seed as u32),
        };
        let (name, resource) = self.entry(slot)?;
        (name.module == module && name.has_path(path)).then_some(resource)
    }

    pub fn entries(self) -> impl Iterator<Item = (ResourceName<'a>, Resource)> {
        (0..self.offsets.len()).filter_map(move |slot| self.entry(slot))
    }

    pub fn string(&self, offset: u64) -> Option<&'a [u8]> {
        let rest = self.strings.get(offset as usize..)?;
        Some(std::ffi::CStr::from_bytes_until_nul(rest).ok()?.to_bytes())
    }

    /// A location is a run of attributes, each a byte of (kind, length - 1) and a big-endian value.
    fn entry(&self, slot: usize) -> Option<(ResourceName<'a>, Resource)> {
        let mut rest = self.locations.get(u32::from_ne_bytes(*self.offsets.get(slot)?) as usize..)?;
        let mut attributes = [0u64; 7];
        while let Some(kind) = (rest.first()? >> 3).checked_sub(1) {
            let value;
            (value, rest) = rest[1..].split_at_checked(usize::from(rest[0] & 7) + 1)?;
            *attributes.get_mut(usize::from(kind))? = value.iter().fold(0, |n, &b| n << 8 | u64::from(b));
        }
        let [module, parent, base, extension, offset, compressed_size, size] = attributes;
        let name = ResourceName {
            module: self.string(module)?,
            parent: self.string(parent)?,
            base: self.string(base)?,
            extension: self.string(extension)?,
        };
        let compressed = compressed_size != 0;
        let resource = Resource {
            start: self.contents_start.checked_add(offset as usize)?,
            stored_size: if compressed { compressed_size } else { size } as usize,
            compressed,
            size: size as usize,
        };
        let inside = resource.start.checked_add(resource.stored_size)? <= self.file_size;
        (inside && resource.size <= LARGEST_RESOURCE).then_some((name, resource))
    }
}
