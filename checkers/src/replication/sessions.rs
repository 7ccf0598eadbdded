//! The part of `replicas-agree` that compares sessions. Opening and closing one are transactions
//! that may leave no znode to tell of them.

use std::collections::HashMap;

use itertools::Itertools;
use zoobreak_history::words::{count, nodes};
use zoobreak_history::{Dispute, Event, QuorumEvent, QuorumMessage, SessionId, Txn, Zxid};

use super::replicas::Replica;
use super::{examples, when};
use crate::observed::Observed;
use crate::verdict::Witness;

/// Among settled replicas with equal trees.
pub(super) fn differ(equals: &[&Replica], run: &Observed) -> Option<Witness> {
    let listed = equals.iter().filter_map(|it| Some((it.node, it.sessions?)));
    let disputes = Dispute::among(&listed.collect_vec());
    let (first, reading) = (disputes.first()?, equals[0]);
    let (latest, terms) = (latest_proposals(run, reading), run.terms());
    let told = disputes.iter().map(|dispute| {
        let (known, unknown) = (dispute.known_to.clone(), dispute.unknown_to.clone());
        let (session, known, unknown) = (dispute.session, nodes(known), nodes(unknown));
        let since = latest.get(&session).map(|&(zxid, txn)| {
            let fate = match terms.committed_in(zxid) {
                Some(_) => "committed",
                None => "was never committed",
            };
            format!(
                " (its last transaction was \"{}\" at {zxid}, which {fate})",
                txn.summary
            )
        });
        format!(
            "{session:#x} is open on {known} but not on {unknown}{}",
            since.unwrap_or_default()
        )
    });
    let zxids = (disputes.iter()).filter_map(|it| Some(latest.get(&it.session)?.0));
    let is_phantom =
        !terms.commits.is_empty() && zxids.clone().all(|zxid| terms.committed_in(zxid).is_none());
    Some(Witness {
        kind: match is_phantom {
            true => Witness::PHANTOM_SESSION.into(),
            false => "other-sessions".into(),
        },
        text: format!(
            "Read {}, the nodes held the same znodes, but differed in {}: {}.",
            when(reading.round),
            count(disputes.len(), "session"),
            examples(told, disputes.len())
        ),
        at: Some(reading.read_at),
        nodes: first.sides().concat(),
        zxids: zxids.minmax().into_option(),
        ..Witness::default()
    })
}

/// For each session, the last proposal before the reading that opened or closed it.
fn latest_proposals<'h>(
    run: &Observed<'h>,
    reading: &Replica,
) -> HashMap<SessionId, (Zxid, &'h Txn)> {
    let earlier = (run.history.entries.iter()).take_while(|it| it.at <= reading.read_at);
    let proposals = earlier.filter_map(|entry| match &entry.event {
        Event::Quorum(QuorumEvent {
            message: QuorumMessage::Proposal { zxid, txn },
            ..
        }) => Some((txn.session?, (*zxid, txn))),
        _ => None,
    });
    (proposals.into_grouping_map()).max_by_key(|_, (zxid, _)| *zxid)
}
