//! `replicas-agree`. It compares trees and sessions, since sound replicas have different files.

use std::collections::HashMap;

use itertools::Itertools;
use zoobreak_history::words::{count, nodes};
use zoobreak_history::{NodeId, Operation, Request, Round, Znode, Zxid};

use super::replicas::Replica;
use super::terms::Terms;
use super::{examples, rounds, sessions, when};
use crate::observed::Observed;
use crate::verdict::{Judgement, Witness};

pub(crate) fn check(run: &Observed) -> Judgement {
    let (operations, replicas, terms) = (run.operations(), run.replicas(), run.terms());
    let mut witnesses = Vec::new();
    for round in [Round::AfterHeal, Round::AfterRestart] {
        let settled = replicas
            .iter()
            .filter(|replica| replica.round == round && replica.settled);
        // The largest group of equal trees is taken as the reference.
        let mut groups: Vec<Vec<&Replica>> = Vec::new();
        for replica in settled {
            match groups
                .iter_mut()
                .find(|group| differences(group[0], replica).next().is_none())
            {
                Some(group) => group.push(replica),
                None => groups.push(vec![replica]),
            }
        }
        if let [equals] = &groups[..] {
            witnesses.extend(stale_pzxid(equals));
            witnesses.extend(sessions::differ(equals, run));
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        witnesses.extend(
            groups
                .iter()
                .skip(1)
                .map(|odd| diverged(odd, &groups[0], terms)),
        );
    }
    witnesses
        .dedup_by(|later, earlier| (&later.nodes, later.zxids) == (&earlier.nodes, earlier.zxids));
    let refused = refused_writes(operations);
    witnesses.extend(
        replicas
            .iter()
            .find_map(|replica| holds_refused(replica, &refused)),
    );
    let members = run.history.members(run.info, run.history.end());
    let (readable, which) = match (members.all().len(), run.info.leader_serves()) {
        (all, true) => (all, "nodes"),
        (all, false) => (all.saturating_sub(1), "nodes other than the leader"),
    };
    let expected = rounds(run.info) * readable;
    match replicas.iter().filter(|replica| replica.settled).count() {
        _ if !witnesses.is_empty() => Judgement::Invalid(
            "the replicas do not all hold the committed tree and sessions".into(),
            witnesses,
        ),
        read if read < expected || read == 0 => Judgement::Unknown(format!(
            "only {read} of {expected} readings of a settled tree succeeded"
        )),
        _ => {
            let znodes = count(replicas[replicas.len() - 1].znodes.len(), "znode");
            let restart = if rounds(run.info) > 1 {
                ", also after a restart"
            } else {
                ""
            };
            let sessions = match replicas.iter().all(|it| it.sessions.is_some()) {
                true => " and the same sessions",
                false => "",
            };
            Judgement::Valid(format!(
                "all {readable} {which} held the same {znodes}{sessions}{restart}"
            ))
        }
    }
}

type Difference<'h> = (&'h str, Option<&'h Znode>, Option<&'h Znode>);

/// A parent's child count and pzxid would only repeat a difference in its children.
fn differences<'h>(
    ours: &Replica<'h>,
    theirs: &Replica<'h>,
) -> impl Iterator<Item = Difference<'h>> {
    let state = |znode: &Znode| {
        (
            znode.value,
            znode.stat.czxid,
            znode.stat.mzxid,
            znode.stat.version,
            znode.stat.owner,
        )
    };
    let pairs = ours
        .znodes
        .iter()
        .merge_join_by(&theirs.znodes, |ours, theirs| ours.0.cmp(theirs.0));
    pairs.filter_map(move |pair| {
        let (here, there) = pair
            .map_any(|(_, znode)| *znode, |(_, znode)| *znode)
            .left_and_right();
        let path = &*here.or(there)?.path;
        let is_known = !ours.refused_to_show(path) && !theirs.refused_to_show(path);
        (is_known && here.map(state) != there.map(state)).then_some((path, here, there))
    })
}

