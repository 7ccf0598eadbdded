//! Following one client connection, whichever library made it.

use std::collections::VecDeque;
use std::time::Duration;

use zoobreak_formats::client::{ConnectRequest, ConnectResponse, ReplyHeader, opcode};
use zoobreak_formats::jute::{MAX_LENGTH, Reader, split_frame};
use zoobreak_formats::{DecodeError, Jute};
use zoobreak_history::SessionId;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Said {
    /// With the timeout that was granted.
    Welcome(Duration),
    Expired,
    /// The client closes its session.
    Goodbye,
    /// The reply to a write that took effect, such as `create /jobs/7`.
    Applied(String),
}

#[derive(Default)]
pub(crate) struct Dialogue {
    pub session: SessionId,
    /// From the server, and from the client.
    sides: [Side; 2],
    /// Those not yet answered, with their xids.
    writes: VecDeque<(i32, i32, String)>,
}

#[derive(Default)]
struct Side {
    unread: Vec<u8>,
    has_greeted: bool,
    /// It is no session, but a four-letter command, say.
    is_foreign: bool,
}

impl Dialogue {
    /// Each message comes with where it starts in `bytes`, or 0 if it started before them.
    pub(crate) fn push(&mut self, from_client: bool, bytes: &[u8]) -> Vec<(usize, Said)> {
        let mut side = std::mem::take(&mut self.sides[usize::from(from_client)]);
        let (before, mut start, mut found) = (side.unread.len(), 0, Vec::new());
        side.unread.extend_from_slice(bytes);
        while !side.is_foreign {
            match split_frame(&side.unread[start..], MAX_LENGTH) {
                Ok((payload, size)) => {
                    let is_greeting = !std::mem::replace(&mut side.has_greeted, true);
                    let said = match (from_client, is_greeting) {
                        (true, true) => self.hello(payload),
                        (false, true) => self.welcome(payload),
                        (true, false) => self.request(payload),
                        (false, false) => self.reply(payload),
                    };
                    found.extend(said.map(|said| (start.saturating_sub(before), said)));
                    start += size;
                }
                Err(DecodeError::Incomplete) => break,
                Err(_) => side.is_foreign = true,
            }
        }
        let read = if side.is_foreign {
            side.unread.len()
        } else {
            start
        };
        side.unread.drain(..read);
        self.sides[usize::from(from_client)] = side;
        found
    }

    fn hello(&mut self, payload: &[u8]) -> Option<Said> {
        self.session = ConnectRequest::from_bytes(payload).ok()?.session;
        None
    }

    fn welcome(&mut self, payload: &[u8]) -> Option<Said> {
        let response = ConnectResponse::from_bytes(payload).ok()?;
        if response.timeout_ms <= 0 {
            return Some(Said::Expired);
        }
        self.session = response.session;
        let timeout = Duration::from_millis(response.timeout_ms as u64);
        Some(Said::Welcome(timeout))
    }

    fn request(&mut self, payload: &[u8]) -> Option<Said> {
        use opcode::*;
        let mut reader = Reader::new(payload);
        let (xid, code): (i32, i32) = reader.read().ok()?;
        let mut about = |verb| Some(format!("{verb} {:?}", reader.read::<String>().ok()?));
        let write = match code {
            CLOSE_SESSION => return Some(Said::Goodbye),
            CREATE | CREATE2 | CREATE_CONTAINER | CREATE_TTL => about("the create of")?,
            DELETE => about("the delete of")?,
            SET_DATA => about("the set of")?,
            MULTI => "a multi".into(),
            _ => return None,
        };
        self.writes.push_back((xid, code, write));
        None
    }

    fn reply(&mut self, payload: &[u8]) -> Option<Said> {
        let mut reader = Reader::new(payload);
        let header: ReplyHeader = reader.read().ok()?;
        let (_, code, write) = self.writes.pop_front_if(|(xid, ..)| *xid == header.xid)?;
        // The header of a multi that failed may show no error, and its first entry does.
        let is_undone = code == opcode::MULTI && reader.read::<i32>().ok()? == opcode::ERROR;
        (header.error().is_none() && !is_undone).then_some(Said::Applied(write))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUESTS: &[u8] = include_bytes!("../../../formats/tests/recorded/client-requests.bin");
    const REPLIES: &[u8] = include_bytes!("../../../formats/tests/recorded/client-replies.bin");

    #[test]
    fn a_recorded_session_reads_the_same_however_it_is_cut() {
        let follow = |size: usize| {
            let mut dialogue = Dialogue::default();
            let pieces = (REQUESTS.chunks(size).map(|piece| (true, piece)))
                .chain(REPLIES.chunks(size).map(|piece| (false, piece)));
            let said = pieces.flat_map(|(from_client, piece)| dialogue.push(from_client, piece));
            Vec::from_iter(said.map(|(_, said)| said))
        };
        let whole = follow(1 << 20);
        assert!(whole.iter().any(|said| matches!(said, Said::Welcome(_))));
        assert!(whole.iter().any(|said| matches!(said, Said::Applied(_))));
        (1..40).for_each(|size| assert_eq!(follow(size), whole));
    }

    #[test]
    fn a_four_letter_command_is_no_session() {
        let mut dialogue = Dialogue::default();
        assert_eq!(dialogue.push(true, b"srvr"), []);
        assert_eq!(dialogue.push(false, b"Zookeeper version: 3.9.6"), []);
        assert!(dialogue.sides.iter().all(|side| side.unread.is_empty()));
    }
}
