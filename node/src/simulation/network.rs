//! Connections that keep their order and, like TCP, hold their data through a partition.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use zoobreak_formats::election::Notification;
use zoobreak_formats::quorum::{Packet, PacketKind};

use crate::messages::{Effect, Input, Link, LinkEvent};
use crate::units::Sid;

/// One direction of a connection. Votes travel on number 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wire {
    pub(super) to: Sid,
    from: Sid,
    number: u64,
}

impl Wire {
    fn reversed(self) -> Self {
        Self {
            from: self.to,
            to: self.from,
            ..self
        }
    }
}

enum Message {
    Vote(Notification),
    Syn,
    Event(LinkEvent),
}

#[derive(Default)]
pub(super) struct Network {
    /// Directed pairs of nodes.
    pub(super) cut: BTreeSet<(Sid, Sid)>,
    /// Votes and packets other than pings, as they were sent.
    pub(super) trace: Option<Vec<String>>,
    pub(super) kinds_sent: BTreeSet<PacketKind>,
    in_flight: BTreeMap<Wire, VecDeque<Message>>,
    /// Each open end of a quorum connection, and the wire that it sends on.
    ends: BTreeMap<(Sid, Link), Wire>,
    listening: BTreeSet<Sid>,
    last_votes: BTreeMap<Wire, Notification>,
    connections: u64,
}

impl Network {
    pub(super) fn send(&mut self, from: Sid, effect: Effect) {
        match effect {
            Effect::Vote(to, vote) => {
                let Notification {
                    state,
                    leader,
                    zxid,
                    round,
                    peer_epoch,
                    ..
                } = vote;
                self.record(|| format!("{from}->{to} {state} for {leader}: round {round}, epoch {peer_epoch}, zxid {zxid:#x}"));
                let wire = Wire {
                    from,
                    to,
                    number: 0,
                };
                self.last_votes.insert(wire, vote.clone());
                self.push(wire, Message::Vote(vote));
            }
            Effect::Listen(true) => self.listening.extend([from]),
            Effect::Listen(false) => self.listening.retain(|sid| *sid != from),
            Effect::Dial(link, to) => {
                self.connections += 1;
                let wire = Wire {
                    from,
                    to,
                    number: self.connections,
                };
                self.ends.insert((from, link), wire);
                self.push(wire, Message::Syn);
            }
            Effect::Send(link, packet) => self.transmit(
                from,
                link,
                (packet.kind, packet.zxid),
                LinkEvent::Packet(packet),
            ),
            Effect::SendSnap(link, zxid, snapshot) => self.transmit(
                from,
                link,
                (PacketKind::Snap, zxid),
                LinkEvent::Snap(zxid, snapshot),
            ),
            Effect::Close(link) => {
                if let Some(wire) = self.ends.remove(&(from, link)) {
                    self.push(wire, Message::Event(LinkEvent::Closed));
                }
            }
            other => unreachable!("{other:?} is not for the network"),
        }
    }

    fn transmit(
        &mut self,
        from: Sid,
        link: Link,
        (kind, zxid): (PacketKind, i64),
        event: LinkEvent,
    ) {
        let Some(&wire) = self.ends.get(&(from, link)) else {
            return;
        };
        self.kinds_sent.insert(kind);
        if !matches!(
            event,
            LinkEvent::Packet(Packet {
                kind: PacketKind::Ping,
                ..
            })
        ) {
            let zxid = if zxid < 0 {
                String::new()
            } else {
                format!(" {zxid:#x}")
            };
            self.record(|| format!("{from}->{} {kind}{zxid}", wire.to));
        }
        self.push(wire, Message::Event(event));
    }

    fn record(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace.push(line());
        }
    }

    fn push(&mut self, wire: Wire, message: Message) {
        self.in_flight.entry(wire).or_default().push_back(message);
    }

    pub(super) fn busy_wires(&mut self) -> Vec<Wire> {
        self.in_flight.retain(|_, messages| !messages.is_empty());
        self.in_flight
            .keys()
            .copied()
            .filter(|wire| !self.cut.contains(&(wire.from, wire.to)))
            .collect()
    }

    pub(super) fn receive(&mut self, wire: Wire) -> Option<Input> {
        let back = wire.reversed();
        match self.in_flight.get_mut(&wire)?.pop_front()? {
            Message::Vote(vote) => Some(Input::Vote(wire.from, vote)),
            Message::Syn if self.listening.contains(&wire.to) => {
                let link = Link::Accepted(wire.number);
                self.ends.insert((wire.to, link), back);
                self.push(back, Message::Event(LinkEvent::Opened));
                Some(Input::Link(link, LinkEvent::Opened))
            }
            Message::Syn => {
                self.push(back, Message::Event(LinkEvent::Closed));
                None
            }
            Message::Event(event) => {
                match self.ends.iter().find(|(_, sends_on)| **sends_on == back) {
                    Some((&(_, link), _)) => Some(Input::Link(link, event)),
                    None => self.receive(wire),
                }
            }
        }
    }

    /// Breaks every connection between two nodes, losing what is on its way.
    pub(super) fn reset(&mut self, a: Sid, b: Sid) {
        let between = |wire: &Wire| [(a, b), (b, a)].contains(&(wire.from, wire.to));
        self.in_flight.retain(|wire, _| {
            !between(wire)
                || wire.number != 0 && !self.ends.values().any(|end| *end == wire.reversed())
        });
        let ends: Vec<Wire> = self.ends.values().copied().filter(between).collect();
        for wire in ends {
            self.push(wire.reversed(), Message::Event(LinkEvent::Closed));
        }
    }

    pub(super) fn crash(&mut self, sid: Sid) {
        self.listening.remove(&sid);
        self.last_votes.retain(|wire, _| wire.from != sid);
        let links: Vec<Link> = self
            .ends
            .keys()
            .filter(|(owner, _)| *owner == sid)
            .map(|(_, link)| *link)
            .collect();
        links
            .into_iter()
            .for_each(|link| self.send(sid, Effect::Close(link)));
    }

    /// What a node that starts gets from each peer: only its last vote, however stale.
    pub(super) fn repeat_last_votes(&mut self, sid: Sid) {
        for (wire, vote) in self.last_votes.iter().filter(|(wire, _)| wire.to == sid) {
            self.in_flight
                .insert(*wire, [Message::Vote(vote.clone())].into());
        }
    }
}
