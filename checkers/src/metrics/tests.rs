use zoobreak_elections::{self, LookReason, Step};
use zoobreak_history::{
    AppEvent, Entry, FIRST_JAVA_CLIENT, FaultStart, Invocation, Members, NodeExit, NodeInfo,
    Outcome, PeerState, QuorumEvent, Reply, Request, Role, RoleSample, SessionChange, Vote, Zxid,
};

use super::*;

/// A history written by hand, with times in milliseconds.
#[derive(Default)]
struct Script(Vec<Entry>);

fn info() -> RunInfo {
    let node = |id| NodeInfo {
        id,
        ..NodeInfo::default()
    };
    let settings = [("tickTime", "200"), ("initLimit", "10"), ("syncLimit", "5")];
    RunInfo {
        nodes: (1..=3).map(node).collect(),
        settings: zoobreak_faults::ZooCfg::from(
            settings.map(|(key, value)| (key.into(), value.into())),
        )
        .into(),
        ..RunInfo::default()
    }
}

impl Script {
    /// Node 3 leads epoch 1, and clients run from 1000 ms.
    fn settled() -> Self {
        let mut script = Self::default();
        for node in 1..=3 {
            let target = String::new();
            script.at(0, Event::NodeStarted { node, target });
        }
        script.elect(100, &[1, 2, 3], 1);
        script.at(1000, Event::Phase(Phase::Scenario));
        script.at(1000, Event::ClientsStarted);
        script
    }

    fn at(&mut self, millis: u64, event: Event) {
        self.0.push(Entry {
            at: millis * 1000,
            event,
        });
    }

    fn writes(&mut self, from: u64, to: u64) {
        for millis in (from..=to).step_by(10) {
            let op = self.0.len() as u64;
            let request = Request::Delete {
                path: "/a".into(),
                version: None,
            };
            self.at(
                millis - 2,
                Event::Invoke(Invocation {
                    op,
                    client: 0,
                    session: 1,
                    node: 1,
                    request,
                }),
            );
            let outcome = Outcome::Ok {
                zxid: Zxid(1),
                reply: Reply::Done,
            };
            self.at(millis, Event::Complete { op, outcome });
        }
    }

    fn fault(&mut self, millis: u64, fault: FaultId, node: NodeId) {
        let start = FaultStart {
            fault,
            kind: "isolate".into(),
            nodes: vec![node],
            ..FaultStart::default()
        };
        self.at(millis, Event::FaultStarted(Box::new(start)));
    }

    fn role(&mut self, millis: u64, node: NodeId, role: Role, epoch: i64) {
        self.at(
            millis,
            Event::Role(RoleSample {
                node,
                role,
                zxid: None,
                epoch: Some(epoch),
            }),
        );
    }

    fn vote(
        &mut self,
        millis: u64,
        (from, to): (NodeId, NodeId),
        state: PeerState,
        candidate: NodeId,
        round: i64,
    ) {
        let (zxid, peer_epoch) = (Zxid(0), 0);
        self.at(
            millis,
            Event::Vote(Vote {
                from,
                to,
                state,
                candidate,
                zxid,
                round,
                peer_epoch,
            }),
        );
    }

    fn link(
        &mut self,
        millis: u64,
        (learner, leader): (NodeId, NodeId),
        messages: Vec<QuorumMessage>,
    ) {
        let link = self.0.len() as u64;
        for (message, millis) in messages.into_iter().zip((millis..).step_by(10)) {
            self.at(
                millis,
                Event::Quorum(QuorumEvent {
                    link,
                    relayed: false,
                    leader,
                    learner,
                    message,
                }),
            );
        }
    }

    /// Takes 30 ms.
    fn join(&mut self, millis: u64, (learner, leader): (NodeId, NodeId), epoch: i64) {
        let messages = vec![
            QuorumMessage::LearnerInfo {
                accepted_epoch: epoch - 1,
                observer: false,
            },
            QuorumMessage::LeaderInfo { epoch },
            QuorumMessage::Sync {
                kind: SyncKind::Diff,
                zxid: Zxid(0),
            },
            QuorumMessage::UpToDate,
        ];
        self.link(millis, (learner, leader), messages);
        self.role(millis + 35, learner, Role::Follower, epoch);
    }

