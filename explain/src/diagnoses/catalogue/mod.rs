//! All that can be diagnosed, as data. The TOML files beside this one are its entries.

mod bugs;
mod event;
mod phrase;
mod repairs;
mod trouble;

use std::sync::LazyLock;

use serde::Deserialize;
use strum::IntoEnumIterator;

use super::Kind;
pub(super) use bugs::bugs_behind;
pub(crate) use event::{Event, Side, Told};
use event::{EventEntry, Marks};
use phrase::Phrase;
use repairs::Repair;
pub(super) use repairs::advice_on;
pub(super) use trouble::{Ending, Match};
pub use trouble::{Record, Severity, Trouble};

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let text = concat!(
        include_str!("routine.toml"),
        include_str!("elections.toml"),
        include_str!("servers.toml"),
        include_str!("connections.toml"),
        include_str!("commands.toml"),
        include_str!("clients.toml"),
        include_str!("sessions.toml"),
        include_str!("repairs.toml"),
    );
    toml::from_str(text).expect("the tests read the catalogue")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Catalogue {
    cause: Vec<CatalogueEntry>,
    event: Vec<EventEntry>,
    marks: Marks,
    repair: Vec<Repair>,
    routine: Routine,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CatalogueEntry {
    kind: String,
    /// Whose entries its signs fit.
    #[serde(default)]
    by: Side,
    /// Its signs fit any connection, so the entry must show that it is the one to ZooKeeper.
    #[serde(default)]
    is_general: bool,
    /// Its signs fit only an entry without a stack trace, which would say more.
    #[serde(default)]
    lacks_exception: bool,
    /// A healthy server logs it too, so it is told only of an excerpt that shows nothing else.
    #[serde(default)]
    is_routine: bool,
    /// A healthy learner logs it too, while it applies transactions that its leader's snapshot held already.
    #[serde(default)]
    is_routine_in_snap: bool,
    /// A client sees its connection close over it.
    #[serde(default)]
    closes_clients: bool,
    rank: Rank,
    title: String,
    /// What touches no data. `{node}` names the node.
    advice: Option<String>,
    /// The names of those that do.
    #[serde(default)]
    repairs: Vec<String>,
    /// The files are evidence, though no repair is offered.
    #[serde(default)]
    copy_first: bool,
    #[serde(default)]
    scenario: String,
    /// An entry fits a sign if it has all its phrases, the first at the start of a word.
    /// The blank `{literal}` takes only an IP address or localhost.
    #[serde(default)]
    signs: Vec<Vec<Phrase>>,
    /// If there are any, the sign's `{number}` must be one of them: a number, or the ends of a range.
    #[serde(default)]
    numbers: Vec<Vec<i64>>,
    /// With `{Node}`, the sign's blanks, and `{bytes}` for its number as text.
    #[serde(default)]
    finding: String,
    /// The sentence of the first phrase that the entry has goes after the finding.
    #[serde(default)]
    details: Vec<(Phrase, String)>,
    #[expect(dead_code, reason = "the tests in tests/reading/ read it")]
    sample: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Routine {
    exceptions: Vec<Phrase>,
    errors: Vec<String>,
    exits: Vec<String>,
    stops: Vec<String>,
    echoes: Vec<String>,
}

/// How deep a cause lies. The deepest is reported first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Rank {
    /// The disk or the memory gave out.
    Host,
    /// A node cannot start or join, or its data is wrong.
    Node,
    /// Servers cannot talk to each other.
    Peers,
    /// What cost a leader its place.
    Stall,
    /// What kept an election from ending.
    Election,
    /// That a node had no leader.
    Outage,
    /// What concerns only some clients.
    Clients,
    /// What a client or a command saw of a cause that lies elsewhere.
    Symptom,
    Error,
    Aftermath,
}

/// A kind that one entry of a log shows, by its place in the catalogue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listed(usize);

/// The kind of each entry of the catalogue.
static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let kind = |(place, cause): (usize, &CatalogueEntry)| {
        let coded = Kind::iter().find(|kind| kind.name() == cause.kind);
        coded.unwrap_or(Kind::Listed(Listed(place)))
    };
    CATALOGUE.cause.iter().enumerate().map(kind).collect()
});

impl Listed {
    pub(super) fn name(self) -> &'static str {
        &CATALOGUE.cause[self.0].kind
    }
}

impl Kind {
    fn entry(self) -> &'static CatalogueEntry {
        let place = KINDS.iter().position(|kind| *kind == self);
        &CATALOGUE.cause[place.expect("a test finds every kind in the catalogue")]
    }

    pub fn title(self) -> &'static str {
        &self.entry().title
    }

    /// A built-in scenario that leaves the same lines. Empty if there is none.
    pub fn scenario(self) -> &'static str {
        &self.entry().scenario
    }

    /// Runs that scenario. Empty if there is none.
    pub fn command(self) -> String {
        match self.scenario() {
            "" => String::new(),
            scenario => format!("zoobreak run {scenario}"),
        }
    }

    pub(super) fn is_routine(self) -> bool {
        self.entry().is_routine
    }

    pub(super) fn is_routine_in_snap(self) -> bool {
        self.entry().is_routine_in_snap
    }

    pub(super) fn closes_clients(self) -> bool {
        self.entry().closes_clients
    }

    pub(super) fn rank(self) -> Rank {
        self.entry().rank
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_kind_has_one_entry() {
        assert!(CATALOGUE.cause.iter().map(|cause| &cause.kind).all_unique());
        assert!(Kind::iter().all(|kind| KINDS.contains(&kind)));
        for (kind, cause) in KINDS.iter().zip(&CATALOGUE.cause) {
            let name = kind.name();
            assert!(
                !matches!(kind, Kind::Listed(_)) || !cause.signs.is_empty(),
                "{name}"
            );
            let scenario = format!(
                "{}/../scenarios/{}.toml",
                env!("CARGO_MANIFEST_DIR"),
                cause.scenario
            );
            assert!(
                cause.scenario.is_empty() || std::fs::exists(scenario).unwrap(),
                "{name}"
            );
        }
        for trace in zoobreak_bugs::KNOWN_BUGS.iter().flat_map(|bug| &bug.traces) {
            let name = &trace.diagnosis;
            assert!(KINDS.iter().any(|kind| kind.name() == name), "{name}");
        }
    }
}
