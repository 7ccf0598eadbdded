//! Why the winner of a vote was not established, or a node could not join it.

use itertools::Itertools;
use zoobreak_elections::{Election, ElectionEnd, Loss};
use zoobreak_history::{Micros, NodeId, words};

use super::{Context, Judge, SECOND, limit};
use crate::diagnoses::{Clue, Kind, Note};

/// A wait is looked for among so many notes.
const MAX_NOTES: usize = 5000;

impl Judge {
    pub(super) fn failed_handshake(&mut self, election: &Election, context: &Context) {
        let (ElectionEnd::Collapsed { leader } | ElectionEnd::NotJoined { leader }) =
            election.outcome
        else {
            return;
        };
        let notes = context.during(election.quorum.unwrap_or(election.started)..=election.ended);
        let first = |clue| notes.clone().take(1000).find(|note| note.clue == clue);
        let expired = first(Clue::InitLimitExpired);
        let wait = expired.and_then(|expired| Wait::before(expired, context));
        if wait
            .as_ref()
            .is_some_and(|wait| self.split_vote(wait, context))
        {
            return;
        }
        let unanswered = first(Clue::CannotReachLeader(Loss::TimedOut));
        let too_slow = first(Clue::LostLeader(Loss::TimedOut));
        let limit = limit("initLimit", context.limits.init());
        // Votes take as long as any packet, so quick ones show that the network is not just slow.
        let is_near = election
            .decided
            .zip(unanswered)
            .is_some_and(|(decided, gave_up)| {
                decided.saturating_sub(election.started)
                    < gave_up.quote.at.saturating_sub(decided) / 2
            });
        let blocked =
            first(Clue::CannotReachLeader(Loss::Closed)).or(unanswered.filter(|_| is_near));
        // A winner that has just died cannot be reached either, but only once.
        if let Some(blocked) = blocked.filter(|_| expired.is_some() || election.times > 1) {
            let finding = format!(
                "Votes get through, but node {} cannot connect to the quorum port of node {leader}, \
                 which won them, so the election begins again after {limit}.",
                blocked.quote.node
            );
            let notes = [blocked].into_iter().chain(expired);
            return self.report(Kind::QuorumPort, Some(leader), finding, None, notes);
        }
        let Some(sign) = expired.or(unanswered).or(too_slow) else {
            return self.hung_up_on(leader, notes);
        };
        if let Some(wait) = wait.filter(|wait| wait.had_too_few(context)) {
            let finding = format!(
                "Node {} won the vote, and in {} {} connected to it. That is no quorum.",
                wait.leader(),
                wait.length(),
                words::nodes(wait.followers.iter().copied())
            );
            return self.report(
                Kind::NoFollowers,
                Some(wait.leader()),
                finding,
                None,
                [wait.won, wait.ended],
            );
        }
        let finding = match election.outcome {
            ElectionEnd::Collapsed { .. } => format!(
                "Node {leader} won the vote, but no quorum finished the epoch handshake and sync \
                 with it within {limit}, so the election began again."
            ),
            _ => format!(
                "Node {} could not get in step with leader {leader} within {limit}.",
                sign.quote.node
            ),
        };
        let doubt = match unanswered {
            Some(_) => Some(
                "The connection to the quorum port timed out. A round trip longer than the limit \
                 and a firewall that drops packets to that port look the same.",
            ),
            None if too_slow.is_none() => Some(
                "No follower's log shows its side, so a blocked quorum port or a follower that \
                 died would look the same.",
            ),
            None => None,
        };
        let notes = [expired, unanswered, too_slow].into_iter().flatten();
        self.report(Kind::InitLimit, None, finding, doubt, notes);
    }

