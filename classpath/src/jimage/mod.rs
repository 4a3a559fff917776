//! The JDK's `lib/modules` file, which holds every class and resource of its modules.
//!
//! The file is mapped, but only its index is read through the mapping. Contents are copied out
//! with `pread`, so that a class is not resident twice: once here and once as metadata.

mod compression;
mod index;

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use crate::Jdk;
use index::{Index, Layout};
pub use index::{Resource, ResourceName};

/// Why an image, or a resource in it, cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum JImageError {
    #[error("cannot open the JDK's class image {}: {source}", path.display())]
    Open { path: PathBuf, source: io::Error },
    #[error("cannot read the JDK's class image: {0}")]
    Read(#[from] io::Error),
    #[error("the JDK's class image is damaged: {0}")]
    Damaged(&'static str),
    #[error("the JDK's class image uses the unknown compression \"{0}\"")]
    UnknownCompression(String),
}

/// An open class image.
#[derive(Debug)]
pub struct JImage {
    file: File,
    map: Mmap,
    layout: Layout,
}

impl JImage {
    /// Opens the image of a JDK.
    pub fn open(jdk: &Jdk) -> Result<JImage, JImageError> {
        JImage::open_file(&jdk.lib_dir().join("modules"))
    }

    /// Opens an image file, reading only its header.
    pub fn open_file(path: &Path) -> Result<JImage, JImageError> {
        let cannot_open = |source| JImageError::Open { path: path.to_owned(), source };
        let file = File::open(path).map_err(cannot_open)?;
        // SAFETY: the mapping is read-only, and a JDK's files are replaced, never edited in place,
        // while programs run on it. Every access is bounds-checked.
        let map = unsafe { Mmap::map(&file) }.map_err(cannot_open)?;
        let layout = Layout::parse(&map)?;
        Ok(JImage { file, map, layout })
    }

    fn index(&self) -> Index<'_> {
        self.layout.index(&self.map)
    }

    /// Looks up a path such as `java/lang/Object.class` in a module such as `java.base`.
    pub fn find(&self, module: &[u8], path: &[u8]) -> Option<Resource> {
        self.index().find(module, path)
    }

    /// Fills `buffer`, which must be exactly `resource.size()` bytes long.
    pub fn read_into(&self, resource: &Resource, buffer: &mut [u8]) -> Result<(), JImageError> {
        if buffer.len() != resource.size() {
            return Err(io::Error::from(io::ErrorKind::InvalidInput).into());
        }
        if !resource.compressed {
            return Ok(self.file.read_exact_at(buffer, resource.start as u64)?);
        }
        let stored = self.read_at(resource.start, resource.stored_size)?;
        let contents = compression::expand(stored, &self.index())?;
        if contents.len() != buffer.len() {
            return Err(JImageError::Damaged("a compressed resource has the wrong size"));
        }
        buffer.copy_from_slice(&contents);
        Ok(())
    }

    /// Bytes of the file as they are stored.
    pub fn read_at(&self, offset: usize, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, offset as u64).map(|()| bytes)
    }

    /// The contents of a resource.
    pub fn read(&self, resource: &Resource) -> Result<Vec<u8>, JImageError> {
        let mut contents = vec![0; resource.size()];
        self.read_into(resource, &mut contents)?;
        Ok(contents)
    }

    /// The module that has classes or resources in a package such as `java/lang`.
    pub fn module_of_package(&self, package_with_slashes: &[u8]) -> Option<&[u8]> {
        let dotted: Vec<u8> =
            package_with_slashes.iter().map(|&b| if b == b'/' { b'.' } else { b }).collect();
        let entry = self.find(b"packages", &dotted)?;
        // Pairs of (is empty, module name): a module also lists the parents of its packages.
        let (words, _) = self.map.get(entry.start..entry.start + entry.stored_size)?.as_chunks::<4>();
        let pair = words.chunks_exact(2).find(|pair| pair[0] == [0; 4])?;
        self.index().string(u32::from_ne_bytes(pair[1]).into())
    }

    /// Every resource of every module, in no particular order.
    pub fn resources(&self) -> impl Iterator<Item = (ResourceName<'_>, Resource)> {
        // The pseudo-modules hold the folders of the `jrt:` file system.
        self.index().entries().filter(|(name, _)| !matches!(name.module, b"" | b"modules" | b"packages"))
    }
}
