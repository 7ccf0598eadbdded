//! `hang-connects`: leaves SYNs unanswered. Established connections work.

use zoobreak_sandbox::Effect::DropConnects;

use super::*;

pub(super) struct HangConnects(pub Traffic);

impl Nemesis for HangConnects {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let links = at.links(self.0);
        Ok(effects::rule(cluster, links, DropConnects, "SYNs dropped"))
    }
}
