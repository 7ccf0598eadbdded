//! Turning a write into a transaction, against the tree as it will be once all proposals commit.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use zoobreak_formats::client::{Create, ErrorCode, Request, flags, opcode};
use zoobreak_formats::txn::{CreateKind, TxnBody};

use crate::database::{Tree, path};

/// As much of a znode as decides whether a write is allowed.
#[derive(Debug, Clone, Copy, Default)]
struct Outline {
    version: i32,
    cversion: i32,
    children: usize,
    /// The session of an ephemeral znode, else 0.
    owner: i64,
}

/// The znodes that open proposals change. `None` is a deleted one.
#[derive(Debug, Default)]
pub(super) struct Projection {
    changed: BTreeMap<String, (i64, Option<Outline>)>,
    in_order: VecDeque<(i64, String)>,
}

impl Projection {
    pub(super) fn prepare(
        &mut self,
        tree: &Tree,
        session: i64,
        zxid: i64,
        request: Request,
    ) -> Result<TxnBody, ErrorCode> {
        let mut draft = Draft {
            tree,
            projection: self,
            session,
            changes: BTreeMap::new(),
        };
        let body = draft.prepare(request)?;
        for (path, outline) in draft.changes {
            self.in_order.push_back((zxid, path.clone()));
            self.changed.insert(path, (zxid, outline));
        }
        Ok(body)
    }

    /// Drops what the tree now shows by itself.
    pub(super) fn forget_through(&mut self, applied: i64) {
        while let Some((zxid, path)) = self.in_order.pop_front_if(|(zxid, _)| *zxid <= applied) {
            if self
                .changed
                .get(&path)
                .is_some_and(|(latest, _)| *latest == zxid)
            {
                self.changed.remove(&path);
            }
        }
    }
}

/// A rejected write is a transaction too.
pub(super) fn or_error(opcode: i32, body: Result<TxnBody, ErrorCode>) -> (i32, TxnBody) {
    match body {
        Ok(body) => (opcode, body),
        Err(code) => (opcode::ERROR, TxnBody::Error(code)),
    }
}

/// One request's changes, which count only if all of it is allowed.
struct Draft<'a> {
    tree: &'a Tree,
    projection: &'a Projection,
    session: i64,
    changes: BTreeMap<String, Option<Outline>>,
}

