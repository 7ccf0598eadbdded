//! What an excerpt shows of a node that never serves in it, where it holds too little of an election.

use itertools::Itertools;
use zoobreak_elections::Loss;
use zoobreak_history::{NodeId, words};

use super::links::links;
use super::{Context, Judge, limit};
use crate::diagnoses::{Clue, Kind, Note};

const RESTART: &str = "A start or a restart leaves such lines too, for a few seconds.";

impl Judge {
    pub(crate) fn never_served(&mut self, node: NodeId, context: &Context) {
        let notes = context.notes.iter().filter(|note| note.quote.node == node);
        let links = links(notes.clone());
        if self.findings.explains_an_outage() || self.futile_links(node, &links, None) {
            return;
        }
        let who = self.who(node);
        let loss = |note| Some((note, loss(note, context)?));
        if let Some((note, (kind, finding, doubt))) = notes.clone().find_map(loss) {
            return self.report(kind, None, format!("{who} {finding}"), Some(doubt), [note]);
        }
        let failed = links
            .iter()
            .filter_map(|(peer, link)| Some((*peer, *link.unreachable.first()?)));
        let (peers, failures): (Vec<_>, Vec<_>) = failed.unzip();
        let refusals = notes.filter(|note| note.clue == Clue::ClientRefused);
        let notes = failures.into_iter().chain(refusals.take(2)).collect_vec();
        if !peers.is_empty() {
            let finding = format!("{who} cannot connect to {}.", words::nodes(peers));
            self.report(Kind::PeerUnreachable, None, finding, Some(RESTART), notes);
        } else if !notes.is_empty() {
            let finding = format!(
                "{who} closes its clients' connections, and no line shows it with a leader."
            );
            self.report(Kind::NotServing, Some(node), finding, Some(RESTART), notes);
        }
    }
}

/// The kind, the finding without its subject, and the doubt.
fn loss(note: &Note, context: &Context) -> Option<(Kind, String, &'static str)> {
    let sync_limit = || limit("syncLimit", context.limits.sync());
    Some(match note.clue {
        Clue::LostLeader(Loss::TimedOut) => (
            Kind::LeaderSilent,
            "timed out while it waited for its leader.".into(),
            "Without the leader's log, a partition, a hung process and a sync that outlasts initLimit look the same.",
        ),
        Clue::LostLeader(Loss::Closed) => (
            Kind::LeaderClosed,
            "lost its connection to the leader, and no line shows it serving again.".into(),
            RESTART,
        ),
        Clue::CannotReachLeader(_) => (
            Kind::QuorumPort,
            "could not connect to the node that it took for the leader.".into(),
            "That node may have stopped, or may not have taken itself for the leader.",
        ),
        Clue::QuorumLost => (
            Kind::QuorumLost,
            format!(
                "had no majority in step within {}, and stepped down.",
                sync_limit()
            ),
            "Its followers may have stopped, hung or been cut off.",
        ),
        Clue::InitLimitExpired => (
            Kind::NoFollowers,
            "won the vote, and gave up when initLimit × tickTime ran out.".into(),
            "These lines do not show where the others were.",
        ),
        _ => return None,
    })
}
