//! `ephemerals`: an ephemeral znode lives as long as its session, and no longer.

use rustc_hash::FxHashMap;
use zoobreak_history::{CreateMode, Failure, Reply, Request, RunInfo, SessionId, Zxid, paths};

use super::findings::{Findings, seconds};
use super::ledger::{Answer, Ledger, Op};
use super::lifetimes::{Alive, Ended, Lifetimes, creates_ephemeral};
use crate::observed::Observed;
use crate::replication::Replica;
use crate::verdict::Judgement;

struct Ephemeral<'h> {
    path: &'h str,
    create: Op<'h>,
    czxid: Zxid,
    /// Cut short by any attempt to delete it.
    alive: Alive<'h>,
    ended: Option<Ended<'h>>,
    /// No client tried to delete it.
    is_left_to_expire: bool,
}

pub(crate) fn check(run: &Observed) -> Option<Judgement> {
    let (info, ledger) = (run.info, run.ledger());
    ledger.ops.iter().find(|op| creates_ephemeral(op))?;
    if info.is_on(RunInfo::LOCAL_SESSIONS) && !info.is_on("localSessionsUpgradingEnabled") {
        return Some(none_is_created(ledger));
    }
    let mut findings = Findings::default();
    let ephemerals = collect(ledger, run.lifetimes(), &mut findings);
    let mut observer = Observer {
        by_path: ephemerals.iter().map(|znode| (znode.path, znode)).collect(),
        living: Vec::new(),
        findings,
    };
    let mut unborn = ephemerals.iter().peekable();
    for (op, floor) in ledger.with_floors() {
        while let Some(znode) = unborn.next_if(|znode| znode.create.invoked <= op.invoked) {
            observer
                .living
                .retain(|znode| znode.alive.until > op.invoked);
            observer.living.push(znode);
        }
        observer.judge(op, floor.and_then(Answer::server_zxid).unwrap_or_default());
    }
    for replica in run.replicas() {
        (ephemerals.iter()).for_each(|znode| observer.judge_replica(znode, replica));
    }
    let evidence = (ephemerals.len(), "ephemeral znodes");
    let is_overdue = |it: &&Ephemeral| it.ended.is_some() && it.is_left_to_expire;
    let promise = match ephemerals.iter().filter(is_overdue).count() {
        0 => "lived as long as their sessions; none was overdue, so their removal was not judged"
            .into(),
        overdue => format!("lived as long as their sessions, and the {overdue} overdue no longer"),
    };
    Some(observer.findings.conclude(evidence, &promise))
}

/// Where every session stays local.
fn none_is_created(ledger: &Ledger<'_>) -> Judgement {
    let mut findings = Findings::default();
    let creates = || ledger.ops.iter().filter(|op| creates_ephemeral(op));
    for create in creates().filter(|op| op.reply().is_some()) {
        findings.add("on-local-session", &[create], || {
            "A local session that cannot be upgraded created an ephemeral znode".into()
        });
    }
    let answered = creates().filter(|op| op.server_zxid().is_some()).count();
    findings.conclude(
        (answered, "ephemeral creates of local sessions"),
        "were refused",
    )
}

/// Those whose one create was acknowledged, in order of its invocation.
fn collect<'h>(
    ledger: &Ledger<'h>,
    lifetimes: &Lifetimes<'h>,
    findings: &mut Findings,
) -> Vec<Ephemeral<'h>> {
    let mut sessions: FxHashMap<SessionId, _> = FxHashMap::default();
    let mut ephemerals = Vec::new();
    for (id, path) in ledger.paths() {
        let [create] = ledger.creates.of(id) else {
            continue;
        };
        let ephemeral = create.mode().is_some_and(CreateMode::is_ephemeral);
        let Some(czxid) = create.op.own_zxid().filter(|_| ephemeral) else {
            continue;
        };
        let session = create.op.call.session;
        if let Some(seen) = ledger
            .sightings
            .of(id)
            .iter()
            .find(|seen| seen.stat.owner != session)
        {
            findings.add("wrong-owner", &[create.op, seen.op], || {
                format!(
                    "Session {session:#x} created {path}, but its owner is {:#x}",
                    seen.stat.owner
                )
            });
        }
        let lifetime = || (lifetimes.alive(session), lifetimes.ended(session));
        if let (Some(mut alive), ended) = *sessions.entry(session).or_insert_with(lifetime) {
            alive.until = alive.until.min(ledger.first_delete(id));
            ephemerals.push(Ephemeral {
                path,
                create: create.op,
                czxid,
                alive,
                ended,
                is_left_to_expire: ledger.deletes.of(id).is_empty(),
            });
        }
    }
    ephemerals.sort_by_key(|znode| znode.create.invoked);
    ephemerals
}

