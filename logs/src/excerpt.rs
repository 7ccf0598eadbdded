//! The lines of a run's node logs that lead up to a violation.

use std::collections::VecDeque;

use zoobreak_checkers::Witness;
use zoobreak_checkers::diagnoses::Quote;
use zoobreak_formats::log_lines::Message;
use zoobreak_history::{Micros, NodeId, RunFolder};

use crate::cursor::{Cursor, Item};
use crate::survey::Log;

const LINES_PER_NODE: usize = 4;
/// How exactly the run's start is known.
const SLACK_MICROS: Micros = 1_000_000;

/// The last few starts, syncs and errors of the witness's nodes. `started` is the run's time 0,
/// since 1970. A log that cannot be read only leaves the report without its lines.
pub fn excerpts(folder: &RunFolder, started: Micros, witness: &Witness) -> Vec<Quote> {
    let until = witness
        .at
        .map_or(Micros::MAX, |at| started + at + SLACK_MICROS);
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
    let mut quotes: Vec<Quote> = witness.nodes.iter().filter_map(of_node).flatten().collect();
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
