//! The safe order of starts, or why there is none.

use itertools::Itertools;
use zoobreak_formats::recovery::{Commitment, Doubt, Ensemble, Repair};
use zoobreak_history::NodeId;
use zoobreak_history::words::{count, nodes};

use super::findings::{Dropped, Safety, capitalised};

pub(super) struct Verdict {
    pub safety: Safety,
    pub headline: String,
    pub reasons: Vec<String>,
    /// Withheld if it needs a consent that was not given.
    pub repair: Option<Repair>,
    pub is_any_order_safe: bool,
}

impl Verdict {
    pub(super) fn of(ensemble: &Ensemble, keep: Option<NodeId>) -> Self {
        let candidates = ensemble.candidates();
        let leader = keep.or(candidates.first().copied());
        let Some(repair) = leader.and_then(|id| ensemble.repair(id)) else {
            return Self::without_a_leader(ensemble);
        };
        let (leader, order) = (repair.leader, order(&repair, ensemble));
        let doubts = repair
            .doubts
            .iter()
            .filter_map(|it| doubt(it, ensemble))
            .collect_vec();
        let writes = |id| {
            Dropped::by(id, ensemble)
                .into_iter()
                .filter(|it| it.commitment.is_some())
                .map(|it| it.text)
        };
        if repair.needs_consent() && keep.is_none() {
            let choice = |&id: &NodeId| format!("With --keep {id}: {}", writes(id).join(" "));
            let choices = candidates
                .iter()
                .filter(|&&id| writes(id).next().is_some())
                .map(choice);
            let ask = format!(
                "Start no node that is down, and copy every folder. To get the steps all the same, choose whose data stays: {}.",
                candidates
                    .iter()
                    .map(|id| format!("--keep {id}"))
                    .join(" or ")
            );
            return Self {
                safety: Safety::Unsafe,
                headline: "There is no safe order of starts.".into(),
                reasons: doubts.into_iter().chain([ask]).chain(choices).collect(),
                repair: None,
                is_any_order_safe: false,
            };
        }
        let mut reasons = writes(leader).chain(doubts).collect_vec();
        if reasons.is_empty() || ensemble.holders(leader).next().is_none() {
            reasons.insert(
                0,
                format!("Node {leader} has every write that these folders show."),
            );
        }
        reasons.extend(danger(ensemble, &repair));
        let drops_commits =
            (repair.doubts.iter()).any(|it| matches!(it, Doubt::Drops(_, Commitment::Committed)));
        let is_any_order_safe = keep.is_none() && ensemble.is_any_order_safe();
        let (safety, headline) = match keep {
            _ if is_any_order_safe => (
                Safety::Safe,
                "The data folders need no repair, and the nodes may start in any order.".into(),
            ),
            _ if repair.doubts.is_empty() => (Safety::Safe, format!("Safe order: {order}")),
            _ if drops_commits => (
                Safety::Unsafe,
                format!("This order loses committed writes: {order}"),
            ),
            Some(_) => (
                Safety::Unproven,
                format!("This order is not known to be safe: {order}"),
            ),
            None => (
                Safety::Unproven,
                format!("No order is known to be safe. The best: {order}"),
            ),
        };
        Self {
            safety,
            headline,
            reasons,
            repair: Some(repair),
            is_any_order_safe,
        }
    }

    fn without_a_leader(ensemble: &Ensemble) -> Self {
        let (here, members) = (ensemble.voters().count(), &ensemble.members);
        let (safety, headline, reason) = match here < members.majority() {
            true => (
                Safety::Unproven,
                "These folders are too few to give an order of starts.",
                format!(
                    "The voters are {}, and a quorum takes {}. Give the folders of all. For a node that has lost its own, give an empty one with --myid PATH=ID.",
                    nodes(members.voters.iter().copied()),
                    members.majority()
                ),
            ),
            false => (
                Safety::Unsafe,
                "There is no safe order of starts.",
                "No voter has files that are whole, so none should lead. Start no node that is down, delete nothing, and copy every folder. If a dataDir or dataLogDir is not among these, add it; if you have a backup, give it in place of one node's folder.".into(),
            ),
        };
        Self {
            safety,
            headline: headline.into(),
            reasons: vec![reason],
            repair: None,
            is_any_order_safe: false,
        }
    }
}

fn order(repair: &Repair, ensemble: &Ensemble) -> String {
    let members = ensemble.members.voters.union(&ensemble.members.observers);
    let rest = members
        .copied()
        .filter(|id| !repair.first.contains(id))
        .collect_vec();
    let is_changed = !repair.emptied.is_empty()
        || ensemble
            .replicas
            .values()
            .any(|it| it.mends().next().is_some());
    let prelude = if is_changed {
        "repair the files as below, "
    } else {
        ""
    };
    let first = nodes(repair.first.iter().copied());
    match rest.is_empty() {
        true => format!("{prelude}start {first}."),
        false => format!(
            "{prelude}start {first}, and only once node {} leads, {}.",
            repair.leader,
            nodes(rest)
        ),
    }
}

/// The nodes that could win with less.
fn danger(ensemble: &Ensemble, repair: &Repair) -> Option<String> {
    let lacks = |&id: &NodeId| ensemble.loss(id, repair.leader).has_writes();
    let dangerous = ensemble.possible_winners().filter(lacks).collect_vec();
    (!dangerous.is_empty()).then(|| {
        format!(
            "Do not start all at once: {} could win the vote, and lacks writes of node {}.",
            dangerous.iter().map(|id| format!("node {id}")).join(" or "),
            repair.leader
        )
    })
}

/// `None` for one that [`Dropped`] tells of.
fn doubt(doubt: &Doubt, ensemble: &Ensemble) -> Option<String> {
    Some(match doubt {
        Doubt::Drops(..) => return None,
        Doubt::Forgetful(ids) => format!(
            "{} of {} may have had more than these files hold: {}. A write that committed on those alone would show nowhere.",
            ids.len(),
            count(ensemble.members.voters.len(), "voter"),
            ids.iter()
                .map(|&id| format!("node {id} {}", why_forgetful(id, ensemble)))
                .join(", "),
        ),
        Doubt::Unreadable(id) => format!(
            "Node {id} may have the only copy of some writes, behind the damage in its log. Try zkTxnLogToolkit.sh --recover on a copy of that log."
        ),
        Doubt::NoLogs => {
            "No folder has a transaction log. If the nodes have a dataLogDir, give those too."
                .into()
        }
        Doubt::Stranger(id) => capitalised(format!(
            "node {id} is not among the members that the snapshots list, so its id or that list is wrong."
        )),
        Doubt::GuessedMembers => "This order holds only if these nodes are all the voters, and none is an observer. Check that in zoo.cfg.".into(),
        Doubt::Groups => {
            "The ensemble has groups, and these orders count on simple majorities.".into()
        }
    })
}

fn why_forgetful(id: NodeId, ensemble: &Ensemble) -> &'static str {
    match ensemble.replicas.get(&id) {
        None => "has no folder here",
        Some(replica) if !replica.is_whole() => "has damaged files",
        Some(replica) if !replica.has_logs() => "has no transaction log",
        Some(_) => "lacks writes that are older than its zxid or epoch",
    }
}
