//! What the harness did in a run, in order.

use std::collections::HashMap;

use zoobreak_history::{Entry, Event, History, Micros, Phase};

use crate::link::Link;

pub(crate) struct Act {
    pub(crate) at: Micros,
    pub(crate) text: String,
    pub(crate) fault: Option<Link>,
}

pub(crate) fn of(history: &History) -> Vec<Act> {
    let mut faults = HashMap::new();
    let act = |entry: &Entry| {
        let (text, fault) = match &entry.event {
            Event::Step(text) => (text.clone(), None),
            Event::FaultStarted(it) => {
                faults.insert(it.fault, it.description.clone());
                (it.description.clone(), Some(it.fault))
            }
            Event::FaultHealed { fault } => {
                (format!("end of “{}”", faults.get(fault)?), Some(*fault))
            }
            Event::DiskError { node, .. } => (format!("fail a file call of node {node}"), None),
            Event::ClientsStarted => ("start the workload's clients".into(), None),
            Event::ClientsStopped => ("stop the workload's clients".into(), None),
            Event::Phase(Phase::Starting) => ("start the ensemble".into(), None),
            Event::Phase(Phase::Healing) => ("heal everything, and read each node".into(), None),
            Event::Phase(Phase::Restarting) => ("restart every node, and read each".into(), None),
            _ => return None,
        };
        let (at, fault) = (entry.at, fault.map(Link::fault));
        Some(Act { at, text, fault })
    };
    history.entries.iter().filter_map(act).collect()
}
