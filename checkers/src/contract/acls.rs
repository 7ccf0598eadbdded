//! `acl`: a protected znode has the ACL that it was given, on every replica. Its owner can use
//! it, and a stranger cannot.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use zoobreak_history::{Access, Extension, Failure, Micros, Reply, paths};

use super::findings::Findings;
use super::ledger::{Answer, Ledger, Op};
use crate::replication::Replica;
use crate::verdict::Judgement;

/// An ACL's number, and a reply that showed it.
type Shown<'h> = (i64, Op<'h>);

#[derive(Default)]
struct Judge<'h> {
    /// Each znode with every ACL that a client tried to give it.
    given: FxHashSet<(&'h str, i64)>,
    /// When a client first tried to replace a znode's ACL.
    changed: FxHashMap<&'h str, Micros>,
    /// By znode and ACL version. A name is used once.
    shown: BTreeMap<(&'h str, i32), Shown<'h>>,
    findings: Findings,
}

pub(crate) fn check<'h>(ledger: &Ledger<'h>, replicas: &[Replica<'h>]) -> Option<Judgement> {
    let ops = || (ledger.ops.iter()).filter(|op| is_protected(op.call.request.path()));
    ops().next()?;
    let mut judge = Judge::default();
    for op in ops().filter(|op| !op.failed()) {
        if let Some(Extension::WithAcl(number) | Extension::SetAcl(number)) = op.extension {
            judge.given.insert((op.call.request.path(), number));
        }
        if let Some(Extension::SetAcl(_)) = op.extension {
            (judge.changed.entry(op.call.request.path())).or_insert(op.invoked);
        }
    }
    ops().for_each(|op| judge.reply(op));
    for (index, replica) in replicas.iter().enumerate() {
        let is_peer = |it: &&Replica| it.round == replica.round && it.settled && replica.settled;
        let peer = replicas[..index].iter().find(is_peer);
        for (path, access) in &replica.acls {
            judge.stored(path, *access, replica, peer);
        }
    }
    let is_turned_away = |op: &Op| op.extension == Some(Extension::AsStranger) && is_shut_out(op);
    let promise = match ops().filter(is_turned_away).count() {
        0 => "stayed as they were set; no stranger tried them".into(),
        times => format!("stayed as they were set, and kept a stranger out {times} times"),
    };
    Some(
        judge
            .findings
            .conclude((judge.shown.len(), "ACLs"), &promise),
    )
}

fn is_protected(path: &str) -> bool {
    paths::split(path).0 == paths::PROTECTED
}

fn is_shut_out(op: Op<'_>) -> bool {
    matches!(op.failure(), Some(Failure::Code(_)))
}

impl<'h> Judge<'h> {
    fn reply(&mut self, op: Op<'h>) {
        let (path, extension) = (op.call.request.path(), op.extension);
        let access = match (extension, op.reply()) {
            (Some(Extension::AsStranger), None) => return,
            (Some(Extension::AsStranger), Some(_)) => {
                let why = || format!("{path} was open to a client that its ACL does not name");
                return self.findings.add("open", &[op], why);
            }
            (_, None) if is_shut_out(op) => {
                let what = self.closed(path, op.returned());
                return (self.findings).add("unreadable", &[op], || format!("{path} {what}"));
            }
            (Some(Extension::WithAcl(number)), Some(_)) => Access::Numbered { number, version: 0 },
            (_, Some(Reply::Acl(access))) => *access,
            _ => return,
        };
        match self.fault_in(path, access) {
            Some((what, proof)) => {
                let ops = Vec::from_iter(proof.into_iter().chain([op]));
                self.findings
                    .add("wrong-acl", &ops, || format!("{path} had {what}"));
            }
            None => {
                if let Access::Numbered { number, version } = access {
                    self.shown.entry((path, version)).or_insert((number, op));
                }
            }
        }
    }

    fn closed(&self, path: &str, time: Micros) -> &'static str {
        match self.changed.get(path).is_some_and(|it| *it < time) {
            true => "was closed to its owner, who had changed its ACL",
            false => "was closed to its owner, who had not changed its ACL",
        }
    }

    /// Why the znode cannot have had this ACL, and the reply that shows it.
    fn fault_in(&self, path: &'h str, access: Access) -> Option<(String, Option<Op<'h>>)> {
        let Access::Numbered { number, version } = access else {
            return Some(("an ACL that no client sets".into(), None));
        };
        let earlier = self
            .shown
            .get(&(path, version))
            .filter(|(other, _)| *other != number);
        let proof = earlier.map(|(_, op)| *op);
        if !self.given.contains(&(path, number)) {
            return Some((format!("ACL {number}, which nobody had given it"), proof));
        }
        let (other, _) = earlier?;
        Some((
            format!("ACL {number} as version {version}, which was ACL {other}"),
            proof,
        ))
    }

    fn stored(
        &mut self,
        path: &'h str,
        access: Access,
        replica: &Replica<'h>,
        peer: Option<&Replica<'h>>,
    ) {
        let (kind, what, proof) = if access == Access::Unreadable {
            (
                "unreadable",
                self.closed(path, replica.read_at).into(),
                None,
            )
        } else if let Some((what, proof)) = self.fault_in(path, access) {
            ("wrong-acl", format!("had {what}"), proof)
        } else if let Some((number, op)) = self.replacement(path, access, replica.fresh_as_of) {
            (
                "change-lost",
                format!("had an ACL from before ACL {number}"),
                Some(op),
            )
        } else if let Some(peer) = peer
            && let Some(theirs) = peer.acls.get(path)
            && *theirs != access
            && matches!(theirs, Access::Numbered { .. })
        {
            (
                "diverged",
                format!("had another ACL than on node {}", peer.node),
                None,
            )
        } else {
            return;
        };
        (self.findings)
            .add_in_replica(kind, replica, proof.as_slice(), || format!("{path} {what}"));
    }

    /// A later ACL that a client had seen by `time`.
    fn replacement(&self, path: &'h str, access: Access, time: Micros) -> Option<Shown<'h>> {
        let Access::Numbered { version, .. } = access else {
            return None;
        };
        let later = self
            .shown
            .range((path, version.checked_add(1)?)..=(path, i32::MAX));
        later
            .map(|(_, shown)| *shown)
            .find(|(_, op)| op.returned() <= time)
    }
}
