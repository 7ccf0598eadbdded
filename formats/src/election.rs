//! Fast Leader Election's messages: the dialler sends a handshake, then both sides notifications.

use crate::jute::{Jute, Reader, Result, coded, malformed, put, whole, write_frame};
use crate::zxid;

const ONE_ADDRESS: i64 = -65536;
const MANY_ADDRESSES: i64 = -65535;
const MAX_ADDRESS_BYTES: usize = 2048;
const MAX_NOTIFICATION_BYTES: usize = 512 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Handshake {
    pub sid: i64,
    /// The dialler's election `host:port`, several joined by `|`. ZooKeeper 3.4 sends none.
    pub address: Option<String>,
}

impl Jute for Handshake {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        match reader.read()? {
            sid @ 0.. => Ok(Self { sid, address: None }),
            ONE_ADDRESS | MANY_ADDRESSES => {
                let sid = reader.read()?;
                let address = reader.frame(MAX_ADDRESS_BYTES)?;
                Ok(Self {
                    sid,
                    address: Some(String::from_utf8_lossy(address).into_owned()),
                })
            }
            version => malformed(format!("unknown election protocol version {version}")),
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        match &self.address {
            None => self.sid.write(out),
            Some(address) if address.contains('|') => put!(out, MANY_ADDRESSES, self.sid, address),
            Some(address) => put!(out, ONE_ADDRESS, self.sid, address),
        }
    }
}

coded! {
    PeerState {
        Looking = 0 "LOOKING",
        Following = 1 "FOLLOWING",
        Leading = 2 "LEADING",
        Observing = 3 "OBSERVING",
    }
}

/// A vote. Its encoding includes the length that precedes it on the wire.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notification {
    /// The sender's state.
    pub state: PeerState,
    /// The candidate, whom `zxid` and `peer_epoch` describe.
    pub leader: i64,
    pub zxid: i64,
    pub round: i64,
    pub peer_epoch: i64,
    /// The format's version: 2 since ZooKeeper 3.5, and 0 for older forms.
    pub version: i32,
    /// The sender's view of the membership.
    pub config: String,
}

impl Notification {
    pub const VERSION: i32 = 2;

    fn read_body(reader: &mut Reader<'_>) -> Result<Self> {
        let (state, leader) = reader.read()?;
        let (zxid, round) = reader.read()?;
        let peer_epoch = reader.read_optional()?.unwrap_or(zxid::epoch(zxid));
        let (version, config) = if reader.rest().len() > 4 {
            reader.read()?
        } else {
            (0, String::new())
        };
        Ok(Self {
            state,
            leader,
            zxid,
            round,
            peer_epoch,
            version,
            config,
        })
    }
}

impl Jute for Notification {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        whole(reader.frame(MAX_NOTIFICATION_BYTES)?, Self::read_body)
    }

    fn write(&self, out: &mut Vec<u8>) {
        write_frame(out, |out| {
            put!(
                out,
                self.state,
                self.leader,
                self.zxid,
                self.round,
                self.peer_epoch
            );
            put!(out, self.version, self.config);
        });
    }
}
