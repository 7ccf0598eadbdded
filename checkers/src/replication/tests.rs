use zoobreak_history::*;

use crate::{Check, Verdict};

pub(crate) const CHECKS: [&str; 6] = [
    "one-leader-per-epoch",
    "no-committed-truncation",
    "no-lost-writes",
    "replicas-agree",
    "recovers",
    "evidence",
];

/// A handwritten run of three nodes.
#[derive(Default)]
struct Script {
    history: History,
    links: u64,
    /// What each node lists at the end. Node 3 leads.
    sessions: [Option<&'static [SessionId]>; 3],
}

fn zxid(epoch: Epoch, counter: u32) -> Zxid {
    Zxid::new(epoch, counter)
}

/// A znode that 0x100000001 created.
fn stat(version: i32, mzxid: Zxid) -> Stat {
    Stat {
        czxid: zxid(1, 1),
        mzxid,
        version,
        ..Stat::default()
    }
}

fn znode(path: &str, value: i64, stat: Stat) -> Znode {
    Znode {
        path: path.into(),
        value: Some(value),
        stat,
    }
}

impl Script {
    /// Node 3 leads epoch 1, with node 1 on link 1, and has committed up to 0x100000003.
    fn started() -> Self {
        let mut script = Self::default();
        script.sync(3, 1, 1, zxid(0, 0), (SyncKind::Diff, zxid(0, 0)));
        script.say(3, 1, QuorumMessage::UpToDate);
        (1..=3).for_each(|counter| script.commit(3, 1, zxid(1, counter), 7));
        script
    }

    fn add(&mut self, event: Event) {
        let at = self.history.end() + 10_000;
        self.history.entries.push(Entry { at, event });
    }

    /// On the latest link.
    fn say(&mut self, leader: NodeId, learner: NodeId, message: QuorumMessage) {
        self.add(Event::Quorum(QuorumEvent {
            link: self.links,
            relayed: false,
            leader,
            learner,
            message,
        }));
    }

    fn offer(
        &mut self,
        leader: NodeId,
        learner: NodeId,
        epoch: Epoch,
        had: Zxid,
        (kind, zxid): (SyncKind, Zxid),
    ) {
        self.links += 1;
        self.say(
            leader,
            learner,
            QuorumMessage::LearnerInfo {
                accepted_epoch: epoch - 1,
                observer: false,
            },
        );
        self.say(leader, learner, QuorumMessage::LeaderInfo { epoch });
        self.say(
            leader,
            learner,
            QuorumMessage::AckEpoch {
                current_epoch: had.epoch(),
                last_zxid: had,
            },
        );
        self.say(leader, learner, QuorumMessage::Sync { kind, zxid });
        self.say(leader, learner, QuorumMessage::NewLeader { epoch });
    }

    fn sync(
        &mut self,
        leader: NodeId,
        learner: NodeId,
        epoch: Epoch,
        had: Zxid,
        how: (SyncKind, Zxid),
    ) {
        self.offer(leader, learner, epoch, had, how);
        self.say(leader, learner, QuorumMessage::AckNewLeader { epoch });
    }

    fn commit(&mut self, leader: NodeId, learner: NodeId, zxid: Zxid, fingerprint: u64) {
        self.say(
            leader,
            learner,
            QuorumMessage::Commit {
                zxid,
                fingerprint: Some(fingerprint),
            },
        );
    }

    fn role(&mut self, node: NodeId, zxid: Zxid, epoch: Epoch) {
        self.add(Event::Role(RoleSample {
            node,
            role: Role::Leader,
            zxid: Some(zxid),
            epoch: Some(epoch),
        }));
    }

    fn disk(&mut self, snapshot: Zxid, log: &[(Zxid, Zxid)]) {
        let state = DiskState {
            node: 1,
            snapshot: Some(snapshot),
            log: log.to_vec(),
            ..DiskState::default()
        };
        self.add(Event::Disk(state.into()));
    }

    fn call(&mut self, request: Request, outcome: Outcome) {
        let op = self.history.entries.len() as OpId;
        self.add(Event::Invoke(Invocation {
            op,
            client: 0,
            session: 1,
            node: 1,
            request,
        }));
        self.add(Event::Complete { op, outcome });
    }

    fn ok(&mut self, request: Request, reply: Reply) {
        self.call(
            request,
            Outcome::Ok {
                zxid: zxid(0, 0),
                reply,
            },
        );
    }

