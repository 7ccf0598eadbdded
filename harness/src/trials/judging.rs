//! A quick look at whether every node starts, joins, and holds what it must.
//!
//! It only names suspects. The checkers judge the run that is to confirm one.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use zoobreak_history::{Dispute, NodeId};
use zoobreak_workloads::Tree;

use super::{Judgement, Symptom, Trace, Write};
use crate::cluster::load::{TimedOut, fair_timeout};
use crate::cluster::{Cluster, Halt, Node, poll};
use crate::observers::last_error;

/// A node that has greeted its leader so often without staying will not stay next time.
const ATTEMPTS_TO_JOIN: u32 = 4;
const READ_AGAIN_AFTER: Duration = Duration::from_millis(50);

pub(super) enum Trouble {
    Quit(Vec<NodeId>),
    KeepsLeaving(Vec<NodeId>),
    Late(TimedOut),
}

/// Gives up on `work` as soon as waiting for it is pointless.
pub(super) async fn watch<T>(
    cluster: &Cluster,
    trace: &Trace,
    work: impl Future<Output = T>,
) -> Result<T, Trouble> {
    trace.forget_attempts();
    let quitters = || cluster.ensemble.ids_where(Node::has_quit);
    let leavers =
        || (cluster.ensemble).ids_where(|node| trace.attempts_to_join(node.id) >= ATTEMPTS_TO_JOIN);
    tokio::select! {
        done = fair_timeout(cluster.timing.one_election(), work) => done.map_err(Trouble::Late),
        () = poll(|| !quitters().is_empty()) => Err(Trouble::Quit(quitters())),
        () = poll(|| !leavers().is_empty()) => Err(Trouble::KeepsLeaving(leavers())),
    }
}

pub(super) async fn judge(
    cluster: &Rc<Cluster>,
    trace: &Trace,
    acknowledged: &[&Write],
) -> Result<Judgement> {
    let (ensemble, all) = (&cluster.ensemble, cluster.ensemble.ids());
    if let Err(Halt::Broken(error)) = cluster.heal_everything().await {
        return Err(error);
    }
    let idle = || ensemble.ids_where(|node| !node.role().is_serving());
    let read = async || loop {
        poll(|| idle().is_empty()).await;
        match cluster.read_trees(&all).await {
            Ok(trees) => break trees,
            Err(_) => tokio::time::sleep(READ_AGAIN_AFTER).await,
        }
    };
    // As at the end of a run, a node gets a second start.
    let mut restarted = ensemble.ids_where(Node::has_quit);
    let trees = loop {
        cluster.start(&all).await?;
        return Ok(match watch(cluster, trace, read()).await {
            Ok(trees) => break trees,
            Err(Trouble::Quit(nodes)) if !nodes.iter().any(|id| restarted.contains(id)) => {
                restarted.extend(nodes);
                continue;
            }
            Err(Trouble::Quit(mut nodes)) => {
                nodes.retain(|id| restarted.contains(id));
                suspect(Symptom::DoesNotStart, nodes)
            }
            Err(Trouble::KeepsLeaving(nodes)) => suspect(Symptom::DoesNotJoin, nodes),
            Err(Trouble::Late(TimedOut {
                host_overloaded: true,
            })) => Judgement::Inconclusive("the host was overloaded".into()),
            Err(Trouble::Late(_)) if idle().is_empty() => {
                suspect(Symptom::DoesNotJoin, all.clone())
            }
            Err(Trouble::Late(_)) => suspect(Symptom::DoesNotJoin, idle()),
        });
    };
    Ok(compare(&all, &trees, acknowledged))
}

