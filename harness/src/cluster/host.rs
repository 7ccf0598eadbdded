//! Keeping the host's trouble from being blamed on the servers.
//!
//! A server without room, descriptors or threads fails as a faulty one does, and so does one that
//! someone else kills. So the history stands only up to the last moment at which the host was seen
//! to be sound.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};
use zoobreak_history::{Doubt, Event, NodeId, RunFolder, RunInfo};
use zoobreak_sandbox::limits;

use super::{Cluster, Node};
use crate::exhaustion::shortage_in;

/// Of a log, so much is read again, in case a line was half written.
const OVERLAP_BYTES: u64 = 100;
/// A shortage shows again and again, so of a log that floods only the end is read.
const MOST_READ_BYTES: u64 = 1 << 20;

pub(super) struct HostWatch {
    folder: PathBuf,
    /// A transaction log grows by this much at a time.
    preallocated_bytes: u64,
    /// How much of the history was written while the host was sound.
    sound_length: Cell<u64>,
    /// How far each node's log has been read.
    read: RefCell<HashMap<NodeId, u64>>,
}

impl HostWatch {
    pub(super) fn new(folder: &RunFolder, info: &RunInfo) -> Self {
        let kibibytes = info.settings.zoo_cfg.get("preAllocSize");
        let kibibytes: Option<u64> = kibibytes.and_then(|size| size.parse().ok());
        Self {
            folder: folder.root().into(),
            preallocated_bytes: kibibytes.unwrap_or_default().saturating_mul(1024),
            sound_length: Cell::new(0),
            read: RefCell::default(),
        }
    }

    fn examine<'n>(&self, nodes: impl Iterator<Item = &'n Node>) -> Result<()> {
        let unless = |is_wrong: bool, errno| match is_wrong {
            true => Err(io::Error::from_raw_os_error(errno)),
            false => Ok(()),
        };
        unless(limits::is_out_of_space(&self.folder), libc::ENOSPC)
            .context("the nodes cannot write")?;
        unless(limits::is_out_of_files(), libc::EMFILE).context("the harness cannot connect")?;
        for node in nodes {
            if let Some(status) = node.killed_from_outside() {
                bail!(
                    "node {} was ended from outside ({status}), as by the kernel when memory runs out",
                    node.id
                );
            }
            let process = node.process();
            unless(process.is_some_and(|it| it.is_out_of_files()), libc::EMFILE)
                .and_then(|()| unless(self.has_outgrown_limit(node), libc::EFBIG))
                .and_then(|()| self.shortage_logged_by(node).map_or(Ok(()), Err))
                .with_context(|| format!("node {} cannot go on", node.id))?;
        }
        Ok(())
    }

    /// A process that is refused a thread ends or frees others, so only its log still shows it.
    fn shortage_logged_by(&self, node: &Node) -> Option<io::Error> {
        let mut log = File::open(&node.machine.log).ok()?;
        let length = log.metadata().ok()?.len();
        let before = self.read.borrow_mut().insert(node.id, length);
        // Each trial empties the log.
        let before = before.filter(|before| *before <= length).unwrap_or(0);
        let from =
            (before.saturating_sub(OVERLAP_BYTES)).max(length.saturating_sub(MOST_READ_BYTES));
        let mut bytes = Vec::new();
        log.seek(SeekFrom::Start(from)).ok()?;
        log.take(length - from).read_to_end(&mut bytes).ok()?;
        shortage_in(&String::from_utf8_lossy(&bytes))
    }

    /// A preallocation that fails leaves the file as it was, so there must be room for the next.
    fn has_outgrown_limit(&self, node: &Node) -> bool {
        limits::most_file_bytes().is_some_and(|most| {
            let size = |file: &Path| fs::metadata(file).map_or(0, |file| file.len());
            let files = node
                .machine
                .files
                .all()
                .into_iter()
                .flat_map(fs::read_dir)
                .flatten();
            let largest = files.flatten().map(|file| size(&file.path())).max();
            let needed = (largest.unwrap_or(0)).saturating_add(self.preallocated_bytes);
            needed.max(size(&node.machine.log)) >= most
        })
    }
}

impl Cluster {
    /// Writes the history so far. If the host is in trouble, it takes back all that was recorded
    /// since the last call instead, and the run must end.
    pub(crate) fn vouch_for_history(&self) -> Result<()> {
        let (host, recorder) = (&self.host, &self.narrator.recorder);
        let length = (recorder.flushed_length()).context("cannot write the history");
        let nodes = self.ensemble.nodes().map(|node| &**node);
        let length = length.and_then(|length| host.examine(nodes).map(|()| length));
        let length = length.inspect_err(|trouble| {
            let doubt = Doubt::Scenario(format!("the host failed: {trouble:#}"));
            // Without the doubt, the history still ends before the run did.
            let _ = recorder.cut_back(host.sound_length.get(), Event::Doubt(doubt));
        })?;
        host.sound_length.set(length);
        Ok(())
    }
}
