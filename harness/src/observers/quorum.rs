//! From quorum packets to events, thinned so that a history grows with the writes alone.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use zoobreak_faults::Message;
use zoobreak_formats::Jute;
use zoobreak_formats::client::opcode;
use zoobreak_formats::quorum::{Packet, PacketKind};
use zoobreak_formats::txn::{self, TxnHeader};
use zoobreak_history::{Epoch, Micros, NodeId, QuorumEvent, QuorumMessage, SyncKind, Txn, Zxid};
use zoobreak_sandbox::Flow;

use crate::settings::MASTER_PORT;

const ACK_EVERY: Micros = 100_000;
/// A link that lags by more than this many transactions has them recorded twice, which is harmless.
const REMEMBERED: usize = 4096;
const SUMMARY_CHARS: usize = 100;

#[derive(Default)]
pub(super) struct QuorumObserver {
    links: HashMap<u64, Link>,
    /// For each leader, its latest transactions that were recorded as proposed and as committed.
    recorded: HashMap<NodeId, BTreeMap<(Zxid, Message), Option<u64>>>,
}

#[derive(Default)]
struct Link {
    epoch: Epoch,
    /// Fingerprints of the proposals that await their commit.
    proposed: HashMap<Zxid, u64>,
    unrecorded_ack: Option<Zxid>,
    next_ack_at: Micros,
    half_closed: bool,
    /// From a TRUNC to NEWLEADER.
    is_rewinding: bool,
}

impl QuorumObserver {
    pub(super) fn packet(
        &mut self,
        flow: Flow,
        kind: Message,
        packet: &Packet,
        now: Micros,
    ) -> Option<QuorumEvent> {
        let link = self.links.entry(flow.connection).or_default();
        let zxid = Zxid(packet.zxid);
        if matches!(kind, Message::Trunc | Message::NewLeader) {
            link.is_rewinding = kind == Message::Trunc;
        }
        let message = match kind {
            Message::FollowerInfo => QuorumMessage::LearnerInfo {
                accepted_epoch: zxid.epoch(),
                observer: packet.kind == PacketKind::ObserverInfo,
            },
            Message::LeaderInfo => {
                link.epoch = zxid.epoch();
                QuorumMessage::LeaderInfo { epoch: link.epoch }
            }
            Message::AckEpoch => QuorumMessage::AckEpoch {
                current_epoch: packet.payload::<i32>().ok()?.into(),
                last_zxid: zxid,
            },
            Message::Diff => QuorumMessage::Sync {
                kind: SyncKind::Diff,
                zxid,
            },
            Message::Trunc => QuorumMessage::Sync {
                kind: SyncKind::Trunc,
                zxid,
            },
            Message::Snap => QuorumMessage::Sync {
                kind: SyncKind::Snap,
                zxid,
            },
            Message::NewLeader => QuorumMessage::NewLeader {
                epoch: zxid.epoch(),
            },
            Message::AckNewLeader => QuorumMessage::AckNewLeader {
                epoch: zxid.epoch(),
            },
            Message::UpToDate => QuorumMessage::UpToDate,
            Message::Proposal => {
                let header = packet.txn_header()?;
                let fingerprint = fingerprint(header);
                link.proposed.insert(zxid, fingerprint);
                self.first_sight(flow, (zxid, Message::Proposal), Some(fingerprint))?;
                QuorumMessage::Proposal {
                    zxid,
                    txn: Txn {
                        fingerprint,
                        summary: summary(packet),
                        session: matches!(
                            header.opcode,
                            opcode::CREATE_SESSION | opcode::CLOSE_SESSION
                        )
                        .then_some(header.session),
                    },
                }
            }
            Message::Commit | Message::Inform => {
                let fingerprint = link
                    .proposed
                    .remove(&zxid)
                    .or_else(|| packet.txn_header().map(fingerprint));
                // A learner does not log the former, and a master may leave out some of the latter.
                let is_telling = link.is_rewinding || flow.port == MASTER_PORT;
                let is_new = self.first_sight(flow, (zxid, Message::Commit), fingerprint);
                is_new.or(is_telling.then_some(()))?;
                QuorumMessage::Commit { zxid, fingerprint }
            }
            Message::Ack if now < link.next_ack_at => {
                link.unrecorded_ack = Some(zxid);
                return None;
            }
            Message::Ack => {
                (link.unrecorded_ack, link.next_ack_at) = (None, now + ACK_EVERY);
                QuorumMessage::Ack { zxid }
            }
            // The last of a burst of acks is recorded with the next heartbeat.
            Message::Ping => QuorumMessage::Ack {
                zxid: link.unrecorded_ack.take()?,
            },
            Message::Vote | Message::Request => return None,
        };
        Some(event(flow, message))
    }

