//! Transactions, as they stand in a PROPOSAL and in the log.

use std::fmt;

use crate::client::{Acl, ErrorCode, opcode};
use crate::jute::{Data, Jute, Reader, Result, malformed, put, record, whole, write_frame};

record! {
    /// Starts every transaction, so `TxnHeader::from_bytes` reads it without the body.
    #[derive(Copy)]
    pub TxnHeader { session: i64, cxid: i32, zxid: i64, time_ms: i64, opcode: i32 }
}

record! {
    /// A checksum of the whole tree once the transaction is applied.
    #[derive(Copy)]
    pub Digest { version: i32, value: i64 }
}

/// Has no length of its own, so it decodes only from exactly its bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Txn {
    pub header: TxnHeader,
    pub body: TxnBody,
    pub digest: Option<Digest>,
}

impl Jute for Txn {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let header: TxnHeader = reader.read()?;
        // Without a list of ephemerals, a closeSession is followed by nothing or by its digest.
        let bare_close =
            header.opcode == opcode::CLOSE_SESSION && reader.clone().read::<Vec<String>>().is_err();
        let body = match header.opcode {
            _ if bare_close => TxnBody::CloseSession { ephemerals: None },
            opcode::MULTI => TxnBody::read_multi(reader)?,
            opcode => TxnBody::read(opcode, reader)?,
        };
        Ok(Self {
            header,
            body,
            digest: reader.read_optional()?,
        })
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.header.write(out);
        self.body.write(out);
        if let Some(digest) = self.digest {
            digest.write(out);
        }
    }
}

/// Displays as one line, such as `create /a`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TxnBody {
    Create {
        path: String,
        data: Data,
        acl: Vec<Acl>,
        kind: CreateKind,
        parent_cversion: i32,
    },
    Delete {
        path: String,
    },
    /// `version` is the new one. A reconfig has this body too.
    SetData {
        path: String,
        data: Data,
        version: i32,
    },
    SetAcl {
        path: String,
        acl: Vec<Acl>,
        version: i32,
    },
    Check {
        path: String,
        version: i32,
    },
    /// Opcodes and bodies. If any entry is an error, the multi changes nothing.
    Multi(Vec<(i32, TxnBody)>),
    CreateSession {
        timeout_ms: i32,
    },
    /// ZooKeeper 3.5 does not list the ephemerals.
    CloseSession {
        ephemerals: Option<Vec<String>>,
    },
    /// A rejected write, which still takes a zxid.
    Error(ErrorCode),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CreateKind {
    Persistent,
    Ephemeral,
    Container,
    Ttl { ms: i64 },
}

impl TxnBody {
    /// Why the write was rejected, if it was.
    pub fn error(&self) -> Option<ErrorCode> {
        match self {
            Self::Error(code) => Some(*code),
            Self::Multi(entries) => entries
                .iter()
                .filter_map(|(_, body)| body.error())
                .find(|code| *code != ErrorCode::OK),
            _ => None,
        }
    }

    fn read(opcode: i32, r: &mut Reader<'_>) -> Result<Self> {
        Ok(match opcode {
            opcode::CREATE | opcode::CREATE2 | opcode::CREATE_CONTAINER | opcode::CREATE_TTL => {
                Self::read_create(opcode, r)?
            }
            opcode::DELETE | opcode::DELETE_CONTAINER => Self::Delete { path: r.read()? },
            opcode::SET_DATA | opcode::RECONFIG => Self::SetData {
                path: r.read()?,
                data: r.read()?,
                version: r.read()?,
            },
            opcode::SET_ACL => Self::SetAcl {
                path: r.read()?,
                acl: r.read()?,
                version: r.read()?,
            },
            opcode::CHECK => Self::Check {
                path: r.read()?,
                version: r.read()?,
            },
            opcode::CREATE_SESSION => Self::CreateSession {
                timeout_ms: r.read()?,
            },
            opcode::CLOSE_SESSION => Self::CloseSession {
                ephemerals: Some(r.read()?),
            },
            opcode::ERROR => Self::Error(ErrorCode(r.read()?)),
            _ => return malformed(format!("unexpected transaction type {opcode}")),
        })
    }

    fn read_create(opcode: i32, r: &mut Reader<'_>) -> Result<Self> {
        let (path, data, acl) = (r.read()?, r.read()?, r.read()?);
        let ephemeral = matches!(opcode, opcode::CREATE | opcode::CREATE2) && r.read()?;
        let parent_cversion = r.read()?;
        let kind = match opcode {
            opcode::CREATE_CONTAINER => CreateKind::Container,
            opcode::CREATE_TTL => CreateKind::Ttl { ms: r.read()? },
            _ if ephemeral => CreateKind::Ephemeral,
            _ => CreateKind::Persistent,
        };
        Ok(Self::Create {
            path,
            data,
            acl,
            kind,
            parent_cversion,
        })
    }

    fn read_multi(reader: &mut Reader<'_>) -> Result<Self> {
        let mut entries = Vec::new();
        for (opcode, bytes) in reader.read::<Vec<(i32, Data)>>()? {
            let bytes = bytes.unwrap_or_default();
            entries.push((opcode, whole(&bytes, |entry| Self::read(opcode, entry))?));
        }
        Ok(Self::Multi(entries))
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Create {
                path,
                data,
                acl,
                kind,
                parent_cversion,
            } => {
                put!(out, path, data, acl);
                match kind {
                    CreateKind::Persistent => put!(out, false, parent_cversion),
                    CreateKind::Ephemeral => put!(out, true, parent_cversion),
                    CreateKind::Container => put!(out, parent_cversion),
                    CreateKind::Ttl { ms } => put!(out, parent_cversion, ms),
                }
            }
            Self::Delete { path } => path.write(out),
            Self::SetData {
                path,
                data,
                version,
            } => put!(out, path, data, version),
            Self::SetAcl { path, acl, version } => put!(out, path, acl, version),
            Self::Check { path, version } => put!(out, path, version),
            Self::Multi(entries) => {
                (entries.len() as i32).write(out);
                for (opcode, body) in entries {
                    opcode.write(out);
                    write_frame(out, |out| body.write(out));
                }
            }
            Self::CreateSession { timeout_ms } => timeout_ms.write(out),
            Self::CloseSession {
                ephemerals: Some(paths),
            } => paths.write(out),
            Self::CloseSession { ephemerals: None } => {}
            Self::Error(code) => code.0.write(out),
        }
    }
}

impl fmt::Display for TxnBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MULTI_ENTRIES_SHOWN: usize = 3;
        match self {
            Self::Create { path, .. } => write!(f, "create {path}"),
            Self::Delete { path } => write!(f, "delete {path}"),
            Self::SetData { path, .. } => write!(f, "setData {path}"),
            Self::SetAcl { path, .. } => write!(f, "setACL {path}"),
            Self::Check { path, .. } => write!(f, "check {path}"),
            Self::CreateSession { .. } => f.write_str("createSession"),
            Self::CloseSession { .. } => f.write_str("closeSession"),
            Self::Error(code) => write!(f, "error {code}"),
            Self::Multi(_) if let Some(code) = self.error() => write!(f, "multi error {code}"),
            Self::Multi(entries) => {
                let first = entries.iter().take(MULTI_ENTRIES_SHOWN);
                let mut shown: Vec<_> = first.map(|(_, body)| body.to_string()).collect();
                shown.extend((entries.len() > shown.len()).then(|| "...".into()));
                write!(f, "multi [{}]", shown.join(", "))
            }
        }
    }
}
