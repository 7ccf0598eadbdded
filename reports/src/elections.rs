//! Elections, vote by vote: a space-time diagram and a table to step through.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use itertools::Itertools;
use zoobreak_elections::{Ballot, Election, ElectionEnd, Handshake, Step, StepKind};
use zoobreak_explain::diagnoses::{Explanation, Opening};
use zoobreak_history::{NodeId, PeerState, words};

use crate::link::Link;
use crate::quotes::Quotes;
use crate::story::Stories;
use crate::{Clock, palette};

/// Keeps a page with many elections quick to open.
const MAX_LISTED: usize = 1500;
const MAX_DETAIL_BYTES: usize = 2_800_000;

/// The diagram's measures, in pixels.
const STEP_WIDTH: usize = 52;
const LANE_HEIGHT: usize = 48;
const MARGIN: usize = 72;

#[derive(Template)]
#[template(path = "elections.html")]
pub(crate) struct Elections<'a> {
    clock: Clock,
    entries: Vec<Entry<'a>>,
    unlisted: usize,
    /// The entry that is open at first.
    featured: Option<usize>,
    /// Of elections that were read in logs.
    explanation: Option<&'a Explanation>,
}

struct Entry<'a> {
    index: usize,
    election: &'a Election,
    /// What the harness did just before.
    occasion: Option<Link>,
    /// To the sentence of a story that tells of it.
    story: Option<Link>,
    detail: Option<String>,
}

impl<'a> Elections<'a> {
    pub(crate) fn new(
        clock: Clock,
        elections: &'a [Election],
        occasion: impl Fn(&Election) -> Option<Link>,
    ) -> Self {
        // The first and the latest, where there is no room for all.
        let by_interest = (0..elections.len())
            .sorted_by_key(|&index| (index.min(elections.len() - 1 - index), Reverse(index)));
        let mut room = MAX_DETAIL_BYTES;
        let entries = by_interest.take(MAX_LISTED).map(|index| {
            let election = &elections[index];
            let has_detail = room > 0 && !election.steps.is_empty();
            let detail = has_detail.then(|| Detail::new(election).to_string());
            room = room.saturating_sub(detail.as_ref().map_or(0, String::len));
            Entry {
                index,
                election,
                occasion: occasion(election),
                story: None,
                detail,
            }
        });
        let entries = entries.sorted_by_key(|entry| entry.index).collect_vec();
        let is_failover = |entry: &&Entry| {
            entry.detail.is_some()
                && entry.election.trigger.leader.is_some()
                && !matches!(entry.election.outcome, ElectionEnd::Joined { .. })
        };
        let featured = entries.iter().find(is_failover).or(entries.first());
        Self {
            clock,
            featured: featured.map(|entry| entry.index),
            unlisted: elections.len() - entries.len(),
            entries,
            explanation: None,
        }
    }

    /// Each with the line that shows its cause, and links to its diagnoses.
    pub(crate) fn in_logs(explanation: &'a Explanation) -> Self {
        Self {
            explanation: Some(explanation),
            ..Self::new(Clock::Wall, &explanation.elections, |_| None)
        }
    }

    fn opening(&self, entry: &Entry) -> Option<&Opening> {
        self.explanation?.openings.get(entry.index)
    }

    fn cause(&self, entry: &Entry) -> String {
        let cause = self.opening(entry).map(|opening| opening.cause.clone());
        cause.unwrap_or_else(|| entry.election.trigger.to_string())
    }

    /// The number and heading of each.
    fn diagnoses(&self, opening: &Opening) -> Vec<(usize, String)> {
        let link =
            |&place: &usize| Some((place + 1, self.explanation?.diagnoses.get(place)?.heading()));
        opening.diagnoses.iter().filter_map(link).collect()
    }

    pub(crate) fn listed(&self) -> BTreeSet<usize> {
        self.entries.iter().map(|entry| entry.index).collect()
    }
}

impl Elections<'_> {
    /// Marks those that a story tells of, and opens the last of them that made a leader.
    pub(crate) fn in_story(mut self, stories: &Stories) -> Self {
        for entry in &mut self.entries {
            entry.story = stories.link(|sentence| sentence.election == Some(entry.index + 1));
        }
        let told = self.entries.iter().filter(|entry| entry.story.is_some());
        let is_won = |entry: &Entry| matches!(entry.election.outcome, ElectionEnd::Elected { .. });
        let guilty = told
            .max_by_key(|entry| is_won(entry))
            .map(|entry| entry.index);
        self.featured = guilty.or(self.featured);
        self
    }
}

#[derive(Template)]
#[template(path = "election.html")]
struct Detail<'a> {
    election: &'a Election,
    /// Each node that appears, with its last ballot.
    nodes: BTreeMap<NodeId, Option<&'a Ballot>>,
}

/// One step's picture.
struct Glyph {
    x: usize,
    y: usize,
    colour: String,
    /// A path of arrows to the receivers.
    arrows: String,
    label: String,
    class: &'static str,
}

