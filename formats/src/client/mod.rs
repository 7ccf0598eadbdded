//! The client protocol. Every message travels in a frame: see [`crate::jute::split_frame`].

mod dump;
mod error;
mod request;
mod response;
mod srvr;

pub use dump::Dump;
pub use error::ErrorCode;
pub use request::Request;
pub use response::{MultiResult, Response};
pub use srvr::{Mode, NOT_SERVING, Srvr};

use crate::jute::{Data, Jute, Reader, Result, coded, put, record};

/// The default of `jute.maxbuffer`: a server closes the connection on a larger request.
pub const MAX_REQUEST_BYTES: usize = 0xfffff;

/// Request and transaction types, which share one numbering.
pub mod opcode {
    pub const CLOSE_SESSION: i32 = -11;
    pub const CREATE_SESSION: i32 = -10;
    pub const ERROR: i32 = -1;
    pub const CREATE: i32 = 1;
    pub const DELETE: i32 = 2;
    pub(crate) const EXISTS: i32 = 3;
    pub(crate) const GET_DATA: i32 = 4;
    pub const SET_DATA: i32 = 5;
    pub const GET_ACL: i32 = 6;
    pub const SET_ACL: i32 = 7;
    pub(crate) const GET_CHILDREN: i32 = 8;
    pub const SYNC: i32 = 9;
    pub const PING: i32 = 11;
    pub(crate) const GET_CHILDREN2: i32 = 12;
    pub const CHECK: i32 = 13;
    pub const MULTI: i32 = 14;
    pub const CREATE2: i32 = 15;
    pub const RECONFIG: i32 = 16;
    pub(crate) const CHECK_WATCHES: i32 = 17;
    pub(crate) const REMOVE_WATCHES: i32 = 18;
    pub const CREATE_CONTAINER: i32 = 19;
    pub(crate) const DELETE_CONTAINER: i32 = 20;
    pub const CREATE_TTL: i32 = 21;
    pub const MULTI_READ: i32 = 22;
    pub(crate) const AUTH: i32 = 100;
    pub const SET_WATCHES: i32 = 101;
    pub(crate) const SASL: i32 = 102;
    pub(crate) const GET_EPHEMERALS: i32 = 103;
    pub(crate) const GET_ALL_CHILDREN_NUMBER: i32 = 104;
    pub(crate) const SET_WATCHES2: i32 = 105;
    pub(crate) const ADD_WATCH: i32 = 106;
}

/// Reserved xids.
pub mod xid {
    pub const WATCH_EVENT: i32 = -1;
    pub const PING: i32 = -2;
    pub(crate) const AUTH: i32 = -4;
    pub const SET_WATCHES: i32 = -8;
}

/// For [`Create::flags`]. The first two are bits, and the others stand alone.
pub mod flags {
    pub const EPHEMERAL: i32 = 1;
    pub const SEQUENTIAL: i32 = 2;
    pub const CONTAINER: i32 = 4;
    pub const WITH_TTL: i32 = 5;
}

record! {
    pub ConnectRequest after version 0 {
        last_zxid_seen: i64,
        timeout_ms: i32,
        /// 0 asks for a new session.
        session: i64,
        password: Vec<u8>,
        /// Old clients leave this out.
        read_only: Option<bool>,
    }
}

record! {
    pub ConnectResponse after version 0 {
        /// 0 means that the session has expired or the password is wrong.
        timeout_ms: i32,
        session: i64,
        password: Vec<u8>,
        read_only: Option<bool>,
    }
}

record! {
    #[derive(Copy)]
    pub RequestHeader { xid: i32, opcode: i32 }
}

record! {
    /// Takes [`ReplyHeader::SIZE`] bytes. A body follows only if `err` is 0.
    #[derive(Copy)]
    pub ReplyHeader {
        xid: i32,
        /// The last zxid that the server applied, which need not be the operation's.
        zxid: i64,
        err: i32,
    }
}

impl ReplyHeader {
    pub const SIZE: usize = 16;

    pub fn error(&self) -> Option<ErrorCode> {
        (self.err != 0).then_some(ErrorCode(self.err))
    }
}

record! {
    #[derive(Copy)]
    pub Stat {
        czxid: i64,
        mzxid: i64,
        ctime: i64,
        mtime: i64,
        version: i32,
        cversion: i32,
        aversion: i32,
        ephemeral_owner: i64,
        data_length: i32,
        num_children: i32,
        pzxid: i64,
    }
}

record! { pub Acl { perms: i32, scheme: String, id: String } }

impl Acl {
    /// The list that lets anyone do anything.
    pub fn open() -> Vec<Self> {
        vec![Self {
            perms: 31,
            scheme: "world".into(),
            id: "anyone".into(),
        }]
    }
}

record! { pub Create { path: String, data: Data, acl: Vec<Acl>, flags: i32 } }

record! {
    /// The watches that a client carries over to a new connection.
    pub SetWatches { last_zxid: i64, data: Vec<String>, exist: Vec<String>, child: Vec<String> }
}

coded! {
    EventKind {
        Created = 1 "NodeCreated",
        Deleted = 2 "NodeDeleted",
        DataChanged = 3 "NodeDataChanged",
        ChildrenChanged = 4 "NodeChildrenChanged",
    }
}

/// The body of a reply whose xid is [`xid::WATCH_EVENT`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WatchEvent {
    pub kind: EventKind,
    pub path: String,
}

impl Jute for WatchEvent {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let (kind, _state): (EventKind, i32) = reader.read()?;
        Ok(Self {
            kind,
            path: reader.read()?,
        })
    }

    fn write(&self, out: &mut Vec<u8>) {
        const CONNECTED: i32 = 3;
        put!(out, self.kind, CONNECTED, self.path);
    }
}

record! {
    /// Precedes each entry of a multi, and ends the series.
    MultiHeader { opcode: i32, done: bool, err: i32 }
}

impl MultiHeader {
    const END: Self = Self {
        opcode: -1,
        done: true,
        err: -1,
    };

    fn entry(opcode: i32, err: i32) -> Self {
        Self {
            opcode,
            done: false,
            err,
        }
    }
}
