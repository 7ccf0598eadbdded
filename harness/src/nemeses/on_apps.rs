//! The faults that strike the copies of an application.

use std::time::Duration;

use itertools::Itertools;
use tokio::time::timeout;
use zoobreak_faults::Direction;
use zoobreak_sandbox::Release;

use super::*;
use crate::cluster::load::fair_timeout;
use crate::cluster::poll;
use crate::cluster::traps::{Catch, Hold, Pattern};

/// How long an optional step waits for a write.
const BRIEFLY: Duration = Duration::from_secs(3);

/// `None` if the step is aimed at nodes.
pub(super) async fn aim(aim: Aim<'_>, fault: &Fault) -> StepResult<Option<Victims>> {
    let picks = fault.aim().map(|it| it.apps()).unwrap_or_default();
    let apps = aim.cluster.aim_at_apps(&picks, aim.lenient).await?;
    let direction = match fault {
        Fault::Isolate { direction, .. } | Fault::Slow { direction, .. } => *direction,
        _ => Direction::Both,
    };
    let describe = |&id| match aim.cluster.copy(id).heard().held.keys().next() {
        Some(name) => format!("app {id} (holds {name})"),
        None => format!("app {id}"),
    };
    let description = apps.iter().map(describe).join(", ");
    let traffic = fault.traffic_of_copy().unwrap_or_default();
    Ok((!apps.is_empty())
        .then(|| Victims::apps(aim.cluster, apps, direction, traffic, description)))
}

pub(super) struct Kill;

impl Nemesis for Kill {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let mut killed = Vec::new();
        for &id in &at.apps {
            killed.extend(cluster.copy(id).end(Duration::ZERO).await.then_some(id));
        }
        let findings = killed.iter().map(|id| format!("app {id} is gone"));
        let apps = at.apps.clone();
        let start =
            async move |cluster: &Cluster| apps.iter().try_for_each(|&id| cluster.copy(id).start());
        let evidence = Evidence::of(findings, "no copy was running");
        Ok(Struck::until(evidence, start))
    }
}

pub(super) struct Pause;

impl Nemesis for Pause {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let mut paused = at.apps.clone();
        paused.retain(|&id| cluster.copy(id).set_paused(true));
        let is_stopped = |id: &_| cluster.copy(*id).is_stopped();
        let _ = timeout(effects::TO_SHOW, poll(|| paused.iter().all(is_stopped))).await;
        let stopped = paused.iter().filter(|id| is_stopped(id));
        let findings = stopped.map(|id| format!("app {id}'s processes are stopped"));
        let evidence = Evidence::of(findings, "no process is stopped");
        let resume = async move |cluster: &Cluster| {
            for id in paused {
                cluster.copy(id).set_paused(false);
            }
            Ok(())
        };
        Ok(Struck::until(evidence, resume))
    }
}

pub(super) struct LoseReply {
    pub optional: bool,
}

impl Nemesis for LoseReply {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let mut caught = cluster.traps.arm(Pattern::Reply(at.apps.clone()), 1, false);
        let limit = if self.optional {
            BRIEFLY
        } else {
            cluster.patience()
        };
        let in_time = fair_timeout(limit, &mut caught).await;
        // From here on the trap holds nothing, but it may have sprung just before.
        caught.close();
        let evidence = match in_time.map_or_else(|_| caught.try_recv().ok(), Result::ok) {
            Some(Catch {
                what,
                hold: Hold::Message(flow),
                ..
            }) => {
                cluster.network.release(flow, Release::Cut);
                let story = format!("{what} was lost, and the connection reset");
                cluster.narrator.note(story.clone());
                Evidence::Seen(story)
            }
            _ => Evidence::Absent("it made no write".into()),
        };
        Ok(Struck::once(evidence))
    }
}
