//! What is lawful but worth knowing.

mod app_outages;
mod gaps;
mod leadership;
mod limits;
mod operations;
mod outages;
mod sessions;
mod succession;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use zoobreak_elections::{Anatomy, Election, Roles, elections_of};
use zoobreak_history::{
    Event, FaultId, FaultSpan, History, Micros, NodeId, Operation, Phase, QuorumMessage, RunInfo,
    SyncKind,
};

pub use crate::contract::Staleness;
pub use app_outages::AppOutage;
use gaps::{Gaps, OUTAGE_MICROS};
pub use leadership::{ElectionCounts, Rejoin};
pub(crate) use limits::LimitsOverTime;
pub use operations::{Latency, OperationCounts};
pub use outages::WriteOutage;
pub use sessions::{AppExpiry, Sessions};
pub use succession::Succession;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    pub operations: OperationCounts,
    /// Of the writes that were acknowledged, if any were.
    pub write_latency: Option<Latency>,
    pub read_latency: Option<Latency>,
    pub staleness: Staleness,
    /// The share of the clients' time, from 0 to 1, outside gaps of over 200 ms in acknowledged
    /// writes. `None` if clients never ran.
    pub availability: Option<f64>,
    pub faults: Vec<FaultMetrics>,
    /// Stored results may lack these, and `sessions`.
    #[serde(default)]
    pub outages: Vec<WriteOutage>,
    /// The longest gap in acknowledged writes that the clients' own pace may explain.
    #[serde(default)]
    pub longest_lull_ms: f64,
    /// From the scenario's start to the harness's own restart, as are `syncs`.
    pub elections: ElectionCounts,
    pub syncs: SyncCounts,
    /// No quorum traffic was seen, so `syncs` means nothing and elections include their sync.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_srvr_alone: bool,
    /// For how long two nodes both answered that they lead.
    pub two_leaders_ms: f64,
    pub expired_sessions: usize,
    #[serde(default)]
    pub sessions: Sessions,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub app_outages: Vec<AppOutage>,
    /// Each optional wait that ran out, in words.
    #[serde(default)]
    pub waits_run_out: Vec<String>,
    pub unexpected_exits: Vec<UnexpectedExit>,
    /// The nodes that stopped with a log whose zxids go back. Replaying it can undo transactions.
    pub logs_out_of_order: BTreeSet<NodeId>,
    /// Threads that wanted to run, for each of the host's cores, on average over the scenario.
    pub host_load: Option<f64>,
}

/// What followed one fault, up to the start of the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultMetrics {
    pub fault: FaultId,
    pub kind: String,
    pub description: String,
    /// It ended no process and healed after a set time, so an election over it was needless.
    pub passing: bool,
    pub started_ms: f64,
    pub healed_ms: Option<f64>,
    /// `None` if no clients ran.
    pub outage: Option<Outage>,
    /// `None` if it was never healed.
    pub rejoin: Option<Rejoin>,
    pub elections: ElectionCounts,
    #[serde(default)]
    pub succession: Succession,
    /// It struck an application, or had no effect.
    #[serde(default)]
    pub spared_the_servers: bool,
    /// Its nodes served until it was healed.
    #[serde(default)]
    pub kept_serving: bool,
}

