//! `no-lost-writes`, from what clients were told and nothing else.
//!
//! A later write hides an earlier one's value, but not its version: versions rise by one, so a
//! lost write leaves either too low a version or one that two writes had.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use zoobreak_history::words::{count, nodes};
use zoobreak_history::{Micros, NodeId, OpId, Operation, Phase, Reply, Request, Round, Stat, Zxid};

use super::replicas::Replica;
use super::{EXAMPLES, examples, time, when};
use crate::observed::Observed;
use crate::verdict::{Judgement, Witness};

/// A client was told that a znode had this state.
#[derive(Clone, Copy)]
struct ToldState<'h> {
    path: &'h str,
    /// `None` for a create inside a multi.
    stat: Option<&'h Stat>,
    operation: &'h Operation<'h>,
    at: Micros,
}

impl ToldState<'_> {
    fn op(&self) -> OpId {
        self.operation.call.op
    }

    /// The same for all sightings of one write.
    fn write(&self) -> Option<(Zxid, i32, Zxid)> {
        self.stat.map(|stat| (stat.czxid, stat.version, stat.mzxid))
    }

    fn describe(&self) -> String {
        let call = self.operation.call;
        let zxid = self
            .stat
            .map(|stat| format!(" as {}", stat.mzxid))
            .unwrap_or_default();
        match call.request.is_write() {
            true => format!(
                "\"{}\", acknowledged{zxid} by node {} at {}",
                call.request,
                call.node,
                time(self.at)
            ),
            false => format!(
                "a write to {}, read{zxid} from node {} at {}",
                self.path,
                call.node,
                time(self.at)
            ),
        }
    }
}

#[derive(Default)]
struct Told<'h> {
    /// One for each write: its acknowledgement, or else the first read of it.
    sightings: HashMap<&'h str, Vec<ToldState<'h>>>,
    /// Paths that may lawfully be gone.
    perishable: HashSet<&'h str>,
    deletes: Vec<ToldState<'h>>,
}

