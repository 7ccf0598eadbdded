//! What the switch does with each frame. No sockets and no clock.

use std::collections::BTreeMap;
use std::time::Instant;

use super::connections::{Connection, Connections, Stream};
use super::frame::{self, Segment};
use crate::rules::Rules;
use crate::tap::Tap;
use crate::{Flow, Host, Links, Plan, Release, Rule, RuleId};

/// Later frames of a held flow are dropped, and the sender repeats them after the release.
const MAX_HELD_FRAMES: usize = 256;

pub(super) trait Ports {
    fn send(&mut self, to: Host, frame: &[u8]);
}

pub(super) struct Fabric<P> {
    pub rules: Rules,
    connections: Connections,
    /// By due time and order of arrival.
    delayed: BTreeMap<(Instant, u64), Vec<u8>>,
    arrivals: u64,
    exit: Exit<P>,
}

/// Where frames leave, and who gets to see them.
struct Exit<P> {
    ports: P,
    tap: Tap,
}

impl<P: Ports> Fabric<P> {
    pub(super) fn new(plan: Plan, ports: P) -> Self {
        Self {
            rules: Rules::new(plan.seed),
            connections: Connections::default(),
            delayed: BTreeMap::new(),
            arrivals: 0,
            exit: Exit {
                ports,
                tap: Tap::new(plan),
            },
        }
    }

    pub(super) fn add_rule(&mut self, rule: Rule) -> RuleId {
        self.rules.add(rule, self.connections.opened())
    }

    pub(super) fn tap_overflowed(&self) -> bool {
        self.exit.tap.overflowed
    }

    pub(super) fn handle_frame(&mut self, frame: &[u8], now: Instant) {
        let Some(segment) = Segment::parse(frame) else {
            return;
        };
        if !segment.is_subject_to_faults() {
            return self.exit.ports.send(segment.to().host(), frame);
        }
        // A connection that we have forgotten was closed minutes ago.
        let Some((connection, from_dialler)) = self.connections.find(&segment, now) else {
            return;
        };
        let flow = connection.flow(from_dialler);
        if self.rules.drops(flow, segment.opens_connection()) {
            return;
        }
        match self.rules.due(flow, frame.len(), now) {
            Some(due) if due <= now => self.exit.deliver(connection, from_dialler, &segment),
            Some(due) => {
                self.arrivals += 1;
                self.delayed.insert((due, self.arrivals), frame.to_vec());
            }
            None => {}
        }
    }

    /// Delivers what is due, and returns when the next frame is. Call it before `handle_frame`.
    pub(super) fn handle_timeout(&mut self, now: Instant) -> Option<Instant> {
        loop {
            let first = self.delayed.first_entry()?;
            if first.key().0 > now {
                return Some(first.key().0);
            }
            let frame = first.remove();
            self.deliver_late(&frame, now);
        }
    }

    /// A partition that began while the frame waited stops it too.
    fn deliver_late(&mut self, frame: &[u8], now: Instant) {
        if let Some(segment) = Segment::parse(frame)
            && let Some((connection, from_dialler)) = self.connections.find(&segment, now)
            && !self
                .rules
                .drops(connection.flow(from_dialler), segment.opens_connection())
        {
            self.exit.deliver(connection, from_dialler, &segment);
        }
    }

    pub(super) fn reset(&mut self, links: &Links) -> u64 {
        let mut count = 0;
        for connection in self
            .connections
            .iter_mut()
            .filter(|open| open.is_established())
        {
            if links.carries(connection.flow(true)) || links.carries(connection.flow(false)) {
                self.exit.reset(connection);
                count += 1;
            }
        }
        count
    }

    pub(super) fn release(&mut self, flow: Flow, how: Release, now: Instant) {
        let found = self
            .connections
            .iter_mut()
            .find(|open| open.flow(flow.from_dialler) == flow);
        let Some(connection) = found else { return };
        if how == Release::Cut {
            return self.exit.reset(connection);
        }
        let held = connection
            .stream(flow.from_dialler)
            .and_then(|stream| stream.held.take());
        for frame in held.unwrap_or_default() {
            self.deliver_late(&frame, now);
        }
    }
}

impl<P: Ports> Exit<P> {
    fn deliver(&mut self, connection: &mut Connection, from_dialler: bool, segment: &Segment) {
        let flow = connection.flow(from_dialler);
        if segment.tcp.syn() {
            connection.start_stream(from_dialler, segment.tcp.sequence_number());
        }
        match connection.stream(from_dialler) {
            Some(stream) if !stream.closed && !segment.tcp.rst() && !segment.tcp.syn() => {
                self.deliver_data(flow, stream, segment);
            }
            _ => self.send(flow, segment.frame),
        }
        if segment.tcp.rst() {
            self.close(connection, from_dialler);
        }
    }

    fn deliver_data(&mut self, flow: Flow, stream: &mut Stream, segment: &Segment) {
        if segment.payload.is_empty() && !segment.tcp.fin() {
            return self.send(flow, segment.frame);
        }
        let lead = stream.lead(segment);
        let repeated = (-lead).clamp(0, segment.payload.len() as i64) as usize;
        let fresh = &segment.payload[repeated..];
        let admitted = match self.tap.gate(flow) {
            _ if stream.held.is_some() => 0,
            // The gate cannot judge bytes past a hole, so they must come again after it.
            Some(gate) if lead > 0 && gate.is_armed() => {
                return self.send(flow, &segment.cut_to(0));
            }
            Some(gate) if lead <= 0 => gate.admit(flow, fresh, true),
            _ => fresh.len(),
        };
        if admitted < fresh.len() || stream.held.is_some() {
            let held = stream.held.get_or_insert_default();
            if held.len() < MAX_HELD_FRAMES {
                held.push(segment.frame.to_vec());
            }
            // Even with no byte of it, the frame acknowledges the other direction.
            self.send(flow, &segment.cut_to(repeated + admitted));
            stream.advance(admitted);
            return self.tap.data(flow, &fresh[..admitted]);
        }
        self.send(flow, segment.frame);
        if lead > 0 {
            stream.keep_early(lead, fresh);
        } else {
            stream.advance(fresh.len());
            self.tap.data(flow, fresh);
        }
        while let Some(bytes) = stream.take_early() {
            if let Some(gate) = self.tap.gate(flow) {
                gate.admit(flow, &bytes, false);
            }
            self.tap.data(flow, &bytes);
        }
        if stream.reaches_end(segment) {
            self.tap.closed(flow);
        }
    }

    fn reset(&mut self, connection: &mut Connection) {
        for from_dialler in [false, true] {
            let (from, to) = connection.ends(from_dialler);
            let flow = connection.flow(from_dialler);
            if let Some(stream) = connection.stream(from_dialler) {
                self.send(flow, &frame::reset(from, to, stream.next));
            }
        }
        self.close(connection, false);
    }

    fn close(&mut self, connection: &mut Connection, by_dialler: bool) {
        for from_dialler in [by_dialler, !by_dialler] {
            if let Some(stream) = connection
                .stream(from_dialler)
                .filter(|stream| !stream.closed)
            {
                stream.closed = true;
                stream.held = None;
                self.tap.closed(connection.flow(from_dialler));
            }
        }
    }

    fn send(&mut self, flow: Flow, frame: &[u8]) {
        self.ports.send(flow.to, frame);
        self.tap
            .frame(flow, || frame::ethernet_part(frame).to_vec());
    }
}
