//! Between the history's requests and outcomes and the wire's.

use zoobreak_formats::DecodeError;
use zoobreak_formats::client::{
    self as wire, Acl, ErrorCode, MultiResult, ReplyHeader, Response, flags,
};
use zoobreak_history::{CreateMode, Failure, Outcome, Reply, Request, Stat, Zxid};

pub(crate) fn request(request: &Request, value_size: usize) -> wire::Request {
    let data = |value: &i64| {
        let mut data = value.to_string().into_bytes();
        data.resize(value_size.max(data.len()), b' ');
        Some(data)
    };
    match request {
        Request::Create { path, value, mode } => {
            let flags = match mode {
                CreateMode::Persistent => 0,
                CreateMode::Ephemeral => flags::EPHEMERAL,
                CreateMode::Sequential => flags::SEQUENTIAL,
                CreateMode::EphemeralSequential => flags::EPHEMERAL | flags::SEQUENTIAL,
            };
            wire::Request::Create2(wire::Create {
                path: path.to_string(),
                data: data(value),
                acl: Acl::open(),
                flags,
            })
        }
        Request::Delete { path, version } => wire::Request::Delete {
            path: path.to_string(),
            version: version.unwrap_or(-1),
        },
        Request::Set {
            path,
            value,
            version,
        } => wire::Request::SetData {
            path: path.to_string(),
            data: data(value),
            version: version.unwrap_or(-1),
        },
        Request::Get { path, watch } => wire::Request::GetData {
            path: path.to_string(),
            watch: *watch,
        },
        Request::Exists { path, watch } => wire::Request::Exists {
            path: path.to_string(),
            watch: *watch,
        },
        Request::Children { path, watch } => wire::Request::GetChildren2 {
            path: path.to_string(),
            watch: *watch,
        },
        Request::Sync { path } => wire::Request::Sync {
            path: path.to_string(),
        },
        Request::Multi(parts) => {
            // Releases differ on create2 inside a multi.
            let parts = parts
                .iter()
                .map(|part| match self::request(part, value_size) {
                    wire::Request::Create2(create) => wire::Request::Create(create),
                    other => other,
                });
            wire::Request::Multi(parts.collect())
        }
    }
}

pub(crate) fn outcome(opcode: i32, header: ReplyHeader, body: &[u8]) -> Outcome {
    let zxid = Zxid(header.zxid);
    if let Some(code) = header.error() {
        return refusal(zxid, code);
    }
    match Response::from_body(opcode, body) {
        Ok(response) => match response.multi_error() {
            Some(code) => refusal(zxid, code),
            None => Outcome::Ok {
                zxid,
                reply: reply(opcode, response),
            },
        },
        Err(error) => unreadable(error),
    }
}

pub(crate) fn unreadable(error: DecodeError) -> Outcome {
    let reason = format!("unreadable reply: {error}").into();
    Outcome::Unknown { reason }
}

/// Only codes that a server gives for what it found prove that nothing changed.
fn refusal(zxid: Zxid, code: ErrorCode) -> Outcome {
    let error = match code {
        ErrorCode::NO_NODE => Failure::NoNode,
        ErrorCode::NODE_EXISTS => Failure::NodeExists,
        ErrorCode::BAD_VERSION => Failure::BadVersion,
        ErrorCode::NOT_EMPTY => Failure::NotEmpty,
        ErrorCode::NO_CHILDREN_FOR_EPHEMERALS
        | ErrorCode::BAD_ARGUMENTS
        | ErrorCode::NO_AUTH
        | ErrorCode::NOT_READ_ONLY
        | ErrorCode::EPHEMERAL_ON_LOCAL_SESSION => Failure::Code(code.0),
        _ => {
            return Outcome::Unknown {
                reason: code.to_string().into(),
            };
        }
    };
    Outcome::Failed { zxid, error }
}

fn reply(opcode: i32, response: Response) -> Reply {
    match response {
        Response::Path(path) if opcode != wire::opcode::SYNC => Reply::Created {
            path: path.into(),
            stat: None,
        },
        Response::PathAndStat(path, created) => Reply::Created {
            path: path.into(),
            stat: Some(stat(created)),
        },
        Response::Stat(found) => Reply::Stat(stat(found)),
        Response::Data(data, found) => Reply::Data {
            value: value(data.as_deref()),
            stat: stat(found),
        },
        Response::ChildrenAndStat(mut names, found) => {
            names.sort_unstable();
            Reply::Children {
                names: names.into_iter().map(Into::into).collect(),
                stat: stat(found),
            }
        }
        Response::Multi(results) => {
            let replies = results.into_iter().map(|result| match result {
                MultiResult::Done { opcode, response } => reply(opcode, response),
                MultiResult::Failed(_) => Reply::Done,
            });
            Reply::Multi(replies.collect())
        }
        Response::Empty | Response::Path(_) | Response::Children(_) => Reply::Done,
    }
}

fn value(data: Option<&[u8]>) -> Option<i64> {
    str::from_utf8(data?).ok()?.trim_end().parse().ok()
}

fn stat(stat: wire::Stat) -> Stat {
    Stat {
        czxid: Zxid(stat.czxid),
        mzxid: Zxid(stat.mzxid),
        pzxid: Zxid(stat.pzxid),
        version: stat.version,
        children: stat.num_children,
        owner: stat.ephemeral_owner,
    }
}
