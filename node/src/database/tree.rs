//! Znodes and sessions, and what each transaction does to them.
//!
//! A Java snapshot is fuzzy, so a transaction may find its work done. That is never an error.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use zoobreak_formats::client::{Acl, ErrorCode, EventKind, MultiResult, Response, Stat, opcode};
use zoobreak_formats::jute::Data;
use zoobreak_formats::snapshot::{self, OPEN_ACL_KEY, Snapshot, StoredStat};
use zoobreak_formats::txn::{CreateKind, Txn, TxnBody, TxnHeader};

use super::path;

/// The owners that ZooKeeper stores for container and TTL znodes.
const CONTAINER_OWNER: i64 = i64::MIN;
const TTL_OWNER_PREFIX: i64 = -1 << 56;

#[derive(Debug)]
pub(crate) struct Znode {
    pub(crate) data: Data,
    pub(crate) stat: StoredStat,
    pub(crate) children: BTreeSet<String>,
    /// `None` is the open list. Lists are kept, but not enforced.
    acl: Option<Vec<Acl>>,
}

impl Znode {
    fn new(data: Data, stat: StoredStat, acl: Option<Vec<Acl>>) -> Self {
        Self {
            data,
            stat,
            children: BTreeSet::new(),
            acl: acl.filter(|acl| *acl != Acl::open()),
        }
    }

    /// The session of an ephemeral znode, else 0.
    pub(crate) fn session(&self) -> i64 {
        match self.stat.ephemeral_owner {
            CONTAINER_OWNER => 0,
            owner if owner >> 40 == TTL_OWNER_PREFIX >> 40 => 0,
            owner => owner,
        }
    }

    fn data_bytes(&self) -> usize {
        self.data.as_ref().map_or(0, Vec::len)
    }

    pub(crate) fn client_stat(&self) -> Stat {
        let (stored, num_children) = (self.stat, self.children.len() as i32);
        Stat {
            czxid: stored.czxid,
            mzxid: stored.mzxid,
            ctime: stored.ctime,
            mtime: stored.mtime,
            version: stored.version,
            cversion: stored.cversion.wrapping_mul(2).wrapping_sub(num_children),
            aversion: stored.aversion,
            ephemeral_owner: self.session(),
            data_length: self.data_bytes() as i32,
            num_children,
            pzxid: stored.pzxid,
        }
    }
}

/// What a transaction did: the answer for its client, and the events for watchers.
#[derive(Debug)]
pub(crate) struct Applied {
    pub(crate) header: TxnHeader,
    pub(crate) result: Result<Response, ErrorCode>,
    pub(crate) events: Vec<(EventKind, String)>,
}

type Events = Vec<(EventKind, String)>;

/// The snapshot of a tree that nothing has been written to.
pub(crate) fn fresh_snapshot() -> Snapshot {
    let znode = |path| stored(path, Some(Vec::new()), OPEN_ACL_KEY, StoredStat::default());
    Snapshot {
        znodes: path::BUILT_IN.map(znode).into(),
        ..Snapshot::default()
    }
}

