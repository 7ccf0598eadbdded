use super::{Create, MultiHeader, SetWatches, opcode};
use crate::jute::{Data, Jute, Reader, Result, put, whole, write_frame};

/// What follows a [`super::RequestHeader`]. A version of -1 matches any.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Request {
    Create(Create),
    /// As `Create`, with a `Stat` in the reply.
    Create2(Create),
    Delete {
        path: String,
        version: i32,
    },
    Exists {
        path: String,
        watch: bool,
    },
    GetData {
        path: String,
        watch: bool,
    },
    SetData {
        path: String,
        data: Data,
        version: i32,
    },
    GetChildren {
        path: String,
        watch: bool,
    },
    GetChildren2 {
        path: String,
        watch: bool,
    },
    Sync {
        path: String,
    },
    Check {
        path: String,
        version: i32,
    },
    Multi(Vec<Request>),
    SetWatches(SetWatches),
    Ping,
    /// Sent only between servers; a client sends a `ConnectRequest`.
    CreateSession {
        timeout_ms: i32,
    },
    CloseSession,
    /// Any other opcode, or a multi with an entry that is not one of its four plain writes.
    Other {
        opcode: i32,
    },
}

impl Request {
    pub fn opcode(&self) -> i32 {
        match self {
            Self::Create(_) => opcode::CREATE,
            Self::Create2(_) => opcode::CREATE2,
            Self::Delete { .. } => opcode::DELETE,
            Self::Exists { .. } => opcode::EXISTS,
            Self::GetData { .. } => opcode::GET_DATA,
            Self::SetData { .. } => opcode::SET_DATA,
            Self::GetChildren { .. } => opcode::GET_CHILDREN,
            Self::GetChildren2 { .. } => opcode::GET_CHILDREN2,
            Self::Sync { .. } => opcode::SYNC,
            Self::Check { .. } => opcode::CHECK,
            Self::Multi(_) => opcode::MULTI,
            Self::SetWatches(_) => opcode::SET_WATCHES,
            Self::Ping => opcode::PING,
            Self::CreateSession { .. } => opcode::CREATE_SESSION,
            Self::CloseSession => opcode::CLOSE_SESSION,
            Self::Other { opcode } => *opcode,
        }
    }

    /// Length, header and body, ready to send.
    pub fn to_frame(&self, xid: i32) -> Vec<u8> {
        let mut out = Vec::new();
        write_frame(&mut out, |out| {
            put!(out, xid, self.opcode());
            self.write_body(out);
        });
        out
    }

    pub fn from_body(opcode: i32, body: &[u8]) -> Result<Self> {
        whole(body, |reader| Self::read_body(opcode, reader))
    }

    fn read_body(opcode: i32, r: &mut Reader<'_>) -> Result<Self> {
        Ok(match opcode {
            opcode::CREATE => Self::Create(r.read()?),
            opcode::CREATE2 => Self::Create2(r.read()?),
            opcode::DELETE => Self::Delete {
                path: r.read()?,
                version: r.read()?,
            },
            opcode::EXISTS => Self::Exists {
                path: r.read()?,
                watch: r.read()?,
            },
            opcode::GET_DATA => Self::GetData {
                path: r.read()?,
                watch: r.read()?,
            },
            opcode::SET_DATA => Self::SetData {
                path: r.read()?,
                data: r.read()?,
                version: r.read()?,
            },
            opcode::GET_CHILDREN => Self::GetChildren {
                path: r.read()?,
                watch: r.read()?,
            },
            opcode::GET_CHILDREN2 => Self::GetChildren2 {
                path: r.read()?,
                watch: r.read()?,
            },
            opcode::SYNC => Self::Sync { path: r.read()? },
            opcode::CHECK => Self::Check {
                path: r.read()?,
                version: r.read()?,
            },
            opcode::MULTI => Self::read_multi(r)?,
            opcode::SET_WATCHES => Self::SetWatches(r.read()?),
            opcode::PING => Self::Ping,
            opcode::CREATE_SESSION => Self::CreateSession {
                timeout_ms: r.read()?,
            },
            opcode::CLOSE_SESSION => Self::CloseSession,
            opcode => Self::Other { opcode },
        })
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

    pub fn write_body(&self, out: &mut Vec<u8>) {
        match self {
            Self::Create(create) | Self::Create2(create) => create.write(out),
            Self::Delete { path, version } | Self::Check { path, version } => {
                put!(out, path, version)
            }
            Self::Exists { path, watch }
            | Self::GetData { path, watch }
            | Self::GetChildren { path, watch }
            | Self::GetChildren2 { path, watch } => put!(out, path, watch),
            Self::SetData {
                path,
                data,
                version,
            } => put!(out, path, data, version),
            Self::Sync { path } => path.write(out),
            Self::Multi(entries) => {
                for entry in entries {
                    MultiHeader::entry(entry.opcode(), -1).write(out);
                    entry.write_body(out);
                }
                MultiHeader::END.write(out);
            }
            Self::SetWatches(watches) => watches.write(out),
            Self::CreateSession { timeout_ms } => timeout_ms.write(out),
            Self::Ping | Self::CloseSession | Self::Other { .. } => {}
        }
    }
}
