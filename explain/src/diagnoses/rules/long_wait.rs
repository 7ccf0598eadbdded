//! Why a node waited long for votes.

use std::collections::BTreeSet;

use itertools::Itertools;
use zoobreak_elections::{Election, ElectionEnd, LookReason, Loss, StepKind};
use zoobreak_history::{Micros, NodeId, Role, words};

use super::links::{Links, RESEND, links};
use super::{Context, Judge, SECOND};
use crate::diagnoses::{Clue, Kind, Note};

/// A node logs this as its next wait after three seconds without a vote.
const LONG_BACKOFF: Micros = 3_200_000;
/// Nodes that are started one by one may wait this long for each other.
const START_UP: Micros = 30 * SECOND;

impl Judge {
    pub(super) fn long_wait(&mut self, election: &Election, context: &Context) {
        let Election {
            started, trigger, ..
        } = *election;
        let until = election.quorum.unwrap_or(election.ended);
        let notes = context.during(started..=until);
        let notes = notes.filter(|note| election.nodes.contains(&note.quote.node));
        let longest = |least| {
            notes
                .clone()
                .rfind(|note| matches!(note.clue, Clue::Backoff(wait) if wait >= least))
        };
        let backoff = longest(LONG_BACKOFF);
        let waited = words::duration(until.saturating_sub(started));
        let is_starting_up = trigger.cause == LookReason::Started
            && election.quorum.is_some()
            && until < started + START_UP;

        // Another thread logs the votes, so the first to get through may precede the last timeout.
        let unanswered = notes.clone().rfind(|note| {
            matches!(note.clue, Clue::Backoff(wait) if wait >= LONG_BACKOFF / 2)
                && heard_by(note, election).len() < context.voters.len() / 2
        });
        let telling = unanswered.or_else(|| longest(LONG_BACKOFF / 2));
        if let Some(backoff) = telling.filter(|_| !is_starting_up) {
            let node = backoff.quote.node;
            let heard = heard_by(backoff, election);
            let own = notes.clone().filter(|note| note.quote.node == node);
            let mut links =
                links(own.take_while(|note| note.quote.at <= backoff.quote.at + RESEND));
            links.retain(|peer, _| !heard.contains(peer));
            let is_long = backoff.clue != Clue::Backoff(LONG_BACKOFF / 2);
            if self.dead_links(election, (backoff, is_long), &heard, &links, context) {
                return;
            }
            // A peer whose own log shows that it was down needs no other explanation.
            links.retain(|peer, _| context.roles.at(*peer, backoff.quote.at) != Some(Role::Down));
            if is_long && self.futile_links(node, &links, Some(backoff)) {
                return;
            }
        }
        let channels = notes.filter_map(|note| match note.clue {
            Clue::NoElectionChannel(peer) => Some((peer, note)),
            _ => None,
        });
        let channels = channels.unique_by(|(peer, _)| *peer).map(|(_, note)| note);

        let before = context.during(started.saturating_sub(3 * SECOND)..=until);
        let dropped = before.clone().find(|note| {
            note.clue == Clue::LearnerTimedOut && !election.nodes.contains(&note.quote.node)
        });
        let leader_stayed = match election.outcome {
            ElectionEnd::Joined { .. } | ElectionEnd::NotJoined { .. } => true,
            ElectionEnd::NoQuorum => dropped.is_some() || trigger.cause == LookReason::StillLooking,
            _ => false,
        };
        if leader_stayed {
            let mut own = before.filter(|note| note.quote.node == trigger.node);
            let timeout = own.find(|note| note.clue == Clue::LostLeader(Loss::TimedOut));
            let lapse = timeout.or(dropped).filter(|_| {
                trigger.cause != LookReason::StillLooking
                    && trigger.cause != LookReason::SteppedDown
            });
            if lapse.is_some() || backoff.is_some() && trigger.cause == LookReason::Started {
                let finding = format!(
                    "{} lost touch with the leader and looked for {waited}.",
                    self.who(trigger.node)
                );
                let doubt = timeout
                    .is_none()
                    .then_some("It may have hung rather than been cut off.");
                let notes = lapse.into_iter().chain(backoff).chain(channels);
                self.report(Kind::NodeCutOff, Some(trigger.node), finding, doubt, notes);
            }
            return;
        }
        let Some(backoff) = backoff.filter(|_| !is_starting_up) else {
            return;
        };
        let at_least = match election.quorum.is_none() || trigger.cause == LookReason::Unknown {
            true => "at least ",
            false => "",
        };
        // The waits double, so those before the next add up to nearly as much.
        let Clue::Backoff(next) = backoff.clue else {
            return;
        };
        let waited = words::duration(until.saturating_sub(started).max(next - SECOND / 5));
        let finding = format!(
            "{} had no leader for {at_least}{waited}, and heard from no majority. A majority is of \
             the configured voters, not of those alive.",
            self.who(backoff.quote.node),
        );
        let doubt = (!context.voters.is_subset(context.logged)).then_some(
            "Without their logs, the others may be down, or may have a leader that this node cannot reach.",
        );
        let notes = [backoff].into_iter().chain(channels);
        self.report(Kind::NoMajority, None, finding, doubt, notes);
    }