pub(crate) fn check(run: &Observed) -> Judgement {
    let (history, operations, replicas) = (run.history, run.operations(), run.replicas());
    let told = Told::read(operations);
    // Replicas that lack the same writes, and those writes.
    type Group<'a, 'h> = (Vec<&'a Replica<'h>>, Vec<ToldState<'h>>);
    let mut groups: BTreeMap<Round, Vec<Group>> = BTreeMap::new();
    for replica in replicas {
        let lost = told.missing_from(replica);
        let same = |other: &[ToldState]| {
            other
                .iter()
                .map(ToldState::op)
                .eq(lost.iter().map(ToldState::op))
        };
        let round = groups.entry(replica.round).or_default();
        match round.iter_mut().find(|(_, other)| same(other)) {
            Some((alike, _)) => alike.push(replica),
            None => round.push((vec![replica], lost)),
        }
    }
    let overwritten = told.overwritten();
    let mut lost: HashSet<OpId> = overwritten.iter().map(|(lost, _)| lost.op()).collect();
    let mut witnesses: Vec<Witness> = overwritten.iter().take(EXAMPLES).map(rolled_back).collect();
    for round in groups.values() {
        for (alike, missing) in round {
            let known = lost.len();
            lost.extend(missing.iter().map(ToldState::op));
            if lost.len() > known {
                let lacking = round.iter().flat_map(|(_, lost)| lost).map(ToldState::op);
                let lacking = lacking.counts();
                let everywhere = missing.iter().any(|it| lacking[&it.op()] == round.len());
                witnesses.push(gone(alike, missing, everywhere));
            }
        }
    }
    let healing = history.phase_start(Phase::Healing).unwrap_or(Micros::MAX);
    let writes = operations
        .iter()
        .filter(|operation| operation.call.request.is_write() && operation.invoked < healing);
    match writes
        .filter(|operation| operation.acknowledged().is_some())
        .count()
    {
        _ if !lost.is_empty() => Judgement::Invalid(
            format!(
                "{} that clients had seen succeed went missing",
                count(lost.len(), "write")
            ),
            witnesses,
        ),
        0 => Judgement::Unknown("no write was acknowledged during the scenario".into()),
        _ if replicas.is_empty() => Judgement::Unknown("no node was read at the end".into()),
        acknowledged => Judgement::Valid(format!(
            "none of {} is missing from any node",
            count(acknowledged, "acknowledged write")
        )),
    }
}

impl<'h> Told<'h> {
    fn read(operations: &'h [Operation<'h>]) -> Self {
        let mut told = Self::default();
        for operation in operations.iter().filter(|operation| !operation.failed()) {
            let parts = operation.call.request.parts();
            told.perishable
                .extend(parts.iter().filter_map(|part| match part {
                    Request::Delete { path, .. } => Some(&**path),
                    Request::Create { path, .. } if operation.creates_mortal() => Some(&**path),
                    _ => None,
                }));
            let Some((at, reply)) = operation.acknowledged() else {
                continue;
            };
            let sighting = |path, stat| ToldState {
                path,
                stat,
                operation,
                at,
            };
            for part in parts.iter().zip(reply.parts()) {
                let (path, stat) = match part {
                    (Request::Create { mode, .. }, Reply::Created { path, stat })
                        if !mode.is_ephemeral() =>
                    {
                        (path, stat.as_ref())
                    }
                    (
                        Request::Set { path, .. }
                        | Request::Get { path, .. }
                        | Request::Exists { path, .. },
                        Reply::Stat(stat) | Reply::Data { stat, .. },
                    ) if stat.owner == 0 => (path, Some(stat)),
                    (Request::Delete { path, .. }, _) => {
                        told.deletes.push(sighting(path, None));
                        continue;
                    }
                    _ => continue,
                };
                told.sightings
                    .entry(path)
                    .or_default()
                    .push(sighting(path, stat));
            }
        }
        for sightings in told.sightings.values_mut() {
            sightings.sort_by_key(|sighting| {
                (
                    sighting.write(),
                    !sighting.operation.call.request.is_write(),
                    sighting.at,
                )
            });
            sightings.dedup_by_key(|sighting| sighting.write());
        }
        told
    }

    /// Writes whose version a later write took again, each with that write.
    fn overwritten(&self) -> Vec<(ToldState<'h>, ToldState<'h>)> {
        let pairs = self
            .sightings
            .values()
            .flat_map(|sightings| sightings.iter().copied().tuple_windows());
        let slot =
            |sighting: &ToldState| sighting.write().map(|(czxid, version, _)| (czxid, version));
        let clashes = pairs.filter(|(first, second)| slot(first) == slot(second));
        clashes
            .sorted_by_key(|(lost, _)| (lost.at, lost.path))
            .collect()
    }

    fn missing_from(&self, replica: &Replica) -> Vec<ToldState<'h>> {
        let mut missing = Vec::new();
        for (path, sightings) in &self.sightings {
            let found = replica.znodes.get(path).map(|znode| znode.stat);
            let is_lost = |sighting: &&ToldState| match (sighting.stat, found) {
                (Some(seen), Some(found)) if seen.czxid == found.czxid => {
                    seen.version > found.version
                        || (seen.version == found.version && seen.mzxid != found.mzxid)
                }
                (None, Some(_)) => false,
                _ if replica.refused_to_show(path) => false,
                _ => !self.perishable.contains(path),
            };
            missing.extend(sightings.iter().filter(is_lost));
        }
        // The znode that is still there existed before the delete was sent.
        missing.extend(self.deletes.iter().filter(|delete| {
            let Some(found) = replica.znodes.get(delete.path) else {
                return false;
            };
            let mut earlier = self.sightings.get(delete.path).into_iter().flatten();
            earlier.any(|seen| {
                seen.at < delete.operation.invoked
                    && seen.stat.is_some_and(|stat| stat.czxid == found.stat.czxid)
            })
        }));
        missing.retain(|sighting: &ToldState| sighting.at <= replica.fresh_as_of);
        missing.sort_by_key(|sighting| (sighting.at, sighting.op(), sighting.path));
        missing.dedup_by_key(|sighting| sighting.op());
        missing
    }
}

fn rolled_back((lost, usurper): &(ToldState, ToldState)) -> Witness {
    let version = lost.stat.map_or(0, |stat| stat.version);
    Witness {
        kind: "rolled-back".into(),
        text: format!(
            "Version {version} of {} was given out twice, so a write was undone: first {}, then {}.",
            lost.path,
            lost.describe(),
            usurper.describe()
        ),
        at: Some(lost.at.max(usurper.at)),
        nodes: [lost, usurper]
            .iter()
            .map(|sighting| sighting.operation.call.node)
            .dedup()
            .collect(),
        zxids: lost.stat.map(|stat| (stat.mzxid, stat.mzxid)),
        operations: vec![lost.op(), usurper.op()],
    }
}

fn gone(replicas: &[&Replica], lost: &[ToldState], everywhere: bool) -> Witness {
    let ids: Vec<NodeId> = replicas.iter().map(|replica| replica.node).collect();
    let named = examples(lost.iter().map(ToldState::describe), lost.len());
    Witness {
        kind: if everywhere {
            "gone-everywhere"
        } else {
            "gone-from-some"
        }
        .into(),
        text: format!(
            "Read {}, {} lacked {}: {named}.",
            when(replicas[0].round),
            nodes(ids.clone()),
            count(lost.len(), "write")
        ),
        at: Some(replicas[0].read_at),
        nodes: ids,
        zxids: lost
            .iter()
            .filter_map(|lost| Some(lost.stat?.mzxid))
            .minmax()
            .into_option(),
        operations: lost.iter().take(EXAMPLES).map(ToldState::op).collect(),
    }
}
