//! Each outage of a run once, with the fault that it followed.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_elections::{Anatomy, LookReason};
use zoobreak_faults::FaultKind;
use zoobreak_history::{FaultId, FaultSpan, Micros};

use super::gaps::Gap;
use super::{FaultMetrics, Metrics, Outage, Succession, Views, millis};

/// For a node that a heal has started to reach the others.
const RESTART_MICROS: Micros = 3_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WriteOutage {
    #[serde(flatten)]
    pub outage: Outage,
    /// `None` if it came before any, or long after the last heal.
    pub fault: Option<FaultId>,
    /// It began only once that fault was healed.
    pub follows_heal: bool,
    /// No leader could take writes until a fault that was on had been healed.
    pub ended_by_heal: bool,
    /// What set off its first election. `None` if the leader stayed.
    pub cause: Option<String>,
}

impl Views<'_> {
    pub(super) fn outages(&self) -> Vec<WriteOutage> {
        let (faults, shortest) = (self.history.faults(), self.shortest_outage);
        let outages = self.gaps.longer_than(shortest);
        outages
            .map(|gap| self.explain(gap, &faults, shortest))
            .collect()
    }

    fn explain(&self, gap: &Gap, faults: &[FaultSpan], shortest: Micros) -> WriteOutage {
        let (start, end) = (gap.span.start, gap.span.end);
        // The last write comes a little before the fault that stops them.
        let earlier = &faults[..faults.partition_point(|it| it.started < start + shortest)];
        let is_on = |span: &FaultSpan| {
            span.started >= start || span.healed.is_none_or(|healed| healed > start)
        };
        let last_act = |span: &&FaultSpan| match span.healed {
            Some(healed) if !is_on(span) => healed,
            _ => span.started,
        };
        // What a healed fault has set in motion shows once a limit has run out, at the latest.
        let limits = self.limits.at(start);
        let aftermath = limits.sync().unwrap_or(0).saturating_add(RESTART_MICROS);
        let cause = earlier
            .iter()
            .filter(|span| span.effect.is_none_or(|(took_effect, _)| took_effect))
            .max_by_key(last_act)
            .filter(|span| is_on(span) || start < last_act(span).saturating_add(aftermath));
        let opener = Anatomy::attempts(start..end, &self.elections).next();
        let cause =
            cause.filter(|_| opener.is_none_or(|it| it.trigger.cause != LookReason::ZxidsRanOut));
        let start = cause.map_or(start, |cause| cause.started.max(start));
        let anatomy = self.anatomy(start..end);
        let reconnecting = anatomy
            .as_ref()
            .map_or(0.0, |it| it.first_write.duration_ms);
        // Nodes that crashed are given up at once, so a quorum of the others need not wait for them.
        let members = self.history.members(self.info, start);
        let (mut others, on) = (
            members.all(),
            faults.iter().filter(|it| it.started < end && is_on(it)),
        );
        others.retain(|id| !on.clone().any(|it| it.fault.nodes.contains(id)));
        let have_quorum = members.is_quorum(&Vec::from_iter(others));
        let is_crash = |span: &FaultSpan| {
            FaultKind::named(&span.fault.kind).is_some_and(FaultKind::ends_process)
        };
        let ends_it = |span: &FaultSpan| {
            !(is_crash(span) && have_quorum)
                && span.healed.is_some_and(|healed| {
                    healed > start + shortest && millis(healed) <= millis(end) - reconnecting
                })
        };
        WriteOutage {
            fault: cause.map(|cause| cause.fault.fault),
            follows_heal: cause.is_some_and(|cause| !is_on(cause)),
            cause: opener.map(|election| election.trigger.to_string()),
            ended_by_heal: !gap.unended && earlier.iter().any(ends_it),
            outage: Outage {
                started_ms: millis(start),
                duration_ms: millis(end - start),
                at_least: gap.unended,
                anatomy,
            },
        }
    }
}

impl Metrics {
    pub fn fault(&self, id: FaultId) -> Option<&FaultMetrics> {
        self.faults.iter().find(|fault| fault.fault == id)
    }

    /// The lasting faults that called for a new leader.
    pub(crate) fn leader_failures(&self) -> impl Iterator<Item = &FaultMetrics> {
        (self.faults.iter()).filter(|it| !it.passing && it.succession != Succession::NotNeeded)
    }

    /// The longest write outage after a lasting fault that called for a new leader, and that fault.
    pub fn failover(&self) -> Option<(&Outage, &FaultMetrics)> {
        let failures = self.leader_failures();
        (failures.filter_map(|fault| Some((fault.outage.as_ref()?, fault))))
            .max_by(|a, b| a.0.duration_ms.total_cmp(&b.0.duration_ms))
    }

    /// The new epochs after faults that passed by themselves. `None` if there was no such fault.
    pub fn needless_elections(&self) -> Option<usize> {
        let passing = (self.faults.iter()).filter(|it| it.passing && !it.spared_the_servers);
        passing.map(|fault| fault.elections.new_epochs).sum1()
    }
}

impl WriteOutage {
    /// Such as `after "kill node 3 (leader)"`.
    pub fn occasion(&self, metrics: &Metrics) -> String {
        match self.fault.and_then(|id| metrics.fault(id)) {
            Some(fault) if self.follows_heal => {
                format!("after the heal of \"{}\"", fault.description)
            }
            Some(fault) => format!("after \"{}\"", fault.description),
            None => "with no fault".into(),
        }
    }
}
