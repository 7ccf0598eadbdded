//! All nodes' messages in order of time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use zoobreak_history::{Micros, NodeId};

use crate::diagnoses::Explanation;
use crate::logs::cursor::{Cursor, Item, lacks_date, shifted};
use crate::logs::meaning::Interpreter;
use crate::logs::survey::Log;
use crate::logs::{FileSummary, LogError};

pub(crate) enum Pass {
    Done(Box<Explanation>, Vec<FileSummary>),
    /// The log with this index holds more nodes than its survey found.
    OtherNodeIn(usize),
}

struct Stream<'l> {
    log: usize,
    node: NodeId,
    /// Opened only when its time comes, since rotated files may be many.
    open: Option<(Box<Cursor<'l>>, Item)>,
}

pub(crate) fn read(logs: &[Log]) -> Result<Pass, LogError> {
    let mut streams = Vec::new();
    let mut queue = BinaryHeap::new();
    // By node, the first time and the index of each of its files that has not ended.
    let mut files_left: BTreeMap<NodeId, BTreeSet<(Micros, usize)>> = BTreeMap::new();
    for (index, log) in logs.iter().enumerate() {
        for &node in &log.nodes {
            let first = shifted(log.first, log.offset);
            queue.push(Reverse((first, first, streams.len())));
            streams.push(Stream {
                log: index,
                node,
                open: None,
            });
            files_left.entry(node).or_default().insert((first, index));
        }
    }
    let unnamed = logs.iter().flat_map(|log| {
        let sources = log.unnamed_sources.iter().map(|(_, node)| node);
        log.nodes.iter().filter(|_| log.is_unnamed).chain(sources)
    });
    let logged = files_left.keys().copied().collect();
    let mut interpreter = Interpreter::new(logged, unnamed.copied().collect());
    let mut summaries = vec![FileSummary::default(); logs.len()];
    let start = queue.peek().map_or(0, |Reverse((at, ..))| *at);
    let mut end: Micros = start;
    // Of two lines in one millisecond, that of the older file comes first.
    while let Some(Reverse((at, age, index))) = queue.pop() {
        let stream = &mut streams[index];
        let log = &logs[stream.log];
        end = end.max(at);
        // The same process writes the next file.
        let goes_on = |files: &BTreeSet<(Micros, usize)>| {
            let next = files.iter().find(|(_, other)| *other != stream.log);
            next.is_some_and(|(_, next)| !logs[*next].begins_with_a_start)
        };
        let mut cursor = match stream.open.take() {
            None => Box::new(Cursor::open(log, stream.node)?),
            Some((cursor, item)) => {
                match item {
                    Item::Message(message) => interpreter.read(message, &cursor),
                    Item::Trouble(trouble) => interpreter.trouble(trouble, &cursor),
                    Item::Silence if cursor.has_ended && goes_on(&files_left[&stream.node]) => {}
                    Item::Silence => interpreter.silence(&cursor),
                    Item::OtherNode => return Ok(Pass::OtherNodeIn(stream.log)),
                }
                cursor
            }
        };
        if let Some(item) = cursor.next()? {
            queue.push(Reverse((cursor.at, age, index)));
            stream.open = Some((cursor, item));
        } else {
            files_left
                .entry(stream.node)
                .or_default()
                .remove(&(age, stream.log));
            summaries[stream.log] = FileSummary {
                path: log.path.clone(),
                nodes: log.nodes.iter().copied().collect(),
                is_unnamed: log.is_unnamed,
                unnamed_sources: log.unnamed_sources.clone(),
                lacks_dates: lacks_date(log.first),
                ..cursor.summary
            };
        }
    }
    let explanation = interpreter.finish(start..end);
    Ok(Pass::Done(Box::new(explanation), summaries))
}
