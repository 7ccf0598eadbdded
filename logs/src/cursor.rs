//! One node's messages in one file.

use std::collections::BTreeMap;
use std::sync::Arc;

use zoobreak_checkers::diagnoses::Quote;
use zoobreak_formats::log_lines::{Body, Line, Message, MessageReader};
use zoobreak_history::{Micros, NodeId};

use crate::lines::Lines;
use crate::survey::{Log, writer};
use crate::{FileSummary, LogError};

const MAX_QUOTE_BYTES: usize = 600;

#[derive(Clone, Copy)]
pub(crate) enum Item {
    Message(Message),
    /// Its last line before a restart, or in the file.
    Silence,
    /// A node that the survey did not know of writes here too.
    OtherNode,
}

pub(crate) struct Cursor<'l> {
    log: &'l Log,
    pub(crate) node: NodeId,
    name: Arc<str>,
    lines: Lines,
    reader: MessageReader,
    /// By source, the node that wrote its last line.
    writers: BTreeMap<Vec<u8>, NodeId>,
    /// The time of the last entry, which never goes back.
    pub(crate) at: Micros,
    /// The last entry and its number, if its exception is awaited.
    entry: Option<(Vec<u8>, u64)>,
    /// Follows the silence before it.
    restart: Option<(Micros, Message)>,
    pub(crate) has_ended: bool,
    pub(crate) summary: FileSummary,
}

pub(crate) fn shifted(micros: i64, offset: i64) -> Micros {
    micros.saturating_add(offset).max(0).cast_unsigned()
}

pub(crate) fn quotable(line: &[u8]) -> String {
    let line = line.trim_ascii();
    let text = String::from_utf8_lossy(&line[..line.len().min(MAX_QUOTE_BYTES)]);
    // A terminal would obey an escape sequence.
    match text.contains(char::is_control) {
        true => text.replace(char::is_control, " "),
        false => text.into_owned(),
    }
}

impl<'l> Cursor<'l> {
    pub(crate) fn open(log: &'l Log, node: NodeId) -> Result<Self, LogError> {
        Ok(Self {
            log,
            node,
            name: log.path.to_string_lossy().into(),
            lines: Lines::open(&log.path)?,
            reader: MessageReader::default(),
            writers: log.ids.clone(),
            at: 0,
            entry: None,
            restart: None,
            has_ended: false,
            summary: FileSummary::default(),
        })
    }

    /// The next item, whose time is then `at`.
    pub(crate) fn next(&mut self) -> Result<Option<Item>, LogError> {
        if let Some((at, message)) = self.restart.take() {
            self.at = at;
            return Ok(Some(Item::Message(message)));
        }
        while self.lines.advance()? {
            if let Some(item) = self.read_line() {
                return Ok(Some(item));
            }
        }
        self.summary.lines = self.lines.number;
        let is_first_end = !std::mem::replace(&mut self.has_ended, true);
        Ok((is_first_end && self.at > 0).then_some(Item::Silence))
    }

    /// The line of the last item.
    pub(crate) fn quote(&self) -> Quote {
        let last = quotable(&self.lines.line);
        let (text, line) = match &self.entry {
            Some((entry, number)) => (format!("{}\n{last}", quotable(entry)), *number),
            None => (last, self.lines.number),
        };
        Quote {
            at: self.at,
            node: self.node,
            file: self.name.clone(),
            line,
            text,
        }
    }

    fn read_line(&mut self) -> Option<Item> {
        let Line { source, body } = Line::split(&self.lines.line);
        let is_mine = |writers: &BTreeMap<Vec<u8>, NodeId>| {
            self.log.is_assigned || writers.get(source) == Some(&self.node)
        };
        match body {
            Body::Filler => None,
            Body::Unknown => {
                self.summary.not_understood += 1;
                self.summary
                    .first_not_understood
                    .get_or_insert(self.lines.number);
                None
            }
            Body::Exception(text) if is_mine(&self.writers) => {
                self.reader.exception(text).map(Item::Message)
            }
            Body::Exception(_) => None,
            Body::Entry {
                micros,
                myid,
                message,
            } => {
                let mut reader = MessageReader::default();
                let message = reader.entry(message);
                if let Some(id) = writer(myid, message).filter(|_| !self.log.is_assigned) {
                    match self.writers.get_mut(source) {
                        Some(writer) if self.log.nodes.contains(&id) => *writer = id,
                        _ => return Some(Item::OtherNode),
                    }
                }
                if !is_mine(&self.writers) {
                    return None;
                }
                self.entry = (reader.awaits_exception())
                    .then(|| (self.lines.line.clone(), self.lines.number));
                self.reader = reader;
                let at = shifted(micros, self.log.offset).max(self.at);
                if let Some(start @ Message::Starting { .. }) = message.filter(|_| self.at > 0) {
                    self.restart = Some((at, start));
                    return Some(Item::Silence);
                }
                self.at = at;
                message.map(Item::Message)
            }
        }
    }
}