fn stored(path: &str, data: Data, acl_key: i64, stat: StoredStat) -> snapshot::Znode {
    snapshot::Znode {
        path: if path == "/" { "" } else { path }.to_owned(),
        data,
        acl_key,
        stat,
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tree {
    znodes: BTreeMap<String, Znode>,
    /// Timeouts in milliseconds, by id.
    sessions: BTreeMap<i64, i32>,
    ephemerals: BTreeMap<i64, BTreeSet<String>>,
    data_bytes: usize,
}

impl Tree {
    /// As in ZooKeeper, each node shows its own `membership` in the config znode.
    pub(crate) fn new(snapshot: Snapshot, membership: &str) -> Self {
        let mut tree = Self {
            sessions: snapshot.sessions.into_iter().collect(),
            ..Self::default()
        };
        let acls: HashMap<_, _> = snapshot.acls.into_iter().collect();
        for mut znode in snapshot.znodes {
            if znode.path == path::CONFIG {
                znode.data = Some(membership.into());
                (znode.stat.version, znode.stat.aversion) = (-1, -1);
            } else if znode.path.is_empty() {
                znode.path.push('/');
            }
            let acl = acls.get(&znode.acl_key).cloned();
            tree.insert(znode.path, Znode::new(znode.data, znode.stat, acl));
        }
        tree
    }

    pub(crate) fn to_snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot {
            sessions: self.sessions().collect(),
            ..Snapshot::default()
        };
        let mut keys = HashMap::new();
        // A parent's path is a prefix of its children's, so it sorts first.
        for (path, znode) in &self.znodes {
            let key = znode.acl.as_ref().map_or(OPEN_ACL_KEY, |acl| {
                *keys.entry(acl).or_insert_with(|| {
                    let key = snapshot.acls.len() as i64 + 1;
                    snapshot.acls.push((key, acl.clone()));
                    key
                })
            });
            snapshot
                .znodes
                .push(stored(path, znode.data.clone(), key, znode.stat));
        }
        snapshot
    }

    pub(crate) fn get(&self, path: &str) -> Option<&Znode> {
        self.znodes.get(path)
    }

    pub(crate) fn znode_count(&self) -> usize {
        self.znodes.len()
    }

    pub(crate) fn data_bytes(&self) -> usize {
        self.data_bytes
    }

    pub(crate) fn sessions(&self) -> impl Iterator<Item = (i64, i32)> {
        self.sessions
            .iter()
            .map(|(id, timeout_ms)| (*id, *timeout_ms))
    }

    pub(crate) fn has_session(&self, id: i64) -> bool {
        self.sessions.contains_key(&id)
    }

    pub(crate) fn ephemerals(&self, session: i64) -> impl Iterator<Item = &String> {
        self.ephemerals.get(&session).into_iter().flatten()
    }

    pub(crate) fn apply(&mut self, Txn { header, body, .. }: Txn) -> Applied {
        let mut events = Vec::new();
        let result = self.apply_body(&header, header.opcode, body, &mut events);
        Applied {
            header,
            result,
            events,
        }
    }

    fn apply_body(
        &mut self,
        header: &TxnHeader,
        opcode: i32,
        body: TxnBody,
        events: &mut Events,
    ) -> Result<Response, ErrorCode> {
        match body {
            TxnBody::Create {
                path,
                data,
                acl,
                kind,
                parent_cversion,
            } => {
                let znode = Znode::new(data, new_stat(header, kind), Some(acl));
                let stat = znode.client_stat();
                self.create(&path, znode, parent_cversion, events)?;
                return Ok(if opcode == opcode::CREATE {
                    Response::Path(path)
                } else {
                    Response::PathAndStat(path, stat)
                });
            }
            TxnBody::SetData {
                path,
                data,
                version,
            } => {
                let znode = self.znodes.get_mut(&path).ok_or(ErrorCode::NO_NODE)?;
                self.data_bytes -= znode.data_bytes();
                znode.data = data;
                znode.stat.version = version;
                (znode.stat.mzxid, znode.stat.mtime) = (header.zxid, header.time_ms);
                self.data_bytes += znode.data_bytes();
                events.push((EventKind::DataChanged, path));
                return Ok(Response::Stat(znode.client_stat()));
            }
            TxnBody::SetAcl { path, acl, version } => {
                let znode = self.znodes.get_mut(&path).ok_or(ErrorCode::NO_NODE)?;
                (znode.acl, znode.stat.aversion) = (Some(acl), version);
            }
            TxnBody::Delete { path } => self.delete(&path, header.zxid, events),
            TxnBody::Check { .. } => {}
            TxnBody::Multi(entries) => {
                return Ok(Response::Multi(self.apply_multi(header, entries, events)));
            }
            TxnBody::CreateSession { timeout_ms } => {
                self.sessions.insert(header.session, timeout_ms);
            }
            TxnBody::CloseSession { ephemerals } => {
                self.sessions.remove(&header.session);
                let owned = self.ephemerals.remove(&header.session).unwrap_or_default();
                for path in ephemerals.into_iter().flatten().chain(owned) {
                    self.delete(&path, header.zxid, events);
                }
            }
            TxnBody::Error(code) => return Err(code),
        }
        Ok(Response::Empty)
    }

    fn apply_multi(
        &mut self,
        header: &TxnHeader,
        entries: Vec<(i32, TxnBody)>,
        events: &mut Events,
    ) -> Vec<MultiResult> {
        let failed = entries.iter().any(|(opcode, _)| *opcode == opcode::ERROR);
        let apply = |(opcode, body): (i32, TxnBody)| {
            if failed {
                return MultiResult::Failed(body.error().unwrap_or(ErrorCode::OK));
            }
            let result = self.apply_body(header, opcode, body, events);
            result.map_or_else(MultiResult::Failed, |response| MultiResult::Done {
                opcode,
                response,
            })
        };
        entries.into_iter().map(apply).collect()
    }

    fn create(
        &mut self,
        path: &str,
        znode: Znode,
        parent_cversion: i32,
        events: &mut Events,
    ) -> Result<(), ErrorCode> {
        let (parent_path, _) = path::split(path).ok_or(ErrorCode::NO_NODE)?;
        let parent = self.znodes.get_mut(parent_path);
        let parent = &mut parent.ok_or(ErrorCode::NO_NODE)?.stat;
        if parent_cversion > parent.cversion {
            (parent.cversion, parent.pzxid) = (parent_cversion, znode.stat.czxid);
        }
        if self.znodes.contains_key(path) {
            return Err(ErrorCode::NODE_EXISTS);
        }
        self.insert(path.to_owned(), znode);
        events.extend([
            (EventKind::Created, path.to_owned()),
            (EventKind::ChildrenChanged, parent_path.to_owned()),
        ]);
        Ok(())
    }

    fn insert(&mut self, path: String, znode: Znode) {
        if let Some((parent_path, name)) = path::split(&path)
            && let Some(parent) = self.znodes.get_mut(parent_path)
        {
            parent.children.insert(name.to_owned());
        }
        if znode.session() != 0 {
            let owned = self.ephemerals.entry(znode.session()).or_default();
            owned.insert(path.clone());
        }
        self.data_bytes += znode.data_bytes();
        self.znodes.insert(path, znode);
    }

    fn delete(&mut self, path: &str, zxid: i64, events: &mut Events) {
        let Some((parent_path, name)) = path::split(path) else {
            return;
        };
        if let Some(parent) = self.znodes.get_mut(parent_path) {
            parent.children.remove(name);
            parent.stat.pzxid = parent.stat.pzxid.max(zxid);
        }
        let Some(znode) = self.znodes.remove(path) else {
            return;
        };
        if let Some(owned) = self.ephemerals.get_mut(&znode.session()) {
            owned.remove(path);
        }
        self.data_bytes -= znode.data_bytes();
        events.extend([
            (EventKind::Deleted, path.to_owned()),
            (EventKind::ChildrenChanged, parent_path.to_owned()),
        ]);
    }
}

fn new_stat(header: &TxnHeader, kind: CreateKind) -> StoredStat {
    let ephemeral_owner = match kind {
        CreateKind::Persistent => 0,
        CreateKind::Ephemeral => header.session,
        CreateKind::Container => CONTAINER_OWNER,
        CreateKind::Ttl { ms } => TTL_OWNER_PREFIX | ms,
    };
    let (zxid, time) = (header.zxid, header.time_ms);
    StoredStat {
        czxid: zxid,
        mzxid: zxid,
        pzxid: zxid,
        ctime: time,
        mtime: time,
        ephemeral_owner,
        ..StoredStat::default()
    }
}
