//! The one result that the terminal, the JSON and the page are drawn from. It holds no znode's value.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use zoobreak_formats::Release;
use zoobreak_formats::recovery::{Commitment, Ensemble, Join, Lack, Loss, Start};
use zoobreak_formats::replica::Replica;
use zoobreak_history::words::{count, nodes};
use zoobreak_history::{Epoch, NodeId};

use super::Places;
use super::steps::{self, Step};
use super::verdict::Verdict;

const MAX_EXAMPLES: usize = 20;
/// Nine voters have this many.
const MAX_QUORUMS: usize = 126;

#[derive(Debug, Serialize)]
pub struct Findings {
    pub safety: Safety,
    pub headline: String,
    pub reasons: Vec<String>,
    pub warnings: Vec<String>,
    /// Of the repair, if there is one.
    pub leader: Option<NodeId>,
    pub start_first: Vec<NodeId>,
    pub steps: Vec<Step>,
    pub release: String,
    pub nodes: Vec<Node>,
    pub replicas: Vec<Standing>,
    pub quorums: Vec<Quorum>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Safety {
    Safe,
    /// The repair drops nothing that is known to have committed.
    Unproven,
    Unsafe,
}

#[derive(Debug, Serialize)]
pub struct Node {
    pub id: NodeId,
    pub folders: Vec<String>,
    pub summary: String,
    pub starts: bool,
    pub current_epoch: Epoch,
    pub accepted_epoch: Epoch,
    pub last_zxid: String,
    pub znodes: usize,
    pub flaws: Vec<Flaw>,
}

#[derive(Debug, Serialize)]
pub struct Flaw {
    pub kind: &'static str,
    pub file: String,
    pub text: String,
}

/// How a replica stands to another.
#[derive(Debug, Serialize)]
pub struct Standing {
    pub node: NodeId,
    pub other: NodeId,
    pub merely_lags: bool,
    pub text: String,
    /// In which it lacks something that the other has.
    pub znodes: usize,
    pub examples: Vec<Difference>,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub path: String,
    pub lacks: &'static str,
    #[serde(skip)]
    lack: Lack,
}

#[derive(Debug, Serialize)]
pub struct Quorum {
    pub nodes: Vec<NodeId>,
    pub leader: Option<NodeId>,
    pub joins: Vec<Joining>,
    pub loses_writes: bool,
    pub text: String,
    pub dropped: Vec<Dropped>,
}

#[derive(Debug, Serialize)]
pub struct Joining {
    pub node: NodeId,
    pub by: &'static str,
}

/// What a leader lacks of some nodes that have the same.
#[derive(Debug, Serialize)]
pub struct Dropped {
    pub from: Vec<NodeId>,
    /// `None` if no znode would change.
    pub commitment: Option<&'static str>,
    pub text: String,
    pub transactions: usize,
    pub zxids: Vec<[String; 2]>,
    pub znodes: usize,
    pub examples: Vec<String>,
}

impl Findings {
    /// If not, the logs have more to tell.
    pub fn need_attention(&self) -> bool {
        self.safety != Safety::Safe || !self.steps.is_empty()
    }

