//! `pause`: SIGSTOP, as in a long garbage collection.

use zoobreak_history::Role;
use zoobreak_sandbox::Process;

use super::*;

pub(super) struct Pause;

impl Nemesis for Pause {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let mut paused = at.nodes.clone();
        paused.retain(|&id| cluster.ensemble.node(id).set_paused(true));
        let evidence = effects::confirm(cluster, &paused, Process::is_stopped, "is stopped").await;
        let sign = Sign::Role(Role::Paused, paused.clone());
        let resume = async move |cluster: &Cluster| {
            for node in cluster.ensemble.each(&paused) {
                node.set_paused(false);
            }
            Ok(())
        };
        Ok(Struck::until(evidence, resume).shown_by(sign))
    }
}
