//! A request with its extension, in the history's terms and on the wire.

use zoobreak_formats::Jute;
use zoobreak_formats::client::{self as wire, ErrorCode, ReplyHeader, flags};
use zoobreak_formats::jute::Data;
use zoobreak_history::{Access, Extension, Failure, Outcome, Reply, Request, Zxid};

use crate::{identity, quota, translate};

#[derive(Clone)]
pub(crate) struct Ask {
    pub request: Request,
    pub extension: Option<Extension>,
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

    pub(crate) fn on_wire(&self, value_size: usize) -> wire::Request {
        use wire::Request::*;
        match (
            translate::request(&self.request, value_size),
            self.extension,
        ) {
            (Create2(create), Some(Extension::WithAcl(number))) => {
                let acl = identity::numbered_acl(number);
                Create2(wire::Create { acl, ..create })
            }
            (Create2(create), Some(Extension::Container)) => CreateContainer(wire::Create {
                flags: flags::CONTAINER,
                ..create
            }),
            (Create2(create), Some(Extension::Ttl { ms })) => CreateTtl {
                create: wire::Create {
                    flags: flags::WITH_TTL,
                    ..create
                },
                ttl_ms: ms.into(),
            },
            (Exists { path, .. }, Some(Extension::GetAcl)) => GetAcl { path },
            (Exists { path, .. }, Some(Extension::SetAcl(number))) => SetAcl {
                path,
                acl: identity::numbered_acl(number),
                version: -1,
            },
            (Exists { path, .. }, Some(Extension::AddWatch { recursive })) => AddWatch {
                path,
                mode: recursive.into(),
            },
            (Create2(create), Some(Extension::WithInvalidAcl(number))) => {
                let acl = identity::invalid_acl(number);
                Create2(wire::Create { acl, ..create })
            }
            (Exists { path, .. }, Some(Extension::CountDescendants)) => {
                GetAllChildrenNumber { path }
            }
            (Exists { path, .. }, Some(Extension::ListEphemerals)) => GetEphemerals { path },
            (Exists { path, .. }, Some(Extension::CheckWatches(kind))) => CheckWatches {
                path,
                kind: kind as i32,
            },
            (Exists { path, .. }, Some(Extension::RemoveWatches(kind))) => RemoveWatches {
                path,
                kind: kind as i32,
            },
            (Exists { path, .. }, Some(Extension::SetQuota { parents })) => {
                quota::set(&path, parents)
            }
            (Exists { path, .. }, Some(Extension::GetQuotaUsage)) => quota::get_usage(&path),
            (plain, Some(Extension::WithoutStat)) => translate::without_stat(plain),
            (plain, _) => plain,
        }
    }

    pub(crate) fn outcome(&self, opcode: i32, header: ReplyHeader, body: &[u8]) -> Outcome {
        let zxid = Zxid(header.zxid);
        let with = |reply| Outcome::Ok { zxid, reply };
        let with_acl = |access| with(Reply::Acl(access));
        let outcome = match (header.error(), self.extension) {
            (None, Some(Extension::GetAcl)) => <(Vec<wire::Acl>, wire::Stat)>::from_bytes(body)
                .map(|(acl, stat)| with_acl(identity::access(&acl, stat.aversion))),
            (None, Some(Extension::SetAcl(number))) => wire::Stat::from_bytes(body).map(|stat| {
                let version = stat.aversion;
                with_acl(Access::Numbered { number, version })
            }),
            (_, Some(Extension::SetAcl(_))) => Ok(translate::outcome(opcode, header, body)),
            (_, Some(Extension::SetQuota { .. })) => {
                Ok(match translate::outcome(opcode, header, body) {
                    Outcome::Ok { .. } => with(Reply::Done),
                    other => about_quota(other),
                })
            }
            (None, Some(Extension::GetQuotaUsage)) => {
                <(Data, wire::Stat)>::from_bytes(body).map(|(usage, _)| {
                    with(
                        usage
                            .and_then(|it| quota::count(&it))
                            .map_or(Reply::Done, Reply::Count),
                    )
                })
            }
            (Some(ErrorCode::NO_NODE), Some(Extension::GetQuotaUsage)) => {
                Ok(about_quota(translate::outcome(opcode, header, body)))
            }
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

/// What is missing is a znode of the quota, and no check may take it for the request's own.
fn about_quota(mut outcome: Outcome) -> Outcome {
    if let Outcome::Failed {
        error: error @ Failure::NoNode,
        ..
    } = &mut outcome
    {
        *error = Failure::Code(ErrorCode::NO_NODE.0);
    }
    outcome
}