    /// The last of `nodes` wins, in the round of the same number as its epoch. Takes 240 ms.
    fn elect(&mut self, millis: u64, nodes: &[NodeId], epoch: i64) {
        let leader = nodes[nodes.len() - 1];
        for &from in nodes {
            for &to in nodes.iter().filter(|to| **to != from) {
                self.vote(millis, (from, to), PeerState::Looking, from, epoch);
                self.vote(millis + 5, (from, to), PeerState::Looking, leader, epoch);
            }
            self.role(millis + 6, from, Role::Looking, epoch - 1);
            if from != leader {
                self.join(millis + 210, (from, leader), epoch);
            }
        }
        self.role(millis + 245, leader, Role::Leader, epoch);
    }

    /// Node 1 asks, and hears that node 3 leads since round 1.
    fn ask(&mut self, millis: u64, round: i64) {
        for (to, state) in [(2, PeerState::Following), (3, PeerState::Leading)] {
            self.vote(millis, (1, to), PeerState::Looking, 1, round);
            self.vote(millis + 1, (to, 1), state, 3, 1);
        }
    }

    fn history(&self) -> History {
        let mut entries = self.0.clone();
        entries.sort_by_key(|entry| entry.at);
        History { entries }
    }

    fn measure(&self) -> Metrics {
        let history = self.history();
        Metrics::measure(&info(), &history, &history.operations())
    }
}

fn isolated_leader() -> Script {
    let mut script = Script::settled();
    script.writes(1010, 2000);
    script.fault(2005, 0, 3);
    script.elect(3005, &[1, 2], 2);
    script.writes(3300, 6000);
    script.role(3350, 3, Role::Looking, 1);
    script.at(5000, Event::FaultHealed { fault: 0 });
    // Held up by the partition since the election.
    script.vote(5400, (1, 3), PeerState::Looking, 1, 2);
    script.vote(5400, (3, 2), PeerState::Looking, 3, 2);
    script.join(5465, (3, 2), 2);
    script.at(6000, Event::ClientsStopped);
    script
}

#[test]
fn an_outage_splits_into_its_parts() {
    let metrics = isolated_leader().measure();
    let outage = metrics.faults[0].outage.clone().unwrap();
    assert_eq!((outage.duration_ms, outage.at_least), (1295.0, false));
    let Anatomy {
        detection,
        election,
        sync,
        first_write,
    } = outage.anatomy.unwrap();
    let parts = [&detection, &election, &sync, &first_write];
    assert_eq!(
        parts.map(|part| part.duration_ms),
        [1000.0, 210.0, 30.0, 55.0]
    );
    assert_eq!(
        parts.map(|part| part.timeout_ms),
        [Some(1000.0), Some(200.0), Some(2000.0), None]
    );
    assert_eq!(detection.timeout.unwrap(), "syncLimit × tickTime");
    assert_eq!(metrics.availability, Some(0.74));
}

#[test]
fn held_up_votes_and_the_first_start_are_not_counted_as_elections() {
    let metrics = isolated_leader().measure();
    let expected = ElectionCounts {
        count: 2,
        new_epochs: 1,
        leader_changes: 1,
        rejoins: 1,
        failed: 0,
    };
    assert_eq!(metrics.elections, expected);
    assert_eq!(metrics.syncs.diff, 2);
    assert_eq!(metrics.two_leaders_ms, 100.0);
    assert_eq!(
        metrics.faults[0].rejoin,
        Some(Rejoin {
            duration_ms: 500.0,
            at_least: false
        })
    );
}

