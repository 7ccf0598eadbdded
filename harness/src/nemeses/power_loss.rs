//! `power-loss`: SIGKILL, and what was never synced is gone.

use rand::Rng;
use zoobreak_faults::DiskKind;

use super::*;

pub(super) struct PowerLoss {
    pub torn: bool,
    pub forget: u32,
    pub disk: Option<DiskKind>,
}

impl Nemesis for PowerLoss {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let torn = (self.torn).then(|| cluster.rng.borrow_mut().random_range(0.1..0.9));
        let how = zoobreak_sandbox::PowerLoss {
            only: self.disk.map(|disk| disk as usize),
            torn,
            forget: self.forget as usize,
        };
        // The page cache of a node that is already down is lost as well.
        for node in cluster.ensemble.each(&at.nodes) {
            if let (Some(disk), false) = (&node.machine.disk, node.is_running()) {
                disk.lose_power(how)?;
            }
        }
        Ok(effects::end(cluster, &at.nodes, Ending::PowerLoss(how)).await)
    }
}
