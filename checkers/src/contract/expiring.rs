//! `lifetimes`: a container or a TTL znode stays until the leader may delete it, and then goes.
//!
//! A container may go once it has had a child and has none. A TTL znode may go once it has no
//! child and was not set for its TTL. From then on no write saves either for certain.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use zoobreak_history::{Extension, Failure, Micros, Zxid, paths};

use super::findings::{Findings, seconds};
use super::grouped::PathId;
use super::ledger::{Answer, Ledger, Op};
use crate::observed::Observed;
use crate::verdict::Judgement;

/// Ten of the leader's sweeps, as the harness sets them.
const TO_BE_DELETED: Micros = 1_000_000;
/// The servers count whole milliseconds, on the wall clock.
const ROUNDING: Micros = 10_000;

struct ExpiringZnode<'h> {
    create: Op<'h>,
    czxid: Zxid,
    /// It must have been there until then.
    safe_until: Micros,
    /// Since when it could be deleted, and a write by which it must have been.
    overdue: Option<(Micros, Op<'h>)>,
    has_gone: bool,
}

pub(crate) fn check(run: &Observed) -> Option<Judgement> {
    let ledger = run.ledger();
    ledger.ops.iter().find(|op| op.creates_mortal())?;
    let mut expiring = collect(run);
    let mut findings = Findings::default();
    for (op, floor) in ledger.with_floors() {
        let path = op.call.request.path();
        let (Some(znode), Some(state)) =
            (expiring.get_mut(path), floor.and_then(Answer::server_zxid))
        else {
            continue;
        };
        if op.failure() == Some(Failure::NoNode) && state >= znode.czxid {
            znode.has_gone = true;
            if op.returned() < znode.safe_until {
                findings.add("gone-early", &[znode.create, op], || znode.too_early(path));
            }
        } else if let Some((since, write)) = znode.overdue
            && op.reply().is_some()
            && write.own_zxid() <= Some(state)
        {
            findings.add("never-gone", &[znode.create, write, op], || {
                too_late(path, since, write)
            });
        }
    }
    let mut in_order = Vec::from_iter(&expiring);
    in_order.sort_by_key(|(_, znode)| znode.czxid);
    for replica in run.replicas() {
        let is_applied = |op: Op| op.returned() <= replica.fresh_as_of;
        for &(path, znode) in &in_order {
            let is_there = replica.znodes.contains_key(path);
            if !is_there && is_applied(znode.create) && replica.read_at < znode.safe_until {
                findings.add_in_replica("gone-early", replica, &[znode.create], || {
                    znode.too_early(path)
                });
            }
            if let Some((since, write)) = znode.overdue
                && is_there
                && is_applied(write)
            {
                let ops = [znode.create, write];
                findings
                    .add_in_replica("never-gone", replica, &ops, || too_late(path, since, write));
            }
        }
    }
    let has_gone = |znode: &&ExpiringZnode| znode.has_gone || znode.overdue.is_some();
    let ended = expiring.values().filter(has_gone).count();
    let promise = "stayed while they had to, and went in time";
    Some(findings.conclude((ended, "container and TTL znodes at their end"), promise))
}

impl ExpiringZnode<'_> {
    fn too_early(&self, path: &str) -> String {
        match self.safe_until {
            Micros::MAX => format!("{path} was gone, though it had to stay to the end"),
            until => format!(
                "{path} was gone, though it had to stay until {}",
                seconds(until)
            ),
        }
    }
}

fn too_late(path: &str, since: Micros, write: Op<'_>) -> String {
    format!(
        "{path} was still there {} after it could be deleted, though a leader was committing writes",
        seconds(write.invoked - since)
    )
}

