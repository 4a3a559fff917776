//! One pass over the bytes of a dump, gzipped or not, through a small buffer.

use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};

use flate2::bufread::MultiGzDecoder;

use super::{Error, Result, number};

const BUFFER_SIZE: usize = 256 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1F, 0x8B];

pub trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

/// Is told what share of the file a pass has read.
pub type Progress<'a> = &'a dyn Fn(f64);

enum Stream<'a> {
    Plain(&'a mut dyn Source),
    Gzip(Box<MultiGzDecoder<BufReader<&'a mut dyn Source>>>),
}

pub struct Input<'a> {
    stream: Stream<'a>,
    file_size: u64,
    progress: Progress<'a>,
    /// `buffer[start..end]` is not yet taken.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The offset in the uncompressed dump of `buffer[end]`.
    loaded: u64,
}

impl<'a> Input<'a> {
    pub fn from_start(source: &'a mut dyn Source, progress: Progress<'a>) -> Result<Self> {
        let file_size = source.seek(SeekFrom::End(0))?;
        source.rewind()?;
        let mut magic = Vec::new();
        source.take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
        source.rewind()?;
        let stream = match magic == GZIP_MAGIC {
            true => {
                Stream::Gzip(Box::new(MultiGzDecoder::new(BufReader::with_capacity(BUFFER_SIZE, source))))
            }
            false => Stream::Plain(source),
        };
        Ok(Input { stream, file_size, progress, buffer: vec![0; BUFFER_SIZE], start: 0, end: 0, loaded: 0 })
    }

    #[inline]
    pub fn offset(&self) -> u64 {
        self.loaded - (self.end - self.start) as u64
    }

    pub fn damaged(&self, fault: impl Into<String>) -> Error {
        Error::Damaged { offset: self.offset(), fault: fault.into() }
    }

    /// The next bytes, fewer only at the end of the dump. The caller keeps `count` small.
    #[inline]
    pub fn peek(&mut self, count: usize) -> Result<&[u8]> {
        if self.end - self.start < count {
            self.fill(count)?;
        }
        Ok(&self.buffer[self.start..self.end.min(self.start + count)])
    }

    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&[u8]> {
        if self.peek(count)?.len() < count {
            return Err(Error::Truncated(self.loaded));
        }
        self.start += count;
        Ok(&self.buffer[self.start - count..self.start])
    }

    #[inline]
    pub fn number(&mut self, size: usize) -> Result<u64> {
        self.bytes(size).map(number)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.bytes(1)?[0])
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        Ok(self.number(size_of::<u32>())? as u32)
    }

    #[inline]
    pub fn skip(&mut self, mut count: u64) -> Result<()> {
        let buffered = (self.end - self.start) as u64;
        if let Stream::Plain(file) = &mut self.stream
            && count > buffered + BUFFER_SIZE as u64
        {
            self.loaded += count - buffered;
            self.start = self.end;
            file.seek(SeekFrom::Start(self.loaded))?;
            return if self.loaded > self.file_size { Err(Error::Truncated(self.file_size)) } else { Ok(()) };
        }
        while count > 0 {
            count -= self.bytes(count.min(BUFFER_SIZE as u64) as usize)?.len() as u64;
        }
        Ok(())
    }

    #[cold]
    fn fill(&mut self, wanted: usize) -> Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        self.buffer.resize(self.buffer.len().max(wanted), 0);
        while self.end < wanted {
            match self.read() {
                Ok(0) => break,
                Ok(count) => (self.end, self.loaded) = (self.end + count, self.loaded + count as u64),
                Err(error) => match error.kind() {
                    ErrorKind::Interrupted => {}
                    ErrorKind::UnexpectedEof => return Err(Error::Truncated(self.loaded)),
                    ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                        return Err(self.damaged(error.to_string()));
                    }
                    _ => return Err(error.into()),
                },
            }
        }
        let position = match &mut self.stream {
            Stream::Plain(_) => self.loaded,
            Stream::Gzip(decoder) => decoder.get_mut().stream_position()?,
        };
        (self.progress)(position as f64 / self.file_size.max(1) as f64);
        Ok(())
    }

    fn read(&mut self) -> io::Result<usize> {
        match &mut self.stream {
            Stream::Plain(file) => file.read(&mut self.buffer[self.end..]),
            Stream::Gzip(decoder) => decoder.read(&mut self.buffer[self.end..]),
        }
    }
}
