//! Finding where the packets go on after a SNAP.

use super::SNAP_SIGNATURE;
use crate::jute::{Jute, Result, checked_length, malformed};

/// Finds the end of the snapshot that follows a SNAP packet, in constant memory.
#[derive(Debug, Default)]
pub struct SnapScanner {
    /// Bytes to pass over before `field`.
    skip: usize,
    field: Field,
    /// The part of `field` seen so far.
    partial: Vec<u8>,
    acl_lists_left: usize,
    acl_entries_left: usize,
}

/// The fields that decide the layout of what follows them.
#[derive(Debug, Default, Clone, Copy)]
enum Field {
    #[default]
    SessionCount,
    AclListCount,
    AclEntryCount,
    SchemeLength,
    IdLength,
    PathLength,
    OneBytePath,
    DataLength,
    Signature,
}

const SESSION_BYTES: usize = 12;
const ACL_KEY_BYTES: usize = 8;
const PERMS_BYTES: usize = 4;
const STAT_BYTES: usize = 60;

impl SnapScanner {
    /// Takes the next bytes. Once the snapshot and its signature end, says how many were theirs.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Option<usize>> {
        let mut rest = bytes;
        loop {
            let skipped = self.skip.min(rest.len());
            self.skip -= skipped;
            rest = &rest[skipped..];
            let size = match self.field {
                Field::OneBytePath => 1,
                Field::Signature => 4 + SNAP_SIGNATURE.len(),
                _ => 4,
            };
            let (taken, after) = rest.split_at((size - self.partial.len()).min(rest.len()));
            self.partial.extend_from_slice(taken);
            rest = after;
            if self.partial.len() < size {
                return Ok(None);
            }
            let Some(next) = self.next_field()? else {
                return Ok(Some(bytes.len() - rest.len()));
            };
            (self.skip, self.field) = next;
            self.partial.clear();
        }
    }

    /// Given a whole field: the distance to the next one and its kind, or `None` at the end.
    fn next_field(&mut self) -> Result<Option<(usize, Field)>> {
        let length = || Ok(checked_length(i32::from_bytes(&self.partial)?)?.unwrap_or(0));
        Ok(Some(match self.field {
            Field::SessionCount => (length()? * SESSION_BYTES, Field::AclListCount),
            Field::AclListCount => {
                self.acl_lists_left = length()?;
                self.next_acl(0)
            }
            Field::AclEntryCount => {
                self.acl_entries_left = length()?;
                self.next_acl(0)
            }
            Field::SchemeLength => (length()?, Field::IdLength),
            Field::IdLength => self.next_acl(length()?),
            Field::PathLength => match length()? {
                1 => (0, Field::OneBytePath),
                length => (length, Field::DataLength),
            },
            Field::OneBytePath if self.partial == b"/" => (0, Field::Signature),
            Field::OneBytePath => return malformed("a snapshot holds a relative path"),
            Field::DataLength => (length()? + ACL_KEY_BYTES + STAT_BYTES, Field::PathLength),
            Field::Signature if self.partial.ends_with(SNAP_SIGNATURE.as_bytes()) => {
                return Ok(None);
            }
            Field::Signature => return malformed("a snapshot lacks its signature"),
        }))
    }

    fn next_acl(&mut self, skip: usize) -> (usize, Field) {
        if self.acl_entries_left > 0 {
            self.acl_entries_left -= 1;
            (skip + PERMS_BYTES, Field::SchemeLength)
        } else if self.acl_lists_left > 0 {
            self.acl_lists_left -= 1;
            (skip + ACL_KEY_BYTES, Field::AclEntryCount)
        } else {
            (skip, Field::PathLength)
        }
    }
}