    /// Once or twice, the winner may just have stopped.
    fn hung_up_on<'n>(&mut self, leader: NodeId, notes: impl Iterator<Item = &'n Note>) {
        let closed =
            (notes.take(MAX_NOTES)).filter(|note| note.clue == Clue::LostLeader(Loss::Closed));
        let by_node = closed.into_group_map_by(|note| note.quote.node);
        let often = by_node.into_iter().filter(|(_, notes)| notes.len() > 2);
        if let Some((node, notes)) = often.min_by_key(|(node, _)| *node) {
            let finding = format!(
                "Node {node} connected to node {leader} again and again, and each time the \
                 connection was closed before it was in step."
            );
            self.report(Kind::LeaderClosed, None, finding, None, notes);
        }
    }

    fn split_vote(&mut self, wait: &Wait, context: &Context) -> bool {
        let (won, ended) = (wait.won.quote.at, wait.ended.quote.at);
        let half = ended.saturating_sub(won) / 2;
        let winners = context.during(won.saturating_sub(half)..=won + half);
        let rivals =
            winners.filter(|note| note.clue == Clue::Leading && note.quote.node != wait.leader());
        let Some(rival) = rivals
            .filter_map(|won| Wait::after(won, context))
            .find(|rival| {
                matches!(rival.ended.clue, Clue::Established(_))
                    || rival.ended.quote.at > won + half
            })
        else {
            return false;
        };
        let both = [wait, &rival]
            .into_iter()
            .sorted_by_key(|wait| wait.leader())
            .collect_vec();
        let camps = both.iter().map(|wait| {
            format!(
                "{} went to node {}",
                words::nodes(wait.followers.iter().copied()),
                wait.leader()
            )
        });
        let result = match rival.ended.clue {
            Clue::Established(_) => format!("Node {} was left without a quorum", wait.leader()),
            _ => "Neither had a quorum".to_owned(),
        };
        let finding = format!(
            "Nodes {} and {} were both LEADING: {}. {result}, and the wait ended only when \
             initLimit × tickTime ran out, after {}.",
            both[0].leader(),
            both[1].leader(),
            camps.into_iter().join(", and "),
            wait.length(),
        );
        self.report(
            Kind::SplitVote,
            None,
            finding,
            None,
            [wait.won, rival.won, wait.ended, rival.ended],
        );
        true
    }
}

/// A winner's wait for its quorum.
struct Wait<'n> {
    won: &'n Note,
    /// It was established, or initLimit ran out.
    ended: &'n Note,
    followers: Vec<NodeId>,
}

impl<'n> Wait<'n> {
    fn before(expired: &Note, context: &Context<'n>) -> Option<Self> {
        let mut notes = context.during(0..=expired.quote.at).rev().take(MAX_NOTES);
        let won = notes
            .find(|note| note.clue == Clue::Leading && note.quote.node == expired.quote.node)?;
        Self::after(won, context).filter(|wait| wait.ended == expired)
    }

    fn after(won: &'n Note, context: &Context<'n>) -> Option<Self> {
        let notes = context.during(won.quote.at..=Micros::MAX).take(MAX_NOTES);
        let own = notes
            .skip_while(|note| *note != won)
            .filter(|note| note.quote.node == won.quote.node);
        let mut followers = Vec::new();
        for note in own {
            match note.clue {
                Clue::LearnerArrived(node) if !followers.contains(&node) => followers.push(node),
                Clue::InitLimitExpired | Clue::Established(_) => {
                    return Some(Self {
                        won,
                        ended: note,
                        followers,
                    });
                }
                Clue::Looking | Clue::Started => break,
                _ => {}
            }
        }
        None
    }

    fn leader(&self) -> NodeId {
        self.won.quote.node
    }

    fn length(&self) -> String {
        words::duration(self.ended.quote.at.saturating_sub(self.won.quote.at))
    }

    /// Whether those that came are no quorum, and no log shows another on its way.
    fn had_too_few(&self, context: &Context) -> bool {
        let mut notes = context.during(self.won.quote.at..=self.ended.quote.at + 3 * SECOND);
        let is_late = |note: &Note| {
            matches!(note.clue, Clue::LostLeader(_) | Clue::CannotReachLeader(_))
                && !self.followers.contains(&note.quote.node)
        };
        self.followers.len() < context.voters.len().max(2) / 2 && !notes.any(is_late)
    }
}
