//! What a schedule's steps are played on: an ensemble, its load and some of the faults.

use rand::Rng;
use rand::seq::IndexedRandom;
use strum::VariantArray;
use zoobreak_faults::{
    Action, FaultKind, Need, NodeId, Pick, Scenario, Settings, Span, Step, Workload, WorkloadKind,
    WriteKind, ZooCfg, one_of,
};
use zoobreak_history::Members;

use super::Setup;

/// The faults that few runs leave out.
pub(super) const COMMON: [FaultKind; 3] =
    [FaultKind::Kill, FaultKind::TrapMessage, FaultKind::TrapFile];

/// How many a step of a quiet run makes. The most fill a log of the smallest `snapCount`.
const WRITES: [u32; 3] = [1, 4, 24];
const SHORT_SESSION: Span = Span::millis(1000);
/// Long enough for `ephemerals` to be sure that a short session must have expired.
const CLOSING_CALM: Span = Span::millis(4000);

/// How long the workload runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LoadSpan {
    Throughout,
    /// It ends while the nodes write snapshots, in the last episode.
    IntoSnapshots,
    UntilTheLastEpisode,
    None,
}

/// With the weight of each.
const LOADS: [(LoadSpan, u32); 4] = [
    (LoadSpan::Throughout, 55),
    (LoadSpan::IntoSnapshots, 15),
    (LoadSpan::UntilTheLastEpisode, 20),
    (LoadSpan::None, 10),
];

#[derive(Clone)]
pub(super) struct Outline {
    /// Those that this run may use. Leaving many out gives the rest a chance to meet.
    pub faults: Vec<FaultKind>,
    pub workload: WorkloadKind,
    nodes: u8,
    pub observers: u8,
    clients: u32,
    rate: u32,
    keys: u32,
    /// With larger values, a snapshot takes several writes.
    value_size: u32,
    has_short_sessions: bool,
    /// The one that counts double, where there are weights.
    heavy: NodeId,
    pub load: LoadSpan,
}

impl Outline {
    pub(super) fn draw(
        rng: &mut impl Rng,
        allowed: &[FaultKind],
        workload: WorkloadKind,
        has_observer: bool,
    ) -> Self {
        let chance = |kind: &FaultKind| match kind {
            _ if COMMON.contains(kind) => 0.9,
            // A run with one of these takes new processes, and so costs several others.
            _ if kind.needs_fake_clock() || kind.needs(Need::Names) => 0.06,
            _ => 0.55,
        };
        let is_in = |kind: &FaultKind| rng.random_bool(chance(kind));
        let mut faults: Vec<_> = allowed.iter().copied().filter(is_in).collect();
        if faults.len() < 3 {
            faults = allowed.to_vec();
        }
        let (nodes, observers) = match rng.random_range(0..9) {
            _ if has_observer => (3, 1),
            0 => (5, 0),
            1 | 2 => (4, 0),
            _ => (3, 0),
        };
        Self {
            faults,
            workload,
            nodes,
            observers,
            clients: one_of(rng, &[6, 8]),
            rate: one_of(rng, &[100, 100, 180]),
            keys: one_of(rng, &[2, 4, 16]),
            value_size: one_of(rng, &[0, 700]),
            has_short_sessions: rng.random_bool(0.55),
            load: (LOADS.choose_weighted(rng, |it| it.1)).map_or(LoadSpan::Throughout, |it| it.0),
            heavy: rng.random_range(1..=nodes.into()),
        }
    }

    pub(super) fn quiet(&self) -> Self {
        Self {
            load: LoadSpan::None,
            ..self.clone()
        }
    }

    /// No client works but for its `write` steps. Much of a rejoin differs if nothing was written meanwhile.
    pub(super) fn is_quiet(&self) -> bool {
        self.load == LoadSpan::None
    }

    /// In a quiet run, like the next three.
    pub(super) fn writes(&self, node: Pick, rng: &mut impl Rng) -> Option<Step> {
        self.is_quiet().then(|| {
            let (count, kind) = (one_of(rng, &WRITES), one_of(rng, WriteKind::VARIANTS));
            Action::write(node.into(), count, kind, true).into()
        })
    }

    pub(super) fn fill_a_log(&self) -> Option<Step> {
        let write = Action::write(Pick::Leader.into(), WRITES[2], WriteKind::Create, true);
        self.is_quiet().then(|| write.into())
    }

    /// A node that is cut off can open no session.
    pub(super) fn connect(&self, node: Pick) -> Option<Step> {
        self.is_quiet()
            .then(|| Action::write(node.into(), 1, WriteKind::Create, true).into())
    }

    /// They may never commit, and then stay in that node's log.
    pub(super) fn stray_writes(&self, node: Pick, rng: &mut impl Rng) -> Vec<Step> {
        let sent = self.is_quiet().then(|| {
            let (node, count) = (node.into(), one_of(rng, &WRITES));
            let write = Action::Write {
                node,
                count,
                kind: WriteKind::Create,
                acknowledged: false,
                optional: true,
            };
            [write, Action::wait_for(Span::millis(50))].map(Step::from)
        });
        sent.into_iter().flatten().collect()
    }

    /// Five voters stand in three groups. Fewer stand in one, and weigh differently.
    fn groups(&self) -> ZooCfg {
        let voters = 1..=NodeId::from(self.nodes);
        let weighed = Vec::from_iter(
            voters
                .clone()
                .map(|id| (id, 1 + u32::from(id == self.heavy))),
        );
        let size = if self.nodes == 5 { 2 } else { weighed.len() };
        let members = Members {
            voters: voters.collect(),
            groups: weighed.chunks(size).map(Vec::from).collect(),
            ..Members::default()
        };
        members.group_lines()
    }

    pub(super) fn scenario(&self, setup: &Setup, mut steps: Vec<Step>) -> Scenario {
        let has_ephemerals = (self.workload.parts().iter())
            .any(|kind| matches!(kind, WorkloadKind::Lock | WorkloadKind::Mixed));
        let sees_expiries = has_ephemerals && self.has_short_sessions && !self.is_quiet();
        let waits_for_them = sees_expiries && self.load == LoadSpan::Throughout;
        steps.extend(waits_for_them.then(|| Action::wait_for(CLOSING_CALM).into()));
        let mut settings = Settings::default();
        (settings.set_all(setup.settings.clone())).expect("every knob's values can be set");
        if setup.has_groups {
            settings.zoo_cfg.extend(self.groups());
        }
        settings.in_flight.take_if(|_| self.is_quiet());
        Scenario {
            description: "Generated by `zoobreak nightly`".into(),
            nodes: self.nodes,
            observers: self.observers,
            steps,
            settings,
            workload: Workload {
                kind: self.workload,
                start: !self.is_quiet(),
                clients: Some(self.clients),
                rate: self.rate,
                keys: self.keys,
                value_size: self.value_size,
                session_timeout: match sees_expiries {
                    true => SHORT_SESSION,
                    false => Span::millis(4000),
                },
            },
            ..Scenario::default()
        }
    }
}