impl Draft<'_> {
    fn get(&self, path: &str) -> Result<Outline, ErrorCode> {
        let proposed = || {
            self.projection
                .changed
                .get(path)
                .map(|(_, outline)| outline)
        };
        let applied = || {
            let znode = self.tree.get(path)?;
            let stat = &znode.stat;
            Some(Outline {
                version: stat.version,
                cversion: stat.cversion,
                children: znode.children.len(),
                owner: znode.session(),
            })
        };
        self.changes
            .get(path)
            .or_else(proposed)
            .copied()
            .unwrap_or_else(applied)
            .ok_or(ErrorCode::NO_NODE)
    }

    fn get_at_version(&self, path: &str, expected: i32) -> Result<Outline, ErrorCode> {
        let znode = self.get(path)?;
        if expected == -1 || expected == znode.version {
            Ok(znode)
        } else {
            Err(ErrorCode::BAD_VERSION)
        }
    }

    fn prepare(&mut self, request: Request) -> Result<TxnBody, ErrorCode> {
        Ok(match request {
            Request::Create(create) | Request::Create2(create) => self.create(create)?,
            Request::Delete { path, version } => {
                self.delete(&path, version)?;
                TxnBody::Delete { path }
            }
            Request::SetData {
                path,
                data,
                version,
            } => {
                let znode = self.get_at_version(path::validate(&path)?, version)?;
                let version = znode.version.wrapping_add(1);
                self.changes
                    .insert(path.clone(), Some(Outline { version, ..znode }));
                TxnBody::SetData {
                    path,
                    data,
                    version,
                }
            }
            Request::Check { path, version } => {
                let znode = self.get_at_version(path::validate(&path)?, version)?;
                TxnBody::Check {
                    path,
                    version: znode.version.wrapping_add(1),
                }
            }
            Request::Multi(requests) => self.multi(requests),
            Request::CreateSession { timeout_ms } => TxnBody::CreateSession { timeout_ms },
            Request::CloseSession => self.close_session(),
            _ => return Err(ErrorCode::UNIMPLEMENTED),
        })
    }

    /// The checks run in ZooKeeper's order, so a request with two faults gets the same error.
    fn create(&mut self, create: Create) -> Result<TxnBody, ErrorCode> {
        let (mut path, flags) = (create.path, create.flags);
        match flags {
            0..=3 => {}
            4..=6 => return Err(ErrorCode::UNIMPLEMENTED),
            _ => return Err(ErrorCode::BAD_ARGUMENTS),
        }
        let parent_path = path::split(&path)
            .ok_or(ErrorCode::BAD_ARGUMENTS)?
            .0
            .to_owned();
        if create.acl.is_empty() {
            return Err(ErrorCode::INVALID_ACL);
        }
        let mut parent = self.get(&parent_path)?;
        if flags & flags::SEQUENTIAL != 0 {
            path += &format!("{:010}", parent.cversion);
        }
        if self.get(path::validate(&path)?).is_ok() {
            return Err(ErrorCode::NODE_EXISTS);
        }
        if parent.owner != 0 {
            return Err(ErrorCode::NO_CHILDREN_FOR_EPHEMERALS);
        }
        let (kind, owner) = if flags & flags::EPHEMERAL == 0 {
            (CreateKind::Persistent, 0)
        } else {
            (CreateKind::Ephemeral, self.session)
        };
        parent.cversion = parent.cversion.wrapping_add(1);
        parent.children += 1;
        let created = Outline {
            owner,
            ..Outline::default()
        };
        self.changes.insert(parent_path, Some(parent));
        self.changes.insert(path.clone(), Some(created));
        Ok(TxnBody::Create {
            path,
            data: create.data,
            acl: create.acl,
            kind,
            parent_cversion: parent.cversion,
        })
    }

    fn delete(&mut self, path: &str, version: i32) -> Result<(), ErrorCode> {
        let parent_path = path::split(path).filter(|_| !path::BUILT_IN.contains(&path));
        let parent_path = parent_path.ok_or(ErrorCode::BAD_ARGUMENTS)?.0;
        let mut parent = self.get(parent_path)?;
        if self.get_at_version(path, version)?.children > 0 {
            return Err(ErrorCode::NOT_EMPTY);
        }
        parent.children -= 1;
        self.changes.insert(parent_path.to_owned(), Some(parent));
        self.changes.insert(path.to_owned(), None);
        Ok(())
    }

    fn multi(&mut self, requests: Vec<Request>) -> TxnBody {
        let mut failed = false;
        let mut entries = Vec::new();
        for request in requests {
            // ZooKeeper 3.8 cannot apply a create2 inside a multi.
            let opcode = if let Request::Create2(_) = request {
                opcode::CREATE
            } else {
                request.opcode()
            };
            let body = if failed {
                Err(ErrorCode::RUNTIME_INCONSISTENCY)
            } else {
                self.prepare(request)
            };
            failed |= body.is_err();
            entries.push(or_error(opcode, body));
        }
        if failed {
            self.changes.clear();
        }
        TxnBody::Multi(entries)
    }

    fn close_session(&mut self) -> TxnBody {
        let candidates: BTreeSet<_> = self
            .tree
            .ephemerals(self.session)
            .chain(self.projection.changed.keys())
            .collect();
        let mut ephemerals = Vec::new();
        for path in candidates {
            if self
                .get(path)
                .is_ok_and(|znode| znode.owner != 0 && znode.owner == self.session)
                && self.delete(path, -1).is_ok()
            {
                ephemerals.push(path.clone());
            }
        }
        TxnBody::CloseSession {
            ephemerals: Some(ephemerals),
        }
    }
}
