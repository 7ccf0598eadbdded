//! The entry points that need processes or privileges, and so are compiled here and not called.

#![allow(dead_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::Path;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use anyhow::Result;
use zoobreak_campaigns::replay::Original;
use zoobreak_campaigns::{CampaignFolder, Pool, compare, conclude, nightly};
use zoobreak_checkers::Results;
use zoobreak_faults::{Concern, FaultKind, FaultStep, Planner, Reach, Step, rng, schedule};
use zoobreak_harness::{Ability, Deployment, Error, NetworkKind, Progress, Spec, Stop};
use zoobreak_history::RunFolder;
use zoobreak_node::{Defect, NodeError};
use zoobreak_reports::comparison::Comparison;
use zoobreak_reports::nightly::Nightly;
use zoobreak_reports::replay::Replay;

fn run_once(mut spec: Spec, folder: &RunFolder, stop: &Stop) -> Result<Results> {
    spec.anchor_target();
    let _: (bool, bool) = (spec.uses_builtin_node(), spec.uses_java());
    let _: Option<&'static str> = spec.obstacle_to(FaultKind::Kill);
    let limit: Result<Duration, Error> = spec.expected_time();
    zoobreak_harness::execute(folder, stop, limit?, |_: Progress| ())?;
    conclude(folder)
}

fn be_the_controller(folder: Option<&Path>) -> Result<()> {
    zoobreak_harness::control(folder)
}

fn be_a_node(zoo_cfg: &Path, defect: Option<Defect>) -> Result<Infallible, NodeError> {
    zoobreak_node::run(zoo_cfg, defect)
}

fn examine_host() -> Vec<(&'static str, &'static str, Result<String, String>)> {
    let parts = |Ability {
                     name,
                     needed_for,
                     state,
                 }| (name, needed_for, state);
    zoobreak_harness::examine_host()
        .into_iter()
        .map(parts)
        .collect()
}

fn read_settings(zoo_cfg: &Path) -> Result<BTreeMap<String, String>, Error> {
    zoobreak_harness::check_key("tickTime")?;
    zoobreak_harness::check_setting("tickTime", "1")?;
    let _: Option<String> = zoobreak_harness::misspelling("ticktime");
    let Deployment {
        settings,
        shape: _,
        warnings: _,
    } = Deployment::read(zoo_cfg, NetworkKind::Switch, false)?;
    Ok(settings)
}

fn plan_faults(spec: &Spec, reach: Reach) -> (Vec<Step>, FaultStep) {
    let mut planner = Planner::new(rng(1, Concern::Search), reach);
    let step = FaultStep {
        fault: planner.fault(FaultKind::Pause, None),
        lasts: None,
        background: false,
        name: None,
        optional: false,
    };
    let steps = [
        schedule(&spec.scenario, 1, reach),
        planner.draw(FaultKind::Kill),
    ];
    (steps.concat(), step)
}

fn compare(plan: &compare::Plan, folder: &CampaignFolder, pool: &Pool) -> Result<Comparison> {
    let _: Vec<zoobreak_reports::comparison::Run> = plan.run(folder, pool)?.runs;
    plan.conclude(folder)
}

fn judge(mut shards: nightly::Shards, folder: &CampaignFolder) -> Result<Nightly> {
    let baseline = nightly::Baseline::read(folder.root(), shards.network())?;
    shards.judge_by(&BTreeSet::new(), Some(baseline));
    shards.conclude(folder)
}

fn replay_and_shrink(run: &RunFolder, folder: &CampaignFolder, pool: &Pool) -> Result<Replay> {
    let original = Original::read(run)?;
    let _: (&Spec, &Option<String>) = (&original.spec, &original.signature);
    let _: Vec<zoobreak_reports::replay::Run> = original.replay(1, folder, pool)?.runs;
    original.shrink(Duration::ZERO, folder, pool)
}

fn plan_network(tap: SyncSender<zoobreak_sandbox::Traffic>) -> zoobreak_sandbox::Plan {
    zoobreak_sandbox::Plan {
        servers: 3,
        observed_ports: Vec::new(),
        tap,
        gate: None,
        seed: 1,
    }
}

fn plan_load(kind: zoobreak_harness::WorkloadKind) -> zoobreak_workloads::Load {
    zoobreak_workloads::Load {
        kind,
        clients: 1,
        rate: 1,
        keys: 1,
        value_size: 0,
        session_timeout: Duration::ZERO,
    }
}