fn compare(nodes: &[NodeId], trees: &[Tree], acknowledged: &[&Write]) -> Judgement {
    let those = |test: &dyn Fn(&Tree) -> bool| {
        let found = nodes.iter().zip(trees).filter(|(_, own)| test(own));
        found.map(|(id, _)| *id).collect_vec()
    };
    let lacking = those(&|own| !acknowledged.iter().all(|write| write.is_in(own)));
    let odd = those(&|own| {
        let is_equal = |it: &&Tree| (&it.znodes, &it.acls) == (&own.znodes, &own.acls);
        2 * trees.iter().filter(is_equal).count() <= trees.len()
    });
    match (lacking.len(), odd.len()) {
        (0, 0) => match disputes(nodes, trees).first() {
            Some(dispute) => suspect(Symptom::SessionsDiffer, dispute.sides()[0].into()),
            None => Judgement::Sound,
        },
        (0, _) => suspect(Symptom::ReplicasDiffer, odd),
        (count, _) if count < nodes.len() => suspect(Symptom::ReplicaLostWrite, lacking),
        _ => suspect(Symptom::EnsembleLostWrite, lacking),
    }
}

/// None if a transaction passed while the nodes were read.
fn disputes(nodes: &[NodeId], trees: &[Tree]) -> Vec<Dispute> {
    let is_settled = Tree::are_settled(trees);
    let listed =
        (nodes.iter().zip(trees)).filter_map(|(&id, own)| Some((id, own.sessions.as_ref()?)));
    Dispute::among(&listed.filter(|_| is_settled).collect_vec())
}

fn suspect(symptom: Symptom, nodes: Vec<NodeId>) -> Judgement {
    Judgement::Suspect {
        symptom,
        nodes,
        error: None,
    }
}

/// Once the nodes have ended, since only then is all of a log written.
pub(super) fn add_error(cluster: &Cluster, judgement: &mut Judgement) {
    if let Judgement::Suspect { nodes, error, .. } = judgement {
        *error = (cluster.ensemble.each(nodes)).find_map(|node| last_error(&node.machine.log, 0));
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_history::{Sessions, Znode, Zxid};

    use super::*;

    #[test]
    fn the_nodes_that_lack_a_write_or_differ_from_most_are_the_suspects() {
        let write = Write {
            path: "a".into(),
            ..Write::default()
        };
        let judged = |trees: [&str; 3]| {
            let znode = |word: &str| Znode {
                path: word[..1].into(),
                value: word[1..].parse().ok(),
                stat: Default::default(),
            };
            let trees = trees.map(|tree| Tree {
                znodes: tree.split_whitespace().map(znode).collect(),
                acls: Vec::new(),
                sessions: None,
                between: Default::default(),
            });
            match compare(&[1, 2, 3], &trees, &[&write]) {
                Judgement::Suspect { symptom, nodes, .. } => Some((symptom, nodes)),
                _ => None,
            }
        };
        assert_eq!(judged(["a b", "a b", "a b"]), None);
        assert_eq!(
            judged(["a", "a b", "a"]),
            Some((Symptom::ReplicasDiffer, vec![2]))
        );
        assert_eq!(
            judged(["a1", "a1", "a2"]),
            Some((Symptom::ReplicasDiffer, vec![3]))
        );
        assert_eq!(
            judged(["", "a", ""]),
            Some((Symptom::ReplicaLostWrite, vec![1, 3]))
        );
        assert_eq!(
            judged(["b", "b", "b"]),
            Some((Symptom::EnsembleLostWrite, vec![1, 2, 3]))
        );
    }

    #[test]
    fn a_node_with_a_session_of_its_own_is_a_suspect_unless_a_transaction_passed() {
        let judged = |last_read| {
            let trees = [&[5][..], &[5, 6], &[5]].map(|ids| Tree {
                znodes: Vec::new(),
                acls: Vec::new(),
                sessions: Some(Sessions {
                    ids: ids.iter().copied().collect(),
                    of_leader: false,
                }),
                between: (Zxid(8), Zxid(last_read)),
            });
            match compare(&[1, 2, 3], &trees, &[]) {
                Judgement::Suspect { symptom, nodes, .. } => Some((symptom, nodes)),
                _ => None,
            }
        };
        assert_eq!(judged(8), Some((Symptom::SessionsDiffer, vec![2])));
        assert_eq!(judged(9), None);
    }
}