/// The longest gap in acknowledged writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub started_ms: f64,
    pub duration_ms: f64,
    /// It had not ended when the clients stopped.
    pub at_least: bool,
    /// `None` if nobody looked for a new leader.
    pub anatomy: Option<Anatomy>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SyncCounts {
    pub diff: usize,
    pub trunc: usize,
    pub snap: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnexpectedExit {
    pub node: NodeId,
    pub at_ms: f64,
    pub status: String,
    pub last_error: Option<String>,
}

fn millis(micros: Micros) -> f64 {
    micros as f64 / 1e3
}

impl Metrics {
    /// So much that the run's timings say more about the host than about the ensemble.
    pub fn host_was_overloaded(&self) -> bool {
        self.host_load > Some(4.0)
    }

    pub(crate) fn measure(info: &RunInfo, history: &History, operations: &[Operation]) -> Self {
        let start = history.phase_start(Phase::Scenario).unwrap_or(Micros::MAX);
        let end = [Phase::Restarting, Phase::Stopping]
            .into_iter()
            .find_map(|phase| history.phase_start(phase))
            .unwrap_or(history.end() + 1);
        // At a low rate, a few times the distance of two writes is no outage.
        let usual_gap = 4_000_000_u64.checked_div(info.scenario.workload.rate.into());
        let views = Views {
            shortest_outage: usual_gap.unwrap_or(0).max(OUTAGE_MICROS),
            info,
            history,
            by_srvr_alone: !info.sees_quorum_traffic(),
            limits: LimitsOverTime::of(info, history),
            elections: elections_of(info, history),
            roles: Roles::of(history),
            gaps: Gaps::new(history, operations),
            heals: history.faults().iter().filter_map(|it| it.healed).collect(),
            end,
        };
        let sessions = Sessions::of(history);
        let mut metrics = Self {
            operations: OperationCounts::of(operations),
            write_latency: Latency::of(operations, true),
            read_latency: Latency::of(operations, false),
            availability: views.gaps.availability(),
            faults: views.faults(),
            outages: views.outages(),
            longest_lull_ms: millis(views.gaps.longest_up_to(views.shortest_outage)),
            expired_sessions: sessions.expired,
            sessions,
            app_outages: AppOutage::all(&info.settings.apps, history),
            elections: ElectionCounts::within(&views.elections, &views.roles, start..end),
            two_leaders_ms: millis(leadership::two_leaders(&views.roles)),
            by_srvr_alone: views.by_srvr_alone,
            ..Self::default()
        };
        for entry in &history.entries {
            match &entry.event {
                Event::Quorum(event) if (start..end).contains(&entry.at) => {
                    if let QuorumMessage::Sync { kind, .. } = event.message {
                        metrics.syncs.add(kind);
                    }
                }
                Event::Disk(disk) if disk.log.windows(2).any(|runs| runs[1].0 <= runs[0].1) => {
                    metrics.logs_out_of_order.insert(disk.node);
                }
                Event::WaitRanOut(why) => metrics.waits_run_out.push(why.clone()),
                Event::HostLoad(load) => metrics.host_load = Some(*load),
                Event::NodeExited(exit) if !exit.expected => {
                    metrics.unexpected_exits.push(UnexpectedExit {
                        node: exit.node,
                        at_ms: millis(entry.at),
                        status: exit.status.clone(),
                        last_error: exit.last_error.clone(),
                    });
                }
                _ => {}
            }
        }
        metrics
    }
}

impl SyncCounts {
    fn add(&mut self, kind: SyncKind) {
        match kind {
            SyncKind::Diff => self.diff += 1,
            SyncKind::Trunc => self.trunc += 1,
            SyncKind::Snap => self.snap += 1,
        }
    }
}

/// The views of a history that each fault is measured against.
struct Views<'h> {
    info: &'h RunInfo,
    history: &'h History,
    by_srvr_alone: bool,
    limits: LimitsOverTime,
    elections: Vec<Election>,
    roles: Roles,
    gaps: Gaps,
    heals: Vec<Micros>,
    /// The clients' writes may be this far apart by themselves.
    shortest_outage: Micros,
    /// When the harness took over the nodes.
    end: Micros,
}

impl Views<'_> {
    fn anatomy(&self, outage: std::ops::Range<Micros>) -> Option<Anatomy> {
        let limits = self.limits.at(outage.start);
        let mut anatomy = Anatomy::of_outage(outage.clone(), &self.elections, limits)?;
        let looked = millis(outage.start) + anatomy.detection.duration_ms;
        let voting = looked..looked + anatomy.election.duration_ms;
        if (self.heals.iter()).any(|healed| voting.contains(&millis(*healed))) {
            anatomy.election.excuse_back_off();
        }
        if self.by_srvr_alone {
            (anatomy.election.timeout, anatomy.election.timeout_ms) = (None, None);
        }
        Some(anatomy)
    }

    fn faults(&self) -> Vec<FaultMetrics> {
        let faults = self.history.faults();
        let measure = |(index, span): (usize, &FaultSpan)| {
            let later = &faults[index + 1..];
            let until = later.first().map_or(self.end, |next| next.started);
            let gap = self.gaps.longest(span.started..until);
            let succession = self.succession(span, until, gap.as_ref());
            let in_force = span.started..span.healed.unwrap_or(self.end);
            let outage = gap.map(|gap| Outage {
                started_ms: millis(gap.span.start),
                duration_ms: millis(gap.span.end - gap.span.start),
                at_least: gap.unended,
                anatomy: self.anatomy(gap.span),
            });
            let rejoin = span
                .healed
                .filter(|_| !span.fault.nodes.is_empty())
                .map(|healed| {
                    let nodes = &span.fault.nodes;
                    let hit_again = later.iter().find(|next| {
                        next.started >= healed
                            && next.fault.nodes.iter().any(|id| nodes.contains(id))
                    });
                    let until = hit_again.map_or(self.end, |next| next.started);
                    Rejoin::measure(nodes, healed..until, &self.roles, &self.elections)
                });
            FaultMetrics {
                fault: span.fault.fault,
                kind: span.fault.kind.clone(),
                description: span.fault.description.clone(),
                passing: span.fault.passing,
                started_ms: millis(span.started),
                healed_ms: span.healed.map(millis),
                outage,
                rejoin,
                succession,
                spared_the_servers: succession::spared_the_servers(span),
                kept_serving: !self.had_role(&span.fault.nodes, in_force, |it| !it.is_serving()),
                elections: ElectionCounts::within(
                    &self.elections,
                    &self.roles,
                    span.started..until,
                ),
            }
        };
        faults.iter().enumerate().map(measure).collect()
    }
}
