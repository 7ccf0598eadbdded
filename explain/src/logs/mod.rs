//! Reads ZooKeeper's own logs, of any length, and explains the elections in them.
//!
//! A survey finds whose lines each file holds. One cursor for each file and node then yields its
//! messages, which are merged by time and handed to the `Explainer`.

mod cursor;
mod entry;
mod exceptions;
mod excerpt;
mod json_lines;
mod lines;
mod meaning;
mod merge;
mod names;
mod spool;
mod survey;

use std::io;
use std::path::PathBuf;

use zoobreak_history::{NodeId, words};

use crate::diagnoses::Explanation;
pub use exceptions::exceptions;
pub use excerpt::NodeLogs;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error(
        "{0} holds no ZooKeeper log lines; they start with a time and a level, such as \
         `2026-03-01 09:30:12,345 [myid:1] - INFO`"
    )]
    NotALog(PathBuf),
    #[error("{0} is a device or a socket; give a file, a folder or a pipe")]
    NotAFile(PathBuf),
    #[error("{0} is not one of the logs, or a folder that holds one")]
    NoSuchLog(PathBuf),
    #[error("{0} holds the lines of over {max} nodes", max = survey::MAX_NODES)]
    TooManyNodes(PathBuf),
}

/// The logs to read. An offset or id applies to a file, or to every file in a folder.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// Microseconds to add to the times.
    pub offsets: Vec<(PathBuf, i64)>,
    pub myids: Vec<(PathBuf, NodeId)>,
}

pub struct Reading {
    pub explanation: Explanation,
    pub files: Vec<FileSummary>,
    /// Files in a folder that are no ZooKeeper logs.
    pub skipped: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileSummary {
    pub path: PathBuf,
    pub nodes: Vec<NodeId>,
    /// No line says which node wrote it, so it was given a free number.
    pub is_unnamed: bool,
    /// The containers or hosts in it that were given a free number.
    pub unnamed_sources: Vec<(String, NodeId)>,
    pub lacks_dates: bool,
    pub lines: u64,
    /// Lines that are neither an entry in a known layout nor part of a stack trace.
    pub not_understood: u64,
    pub first_not_understood: Option<u64>,
}

impl Reading {
    pub fn lines(&self) -> u64 {
        self.files.iter().map(|file| file.lines).sum()
    }

    pub fn not_understood(&self) -> u64 {
        self.files.iter().map(|file| file.not_understood).sum()
    }

    /// What may make the explanation wrong, each with its remedy.
    pub fn warnings(&self) -> Vec<String> {
        let unnamed = self.files.iter().filter(|file| file.is_unnamed).map(|file| {
            let path = file.path.display();
            let node = words::nodes(file.nodes.iter().copied());
            format!("No line of {path} says who wrote it, so it is called {node}. Set its id with --myid {path}=ID.")
        });
        let sources = self.files.iter().flat_map(|file| &file.unnamed_sources);
        let sources = sources.map(|(source, node)| {
            format!("No line of `{source}` says who wrote it, so it is called node {node}.")
        });
        let undated = self
            .files
            .iter()
            .filter(|file| file.lacks_dates)
            .map(|file| {
                let path = file.path.display();
                format!(
                    "The lines of {path} have no dates, so they are taken to begin on 1970-01-01."
                )
            });
        let gaps = self.explanation.clock_gaps.iter().map(|gap| {
            format!(
                "The log of node {} is about {} ahead of node {}'s: its votes arrive before they are sent. Correct it with --offset PATH=-{}s.",
                gap.node,
                words::duration(gap.by),
                gap.ahead_of,
                (gap.by as f64 / 1e3).round() / 1e3,
            )
        });
        unnamed.chain(sources).chain(undated).chain(gaps).collect()
    }
}

pub fn explain(request: &Request) -> Result<Reading, LogError> {
    let (mut logs, skipped) = survey::find(request)?;
    loop {
        match merge::read(&logs)? {
            merge::Pass::Done(explanation, files) => {
                return Ok(Reading {
                    explanation: *explanation,
                    files,
                    skipped,
                });
            }
            // Rare, so not worth reading every file twice for.
            merge::Pass::OtherNodeIn(index) => {
                logs[index].survey_whole()?;
                names::name_the_sources(&mut logs)?;
            }
        }
    }
}