impl<'a> Detail<'a> {
    fn new(election: &'a Election) -> Self {
        let mut nodes = BTreeMap::new();
        for step in &election.steps {
            for node in step.to.iter().chain([&step.node]) {
                nodes.entry(*node).or_insert(None);
            }
            if let StepKind::Vote {
                ballot,
                late: false,
                ..
            } = &step.kind
            {
                nodes.insert(step.node, Some(ballot));
            }
        }
        Self { election, nodes }
    }

    fn size(&self) -> (usize, usize) {
        let width = MARGIN + STEP_WIDTH * self.election.steps.len();
        (width, LANE_HEIGHT * self.nodes.len() + 24)
    }

    fn lane(&self, node: &NodeId) -> usize {
        self.nodes.range(..node).count()
    }

    fn y(&self, node: &NodeId) -> usize {
        LANE_HEIGHT * self.lane(node) + LANE_HEIGHT / 2
    }

    fn colour(&self, node: &NodeId) -> String {
        palette::css(palette::node(*node))
    }

    /// What a step shows its node to be, which its last vote may no longer say.
    fn state(&self, step: &Step) -> Option<&'static str> {
        let is_observer = self.nodes[&step.node].is_some_and(Ballot::names_nobody);
        let learning = match is_observer {
            true => PeerState::Observing,
            false => PeerState::Following,
        };
        Some(words::state(match &step.kind {
            StepKind::Vote { late: true, .. } | StepKind::Quorum { .. } => return None,
            StepKind::Exited => return Some("down"),
            StepKind::Vote { ballot, .. } => ballot.state,
            StepKind::Decided(state) => *state,
            StepKind::Handshake(Handshake::LeaderInfo { .. } | Handshake::Sync { .. })
            | StepKind::Established(_) => PeerState::Leading,
            StepKind::Handshake(Handshake::LearnerInfo { .. }) => learning,
            StepKind::Handshake(_) | StepKind::Serving => return None,
            StepKind::LookingAgain => PeerState::Looking,
        }))
    }

    fn last_state(&self, node: &NodeId) -> &'static str {
        let own = self.election.steps.iter().filter(|step| step.node == *node);
        let shown = own.rev().find_map(|step| self.state(step));
        match self.election.outcome {
            // Its last steps may be among those that are left out.
            ElectionEnd::Elected { leader, .. } if leader == *node && shown != Some("down") => {
                words::state(PeerState::Leading)
            }
            _ => shown.unwrap_or_default(),
        }
    }

    fn since_start(&self, step: &Step) -> String {
        let millis = step.at.saturating_sub(self.election.started) as f64 / 1e3;
        format!("{millis:.0}")
    }

    fn glyph(&self, index: usize, step: &Step) -> Glyph {
        let (x, y) = (MARGIN + STEP_WIDTH * index + 8, self.y(&step.node));
        let (label, class, colour) = match &step.kind {
            StepKind::Vote { ballot, .. } if ballot.names_nobody() => ("?".to_owned(), "v", None),
            StepKind::Vote { ballot, .. } => {
                let colour = self.colour(&ballot.candidate);
                (ballot.candidate.to_string(), "v", Some(colour))
            }
            StepKind::Quorum { .. } => ("quorum".to_owned(), "key", None),
            StepKind::Established(_) => ("leads".to_owned(), "key", None),
            StepKind::Decided(_) => ("decides".to_owned(), "e", None),
            StepKind::Handshake(message) => (message.label().to_owned(), "e", None),
            StepKind::Serving => ("serves".to_owned(), "e", None),
            StepKind::LookingAgain => ("gives up".to_owned(), "e", None),
            StepKind::Exited => ("exits".to_owned(), "e", None),
        };
        Glyph {
            x,
            y,
            colour: colour.unwrap_or_else(|| palette::css(palette::GREY)),
            arrows: step.to.iter().map(|to| arrow(x, y, self.y(to))).collect(),
            label,
            class,
        }
    }
}

/// A line that slants forward in time, with its head.
fn arrow(x: usize, from: usize, to: usize) -> String {
    let (dx, dy) = (STEP_WIDTH as f64 * 0.55, to as f64 - from as f64);
    let barb = |turn: f64| {
        let angle = dy.atan2(dx) + turn;
        (-8.0 * angle.cos(), -8.0 * angle.sin())
    };
    let ((ax, ay), (bx, by)) = (barb(0.4), barb(-0.4));
    let tip = x as f64 + dx;
    format!("M{x} {from}L{tip:.0} {to}l{ax:.0} {ay:.0}M{tip:.0} {to}l{bx:.0} {by:.0}")
}

/// The cells of a ballot: candidate, zxid, round, peerEpoch and state.
fn cells(ballot: &Ballot) -> [String; 5] {
    let named = |text: String| {
        if ballot.names_nobody() {
            "–".to_owned()
        } else {
            text
        }
    };
    [
        named(ballot.candidate.to_string()),
        named(words::zxid(ballot.zxid)),
        ballot.round.to_string(),
        named(ballot.peer_epoch.to_string()),
        words::state(ballot.state).to_owned(),
    ]
}
