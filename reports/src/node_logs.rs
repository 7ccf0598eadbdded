//! The lines of the nodes' logs that the page links to, each among its neighbours.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use itertools::Itertools;
use zoobreak_history::NodeId;

use crate::Surroundings;

/// Before and after a line that is linked to.
const CONTEXT_LINES: u64 = 12;

#[derive(Template)]
#[template(path = "node_logs.html")]
pub(crate) struct NodeLogs {
    pub(crate) by_node: BTreeMap<NodeId, Vec<Line>>,
}

pub(crate) struct Line {
    number: u64,
    text: String,
    is_linked: bool,
    follows_a_gap: bool,
}

impl NodeLogs {
    pub(crate) fn new(
        surroundings: &dyn Surroundings,
        linked: impl Iterator<Item = (NodeId, u64)>,
    ) -> Self {
        let linked = linked.into_grouping_map().collect::<BTreeSet<u64>>();
        let of_node = |(node, linked): (NodeId, BTreeSet<u64>)| {
            let around = |line: &u64| {
                line.saturating_sub(CONTEXT_LINES).max(1)..=line.saturating_add(CONTEXT_LINES)
            };
            let texts = surroundings.lines(node, &linked.iter().flat_map(around).collect());
            let line = |(&number, text): (&u64, &String)| Line {
                number,
                text: text.clone(),
                is_linked: linked.contains(&number),
                follows_a_gap: number > 1 && !texts.contains_key(&(number - 1)),
            };
            (!texts.is_empty()).then(|| (node, texts.iter().map(line).collect()))
        };
        Self {
            by_node: linked.into_iter().filter_map(of_node).collect(),
        }
    }
}
