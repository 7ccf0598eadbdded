//! What it adds to a fault that it was aimed at a zone.

use itertools::Itertools;
use zoobreak_faults::{Direction, Fault, Pick, Traffic};
use zoobreak_history::NodeId;
use zoobreak_workloads::CutOff;

use super::Victims;
use crate::cluster::Cluster;

/// Names the zone in the victims' description. Returns its clients, if they are lost with it.
pub(super) fn strike(cluster: &Cluster, fault: &Fault, victims: &mut Victims) -> Option<CutOff> {
    let picks = &fault.aim()?.0;
    picks
        .iter()
        .all(|pick| matches!(pick, Pick::Zone(_)))
        .then_some(())?;
    let zone_of = |node: &NodeId| cluster.zones.of(*node);
    let zones = victims.nodes.iter().filter_map(zone_of).unique();
    let zones = zones.map(|zone| format!("zone {zone}")).join(" and ");
    victims.description = format!("{zones}, {}", victims.description);
    let takes_everything = matches!(
        fault,
        Fault::PowerLoss { .. }
            | Fault::Isolate {
                direction: Direction::Both,
                traffic: Traffic::All,
                ..
            }
    );
    takes_everything.then(|| CutOff::beside(&cluster.clients.journal, &victims.nodes))
}