#[test]
fn the_final_restart_is_not_counted() {
    let mut script = Script::settled();
    script.at(2000, Event::Phase(Phase::Restarting));
    for node in 1..=3 {
        let (status, target) = Default::default();
        script.at(
            2001,
            Event::NodeExited(NodeExit {
                node,
                status,
                expected: true,
                last_error: None,
            }),
        );
        script.at(2100, Event::NodeStarted { node, target });
    }
    script.elect(3000, &[1, 2, 3], 2);
    assert_eq!(elections_of(&info(), &script.history()).len(), 2);
    assert_eq!(script.measure().elections, ElectionCounts::default());
    assert_eq!(script.measure().syncs, SyncCounts::default());
}

#[test]
fn an_outage_belongs_to_the_fault_that_caused_it_and_may_never_end() {
    let mut script = Script::settled();
    script.writes(1010, 3000);
    script.fault(1500, 0, 1);
    script.fault(3001, 1, 3);
    script.at(5001, Event::ClientsStopped);
    script.fault(5500, 2, 2);
    script.at(9000, Event::Phase(Phase::Healing));
    let outages: Vec<_> = (script.measure().faults.into_iter())
        .map(|fault| {
            fault
                .outage
                .map(|outage| (outage.duration_ms, outage.at_least))
        })
        .collect();
    assert_eq!(outages, [Some((10.0, false)), Some((2000.0, true)), None]);
}

#[test]
fn a_storm_is_counted_in_full_and_folds_into_one_entry() {
    let mut script = Script::settled();
    for millis in (2000..3000).step_by(50) {
        script.ask(millis, 2);
        let messages = vec![
            QuorumMessage::LearnerInfo {
                accepted_epoch: 6,
                observer: false,
            },
            QuorumMessage::LeaderInfo { epoch: 1 },
            QuorumMessage::Closed { by: 1 },
        ];
        script.link(millis + 5, (1, 3), messages);
    }
    assert_eq!(script.measure().elections.failed, 20);
    let mut folded = Vec::new();
    for election in elections_of(&info(), &script.history()) {
        zoobreak_elections::fold_into(&mut folded, election);
    }
    let storm = &folded[1];
    assert_eq!(storm.headline(), "node 1 failed to join leader 3");
    assert_eq!(
        (storm.times, storm.trigger.cause),
        (19, LookReason::LeftLeader)
    );
}

#[test]
fn steps_say_why_a_vote_changed_or_was_ignored() {
    let mut script = Script::default();
    script.vote(0, (2, 1), PeerState::Looking, 2, 4);
    script.vote(1, (1, 2), PeerState::Looking, 1, 1);
    script.vote(2, (1, 2), PeerState::Looking, 2, 4);
    let elections = elections_of(&info(), &script.history());
    let whys: Vec<String> = elections[0].steps.iter().map(Step::why).collect();
    let expected = [
        "votes for itself",
        "votes for itself; 2 ignores it: round 1 is older than 4",
        "moves up to round 4, and 2 beats 1: same peerEpoch and zxid, higher id",
        "has a quorum: nodes 1 and 2 vote for it",
    ];
    assert_eq!(whys, expected);
}

#[test]
fn a_history_may_be_cut_anywhere() {
    let entries = isolated_leader().history().entries;
    let mut outages = Vec::new();
    for length in 0..=entries.len() {
        let history = History {
            entries: entries[..length].to_vec(),
        };
        let metrics = Metrics::measure(&info(), &history, &history.operations());
        let counts = metrics.operations;
        assert_eq!(counts.ok + counts.unknown, counts.total);
        outages.extend(metrics.faults.into_iter().filter_map(|fault| fault.outage));
    }
    assert!(
        outages
            .iter()
            .any(|outage| outage.at_least && outage.anatomy.is_some())
    );
    assert!(outages.iter().all(|outage| outage.duration_ms <= 1295.0));
}

