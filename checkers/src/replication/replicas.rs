//! The trees that were read from each node at the end of a run.

use std::collections::BTreeMap;

use zoobreak_history::{Access, Entry, Event, History, Micros, NodeId, Round, Sessions, Znode};

pub(crate) struct Replica<'h> {
    pub node: NodeId,
    pub round: Round,
    /// The tree must hold every write that was acknowledged by then.
    pub fresh_as_of: Micros,
    pub read_at: Micros,
    pub settled: bool,
    pub znodes: BTreeMap<&'h str, &'h Znode>,
    /// Of the protected znodes.
    pub acls: BTreeMap<&'h str, Access>,
    pub sessions: Option<&'h Sessions>,
}

impl Replica<'_> {
    /// Nothing is known of such a znode but that it exists, and it is for `acl` to tell of it.
    pub(crate) fn refused_to_show(&self, path: &str) -> bool {
        self.acls.get(path) == Some(&Access::Unreadable)
    }
}

/// Whole trees only, in the order read.
pub(crate) fn read_replicas(history: &History) -> Vec<Replica<'_>> {
    let (mut replicas, mut znodes, mut fresh_as_of) = (Vec::new(), Vec::new(), 0);
    let (mut acls, mut sessions) = (BTreeMap::new(), None);
    for Entry { at, event } in &history.entries {
        match event {
            Event::Recovery(_) => fresh_as_of = *at,
            Event::ReplicaAcls(part) => {
                acls.extend(part.iter().map(|(path, access)| (&**path, *access)));
            }
            Event::ReplicaSessions(listed) => sessions = Some(&**listed),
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
                        acls: std::mem::take(&mut acls),
                        sessions: sessions.take(),
                    });
                }
            }
            _ => {}
        }
    }
    replicas
}