    fn set(&mut self, value: i64, stat: Stat) {
        self.ok(
            Request::Set {
                path: "/a".into(),
                value,
                version: None,
            },
            Reply::Stat(stat),
        );
    }

    fn end_with(&mut self, trees: [&[Znode]; 3]) {
        self.add(Event::Phase(Phase::Healing));
        for round in [Round::AfterHeal, Round::AfterRestart] {
            for node in 1..=3 {
                self.add(Event::Recovery(
                    Recovery {
                        node,
                        round,
                        waited: 5,
                        bound: 100,
                        failure: None,
                        vain_attempts: None,
                    }
                    .into(),
                ));
            }
            for (node, tree) in (1..).zip(trees) {
                if let Some(ids) = self.sessions[node as usize - 1] {
                    let (ids, of_leader) = (ids.iter().copied().collect(), node == 3);
                    self.add(Event::ReplicaSessions(Sessions { ids, of_leader }.into()));
                }
                self.add(Event::Replica(
                    ReplicaPart {
                        node,
                        round,
                        znodes: tree.to_vec(),
                        last: true,
                        settled: true,
                    }
                    .into(),
                ));
            }
        }
        self.add(Event::Phase(Phase::Finished));
    }

    fn checks(&self) -> Vec<Check> {
        let info = RunInfo {
            nodes: Vec::from_iter((1..=3).map(|id| NodeInfo {
                id,
                ..NodeInfo::default()
            })),
            ..RunInfo::default()
        };
        let mut checks = crate::check_run(&info, &self.history).checks;
        checks.retain(|check| CHECKS.contains(&check.name.as_str()));
        checks
    }

    fn check(&self, name: &str) -> Check {
        self.checks()
            .into_iter()
            .find(|check| check.name == name)
            .unwrap()
    }

    #[track_caller]
    fn assert(&self, name: &str, verdict: Verdict) {
        let check = self.check(name);
        assert_eq!(check.verdict, verdict, "{check:?}");
    }

