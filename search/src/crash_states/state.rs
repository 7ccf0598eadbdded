//! A crash state: every node's folder, the writes acknowledged by then, and the way there.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use zoobreak_faults::{FaultKind, FileKind, WriteKind};
use zoobreak_harness::trials::{Folder, Happening, Write};
use zoobreak_history::NodeId;

use super::cuts::Cut;
use super::disk::Disk;
use super::life::{Life, Move, NthCall};
use super::relations::{Between, Own, Summary};
use super::{Scope, hash};

/// Of the quorums that could start first. Five nodes have this many.
const MOST_QUORUMS: usize = 10;
/// The share of power losses that undo changes of directories.
const FORGETS: f64 = 0.25;

pub(super) struct State {
    pub folders: Vec<Arc<Folder>>,
    pub acknowledged: Vec<Write>,
    /// From an empty ensemble.
    pub lives: Vec<Arc<Life>>,
    pub relations: Relations,
    /// Above 1 if the trial that led here passed rare code. It is forgotten with the night.
    pub interest: f32,
}

pub(super) struct Relations {
    own: Vec<Own>,
    /// From each node to each.
    between: Vec<Between>,
    /// The voters, the likeliest to win an election first.
    ranking: Vec<NodeId>,
}

impl Relations {
    fn of(summaries: &[&Summary], acknowledged: &[Write], scope: &Scope) -> Self {
        let own = |(summary, id): (&&Summary, u8)| summary.own(acknowledged, id > scope.voters);
        let pairs = summaries.iter().cartesian_product(summaries);
        let voters = 1..=NodeId::from(scope.voters);
        Self {
            own: summaries.iter().zip(1..).map(own).collect(),
            between: pairs.map(|(one, other)| one.towards(other)).collect(),
            ranking: voters
                .sorted_by_key(|&id| summaries[id as usize - 1].vote)
                .rev()
                .collect(),
        }
    }

    /// The same for states that differ only in which node is which.
    pub(super) fn key(&self) -> u64 {
        let rows = self.own.iter().zip(self.between.chunks(self.own.len()));
        let views =
            rows.map(|(own, row)| hash((own, row.iter().zip(&self.own).sorted().collect_vec())));
        hash(views.sorted().collect_vec())
    }

    pub(super) fn own(&self, node: NodeId) -> &Own {
        &self.own[node as usize - 1]
    }

    /// What a node's joining the leader depends on.
    pub(super) fn meeting(&self, played: &Move, learner: NodeId) -> Vec<u8> {
        let leader = played.leader();
        let between = &self.between[(leader as usize - 1) * self.own.len() + learner as usize - 1];
        let when = 2 * u8::from(played.rest.contains(&learner)) + u8::from(played.writes.0 > 0);
        [
            &self.own(leader).values[..],
            &self.own(learner).values,
            between,
            &[when],
        ]
        .concat()
    }
}

impl State {
    pub(super) fn new(
        folders: Vec<Arc<Folder>>,
        acknowledged: Vec<Write>,
        lives: Vec<Arc<Life>>,
        scope: &Scope,
    ) -> Self {
        let summaries = folders
            .iter()
            .map(|folder| Summary::of(folder))
            .collect_vec();
        let relations = Relations::of(&summaries.iter().collect_vec(), &acknowledged, scope);
        Self {
            folders,
            acknowledged,
            lives,
            relations,
            interest: 1.0,
        }
    }

    /// Each quorum, with and without a client. Opening a session is a transaction too, so an epoch
    /// without any needs a trial without any client.
    pub(super) fn moves(&self, rng: &mut impl Rng) -> Vec<Move> {
        let voters = &self.relations.ranking;
        let quorums = voters.iter().copied().combinations(voters.len() / 2 + 1);
        let mut moves = Vec::new();
        for first in quorums.choose_multiple(rng, MOST_QUORUMS) {
            let all = 1..=self.folders.len() as NodeId;
            let rest = all.filter(|id| !first.contains(id)).collect_vec();
            for before in [0, *[1, 1, 1, 3].choose(rng).expect("there are choices")] {
                moves.push(Move {
                    first: first.clone(),
                    rest: rest.clone(),
                    writes: (before, if rng.random_bool(0.12) { 4 } else { 0 }),
                    kind: WriteKind::Create,
                    disturbances: Vec::new(),
                });
            }
        }
        moves
    }