    /// Call it for each direction that ends.
    pub(super) fn closed(&mut self, flow: Flow) -> Vec<QuorumEvent> {
        let Some(link) = self.links.get_mut(&flow.connection) else {
            return Vec::new();
        };
        if std::mem::replace(&mut link.half_closed, true) {
            self.links.remove(&flow.connection);
            return Vec::new();
        }
        let last_ack = link
            .unrecorded_ack
            .take()
            .map(|zxid| QuorumMessage::Ack { zxid });
        let messages = last_ack.into_iter().chain([QuorumMessage::Closed {
            by: flow.from.into(),
        }]);
        messages.map(|message| event(flow, message)).collect()
    }

    /// `None` if another link of this leader already carried the same.
    fn first_sight(
        &mut self,
        flow: Flow,
        key: (Zxid, Message),
        fingerprint: Option<u64>,
    ) -> Option<()> {
        if key.0.epoch() != self.links[&flow.connection].epoch {
            return Some(());
        }
        let recorded = self.recorded.entry(flow.from.into()).or_default();
        let earlier = recorded.insert(key, fingerprint);
        if recorded.len() > 2 * REMEMBERED {
            recorded.pop_first();
        }
        (earlier != Some(fingerprint)).then_some(())
    }
}

fn event(flow: Flow, message: QuorumMessage) -> QuorumEvent {
    let (learner, leader) = if flow.from_dialler {
        (flow.from, flow.to)
    } else {
        (flow.to, flow.from)
    };
    QuorumEvent {
        link: flow.connection,
        leader: leader.into(),
        learner: learner.into(),
        relayed: flow.port == MASTER_PORT,
        message,
    }
}

/// Of the header alone, since a failed multi's body changes once it is applied.
fn fingerprint(header: TxnHeader) -> u64 {
    let mut hasher = DefaultHasher::new();
    (header.session, header.cxid, header.time_ms, header.opcode).hash(&mut hasher);
    // Short enough for JSON readers that have only doubles.
    hasher.finish() >> 11
}

fn summary(packet: &Packet) -> Box<str> {
    let txn = packet
        .txn_bytes()
        .and_then(|bytes| txn::Txn::from_bytes(bytes).ok());
    let text = txn.map_or_else(
        || "a transaction of an unknown type".into(),
        |txn| txn.body.to_string(),
    );
    text.chars().take(SUMMARY_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::QUORUM_PORT;

    #[test]
    fn a_commit_is_recorded_once_and_again_between_a_trunc_and_newleader() {
        let mut observer = QuorumObserver::default();
        let mut is_recorded = |connection, kind, counter| {
            let (from, to, port, from_dialler) = (3, 1, QUORUM_PORT, false);
            let flow = Flow {
                connection,
                from,
                to,
                port,
                from_dialler,
            };
            let packet = Packet::new(PacketKind::Commit, Zxid::new(1, counter).0);
            observer.packet(flow, kind, &packet, 0).is_some()
        };
        for connection in [1, 2] {
            is_recorded(connection, Message::LeaderInfo, 0);
        }
        assert!(is_recorded(1, Message::Commit, 5) && is_recorded(1, Message::Commit, 6));
        is_recorded(2, Message::Trunc, 4);
        assert!(is_recorded(2, Message::Commit, 5));
        is_recorded(2, Message::NewLeader, 0);
        assert!(!is_recorded(2, Message::Commit, 6));
    }
}
