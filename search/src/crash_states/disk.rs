//! A node's data folder as a value, and what a file call does to it.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use zoobreak_faults::Call;

/// Far above any file of a trial, whose logs grow by a few kilobytes at a time.
const LONGEST_FILE: u64 = 64 << 20;

/// The files of a `version-2` folder, by name.
pub type Folder = BTreeMap<Arc<str>, Contents>;

/// A file's bytes. Clones share them, and a log's padding takes no room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "(String, u64)", try_from = "(String, u64)")]
pub struct Contents {
    /// Only zeros follow.
    head: Arc<[u8]>,
    length: u64,
}

impl Contents {
    pub fn of(bytes: &[u8]) -> Self {
        let end = bytes.iter().rposition(|&byte| byte != 0);
        Self {
            head: bytes[..end.map_or(0, |last| last + 1)].into(),
            length: bytes.len() as u64,
        }
    }

    pub fn reader(&self) -> impl Read {
        (&*self.head).chain(io::repeat(0)).take(self.length)
    }

    pub(super) fn head(&self) -> &[u8] {
        &self.head
    }

    fn cut_to(&self, length: u64) -> Self {
        let head = self.head[..self.head.len().min(length as usize)].into();
        let length = length.min(self.length);
        Self { head, length }
    }
}

impl From<Contents> for (String, u64) {
    fn from(contents: Contents) -> Self {
        (BASE64_STANDARD.encode(contents.head), contents.length)
    }
}

impl TryFrom<(String, u64)> for Contents {
    type Error = String;

    fn try_from((text, length): (String, u64)) -> Result<Self, String> {
        match BASE64_STANDARD.decode(text) {
            Ok(head) if (head.len() as u64..=LONGEST_FILE).contains(&length) => Ok(Self {
                head: head.into(),
                length,
            }),
            _ => Err("a file's contents are damaged".into()),
        }
    }
}

/// A file call that has returned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub call: Call,
    pub name: Arc<str>,
    /// What the file holds now.
    pub contents: Contents,
    /// The name that a rename took away.
    pub old_name: Option<Arc<str>>,
}

/// What a kill would leave of a folder, and what a power loss would.
#[derive(Clone)]
pub(super) struct Disk {
    pub cached: Arc<Folder>,
    pub synced: Arc<Folder>,
}

impl Disk {
    pub(super) fn holding(folder: &Arc<Folder>) -> Self {
        let (cached, synced) = (folder.clone(), folder.clone());
        Self { cached, synced }
    }

    /// By the model of a power loss in `docs/faults.md`: only writes wait for a sync.
    pub(super) fn after(&self, change: &Change) -> Self {
        let Change {
            name,
            contents,
            old_name,
            ..
        } = change;
        let earlier = self.synced.get(old_name.as_ref().unwrap_or(name));
        let earlier = earlier.cloned().unwrap_or_default();
        let (cached, synced) = match change.call {
            Call::Create | Call::Write | Call::Rename => (Some(contents), Some(earlier)),
            Call::Sync => (Some(contents), Some(contents.clone())),
            Call::Truncate => (Some(contents), Some(earlier.cut_to(contents.length))),
            Call::Delete => (None, None),
        };
        let with = |folder: &Arc<Folder>, contents: Option<&Contents>| {
            if old_name.is_none() && folder.get(name) == contents {
                return folder.clone();
            }
            let mut folder = Folder::clone(folder);
            folder.retain(|other, _| other != name && Some(other) != old_name.as_ref());
            folder.extend(contents.map(|contents| (name.clone(), contents.clone())));
            Arc::new(folder)
        };
        Self {
            cached: with(&self.cached, cached),
            synced: with(&self.synced, synced.as_ref()),
        }
    }
}
