//! A run on the user's data: the repair of the copies, the first starts, and the tree that must stay.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use zoobreak_faults::{Condition, StartFrom};
use zoobreak_formats::recovery::{Ensemble, Members, Repair};
use zoobreak_history::{Doubt, Event, GivenTree, NodeId, Round, words};
use zoobreak_workloads::{Admin, Expected};

use crate::cluster::{Cluster, StepResult};
use crate::settings::given_data;

pub(super) struct Given {
    expected: Expected,
    /// Whose history that is, if each node has its own folder.
    source: Option<NodeId>,
    repair: Option<Repair>,
}

impl Given {
    /// It reads and changes only the nodes' copies.
    pub(super) async fn prepare(cluster: &Cluster, given: &StartFrom) -> Result<Option<Self>> {
        let (ids, around) = match given {
            StartFrom::Nothing => return Ok(None),
            StartFrom::Shared(_) => (vec![1], None),
            StartFrom::Own { folders, repair } => {
                (folders.keys().copied().collect(), Some(*repair))
            }
        };
        cluster.narrator.announce("reading the given data".into());
        let files = |id| cluster.ensemble.node(id).machine.files.clone();
        let folders = BTreeMap::from_iter(ids.into_iter().map(|id| (id, files(id).existing())));
        let members = cluster.ensemble.members();
        let members = Members {
            are_guessed: false,
            voters: members.voters.into_iter().collect(),
            observers: members.observers.into_iter().collect(),
            has_groups: false,
        };
        let load = move || Ensemble::load(&folders, |_| members, &|_, _| {});
        let mut ensemble = tokio::task::spawn_blocking(load).await??;
        let (best, repair) = match around {
            Some(around) => given_data::best(&ensemble, around).map_err(|why| anyhow!(why))?,
            None => (1, None),
        };
        for (repair, (&id, replica)) in repair.iter().cartesian_product(&ensemble.replicas) {
            if repair.emptied.contains_key(&id) {
                cluster.narrator.note(format!("repair: empty node {id}"));
                zoobreak_faults::edits::wipe(&files(id).existing())?;
            } else if replica.mends().next().is_some() {
                cluster
                    .narrator
                    .note(format!("repair: mend the files of node {id}"));
                replica.mends().try_for_each(|mend| mend.apply())?;
            }
        }
        let tree = ensemble.replicas.remove(&best).unwrap_or_default().tree;
        Ok(Some(Self {
            expected: Expected::new(ensemble.paths, tree),
            source: around.map(|_| best),
            repair,
        }))
    }

    /// With folders of their own the order matters, so those that the repair or the scenario
    /// starts first elect a leader by themselves.
    pub(super) async fn start_first(
        &self,
        cluster: &Cluster,
        some: Option<&[NodeId]>,
    ) -> StepResult {
        let first = self.repair.as_ref().map(|it| &*it.first).or(some);
        let is_quorum = |ids: &&[NodeId]| cluster.ensemble.members().is_quorum(ids);
        let Some(first) = first.filter(|_| self.source.is_some()).filter(is_quorum) else {
            return Ok(());
        };
        (cluster.narrator).announce(format!(
            "starting {} first",
            words::nodes(first.iter().copied())
        ));
        cluster.start(first).await?;
        cluster.wait_until(Condition::Serving, first, None).await
    }

    pub(super) async fn compare(&self, cluster: &Cluster, round: Option<Round>, nodes: &[NodeId]) {
        for node in cluster
            .ensemble
            .each(nodes)
            .filter(|node| !cluster.shuns_clients(node))
        {
            let read = async {
                let admin = Admin::open(node.machine.monitor_address, &cluster.entrance).await?;
                self.expected.compare(admin, round.is_some()).await
            };
            match read.await {
                Ok(found) => cluster
                    .narrator
                    .record(Event::GivenTree(Box::new(GivenTree {
                        node: node.id,
                        round,
                        source: self.source,
                        compared: found.compared,
                        differing: found.differing,
                        examples: found.examples,
                    }))),
                Err(error) => cluster.narrator.doubt(Doubt::Observer(format!(
                    "the given tree could not be read from node {}: {error}",
                    node.id
                ))),
            }
        }
    }
}