/// Among equal trees. By a znode's pzxid a server tells whether a child watch that moves to it is due.
fn stale_pzxid(equals: &[&Replica]) -> Option<Witness> {
    let found = equals[0].znodes.keys().find_map(|path| {
        let shown = equals.iter().filter(|it| !it.refused_to_show(path));
        let pzxids = shown.filter_map(|it| Some((it.znodes.get(path)?.stat.pzxid, it.node)));
        let (stale, fresh) = pzxids.minmax().into_option()?;
        (stale.0 < fresh.0).then_some((path, stale, fresh))
    });
    let (path, (stale, odd), (fresh, other)) = found?;
    Some(Witness {
        kind: "stale-pzxid".into(),
        text: format!(
            "Read {}, the children of {path} had last changed at {fresh} on node {other}, but at \
             {stale} on node {odd}. A child watch that moves there can miss the change.",
            when(equals[0].round)
        ),
        at: Some(equals[0].read_at),
        nodes: vec![odd, other],
        zxids: Some((fresh, fresh)),
        ..Witness::default()
    })
}

fn diverged(odd: &[&Replica], reference: &[&Replica], terms: &Terms) -> Witness {
    let ids =
        |group: &[&Replica]| -> Vec<NodeId> { group.iter().map(|replica| replica.node).collect() };
    let (odd_nodes, other_nodes) = (nodes(ids(odd)), nodes(ids(reference)));
    let found: Vec<Difference> = differences(odd[0], reference[0]).collect();
    let is_phantom =
        |znode: &Znode| !terms.commits.is_empty() && terms.committed_in(znode.stat.mzxid).is_none();
    let state = |znode: Option<&Znode>| match znode {
        None => "missing".into(),
        Some(znode) => {
            let never = if is_phantom(znode) {
                ", which was never committed"
            } else {
                ""
            };
            format!(
                "at version {} (from {}{never})",
                znode.stat.version, znode.stat.mzxid
            )
        }
    };
    let told = found.iter().map(|&(path, ours, theirs)| {
        let (here, there): (String, String) = (state(ours), state(theirs));
        let Some((ours, theirs)) = ours.zip(theirs).filter(|_| here == there) else {
            return format!("{path} is {here} there but {there} on {other_nodes}");
        };
        let other = if ours.value != theirs.value {
            "value"
        } else if ours.stat.owner != theirs.stat.owner {
            "owner"
        } else {
            "czxid"
        };
        format!("{path} is {here} there as on {other_nodes}, but has another {other}")
    });
    let any_phantom = found
        .iter()
        .flat_map(|&(_, ours, theirs)| ours.into_iter().chain(theirs))
        .any(is_phantom);
    let latest = |&(_, ours, theirs): &Difference| {
        ours.into_iter()
            .chain(theirs)
            .map(|znode| znode.stat.mzxid)
            .max()
    };
    Witness {
        kind: if any_phantom {
            "phantom-write"
        } else {
            "diverged"
        }
        .into(),
        text: format!(
            "Read {}, {odd_nodes} differed in {}: {}.",
            when(odd[0].round),
            count(found.len(), "znode"),
            examples(told, found.len())
        ),
        at: Some(odd[0].read_at),
        nodes: [ids(odd), ids(reference)].concat(),
        zxids: found.iter().filter_map(latest).minmax().into_option(),
        ..Witness::default()
    }
}

/// By path and value: the writes that a server refused, where no other write has both the same.
fn refused_writes<'h>(
    operations: &'h [Operation<'h>],
) -> HashMap<(&'h str, i64), &'h Operation<'h>> {
    let written = |operation: &'h Operation<'h>| {
        operation
            .call
            .request
            .parts()
            .iter()
            .filter_map(move |part| match part {
                Request::Create { path, value, .. } | Request::Set { path, value, .. } => {
                    Some(((&**path, *value), operation))
                }
                _ => None,
            })
    };
    let mut refused: HashMap<_, _> = operations
        .iter()
        .filter(|operation| operation.failed())
        .flat_map(written)
        .collect();
    for (key, _) in operations
        .iter()
        .filter(|operation| !operation.failed())
        .flat_map(written)
    {
        refused.remove(&key);
    }
    refused
}

fn holds_refused(replica: &Replica, refused: &HashMap<(&str, i64), &Operation>) -> Option<Witness> {
    let held = |znode: &&Znode| {
        Some((
            znode.stat.mzxid,
            *refused.get(&(&*znode.path, znode.value?))?,
        ))
    };
    let (zxid, operation): (Zxid, &Operation) = replica.znodes.values().find_map(held)?;
    let call = operation.call;
    Some(Witness {
        kind: "refused-write".into(),
        text: format!(
            "Read {}, node {} held the result of \"{}\", which node {} had refused.",
            when(replica.round),
            replica.node,
            call.request,
            call.node
        ),
        at: Some(replica.read_at),
        nodes: vec![replica.node],
        zxids: Some((zxid, zxid)),
        operations: vec![call.op],
    })
}
