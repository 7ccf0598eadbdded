//! The lines that Jepsen logs for each event, among any others, and its `history.txt`.

use super::pairing::is_nemesis;
use super::{BadLine, Event, Pairing, Value, edn};

pub(super) fn read(text: &str, pairing: &mut Pairing) -> Result<(), BadLine> {
    let mut any = false;
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let start = event_start(line);
        any |= start.is_some();
        if any && may_be_cut(line, start.is_some()) {
            let cause = "the last line has no line end, so the file may be cut short; \
                         if it is whole, add one";
            return Err(BadLine::new(number, cause));
        }
        if let Some(fields) = start {
            pairing.add(event(fields, number)?)?;
        }
    }
    Ok(())
}

/// Nothing else tells a read of 1 from the first half of a read of 12.
fn may_be_cut(line: &str, is_event: bool) -> bool {
    let whole_value = is_event && (line.ends_with(']') || line.ends_with("nil"));
    !line.ends_with('\n') && !line.trim().is_empty() && !whole_value
}

/// An event is a process and a keyword, at the start of the line or after the logger's name.
fn event_start(line: &str) -> Option<&str> {
    let message = ["jepsen.util", "jepsen.print"]
        .iter()
        .find_map(|logger| line.split_once(logger))
        .map_or(line, |(_, message)| without_separator(message))
        .trim_start();
    let (process, rest) = word(message);
    let is_process = process.parse::<u64>().is_ok() || process.trim_start_matches(':') == "nemesis";
    let has_type = [":invoke", ":ok", ":fail", ":info"].contains(&word(rest).0);
    (is_process && rest.starts_with(':') || process.starts_with(':') && has_type).then_some(message)
}

/// A colon right before a letter is no separator, but the start of a keyword.
fn without_separator(message: &str) -> &str {
    let bare = message.trim_start_matches([':', ' ', '-']);
    let separator = &message[..message.len() - bare.len()];
    match separator.strip_suffix(':') {
        Some(before) if bare.starts_with(char::is_alphabetic) => &message[before.len()..],
        _ => bare,
    }
}

fn event(fields: &str, line: u32) -> Result<Event<'_>, BadLine> {
    let (process, rest) = word(fields);
    let (kind, rest) = word(rest);
    let (f, rest) = word(rest);
    let process = process
        .parse()
        .map_or_else(|_| Value::Atom(process.into()), Value::Int);
    // What a named process reports is often prose.
    let is_report = is_nemesis(&process) || kind == ":info" && matches!(process, Value::Atom(_));
    let value = if is_report {
        Value::Nil
    } else if rest.is_empty() {
        let cause = "the event is cut short before its value";
        return Err(BadLine::new(line, cause));
    } else {
        // An error may follow the value.
        edn::Reader::new(rest, line).value()?
    };
    Ok(Event {
        line,
        process: Some(process),
        kind: Some(kind.into()),
        f: Some(f.into()),
        value,
    })
}

fn word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}