    pub(super) fn of(
        ensemble: &Ensemble,
        places: &Places,
        keep: Option<NodeId>,
        release: Release,
        warnings: Vec<String>,
    ) -> Self {
        let Verdict {
            safety,
            headline,
            reasons,
            repair,
            is_any_order_safe,
        } = Verdict::of(ensemble, keep);
        let node = |(&id, replica)| Node::of(id, replica, places, release);
        let starts = ensemble.starts(release).take(MAX_QUORUMS);
        Self {
            safety,
            headline,
            reasons,
            warnings,
            leader: repair.as_ref().map(|it| it.leader),
            steps: repair
                .iter()
                .filter(|_| !is_any_order_safe)
                .flat_map(|it| steps::of(it, ensemble, places))
                .collect(),
            start_first: repair.map(|it| it.first).unwrap_or_default(),
            release: release.to_string(),
            nodes: ensemble.replicas.iter().map(node).collect(),
            replicas: standings(ensemble, keep),
            quorums: starts.map(|start| Quorum::of(start, ensemble)).collect(),
        }
    }
}

impl Node {
    fn of(id: NodeId, replica: &Replica, places: &Places, release: Release) -> Self {
        let Replica {
            accepted_epoch,
            last_zxid,
            ..
        } = *replica;
        let current_epoch = replica.unmended_epoch();
        let (starts, znodes) = (replica.starts_on(release), replica.znode_count());
        let conduct = match starts {
            true => format!(
                "starts, and votes for itself with epoch {current_epoch} and zxid {last_zxid:#x}"
            ),
            false => format!(
                "does not start. Its files reach epoch {current_epoch} and zxid {last_zxid:#x}"
            ),
        };
        let logs = if replica.has_logs() {
            ""
        } else {
            ", and no transaction log"
        };
        let flaw = |flaw: &zoobreak_formats::replica::Flaw| Flaw {
            kind: (&flaw.kind).into(),
            file: flaw.file.display().to_string(),
            text: format!("{flaw}."),
        };
        Self {
            id,
            folders: places[&id]
                .iter()
                .map(|it| it.display().to_string())
                .collect(),
            summary: format!(
                "{conduct}. It has accepted epoch {accepted_epoch}, and has {}{logs}.",
                count(znodes, "znode")
            ),
            starts,
            current_epoch,
            accepted_epoch,
            last_zxid: format!("{last_zxid:#x}"),
            znodes,
            flaws: replica.flaws.iter().map(flaw).collect(),
        }
    }
}

/// Each against the best, and the best against any that has more.
fn standings(ensemble: &Ensemble, keep: Option<NodeId>) -> Vec<Standing> {
    let ids = || ensemble.replicas.keys().copied();
    let furthest = ids().max_by_key(|id| ensemble.replicas[id].last_zxid);
    let Some(best) = keep.or(ensemble.candidates().first().copied()).or(furthest) else {
        return Vec::new();
    };
    let is_ahead =
        |id| ensemble.loss(best, id).has_writes() && !ensemble.loss(id, best).has_writes();
    let behind = ids()
        .filter(|&id| id != best && !is_ahead(id))
        .map(|id| (id, best));
    let pairs = behind.chain(ensemble.holders(best).map(|holder| (best, holder)));
    pairs
        .map(|(node, other)| Standing::of(node, other, ensemble))
        .collect()
}

impl Standing {
    fn of(node: NodeId, other: NodeId, ensemble: &Ensemble) -> Self {
        let (loss, merely_lags) = (
            ensemble.loss(node, other),
            ensemble.merely_lags(node, other),
        );
        let znodes = count(loss.znodes, "znode");
        let text = match loss.unreadable {
            Some(zxid) if loss.znodes == 0 => {
                format!("Node {node} has not reached {zxid:#x}, as node {other} once had.")
            }
            _ if loss.znodes == 0 => format!("Node {node} has the same znodes as node {other}."),
            _ if ensemble.replicas[&node].last_zxid == 0 => format!(
                "Node {node} starts from nothing. It differs from node {other} in {znodes}:"
            ),
            _ if merely_lags => {
                format!("Node {node} merely lags behind node {other}, in {znodes}:")
            }
            _ => format!(
                "Node {node} differs from node {other}, and not by lag. It lacks changes to {znodes}:"
            ),
        };
        Self {
            node,
            other,
            merely_lags,
            text,
            znodes: loss.znodes,
            examples: differences(loss, ensemble),
        }
    }
}

fn differences(loss: &Loss, ensemble: &Ensemble) -> Vec<Difference> {
    let difference = |&(id, lack): &(_, Lack)| Difference {
        path: ensemble.paths.name(id).into(),
        lacks: lack.into(),
        lack,
    };
    loss.examples.iter().map(difference).collect()
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = match self.lack {
            Lack::Creation => "missing",
            Lack::Value => "a change of its value is missing",
            Lack::Acl => "another ACL",
            Lack::Deletion => "not deleted",
            Lack::Children => "a creation and its deletion are missing",
            Lack::Disputed => "differs, and the files do not show which is right",
        };
        write!(f, "{}: {words}", self.path)
    }
}

