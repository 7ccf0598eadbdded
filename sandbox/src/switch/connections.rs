//! Following TCP connections, and putting each direction's bytes back in order.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use super::frame::{Endpoint, Segment};
use crate::Flow;

/// Longer than TCP waits between two retransmissions.
const FORGET_CLOSED_AFTER: Duration = Duration::from_secs(130);

#[derive(Default)]
pub(super) struct Connections {
    /// By dialler and listener.
    open: HashMap<(Endpoint, Endpoint), Connection>,
    opened: u64,
}

pub(super) struct Connection {
    number: u64,
    pub dialler: Endpoint,
    pub listener: Endpoint,
    /// From the listener, and from the dialler. Each starts when its SYN is delivered.
    streams: [Option<Stream>; 2],
    first_sequence: u32,
    last_seen: Instant,
}

pub(super) struct Stream {
    /// The sequence number of the first byte that was not delivered in order.
    pub next: u32,
    delivered: u64,
    /// Payloads delivered past a hole, by their offset in the stream.
    early: BTreeMap<u64, Vec<u8>>,
    /// Where a FIN was delivered, perhaps past a hole.
    fin: Option<u32>,
    pub closed: bool,
    /// The frames that a gate keeps back.
    pub held: Option<Vec<Vec<u8>>>,
}

impl Connections {
    pub(super) fn opened(&self) -> u64 {
        self.opened
    }

    /// The segment's connection, which a SYN opens, and whether the dialler sent it.
    pub(super) fn find(
        &mut self,
        segment: &Segment,
        now: Instant,
    ) -> Option<(&mut Connection, bool)> {
        let (from, to) = (segment.from(), segment.to());
        let sequence = segment.tcp.sequence_number();
        let known = self.open.get(&(from, to));
        let from_dialler = known.is_some() || segment.opens_connection();
        if segment.opens_connection() && known.is_none_or(|old| old.first_sequence != sequence) {
            self.open_new(from, to, sequence, now);
        }
        let connection = self
            .open
            .get_mut(&if from_dialler { (from, to) } else { (to, from) })?;
        connection.last_seen = now;
        Some((connection, from_dialler))
    }

    fn open_new(
        &mut self,
        dialler: Endpoint,
        listener: Endpoint,
        first_sequence: u32,
        now: Instant,
    ) {
        if self.opened.is_multiple_of(1024) {
            self.open
                .retain(|_, old| old.is_established() || now - old.last_seen < FORGET_CLOSED_AFTER);
        }
        let (number, streams) = (self.opened, [None, None]);
        let connection = Connection {
            number,
            dialler,
            listener,
            streams,
            first_sequence,
            last_seen: now,
        };
        self.open.insert((dialler, listener), connection);
        self.opened += 1;
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Connection> {
        self.open.values_mut()
    }
}

impl Connection {
    pub(super) fn ends(&self, from_dialler: bool) -> (Endpoint, Endpoint) {
        if from_dialler {
            (self.dialler, self.listener)
        } else {
            (self.listener, self.dialler)
        }
    }

    pub(super) fn flow(&self, from_dialler: bool) -> Flow {
        let (from, to) = self.ends(from_dialler);
        Flow {
            connection: self.number,
            from: from.host(),
            to: to.host(),
            port: self.listener.port,
            from_dialler,
        }
    }

    pub(super) fn stream(&mut self, from_dialler: bool) -> Option<&mut Stream> {
        self.streams[usize::from(from_dialler)].as_mut()
    }

    pub(super) fn start_stream(&mut self, from_dialler: bool, syn_sequence: u32) {
        let fresh = Stream {
            next: syn_sequence.wrapping_add(1),
            delivered: 0,
            early: BTreeMap::new(),
            fin: None,
            closed: false,
            held: None,
        };
        let stream = self.streams[usize::from(from_dialler)].as_ref();
        // A listener answers a repeated SYN with a new sequence number if it forgot the first.
        if stream.is_none_or(|stream| stream.delivered == 0) {
            self.streams[usize::from(from_dialler)] = Some(fresh);
        }
    }

    pub(super) fn is_established(&self) -> bool {
        self.streams
            .iter()
            .all(|stream| stream.as_ref().is_some_and(|stream| !stream.closed))
    }
}

impl Stream {
    /// How far past `next` the segment starts: negative if it repeats delivered bytes.
    pub(super) fn lead(&self, segment: &Segment) -> i64 {
        (segment.tcp.sequence_number().wrapping_sub(self.next) as i32).into()
    }

    pub(super) fn advance(&mut self, bytes: usize) {
        self.next = self.next.wrapping_add(bytes as u32);
        self.delivered += bytes as u64;
    }

    pub(super) fn keep_early(&mut self, lead: i64, payload: &[u8]) {
        let kept = self.early.entry(self.delivered + lead as u64).or_default();
        if payload.len() > kept.len() {
            *kept = payload.to_vec();
        }
    }

    /// The next bytes that came early and now follow on.
    pub(super) fn take_early(&mut self) -> Option<Vec<u8>> {
        loop {
            let first = self
                .early
                .first_entry()
                .filter(|first| *first.key() <= self.delivered)?;
            let repeated = (self.delivered - first.key()) as usize;
            let mut payload = first.remove();
            if repeated < payload.len() {
                self.advance(payload.len() - repeated);
                return Some(payload.split_off(repeated));
            }
        }
    }

    /// Notes a delivered FIN, and returns whether the stream has just reached its end.
    pub(super) fn reaches_end(&mut self, segment: &Segment) -> bool {
        if segment.tcp.fin() {
            self.fin = Some(
                segment
                    .tcp
                    .sequence_number()
                    .wrapping_add(segment.payload.len() as u32),
            );
        }
        let reached = self.fin == Some(self.next);
        self.next = self.next.wrapping_add(reached.into());
        self.closed |= reached;
        reached
    }
}
