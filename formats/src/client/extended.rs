//! The requests that a client here sends, and that the built-in node does not serve.

use super::{Acl, Create, SetWatches, opcode};
use crate::jute::{Jute, put, write_frame};

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExtendedRequest {
    /// Holds for the connection, and not for the session. A digest's secret is `user:password`.
    Auth {
        scheme: String,
        secret: String,
    },
    /// Its reply is the list and a `Stat`.
    GetAcl {
        path: String,
    },
    SetAcl {
        path: String,
        acl: Vec<Acl>,
    },
    /// The flags of the create are ignored, as they are for a TTL.
    CreateContainer(Create),
    CreateTtl {
        create: Create,
        ttl_ms: i64,
    },
    AddWatch {
        path: String,
        recursive: bool,
    },
    SetWatches2 {
        standard: SetWatches,
        persistent: Vec<String>,
        recursive: Vec<String>,
    },
    /// From any version. `members` are lines of a dynamic configuration, joined by commas.
    Reconfig {
        members: String,
    },
}

impl ExtendedRequest {
    pub fn opcode(&self) -> i32 {
        match self {
            Self::Auth { .. } => opcode::AUTH,
            Self::GetAcl { .. } => opcode::GET_ACL,
            Self::SetAcl { .. } => opcode::SET_ACL,
            Self::CreateContainer(_) => opcode::CREATE_CONTAINER,
            Self::CreateTtl { .. } => opcode::CREATE_TTL,
            Self::AddWatch { .. } => opcode::ADD_WATCH,
            Self::SetWatches2 { .. } => opcode::SET_WATCHES2,
            Self::Reconfig { .. } => opcode::RECONFIG,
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

    fn write_body(&self, out: &mut Vec<u8>) {
        const UNUSED: i32 = 0;
        const ANY_VERSION: i32 = -1;
        const ABSENT: i32 = -1;
        const CONTAINER: i32 = 4;
        const WITH_TTL: i32 = 5;
        match self {
            Self::Auth { scheme, secret } => put!(out, UNUSED, scheme, secret),
            Self::GetAcl { path } => path.write(out),
            Self::SetAcl { path, acl } => put!(out, path, acl, ANY_VERSION),
            Self::CreateContainer(it) => put!(out, it.path, it.data, it.acl, CONTAINER),
            Self::CreateTtl { create: it, ttl_ms } => {
                put!(out, it.path, it.data, it.acl, WITH_TTL, ttl_ms);
            }
            Self::AddWatch { path, recursive } => put!(out, path, i32::from(*recursive)),
            Self::SetWatches2 {
                standard,
                persistent,
                recursive,
            } => put!(out, standard, persistent, recursive),
            // No joining and no leaving servers.
            Self::Reconfig { members } => put!(out, ABSENT, ABSENT, members, -1i64),
        }
    }
}
