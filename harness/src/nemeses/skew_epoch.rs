//! `skew-epoch`: forges acceptedEpoch, currentEpoch or both.

use zoobreak_faults::edits::Epochs;

use super::*;

pub(super) struct SkewEpoch {
    pub accepted: i32,
    pub current: i32,
}

impl Nemesis for SkewEpoch {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let mut skews = Vec::new();
        let skewed = effects::edit_files(cluster, &at.nodes, |id, files| {
            let Some(real) = Epochs::read(&files.data)? else {
                return Ok(None);
            };
            let forged = real.shifted(self.accepted, self.current);
            forged.write(&files.data)?;
            skews.push((id, real, forged));
            let [from, to] = [real, forged].map(|it| format!("{}/{}", it.accepted, it.current));
            Ok(Some(format!(
                "acceptedEpoch/currentEpoch went from {from} to {to}"
            )))
        });
        let evidence = skewed.await?;
        let heal = async move |cluster: &Cluster| restore(cluster, skews).await;
        Ok(Struck::until(evidence, heal))
    }
}

/// Only where the files are still as forged: once a node has rewritten them, they are promises.
async fn restore(cluster: &Cluster, skews: Vec<(NodeId, Epochs, Epochs)>) -> Result<()> {
    let ensemble = &cluster.ensemble;
    for (id, real, forged) in skews {
        let files = &ensemble.node(id).machine.files.data;
        let untouched = || Epochs::read(files).map(|now| now == Some(forged));
        if untouched()? {
            let write = || {
                untouched()?
                    .then_some(real)
                    .map_or(Ok(()), |real| real.write(files))
            };
            ensemble.while_stopped(&[id], write).await?;
            ensemble.start(&[id]).await?;
        }
    }
    Ok(())
}
