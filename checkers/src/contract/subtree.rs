//! What ZooKeeper does with the requests of one session, in a subtree that no other touches.

use std::collections::{BTreeMap, BTreeSet};

use zoobreak_formats::client::ErrorCode;
use zoobreak_history::{
    Extension, Failure, Reply, Request, SessionId, Stat, WatchKind, WatchType, paths,
};

use super::ledger::Op;

/// Its stats have no zxids.
pub(super) type Expected = Result<Reply, Failure>;

#[derive(Clone, Default)]
pub(super) struct Subtree<'h> {
    znodes: BTreeMap<&'h str, (i64, Stat)>,
    watches: BTreeSet<(&'h str, WatchType)>,
    /// Since they were last taken.
    pub events: Vec<(WatchKind, &'h str)>,
}

impl<'h> Subtree<'h> {
    pub(super) fn has_ephemerals(&self) -> bool {
        self.znodes.values().any(|(_, stat)| stat.owner != 0)
    }

    pub(super) fn apply(&mut self, op: Op<'h>) -> Expected {
        let (request, session) = (&op.call.request, op.call.session);
        let path = request.path();
        let no_watch = Failure::Code(ErrorCode::NO_WATCHER.0);
        match op.extension {
            Some(Extension::WithInvalidAcl(_)) => Err(Failure::Code(ErrorCode::INVALID_ACL.0)),
            Some(Extension::WithoutStat) => self.request(request, session).map(without_stat),
            Some(Extension::CountDescendants) => {
                self.znode(path)?;
                Ok(Reply::Count(self.below(path).count() as i32))
            }
            Some(Extension::SetQuota { .. }) => Ok(Reply::Done),
            Some(Extension::GetQuotaUsage) => Ok(Reply::Count(self.znodes.len() as i32)),
            Some(Extension::ListEphemerals) => {
                let own = (self.znodes.iter())
                    .filter(|(it, (_, stat))| it.starts_with(path) && stat.owner != 0);
                Ok(Reply::Names(own.map(|(it, _)| (*it).into()).collect()))
            }
            Some(Extension::CheckWatches(kind)) => (self
                .watches
                .iter()
                .any(|it| it.0 == path && kind.includes(it.1)))
            .then_some(Reply::Done)
            .ok_or(no_watch),
            Some(Extension::RemoveWatches(kind)) => self
                .unwatch(path, kind)
                .then_some(Reply::Done)
                .ok_or(no_watch),
            _ => self.request(request, session),
        }
    }

    fn request(&mut self, request: &'h Request, session: SessionId) -> Expected {
        match *request {
            Request::Create {
                ref path,
                value,
                mode,
            } => self.create(path, value, if mode.is_ephemeral() { session } else { 0 }),
            Request::Delete { ref path, version } => {
                if self.at_version(path, version)?.1.children > 0 {
                    return Err(Failure::NotEmpty);
                }
                self.znodes.remove(&**path);
                self.fire(WatchKind::Deleted, path);
                self.tell_parent(path, -1);
                Ok(Reply::Done)
            }
            Request::Set {
                ref path,
                value,
                version,
            } => {
                let (_, mut stat) = self.at_version(path, version)?;
                stat.version += 1;
                self.znodes.insert(path, (value, stat));
                self.fire(WatchKind::DataChanged, path);
                Ok(Reply::Stat(stat))
            }
            Request::Check { ref path, version } => {
                self.at_version(path, Some(version)).map(|_| Reply::Done)
            }
            Request::Exists { ref path, watch } => {
                self.watches
                    .extend(watch.then_some((&**path, WatchType::Data)));
                Ok(Reply::Stat(self.znode(path)?.1))
            }
            Request::Get { ref path, watch } => {
                let (value, stat) = self.znode(path)?;
                self.watches
                    .extend(watch.then_some((&**path, WatchType::Data)));
                Ok(Reply::Data {
                    value: Some(value),
                    stat,
                })
            }
            Request::Children { ref path, watch } => {
                let (_, stat) = self.znode(path)?;
                self.watches
                    .extend(watch.then_some((&**path, WatchType::Children)));
                let names = self
                    .below(path)
                    .filter(|name| !name.contains('/'))
                    .map(Into::into)
                    .collect();
                Ok(Reply::Children { names, stat })
            }
            Request::Sync { .. } => Ok(Reply::Done),
            Request::Multi(ref parts) => {
                let mut draft = self.clone();
                let replies = parts.iter().map(|part| match draft.request(part, session) {
                    Err(failure) if !part.is_write() => Ok(Reply::Failed(failure)),
                    reply => reply.map(without_stat),
                });
                let replies = replies.collect::<Result<_, _>>()?;
                *self = draft;
                Ok(Reply::Multi(replies))
            }
        }
    }

    fn create(&mut self, path: &'h str, value: i64, owner: SessionId) -> Expected {
        let parent = paths::split(path).0;
        if parent != paths::SUBTREES && self.znode(parent)?.1.owner != 0 {
            return Err(Failure::Code(ErrorCode::NO_CHILDREN_FOR_EPHEMERALS.0));
        }
        if self.znodes.contains_key(path) {
            return Err(Failure::NodeExists);
        }
        let stat = Stat {
            owner,
            ..Stat::default()
        };
        self.znodes.insert(path, (value, stat));
        self.fire(WatchKind::Created, path);
        self.tell_parent(path, 1);
        Ok(Reply::Created {
            path: path.into(),
            stat: Some(stat),
        })
    }

    fn znode(&self, path: &str) -> Result<(i64, Stat), Failure> {
        self.znodes.get(path).copied().ok_or(Failure::NoNode)
    }

    fn at_version(&self, path: &str, version: Option<i32>) -> Result<(i64, Stat), Failure> {
        let fits = |(_, stat): &(i64, Stat)| version.is_none_or(|it| it == stat.version);
        Some(self.znode(path)?)
            .filter(fits)
            .ok_or(Failure::BadVersion)
    }

    /// The descendants' paths, from there on.
    fn below(&self, path: &str) -> impl Iterator<Item = &'h str> {
        (self.znodes.keys()).filter_map(move |it| it.strip_prefix(path)?.strip_prefix('/'))
    }

    fn tell_parent(&mut self, child: &'h str, more: i32) {
        let parent = paths::split(child).0;
        (self.znodes.entry(parent)).and_modify(|(_, stat)| stat.children += more);
        self.fire(WatchKind::ChildrenChanged, parent);
    }

    fn fire(&mut self, kind: WatchKind, path: &'h str) {
        if self.unwatch(path, kind.uses_up()) {
            self.events.push((kind, path));
        }
    }

    /// Whether there was such a watch.
    fn unwatch(&mut self, path: &'h str, kind: WatchType) -> bool {
        let removed = kind.kinds().filter(|&it| self.watches.remove(&(path, it)));
        removed.count() > 0
    }
}

fn without_stat(reply: Reply) -> Reply {
    match reply {
        Reply::Created { path, .. } => Reply::Created { path, stat: None },
        Reply::Children { names, .. } => Reply::Names(names),
        other => other,
    }
}
