//! What to run, and whether it can be run here.

use std::collections::BTreeSet;
use std::time::SystemTime;

use itertools::Itertools;
use zoobreak_faults::{Action, FaultKind, Scenario, Step};
use zoobreak_history::{FORMAT, NodeInfo, RunInfo};

use crate::target::Target;
use crate::{Error, WorkloadKind, clock, launcher, settings};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NetworkKind {
    #[default]
    Switch,
    /// A kernel bridge with no observers and no faults: the benchmark's baseline.
    Bridge,
}

impl NetworkKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Switch => "switch",
            Self::Bridge => "bridge",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Spec {
    pub name: String,
    pub scenario: Scenario,
    pub seed: u64,
    /// One target for all nodes, or one for each, joined by commas.
    pub target: String,
    pub defect: Option<String>,
    pub network: NetworkKind,
    pub strict_reads: bool,
    /// A shell command that runs the same again, for the report.
    pub command: String,
}

impl Spec {
    /// Everything that the controller needs, or why this cannot run here. Writes nothing.
    pub fn prepare(&self) -> Result<RunInfo, Error> {
        let scenario = &self.scenario;
        let workload: WorkloadKind = scenario.workload.kind.parse().map_err(Error::Input)?;
        let settings = settings::with_defaults(&scenario.settings)?;
        let schedule = zoobreak_faults::schedule(scenario, self.seed);
        let nodes = self.nodes()?;
        let mut later_targets =
            schedule
                .iter()
                .flat_map(Step::flatten)
                .filter_map(|step| match step {
                    Step::Action(
                        Action::Start { target, .. } | Action::RollingRestart { target, .. },
                    ) => target.as_deref(),
                    _ => None,
                });
        later_targets.try_for_each(|name| Target::locate(name)?.version().map(drop))?;
        if self.defect.is_some() && nodes.iter().all(|node| node.target != Target::BUILTIN) {
            return Err(Error::Input(
                "--defect needs --target builtin: Apache ZooKeeper runs unmodified".into(),
            ));
        }
        if fault_kinds(&schedule)
            .into_iter()
            .any(FaultKind::needs_fake_clock)
        {
            clock::library()?;
        }
        launcher::check_namespaces()?;
        Ok(RunInfo {
            format: FORMAT,
            tool_version: env!("CARGO_PKG_VERSION").into(),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            target: self.target.clone(),
            version: nodes.iter().map(|node| &node.version).unique().join(", "),
            nodes,
            network: self.network.name().into(),
            seed: self.seed,
            defect: self.defect.clone(),
            command: self.command.clone(),
            name: self.name.clone(),
            description: scenario.description.trim().into(),
            workload: workload.name().into(),
            strict_reads: self.strict_reads,
            settings,
            scenario: serde_json::to_value(scenario).expect("a scenario is plain data"),
            schedule: serde_json::to_value(schedule).expect("a schedule is plain data"),
        })
    }

    fn nodes(&self) -> Result<Vec<NodeInfo>, Error> {
        let names: Vec<&str> = self.target.split(',').map(str::trim).collect();
        let count = self.scenario.node_ids().count();
        if names.len() != 1 && names.len() != count {
            return Err(Error::Input(format!(
                "--target names {} targets for {count} nodes; give one, or one for each",
                names.len()
            )));
        }
        let nodes = self
            .scenario
            .node_ids()
            .zip(names.iter().cycle())
            .map(|(id, name)| {
                let version = Target::locate(name)?.version()?;
                Ok(NodeInfo {
                    id,
                    target: Target::absolute_name(name),
                    version,
                    observer: self.scenario.is_observer(id),
                })
            });
        nodes.collect()
    }
}

pub(crate) fn fault_kinds(schedule: &[Step]) -> BTreeSet<FaultKind> {
    schedule
        .iter()
        .flat_map(Step::flatten)
        .filter_map(Step::fault_kind)
        .collect()
}
