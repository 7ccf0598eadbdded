//! The director that plays a scenario: boot, steps, and the final reads.

mod changes;
mod final_reads;
mod given;
mod steps;
#[cfg(test)]
mod tests;
mod traps;

use std::rc::Rc;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use itertools::Itertools;
use strum::VariantArray;
use tokio::time::timeout;
use zoobreak_faults::{Configure, Need, Scenario, Step};
use zoobreak_history::{Event, Members, Micros, Phase, RunInfo};
use zoobreak_workloads::Load;

use crate::cluster::load::{fair_timeout, measuring_load};
use crate::cluster::{Blueprint, Cluster, Ending, Names, StepResult, ballast, poll};
use crate::controller::Director;
use crate::outside::{Operator, Running};
use crate::servers::{Server, ServerOptions, Target};
use crate::settings::{Timing, as_usual};
use crate::spec::fault_kinds;
use given::Given;
pub(crate) use steps::Player;

pub(crate) struct Script {
    scenario: Scenario,
    schedule: Vec<Step>,
    pub options: ServerOptions,
    /// For a cluster that already runs.
    pub operator: Option<Rc<Operator>>,
}

impl Script {
    pub(crate) fn of_run(info: &RunInfo) -> Self {
        Self {
            scenario: info.scenario.clone(),
            schedule: info.schedule.clone(),
            options: ServerOptions {
                defect: info.defect.clone(),
                properties: info.workload.properties(),
                jvms: None,
            },
            operator: None,
        }
    }

    /// The cluster that it can be played on.
    pub(crate) fn blueprint<'i>(&self, info: &'i RunInfo) -> Result<Blueprint<'i>> {
        let (workload, kinds) = (&self.scenario.workload, fault_kinds(&self.schedule));
        let servers = info.nodes.iter().map(|node| match &self.operator {
            Some(operator) => {
                let running = Running::new(&node.version, &operator.outside.entrance()?, operator);
                Ok(Rc::new(running) as Rc<dyn Server>)
            }
            None => Target::named(&node.target).server(node.version.clone(), &self.options),
        });
        let is_needed = |need: &Need| kinds.iter().any(|kind| kind.needs(*need));
        let mut members = Members::of_run(info);
        let spares = self.scenario.node_ids().count() as i64 + 1;
        members.voters.retain(|&id| id < spares);
        members.observers.retain(|&id| id < spares);
        let edits = Configure::all_in(&self.schedule).flat_map(|edit| &edit.set);
        let timing = Timing::widest(&as_usual(&info.settings.zoo_cfg), edits)?;
        Ok(Blueprint {
            info,
            operator: self.operator.clone(),
            members,
            timing: if is_needed(&Need::Names) {
                timing.with_names()
            } else {
                timing
            },
            servers: servers.try_collect()?,
            needs: Need::VARIANTS.iter().copied().filter(is_needed).collect(),
            distances: self
                .scenario
                .profile
                .as_ref()
                .map(|profile| profile.sites()),
            load: Load {
                kind: workload.kind,
                without: crate::features::lacking(info),
                in_flight: info.in_flight(),
                local_sessions: info.is_on(RunInfo::LOCAL_SESSIONS),
                clients: workload.clients.unwrap_or(2 * info.nodes.len() as u32),
                rate: workload.rate,
                keys: workload.keys,
                value_size: workload.value_size,
                session_timeout: workload.session_timeout.0,
            },
        })
    }

    async fn boot(&self, cluster: &Cluster, given: Option<&Given>) -> StepResult {
        let (all, some) = (cluster.ensemble.ids(), self.scenario.start.as_deref());
        if let Some(operator) = &self.operator {
            operator.outside.make_root().await?;
            cluster.start(&all).await?;
            return cluster.wait_until_formed().await;
        }
        let has_data = given.is_some();
        if !has_data {
            let bytes = self.scenario.settings.data_bytes.unwrap_or(0);
            ballast::lay(bytes, &cluster.ensemble)?;
        }
        if some.is_none() || has_data {
            if let Some(given) = given {
                given.start_first(cluster, some).await?;
            }
            (cluster.narrator).announce(format!("starting {} nodes", all.len()));
            cluster.start(&all).await?;
            cluster.wait_until_formed().await?;
            if let Some(given) = given {
                given.compare(cluster, None, &all).await;
                cluster.renew_root().await?;
            }
            // On a long-lived server the kernel has long since written out the first snapshot.
            cluster.ensemble.write_back();
        }
        if let Some(some) = some {
            cluster.ensemble.end(&all, Ending::Kill).await;
            cluster.start(some).await?;
        }
        Ok(())
    }

    /// On a slow host an early fault would otherwise strike before the load does.
    async fn start_load(&self, cluster: &Cluster) {
        cluster.clients.start();
        if self.scenario.start.is_none() {
            let written = poll(|| cluster.clients.journal.has_written());
            // An ensemble that takes no write is for the checks to judge.
            let _ = fair_timeout(cluster.patience(), written).await;
        }
    }
}

impl Director for Script {
    async fn direct(self, cluster: &Rc<Cluster>) -> Result<()> {
        let narrator = &cluster.narrator;
        let since_1970 = UNIX_EPOCH.elapsed().unwrap_or_default();
        narrator.record(Event::WallClock(since_1970.as_micros() as Micros));
        narrator.record(Event::Phase(Phase::Starting));
        let given = Given::prepare(cluster, &self.scenario.settings.start_from).await?;
        // An ensemble that never formed is no evidence against ZooKeeper, so it is not checked.
        if !narrator.absorb(self.boot(cluster, given.as_ref()).await)? {
            return Ok(());
        }
        narrator.record(Event::Phase(Phase::Scenario));
        if self.scenario.workload.start {
            self.start_load(cluster).await;
        }
        let apps_started = cluster.start_apps(self.scenario.start.is_none()).await;
        let player = Player::new(cluster, self.options);
        let play = async {
            apps_started?;
            player.play(&self.schedule, &Names::new()).await?;
            cluster.background.join().await;
            player.account_for_traps();
            if self.scenario.duration.is_some() {
                narrator.announce("the steps are done; waiting out the duration".into());
                std::future::pending::<()>().await;
            }
            Ok(())
        };
        let (played, load) = measuring_load(async {
            match self.scenario.duration {
                Some(duration) => timeout(duration.0, play).await.unwrap_or(Ok(())),
                None => play.await,
            }
        })
        .await;
        narrator.record(Event::HostLoad(load));
        narrator.absorb(played)?;
        // An application may change the given tree as it likes.
        let given = given.filter(|_| cluster.apps.is_empty());
        let read = final_reads::heal_and_read(cluster, given.as_ref()).await;
        narrator.absorb(read).map(drop)
    }
}