/// Those whose one create was acknowledged.
fn collect<'r>(run: &'r Observed) -> FxHashMap<&'r str, ExpiringZnode<'r>> {
    let ledger = run.ledger();
    let lifetimes = run.lifetimes();
    let mut children: FxHashMap<&str, Vec<PathId>> = FxHashMap::default();
    for (id, path) in ledger
        .paths()
        .filter(|(id, _)| !ledger.creates.of(*id).is_empty())
    {
        children.entry(paths::split(path).0).or_default().push(id);
    }
    let applied = applied_by_leaders(run);
    let znode = |(id, path)| {
        let [create] = ledger.creates.of(id) else {
            return None;
        };
        let ttl = match create.op.extension? {
            Extension::Container => None,
            Extension::Ttl { ms } if lifetimes.are_clocks_sound => Some(Micros::from(ms) * 1000),
            _ => return None,
        };
        let life = ZnodeTimeline {
            ledger,
            applied: &applied,
            id,
            create: create.op,
            ttl,
            children: children.get(path).map_or(&[], Vec::as_slice),
        };
        let overdue = |since| Some((since, lifetimes.write_after_calm(since, TO_BE_DELETED)?));
        let znode = ExpiringZnode {
            create: create.op,
            czxid: create.op.own_zxid()?,
            safe_until: life.safe_until(),
            overdue: life.deletable_since().and_then(overdue),
            has_gone: false,
        };
        Some((path, znode))
    };
    ledger.paths().filter_map(znode).collect()
}

/// For each zxid in a reply of its epoch's leader, a time by which that leader had applied it.
fn applied_by_leaders(run: &Observed) -> BTreeMap<Zxid, Micros> {
    let leaders = &run.terms().established;
    let shown = |op: Op| {
        let zxid = op.server_zxid()?;
        (leaders.contains_key(&(zxid.epoch(), op.call.node))).then_some((zxid, op.returned()))
    };
    let mut applied = BTreeMap::new();
    for (zxid, at) in run.ledger().ops.iter().filter_map(shown) {
        applied.entry(zxid).or_insert(at);
    }
    applied
}

struct ZnodeTimeline<'a, 'h> {
    ledger: &'a Ledger<'h>,
    applied: &'a BTreeMap<Zxid, Micros>,
    id: PathId,
    create: Op<'h>,
    /// `None` for a container.
    ttl: Option<Micros>,
    children: &'a [PathId],
}

impl ZnodeTimeline<'_, '_> {
    fn safe_until(&self) -> Micros {
        let ledger = self.ledger;
        let first_deletes = self
            .children
            .iter()
            .map(|&child| ledger.first_delete(child));
        let by_itself = match self.ttl {
            Some(ttl) => self.expiry(ttl).saturating_sub(ROUNDING),
            None => first_deletes.min().unwrap_or(Micros::MAX),
        };
        let was_created = |child: &&PathId| {
            ledger
                .creates
                .of(**child)
                .iter()
                .any(|it| it.acknowledged())
        };
        let by_children = self.children.iter().filter(was_created);
        let until = by_children.fold(by_itself, |until, &child| {
            until.max(ledger.first_delete(child))
        });
        until.min(ledger.first_delete(self.id))
    }

    /// A sweep reads the leader's own tree, which can lag behind a follower's acknowledgement.
    /// So a set counts only if the leader is known to have applied it before the expiry.
    fn expiry(&self, ttl: Micros) -> Micros {
        let sets = self.ledger.sets.of(self.id).iter().map(|set| set.op);
        sets.fold(self.create.invoked + ttl, |expiry, set| {
            let applied = set
                .own_zxid()
                .and_then(|own| self.applied.range(own..).next());
            match applied.is_some_and(|(_, at)| at + ROUNDING < expiry) {
                true => set.invoked + ttl,
                false => expiry,
            }
        })
    }

    /// `None` if it has a child, or a write of unknown outcome may yet renew it.
    fn deletable_since(&self) -> Option<Micros> {
        let ledger = self.ledger;
        let emptied = self.children.iter().map(|&child| {
            let mut deletes = ledger
                .deletes
                .of(child)
                .iter()
                .filter(|it| it.acknowledged());
            let delete = deletes
                .next()
                .filter(|_| ledger.creates.of(child).len() == 1);
            delete.map_or(Micros::MAX, |delete| delete.op.returned())
        });
        let sets = ledger.sets.of(self.id).iter().map(|set| set.op.returned());
        let last_set = sets.fold(self.create.returned(), Micros::max);
        let expired = self.ttl.map(|ttl| last_set.saturating_add(ttl));
        emptied
            .chain(expired)
            .max()
            .filter(|since| *since < Micros::MAX)
    }
}