#[test]
fn quantiles_are_by_nearest_rank() {
    let mut samples: Vec<Micros> = (1..=200).rev().map(|millis| millis * 1000).collect();
    let expected = Latency {
        p50_ms: 100.0,
        p95_ms: 190.0,
        p99_ms: 198.0,
        max_ms: 200.0,
    };
    assert_eq!(Latency::of_samples(&mut samples), Some(expected));
    assert_eq!(Latency::of_samples(&mut []), None);
}

#[test]
fn an_outage_is_listed_once_and_says_whether_it_lasted_until_the_heal() {
    let listed = |script: Script| {
        let outages = script.measure().outages.into_iter();
        Vec::from_iter(outages.map(|it| {
            let ms = it.outage.duration_ms;
            (ms, it.fault, it.follows_heal, it.ended_by_heal)
        }))
    };
    assert_eq!(listed(isolated_leader()), [(1295.0, Some(0), false, false)]);

    let mut script = Script::settled();
    script.writes(1500, 2000);
    script.fault(2005, 0, 3);
    script.fault(2500, 1, 2);
    script.at(4000, Event::FaultHealed { fault: 1 });
    script.at(4001, Event::FaultHealed { fault: 0 });
    script.writes(4100, 5000);
    script.writes(5600, 6000);
    let expected = [
        (500.0, None, false, false),
        (2095.0, Some(0), false, true),
        (600.0, Some(0), true, false),
    ];
    assert_eq!(listed(script), expected);
}

#[test]
fn expiries_count_for_java_like_clients_alone_and_apart_for_those_of_a_lost_zone() {
    use SessionChange::{Disconnected, Expired, Opened, Resumed};
    let [probe, lost, told, slow, quick] = [0, 1, 2, 3, 4].map(|nth| FIRST_JAVA_CLIENT - 1 + nth);
    let mut script = Script::settled();
    let fault = FaultStart {
        fault: 7,
        ..FaultStart::default()
    };
    script.at(2000, Event::FaultStarted(fault.into()));
    script.at(2000, Event::ClientsCutOff(vec![lost]));
    for (client, millis, end) in [
        (probe, 9000, Expired),
        (lost, 9000, Expired),
        (told, 9000, Expired),
        (slow, 9000, Resumed),
        (quick, 4000, Resumed),
    ] {
        let opened = Opened { timeout_ms: 3000 };
        for (millis, change) in [(1000, opened), (3000, Disconnected), (millis, end)] {
            let event = Event::Session {
                client,
                session: client.into(),
                node: 1,
                change,
            };
            script.at(millis, event);
        }
    }
    let expected = Sessions {
        opened: 4,
        expired: 2,
        lost_with_zone: 1,
        timeout_ms: Some(3000),
        first_expired_after: Some(7),
        ..Sessions::default()
    };
    assert_eq!(script.measure().sessions, expected);
}

#[test]
fn an_applications_expiry_counts_unless_its_copy_had_ended() {
    let mut script = Script::settled();
    script.fault(2000, 7, 1);
    for app in [1, 2] {
        let session = |change| AppEvent::Session {
            session: app.into(),
            node: 1,
            change,
        };
        for (millis, event) in [
            (1000, session(SessionChange::Opened { timeout_ms: 4000 })),
            (if app == 1 { 3000 } else { 9000 }, AppEvent::Ending),
            (7000, session(SessionChange::Expired)),
        ] {
            let event = event.into();
            script.at(millis, Event::App { app, event });
        }
    }
    let (app, timeout_ms) = (2, 4000);
    let expected = Sessions {
        opened: 2,
        expired: 1,
        timeout_ms: Some(timeout_ms),
        first_expired_after: Some(7),
        expired_in_apps: vec![AppExpiry { app, timeout_ms }],
        ..Sessions::default()
    };
    assert_eq!(script.measure().sessions, expected);
}

