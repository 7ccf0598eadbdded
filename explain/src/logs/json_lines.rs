//! Lines of JSON, from Docker, a shipper or the server's own logger, turned back into text.

use jiff::Timestamp;
use serde_json::Value;

use crate::log_lines::{Body, Parts};

// Each part of an entry, as Docker, Logstash's encoders, ECS and log4j 2 name it.
const MESSAGE: &[&str] = &["/log", "/message", "/msg"];
const TIME: &[&str] = &["/@timestamp", "/timestamp", "/time"];
const LEVEL: &[&str] = &["/level", "/log.level", "/log/level", "/severity"];
const THREAD: &[&str] = &[
    "/thread_name",
    "/thread",
    "/threadName",
    "/process.thread.name",
];
const MYID: &[&str] = &["/myid", "/mdc/myid", "/contextMap/myid"];
const SOURCE: &[&str] = &[
    "/kubernetes/pod_name",
    "/source_host",
    "/host/name",
    "/host",
];
const TRACE: &[&str] = &[
    "/stack_trace",
    "/exception/stacktrace",
    "/error.stack_trace",
    "/exception",
];

/// The lines of text in a line of JSON, which may stand behind a collector's prefix.
pub(crate) fn unwrap(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (prefix, json) = line.split_at(memchr::memchr(b'{', line)?);
    // A server's own line may end with a client's JSON.
    if is_understood(prefix) {
        return None;
    }
    let json: Value = serde_json::from_slice(json).ok()?;
    let message = first(&json, MESSAGE)?;
    let header = header(&json).filter(|_| !is_entry(message));
    let text = format!("{}{message}", header.unwrap_or_default());
    let prefix = match first(&json, SOURCE) {
        Some(source) if prefix.is_empty() => format!("{source} | ").into_bytes(),
        _ => prefix.to_vec(),
    };
    let lines = text
        .lines()
        .chain(first(&json, TRACE).unwrap_or("").lines());
    Some(
        lines
            .map(|line| [&prefix, line.as_bytes()].concat())
            .collect(),
    )
}

fn is_understood(text: &[u8]) -> bool {
    matches!(
        Parts::of(text).body,
        Body::Entry { .. } | Body::Exception(_)
    )
}

fn is_entry(text: &str) -> bool {
    matches!(Parts::of(text.as_bytes()).body, Body::Entry { .. })
}

fn first<'j>(json: &'j Value, places: &[&str]) -> Option<&'j str> {
    places
        .iter()
        .find_map(|place| json.pointer(place)?.as_str())
}

/// In Apache's layout.
fn header(json: &Value) -> Option<String> {
    let level = first(json, LEVEL)?.to_uppercase();
    let time = match first(json, TIME) {
        Some(time) => time.to_owned(),
        None => (Timestamp::from_millisecond(json["timeMillis"].as_i64()?).ok()?).to_string(),
    };
    let [myid, thread] = [MYID, THREAD].map(|places| first(json, places).unwrap_or(""));
    Some(format!("{time} [myid:{myid}] - {level} [{thread}] - "))
}
