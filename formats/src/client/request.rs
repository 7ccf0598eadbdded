use super::{Acl, Create, MultiHeader, SetWatches, opcode, xid};
use crate::jute::{Data, Jute, Reader, Result, put, whole, write_frame};

/// Declares [`Request`] from each opcode and the fields of its body, in their order on the wire.
macro_rules! requests {
    ($(
        $(#[$doc:meta])*
        $opcode:ident => $variant:ident
        $(($body:ident: $record:ty))?
        $({ $($field:ident: $type:ty),+ })?,
    )+) => {
        /// What follows a [`super::RequestHeader`]. A version of -1 matches any.
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub enum Request {
            $($(#[$doc])* $variant $(($record))? $({ $($field: $type),+ })?,)+
            Multi(Vec<Request>),
            /// Of getData and getChildren. It is only ever written.
            MultiRead(Vec<Request>),
            /// Any other opcode, or a multi with an entry that is not one of its four plain writes.
            Other { opcode: i32 },
        }

        impl Request {
            pub fn opcode(&self) -> i32 {
                match self {
                    $(Self::$variant { .. } => opcode::$opcode,)+
                    Self::Multi(_) => opcode::MULTI,
                    Self::MultiRead(_) => opcode::MULTI_READ,
                    Self::Other { opcode } => *opcode,
                }
            }

            fn read_body(opcode: i32, reader: &mut Reader<'_>) -> Result<Self> {
                Ok(match opcode {
                    $(opcode::$opcode => Self::$variant
                        $((reader.read::<$record>()?))?
                        $({ $($field: reader.read()?),+ })?,)+
                    opcode::MULTI => Self::read_multi(reader)?,
                    opcode => Self::Other { opcode },
                })
            }

            pub fn write_body(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $(($body))? $({ $($field),+ })? => {
                        $($body.write(out);)?
                        $(put!(out, $($field),+);)?
                    })+
                    Self::Multi(entries) | Self::MultiRead(entries) => Self::write_multi(entries, out),
                    Self::Other { .. } => {}
                }
            }
        }
    };
}

requests! {
    CREATE => Create(create: Create),
    /// As `Create`, with a `Stat` in the reply.
    CREATE2 => Create2(create: Create),
    DELETE => Delete { path: String, version: i32 },
    EXISTS => Exists { path: String, watch: bool },
    GET_DATA => GetData { path: String, watch: bool },
    SET_DATA => SetData { path: String, data: Data, version: i32 },
    GET_CHILDREN => GetChildren { path: String, watch: bool },
    GET_CHILDREN2 => GetChildren2 { path: String, watch: bool },
    SYNC => Sync { path: String },
    CHECK => Check { path: String, version: i32 },
    SET_WATCHES => SetWatches(watches: SetWatches),
    PING => Ping,
    /// Sent only between servers; a client sends a `ConnectRequest`.
    CREATE_SESSION => CreateSession { timeout_ms: i32 },
    CLOSE_SESSION => CloseSession,
    /// Holds for the connection, and not for the session. A digest's secret is `user:password`.
    AUTH => Auth { unused: i32, scheme: String, secret: String },
    /// One turn of a login. Its reply is the server's next token.
    SASL => Sasl { token: Vec<u8> },
    /// Its reply is the list and a `Stat`.
    GET_ACL => GetAcl { path: String },
    SET_ACL => SetAcl { path: String, acl: Vec<Acl>, version: i32 },
    CREATE_CONTAINER => CreateContainer(create: Create),
    CREATE_TTL => CreateTtl { create: Create, ttl_ms: i64 },
    /// The mode is 1 for a recursive watch, and otherwise 0.
    ADD_WATCH => AddWatch { path: String, mode: i32 },
    SET_WATCHES2 => SetWatches2 { standard: SetWatches, persistent: Vec<String>, recursive: Vec<String> },
    /// The kind is 1 for the watch on children, 2 for the one on data, and 3 for either.
    CHECK_WATCHES => CheckWatches { path: String, kind: i32 },
    REMOVE_WATCHES => RemoveWatches { path: String, kind: i32 },
    /// The session's own, whose paths begin so.
    GET_EPHEMERALS => GetEphemerals { path: String },
    GET_ALL_CHILDREN_NUMBER => GetAllChildrenNumber { path: String },
    /// Lines of a dynamic configuration, or ids for `leaving`, joined by commas.
    RECONFIG => Reconfig { joining: Data, leaving: Data, members: Data, version: i64 },
}

impl Request {
    /// Length, header and body, ready to send.
    pub fn to_frame(&self, xid: i32) -> Vec<u8> {
        let mut out = Vec::new();
        write_frame(&mut out, |out| {
            put!(out, xid, self.opcode());
            self.write_body(out);
        });
        out
    }

    /// Where the protocol fixes it.
    pub fn reserved_xid(&self) -> Option<i32> {
        match self.opcode() {
            opcode::PING => Some(xid::PING),
            opcode::AUTH => Some(xid::AUTH),
            opcode::SET_WATCHES | opcode::SET_WATCHES2 => Some(xid::SET_WATCHES),
            _ => None,
        }
    }

    pub fn from_body(opcode: i32, body: &[u8]) -> Result<Self> {
        whole(body, |reader| Self::read_body(opcode, reader))
    }

    fn read_multi(reader: &mut Reader<'_>) -> Result<Self> {
        use opcode::{CHECK, CREATE, CREATE2, DELETE, MULTI, SET_DATA};
        let mut entries = Vec::new();
        loop {
            let header: MultiHeader = reader.read()?;
            if header.done {
                return Ok(Self::Multi(entries));
            }
            if ![CREATE, CREATE2, DELETE, SET_DATA, CHECK].contains(&header.opcode) {
                return Ok(Self::Other { opcode: MULTI });
            }
            entries.push(Self::read_body(header.opcode, reader)?);
        }
    }

    fn write_multi(entries: &[Self], out: &mut Vec<u8>) {
        for entry in entries {
            MultiHeader::entry(entry.opcode(), -1).write(out);
            entry.write_body(out);
        }
        MultiHeader::END.write(out);
    }
}
