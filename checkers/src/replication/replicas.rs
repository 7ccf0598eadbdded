//! The trees that were read from each node at the end of a run.

use std::collections::BTreeMap;

use zoobreak_history::{Entry, Event, History, Micros, NodeId, Round, Znode};

pub(crate) struct Replica<'h> {
    pub node: NodeId,
    pub round: Round,
    /// The tree must hold every write that was acknowledged by then.
    pub fresh_as_of: Micros,
    pub read_at: Micros,
    pub settled: bool,
    pub znodes: BTreeMap<&'h str, &'h Znode>,
}

/// Whole trees only, in the order read.
pub(crate) fn read_replicas(history: &History) -> Vec<Replica<'_>> {
    let (mut replicas, mut znodes, mut fresh_as_of) = (Vec::new(), Vec::new(), 0);
    for Entry { at, event } in &history.entries {
        match event {
            Event::Recovery(_) => fresh_as_of = *at,
            Event::Replica(part) => {
                znodes.extend(part.znodes.iter().map(|znode| (&*znode.path, znode)));
                if part.last {
                    replicas.push(Replica {
                        node: part.node,
                        round: part.round,
                        fresh_as_of,
                        read_at: *at,
                        settled: part.settled,
                        znodes: znodes.drain(..).collect(),
                    });
                }
            }
            _ => {}
        }
    }
    replicas
}
