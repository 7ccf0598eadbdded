//! Trials that went wrong, grouped by how. None is a finding before new processes have shown it.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_faults::{Message, Scenario};
use zoobreak_harness::trials::{Happening, Judgement, Report, Symptom};

use super::life::{Life, Move};
use super::state::State;
use super::{Scope, hash};

/// A path may depend on timing that new processes do not have, and two bugs may look alike. So the
/// shortest few are kept, and the latest.
const PATHS: usize = 6;

#[derive(Serialize, Deserialize)]
pub struct Suspect {
    pub symptom: Symptom,
    /// What tells it from the other suspects, in words.
    pub description: String,
    pub trials: usize,
    /// The shortest first, and never none.
    paths: Vec<Path>,
}

#[derive(Serialize, Deserialize)]
struct Path {
    lives: Vec<Arc<Life>>,
    last: Move,
    steps_done: usize,
    /// The same for paths that leave the leader and the suspected node in like states.
    mark: u64,
}

impl Path {
    fn moves(&self) -> impl DoubleEndedIterator<Item = &Move> {
        self.lives
            .iter()
            .map(|life| &life.played)
            .chain([&self.last])
    }

    fn length(&self) -> usize {
        self.moves()
            .map(|played| 2 + played.disturbances.len())
            .sum()
    }
}

impl Suspect {
    pub(super) fn of(state: &State, played: &Move, report: &Report) -> Option<Self> {
        let Judgement::Suspect {
            symptom,
            nodes,
            error,
        } = &report.judgement
        else {
            return None;
        };
        let path = Path {
            lives: state.lives.clone(),
            last: played.as_it_went(&report.trace),
            steps_done: report.steps_done,
            mark: hash([played.leader(), *nodes.first()?].map(|id| state.relations.own(id))),
        };
        let mut description = symptom.words().to_owned();
        if let Some(error) = error.as_ref().filter(|_| !symptom.is_in_the_data()) {
            // Zxids, epochs and paths differ from trial to trial. A lone letter may be an epoch.
            let is_fixed = |word: &&str| {
                word.len() > 1 && !word.contains(|c: char| c == '/' || c.is_ascii_digit())
            };
            description += &format!(" ({})", error.split([' ', ',']).filter(is_fixed).join(" "));
        } else {
            let syncs = report.trace.iter().filter_map(|happening| match happening {
                Happening::Message(
                    _,
                    to,
                    sync @ (Message::Diff | Message::Trunc | Message::Snap),
                ) if nodes.contains(to) => Some(sync),
                _ => None,
            });
            let spoilt = path.moves().rev().take(2).flat_map(Move::harms);
            // If the leader's files lack a write, the kind of sync that spreads the loss is chance.
            let leader = state.relations.own(played.leader());
            let last = match leader.holds_every_write {
                true => syncs.max().map(Message::to_string),
                false => leader
                    .has_unfinished_snapshot
                    .then(|| "an unfinished snapshot".into()),
            };
            let after = BTreeSet::from_iter(spoilt)
                .into_iter()
                .map(String::from)
                .chain(last);
            if let after @ [_, ..] = &after.collect_vec()[..] {
                description += &format!(" after {}", after.join(" and "));
            }
        }
        Some(Self {
            symptom: *symptom,
            description,
            trials: 1,
            paths: vec![path],
        })
    }

    /// Takes in another trial of the same description.
    pub(super) fn absorb(&mut self, other: Self) {
        self.trials += other.trials;
        let latest = other.paths[0].mark;
        let by_length = self
            .paths
            .drain(..)
            .chain(other.paths)
            .sorted_by_key(Path::length);
        let kept = by_length.unique_by(|path| path.mark).enumerate();
        let kept = kept.filter(|(place, path)| *place < PATHS || path.mark == latest);
        self.paths = kept.map(|(_, path)| path).collect();
    }

    /// One for each of its paths, the shortest first.
    pub fn marks(&self) -> impl Iterator<Item = u64> {
        self.paths.iter().map(|path| path.mark)
    }

    /// How often the shortest way to it starts the ensemble.
    pub fn lives(&self) -> usize {
        self.paths[0].moves().count()
    }

    /// From an empty ensemble, with real kills. By the path with that mark, or else the shortest.
    pub fn scenario(&self, mark: Option<u64>, scope: &Scope) -> Scenario {
        let path = self.paths.iter().find(|path| Some(path.mark) == mark);
        let path = path.unwrap_or(&self.paths[0]);
        let earlier = path.lives.iter().flat_map(|life| life.steps());
        Scenario {
            description: format!("Found by searching crash states: {}", self.description),
            steps: earlier
                .chain(path.last.steps_up_to(path.steps_done))
                .collect(),
            ..scope.scenario()
        }
    }

    pub(super) fn fits(&self, scope: &Scope) -> bool {
        !self.paths.is_empty()
            && self
                .paths
                .iter()
                .flat_map(Path::moves)
                .all(|played| played.fits(scope))
    }
}
