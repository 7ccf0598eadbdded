//! Why an election gave no leader, or kept a node waiting.

use itertools::Itertools;
use zoobreak_history::Micros;

use super::{Context, Judge, SECOND, limit};
use crate::diagnoses::{Clue, Kind, Note};
use crate::elections::{Cause, Election, ElectionEnd, Loss, words};

/// A node logs this as its next wait after three seconds without a vote.
const LONG_BACKOFF: Micros = 3_200_000;
/// Nodes that are started one by one may wait this long for each other.
const START_UP: Micros = 30 * SECOND;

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
            return;
        };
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

    pub(super) fn long_wait(&mut self, election: &Election, context: &Context) {
        let Election {
            started, trigger, ..
        } = *election;
        let until = election.quorum.unwrap_or(election.ended);
        let notes = context.during(started..=until);
        let notes = notes.filter(|note| election.nodes.contains(&note.quote.node));
        let is_long =
            |note: &&Note| matches!(note.clue, Clue::Backoff(wait) if wait >= LONG_BACKOFF);
        let backoff = notes.clone().filter(is_long).last();
        let channels = notes.filter_map(|note| match note.clue {
            Clue::NoElectionChannel(peer) => Some((peer, note)),
            _ => None,
        });
        let channels = channels.unique_by(|(peer, _)| *peer).map(|(_, note)| note);
        let waited = words::duration(until.saturating_sub(started));

        let before = context.during(started.saturating_sub(3 * SECOND)..=until);
        let dropped = before.clone().find(|note| {
            note.clue == Clue::LearnerTimedOut && !election.nodes.contains(&note.quote.node)
        });
        let leader_stayed = match election.outcome {
            ElectionEnd::Joined { .. } | ElectionEnd::NotJoined { .. } => true,
            ElectionEnd::NoQuorum => dropped.is_some() || trigger.cause == Cause::StillLooking,
            _ => false,
        };
        if leader_stayed {
            let mut own = before.filter(|note| note.quote.node == trigger.node);
            let timeout = own.find(|note| note.clue == Clue::LostLeader(Loss::TimedOut));
            let lapse = timeout.or(dropped).filter(|_| {
                trigger.cause != Cause::StillLooking && trigger.cause != Cause::SteppedDown
            });
            if lapse.is_some() || backoff.is_some() && trigger.cause == Cause::Started {
                let finding = format!(
                    "Node {} lost touch with the leader and looked for {waited}.",
                    trigger.node
                );
                let doubt = timeout
                    .is_none()
                    .then_some("It may have hung rather than been cut off.");
                let notes = lapse.into_iter().chain(backoff).chain(channels);
                self.report(Kind::NodeCutOff, Some(trigger.node), finding, doubt, notes);
            }
            return;
        }
        let starting_up = trigger.cause == Cause::Started
            && election.quorum.is_some()
            && until < started + START_UP;
        let Some(backoff) = backoff.filter(|_| !starting_up) else {
            return;
        };
        let voters = context.voters.len();
        let finding = format!(
            "Node {} waited {waited} without hearing from a majority of the {} that the logs name. \
             A majority is of the configured voters, not of those alive.",
            backoff.quote.node,
            words::count(voters, "voter"),
        );
        let doubt = (!context.voters.is_subset(context.logged)).then_some(
            "Without their logs, the others may be down, or may have a leader that this node cannot reach.",
        );
        let notes = [backoff].into_iter().chain(channels);
        self.report(Kind::NoMajority, None, finding, doubt, notes);
    }
}
