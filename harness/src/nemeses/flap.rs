//! `flap`: takes a node's links down and up, over and over.

use tokio::sync::oneshot;
use tokio::task::spawn_local;
use tokio::time::timeout;
use zoobreak_faults::Span;
use zoobreak_sandbox::{Effect, Rule};

use super::*;

pub(super) struct Flap {
    pub down: Span,
    pub up: Span,
    pub traffic: Traffic,
}

impl Nemesis for Flap {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let (network, down, up) = (cluster.network.clone(), self.down.0, self.up.0);
        let (links, effect) = (at.links(self.traffic), Effect::Drop);
        let (rule, (stop, mut stopped)) = (Rule { links, effect }, oneshot::channel::<()>());
        let flapping = spawn_local(async move {
            let mut dropped = 0;
            loop {
                let rule = network.add_rule(rule.clone());
                let stopped_while_down = timeout(down, &mut stopped).await.is_ok();
                dropped += network.remove_rule(rule);
                if stopped_while_down || timeout(up, &mut stopped).await.is_ok() {
                    return dropped;
                }
            }
        });
        let heal = async move |cluster: &Cluster| {
            drop(stop);
            let what = cluster.network_kind.dropped();
            Ok(Evidence::counted(flapping.await?, what))
        };
        Ok(Struck::until(Evidence::Elsewhere, heal))
    }
}
