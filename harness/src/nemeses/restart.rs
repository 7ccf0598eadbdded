//! `restart`: ends the process, and starts it again at once.

use super::*;

pub(super) struct Restart {
    pub graceful: bool,
}

impl Nemesis for Restart {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let ending = if self.graceful {
            Ending::Terminate
        } else {
            Ending::Kill
        };
        let evidence = effects::exits(&cluster.ensemble.end(&at.nodes, ending).await);
        cluster.start(&at.nodes).await?;
        Ok(Struck::once(evidence))
    }
}
