//! One event as a JSON object.

use std::borrow::Cow;

use serde::Deserialize;

use super::{BadLine, Event, Value};

#[derive(Deserialize)]
struct Object {
    process: Option<serde_json::Value>,
    #[serde(rename = "type")]
    kind: Option<String>,
    // A nemesis may have any value here.
    #[serde(default)]
    f: serde_json::Value,
    #[serde(default)]
    value: serde_json::Value,
}

/// An EDN map's first key is a keyword.
pub(super) fn starts_object(text: &str) -> bool {
    text.strip_prefix('{')
        .is_some_and(|fields| fields.trim_start().starts_with('"'))
}

/// The event at the start of `text`, which is on `line`, and its length in bytes.
pub(super) fn event(text: &str, line: u32) -> Result<(Event<'static>, usize), BadLine> {
    let mut objects = serde_json::Deserializer::from_str(text).into_iter::<Object>();
    let object = objects
        .next()
        .expect("the text starts with a brace")
        .map_err(|error| explain(&error, line))?;
    let event = Event {
        line,
        process: object.process.map(Value::from),
        kind: object.kind.map(Cow::Owned),
        f: match object.f {
            serde_json::Value::String(name) => Some(name.into()),
            _ => None,
        },
        value: object.value.into(),
    };
    Ok((event, objects.byte_offset()))
}

fn explain(error: &serde_json::Error, first_line: u32) -> BadLine {
    if error.is_eof() {
        return BadLine::new(first_line, "the file is cut short inside this event");
    }
    // serde_json counts from the start of the object, which would mislead.
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    let line = first_line + error.line().saturating_sub(1) as u32;
    BadLine::new(line, format!("bad JSON: {cause}"))
}
