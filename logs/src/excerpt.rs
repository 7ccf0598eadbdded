//! The lines of a run's node logs that lead up to a violation.

use std::collections::VecDeque;

use jiff::Timestamp;
use zoobreak_checkers::Witness;
use zoobreak_checkers::diagnoses::Quote;
use zoobreak_formats::log_lines::Message;
use zoobreak_history::{Micros, NodeId, RunFolder, RunInfo};

use crate::cursor::{Cursor, Item, shifted};
use crate::survey::Log;

const LINES_PER_NODE: usize = 3;
/// How exactly the run's start is known.
const SLACK_MICROS: Micros = 1_000_000;

/// The last few starts, syncs and errors of the witness's nodes, or of all if it names none. A log
/// that cannot be read only leaves the report without its lines.
pub fn excerpts(folder: &RunFolder, info: &RunInfo, witness: &Witness) -> Vec<Quote> {
    let started = info
        .started
        .parse()
        .map(|time: Timestamp| shifted(time.as_microsecond(), 0));
    let until = (started.ok().zip(witness.at)).map_or(Micros::MAX, |(started, at)| {
        started.saturating_add(at).saturating_add(SLACK_MICROS)
    });
    let nodes = info.nodes.iter().map(|node| &node.id);
    let nodes = nodes.filter(|node| witness.nodes.is_empty() || witness.nodes.contains(node));
    let of_node = |node: &NodeId| {
        let log = Log::of_node(folder.node_log_path(*node), *node);
        let mut cursor = Cursor::open(&log, *node).ok()?;
        let mut last = VecDeque::new();
        while let Some(item) = cursor.next().ok()?.filter(|_| cursor.at <= until) {
            if matches!(item, Item::Message(message) if changes_its_history(message)) {
                last.truncate(LINES_PER_NODE - 1);
                let file = format!("nodes/{node}/node.log").into();
                last.push_front(Quote {
                    file,
                    ..cursor.quote()
                });
            }
        }
        Some(last.into_iter().rev())
    };
    let mut quotes: Vec<Quote> = nodes.filter_map(of_node).flatten().collect();
    quotes.sort_by_key(|quote| quote.at);
    quotes
}

fn changes_its_history(message: Message) -> bool {
    matches!(
        message,
        Message::Starting { .. }
            | Message::Established { .. }
            | Message::Diff { .. }
            | Message::Trunc { .. }
            | Message::Snap { .. }
            | Message::EpochFilesRefused
    )
}
