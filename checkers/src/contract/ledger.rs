//! All that the clients tried and learned, by znode.

use rustc_hash::FxHashMap;
use zoobreak_history::{
    CreateMode, Failure, Micros, Operation, Outcome, Reply, Request, Stat, Zxid, paths,
};

use super::grouped::{Grouped, PathId};

pub(super) type Op<'h> = &'h Operation<'h>;

/// What an operation's completion says, if it has a definite one.
pub(crate) trait Answer<'h> {
    /// `Micros::MAX` if the outcome is unknown, as it may take effect at any time.
    fn returned(&self) -> Micros;
    fn reply(&self) -> Option<&'h Reply>;
    fn failure(&self) -> Option<Failure>;
    /// The last transaction that the server had applied, so no less than a write's own.
    fn server_zxid(&self) -> Option<Zxid>;
    /// A write's own zxid. The reply to a delete does not hold it.
    fn own_zxid(&self) -> Option<Zxid>;
}

impl<'h> Answer<'h> for Operation<'h> {
    fn returned(&self) -> Micros {
        match self.completion {
            Some((at, Outcome::Ok { .. } | Outcome::Failed { .. })) => at,
            _ => Micros::MAX,
        }
    }

    fn reply(&self) -> Option<&'h Reply> {
        self.acknowledged().map(|(_, reply)| reply)
    }

    fn failure(&self) -> Option<Failure> {
        match self.completion {
            Some((_, Outcome::Failed { error, .. })) => Some(*error),
            _ => None,
        }
    }

    fn server_zxid(&self) -> Option<Zxid> {
        match self.completion? {
            (_, Outcome::Ok { zxid, .. } | Outcome::Failed { zxid, .. }) if zxid.0 > 0 => {
                Some(*zxid)
            }
            _ => None,
        }
    }

    fn own_zxid(&self) -> Option<Zxid> {
        let reply = self.reply().filter(|_| self.call.request.is_write())?;
        reply.parts().iter().find_map(stat).map(|stat| stat.mzxid)
    }
}

/// A create, set or delete that did not fail, alone or inside a multi.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'h> {
    pub op: Op<'h>,
    pub request: &'h Request,
}

/// A znode as one reply showed it.
#[derive(Clone, Copy)]
pub(crate) struct SeenZnode<'h> {
    pub op: Op<'h>,
    /// The part of the operation that the reply answers.
    pub request: &'h Request,
    pub stat: &'h Stat,
    pub value: Option<i64>,
}

/// A transaction known to have changed a znode.
#[derive(Clone, Copy)]
pub(crate) struct Change<'h> {
    /// For a delete, no less than its own.
    pub zxid: Zxid,
    /// The first reply that showed it.
    pub shown_by: Op<'h>,
    /// The first reply that showed it or a later change: from then on, what it replaced is stale.
    pub outdated_by: Op<'h>,
}

pub(crate) struct Ledger<'h> {
    /// In order of invocation, as are the attempts.
    pub ops: &'h [Operation<'h>],
    /// For each operation, the earlier one in its session with the highest server zxid.
    floors: Vec<Option<Op<'h>>>,
    ids: FxHashMap<&'h str, PathId>,
    names: Vec<&'h str>,
    pub creates: Grouped<Attempt<'h>>,
    pub sets: Grouped<Attempt<'h>>,
    pub deletes: Grouped<Attempt<'h>>,
    /// By creation, then version, then time.
    pub sightings: Grouped<SeenZnode<'h>>,
    data_changes: Grouped<Change<'h>>,
    child_changes: Grouped<Change<'h>>,
}

