use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::time::{Duration, Instant};

use super::fabric::{Fabric, Ports};
use super::frame::{self, Endpoint, Segment};
use crate::{Effect, Flow, Gate, Host, Links, Plan, Release, Rule, Shaping, Traffic};

const DIALLER: Endpoint = Endpoint {
    octet: 1,
    port: 40000,
};
const LISTENER: Endpoint = Endpoint {
    octet: 2,
    port: 2888,
};
/// So that every test crosses the wrap of sequence numbers.
const FIRST: u32 = u32::MAX - 2;
const FLOW: Flow = Flow {
    connection: 0,
    from: 1,
    to: 2,
    port: 2888,
    from_dialler: true,
};

impl Ports for Sender<Vec<u8>> {
    fn send(&mut self, _to: Host, frame: &[u8]) {
        Sender::send(self, frame.to_vec()).unwrap();
    }
}

/// Holds once, before the first `!`.
struct HoldAtBang(bool);

impl Gate for HoldAtBang {
    fn is_armed(&self) -> bool {
        self.0
    }

    fn admit(&mut self, _flow: Flow, bytes: &[u8], _may_hold: bool) -> usize {
        let bang = bytes
            .iter()
            .position(|&byte| byte == b'!')
            .filter(|_| self.0);
        self.0 &= bang.is_none();
        bang.unwrap_or(bytes.len())
    }

    fn closed(&mut self, _flow: Flow) {}
}

struct Bench {
    fabric: Fabric<Sender<Vec<u8>>>,
    sent: Receiver<Vec<u8>>,
    tap: Receiver<Traffic>,
    now: Instant,
}

impl Bench {
    fn connected(gate: Option<Box<dyn Gate>>) -> Self {
        let ((ports, sent), (tap, tapped)) = (channel(), sync_channel(100));
        let plan = Plan {
            servers: 2,
            observed_ports: vec![2888],
            tap,
            gate,
            seed: 1,
        };
        let mut bench = Self {
            fabric: Fabric::new(plan, ports),
            sent,
            tap: tapped,
            now: Instant::now(),
        };
        bench.feed(frame::build(DIALLER, LISTENER, FIRST - 1, b"", |tcp| {
            tcp.syn()
        }));
        bench.feed(frame::build(LISTENER, DIALLER, 7, b"", |tcp| {
            tcp.syn().ack(FIRST)
        }));
        assert_eq!(bench.sent.try_iter().count(), 2);
        bench
    }

    fn feed(&mut self, frame: Vec<u8>) {
        self.fabric.handle_frame(&frame, self.now);
    }

    fn data(&mut self, offset: u32, text: &str) {
        let sequence = FIRST.wrapping_add(offset);
        self.feed(frame::build(
            DIALLER,
            LISTENER,
            sequence,
            text.as_bytes(),
            |tcp| tcp.ack(8),
        ));
    }

    fn rule(&mut self, effect: Effect) -> u64 {
        self.fabric.add_rule(Rule {
            links: Links {
                pairs: vec![(1, 2)],
                ports: vec![2888],
            },
            effect,
        })
    }

    fn payloads(&self) -> Vec<String> {
        let text =
            |frame: Vec<u8>| String::from_utf8(Segment::parse(&frame).unwrap().payload.to_vec());
        self.sent
            .try_iter()
            .map(|frame| text(frame).unwrap())
            .collect()
    }

    fn stream(&self) -> String {
        let data = self.tap.try_iter().flat_map(|traffic| match traffic {
            Traffic::Data { bytes, .. } => bytes,
            _ => Vec::new(),
        });
        String::from_utf8(data.collect()).unwrap()
    }
}

#[test]
fn the_tap_gets_each_byte_once_and_in_order() {
    let mut bench = Bench::connected(None);
    for (offset, text) in [
        (0, "ab"),
        (6, "gh"),
        (4, "efg"),
        (0, "abc"),
        (3, "de"),
        (0, "ab"),
    ] {
        bench.data(offset, text);
    }
    assert_eq!(bench.payloads().len(), 6);
    assert_eq!(bench.stream(), "abcdefgh");
}

