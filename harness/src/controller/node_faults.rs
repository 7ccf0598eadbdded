//! Faults in a node's process, disk, clock and files.

use std::io;
use std::path::Path;
use std::time::Duration;

use rand::Rng;
use tokio::time::timeout;
use zoobreak_faults::Fault;
use zoobreak_faults::edits::{self, Epochs};
use zoobreak_history::NodeId;
use zoobreak_sandbox::Process;

use super::conditions::poll;
use super::faults::Evidence;
use super::healing::Undo;
use super::node::Ending;
use super::{Outcome, Run};
use crate::clock::Clock;

/// For the kernel to show what a signal or an exec did.
const TO_SHOW: Duration = Duration::from_secs(5);

impl Run {
    pub(super) async fn break_nodes(
        &self,
        fault: &Fault,
        nodes: &[NodeId],
    ) -> Outcome<(Evidence, Undo)> {
        Ok(match *fault {
            Fault::Kill { .. } => self.end_nodes(nodes, Ending::Kill).await,
            Fault::Stop { .. } => self.end_nodes(nodes, Ending::Terminate).await,
            Fault::PowerLoss { torn, .. } => self.lose_power(nodes, torn).await?,
            Fault::Restart { graceful, .. } => {
                let (evidence, _) = self
                    .end_nodes(
                        nodes,
                        if graceful {
                            Ending::Terminate
                        } else {
                            Ending::Kill
                        },
                    )
                    .await;
                self.ensemble.start(nodes).await?;
                self.heal_what_is_over();
                (evidence, Undo::Nothing)
            }
            Fault::Pause { .. } => {
                let paused: Vec<NodeId> = nodes
                    .iter()
                    .copied()
                    .filter(|&id| self.ensemble.node(id).set_paused(true))
                    .collect();
                (
                    self.confirm(&paused, Process::is_stopped, "is stopped")
                        .await,
                    Undo::Resume(paused),
                )
            }
            Fault::SlowFsync { delay, .. } => {
                let before = self.change_fsync_delay(nodes, |earlier| earlier + delay.0);
                (
                    Evidence::Pending,
                    Undo::SpeedUpFsync(nodes.to_vec(), delay.0, before),
                )
            }
            Fault::ClockJump { by, .. } => {
                self.shift_clocks(nodes, by.millis)?;
                (
                    self.confirm_fake_clock(nodes).await,
                    Undo::JumpBack(nodes.to_vec(), by.millis),
                )
            }
            Fault::ClockRate { rate, .. } => {
                self.set_clock_rate(nodes, Some(rate)).await?;
                self.ensemble.start(nodes).await?;
                self.heal_what_is_over();
                (
                    self.confirm_fake_clock(nodes).await,
                    Undo::RestoreRate(nodes.to_vec()),
                )
            }
            Fault::SkewEpoch {
                accepted, current, ..
            } => self.skew_epochs(nodes, accepted, current).await?,
            Fault::Wipe { .. } => (
                self.edit_files(nodes, |_, files| edits::wipe(files))
                    .await?,
                Undo::Nothing,
            ),
            Fault::Damage { how, .. } => {
                let damage =
                    |_, files: &Path| edits::damage(files, how, &mut *self.rng.borrow_mut());
                (self.edit_files(nodes, damage).await?, Undo::Nothing)
            }
            _ => unreachable!("the other faults are the network's"),
        })
    }

    async fn end_nodes(&self, nodes: &[NodeId], ending: Ending) -> (Evidence, Undo) {
        let exits = self.ensemble.end(nodes, ending).await;
        let findings = exits
            .iter()
            .map(|(id, exit)| format!("node {id} ended with {exit}"))
            .collect();
        (
            Evidence::of(findings, "no process was running"),
            Undo::Start(exits.iter().map(|(id, _)| *id).collect()),
        )
    }

    async fn lose_power(&self, nodes: &[NodeId], torn: bool) -> Outcome<(Evidence, Undo)> {
        let torn = torn.then(|| self.rng.borrow_mut().random_range(0.1..0.9));
        // The page cache of a node that is already down is lost as well.
        for node in nodes
            .iter()
            .map(|&id| self.ensemble.node(id))
            .filter(|node| !node.is_running())
        {
            node.launch
                .disk
                .iter()
                .try_for_each(|disk| disk.lose_power(torn).map(drop))?;
        }
        Ok(self.end_nodes(nodes, Ending::PowerLoss { torn }).await)
    }

