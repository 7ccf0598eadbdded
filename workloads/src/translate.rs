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
        Request::Check { path, version } => wire::Request::Check {
            path: path.to_string(),
            version: *version,
        },
        Request::Multi(parts) => {
            // Releases differ on create2 inside a multi, and none takes getChildren2 there.
            let on_wire = |part| without_stat(self::request(part, value_size));
            let parts = parts.iter().map(on_wire).collect();
            match request.is_write() {
                true => wire::Request::Multi(parts),
                false => wire::Request::MultiRead(parts),
            }
        }
    }
}

pub(crate) fn without_stat(request: wire::Request) -> wire::Request {
    match request {
        wire::Request::Create2(create) => wire::Request::Create(create),
        wire::Request::GetChildren2 { path, watch } => wire::Request::GetChildren { path, watch },
        other => other,
    }
}

pub(crate) fn outcome(opcode: i32, header: ReplyHeader, body: &[u8]) -> Outcome {
    let zxid = Zxid(header.zxid);
    if let Some(code) = header.error() {
        return refusal(zxid, code);
    }
    match Response::from_body(opcode, body) {
        Ok(response) => {
            match (response.multi_error()).filter(|_| opcode != wire::opcode::MULTI_READ) {
                Some(code) => refusal(zxid, code),
                None => Outcome::Ok {
                    zxid,
                    reply: reply(opcode, response),
                },
            }
        }
        Err(error) => unreadable(error),
    }
}

pub(crate) fn unreadable(error: DecodeError) -> Outcome {
    let reason = format!("unreadable reply: {error}").into();
    Outcome::Unknown { reason }
}

fn refusal(zxid: Zxid, code: ErrorCode) -> Outcome {
    match failure(code) {
        Some(error) => Outcome::Failed { zxid, error },
        None => Outcome::Unknown {
            reason: code.to_string().into(),
        },
    }
}

/// Only codes that a server gives for what it found prove that nothing changed.
fn failure(code: ErrorCode) -> Option<Failure> {
    Some(match code {
        ErrorCode::NO_NODE => Failure::NoNode,
        ErrorCode::NODE_EXISTS => Failure::NodeExists,
        ErrorCode::BAD_VERSION => Failure::BadVersion,
        ErrorCode::NOT_EMPTY => Failure::NotEmpty,
        ErrorCode::NO_CHILDREN_FOR_EPHEMERALS
        | ErrorCode::BAD_ARGUMENTS
        | ErrorCode::NO_AUTH
        | ErrorCode::INVALID_ACL
        | ErrorCode::NO_WATCHER
        | ErrorCode::NOT_READ_ONLY
        | ErrorCode::EPHEMERAL_ON_LOCAL_SESSION => Failure::Code(code.0),
        _ => return None,
    })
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
        Response::ChildrenAndStat(names, found) => Reply::Children {
            names: sorted(names),
            stat: stat(found),
        },
        Response::Children(names) => Reply::Names(sorted(names)),
        Response::Count(count) => Reply::Count(count),
        Response::Multi(results) => {
            let replies = results.into_iter().map(|result| match result {
                MultiResult::Done { opcode, response } => reply(opcode, response),
                MultiResult::Failed(code) => {
                    Reply::Failed(failure(code).unwrap_or(Failure::Code(code.0)))
                }
            });
            Reply::Multi(replies.collect())
        }
        Response::Empty | Response::Path(_) => Reply::Done,
    }
}

fn sorted(mut names: Vec<String>) -> Box<[Box<str>]> {
    names.sort_unstable();
    names.into_iter().map(Into::into).collect()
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
