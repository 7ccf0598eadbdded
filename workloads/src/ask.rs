//! A request with its extension, in the history's terms and on the wire.

use zoobreak_formats::Jute;
use zoobreak_formats::client::{self as wire, ErrorCode, ExtendedRequest, ReplyHeader, xid};
use zoobreak_history::{Access, Extension, Failure, Outcome, Reply, Request, Zxid};

use crate::{identity, translate};

#[derive(Clone)]
pub(crate) struct Ask {
    pub request: Request,
    pub extension: Option<Extension>,
}

pub(crate) enum OnWire {
    Basic(wire::Request),
    Extended(ExtendedRequest),
}

impl From<Request> for Ask {
    fn from(request: Request) -> Self {
        let extension = None;
        Self { request, extension }
    }
}

impl Ask {
    pub(crate) fn new(request: Request, extension: Extension) -> Self {
        let extension = Some(extension);
        Self { request, extension }
    }

    /// For the extensions that stand in place of an exists.
    pub(crate) fn about(path: &str, extension: Extension) -> Self {
        let (path, watch) = (path.into(), false);
        Self::new(Request::Exists { path, watch }, extension)
    }

    pub(crate) fn on_wire(&self, value_size: usize) -> OnWire {
        use ExtendedRequest::*;
        use wire::Request::{Create2, Exists};
        let basic = translate::request(&self.request, value_size);
        OnWire::Extended(match (basic, self.extension) {
            (Create2(create), Some(Extension::WithAcl(number))) => {
                let acl = identity::numbered_acl(number);
                return OnWire::Basic(Create2(wire::Create { acl, ..create }));
            }
            (Create2(create), Some(Extension::Container)) => CreateContainer(create),
            (Create2(create), Some(Extension::Ttl { ms })) => CreateTtl {
                create,
                ttl_ms: ms.into(),
            },
            (Exists { path, .. }, Some(Extension::GetAcl)) => GetAcl { path },
            (Exists { path, .. }, Some(Extension::SetAcl(number))) => SetAcl {
                path,
                acl: identity::numbered_acl(number),
            },
            (Exists { path, .. }, Some(Extension::AddWatch { recursive })) => {
                AddWatch { path, recursive }
            }
            (basic, _) => return OnWire::Basic(basic),
        })
    }

    pub(crate) fn outcome(&self, opcode: i32, header: ReplyHeader, body: &[u8]) -> Outcome {
        let zxid = Zxid(header.zxid);
        let with_acl = |access| Outcome::Ok {
            zxid,
            reply: Reply::Acl(access),
        };
        let outcome = match (header.error(), self.extension) {
            (None, Some(Extension::GetAcl)) => <(Vec<wire::Acl>, wire::Stat)>::from_bytes(body)
                .map(|(acl, stat)| with_acl(identity::access(&acl, stat.aversion))),
            (None, Some(Extension::SetAcl(number))) => wire::Stat::from_bytes(body).map(|stat| {
                let version = stat.aversion;
                with_acl(Access::Numbered { number, version })
            }),
            (_, Some(Extension::SetAcl(_))) => Ok(translate::outcome(opcode, header, body)),
            // What a server answers when it throws. That leaves a write in doubt, and no read.
            (Some(code @ ErrorCode::MARSHALLING), _) if !self.request.is_write() => {
                let error = Failure::Code(code.0);
                Ok(Outcome::Failed { zxid, error })
            }
            _ => Ok(translate::outcome(opcode, header, body)),
        };
        outcome.unwrap_or_else(translate::unreadable)
    }
}

impl OnWire {
    pub(crate) fn opcode(&self) -> i32 {
        match self {
            Self::Basic(request) => request.opcode(),
            Self::Extended(request) => request.opcode(),
        }
    }

    pub(crate) fn reserved_xid(&self) -> Option<i32> {
        match self.opcode() {
            wire::opcode::PING => Some(xid::PING),
            wire::opcode::AUTH => Some(xid::AUTH),
            wire::opcode::SET_WATCHES | wire::opcode::SET_WATCHES2 => Some(xid::SET_WATCHES),
            _ => None,
        }
    }

    pub(crate) fn to_frame(&self, xid: i32) -> Vec<u8> {
        match self {
            Self::Basic(request) => request.to_frame(xid),
            Self::Extended(request) => request.to_frame(xid),
        }
    }
}

impl From<wire::Request> for OnWire {
    fn from(request: wire::Request) -> Self {
        Self::Basic(request)
    }
}

impl From<ExtendedRequest> for OnWire {
    fn from(request: ExtendedRequest) -> Self {
        Self::Extended(request)
    }
}
