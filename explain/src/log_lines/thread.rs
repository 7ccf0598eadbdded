//! The server's id in the name of one of its threads.

use memchr::memchr;

/// Each is followed by the server's own id. The number of a `RecvWorker` or `SendWorker` is a peer's.
const NUMBERED: [&[u8]; 5] = [
    b"SyncThread:",
    b"CommitProcessor:",
    b"FollowerRequestProcessor:",
    b"ObserverRequestProcessor:",
    b"ProcessThread(sid:",
];

/// The messages that go on with a thread's name.
const NAMING: [&[u8]; 4] = [
    b"fsync-ing the write ahead log in ",
    b"Severe unrecoverable error, from thread : ",
    b"Exception occurred from thread ",
    b"Thread ",
];

/// From `QuorumPeer[myid=2]` or `SyncThread:2`.
pub(super) fn id(name: &[u8]) -> Option<i64> {
    match NUMBERED.iter().find_map(|start| name.strip_prefix(*start)) {
        // A standalone server numbers its threads 0, whatever its myid.
        Some(id) => number(id).filter(|id| *id != 0),
        None => number(name[memchr(b'[', name)?..].strip_prefix(b"[myid=")?),
    }
}

pub(super) fn id_in_message(message: &[u8]) -> Option<i64> {
    id(NAMING
        .iter()
        .find_map(|start| message.strip_prefix(*start))?)
}

/// The one that `text` starts with.
pub(super) fn number(text: &[u8]) -> Option<i64> {
    let mut digits = text.iter().take_while(|byte| byte.is_ascii_digit());
    let first = i64::from(digits.next()? - b'0');
    digits.try_fold(first, |value, digit| {
        value.checked_mul(10)?.checked_add((digit - b'0').into())
    })
}
