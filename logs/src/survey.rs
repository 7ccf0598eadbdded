//! Which files are ZooKeeper logs, and whose.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;
use zoobreak_formats::log_lines::{Body, Line, Message, MessageReader};
use zoobreak_history::NodeId;

use crate::lines::{Lines, cannot_read};
use crate::{LogError, Request};

/// A file that holds several nodes' lines is read once for each.
pub(crate) const MAX_NODES: usize = 64;
/// A file with no entry this far in is no log.
const PATIENCE_BYTES: u64 = 4 << 20;
/// One of these is in some line of any stretch of a server's log.
const HALLMARKS: [&str; 6] = [
    "myid",
    "zookeeper",
    "ZooKeeper",
    "Quorum",
    "ServerCnxn",
    "session 0x",
];

#[derive(Default)]
pub(crate) struct Log {
    pub(crate) path: PathBuf,
    pub(crate) offset: i64,
    /// The time of the first entry, without the offset.
    pub(crate) first: i64,
    /// By a collector's name for a container or host: the first id in its lines.
    pub(crate) ids: BTreeMap<Vec<u8>, NodeId>,
    pub(crate) nodes: BTreeSet<NodeId>,
    /// All its lines are one node's, whatever ids they hold.
    pub(crate) is_assigned: bool,
    pub(crate) is_unnamed: bool,
}

/// The id that an entry gives its writer.
pub(crate) fn writer(myid: Option<NodeId>, message: Option<Message>) -> Option<NodeId> {
    match message {
        Some(Message::NewElection { myid } | Message::Starting { myid: Some(myid) }) => Some(myid),
        _ => myid,
    }
}

/// The logs, and the files in folders that were passed over.
pub(crate) fn find(request: &Request) -> Result<(Vec<Log>, Vec<PathBuf>), LogError> {
    let (mut logs, mut skipped) = (Vec::new(), Vec::new());
    let mut seen = BTreeMap::new();
    for root in &request.paths {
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
                let log = Log::survey(entry.path())?;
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
    name_the_rest(&mut logs);
    Ok((logs, skipped))
}

fn real_path(path: &Path) -> Result<PathBuf, LogError> {
    path.canonicalize().map_err(cannot_read(path))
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

/// A rotated file in which no line names the node belongs with the files that share its stem.
fn name_the_rest(logs: &mut [Log]) {
    let stem = |log: &Log| {
        log.path
            .with_file_name(log.path.file_prefix().unwrap_or_default())
    };
    let named = logs
        .iter()
        .flat_map(|log| log.nodes.iter().map(|id| (stem(log), *id)));
    let mut by_stem = named.into_grouping_map().collect::<BTreeSet<NodeId>>();
    by_stem.retain(|_, ids| ids.len() == 1);
    let taken: BTreeSet<NodeId> = logs.iter().flat_map(|log| log.nodes.clone()).collect();
    let mut free = (1..).filter(|id| !taken.contains(id));
    for log in logs.iter_mut().filter(|log| log.nodes.is_empty()) {
        let ids = by_stem
            .entry(stem(log))
            .or_insert_with(|| free.next().into_iter().collect());
        log.nodes = ids.clone();
        log.is_assigned = true;
        log.is_unnamed = ids.is_disjoint(&taken);
    }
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

    fn survey(path: &Path) -> Result<Option<Self>, LogError> {
        let mut log = Self::new(path.into());
        Ok(log.scan(false)?.then_some(log))
    }

    pub(crate) fn survey_whole(&mut self) -> Result<(), LogError> {
        self.scan(true).map(drop)
    }

    /// Whether it is a ZooKeeper log. Unless `whole`, it is read only up to the first id.
    fn scan(&mut self, whole: bool) -> Result<bool, LogError> {
        let mut lines = Lines::open(&self.path)?;
        let mut is_zookeepers = false;
        while lines.advance()? && (self.first != i64::MAX || lines.bytes < PATIENCE_BYTES) {
            let Line { source, body } = Line::split(&lines.line);
            let Body::Entry {
                micros,
                myid,
                message,
            } = body
            else {
                continue;
            };
            self.first = self.first.min(micros);
            let message = MessageReader::default().entry(message);
            is_zookeepers = is_zookeepers || message.is_some() || {
                let text = String::from_utf8_lossy(&lines.line);
                HALLMARKS.iter().any(|hallmark| text.contains(hallmark))
            };
            let Some(id) = writer(myid, message) else {
                continue;
            };
            self.nodes.insert(id);
            if !self.ids.contains_key(source) {
                self.ids.insert(source.to_vec(), id);
            }
            if self.nodes.len() > MAX_NODES {
                return Err(LogError::TooManyNodes(self.path.clone()));
            }
            if !whole {
                break;
            }
        }
        Ok(is_zookeepers)
    }

    fn assign(&mut self, id: NodeId) {
        self.nodes = BTreeSet::from([id]);
        self.is_assigned = true;
    }
}