#[test]
fn a_session_is_undecided_if_the_clients_stop_while_it_is_overdue() {
    let undecided_at = |stop| {
        let mut script = Script::settled();
        let opened = SessionChange::Opened { timeout_ms: 3000 };
        for (millis, change) in [(1000, opened), (3000, SessionChange::Disconnected)] {
            let event = Event::Session {
                client: FIRST_JAVA_CLIENT,
                session: 1,
                node: 1,
                change,
            };
            script.at(millis, event);
        }
        script.at(stop, Event::ClientsStopped);
        script.measure().sessions.undecided
    };
    assert_eq!([3500, 9000].map(undecided_at), [0, 1]);
}

#[test]
fn a_fault_calls_for_a_successor_if_it_stops_the_leaders_writes() {
    let succession = |node, writes_resume, elected: Option<u64>| {
        let mut script = Script::settled();
        script.writes(1010, 2000);
        script.fault(2005, 0, node);
        script.at(4000, Event::FaultHealed { fault: 0 });
        if let Some(millis) = elected {
            script.elect(millis, &[1, 2], 2);
        }
        script.writes(writes_resume, 6000);
        script.measure().faults[0].succession
    };
    assert_eq!(succession(3, 3300, Some(3005)), Succession::Elected);
    assert_eq!(succession(3, 4400, Some(4100)), Succession::AfterHeal);
    assert_eq!(succession(3, 4100, None), Succession::NoSuccessor);
    assert_eq!(succession(3, 2010, None), Succession::NotNeeded);
    assert_eq!(succession(1, 2500, None), Succession::NotNeeded);
}

#[test]
fn an_election_that_waited_for_a_heal_is_not_put_down_to_its_back_off() {
    let blamed = |healed| {
        let mut script = Script::settled();
        script.writes(1500, 2000);
        script.fault(2005, 0, 3);
        script.vote(2100, (1, 2), PeerState::Looking, 1, 2);
        script.at(healed, Event::FaultHealed { fault: 0 });
        script.elect(6000, &[1, 2], 2);
        script.writes(6500, 7000);
        let outage = script.measure().faults.remove(0).outage.unwrap();
        outage.anatomy.unwrap().election.timeout
    };
    assert_eq!(blamed(5900), None);
    assert_eq!(blamed(6900).unwrap(), "notification back-off");
}

#[test]
fn the_return_of_a_crashed_node_ends_an_outage_only_if_the_others_were_no_quorum() {
    let until_heal = |nodes: Vec<NodeId>| {
        let mut script = Script::settled();
        let (kind, voters) = ("kill".into(), [1, 2, 3].into());
        script.at(
            1400,
            Event::Members(Box::new(Members {
                voters,
                ..Members::default()
            })),
        );
        script.writes(1500, 2000);
        script.at(
            2005,
            Event::FaultStarted(Box::new(FaultStart {
                kind,
                nodes,
                ..FaultStart::default()
            })),
        );
        script.at(2400, Event::FaultHealed { fault: 0 });
        script.writes(2700, 3000);
        script.measure().outages.pop().unwrap().ended_by_heal
    };
    assert_eq!([vec![3], vec![2, 3]].map(until_heal), [false, true]);
}

#[test]
fn an_applications_outage_is_its_longest_silence_since_the_first_fault() {
    let outage = |progressed| {
        let mut script = Script::settled();
        script.fault(10_000, 7, 1);
        let awaited = AppEvent::Awaited {
            limit: 0,
            progressed,
        };
        let progress = [1000, 9000, 10_100, 14_100].map(|millis| (millis, AppEvent::Progress));
        for (millis, event) in progress
            .into_iter()
            .chain([(20_000, awaited), (20_100, AppEvent::Ending)])
        {
            script.at(
                millis,
                Event::App {
                    app: 1,
                    event: event.into(),
                },
            );
        }
        let apps = zoobreak_faults::Apps(vec![zoobreak_faults::App::new("w".into())]);
        let it = AppOutage::all(&apps, &script.history()).remove(0);
        (it.duration_ms, it.at_least, it.after)
    };
    assert_eq!(
        [true, false].map(outage),
        [(4000.0, false, Some(7)), (6000.0, true, Some(7))]
    );
}
