//! How each fault strikes, what shows that it did, and how it heals: one file for each.
//!
//! What a fault is called, its keys and what it needs of the host are in the `faults` crate's
//! catalogue. `effects.rs` and `victims.rs` hold what several faults share.

mod block;
mod by_command;
mod clock_jump;
mod clock_rate;
mod damage;
mod disk_full;
mod dns_change;
mod effects;
mod flap;
mod freeze_disk;
mod hang_connects;
mod isolate;
mod kill;
mod on_apps;
mod partition;
mod pause;
mod power_loss;
mod reset;
mod restart;
mod silence;
mod skew_epoch;
mod slow;
mod slow_fsync;
mod stop;
mod victims;
mod wipe;
mod zones;
mod zxid_rollover;

use std::rc::Rc;

use anyhow::Result;
use futures_util::FutureExt;
use zoobreak_faults::{Fault, FaultStep, Traffic};
use zoobreak_history::{Event, FaultId, FaultStart, NodeId};

use crate::cluster::{Aim, Cluster, Ending, Evidence, Sign, StepResult, Struck};
use crate::outside::command_for;
use victims::Victims;

trait Nemesis: 'static {
    /// Whom it strikes, given the nodes that the step's `node` picked. This may wait for a role.
    async fn aim(&self, aim: Aim<'_>, nodes: Vec<NodeId>) -> StepResult<Victims> {
        Ok(Victims::nodes(aim.cluster, nodes))
    }

    /// Is never cancelled half way.
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck>;
}

/// Aims, records and strikes. The fault is then in force until the cluster heals it.
pub(crate) async fn inject(
    cluster: &Rc<Cluster>,
    step: &FaultStep,
    aim: Aim<'_>,
) -> StepResult<FaultId> {
    let order = Order { cluster, step, aim };
    if let Some(operator) = cluster.operator.clone() {
        let fault = command_for(&step.fault).expect("other faults are refused");
        let is_restart = matches!(step.fault, Fault::Restart { .. });
        return order
            .give(by_command::ByCommand {
                operator,
                fault,
                is_restart,
            })
            .await;
    }
    let is_on_apps = step.fault.aim().is_some_and(|aim| !aim.apps().is_empty());
    match step.fault.clone() {
        Fault::Kill { .. } if is_on_apps => order.give(on_apps::Kill).await,
        Fault::Pause { .. } if is_on_apps => order.give(on_apps::Pause).await,
        Fault::LoseReply { .. } => {
            let optional = step.optional;
            order.give(on_apps::LoseReply { optional }).await
        }
        Fault::Kill { .. } => order.give(kill::Kill).await,
        Fault::Stop { .. } => order.give(stop::Stop).await,
        Fault::Pause { .. } => order.give(pause::Pause).await,
        Fault::Restart { graceful, .. } => order.give(restart::Restart { graceful }).await,
        Fault::PowerLoss {
            torn, forget, disk, ..
        } => {
            order
                .give(power_loss::PowerLoss { torn, forget, disk })
                .await
        }
        Fault::Isolate {
            direction, traffic, ..
        } => order.give(isolate::Isolate(direction, traffic)).await,
        Fault::Partition { shape, traffic, .. } => {
            order.give(partition::Partition(shape, traffic)).await
        }
        Fault::Block { links, traffic } => order.give(block::Block(links, traffic)).await,
        Fault::Slow {
            peer,
            direction,
            delay,
            jitter,
            loss,
            bandwidth,
            traffic,
            ..
        } => {
            let shaping = slow::shaping(delay, jitter, loss, bandwidth);
            order
                .give(slow::Slow {
                    peer,
                    direction,
                    traffic,
                    shaping,
                })
                .await
        }
        Fault::HangConnects { traffic, .. } => {
            order.give(hang_connects::HangConnects(traffic)).await
        }
        Fault::Silence { traffic, .. } => order.give(silence::Silence(traffic)).await,
        Fault::Reset { traffic, .. } => order.give(reset::Reset(traffic)).await,
        Fault::Flap {
            down, up, traffic, ..
        } => order.give(flap::Flap { down, up, traffic }).await,
        Fault::SlowFsync { delay, disk, .. } => {
            order.give(slow_fsync::SlowFsync(delay, disk)).await
        }
        Fault::FreezeDisk {
            file, call, nth, ..
        } => {
            let after = file.zip(call);
            order.give(freeze_disk::FreezeDisk { after, nth }).await
        }
        Fault::ClockJump { by, .. } => order.give(clock_jump::ClockJump(by)).await,
        Fault::ClockRate { rate, .. } => order.give(clock_rate::ClockRate(rate)).await,
        Fault::SkewEpoch {
            accepted, current, ..
        } => {
            order
                .give(skew_epoch::SkewEpoch { accepted, current })
                .await
        }
        Fault::Wipe { .. } => order.give(wipe::Wipe).await,
        Fault::Damage { how, .. } => order.give(damage::Damage(how)).await,
        Fault::DiskFull {
            disk, file, free, ..
        } => order.give(disk_full::DiskFull { disk, file, free }).await,
        Fault::DnsChange { how, .. } => order.give(dns_change::DnsChange(how)).await,
        Fault::ZxidRollover { after, .. } => order.give(zxid_rollover::ZxidRollover(after)).await,
    }
}

struct Order<'a> {
    cluster: &'a Rc<Cluster>,
    step: &'a FaultStep,
    aim: Aim<'a>,
}

impl Order<'_> {
    async fn give(self, nemesis: impl Nemesis) -> StepResult<FaultId> {
        let Self { cluster, step, aim } = self;
        let mut victims = match on_apps::aim(aim, &step.fault).await? {
            Some(copies) => copies,
            None => nemesis.aim(aim, aim.at(step.fault.aim()).await?).await?,
        };
        let cut_off = zones::strike(cluster, &step.fault, &mut victims);
        let (kind, whom) = (step.fault.kind(), &victims.description);
        cluster.set_mark();
        let mut fault = cluster.faults.begin(FaultStart {
            kind: kind.name().into(),
            description: match step.fault.details() {
                details if details.is_empty() => format!("{kind} {whom}"),
                details => format!("{kind} {whom}: {details}"),
            },
            nodes: victims.nodes.clone(),
            outside_model: kind.is_outside_model(),
            passing: (step.lasts.is_some() && !kind.ends_process()) || !victims.apps.is_empty(),
            ..FaultStart::default()
        });
        (fault.name, fault.optional) = (step.name.clone(), step.optional);
        if let Some(cut_off) = &cut_off {
            (cluster.narrator).record(Event::ClientsCutOff(cut_off.clients().into()));
        }
        fault.cut_off = cut_off;
        let striker = cluster.clone();
        let strike = async move {
            let struck = nemesis.strike(&striker, &victims).await?;
            Ok(striker.faults.struck(fault, struck))
        };
        cluster.background.finish_anyway(strike.boxed_local()).await
    }
}
