//! Jepsen's history files. The content decides the format, and not the name.
//!
//! A file that ends inside an event is refused. One that was cut between two lines is a shorter
//! history, whose open operations count as unknown.

mod edn;
mod export;
mod json;
mod log;
mod pairing;
mod value;
mod vocabulary;

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use zoobreak_formats::text;

pub use export::{Format, export};
use pairing::{Event, Pairing};
pub use value::Value;

/// Keeps every line number and position within 32 bits.
const MOST_FILE_MIB: u64 = 2048;

/// An invocation with its completion.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Op {
    pub process: Value,
    pub f: Function,
    /// What was read, or else the argument.
    pub value: Value,
    /// It is a read that was invoked as `[key nil]`, the mark of a history of many keys.
    #[serde(skip)]
    pub names_key: bool,
    pub outcome: Outcome,
    pub invoked: Place,
    pub completed: Option<Place>,
}

/// Where an event is in its file. Real time is the order of the events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    /// Counts events from 0, as Jepsen's `:index` does.
    pub index: u32,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    /// It did not happen.
    Fail,
    /// It may happen at any time after its invocation, or never.
    Info,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    Read,
    Write,
    Cas,
    Acquire,
    Release,
    Add,
    #[serde(untagged)]
    Other(Box<str>),
}

impl Function {
    fn named(name: &str) -> Self {
        match name {
            "read" => Self::Read,
            "write" => Self::Write,
            "cas" => Self::Cas,
            "acquire" => Self::Acquire,
            "release" => Self::Release,
            "add" => Self::Add,
            other => Self::Other(other.into()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Cas => "cas",
            Self::Acquire => "acquire",
            Self::Release => "release",
            Self::Add => "add",
            Self::Other(name) => name,
        }
    }
}

/// Why a text is not a history, or not one of the model asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct BadLine {
    pub line: u32,
    pub cause: String,
}

impl BadLine {
    pub fn new(line: u32, cause: impl Into<String>) -> Self {
        Self {
            line,
            cause: cause.into(),
        }
    }

    pub fn in_file(self, path: &Path) -> FileError {
        FileError::Malformed(path.into(), self)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    #[error("{}:{}: {}", .0.display(), .1.line, .1.cause)]
    Malformed(PathBuf, BadLine),
}

/// The clients' operations, in order of invocation.
pub fn read_file(path: &Path) -> Result<Vec<Op>, FileError> {
    let text = text::read(path, MOST_FILE_MIB).map_err(|why| FileError::Read(path.into(), why))?;
    parse(&text).map_err(|bad| bad.in_file(path))
}

/// As [`read_file`], from text in any of the formats.
pub fn parse(text: &str) -> Result<Vec<Op>, BadLine> {
    let mut pairing = Pairing::default();
    if starts_with_map(text) {
        read_maps(text, &mut pairing)?;
    } else {
        log::read(text, &mut pairing)?;
    }
    let ops = pairing.finish();
    if ops.is_empty() {
        let cause = match text.trim() {
            "" => "the file is empty",
            _ => "found no client operation in EDN, JSON or Jepsen's log lines",
        };
        return Err(BadLine::new(1, cause));
    }
    Ok(ops)
}

/// A log line may start with a bracket too, but no map follows it.
fn starts_with_map(text: &str) -> bool {
    let mut reader = edn::Reader::new(text, 1);
    reader.open_sequence();
    matches!(reader.peek(), Some(b'{' | b'#'))
}

/// EDN and JSON frame their maps alike: in one sequence, or one after another.
fn read_maps(text: &str, pairing: &mut Pairing) -> Result<(), BadLine> {
    let mut reader = edn::Reader::new(text, 1);
    let closer = reader.open_sequence();
    while reader.has_item(closer)? {
        let event = if json::starts_object(reader.rest()) {
            let (event, bytes) = json::event(reader.rest(), reader.line())?;
            reader.advance(bytes);
            event
        } else {
            reader.event()?
        };
        pairing.add(event)?;
    }
    match reader.peek() {
        Some(_) => Err(reader.error("there is more text after the end of the history")),
        None => Ok(()),
    }
}

fn count_lines(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte == b'\n').count() as u32
}
