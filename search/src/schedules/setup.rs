//! What several runs in a row have in common, since changing it loads ZooKeeper anew.

use std::collections::HashMap;

use rand::Rng;
use rand::seq::IteratorRandom;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use zoobreak_faults::knobs::{Effect, KNOBS, Knob};
use zoobreak_faults::{Procedure, WorkloadKind, ZooCfg, one_of};

use super::Generator;

/// The share of runs that take the widest workload, which brings the most checks into play.
const WIDEST: f64 = 0.85;
/// Of each part of a setup, when another is made from it.
const REDRAWN: f64 = 0.6;
/// The shares of setups that change the members, by reconfig and by rolling restarts.
const CHANGES: [(Procedure, f64); 2] = [
    (Procedure::Reconfig, 0.36),
    (Procedure::RollingRestart, 0.06),
];
/// Of setups, for all workloads together that are no part of the widest.
const APART: f64 = 0.04;

/// Of the setups whose members stay.
const GROUPS: f64 = 0.25;
/// Of the runs.
const OBSERVED: f64 = 0.31;

/// What the user has left to the search, beside the faults.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Latitude {
    /// Settings that turn other code on, and not only those that change the pace.
    pub features: bool,
    /// Changes of members, and of versions if there is a second target.
    pub changes: bool,
    /// Whether there is a load at all.
    #[serde(default)]
    pub load: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub(super) settings: ZooCfg,
    /// One that needs other settings than the rest.
    pub(super) workload: Option<WorkloadKind>,
    /// Each of its runs changes the members so.
    pub(super) procedure: Option<Procedure>,
    /// A quorum is no plain majority.
    pub(super) has_groups: bool,
}

/// A night has few setups, so by chance alone it would often lack a setting. This draws each
/// thing the more readily, the further it has fallen behind its share.
#[derive(Default)]
pub(super) struct Debts {
    owed: HashMap<String, f64>,
    /// By a knob's first key, the place of its latest value.
    values: HashMap<&'static str, usize>,
}

impl Debts {
    fn next_value(&mut self, knob: &Knob, rng: &mut impl Rng) -> &'static str {
        let first = || rng.random_range(0..knob.values.len());
        let place = self.values.entry(knob.keys[0]).or_insert_with(first);
        *place += 1;
        knob.values[*place % knob.values.len()]
    }

    /// `given` is the answer, if it is not to be drawn.
    fn draw(&mut self, thing: &str, share: f64, given: Option<bool>, rng: &mut impl Rng) -> bool {
        let debt = self
            .owed
            .entry(thing.into())
            .or_insert_with(|| rng.random());
        *debt += share;
        let is_drawn = given.unwrap_or(*debt + rng.random_range(-0.2..0.2) >= 1.0 || share >= 1.0);
        *debt -= f64::from(is_drawn);
        is_drawn
    }
}

impl Generator {
    /// Like `parent` in many parts, if there is one.
    pub(super) fn draw_setup(&mut self, parent: Option<&Setup>, rng: &mut impl Rng) -> Setup {
        let mut settings = ZooCfg::new();
        let most = match (self.is_zookeeper, self.latitude.features) {
            (false, _) => Effect::Pace,
            (true, false) => Effect::ApachePace,
            (true, true) => Effect::Feature,
        };
        for knob in KNOBS.iter().filter(|it| it.effect <= most) {
            let given = inherited(parent, rng).map(|it| it.settings.get(knob.keys[0]));
            if (self.debts).draw(knob.keys[0], knob.chance, given.map(|it| it.is_some()), rng) {
                let value = given.flatten().cloned();
                let value = value.unwrap_or_else(|| self.debts.next_value(knob, rng).into());
                settings.extend(knob.keys.iter().map(|key| (key.to_string(), value.clone())));
            }
        }
        let given = inherited(parent, rng).map(|it| it.procedure);
        let changes = CHANGES
            .iter()
            .filter(|_| self.is_zookeeper && self.latitude.changes);
        let drawn = changes.filter(|(by, share)| {
            (self.debts).draw(
                &format!("{by:?}"),
                *share,
                given.map(|it| it == Some(*by)),
                rng,
            )
        });
        let procedure = drawn.last().map(|(by, _)| *by);
        let given = inherited(parent, rng).map(|it| it.has_groups);
        let has_groups = most == Effect::Feature
            && procedure.is_none()
            && self.debts.draw("groups", GROUPS, given, rng);
        let apart = self
            .workloads()
            .filter(|it| !it.runs_beside(WorkloadKind::All));
        let workload = apart.choose(rng).filter(|_| rng.random_bool(APART));
        // So that every other workload can run on the same JVMs.
        let widest = WorkloadKind::All
            .settings()
            .into_iter()
            .filter(|_| most == Effect::Feature);
        settings.extend(widest.map(|key| (key.into(), "true".into())));
        Setup {
            settings,
            workload,
            procedure,
            has_groups,
        }
    }

    /// Each way to change the members has a debt of its own, or a night would often lack the two together.
    pub(super) fn draw_observer(
        &mut self,
        setup: &Setup,
        given: Option<bool>,
        rng: &mut impl Rng,
    ) -> bool {
        let thing = format!("observer {:?}", setup.procedure);
        self.debts.draw(&thing, OBSERVED, given, rng)
    }

    pub(super) fn draw_workload(&self, setup: &Setup, rng: &mut impl Rng) -> WorkloadKind {
        let widest = match self.is_zookeeper {
            true => WorkloadKind::All,
            false => WorkloadKind::Mixed,
        };
        let any = self
            .workloads()
            .filter(|it| it.runs_beside(widest))
            .choose(rng);
        // A lost write of `set` stays lost, where most workloads would soon write over it.
        let narrow = one_of(rng, &[Some(WorkloadKind::Set), any, any, any]);
        (setup
            .workload
            .or(narrow.filter(|_| !rng.random_bool(WIDEST))))
        .unwrap_or(widest)
    }

    fn workloads(&self) -> impl Iterator<Item = WorkloadKind> {
        let all = WorkloadKind::VARIANTS.iter().copied();
        all.filter(|kind| self.is_zookeeper || kind.is_basic())
    }
}

fn inherited<'p>(parent: Option<&'p Setup>, rng: &mut impl Rng) -> Option<&'p Setup> {
    parent.filter(|_| !rng.random_bool(REDRAWN))
}