impl Quorum {
    fn of(
        Start {
            quorum,
            leader,
            joins,
        }: Start,
        ensemble: &Ensemble,
    ) -> Self {
        let who = capitalised(nodes(quorum.iter().copied()));
        let dropped = leader.map_or(Vec::new(), |leader| Dropped::by(leader, ensemble));
        let told = joins
            .iter()
            .filter(|(id, _)| leader.is_some() || quorum.contains(id));
        let told = told.map(|(id, join)| match join {
            Join::By(sync) if quorum.contains(id) => format!("node {id} gets {}", sync.name()),
            Join::By(sync) => format!("node {id} later gets {}", sync.name()),
            Join::CannotTruncate => {
                format!("node {id} gets a TRUNC that it has no log for, and exits")
            }
            Join::DoesNotStart => format!("node {id} does not start"),
            Join::RefusesLeader => format!("node {id} has accepted a higher epoch and cannot join"),
        });
        let outcome = leader.map_or("no leader".into(), |id| format!("node {id} wins"));
        let story = std::iter::once(outcome).chain(told).join(", ");
        let end = if leader.is_some() && dropped.is_empty() {
            " Nothing goes."
        } else {
            ""
        };
        let joining = |(&node, join): (&NodeId, &Join)| Joining {
            node,
            by: match join {
                Join::By(sync) => sync.name(),
                Join::CannotTruncate => "cannot-truncate",
                Join::DoesNotStart => "does-not-start",
                Join::RefusesLeader => "refuses-leader",
            },
        };
        Self {
            text: format!("{who}: {story}.{end}"),
            joins: joins.iter().map(joining).collect(),
            loses_writes: dropped.iter().any(|it| it.commitment.is_some()),
            nodes: quorum,
            leader,
            dropped,
        }
    }
}

impl Dropped {
    pub(super) fn by(leader: NodeId, ensemble: &Ensemble) -> Vec<Self> {
        let what = |holder| {
            let loss = ensemble.loss(leader, holder);
            (
                &loss.transactions,
                loss.znodes,
                &loss.examples,
                loss.unreadable,
            )
        };
        let is_any = |&holder: &NodeId| {
            let loss = ensemble.loss(leader, holder);
            loss.has_writes() || loss.transactions.count() > 0
        };
        let mut alike: Vec<Vec<NodeId>> = Vec::new();
        for holder in ensemble.replicas.keys().copied().filter(is_any) {
            match alike
                .iter_mut()
                .find(|group| what(group[0]) == what(holder))
            {
                Some(group) => group.push(holder),
                None => alike.push(vec![holder]),
            }
        }
        alike
            .into_iter()
            .map(|from| Self::of(leader, from, ensemble))
            .collect()
    }

    fn of(leader: NodeId, from: Vec<NodeId>, ensemble: &Ensemble) -> Self {
        let (loss, holder) = (ensemble.loss(leader, from[0]), &ensemble.replicas[&from[0]]);
        let commitment = loss
            .has_writes()
            .then(|| ensemble.commitment(leader, from[0]));
        let (runs, transactions) = (loss.transactions.runs(), loss.transactions.count());
        let zxids = runs
            .iter()
            .map(|run| [run.0, run.1].map(|it| format!("{it:#x}")))
            .collect_vec();
        let span = zxids
            .first()
            .zip(zxids.last())
            .map(|(first, last)| [&first[0], &last[1]].iter().dedup().join(" to "));
        let parts = [
            span.map(|span| format!("{} ({span})", count(transactions, "transaction"))),
            (loss.znodes > 0).then(|| format!("changes to {}", count(loss.znodes, "znode"))),
            (loss.unreadable).map(|zxid| {
                format!("whatever led to {zxid:#x}, in a snapshot that cannot be loaded")
            }),
        ];
        let judged = match commitment {
            None => "No znode changes by that.",
            Some(Commitment::Committed) => "Committed writes are among that.",
            Some(Commitment::LeftOut) => {
                "A quorum has gone on without that, so it never committed, unless one of those nodes has lost writes."
            }
            Some(Commitment::Unknown) => "The files cannot show whether that committed.",
        };
        let logged = holder
            .recent
            .iter()
            .filter(|(zxid, _)| loss.transactions.contains(*zxid));
        let examples = match transactions >= loss.znodes {
            true => logged
                .take(MAX_EXAMPLES)
                .map(|(zxid, what)| format!("{zxid:#x} {what}"))
                .collect(),
            false => differences(loss, ensemble)
                .iter()
                .map(ToString::to_string)
                .collect(),
        };
        Self {
            text: format!(
                "Node {leader} lacks, of {}: {}. {judged}",
                nodes(from.iter().copied()),
                parts.iter().flatten().join("; ")
            ),
            commitment: commitment.map(Into::into),
            znodes: loss.znodes,
            from,
            transactions,
            zxids,
            examples,
        }
    }
}

pub(super) fn capitalised(mut words: String) -> String {
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}
