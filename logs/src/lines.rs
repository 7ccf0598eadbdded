//! The lines of a file, gzipped or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::LogError;

/// The rest of a longer line is skipped. Only a class path or a client's data is that long.
const MAX_LINE_BYTES: usize = 8192;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(crate) struct Lines {
    path: PathBuf,
    reader: BufReader<Box<dyn Read>>,
    pub(crate) line: Vec<u8>,
    pub(crate) number: u64,
    /// How much has been read, after unzipping.
    pub(crate) bytes: u64,
}

pub(crate) fn cannot_read(path: &Path) -> impl FnOnce(io::Error) -> LogError {
    |cause| LogError::Read {
        path: path.into(),
        cause,
    }
}

impl Lines {
    pub(crate) fn open(path: &Path) -> Result<Self, LogError> {
        let mut file = BufReader::new(File::open(path).map_err(cannot_read(path))?);
        let is_gzip = file
            .fill_buf()
            .map_err(cannot_read(path))?
            .starts_with(&GZIP_MAGIC);
        let bytes: Box<dyn Read> = match is_gzip {
            true => Box::new(MultiGzDecoder::new(file)),
            false => Box::new(file),
        };
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self {
            path: path.into(),
            reader: BufReader::with_capacity(1 << 16, Box::new(text)),
            line: Vec::new(),
            number: 0,
            bytes: 0,
        })
    }

    /// Reads the next line into `line`. False at the end.
    pub(crate) fn advance(&mut self) -> Result<bool, LogError> {
        self.line.clear();
        let start = self.bytes;
        loop {
            let chunk = self
                .reader
                .fill_buf()
                .map_err(|cause| cannot_read(&self.path)(cause))?;
            let end = memchr::memchr(b'\n', chunk);
            let length = end.unwrap_or(chunk.len());
            let kept = length.min(MAX_LINE_BYTES - self.line.len());
            self.line.extend_from_slice(&chunk[..kept]);
            let taken = length + usize::from(end.is_some());
            self.reader.consume(taken);
            self.bytes += taken as u64;
            if end.is_some() || taken == 0 {
                break;
            }
        }
        self.number += u64::from(self.bytes > start);
        Ok(self.bytes > start)
    }
}