    /// The states in which a crash at one of `cuts` could have left the trial, as far as
    /// `is_wanted` takes their keys.
    pub(super) fn successors(
        &self,
        played: &Move,
        trace: &[Happening],
        cuts: impl IntoIterator<Item = Cut>,
        scope: &Scope,
        rng: &mut impl Rng,
        mut is_wanted: impl FnMut(u64) -> bool,
    ) -> Vec<Self> {
        let stations = self.stations(trace, scope);
        let mut summaries: HashMap<*const Folder, Summary> = HashMap::new();
        let mut found = Vec::new();
        for cut in cuts {
            let past = &trace[..cut.after];
            let reached = stations
                .iter()
                .zip(&cut.calls)
                .map(|(own, &calls)| &own[calls]);
            let mut acknowledged = self.acknowledged.clone();
            acknowledged.extend(past.iter().filter_map(Happening::write).cloned());
            for powerless in crashes(scope, rng) {
                let forgets = !powerless.is_empty() && rng.random_bool(FORGETS);
                let left =
                    reached
                        .clone()
                        .zip(1..)
                        .map(|((disk, _), id)| match powerless.contains(&id) {
                            true if forgets => &disk.committed,
                            true => &disk.synced,
                            false => &disk.cached,
                        });
                for folder in left.clone() {
                    summaries
                        .entry(Arc::as_ptr(folder))
                        .or_insert_with(|| Summary::of(folder));
                }
                let read = left.clone().map(|folder| &summaries[&Arc::as_ptr(folder)]);
                let relations = Relations::of(&read.collect_vec(), &acknowledged, scope);
                if !is_wanted(relations.key()) {
                    continue;
                }
                let life = Life {
                    played: played.as_it_went(past),
                    steps_begun: past
                        .iter()
                        .filter(|it| matches!(it, Happening::Step))
                        .count(),
                    last_calls: reached.clone().map(|(_, call)| *call).collect(),
                    powerless: powerless.clone(),
                    forgets,
                };
                found.push(Self {
                    folders: left.cloned().collect(),
                    acknowledged: acknowledged.clone(),
                    lives: self.lives.iter().cloned().chain([life.into()]).collect(),
                    relations,
                    interest: 1.0,
                });
            }
        }
        found
    }

    /// For each node, its disk at the start and after each of its calls.
    fn stations(&self, trace: &[Happening], scope: &Scope) -> Vec<Vec<(Disk, Option<NthCall>)>> {
        let start = |folder| vec![(Disk::holding(folder), None)];
        let (mut stations, mut counts) =
            (self.folders.iter().map(start).collect_vec(), HashMap::new());
        for happening in trace {
            if let Happening::Call(node, change) = happening {
                let file = FileKind::of(&change.name).expect("only calls on data files are traced");
                let nth = counts.entry((node, file, change.call)).or_insert(0);
                *nth += 1;
                let own = &mut stations[*node as usize - 1];
                let disk = own[own.len() - 1].0.after(change, scope.has_log_disk);
                own.push((disk, Some(NthCall(file, change.call, *nth))));
            }
        }
        stations
    }
}

/// For each way to crash that is tried at a cut, the nodes that lose power.
fn crashes(scope: &Scope, rng: &mut impl Rng) -> Vec<Vec<NodeId>> {
    let may = |kind| scope.faults.contains(&kind);
    let is_all = !may(FaultKind::Kill) || rng.random_bool(0.6);
    let powerless = scope.nodes().filter(|_| is_all || rng.random()).collect();
    let kill = may(FaultKind::Kill).then(Vec::new);
    kill.into_iter()
        .chain(may(FaultKind::PowerLoss).then_some(powerless))
        .collect()
}
