//! `damage`: cuts the log's tail, flips a bit, or removes a snapshot.

use zoobreak_faults::edits;

use super::*;

pub(super) struct Damage(pub zoobreak_faults::Damage);

impl Nemesis for Damage {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let damaged = effects::edit_files(cluster, &at.nodes, |_, files| {
            edits::damage(files.list()?, self.0, &mut *cluster.rng.borrow_mut())
        });
        Ok(Struck::once(damaged.await?))
    }
}
