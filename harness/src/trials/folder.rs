//! A node's data folder as a value, and one change to it.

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

    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// To the length of `other`, if that is shorter.
    pub fn cut_like(&self, other: &Self) -> Self {
        let length = other.length.min(self.length);
        let head = self.head[..self.head.len().min(length as usize)].into();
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
    /// What the file holds now. `None` once it is deleted, though it may still be open and written to.
    pub contents: Option<Contents>,
    /// The name that a rename took away.
    pub old_name: Option<Arc<str>>,
    /// The file's folder was synced next. No scenario can stop a node at that call, so it counts with this one.
    pub syncs_folder: bool,
}
