//! Which files are ZooKeeper logs, and whose.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use zoobreak_history::NodeId;

use crate::log_lines::{Body, Message, MessageReader, Parts};
use crate::logs::cursor::lacks_date;
use crate::logs::entry::is_telling;
use crate::logs::lines::{Lines, cannot_read};
use crate::logs::spool::{Spool, is_standard_input};
use crate::logs::{LogError, Request, names};

/// A file that holds several nodes' lines is read once for each.
pub(crate) const MAX_NODES: usize = 64;
/// A file with no entry this far in is no log.
const PATIENCE_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub(crate) struct Log {
    pub(crate) path: PathBuf,
    spool: Option<Spool>,
    pub(crate) offset: i64,
    /// The time of the first entry, without the offset.
    pub(crate) first: i64,
    /// Its first entry is the first of a process.
    pub(crate) begins_with_a_start: bool,
    /// A collector's names for the containers or hosts in it.
    pub(crate) sources: BTreeSet<Vec<u8>>,
    /// By source, the first id in its lines.
    pub(crate) ids: BTreeMap<Vec<u8>, NodeId>,
    pub(crate) nodes: BTreeSet<NodeId>,
    /// All its lines are one node's, whatever ids they hold.
    pub(crate) is_assigned: bool,
    pub(crate) is_unnamed: bool,
    pub(crate) unnamed_sources: Vec<(String, NodeId)>,
}

/// The id that an entry gives its writer.
pub(crate) fn writer(myid: Option<NodeId>, message: Option<Message>) -> Option<NodeId> {
    match message {
        Some(
            Message::NewElection { myid, .. }
            | Message::Starting { myid: Some(myid) }
            | Message::ChannelBroken { myid, .. }
            | Message::ChannelLeftToPeer { myid, .. },
        ) => Some(myid),
        _ => myid,
    }
}

/// An excerpt, or a logger that leaves out some classes, may have only the second.
pub(crate) fn is_a_start(message: Message) -> bool {
    matches!(message, Message::Launched | Message::Starting { .. })
}

/// The logs, and the files in folders that were passed over.
pub(crate) fn find(request: &Request) -> Result<(Vec<Log>, Vec<PathBuf>), LogError> {
    let (mut logs, mut skipped) = (Vec::new(), Vec::new());
    let mut seen = BTreeMap::new();
    for root in &request.paths {
        if let Some(spool) = Spool::of(root).map_err(cannot_read(root))? {
            let log = Log::survey(root, Some(spool), true)?;
            logs.push(log.ok_or_else(|| LogError::NotALog(root.clone()))?);
            continue;
        }
        let mut holds_a_log = false;
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(root).to_owned();
                let cause = error.into_io_error();
                cannot_read(&path)(cause.unwrap_or_else(|| std::io::ErrorKind::Other.into()))
            })?;
            if entry.depth() == 0 && !entry.path().is_file() && !entry.path().is_dir() {
                return Err(LogError::NotAFile(root.clone()));
            } else if !entry.path().is_file() {
                continue;
            }
            let real = real_path(entry.path())?;
            if !seen.contains_key(&real) {
                let log = Log::survey(entry.path(), None, entry.depth() == 0)?;
                seen.insert(real.clone(), log.is_some());
                match log {
                    Some(log) => logs.push(log),
                    None => skipped.push(entry.into_path()),
                }
            }
            holds_a_log |= seen[&real];
        }
        if !holds_a_log {
            return Err(LogError::NotALog(root.clone()));
        }
    }
    apply(&mut logs, &request.offsets, |log, offset| {
        log.offset = offset
    })?;
    apply(&mut logs, &request.myids, Log::assign)?;
    names::name_the_sources(&mut logs)?;
    names::name_the_files(&mut logs);
    Ok((logs, skipped))
}

fn real_path(path: &Path) -> Result<PathBuf, LogError> {
    match is_standard_input(path) {
        true => Ok(path.into()),
        false => path.canonicalize().map_err(cannot_read(path)),
    }
}

fn apply<T: Copy>(
    logs: &mut [Log],
    options: &[(PathBuf, T)],
    set: fn(&mut Log, T),
) -> Result<(), LogError> {
    for (path, value) in options {
        let real = real_path(path)?;
        let is_inside = |log: &&mut Log| {
            log.path.starts_with(path)
                || real_path(&log.path).is_ok_and(|log| log.starts_with(&real))
        };
        let inside = logs.iter_mut().filter(is_inside);
        if inside.map(|log| set(log, *value)).count() == 0 {
            return Err(LogError::NoSuchLog(path.clone()));
        }
    }
    Ok(())
}

impl Log {
    fn new(path: PathBuf) -> Self {
        Self {
            path,
            first: i64::MAX,
            ..Self::default()
        }
    }

    pub(crate) fn of_node(path: PathBuf, node: NodeId) -> Self {
        let mut log = Self::new(path);
        log.assign(node);
        log
    }

    /// A file that `is_named` itself may be an excerpt without one whole entry.
    fn survey(path: &Path, spool: Option<Spool>, is_named: bool) -> Result<Option<Self>, LogError> {
        let mut log = Self {
            spool,
            ..Self::new(path.into())
        };
        if log.scan(false)? {
            return Ok(Some(log));
        }
        log.first = 0;
        Ok((is_named && log.is_an_excerpt()?).then_some(log))
    }

    fn is_an_excerpt(&self) -> Result<bool, LogError> {
        let mut lines = self.lines()?;
        while lines.advance()? && lines.bytes < PATIENCE_BYTES {
            let parts = Parts::of(&lines.line);
            if matches!(parts.body, Body::Exception(_)) || is_telling(&parts) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(crate) fn survey_whole(&mut self) -> Result<(), LogError> {
        self.scan(true).map(drop)
    }

    pub(crate) fn lines(&self) -> Result<Lines, LogError> {
        match &self.spool {
            Some(spool) => Lines::open(&spool.path()),
            None => Lines::open(&self.path),
        }
    }

    /// Whether it is a log. Unless `whole`, it is read only up to the first id.
    fn scan(&mut self, whole: bool) -> Result<bool, LogError> {
        let mut lines = self.lines()?;
        while lines.advance()? && (self.first != i64::MAX || lines.bytes < PATIENCE_BYTES) {
            let Parts { source, body, .. } = Parts::of(&lines.line);
            let Body::Entry {
                micros,
                myid,
                message,
            } = body
            else {
                continue;
            };
            let message = MessageReader::default().entry(message);
            if self.first == i64::MAX {
                self.begins_with_a_start = message.is_some_and(is_a_start);
            }
            // A time without a date counts only if all are so, and then the first is the earliest.
            self.first = match (lacks_date(self.first), lacks_date(micros)) {
                (true, false) => micros,
                (_, true) if self.first != i64::MAX => self.first,
                _ => self.first.min(micros),
            };
            if !self.sources.contains(source) {
                self.sources.insert(source.to_vec());
            }
            let id = writer(myid, message);
            self.nodes.extend(id);
            if let Some(id) = id.filter(|_| !self.ids.contains_key(source)) {
                self.ids.insert(source.to_vec(), id);
            }
            if self.nodes.len() > MAX_NODES {
                return Err(LogError::TooManyNodes(self.path.clone()));
            }
            if id.is_some() && !whole {
                break;
            }
        }
        Ok(self.first != i64::MAX)
    }

    fn assign(&mut self, id: NodeId) {
        self.nodes = BTreeSet::from([id]);
        self.is_assigned = true;
    }
}
