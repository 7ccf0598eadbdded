//! The lines of a file as the server wrote them: unzipped, out of their JSON, and without colours.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anstream::adapter::strip_bytes;
use flate2::bufread::MultiGzDecoder;

use crate::logs::{LogError, json_lines};

/// The rest of a longer line is skipped. A JSON line holds a whole stack trace.
const MAX_LINE_BYTES: usize = 1 << 16;
const ESCAPE: u8 = 0x1b;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(crate) struct Lines {
    path: PathBuf,
    reader: BufReader<Box<dyn Read>>,
    pub(crate) line: Vec<u8>,
    pub(crate) number: u64,
    /// How much has been read, after unzipping.
    pub(crate) bytes: u64,
    /// The further lines of one line of JSON, which share its number.
    unwrapped: VecDeque<Vec<u8>>,
    /// The last line ended with CR, so an LF is still a part of that end.
    is_after_cr: bool,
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
        let text = zoobreak_formats::text::decoded(bytes);
        Ok(Self {
            path: path.into(),
            reader: BufReader::with_capacity(1 << 16, Box::new(text)),
            line: Vec::new(),
            number: 0,
            bytes: 0,
            unwrapped: VecDeque::new(),
            is_after_cr: false,
        })
    }

    /// Reads the next line into `line`. False at the end.
    pub(crate) fn advance(&mut self) -> Result<bool, LogError> {
        if self.unwrapped.is_empty() {
            if !self
                .read()
                .map_err(|cause| cannot_read(&self.path)(cause))?
            {
                return Ok(false);
            }
            self.number += 1;
            if self.line.trim_ascii_end().ends_with(b"}") {
                self.unwrapped
                    .extend(json_lines::unwrap(&self.line).into_iter().flatten());
            }
        }
        if let Some(line) = self.unwrapped.pop_front() {
            self.line = line;
            remove_colours(&mut self.line);
        }
        Ok(true)
    }

    fn read(&mut self) -> io::Result<bool> {
        self.line.clear();
        if std::mem::take(&mut self.is_after_cr) && self.reader.fill_buf()?.starts_with(b"\n") {
            self.reader.consume(1);
        }
        let start = self.bytes;
        let mut has_colours = false;
        loop {
            let chunk = self.reader.fill_buf()?;
            let stop = memchr::memchr3(b'\n', b'\r', ESCAPE, chunk);
            let end = stop.map(|at| chunk[at]).filter(|byte| *byte != ESCAPE);
            let taken = stop.map_or(chunk.len(), |at| at + 1);
            let kept = (taken - usize::from(end.is_some())).min(MAX_LINE_BYTES - self.line.len());
            self.line.extend_from_slice(&chunk[..kept]);
            self.reader.consume(taken);
            self.bytes += taken as u64;
            if end.is_some() || taken == 0 {
                self.is_after_cr = end == Some(b'\r');
                break;
            }
            has_colours |= stop.is_some();
        }
        if has_colours {
            remove_colours(&mut self.line);
        }
        Ok(self.bytes > start)
    }
}

fn remove_colours(line: &mut Vec<u8>) {
    if line.contains(&ESCAPE) {
        *line = strip_bytes(line).into_vec();
    }
}