    #[track_caller]
    fn assert_witness(&self, name: &str, kind: &str, words: &str) {
        let check = self.check(name);
        assert_eq!(check.verdict, Verdict::Invalid);
        assert!(
            check
                .witnesses
                .iter()
                .any(|witness| witness.kind == kind && witness.text.contains(words)),
            "{check:?}"
        );
    }
}

#[test]
fn nothing_passes_for_lack_of_evidence() {
    assert!(
        Script::default()
            .checks()
            .iter()
            .all(|check| check.verdict == Verdict::Unknown)
    );
}

#[test]
fn a_sound_run_passes_until_an_observer_loses_its_place() {
    let mut run = Script::started();
    run.set(5, stat(1, zxid(1, 2)));
    let tree = [znode("/a", 5, stat(1, zxid(1, 2)))];
    run.end_with([&tree; 3]);
    assert!(
        run.checks()
            .iter()
            .all(|check| check.verdict == Verdict::Valid),
        "{:?}",
        run.checks()
    );
    run.add(Event::Doubt(Doubt::Observer("lost".into())));
    for name in [LEADERS, TRUNCATION, "evidence"] {
        run.assert(name, Verdict::Unknown);
    }
}

#[test]
fn a_negative_zxid_does_not_make_an_epoch_its_own_predecessor() {
    let mut run = Script::default();
    run.sync(3, 1, 0, zxid(0, 0), (SyncKind::Trunc, Zxid(-1)));
    run.say(3, 1, QuorumMessage::UpToDate);
    let gaps = super::terms::Terms::read(&run.history, &[]).gaps_of_leader(0, 3);
    assert_eq!(gaps.0, [(Zxid(-1), zxid(0, 0))]);
}

const LEADERS: &str = "one-leader-per-epoch";

#[test]
fn leaders_may_overlap_or_fail_to_establish_an_epoch() {
    let mut run = Script::started();
    run.offer(2, 1, 1, zxid(0, 0), (SyncKind::Diff, zxid(0, 0)));
    run.role(2, zxid(1, 3), 2);
    run.role(2, zxid(2, 0), 2);
    run.role(3, zxid(1, 3), 1);
    run.assert(LEADERS, Verdict::Valid);
}

#[test]
fn two_leaders_of_one_epoch_are_caught_on_the_wire_or_by_their_own_word() {
    let mut run = Script::started();
    run.sync(2, 1, 1, zxid(0, 0), (SyncKind::Diff, zxid(0, 0)));
    run.say(2, 1, QuorumMessage::UpToDate);
    run.commit(2, 1, zxid(1, 2), 8);
    run.assert_witness(
        LEADERS,
        "two-leaders",
        "Epoch 1 was established by nodes 3 and 2",
    );
    run.assert_witness(LEADERS, "zxid-reused", "0x100000002 was committed twice");

    let mut run = Script::started();
    run.role(1, zxid(1, 0), 1);
    run.assert_witness(LEADERS, "two-leaders", "nodes 3 and 1");
}

#[test]
fn two_acknowledgements_of_one_zxid_are_caught() {
    let mut run = Script::started();
    run.set(5, stat(1, zxid(1, 9)));
    run.set(6, stat(2, zxid(1, 9)));
    run.assert_witness(LEADERS, "zxid-reused", "0x100000009 was acknowledged twice");
}

const TRUNCATION: &str = "no-committed-truncation";

#[test]
fn an_uncommitted_tail_may_be_truncated() {
    let mut run = Script::started();
    run.sync(2, 3, 2, zxid(1, 6), (SyncKind::Trunc, zxid(1, 3)));
    run.assert(TRUNCATION, Verdict::Valid);
}

#[test]
fn commits_by_a_leader_that_was_never_established_are_void() {
    let mut run = Script::started();
    run.offer(3, 1, 2, zxid(1, 3), (SyncKind::Diff, zxid(1, 4)));
    run.commit(3, 1, zxid(1, 4), 7);
    run.sync(2, 3, 3, zxid(1, 4), (SyncKind::Trunc, zxid(1, 3)));
    run.assert(TRUNCATION, Verdict::Valid);
}

#[test]
fn a_leader_may_truncate_and_resend_its_own_proposals() {
    let mut run = Script::started();
    run.sync(3, 2, 1, zxid(1, 3), (SyncKind::Trunc, zxid(1, 2)));
    run.assert(TRUNCATION, Verdict::Valid);
}

#[test]
fn truncating_a_commit_is_caught_once_the_learner_has_done_it() {
    let mut run = Script::started();
    run.offer(2, 1, 2, zxid(1, 3), (SyncKind::Trunc, zxid(1, 1)));
    run.assert(TRUNCATION, Verdict::Valid);
    run.say(2, 1, QuorumMessage::AckNewLeader { epoch: 2 });
    run.assert_witness(
        TRUNCATION,
        "removed-by-sync",
        "sent node 1 TRUNC 0x100000001, which removed 2 committed",
    );
    assert_eq!(
        run.check(TRUNCATION).witnesses[0].zxids,
        Some((zxid(1, 2), zxid(1, 3)))
    );
}

#[test]
fn a_leader_that_truncates_commits_which_it_has_must_send_them_again() {
    let truncated = |resent: &[u32]| {
        let mut run = Script::started();
        run.sync(2, 1, 2, zxid(1, 3), (SyncKind::Diff, zxid(1, 3)));
        run.say(2, 1, QuorumMessage::UpToDate);
        run.offer(2, 3, 2, zxid(1, 3), (SyncKind::Trunc, zxid(1, 1)));
        resent
            .iter()
            .for_each(|&counter| run.commit(2, 3, zxid(1, counter), 7));
        run.say(2, 3, QuorumMessage::AckNewLeader { epoch: 2 });
        run
    };
    truncated(&[2, 3]).assert(TRUNCATION, Verdict::Valid);
    truncated(&[3]).assert_witness(
        TRUNCATION,
        "removed-by-sync",
        "1 committed transaction: 0x100000002",
    );
    truncated(&[2]).assert_witness(
        TRUNCATION,
        "removed-by-sync",
        "1 committed transaction: 0x100000003",
    );
}

#[test]
fn a_snapshot_from_a_later_epoch_of_a_short_history_is_caught() {
    let mut run = Script::started();
    run.sync(2, 1, 2, zxid(1, 1), (SyncKind::Diff, zxid(1, 2)));
    run.say(2, 1, QuorumMessage::UpToDate);
    run.sync(1, 2, 3, zxid(2, 5), (SyncKind::Snap, zxid(2, 5)));
    run.assert(TRUNCATION, Verdict::Valid);
    run.sync(1, 3, 3, zxid(1, 3), (SyncKind::Snap, zxid(3, 9)));
    run.assert_witness(
        TRUNCATION,
        "removed-by-sync",
        "node 3 SNAP 0x300000009, which removed 1 committed",
    );
}

#[test]
fn a_hole_in_a_log_is_lawful_only_under_a_snapshot() {
    let holed = [(zxid(1, 1), zxid(1, 1)), (zxid(1, 3), zxid(1, 3))];
    let mut run = Script::started();
    run.disk(zxid(1, 2), &holed);
    run.assert(TRUNCATION, Verdict::Valid);
    run.disk(zxid(0, 0), &holed);
    run.assert_witness(
        TRUNCATION,
        "hole-in-log",
        "1 committed transaction: 0x100000002",
    );
}

/// Session 5 was opened at 0x100000003, and session 6 by a proposal that never committed.
fn with_sessions(sessions: [Option<&'static [SessionId]>; 3]) -> Script {
    let mut run = Script::started();
    for (counter, session) in [(3, 5), (4, 6)] {
        let txn = Txn {
            fingerprint: 7,
            summary: "createSession".into(),
            session: Some(session),
        };
        let zxid = zxid(1, counter);
        run.say(3, 1, QuorumMessage::Proposal { zxid, txn });
    }
    run.sessions = sessions;
    run.end_with([&[], &[], &[]]);
    run
}

#[test]
fn replicas_with_equal_trees_must_know_the_same_sessions() {
    let lost = with_sessions([Some(&[5]), Some(&[]), Some(&[5])]);
    let words = "0x5 is open on nodes 1 and 3 but not on node 2 (its last transaction was \"createSession\" at 0x100000003, which committed)";
    lost.assert_witness("replicas-agree", "other-sessions", words);
    let witnesses = lost.check("replicas-agree").witnesses;
    let found = Vec::from_iter(witnesses.iter().map(|it| (&it.nodes[..], it.zxids)));
    assert_eq!(found, [(&[2, 1, 3][..], Some((zxid(1, 3), zxid(1, 3))))]);

    let phantom = with_sessions([Some(&[5, 6]), None, Some(&[5])]);
    let words = "0x100000004, which was never committed";
    phantom.assert_witness("replicas-agree", "phantom-session", words);
}

#[test]
fn a_session_that_only_the_leader_lists_is_lawful_and_so_is_a_node_that_lists_none() {
    let asked_for = with_sessions([Some(&[5]), Some(&[5]), Some(&[5, 7])]);
    let unlisted = with_sessions([Some(&[5]), None, Some(&[5])]);
    for (run, has_compared) in [(asked_for, true), (unlisted, false)] {
        let check = run.check("replicas-agree");
        assert_eq!(check.verdict, Verdict::Valid);
        assert_eq!(check.summary.contains("sessions"), has_compared);
    }
}

/// Node 1 has acknowledged 0x100000004, of which no COMMIT is sent. Node 2 then leads from `base`.
fn after_a_new_leader(base: Zxid) -> Script {
    let mut run = Script::started();
    let txn = Txn {
        fingerprint: 7,
        summary: "create /a".into(),
        session: None,
    };
    let proposal = QuorumMessage::Proposal {
        zxid: zxid(1, 4),
        txn,
    };
    run.say(3, 1, proposal);
    run.say(3, 1, QuorumMessage::Ack { zxid: zxid(1, 4) });
    run.sync(2, 3, 2, base, (SyncKind::Diff, base));
    run.say(2, 3, QuorumMessage::UpToDate);
    run.commit(2, 3, zxid(2, 1), 7);
    run
}

#[test]
fn a_node_may_lose_a_proposal_only_if_the_next_leader_lacked_it() {
    let kept = (zxid(1, 1), zxid(1, 3));
    for kind in ["hole-in-log", "lost-tail", "removed-by-sync"] {
        let lost = |base: Zxid| {
            let mut run = after_a_new_leader(base);
            match kind {
                "hole-in-log" => run.disk(zxid(0, 0), &[kept, (zxid(2, 1), zxid(2, 1))]),
                "lost-tail" => run.disk(zxid(0, 0), &[kept]),
                _ => run.sync(3, 1, 3, zxid(1, 4), (SyncKind::Trunc, zxid(1, 3))),
            }
            run
        };
        lost(zxid(1, 3)).assert(TRUNCATION, Verdict::Valid);
        let what = "1 committed transaction: 0x100000004 (create /a)";
        lost(zxid(1, 4)).assert_witness(TRUNCATION, kind, what);
    }
}

#[test]
fn a_stopped_node_must_keep_just_what_it_acknowledged() {
    let mut run = Script::started();
    run.say(3, 1, QuorumMessage::Ack { zxid: zxid(1, 2) });
    run.disk(zxid(0, 0), &[(zxid(1, 1), zxid(1, 2))]);
    run.assert(TRUNCATION, Verdict::Valid);
    run.disk(zxid(0, 0), &[(zxid(1, 1), zxid(1, 1))]);
    run.assert_witness(
        TRUNCATION,
        "lost-tail",
        "1 committed transaction: 0x100000002",
    );
}

const LOST: &str = "no-lost-writes";

#[test]
fn a_write_of_unknown_outcome_may_appear_or_not() {
    for last in [
        znode("/a", 5, stat(1, zxid(1, 2))),
        znode("/a", 6, stat(2, zxid(1, 3))),
    ] {
        let mut run = Script::started();
        run.set(5, stat(1, zxid(1, 2)));
        run.call(
            Request::Set {
                path: "/a".into(),
                value: 6,
                version: None,
            },
            Outcome::Unknown { reason: "".into() },
        );
        run.end_with([&[last]; 3].map(|tree| tree.as_slice()));
        run.assert(LOST, Verdict::Valid);
        run.assert(AGREE, Verdict::Valid);
    }
}

#[test]
fn a_lost_write_is_caught_on_one_node_or_under_later_writes() {
    let mut run = Script::started();
    run.set(5, stat(1, zxid(1, 2)));
    let (kept, behind) = (
        [znode("/a", 5, stat(1, zxid(1, 2)))],
        [znode("/a", 0, stat(0, zxid(1, 1)))],
    );
    run.end_with([&kept, &behind, &kept]);
    run.assert_witness(
        LOST,
        "gone-from-some",
        "node 2 lacked 1 write: \"set /a = 5\"",
    );

    let mut run = Script::started();
    run.set(5, stat(1, zxid(1, 2)));
    run.set(6, stat(1, zxid(2, 1)));
    run.set(7, stat(2, zxid(2, 2)));
    run.assert_witness(LOST, "rolled-back", "first \"set /a = 5\"");
}

#[test]
fn what_was_read_must_stay_unless_a_delete_may_have_happened() {
    for (deleted, verdict) in [(false, Verdict::Invalid), (true, Verdict::Valid)] {
        let mut run = Script::started();
        run.ok(
            Request::Create {
                path: "/e".into(),
                value: 1,
                mode: CreateMode::Ephemeral,
            },
            Reply::Created {
                path: "/e".into(),
                stat: None,
            },
        );
        run.ok(
            Request::Get {
                path: "/a".into(),
                watch: false,
            },
            Reply::Data {
                value: Some(1),
                stat: stat(0, zxid(1, 1)),
            },
        );
        if deleted {
            run.call(
                Request::Delete {
                    path: "/a".into(),
                    version: None,
                },
                Outcome::Unknown { reason: "".into() },
            );
        }
        run.end_with([&[]; 3]);
        run.assert(LOST, verdict);
    }
}

#[test]
fn a_write_that_some_node_holds_is_not_gone_everywhere() {
    let mut run = Script::started();
    let (first, second) = (stat(1, zxid(1, 2)), stat(1, zxid(1, 3)));
    run.set(5, first);
    let (path, value, version) = ("/b".into(), 6, None);
    run.ok(
        Request::Set {
            path,
            value,
            version,
        },
        Reply::Stat(second),
    );
    let (one, other) = ([znode("/a", 5, first)], [znode("/b", 6, second)]);
    run.end_with([&one, &one, &other]);
    run.assert_witness(LOST, "gone-from-some", "lacked 1 write");
}

#[test]
fn a_lost_delete_is_caught() {
    let mut run = Script::started();
    run.set(5, stat(1, zxid(1, 2)));
    run.ok(
        Request::Delete {
            path: "/a".into(),
            version: None,
        },
        Reply::Done,
    );
    let tree = [znode("/a", 5, stat(1, zxid(1, 2)))];
    run.end_with([&tree; 3]);
    run.assert_witness(LOST, "gone-everywhere", "\"delete /a\"");
}

const AGREE: &str = "replicas-agree";

#[test]
fn a_replica_with_an_uncommitted_write_is_named() {
    let mut run = Script::started();
    run.end_with([&[], &[], &[znode("/ghost", 1, stat(0, zxid(1, 4)))]]);
    run.assert_witness(AGREE, "phantom-write", "node 3 differed in 1 znode: /ghost is at version 0 (from 0x100000004, which was never committed)");
}

#[test]
fn replicas_that_agree_on_a_refused_write_are_caught() {
    let mut run = Script::started();
    let refusal = Outcome::Failed {
        zxid: zxid(1, 2),
        error: Failure::BadVersion,
    };
    run.call(
        Request::Set {
            path: "/a".into(),
            value: 5,
            version: Some(9),
        },
        refusal,
    );
    let tree = [znode("/a", 5, stat(1, zxid(1, 2)))];
    run.end_with([&tree; 3]);
    run.assert_witness(AGREE, "refused-write", "set /a = 5");
}

#[test]
fn a_node_that_stays_out_does_not_recover() {
    for (waited, vain_attempts, text) in [
        (100, None, "Node 2 had not recovered"),
        (7, Some(300), "Node 2 tried 300 times in vain"),
    ] {
        let mut run = Script::started();
        run.add(Event::Recovery(Box::new(Recovery {
            node: 2,
            round: Round::AfterHeal,
            waited,
            bound: 100,
            failure: Some("it is still looking".into()),
            vain_attempts,
        })));
        run.assert_witness("recovers", "does-not-rejoin", text);
    }
}

#[test]
fn a_server_that_could_never_start_is_no_evidence_and_one_that_a_crash_broke_is() {
    let judged = |first_exits: &[(NodeId, bool)], stuck: &[NodeId], has_served: bool| {
        let mut run = Script::default();
        for node in 1..=3 {
            let target = String::new();
            run.add(Event::NodeStarted { node, target });
        }
        for &(node, expected) in first_exits {
            run.add(Event::NodeExited(NodeExit {
                node,
                status: String::new(),
                expected,
                last_error: None,
            }));
        }
        if has_served {
            run.role(3, zxid(1, 0), 1);
        }
        for &node in stuck {
            let recovery = Recovery {
                node,
                round: Round::AfterHeal,
                waited: 5,
                bound: 100,
                failure: Some("its process keeps ending".into()),
                vain_attempts: None,
            };
            run.add(Event::Recovery(recovery.into()));
        }
        run.check("recovers").verdict
    };
    assert_eq!(judged(&[(1, false)], &[1], true), Verdict::Unknown);
    assert_eq!(judged(&[(1, true)], &[1], true), Verdict::Invalid);
    let all_killed = [(1, true), (2, true), (3, true)];
    assert_eq!(judged(&all_killed, &[1, 2, 3], false), Verdict::Unknown);
    assert_eq!(judged(&all_killed, &[1, 2, 3], true), Verdict::Invalid);
    assert_eq!(judged(&all_killed, &[1, 2], false), Verdict::Invalid);
}

#[test]
fn a_leader_needs_a_quorum_of_some_list_of_members_behind_it() {
    let with_members = |lists: &[&[NodeId]], weights: Vec<(NodeId, u32)>| {
        let mut script = Script::started();
        for voters in lists.iter().rev() {
            let members = Members {
                voters: voters.iter().copied().collect(),
                groups: Vec::from_iter((!weights.is_empty()).then(|| weights.clone())),
                ..Members::default()
            };
            let event = Event::Members(members.into());
            script.history.entries.insert(0, Entry { at: 0, event });
        }
        script
    };
    let words = "node 3 began to serve epoch 1 with only nodes 1 and 3 behind it";
    with_members(&[&[1, 2, 3, 4]], Vec::new()).assert_witness(CHECKS[0], "no-quorum", words);
    with_members(&[&[1, 2, 3]], vec![(1, 1), (2, 2), (3, 1)]).assert_witness(
        CHECKS[0],
        "no-quorum",
        words,
    );
    with_members(&[&[1, 2, 3]], vec![(1, 2), (2, 1), (3, 1)]).assert(CHECKS[0], Verdict::Valid);
    with_members(&[&[1, 2, 3], &[1, 2, 3, 4]], Vec::new()).assert(CHECKS[0], Verdict::Valid);
}
