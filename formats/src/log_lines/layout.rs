//! The parts of a line: a collector's prefix, the time, the header and the message.

use memchr::{memchr, memchr2_iter};

use super::timestamp;

const LEVELS: [&[u8]; 6] = [
    b"INFO ", b"WARN ", b"ERROR ", b"DEBUG ", b"TRACE ", b"FATAL ",
];
const FRAME_STARTS: [&[u8]; 5] = [b"at ", b"#011", b"... ", b"Caused by: ", b"Suppressed: "];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// The container or host that a collector's prefix names, else empty.
    pub source: &'a [u8],
    pub body: Body<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body<'a> {
    Entry {
        /// Microseconds since 1970, as if a time without a zone were UTC.
        micros: i64,
        myid: Option<i64>,
        message: &'a [u8],
    },
    /// The first line of a stack trace.
    Exception(&'a [u8]),
    /// The rest of a stack trace, or an empty line.
    Filler,
    Unknown,
}

impl<'a> Line<'a> {
    pub fn split(line: &'a [u8]) -> Self {
        let line = line.trim_ascii();
        match body(line) {
            Body::Unknown => {
                let (source, rest) = strip_prefix(line);
                let body = body(rest.trim_ascii_start());
                let source = if body == Body::Unknown { &[] } else { source };
                Self { source, body }
            }
            body => Self { source: &[], body },
        }
    }
}

fn body(text: &[u8]) -> Body<'_> {
    if let Some(entry) = entry(text) {
        return entry;
    }
    if text.is_empty() || FRAME_STARTS.iter().any(|start| text.starts_with(start)) {
        return Body::Filler;
    }
    let (first, _) = word(text);
    let class = first.strip_suffix(b":").unwrap_or(first);
    if class.ends_with(b"Exception") || class.ends_with(b"Error") {
        return Body::Exception(text);
    }
    Body::Unknown
}

/// The layouts differ only in the order of the header's parts: `[myid:1]`, `-`, the level and
/// `[thread]`.
fn entry(text: &[u8]) -> Option<Body<'_>> {
    let (micros, mut rest) = time(text)?;
    let mut myid = None;
    let mut thread = None;
    let rest = loop {
        rest = rest.trim_ascii_start();
        if let Some(level) = LEVELS.iter().find(|level| rest.starts_with(level)) {
            break rest[level.len()..].trim_ascii_start();
        } else if let Some(after) = rest.strip_prefix(b"- ") {
            rest = after;
        } else {
            // Two times in a row are a collector's and the server's.
            let (inside, after) = bracket(rest).filter(|_| time(rest).is_none())?;
            match inside.strip_prefix(b"myid:") {
                Some(id) => myid = leading_number(id),
                None => thread = Some(inside),
            }
            rest = after;
        }
    };
    let origin = bracket(rest).or_else(|| thread.map(|_| word(rest)));
    let message = origin.and_then(|(_, after)| after.trim_ascii_start().strip_prefix(b"- "));
    Some(Body::Entry {
        micros,
        myid: myid.or_else(|| id_in_thread(thread.or(origin.map(|(inside, _)| inside))?)),
        message: message.unwrap_or(rest),
    })
}

/// Such as `QuorumPeer[myid=2]` or `WorkerReceiver[myid=2]`.
fn id_in_thread(name: &[u8]) -> Option<i64> {
    leading_number(name[memchr(b'[', name)?..].strip_prefix(b"[myid=")?)
}

fn leading_number(text: &[u8]) -> Option<i64> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&text[..length]).ok()?.parse().ok()
}

fn time(text: &[u8]) -> Option<(i64, &[u8])> {
    match text.strip_prefix(b"[") {
        Some(inside) => {
            let (micros, rest) = timestamp::read(inside)?;
            Some((micros, rest.strip_prefix(b"]")?))
        }
        None => timestamp::read(text),
    }
}

/// What is inside a leading bracket, and what follows it. Thread names hold brackets too.
fn bracket(text: &[u8]) -> Option<(&[u8], &[u8])> {
    text.strip_prefix(b"[")?;
    let mut depth = 0;
    let end = memchr2_iter(b'[', b']', text).find(|&at| {
        depth += if text[at] == b'[' { 1 } else { -1 };
        depth == 0
    })?;
    Some((&text[1..end], &text[end + 1..]))
}

fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = text.split_at(memchr(b' ', text).unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// Takes off what `docker compose logs`, `kubectl logs`, a container runtime or journald put first.
fn strip_prefix(line: &[u8]) -> (&[u8], &[u8]) {
    let (first, rest) = word(line);
    let (source, rest) = match rest.strip_prefix(b"|") {
        Some(rest) => (first, rest.trim_ascii_start()),
        None if first.starts_with(b"[pod/") => (first, rest),
        None => (&[][..], line),
    };
    let (rest, may_be_journal) = match timestamp::read(rest) {
        Some((_, after))
            if source.is_empty() || rest[10] == b'T' && body(rest) == Body::Unknown =>
        {
            (after.trim_ascii_start(), true)
        }
        _ if is_syslog_time(rest) => (word(&rest[7..]).1, true),
        _ => (rest, false),
    };
    let (host, after_host) = word(rest);
    let (program, message) = word(after_host);
    let from_runtime = matches!((host, program), (b"stdout" | b"stderr", b"F"));
    if from_runtime {
        (source, message)
    } else if may_be_journal && program.ends_with(b":") && body(rest) == Body::Unknown {
        let name = memchr(b'[', program).unwrap_or(program.len());
        (&rest[..rest.len() - after_host.len() + name], message)
    } else {
        (source, rest)
    }
}

/// Such as `Mar  1 09:30:12`.
fn is_syslog_time(text: &[u8]) -> bool {
    matches!(
        text,
        [_, _, _, b' ', _, _, b' ', _, _, b':', _, _, b':', ..]
    )
}
