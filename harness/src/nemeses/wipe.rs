//! `wipe`: deletes a node's data.

use zoobreak_faults::edits;

use super::*;

pub(super) struct Wipe;

impl Nemesis for Wipe {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let wiped = effects::edit_files(cluster, &at.nodes, |_, files| {
            edits::wipe(&files.existing())
        });
        Ok(Struck::once(wiped.await?))
    }
}