fn outlived(znode: &Ephemeral, ended: Ended) -> String {
    format!(
        "{} was still there {} after its client gave up its session, whose timeout is {} ms, \
         though a leader had been committing writes for over two timeouts",
        znode.path,
        seconds(ended.write.invoked - ended.given_up),
        ended.timeout / 1000
    )
}

struct Observer<'e, 'h> {
    by_path: FxHashMap<&'h str, &'e Ephemeral<'h>>,
    living: Vec<&'e Ephemeral<'h>>,
    findings: Findings,
}

impl<'h> Observer<'_, 'h> {
    /// The server had applied at least `floor`.
    fn judge(&mut self, op: Op<'h>, floor: Zxid) {
        let target = op.call.request.path();
        if let Some(Reply::Children { names, stat }) = op.reply() {
            return self.judge_listing(op, names, floor.max(stat.pzxid));
        }
        let Some(&znode) = self.by_path.get(target) else {
            return;
        };
        match (&op.call.request, op.reply()) {
            (Request::Sync { .. } | Request::Create { .. }, _) => {}
            (_, Some(_)) => self.present(znode, op, floor),
            _ if op.failure() == Some(Failure::NoNode) && floor >= znode.czxid => {
                self.absent(znode, op, None);
            }
            _ => {}
        }
    }

    fn judge_listing(&mut self, op: Op<'h>, names: &'h [Box<str>], state: Zxid) {
        let parent = op.call.request.path();
        let is_child = |znode: &&Ephemeral| paths::split(znode.path).0 == parent;
        let mut child = String::new();
        let mut listed = Vec::new();
        for name in names {
            child.clear();
            child.extend([parent, "/", name]);
            listed.extend(self.by_path.get(child.as_str()).copied());
        }
        listed.sort_by_key(|znode| znode.czxid);
        for &znode in &listed {
            self.present(znode, op, state);
        }
        // By the lock recipe, whoever lists its own znode first holds the lock.
        let holder = listed.first().copied().filter(|first| {
            first.create.call.session == op.call.session
                && names.iter().map(|name| paths::sequence(name)).min()
                    == Some(paths::sequence(first.path))
        });
        let expected = self.living.iter().copied().filter(is_child);
        let missing: Vec<_> = expected
            .filter(|znode| znode.czxid <= state)
            .filter(|znode| {
                listed
                    .binary_search_by_key(&znode.czxid, |seen| seen.czxid)
                    .is_err()
            })
            .collect();
        for znode in missing {
            self.absent(
                znode,
                op,
                holder.filter(|holder| holder.czxid > znode.czxid),
            );
        }
    }

    fn judge_replica(&mut self, znode: &Ephemeral<'h>, replica: &Replica) {
        let has_applied = |op: Op| op.returned() <= replica.fresh_as_of;
        let (path, node) = (znode.path, replica.node);
        if replica.znodes.contains_key(path) {
            if let Some(ended) = znode.ended.filter(|it| has_applied(it.write)) {
                let ops = [znode.create, ended.write];
                (self.findings).add("outlived", &ops, || outlived(znode, ended));
            }
        } else if has_applied(znode.create) && replica.read_at < znode.alive.until {
            self.findings.add("expired-early", &[znode.create], || {
                format!("Node {node} lacked {path} before its session's timeout could have passed")
            });
        }
    }

    fn present(&mut self, znode: &Ephemeral<'h>, op: Op<'h>, state: Zxid) {
        let Some(ended) = znode
            .ended
            .filter(|ended| ended.write.own_zxid() <= Some(state))
        else {
            return;
        };
        let ops = [znode.create, ended.write, op];
        self.findings
            .add("outlived", &ops, || outlived(znode, ended));
    }

    fn absent(&mut self, znode: &Ephemeral<'h>, op: Op<'h>, rival: Option<&Ephemeral<'h>>) {
        let (path, alive) = (znode.path, znode.alive);
        if op.returned() >= alive.until {
            return;
        }
        let ops = [znode.create, op, alive.write];
        if op.returned() >= alive.write.invoked {
            self.findings.add("expired-early", &ops, || {
                format!("{path} was gone before its session's timeout could have passed")
            });
        } else if let Some(rival) = rival {
            self.findings.add("two-holders", &ops, || {
                format!(
                    "{} got the lock while {path}, ahead of it, was not released and its session lived",
                    rival.path
                )
            });
        } else {
            self.findings.add("vanished", &ops, || {
                format!("{path} was gone, though nobody had deleted it and its session lived on")
            });
        }
    }
}