    async fn confirm(
        &self,
        nodes: &[NodeId],
        test: impl Fn(&Process) -> bool,
        what: &str,
    ) -> Evidence {
        let shows = |id: NodeId| {
            self.ensemble
                .node(id)
                .process()
                .map(|process| test(&process))
        };
        let _ = timeout(
            TO_SHOW,
            poll(|| nodes.iter().all(|&id| shows(id) != Some(false))),
        )
        .await;
        let confirmed = nodes.iter().filter(|&&id| shows(id) == Some(true));
        Evidence::of(
            confirmed
                .map(|id| format!("node {id}'s process {what}"))
                .collect(),
            &format!("no process {what}"),
        )
    }

    async fn confirm_fake_clock(&self, nodes: &[NodeId]) -> Evidence {
        self.confirm(
            nodes,
            |process| process.has_loaded("faketime"),
            "takes its time from libfaketime",
        )
        .await
    }

    /// Returns how many of the nodes' syncs were delayed so far.
    pub(super) fn change_fsync_delay(
        &self,
        nodes: &[NodeId],
        change: impl Fn(Duration) -> Duration,
    ) -> u64 {
        let delayed = nodes.iter().map(|&id| {
            let mut slow = self.ensemble.node(id).launch.slow_fsync.lock().unwrap();
            slow.delay = change(slow.delay);
            slow.delayed
        });
        delayed.sum()
    }

    pub(super) fn shift_clocks(&self, nodes: &[NodeId], millis: i64) -> io::Result<()> {
        nodes
            .iter()
            .map(|&id| self.ensemble.node(id))
            .try_for_each(|node| {
                node.clock.update(|clock| Clock {
                    offset_millis: clock.offset_millis + millis,
                    ..clock
                });
                node.clock.get().write(&node.launch.folder)
            })
    }

    pub(super) async fn set_clock_rate(&self, nodes: &[NodeId], rate: Option<f64>) -> Outcome {
        self.while_stopped(nodes, || {
            nodes.iter().for_each(|&id| {
                self.ensemble
                    .node(id)
                    .clock
                    .update(|clock| Clock { rate, ..clock })
            });
            Ok(())
        })
        .await
    }

    async fn skew_epochs(
        &self,
        nodes: &[NodeId],
        accepted: i32,
        current: i32,
    ) -> Outcome<(Evidence, Undo)> {
        let mut skews = Vec::new();
        let skew = |id, files: &Path| {
            let Some(real) = Epochs::read(files)? else {
                return Ok(None);
            };
            let forged = real.shifted(accepted, current);
            forged.write(files)?;
            skews.push((id, real, forged));
            let show = |epochs: Epochs| format!("{}/{}", epochs.accepted, epochs.current);
            Ok(Some(format!(
                "acceptedEpoch/currentEpoch went from {} to {}",
                show(real),
                show(forged)
            )))
        };
        let evidence = self.edit_files(nodes, skew).await?;
        Ok((evidence, Undo::RestoreEpochs(skews)))
    }

    /// Only where the files are still as forged: once a node has rewritten them, they are promises.
    pub(super) async fn restore_epochs(&self, skews: Vec<(NodeId, Epochs, Epochs)>) -> Outcome {
        for (id, real, forged) in skews {
            let files = &self.ensemble.node(id).launch.files;
            let untouched = || Epochs::read(files).map(|now| now == Some(forged));
            if untouched()? {
                self.while_stopped(&[id], || {
                    if untouched()? {
                        real.write(files)
                    } else {
                        Ok(())
                    }
                })
                .await?;
                self.ensemble.start(&[id]).await?;
            }
        }
        Ok(())
    }

    /// `edit` says what it did to a node's `version-2` folder.
    async fn edit_files(
        &self,
        nodes: &[NodeId],
        mut edit: impl FnMut(NodeId, &Path) -> io::Result<Option<String>>,
    ) -> Outcome<Evidence> {
        let mut findings = Vec::new();
        self.while_stopped(nodes, || {
            for &id in nodes {
                let node = self.ensemble.node(id);
                node.write_back();
                findings
                    .extend(edit(id, &node.launch.files)?.map(|done| format!("node {id}: {done}")));
            }
            Ok(())
        })
        .await?;
        Ok(Evidence::of(findings, "there were no such files"))
    }

    /// Nodes that run are killed for `work`, and started again.
    async fn while_stopped(
        &self,
        nodes: &[NodeId],
        work: impl FnOnce() -> io::Result<()>,
    ) -> Outcome {
        let killed: Vec<NodeId> = self
            .ensemble
            .end(nodes, Ending::Kill)
            .await
            .into_iter()
            .map(|(id, _)| id)
            .collect();
        work()?;
        Ok(self.ensemble.start(&killed).await?)
    }
}
