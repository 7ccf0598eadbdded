//! Requests that a node answers from its own tree.

use zoobreak_formats::client::{ErrorCode, EventKind, Request, Response, SetWatches};

use super::watches::{self, Subject, Watches};
use crate::database::{Tree, Znode};
use crate::messages::{Conn, Outbox};

pub(super) fn answer(
    request: Request,
    conn: Conn,
    tree: &Tree,
    watches: &mut Watches,
    out: &mut Outbox,
) -> Result<Response, ErrorCode> {
    let mut read = |path: String, watch: bool, subject| {
        let znode = tree.get(&path).ok_or(ErrorCode::NO_NODE)?;
        if watch {
            watches.add(conn, subject, path);
        }
        Ok(znode)
    };
    let children = |znode: &Znode| znode.children.iter().cloned().collect();
    Ok(match request {
        Request::GetData { path, watch } => {
            let znode = read(path, watch, Subject::Data)?;
            Response::Data(znode.data.clone(), znode.client_stat())
        }
        Request::GetChildren { path, watch } => {
            Response::Children(children(read(path, watch, Subject::Children)?))
        }
        Request::GetChildren2 { path, watch } => {
            let znode = read(path, watch, Subject::Children)?;
            Response::ChildrenAndStat(children(znode), znode.client_stat())
        }
        Request::Exists { path, watch } => {
            let stat = tree.get(&path).map(Znode::client_stat);
            if watch {
                watches.add(conn, Subject::Data, path);
            }
            Response::Stat(stat.ok_or(ErrorCode::NO_NODE)?)
        }
        Request::SetWatches(carried) => {
            restore(carried, conn, tree, watches, out);
            Response::Empty
        }
        Request::Ping => Response::Empty,
        _ => return Err(ErrorCode::UNIMPLEMENTED),
    })
}

/// Sets a reconnected client's watches again, or fires those whose event it has missed.
fn restore(carried: SetWatches, conn: Conn, tree: &Tree, watches: &mut Watches, out: &mut Outbox) {
    let seen = carried.last_zxid;
    let mut restore_each =
        |paths: Vec<String>, subject, missed: &dyn Fn(Option<&Znode>) -> Option<EventKind>| {
            for path in paths {
                match missed(tree.get(&path)) {
                    Some(kind) => out.push(watches::event(conn, kind, &path)),
                    None => watches.add(conn, subject, path),
                }
            }
        };
    restore_each(carried.data, Subject::Data, &|znode| match znode {
        Some(znode) => (znode.stat.mzxid > seen).then_some(EventKind::DataChanged),
        None => Some(EventKind::Deleted),
    });
    restore_each(carried.exist, Subject::Data, &|znode| {
        znode.map(|_| EventKind::Created)
    });
    restore_each(carried.child, Subject::Children, &|znode| match znode {
        Some(znode) => (znode.stat.pzxid > seen).then_some(EventKind::ChildrenChanged),
        None => Some(EventKind::Deleted),
    });
}
