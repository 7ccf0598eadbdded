//! What became of the election connections of a node that heard no votes.

use std::collections::BTreeMap;

use itertools::Itertools;
use zoobreak_history::{Micros, NodeId, words};

use super::Judge;
use crate::diagnoses::{Clue, Kind, Note};

/// The lines of one resending of a vote come within this of each other.
pub(super) const RESEND: Micros = 100_000;

/// The notes about one peer.
#[derive(Default)]
pub(super) struct Link<'n> {
    pub(super) unreachable: Vec<&'n Note>,
    broken: Vec<&'n Note>,
    left_to_peer: Vec<&'n Note>,
}

pub(super) type Links<'n> = BTreeMap<NodeId, Link<'n>>;

/// `notes` are one node's.
pub(super) fn links<'n>(notes: impl Iterator<Item = &'n Note>) -> Links<'n> {
    let mut links = Links::new();
    for note in notes {
        match note.clue {
            Clue::NoElectionChannel(peer) => links.entry(peer).or_default().unreachable.push(note),
            Clue::ChannelBroken(peer) => links.entry(peer).or_default().broken.push(note),
            Clue::ChannelLeftToPeer(peer) => links.entry(peer).or_default().left_to_peer.push(note),
            _ => {}
        }
    }
    links
}

impl Judge {
    /// Whether peers accept its connections to no avail. That happens once when a peer stops.
    pub(super) fn futile_links(
        &mut self,
        node: NodeId,
        links: &Links,
        backoff: Option<&Note>,
    ) -> bool {
        let showing = |notes: for<'l, 'n> fn(&'l Link<'n>) -> &'l Vec<&'n Note>, least: usize| {
            let links = links
                .iter()
                .filter(|(_, link)| notes(link).len() >= least.max(link.unreachable.len() + 1));
            let links = links.collect_vec();
            let peers = words::nodes(links.iter().map(|(peer, _)| **peer));
            let notes = links
                .iter()
                .flat_map(|(_, link)| notes(link).iter().take(2));
            (!links.is_empty()).then(|| (peers, notes.copied().chain(backoff).collect_vec()))
        };
        // In a short excerpt one time is enough, if it comes with the resending of a vote.
        let least = |notes: for<'l, 'n> fn(&'l Link<'n>) -> &'l Vec<&'n Note>, usually| {
            let is_resend = |note: &&Note| {
                backoff.is_some_and(|backoff| backoff.quote.at.abs_diff(note.quote.at) < RESEND)
            };
            match links.values().flat_map(notes).any(is_resend) {
                true => 1,
                false => usually,
            }
        };
        let closings = least(|link| &link.broken, 3);
        let hang_ups = least(|link| &link.left_to_peer, 2);
        let who = self.who(node);
        if let Some((peers, notes)) = showing(|link| &link.broken, closings) {
            let finding = format!(
                "{who} connects to {peers}, and the connection is closed before a vote comes back."
            );
            self.report(Kind::AcceptAndClose, Some(node), finding, None, notes);
        } else if let Some((peers, notes)) = showing(|link| &link.left_to_peer, hang_ups) {
            let finding = format!(
                "{who} reaches the election port of {peers}, and hangs up, as the lower id must. No connection comes back."
            );
            let doubt = "A proxy that accepts connections for a peer that is down looks the same.";
            self.report(Kind::NoCallback, Some(node), finding, Some(doubt), notes);
        } else {
            return false;
        }
        true
    }
}