#[derive(Default)]
struct Draft<'h> {
    ids: FxHashMap<&'h str, PathId>,
    names: Vec<&'h str>,
    creates: Vec<(PathId, Attempt<'h>)>,
    sets: Vec<(PathId, Attempt<'h>)>,
    deletes: Vec<(PathId, Attempt<'h>)>,
    sightings: Vec<(PathId, SeenZnode<'h>)>,
    child_changes: Vec<(PathId, Zxid, Op<'h>)>,
}

impl<'h> Draft<'h> {
    fn id(&mut self, path: &'h str) -> PathId {
        *self.ids.entry(path).or_insert_with(|| {
            self.names.push(path);
            self.names.len() as PathId - 1
        })
    }

    fn add(&mut self, op: Op<'h>, request: &'h Request, reply: Option<&'h Reply>) {
        let name = match reply {
            Some(Reply::Created { path, .. }) => path,
            _ => request.path(),
        };
        let id = self.id(name);
        let attempt = (id, Attempt { op, request });
        match request {
            Request::Create { .. } => self.creates.push(attempt),
            Request::Set { .. } => self.sets.push(attempt),
            Request::Delete { .. } => self.deletes.push(attempt),
            _ => {}
        }
        let Some(stat) = reply.and_then(stat) else {
            return;
        };
        let value = match (request, reply) {
            (Request::Create { value, .. } | Request::Set { value, .. }, _) => Some(*value),
            (_, Some(Reply::Data { value, .. })) => *value,
            _ => None,
        };
        let sighting = SeenZnode {
            op,
            request,
            stat,
            value,
        };
        self.sightings.push((id, sighting));
        if matches!(request, Request::Create { .. }) {
            let parent = self.id(paths::split(name).0);
            self.child_changes.push((parent, stat.czxid, op));
        } else if stat.pzxid != stat.czxid {
            self.child_changes.push((id, stat.pzxid, op));
        }
    }
}

impl<'h> Ledger<'h> {
    pub(crate) fn new(ops: &'h [Operation<'h>]) -> Self {
        let mut draft = Draft::default();
        for op in ops.iter().filter(|op| !op.failed()) {
            let replies = op.reply().map_or(&[][..], Reply::parts);
            for (index, request) in op.call.request.parts().iter().enumerate() {
                draft.add(op, request, replies.get(index));
            }
        }
        let paths = draft.names.len();
        let creates = Grouped::new(draft.creates, paths);
        let shown = |(id, seen): &(PathId, SeenZnode<'h>)| (*id, seen.stat.mzxid, seen.op);
        // Without its own zxid, a delete can be placed only on a znode that is created once.
        let deleted = |&(id, Attempt { op, .. }): &(PathId, Attempt<'h>)| {
            let zxid = op.own_zxid().or(op.server_zxid())?;
            (creates.of(id).len() <= 1).then_some((id, zxid, op))
        };
        let data_changes = draft.sightings.iter().map(shown);
        let data_changes = data_changes.chain(draft.deletes.iter().filter_map(deleted));
        let data_changes = changes(data_changes.collect(), paths);
        let mut sightings = Grouped::new(draft.sightings, paths);
        sightings.for_each_path(|seen| {
            seen.sort_by_cached_key(|seen| {
                (seen.stat.czxid, seen.stat.version, seen.op.returned())
            });
        });
        Self {
            ops,
            floors: floors(ops),
            ids: draft.ids,
            names: draft.names,
            creates,
            sets: Grouped::new(draft.sets, paths),
            deletes: Grouped::new(draft.deletes, paths),
            sightings,
            data_changes,
            child_changes: changes(draft.child_changes, paths),
        }
    }

    pub(super) fn id(&self, path: &str) -> Option<PathId> {
        self.ids.get(path).copied()
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = (PathId, &'h str)> {
        (0..).zip(self.names.iter().copied())
    }

    pub(super) fn children(&self, parent: &str) -> impl Iterator<Item = (PathId, &'h str)> {
        self.paths()
            .filter(move |(_, path)| paths::split(path).0 == parent)
    }

    /// Each operation, with the earlier one that had shown its session the most.
    pub(super) fn with_floors(&self) -> impl Iterator<Item = (Op<'h>, Option<Op<'h>>)> {
        self.ops.iter().zip(self.floors.iter().copied())
    }

    /// The first known change to what a read looked at, that the read does not show.
    pub(super) fn missed_by(&self, read: Op<'h>) -> Option<&Change<'h>> {
        let (changes, shown) = match (&read.call.request, read.reply().and_then(stat)) {
            (Request::Get { .. } | Request::Exists { .. }, Some(stat)) => {
                (&self.data_changes, stat.mzxid)
            }
            (Request::Children { .. }, Some(stat)) => (&self.child_changes, stat.pzxid),
            (request, _) if !request.is_write() && read.failure() == Some(Failure::NoNode) => {
                return self.creation(request.path(), read.returned());
            }
            _ => return None,
        };
        let changes = changes.of(self.id(read.call.request.path())?);
        changes.get(changes.partition_point(|change| change.zxid <= shown))
    }

    /// The first sign of a znode, unless something may have removed it by `time`.
    pub(super) fn creation(&self, path: &str, time: Micros) -> Option<&Change<'h>> {
        let id = self.id(path)?;
        let is_mortal = (self.creates.of(id).iter()).any(|create| create.op.creates_mortal());
        let removable = is_mortal || self.is_ephemeral(id) || self.first_delete(id) <= time;
        self.data_changes.of(id).first().filter(|_| !removable)
    }

    /// When a delete that did not fail was first sent.
    pub(super) fn first_delete(&self, path: PathId) -> Micros {
        let first = self.deletes.of(path).first();
        first.map_or(Micros::MAX, |delete| delete.op.invoked)
    }

    fn is_ephemeral(&self, path: PathId) -> bool {
        let mut modes = self.creates.of(path).iter().filter_map(Attempt::mode);
        let seen = self.sightings.of(path).first();
        modes.any(CreateMode::is_ephemeral) || seen.is_some_and(|seen| seen.stat.owner != 0)
    }
}

impl Attempt<'_> {
    pub(super) fn mode(&self) -> Option<CreateMode> {
        match self.request {
            Request::Create { mode, .. } => Some(*mode),
            _ => None,
        }
    }

    pub(super) fn value(&self) -> Option<i64> {
        match self.request {
            Request::Create { value, .. } | Request::Set { value, .. } => Some(*value),
            _ => None,
        }
    }

    pub(super) fn acknowledged(&self) -> bool {
        self.op.reply().is_some()
    }
}

fn changes<'h>(mut shown: Vec<(PathId, Zxid, Op<'h>)>, paths: usize) -> Grouped<Change<'h>> {
    shown.sort_unstable_by_key(|&(path, zxid, _)| (path, zxid));
    let first_of = |same: &[(PathId, Zxid, Op<'h>)]| {
        let &(path, zxid, op) = same
            .iter()
            .min_by_key(|(.., op)| (op.returned(), op.call.op))?;
        let change = Change {
            zxid,
            shown_by: op,
            outdated_by: op,
        };
        Some((path, change))
    };
    let distinct = shown.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
    let mut changes = Grouped::new(distinct.filter_map(first_of).collect(), paths);
    changes.for_each_path(|changes| {
        for index in (1..changes.len()).rev() {
            let later = changes[index].outdated_by;
            if later.returned() < changes[index - 1].outdated_by.returned() {
                changes[index - 1].outdated_by = later;
            }
        }
    });
    changes
}

fn floors<'h>(ops: &'h [Operation<'h>]) -> Vec<Option<Op<'h>>> {
    let mut highest: FxHashMap<_, Option<Op>> = FxHashMap::default();
    let floor = |op: Op<'h>| {
        let session = highest
            .entry((op.call.client, op.call.session))
            .or_default();
        let floor = *session;
        if op.server_zxid() > floor.and_then(Answer::server_zxid) {
            *session = Some(op);
        }
        floor
    };
    ops.iter().map(floor).collect()
}

pub(super) fn stat(reply: &Reply) -> Option<&Stat> {
    match reply {
        Reply::Created { stat, .. } => stat.as_ref(),
        Reply::Stat(stat) | Reply::Data { stat, .. } | Reply::Children { stat, .. } => Some(stat),
        _ => None,
    }
}
