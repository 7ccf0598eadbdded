//! A made-up run of five nodes, with a contested election every two seconds.

use zoobreak_history::{
    Entry, Event, FaultStart, History, Invocation, Micros, NodeId, NodeInfo, Outcome, PeerState,
    Phase, QuorumEvent, QuorumMessage, Reply, Request, Role, RoleSample, RunInfo, SyncKind, Vote,
    Zxid,
};

const NODES: [NodeId; 5] = [1, 2, 3, 4, 5];
const EPOCH_MICROS: Micros = 2_000_000;
const OUTAGE_MICROS: Micros = 400_000;

pub(crate) fn busy_run(operations: u64, elections: u64) -> (RunInfo, History) {
    let mut entries = Vec::new();
    let mut record = |at, event| entries.push(Entry { at, event });
    record(0, Event::Phase(Phase::Scenario));
    record(0, Event::ClientsStarted);
    let per_epoch = operations / elections;
    for nth in 0..elections {
        let mut record = |at, event| record(nth * EPOCH_MICROS + at, event);
        elect(nth as i64 + 1, &mut record);
        for counter in 0..per_epoch {
            let at = OUTAGE_MICROS + (EPOCH_MICROS - OUTAGE_MICROS) * counter / per_epoch;
            let (op, zxid) = (
                nth * per_epoch + counter,
                Zxid::new(nth as i64 + 1, counter as u32),
            );
            let request = Request::Delete {
                path: "/a".into(),
                version: None,
            };
            record(
                at,
                Event::Invoke(Invocation {
                    op,
                    client: 0,
                    session: 1,
                    node: 1,
                    request,
                }),
            );
            let outcome = Outcome::Ok {
                zxid,
                reply: Reply::Done,
            };
            record(at + 300 + op % 977, Event::Complete { op, outcome });
        }
    }
    entries.sort_by_key(|entry| entry.at);
    let info = RunInfo {
        nodes: NODES
            .map(|id| NodeInfo {
                id,
                ..NodeInfo::default()
            })
            .into(),
        ..RunInfo::default()
    };
    (info, History { entries })
}

fn elect(epoch: i64, record: &mut impl FnMut(Micros, Event)) {
    let (leader, zxid) = (5, Zxid::new(epoch - 1, 2000));
    let fault = FaultStart {
        passing: false,
        fault: epoch as u32,
        kind: "reset".into(),
        description: "reset the connections of node 5 (leader)".into(),
        nodes: vec![leader],
        outside_model: false,
    };
    record(0, Event::FaultStarted(Box::new(fault)));
    for from in NODES {
        // Each node changes its vote as often as it can.
        for candidate in from..=leader {
            for to in NODES.into_iter().filter(|to| *to != from) {
                let (state, round, peer_epoch) = (PeerState::Looking, epoch, epoch - 1);
                let vote = Vote {
                    from,
                    to,
                    state,
                    candidate,
                    zxid,
                    round,
                    peer_epoch,
                };
                record(1000 * (1 + candidate - from) as Micros, Event::Vote(vote));
            }
        }
        let role = if from == leader {
            Role::Leader
        } else {
            Role::Follower
        };
        for (at, role) in [(10_000, Role::Looking), (300_000, role)] {
            record(
                at,
                Event::Role(RoleSample {
                    node: from,
                    role,
                    zxid: Some(zxid),
                    epoch: Some(epoch),
                }),
            );
        }
        let handshake = [
            QuorumMessage::LearnerInfo {
                accepted_epoch: epoch - 1,
                observer: false,
            },
            QuorumMessage::LeaderInfo { epoch },
            QuorumMessage::AckEpoch {
                current_epoch: epoch - 1,
                last_zxid: zxid,
            },
            QuorumMessage::Sync {
                kind: SyncKind::Diff,
                zxid,
            },
            QuorumMessage::UpToDate,
        ];
        for (message, at) in handshake.into_iter().zip(210..).filter(|_| from != leader) {
            let link = (epoch * 10 + from) as u64;
            record(
                at * 1000,
                Event::Quorum(QuorumEvent {
                    link,
                    relayed: false,
                    leader,
                    learner: from,
                    message,
                }),
            );
        }
    }
}
