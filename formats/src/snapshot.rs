//! Snapshots of the tree, as ZooKeeper 3.5 to 3.9 write them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::client::Acl;
use crate::jute::{
    self, Data, DecodeError, Jute, Reader, malformed, put, record, whole, write_buffer,
};

/// The largest snapshot that is read, once decompressed.
pub const MAX_SNAPSHOT_BYTES: usize = 1 << 30;

/// The ACL key that means [`Acl::open`] without an entry in the table.
pub const OPEN_ACL_KEY: i64 = -1;

/// Magic, format 2, database id -1.
const FILE_HEADER: &[u8; 16] = b"ZKSN\0\0\0\x02\xff\xff\xff\xff\xff\xff\xff\xff";
/// Ends the list of znodes, and each seal.
const END_MARK: &str = "/";

record! {
    #[derive(Copy)]
    pub StoredStat {
        czxid: i64,
        mzxid: i64,
        ctime: i64,
        mtime: i64,
        version: i32,
        /// Counts child creations only. Clients see twice this, less the number of children.
        cversion: i32,
        aversion: i32,
        ephemeral_owner: i64,
        pzxid: i64,
    }
}

record! {
    pub Znode {
        /// Empty for the root.
        path: String,
        data: Data,
        acl_key: i64,
        stat: StoredStat,
    }
}

/// Its [`Jute`] encoding is the bare body, as it follows a SNAP packet.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// Ids and timeouts in milliseconds.
    pub sessions: Vec<(i64, i32)>,
    pub acls: Vec<(i64, Vec<Acl>)>,
    /// Parents come before their children.
    pub znodes: Vec<Znode>,
}

impl Jute for Snapshot {
    fn read(reader: &mut Reader<'_>) -> jute::Result<Self> {
        let (sessions, acls) = reader.read()?;
        let mut znodes = Vec::new();
        while reader.clone().buffer()? != Some(END_MARK.as_bytes()) {
            znodes.push(reader.read()?);
        }
        reader.buffer()?;
        Ok(Self {
            sessions,
            acls,
            znodes,
        })
    }

    fn write(&self, out: &mut Vec<u8>) {
        put!(out, self.sessions, self.acls);
        self.znodes.iter().for_each(|znode| znode.write(out));
        write_buffer(out, END_MARK.as_bytes());
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("invalid snapshot: {0}")]
    Invalid(#[from] DecodeError),
    #[error("the snapshot is larger than {} MiB", MAX_SNAPSHOT_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Snapshot {
    /// Reads and validates a file. As in ZooKeeper, the name's suffix gives the compression.
    pub fn read_file(path: &Path) -> Result<Self, SnapshotError> {
        Self::read_named(path, File::open(path)?)
    }

    /// As [`Self::read_file`], of a file that is not on a disk.
    pub(crate) fn read_named(path: &Path, file: impl Read) -> Result<Self, SnapshotError> {
        let stored = read_bounded(file)?;
        let bytes = match path.extension().and_then(|suffix| suffix.to_str()) {
            Some("gz") => gunzip(&stored)?,
            Some("snappy") => unsnappy(&stored)?,
            _ => stored,
        };
        Ok(Self::from_file_bytes(&bytes)?)
    }

    /// Decodes an uncompressed file and verifies each of its checksums.
    pub fn from_file_bytes(bytes: &[u8]) -> jute::Result<Self> {
        // Later versions add sealed sections: the tree's digest, then the last applied zxid.
        const TRAILER_BYTES: [usize; 2] = [20, 8];
        whole(bytes, |reader| {
            if reader.take(FILE_HEADER.len())?[..4] != FILE_HEADER[..4] {
                return malformed("the magic number is wrong");
            }
            let snapshot = reader.read()?;
            verify_seal(bytes, reader)?;
            for size in TRAILER_BYTES {
                if reader.rest().len() >= size + seal(&[]).len() {
                    reader.take(size)?;
                    verify_seal(bytes, reader)?;
                }
            }
            if reader.rest().is_empty() {
                Ok(snapshot)
            } else {
                malformed("the last section is cut short")
            }
        })
    }

    /// An uncompressed file without the optional sections, which every version reads.
    pub fn to_file_bytes(&self) -> Vec<u8> {
        let mut out = FILE_HEADER.to_vec();
        self.write(&mut out);
        out.extend(seal(&out));
        out
    }
}

fn seal(sealed: &[u8]) -> Vec<u8> {
    let checksum = i64::from(adler2::adler32_slice(sealed));
    (checksum, END_MARK.to_owned()).to_bytes()
}

fn verify_seal(file: &[u8], reader: &mut Reader<'_>) -> jute::Result<()> {
    let expected = seal(&file[..reader.position()]);
    if reader.take(expected.len())? == expected {
        Ok(())
    } else {
        malformed("CRC corruption")
    }
}

fn read_bounded(input: impl Read) -> Result<Vec<u8>, SnapshotError> {
    let mut bytes = Vec::new();
    input
        .take(MAX_SNAPSHOT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_SNAPSHOT_BYTES {
        Err(SnapshotError::TooLarge)
    } else {
        Ok(bytes)
    }
}

fn gunzip(stored: &[u8]) -> Result<Vec<u8>, SnapshotError> {
    read_bounded(flate2::read::GzDecoder::new(stored)).map_err(|error| match error {
        SnapshotError::Io(error) => DecodeError::Malformed(error.to_string()).into(),
        other => other,
    })
}

/// The stream format of snappy-java: a 16-byte header, then length-prefixed raw blocks.
fn unsnappy(stored: &[u8]) -> Result<Vec<u8>, SnapshotError> {
    // No snappy block grows this much, so a larger claim is damage.
    const MAX_EXPANSION: usize = 32;
    let invalid = |error: snap::Error| DecodeError::Malformed(error.to_string());
    let mut reader = Reader::new(stored);
    reader.take(16)?;
    let mut bytes = Vec::new();
    while !reader.rest().is_empty() {
        let block = reader.buffer()?.unwrap_or_default();
        if snap::raw::decompress_len(block).map_err(invalid)? > block.len() * MAX_EXPANSION {
            return Ok(malformed("a compressed block claims an impossible size")?);
        }
        let plain = snap::raw::Decoder::new().decompress_vec(block);
        bytes.extend(plain.map_err(invalid)?);
        if bytes.len() > MAX_SNAPSHOT_BYTES {
            return Err(SnapshotError::TooLarge);
        }
    }
    Ok(bytes)
}
