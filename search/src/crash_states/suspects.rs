//! Trials that went wrong, grouped by how. None is a finding before new processes have shown it.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_faults::{Message, Scenario};

use super::life::{Life, Move};
use super::state::State;
use super::{Happening, Judgement, Report, Scope, Symptom};

/// A path may depend on timing that new processes do not have, so a few are kept.
const PATHS: usize = 3;

#[derive(Serialize, Deserialize)]
#[non_exhaustive]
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
            let recent = path
                .moves()
                .rev()
                .take(2)
                .flat_map(|played| &played.disturbances);
            let spoilt = recent.filter_map(|disturbance| disturbance.1.harm());
            let syncs = syncs.max().map(Message::to_string);
            let after = BTreeSet::from_iter(spoilt)
                .into_iter()
                .map(String::from)
                .chain(syncs);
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
        self.paths.extend(other.paths);
        self.paths.sort_by_key(Path::length);
        self.paths.truncate(PATHS);
    }

    /// How often the shortest way to it starts the ensemble.
    pub fn lives(&self) -> usize {
        self.paths[0].moves().count()
    }

    /// From an empty ensemble, with real kills. Each attempt takes the next of its paths.
    pub fn scenario(&self, attempt: usize, scope: &Scope) -> Scenario {
        let path = &self.paths[attempt % self.paths.len()];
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