#[test]
fn a_drop_is_directed_counted_and_unseen() {
    let mut bench = Bench::connected(None);
    let rule = bench.rule(Effect::Drop);
    bench.data(0, "lost");
    bench.feed(frame::build(LISTENER, DIALLER, 8, b"back", |tcp| {
        tcp.ack(FIRST)
    }));
    assert_eq!(bench.payloads(), ["back"]);
    assert_eq!(bench.stream(), "back");
    assert_eq!(bench.fabric.rules.remove(rule), 1);
}

#[test]
fn connects_and_established_connections_are_dropped_apart() {
    let another = Endpoint {
        port: 40001,
        ..DIALLER
    };
    for (effect, passes) in [(Effect::DropConnects, "old"), (Effect::DropEstablished, "")] {
        let mut bench = Bench::connected(None);
        bench.rule(effect);
        bench.data(0, "old");
        bench.feed(frame::build(another, LISTENER, 1, b"", |tcp| tcp.syn()));
        assert_eq!(bench.payloads(), [passes]);
    }
}

#[test]
fn a_delayed_frame_is_not_overtaken_after_the_heal() {
    let mut bench = Bench::connected(None);
    let delay = Duration::from_millis(50);
    let rule = bench.rule(Effect::Shape(Shaping {
        delay,
        ..Shaping::default()
    }));
    bench.data(0, "a");
    bench.fabric.rules.remove(rule);
    bench.data(1, "b");
    assert_eq!(
        bench.fabric.handle_timeout(bench.now),
        Some(bench.now + delay)
    );
    assert!(bench.payloads().is_empty());
    bench.fabric.handle_timeout(bench.now + delay);
    assert_eq!(bench.payloads(), ["a", "b"]);
}

#[test]
fn a_bandwidth_cap_spaces_frames_out() {
    let mut bench = Bench::connected(None);
    bench.rule(Effect::Shape(Shaping {
        bits_per_second: Some(80_000),
        ..Shaping::default()
    }));
    let kilobyte = "x".repeat(936);
    bench.data(0, &kilobyte);
    bench.data(936, &kilobyte);
    let second = bench
        .fabric
        .handle_timeout(bench.now + Duration::from_millis(150));
    assert_eq!(bench.payloads().len(), 1);
    assert_eq!(second, Some(bench.now + Duration::from_millis(200)));
}

#[test]
fn a_hold_falls_inside_a_segment_and_outlasts_retransmissions() {
    let mut bench = Bench::connected(Some(Box::new(HoldAtBang(true))));
    bench.data(0, "ab!c");
    bench.data(4, "de");
    bench.data(0, "ab!cde");
    assert_eq!(bench.payloads(), ["ab", "", "ab"]);
    assert_eq!(bench.stream(), "ab");
    bench.fabric.release(FLOW, Release::Deliver, bench.now);
    assert_eq!(bench.stream(), "!cde");
}

#[test]
fn bytes_past_a_hole_do_not_slip_by_an_armed_gate() {
    let mut bench = Bench::connected(Some(Box::new(HoldAtBang(true))));
    bench.data(2, "!c");
    bench.data(0, "ab");
    assert_eq!(bench.payloads(), ["", "ab"]);
}

#[test]
fn a_cut_resets_both_ends_at_the_byte_they_expect() {
    let mut bench = Bench::connected(Some(Box::new(HoldAtBang(true))));
    bench.data(0, "ab!c");
    bench.payloads();
    bench.fabric.release(FLOW, Release::Cut, bench.now);
    let resets = bench.sent.try_iter().map(|frame| {
        let segment = Segment::parse(&frame).unwrap();
        (
            segment.tcp.rst(),
            segment.to().host(),
            segment.tcp.sequence_number(),
        )
    });
    assert_eq!(
        resets.collect::<Vec<_>>(),
        [(true, 1, 8), (true, 2, FIRST + 2)]
    );
    assert_eq!(bench.stream(), "ab");
}
