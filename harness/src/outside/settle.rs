//! Making the run's znode, and leaving the cluster as it was found, however the run ended.

use std::fs::{self, File};
use std::io;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::runtime::Builder;
use tokio::time::{sleep, timeout};
use zoobreak_faults::CommandKind;
use zoobreak_history::RunFolder;
use zoobreak_workloads::Guest;

use super::commands::OWED_FILE;
use super::{Operator, Outside, stand_in};

/// For healed servers to elect a leader, on ZooKeeper's usual timeouts.
const PATIENCE: Duration = Duration::from_secs(90);
const TRY_EVERY: Duration = Duration::from_millis(250);

impl Outside {
    /// Servers of two ensembles would pass for one that loses writes, so each must see it.
    pub(crate) async fn make_root(&self) -> Result<()> {
        let (entrance, root) = (self.entrance()?, &self.root);
        for (node, address) in self.nodes() {
            let visit = async {
                let mut guest = Guest::open(stand_in(node), &entrance).await?;
                let made = if node == 1 {
                    guest.make_root().await?
                } else {
                    Ok(())
                };
                let is_seen = guest.sees_root().await?;
                guest.close().await;
                io::Result::Ok((made, is_seen))
            };
            match visit
                .await
                .with_context(|| format!("cannot use {address}"))?
            {
                (Err(code), _) => bail!(
                    "cannot create {root}: {code}. Its parent must exist, and its ACL may call for --digest-file"
                ),
                (_, false) => bail!("{address} and {} are not of one ensemble", self.servers[0]),
                _ => {}
            }
        }
        Ok(())
    }

    /// What [`Self::settle`] would do, for the user to read.
    pub fn owed(&self, folder: &RunFolder) -> Result<Vec<String>> {
        let owed = Operator::new(self.clone(), folder)?
            .owed()
            .into_iter()
            .rev();
        let heals = owed.map(|(node, kind)| {
            let (server, command) = (&self.servers[node as usize - 1], &self.commands[&kind]);
            format!("{kind} node {node} at {server}: {command}")
        });
        let removal = format!("remove {} through {}", self.root, self.servers[0]);
        Ok(heals.chain([removal]).collect())
    }

    /// Runs every heal that is owed, the latest first, and then removes the run's znode. It goes on
    /// after a failure, and can be done again.
    pub fn settle(&self, folder: &RunFolder, say: impl Fn(String)) -> Result<()> {
        let operator = Operator::new(self.clone(), folder)?;
        if !operator.owed().is_empty() {
            operator.await_orphans(&say)?;
        }
        let mut failures = Vec::new();
        Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(async {
                for debt @ (node, kind) in operator.owed().into_iter().rev() {
                    if operator.owes(debt) {
                        say(format!("healing: {kind} node {node}"));
                        failures.extend(operator.heal(debt).await.err());
                    }
                }
                failures.extend(self.remove_root().await.err());
            });
        failures
            .iter()
            .for_each(|failure| say(format!("{failure:#}")));
        if !failures.is_empty() {
            let folder = folder.root().display();
            bail!(
                "the cluster may not be as it was. `zoobreak heal {folder}` tries again; delete {folder}/{OWED_FILE} first if you have healed it yourself"
            );
        }
        Ok(())
    }

    async fn remove_root(&self) -> Result<()> {
        let entrance = self.entrance()?;
        if !self
            .root
            .rsplit('/')
            .next()
            .is_some_and(|name| name.starts_with("zoobreak-"))
        {
            bail!("{} is no znode that zoobreak made", self.root);
        }
        let remove_through = async |node| {
            let mut guest = Guest::open(stand_in(node), &entrance).await?;
            let is_gone = guest.remove_root().await?;
            guest.close().await;
            io::Result::Ok(is_gone)
        };
        let keep_trying = async {
            for node in (1..=self.node_count() as i64).cycle() {
                if remove_through(node).await.is_ok_and(|is_gone| is_gone) {
                    return;
                }
                sleep(TRY_EVERY).await;
            }
        };
        let removed = timeout(PATIENCE, keep_trying).await;
        removed
            .ok()
            .with_context(|| format!("no server let {} be removed", self.root))
    }

    /// Into the run's folder, if there is a command for it. Returns what went wrong.
    pub fn fetch_logs(&self, folder: &RunFolder) -> Result<Vec<String>> {
        let (operator, mut failures) = (Operator::new(self.clone(), folder)?, Vec::new());
        let runtime = Builder::new_current_thread().enable_all().build()?;
        for (node, _) in self
            .nodes()
            .filter(|_| self.commands.contains_key(&CommandKind::Log))
        {
            fs::create_dir_all(folder.node_dir(node))?;
            let log = File::create(folder.node_log_path(node))?;
            let fetched = runtime.block_on(operator.run(node, CommandKind::Log, Some(log)));
            failures.extend(fetched.err().map(|failure| format!("{failure:#}")));
        }
        Ok(failures)
    }
}