    /// Whether a majority was in reach, on connections that were open and brought no vote.
    fn dead_links(
        &mut self,
        election: &Election,
        (backoff, is_long): (&Note, bool),
        heard: &BTreeSet<NodeId>,
        links: &Links,
        context: &Context,
    ) -> bool {
        let (at, node) = (backoff.quote.at, backoff.quote.node);
        let is_looking = |peer: NodeId| {
            [at.saturating_sub(SECOND), at]
                .iter()
                .all(|at| context.roles.at(peer, *at) == Some(Role::Looking))
        };
        // A node that has just started has no old connections.
        let may_look = is_long && election.trigger.is_a_loss();
        let is_mute = |peer: &NodeId| match context.logged.contains(peer) {
            true => is_looking(*peer),
            false => may_look && Some(*peer) != election.trigger.leader,
        };
        let others = context.voters.iter().copied().filter(|peer| *peer != node);
        let (answering, others): (Vec<_>, Vec<_>) = others.partition(|peer| heard.contains(peer));
        let mute = others
            .into_iter()
            .filter(|peer| !links.contains_key(peer))
            .filter(is_mute)
            .collect_vec();
        let majority = context.voters.len() / 2 + 1;
        let lacking = majority.saturating_sub(answering.len() + 1);
        if election.trigger.cause == LookReason::Started || !(1..=mute.len()).contains(&lacking) {
            return false;
        }
        let doubt = match mute.iter().all(|peer| context.logged.contains(peer)) {
            true => {
                "They were looking too. A partition that began after the connections were made looks the same."
            }
            false => "Without their logs, they may as well have hung, or be cut off.",
        };
        let finding = format!(
            "{} sent its votes to {} over open connections. None came back, and no connection failed.",
            self.who(node),
            words::nodes(mute.iter().copied())
        );
        let theirs = context.during(election.started..=at + SECOND).rev();
        let theirs = theirs.filter(|note| {
            matches!(note.clue, Clue::Backoff(_)) && mute.contains(&note.quote.node)
        });
        let notes = [backoff]
            .into_iter()
            .chain(theirs.unique_by(|note| note.quote.node));
        self.report(Kind::DeadElectionLinks, None, finding, Some(doubt), notes);
        true
    }
}

/// The peers whose votes had reached the node by the time of this note.
fn heard_by(note: &Note, election: &Election) -> BTreeSet<NodeId> {
    let steps = election
        .steps
        .iter()
        .take_while(|step| step.at <= note.quote.at);
    let votes = steps.filter(|step| matches!(step.kind, StepKind::Vote { .. }));
    let received = votes.filter(|step| step.to.contains(&note.quote.node));
    received.map(|step| step.node).collect()
}
