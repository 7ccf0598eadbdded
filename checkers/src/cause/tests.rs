use zoobreak_history::SyncKind::{Diff, Snap, Trunc};
use zoobreak_history::*;

use super::{Cause, Past, Trace, phantom};
use crate::{Results, check_run};

fn z(epoch: Epoch, counter: u32) -> Zxid {
    Zxid::new(epoch, counter)
}

/// A handwritten run of three nodes.
#[derive(Default)]
struct Story {
    history: History,
    /// The leader and the learner of each link.
    links: Vec<(NodeId, NodeId)>,
    /// From now on.
    is_relayed: bool,
}

impl Story {
    /// Node 3 leads nodes 2 and 1 in epoch 1, and has committed six transactions.
    fn begun() -> Self {
        let mut story = Self::default();
        story.add(Event::Phase(Phase::Scenario));
        for learner in [2, 1] {
            story.offer((3, 1), learner, (0, z(0, 0)), (Diff, z(0, 0)));
            story.finish(1);
        }
        story.commit(1, 1..=6);
        story
    }

    fn add(&mut self, event: Event) {
        let at = self.history.end() + 10_000;
        self.history.entries.push(Entry { at, event });
    }

    /// On the latest link.
    fn say(&mut self, message: QuorumMessage) {
        let (leader, learner) = self.links[self.links.len() - 1];
        self.add(Event::Quorum(QuorumEvent {
            link: self.links.len() as u64,
            relayed: self.is_relayed,
            leader,
            learner,
            message,
        }));
    }

    fn stand(&mut self, node: NodeId, peer_epoch: Epoch, zxid: Zxid) {
        self.add(Event::Vote(Vote {
            from: node,
            to: node % 3 + 1,
            state: PeerState::Looking,
            candidate: node,
            zxid,
            round: 1,
            peer_epoch,
        }));
    }

    fn offer(
        &mut self,
        (leader, epoch): (NodeId, Epoch),
        learner: NodeId,
        (current_epoch, last_zxid): (Epoch, Zxid),
        (kind, zxid): (SyncKind, Zxid),
    ) {
        self.links.push((leader, learner));
        self.say(QuorumMessage::LeaderInfo { epoch });
        self.say(QuorumMessage::AckEpoch {
            current_epoch,
            last_zxid,
        });
        self.say(QuorumMessage::Sync { kind, zxid });
    }

    fn finish(&mut self, epoch: Epoch) {
        self.say(QuorumMessage::NewLeader { epoch });
        self.say(QuorumMessage::AckNewLeader { epoch });
        self.say(QuorumMessage::UpToDate);
    }

    fn commit(&mut self, epoch: Epoch, counters: std::ops::RangeInclusive<u32>) {
        for counter in counters {
            let (zxid, fingerprint) = (z(epoch, counter), None);
            self.say(QuorumMessage::Commit { zxid, fingerprint });
        }
    }

    fn stop(&mut self, disk: DiskState) {
        self.add(Event::Disk(disk.into()));
    }

    /// `waited` is below the bound of 100 if its process keeps ending.
    fn is_stuck(&mut self, node: NodeId, waited: Micros) {
        self.recovery(node, waited, Some(String::new()));
    }

    fn recovery(&mut self, node: NodeId, waited: Micros, failure: Option<String>) {
        self.add(Event::Recovery(Box::new(Recovery {
            node,
            round: Round::AfterHeal,
            waited,
            bound: 100,
            failure,
            vain_attempts: None,
        })));
    }

    /// Each node but node 1 has the znodes that `zxids` created.
    fn ends_without(&mut self, zxids: &[Zxid]) {
        for node in 1..=3 {
            self.recovery(node, 1, None);
            let held = zxids.iter().filter(|_| node != 1);
            self.add(Event::Replica(Box::new(ReplicaPart {
                node,
                round: Round::AfterHeal,
                znodes: held.copied().map(created_by).collect(),
                last: true,
                settled: true,
            })));
        }
    }

    /// Node 1 rejoins with all six in its memory, and stops with two of them in its log.
    fn shows_a_hole(mut self) -> Self {
        self.offer((3, 1), 1, (-1, z(1, 6)), (Diff, z(1, 6)));
        self.finish(1);
        self.commit(1, 7..=7);
        self.stop(files(
            1,
            1,
            z(0, 0),
            &[(z(1, 1), z(1, 2)), (z(1, 7), z(1, 7))],
        ));
        self
    }

    /// `leader` wins with `has`, and makes node 2 truncate to `kept`.
    fn truncates(mut self, leader: NodeId, (epoch, has): (Epoch, Zxid), kept: Zxid) -> Self {
        self.stand(leader, epoch, has);
        self.offer((leader, 3), 2, (1, z(1, 6)), (Trunc, kept));
        self.finish(3);
        self
    }

    fn kill(&mut self, fault: FaultId, disk: DiskState) {
        self.add(Event::FaultStarted(Box::new(FaultStart {
            fault,
            kind: "kill".into(),
            nodes: vec![disk.node],
            ..FaultStart::default()
        })));
        self.stop(disk);
    }

    fn results(&self) -> Results {
        let node = |id| NodeInfo {
            id,
            ..NodeInfo::default()
        };
        let info = RunInfo {
            nodes: [1, 2, 3].map(node).into(),
            ..RunInfo::default()
        };
        check_run(&info, &self.history)
    }

    fn cause_of_lacking(&self, node: NodeId, committed: (Zxid, Epoch)) -> Option<Cause> {
        let past = Past::read(&self.history);
        Trace::follow(&past, committed, Members::default(), Micros::MAX).cause_on(node)
    }

    fn told(&self) -> Vec<String> {
        let story = self.results().findings.remove(0).story;
        assert!(story.is_sorted_by_key(|sentence| sentence.at));
        story.into_iter().map(|sentence| sentence.text).collect()
    }

    fn causes(&self) -> Vec<String> {
        let results = self.results();
        let causes = Vec::from_iter(results.findings.into_iter().map(|it| it.cause));
        assert_eq!(results.cause.as_ref(), causes.first());
        causes
    }
}

fn files(node: NodeId, epoch: Epoch, snapshot: Zxid, log: &[(Zxid, Zxid)]) -> DiskState {
    DiskState {
        node,
        accepted_epoch: Some(epoch),
        current_epoch: Some(epoch),
        snapshot: Some(snapshot),
        log: log.to_vec(),
        ..DiskState::default()
    }
}

fn created_by(zxid: Zxid) -> Znode {
    Znode {
        path: format!("/{zxid}").into(),
        value: Some(1),
        stat: Stat {
            czxid: zxid,
            mzxid: zxid,
            ..Stat::default()
        },
    }
}

fn behind(epoch: Epoch) -> DiskState {
    files(1, epoch, z(0, 0), &[(z(1, 1), z(1, 2))])
}

/// Node 1 has stopped early, and is sent the rest in a DIFF of epoch 2.
fn catching_up() -> Story {
    let mut story = Story::begun();
    story.stop(behind(1));
    story.stand(3, 1, z(1, 6));
    story.offer((3, 2), 1, (1, z(1, 2)), (Diff, z(1, 6)));
    story.commit(1, 3..=6);
    story
}

#[test]
fn a_sound_run_has_no_cause() {
    let mut story = catching_up();
    story.stop(behind(1));
    assert_eq!(story.causes(), [""; 0]);
}

#[test]
fn a_lost_queue_explains_only_a_hole_at_the_end_of_its_link() {
    for (resumes, cause) in [
        (4, "unknown"),
        (6, "unknown"),
        (7, "leader-lost-with-writes-queued"),
    ] {
        let mut story = Story::begun();
        story.offer((3, 1), 1, (-1, z(1, 6)), (Diff, z(1, 6)));
        story.finish(1);
        story.commit(1, 7..=7);
        let log = [(z(1, 1), z(1, 2)), (z(1, resumes), z(1, 7))];
        story.stop(files(1, 1, z(0, 0), &log));
        assert_eq!(story.causes(), [cause], "the log goes on at {resumes}");
    }
}

#[test]
fn one_hole_has_three_causes() {
    assert_eq!(
        Story::begun().shows_a_hole().causes(),
        ["leader-lost-with-writes-queued"]
    );
    for (node, cause) in [
        (1, "disk-error-with-writes-queued"),
        (2, "leader-lost-with-writes-queued"),
    ] {
        let mut story = Story::begun();
        story.add(Event::DiskError {
            node,
            log_is_empty: false,
        });
        assert_eq!(story.shows_a_hole().causes(), [cause]);
    }
    let mut story = Story::begun();
    story.offer((3, 1), 1, (-1, z(1, 6)), (Trunc, z(1, 2)));
    assert_eq!(
        story.shows_a_hole().causes(),
        ["trunc-cut-before-newleader"]
    );
}

#[test]
fn a_hole_in_a_former_leaders_log_is_blamed_on_a_disk_error_only_if_it_had_one_while_it_led() {
    let error = |node| Event::DiskError {
        node,
        log_is_empty: false,
    };
    for (while_it_led, later, cause) in [(3, 2, "disk-error-with-writes-queued"), (2, 3, "unknown")]
    {
        let mut story = Story::begun();
        story.add(error(while_it_led));
        story.stand(2, 1, z(1, 6));
        story.offer((2, 2), 3, (1, z(1, 6)), (Diff, z(1, 6)));
        story.finish(2);
        story.commit(2, 1..=1);
        story.add(error(later));
        let log = [(z(1, 1), z(1, 2)), (z(2, 1), z(2, 1))];
        story.stop(files(3, 2, z(0, 0), &log));
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn a_log_that_ends_at_a_disk_error_is_not_blamed_on_the_sync_that_followed() {
    for (node, log_is_empty, cause) in [
        (1, false, "log-ends-at-disk-error"),
        (1, true, "disk-error-at-log-header"),
        (2, true, "acknowledged-before-stored"),
    ] {
        let mut story = Story::begun();
        story.add(Event::DiskError { node, log_is_empty });
        story.stand(3, 1, z(1, 6));
        story.offer((3, 2), 1, (1, z(1, 2)), (Diff, z(1, 6)));
        story.commit(1, 3..=6);
        story.finish(2);
        story.say(QuorumMessage::Ack { zxid: z(2, 1) });
        story.commit(2, 1..=1);
        story.stop(behind(2));
        let results = story.truncates(1, (2, z(1, 2)), z(1, 2)).results();
        assert_eq!(results.cause.as_deref(), Some(cause));
    }
}

#[test]
fn a_diff_that_went_into_a_failed_log_is_blamed_on_that_though_no_write_followed() {
    let cause = |failed, stored_epoch| {
        let mut story = Story::begun();
        story.add(Event::DiskError {
            node: failed,
            log_is_empty: true,
        });
        story.stand(3, 1, z(1, 6));
        story.offer((3, 2), 1, (1, z(1, 2)), (Diff, z(1, 6)));
        story.commit(1, 3..=6);
        story.finish(2);
        story.stop(behind(stored_epoch));
        story.cause_of_lacking(1, (z(1, 6), 2))
    };
    assert_eq!(cause(1, 1), Some(Cause::DiskErrorAtLogHeader));
    assert_eq!(cause(1, 2), Some(Cause::DiskErrorAtLogHeader));
    assert_eq!(cause(2, 2), Some(Cause::EpochBefore(Diff)));
}

#[test]
fn a_log_that_ends_at_a_disk_error_is_known_though_a_snapshot_began_another() {
    let mut story = Story::begun();
    story.add(Event::DiskError {
        node: 1,
        log_is_empty: false,
    });
    story.offer((3, 2), 1, (1, z(1, 6)), (Diff, z(1, 6)));
    story.finish(2);
    story.commit(2, 1..=5);
    story.say(QuorumMessage::Ack { zxid: z(2, 5) });
    // It takes nothing that was synced, and so explains nothing.
    story.add(power_loss(1));
    story.stop(files(
        1,
        2,
        z(2, 2),
        &[(z(1, 1), z(1, 6)), (z(2, 4), z(2, 4))],
    ));
    assert_eq!(story.causes()[0], "log-ends-at-disk-error");
}

#[test]
fn a_tail_that_a_node_only_claimed_after_its_restart_counts_as_acknowledged() {
    let mut story = Story::begun();
    story.stop(files(1, 1, z(0, 0), &[(z(1, 1), z(1, 6))]));
    story.offer((3, 1), 1, (-1, z(1, 6)), (Diff, z(1, 6)));
    story.finish(1);
    story.commit(1, 7..=7);
    story.add(power_loss(1));
    story.stop(files(
        1,
        1,
        z(0, 0),
        &[(z(1, 1), z(1, 5)), (z(1, 7), z(1, 7))],
    ));
    assert_eq!(story.causes(), ["acknowledged-before-stored"]);
}

#[test]
fn a_leader_elect_whose_voter_went_back_on_its_epoch_is_not_blamed_on_a_minority() {
    let finding = |between: Option<Event>| {
        let mut story = Story::begun();
        story.stand(3, 1, z(1, 6));
        story.offer((3, 3), 1, (1, z(1, 6)), (Diff, z(1, 6)));
        between.into_iter().for_each(|event| story.add(event));
        story.stand(2, 1, z(1, 6));
        story.offer((2, 2), 1, (1, z(1, 6)), (Diff, z(1, 6)));
        story.finish(2);
        story.commit(2, 1..=2);
        story.stand(3, 3, z(1, 6));
        story.offer((3, 4), 2, (2, z(2, 2)), (Trunc, z(1, 6)));
        story.finish(4);
        let told = "Node 1 took part in epoch 2, though it had accepted epoch 3.";
        assert!(story.told().iter().any(|it| it == told));
        story.results().findings.remove(0)
    };
    for (between, detail) in [
        (Some(power_loss(1)), Some("power-loss")),
        (Some(power_loss(2)), None),
        (None, None),
    ] {
        let found = finding(between);
        assert_eq!(
            (&*found.cause, found.detail.as_deref()),
            ("accepted-epoch-lost", detail)
        );
    }
}

#[test]
fn a_leader_elect_that_loses_its_own_epoch_with_the_power_breaks_a_promise_too() {
    let mut story = Story::begun();
    story.stand(3, 1, z(1, 6));
    story.offer((3, 3), 2, (1, z(1, 6)), (Diff, z(1, 6)));
    story.finish(3);
    story.add(power_loss(3));
    story.stand(3, 1, z(1, 6));
    story.offer((3, 2), 1, (1, z(1, 6)), (Diff, z(1, 6)));
    story.finish(2);
    story.commit(2, 1..=2);
    story.stand(2, 3, z(1, 6));
    story.offer((2, 4), 3, (2, z(2, 2)), (Trunc, z(1, 6)));
    story.finish(4);
    let told = "Node 3 accepted epoch 3 as its leader-elect.";
    assert!(story.told().iter().any(|it| it == told));
    let found = story.results().findings.remove(0);
    assert_eq!(
        (&*found.cause, found.detail.as_deref()),
        ("accepted-epoch-lost", Some("power-loss"))
    );
}

#[test]
fn a_trunc_to_a_zxid_that_the_learner_never_had_is_traced_to_a_lost_current_epoch() {
    let cause = |(node, epoch_after_power_loss)| {
        let mut story = Story::begun();
        let short = |node, epoch| files(node, epoch, z(0, 0), &[(z(1, 1), z(1, 6))]);
        story.stop(short(3, 1));
        story.offer((3, 2), 2, (1, z(1, 6)), (Diff, z(1, 6)));
        story.finish(2);
        story.add(power_loss(node));
        story.stop(short(node, epoch_after_power_loss));
        story.stand(1, 1, z(1, 7));
        story.offer((1, 3), 3, (2, z(2, 1)), (Trunc, z(1, 7)));
        story.finish(3);
        story.cause_of_lacking(3, (z(1, 7), 3))
    };
    for node in [2, 3] {
        let causes = [(node, 1), (node, 2)].map(cause);
        assert_eq!(causes, [Some(Cause::CurrentEpochLost), None]);
    }
}

#[test]
fn a_master_that_leaves_out_its_own_diff_is_not_judged_by_its_last_vote() {
    let mut story = Story::default();
    story.offer((3, 1), 2, (0, z(0, 0)), (Diff, z(0, 0)));
    story.finish(1);
    story.stand(1, 1, z(1, 2));
    story.offer((3, 2), 1, (1, z(1, 2)), (Diff, z(1, 3)));
    story.commit(1, 3..=3);
    story.finish(2);
    story.is_relayed = true;
    story.offer((1, 2), 4, (1, z(1, 2)), (Diff, z(2, 1)));
    story.finish(2);
    assert_eq!(
        story.cause_of_lacking(4, (z(1, 3), 2)),
        Some(Cause::LeaderIgnoresOwnDiff)
    );
    assert_eq!(story.cause_of_lacking(1, (z(1, 3), 2)), None);
    assert!(
        story
            .results()
            .violated()
            .all(|check| check.name != "one-leader-per-epoch")
    );
}

#[test]
fn a_lost_write_is_put_down_to_an_earlier_loss_of_that_replica() {
    let causes = |lacking: &[Zxid]| {
        let mut story = Story::default();
        story.stand(2, 1, z(1, 2));
        story.offer((3, 2), 2, (1, z(1, 2)), (Diff, z(1, 3)));
        story.commit(1, 3..=3);
        story.finish(2);
        story.is_relayed = true;
        story.offer((2, 2), 1, (1, z(1, 2)), (Diff, z(2, 1)));
        story.finish(2);
        let Znode { path, stat, .. } = created_by(z(2, 5));
        let (value, version) = (1, None);
        story.add(Event::Invoke(Invocation {
            op: 1,
            client: 0,
            session: 1,
            node: 3,
            request: Request::Set {
                path,
                value,
                version,
            },
        }));
        let (zxid, reply) = (stat.mzxid, Reply::Stat(stat));
        let outcome = Outcome::Ok { zxid, reply };
        story.add(Event::Complete { op: 1, outcome });
        story.ends_without(lacking);
        assert_eq!(story.results().findings[0].check, "no-lost-writes");
        assert_eq!(
            story.told().concat().contains("without 1:3"),
            lacking.len() == 2
        );
        story.causes()
    };
    assert_eq!(causes(&[z(1, 3), z(2, 5)]), ["leader-ignores-own-diff"]);
    assert_eq!(causes(&[z(2, 5)]), ["unknown"]);
}

#[test]
fn a_master_is_blamed_only_for_what_it_skips_right_after_a_sync() {
    let cause = |is_relayed, passed_on: [u32; 2]| {
        let mut story = Story::begun();
        story.commit(1, 7..=9);
        story.is_relayed = is_relayed;
        story.offer((1, 1), 4, (1, z(1, 6)), (Diff, z(1, 6)));
        story.finish(1);
        passed_on
            .into_iter()
            .for_each(|it| story.commit(1, it..=it));
        story.cause_of_lacking(4, (z(1, 8), 1))
    };
    assert_eq!(cause(true, [9, 10]), Some(Cause::MasterSkipsAfterSync));
    assert_eq!(cause(true, [7, 9]), None);
    assert_eq!(cause(false, [9, 10]), None);
}

#[test]
fn a_node_in_the_election_is_what_a_reconfig_waits_for_until_that_commits() {
    let causes = |has_committed| {
        let mut story = Story::begun();
        let txn = Txn {
            fingerprint: 1,
            summary: "setData /zookeeper/config".into(),
            session: None,
        };
        story.say(QuorumMessage::Proposal { zxid: z(1, 7), txn });
        if has_committed {
            story.commit(1, 7..=7);
        }
        story.is_stuck(4, 100);
        story.causes()
    };
    assert_eq!(causes(false), ["reconfig-waits-for-voter"]);
    assert_eq!(causes(true), ["stays-in-election"]);
}

#[test]
fn what_a_voter_tells_an_observer_is_not_its_rank() {
    let rank = |observer| {
        let mut story = Story::begun();
        story.say(QuorumMessage::LearnerInfo {
            accepted_epoch: 1,
            observer,
        });
        // To node 1, which has the latest link.
        story.stand(3, 1, z(0, 0));
        story.offer((3, 2), 2, (1, z(1, 6)), (Diff, z(1, 6)));
        Past::read(&story.history).links.pop().unwrap().leader_rank
    };
    assert_eq!([false, true].map(rank), [Some((1, z(0, 0))), None]);
}

fn power_loss(node: NodeId) -> Event {
    Event::FaultStarted(Box::new(FaultStart {
        kind: "power-loss".into(),
        nodes: vec![node],
        ..FaultStart::default()
    }))
}

#[test]
fn a_gap_explains_a_node_that_does_not_start_unless_it_got_as_far_as_a_later_flaw() {
    let causes = |flaw: Option<Unfinished>, error: &str| {
        let mut story = Story::begun();
        story.stop(files(1, 1, z(0, 0), &[(z(1, 1), z(1, 7))]));
        story.add(Event::NodeStarted {
            node: 1,
            target: String::new(),
        });
        story.offer((3, 2), 1, (1, z(1, 7)), (Diff, z(1, 8)));
        story.commit(1, 8..=8);
        story.finish(2);
        story.say(QuorumMessage::Ack { zxid: z(1, 8) });
        story.add(power_loss(1));
        let log = [(z(1, 1), z(1, 6)), (z(1, 8), z(1, 8))];
        story.stop(DiskState {
            unfinished: flaw.into_iter().collect(),
            ..files(1, 2, z(0, 0), &log)
        });
        story.add(Event::Recovery(Box::new(Recovery {
            node: 1,
            round: Round::AfterHeal,
            waited: 1,
            bound: 100,
            failure: Some(error.into()),
            vain_attempts: None,
        })));
        story.causes()
    };
    let empty_log = Some(Unfinished::LogHeader);
    assert_eq!(causes(None, ""), ["acknowledged-before-stored"]);
    assert_eq!(
        causes(empty_log, "0x100000008 is not the next"),
        ["acknowledged-before-stored"]
    );
    assert_eq!(causes(empty_log, "EOFException"), ["log-without-header"]);
}

#[test]
fn a_sync_that_a_disk_error_ended_is_told_from_an_epoch_stored_too_early() {
    for (node, cause) in [(1, "disk-error-during-sync"), (2, "epoch-before-diff")] {
        let mut story = catching_up();
        story.add(Event::DiskError {
            node,
            log_is_empty: false,
        });
        story.offer((3, 2), 1, (1, z(1, 6)), (Diff, z(1, 6)));
        story.finish(2);
        story.stop(behind(2));
        assert_eq!(story.truncates(1, (2, z(1, 2)), z(1, 2)).causes(), [cause]);
    }
}

#[test]
fn a_removed_commit_is_explained_by_how_the_winner_came_to_lack_it() {
    for (stored, cause) in [(2, "epoch-before-diff"), (1, "epoch-raised-at-start")] {
        let mut story = catching_up();
        story.stop(behind(stored));
        assert_eq!(story.truncates(1, (2, z(1, 2)), z(1, 2)).causes(), [cause]);
    }
    let mut story = Story::begun();
    story.stop(behind(1));
    assert_eq!(
        story.truncates(1, (1, z(1, 2)), z(1, 2)).causes(),
        ["winner-behind-its-voter"]
    );
}

#[test]
fn a_winner_that_has_what_it_truncates_is_explained_by_where_it_got_that() {
    let mut story = catching_up();
    story.finish(2);
    assert_eq!(
        story.truncates(1, (2, z(1, 6)), z(1, 2)).causes(),
        ["leader-ignores-own-diff"]
    );
    let mut story = Story::begun();
    story.stop(files(1, 2, z(1, 6), &[]));
    let mut story = story.truncates(1, (2, z(1, 6)), z(0, 0));

    // Node 2 then wins and empties node 3, which is the same bug.
    story.stop(files(2, 3, z(0, 0), &[]));
    story.stand(2, 3, z(0, 0));
    story.offer((2, 4), 3, (1, z(1, 6)), (Trunc, z(0, 0)));
    story.finish(4);
    assert_eq!(story.causes(), ["leader-ignores-own-snapshot"]);
}

#[test]
fn what_no_rule_explains_is_unknown() {
    let mut story = Story::begun();
    story.stop(files(1, 2, z(0, 0), &[(z(1, 1), z(1, 6))]));
    assert_eq!(
        story.truncates(1, (2, z(1, 6)), z(1, 2)).causes(),
        ["unknown"]
    );

    let mut released = Story::begun();
    released.add(Event::Step(
        "fail the call that `sync` holds with EIO".into(),
    ));
    assert_eq!(released.shows_a_hole().causes(), ["unknown"]);
}

#[test]
fn a_staged_epoch_excuses_nothing_on_a_server_that_objects_to_its_last_zxid() {
    let causes = |error: &str| {
        let mut story = Story::begun();
        story.stop(DiskState {
            unfinished: [Unfinished::StagedEpoch].into(),
            ..files(1, 1, z(2, 1), &[])
        });
        story.add(Event::Recovery(Box::new(Recovery {
            node: 1,
            round: Round::AfterHeal,
            waited: 1,
            bound: 100,
            failure: Some(error.into()),
            vain_attempts: None,
        })));
        story.causes()
    };
    let objection = "The current epoch, 1, is older than the last zxid, 8589934593";
    assert_eq!(causes(objection), ["snapshot-ahead-of-epoch"]);
    assert_eq!(causes("Unreasonable length = 185899345930"), ["unknown"]);
}

#[test]
fn a_node_that_does_not_start_is_explained_by_its_files() {
    let with = |unfinished: Unfinished, disk| DiskState {
        unfinished: [unfinished].into(),
        ..disk
    };
    let ahead = || files(1, 1, z(2, 1), &[]);
    for (disk, cause) in [
        (ahead(), "snapshot-ahead-of-epoch"),
        (
            with(Unfinished::EmptyStagedEpoch, ahead()),
            "empty-epoch-file",
        ),
        (with(Unfinished::StagedEpoch, ahead()), "unknown"),
        (with(Unfinished::EmptyStagedEpoch, behind(1)), "unknown"),
        (with(Unfinished::LogHeader, behind(1)), "log-without-header"),
    ] {
        let mut story = Story::begun();
        story.stop(disk);
        story.is_stuck(1, 5);
        // For want of a quorum.
        story.is_stuck(2, 100);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn two_courses_with_one_cause_are_told_apart_by_its_detail() {
    let named = |story: &Story| {
        let found = story.results().findings.remove(0);
        format!("{}/{}", found.cause, found.detail.unwrap_or_default())
    };
    let refusing = |stops: &[DiskState]| {
        let mut story = Story::begun();
        stops.iter().for_each(|disk| story.stop(disk.clone()));
        story.is_stuck(1, 5);
        named(&story)
    };
    let with = |unfinished: Unfinished| DiskState {
        unfinished: [unfinished].into(),
        ..behind(1)
    };
    assert_eq!(
        refusing(&[with(Unfinished::LogHeader)]),
        "log-without-header/"
    );
    assert_eq!(
        refusing(&[with(Unfinished::ZeroedLogHeader)]),
        "log-without-header/zeroed"
    );
    let accepted = |accepted_epoch| DiskState {
        accepted_epoch,
        ..behind(1)
    };
    assert_eq!(refusing(&[accepted(Some(0))]), "accepted-behind-current/");
    assert_eq!(
        refusing(&[accepted(None), accepted(Some(0))]),
        "accepted-behind-current/missing"
    );

    let losing = |second: DiskState| {
        let mut story = Story::begun();
        story.stop(files(1, 1, z(1, 6), &[]));
        story.stop(second);
        named(&story.truncates(1, (1, z(1, 2)), z(1, 2)))
    };
    assert_eq!(losing(behind(1)), "stored-and-not-loaded/");
    assert_eq!(
        losing(with(Unfinished::Snapshot)),
        "stored-and-not-loaded/overwritten"
    );
}

#[test]
fn logs_that_go_behind_a_broken_snapshot_were_purged() {
    let cause = |unfinished: &[Unfinished]| {
        let mut story = Story::begun();
        story.stop(files(1, 1, z(0, 0), &[(z(1, 1), z(1, 6))]));
        story.stop(DiskState {
            unfinished: unfinished.iter().copied().collect(),
            ..files(1, 1, z(0, 0), &[(z(1, 4), z(1, 6))])
        });
        story.cause_of_lacking(1, (z(1, 2), 1))
    };
    let purged = Some(Cause::PurgedBehindBrokenSnapshot);
    assert_eq!(cause(&[Unfinished::Snapshot]), purged);
    assert_eq!(cause(&[]), Some(Cause::StoredAndNotLoaded));
}

#[test]
fn a_learner_that_answers_after_a_failed_call_has_not_noticed_it() {
    let mut story = Story::begun();
    story.links.push((3, 1));
    story.say(QuorumMessage::LeaderInfo { epoch: 2 });
    let (node, log_is_empty) = (1, false);
    story.add(Event::DiskError { node, log_is_empty });
    let (kind, zxid) = (Diff, z(1, 6));
    story.say(QuorumMessage::Sync { kind, zxid });
    story.stop(DiskState {
        accepted_epoch: Some(1),
        ..behind(2)
    });
    story.is_stuck(1, 5);
    let found = story.results().findings.remove(0);
    assert_eq!(found.detail.as_deref(), Some("unnoticed"));
}

#[test]
fn a_leader_that_failed_to_store_its_epoch_is_told_from_a_follower_that_did() {
    let refusing = |node, has_failed: bool| {
        let mut story = Story::begun();
        if has_failed {
            let log_is_empty = false;
            story.add(Event::DiskError { node, log_is_empty });
        }
        story.offer((3, 2), 1, (1, z(1, 6)), (Diff, z(1, 6)));
        story.finish(2);
        story.stop(DiskState {
            accepted_epoch: Some(1),
            ..files(node, 2, z(1, 6), &[])
        });
        story.is_stuck(node, 5);
        let error = format!("A file call of node {node} was made to fail.");
        assert_eq!(story.told().contains(&error), has_failed);
        story.results().findings.remove(0).detail
    };
    assert_eq!(refusing(3, true).as_deref(), Some("leader"));
    assert_eq!(refusing(3, false), None);
    assert_eq!(refusing(1, true), None);
}

#[test]
fn a_delete_that_a_trunc_left_in_a_snapshot_explains_a_missing_znode() {
    let diverged = |snapshot| {
        let mut story = Story::begun();
        story.stop(files(1, 1, snapshot, &[(z(1, 1), z(1, 7))]));
        story.offer((3, 2), 1, (1, z(1, 7)), (Trunc, z(1, 6)));
        story.finish(2);
        story.ends_without(&[z(1, 6)]);
        story
    };
    let story = diverged(z(1, 7));
    assert_eq!(story.causes(), ["trunc-left-snapshot"]);
    assert!(story.told().iter().any(|it| it.contains("TRUNC")));
    assert_eq!(diverged(z(1, 6)).causes(), ["unknown"]);
}

#[test]
fn what_the_next_leader_started_from_has_committed() {
    let signature = |base| {
        let mut story = Story::begun();
        story.offer((3, 2), 1, (1, base), (Diff, base));
        story.finish(2);
        story.ends_without(&[z(1, 7)]);
        story.results().findings.remove(0).signature
    };
    assert_eq!(signature(z(1, 7)), "replicas-agree/diverged");
    assert_eq!(signature(z(1, 6)), "replicas-agree/phantom-write");
}

#[test]
fn a_trunc_to_a_zxid_that_no_log_has_is_told_from_one_that_failed() {
    let why_kept = |log: &[(Zxid, Zxid)]| {
        let mut story = Story::begun();
        story.offer((3, 2), 1, (1, z(1, 7)), (Trunc, z(1, 6)));
        story.finish(2);
        story.stop(files(1, 2, z(1, 6), log));
        phantom::why_kept(&Past::read(&story.history), z(1, 7), Micros::MAX)
    };
    let (early, seventh) = ((z(1, 1), z(1, 2)), (z(1, 7), z(1, 7)));
    assert_eq!(
        why_kept(&[early, seventh]),
        Some(Cause::TruncToUnloggedZxid)
    );
    assert_eq!(why_kept(&[(z(1, 1), z(1, 7))]), Some(Cause::LeftLog(Trunc)));
    assert_eq!(why_kept(&[(z(1, 7), z(1, 8))]), Some(Cause::LeftLog(Trunc)));
    assert_eq!(why_kept(&[early]), None);
}

#[test]
fn a_snap_was_overwritten_only_if_its_learner_had_got_past_storing_it() {
    let cause = |stands| {
        let mut story = Story::begun();
        story.stop(behind(1));
        story.offer((3, 2), 1, (1, z(1, 2)), (Snap, z(1, 6)));
        story.say(QuorumMessage::NewLeader { epoch: 2 });
        if stands {
            story.stand(1, 2, z(1, 6));
        }
        story.stop(DiskState {
            unfinished: [Unfinished::Snapshot].into(),
            ..behind(2)
        });
        story.truncates(1, (2, z(1, 2)), z(1, 2)).causes()
    };
    assert_eq!(cause(true), ["stored-and-not-loaded"]);
    assert_eq!(cause(false), ["epoch-before-snap"]);
}

#[test]
fn a_repair_that_is_cut_short_leaves_the_first_cause() {
    let mut story = Story::begun();
    story.stop(files(1, 1, z(0, 0), &[(z(1, 1), z(1, 6))]));
    story.stop(behind(1));
    story.offer((3, 2), 1, (1, z(1, 2)), (Snap, z(1, 6)));
    story.stop(behind(1));
    let causes = story.truncates(1, (1, z(1, 2)), z(1, 2)).causes();
    assert_eq!(causes, ["stored-and-not-loaded"]);
}

#[test]
fn a_leader_whose_disk_failed_did_not_commit_on_a_minority() {
    let cause = |has_error| {
        let mut story = Story::begun();
        if has_error {
            story.add(Event::DiskError {
                node: 3,
                log_is_empty: true,
            });
        }
        story.offer((3, 2), 2, (1, z(1, 6)), (Diff, z(1, 6)));
        story.finish(2);
        story.say(QuorumMessage::Ack { zxid: z(2, 1) });
        story.commit(2, 1..=1);
        story.stop(files(3, 2, z(0, 0), &[(z(1, 1), z(1, 6))]));
        story.stand(3, 3, z(1, 6));
        story.offer((3, 4), 2, (2, z(2, 1)), (Trunc, z(1, 6)));
        story.finish(4);
        story.causes()
    };
    assert_eq!(cause(true), ["disk-error-at-log-header"]);
    assert_eq!(cause(false), ["committed-on-minority"]);
}

#[test]
fn a_node_that_does_not_rejoin_is_explained_by_its_attempts() {
    for (kind, attempts, cause) in [
        (Trunc, 2, "trunc-without-log"),
        (Snap, 2, "never-acknowledges-snap"),
        (Snap, 1, "unknown"),
        (Snap, 0, "stays-in-election"),
    ] {
        let mut story = Story::begun();
        story.say(QuorumMessage::Closed { by: 1 });
        story.stop(files(1, 1, z(1, 7), &[]));
        story.add(Event::NodeStarted {
            node: 1,
            target: String::new(),
        });
        story.add(Event::Phase(Phase::Healing));
        for _ in 0..attempts {
            story.offer((3, 1), 1, (-1, z(1, 7)), (kind, z(1, 6)));
        }
        story.is_stuck(1, 100);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn a_bug_hides_no_other_and_is_not_listed_again_for_its_effects() {
    let mut story = Story::begun().shows_a_hole();
    story.is_stuck(1, 5);
    assert_eq!(story.causes(), ["leader-lost-with-writes-queued"]);
    story.stop(files(2, 1, z(2, 1), &[]));
    story.is_stuck(2, 5);
    assert_eq!(
        story.causes(),
        ["leader-lost-with-writes-queued", "snapshot-ahead-of-epoch"]
    );
}

#[test]
fn a_story_follows_the_loss_from_the_kill_through_the_leader_to_its_learner() {
    let mut story = catching_up();
    story.kill(7, behind(2));
    assert_eq!(
        story.truncates(1, (2, z(1, 2)), z(1, 2)).told(),
        [
            "Node 3, the leader of epoch 1, committed 1:3 to 1:6.",
            "Node 1 stopped with currentEpoch 1 on disk, but without 1:3 to 1:6.",
            "For epoch 2, node 3 sent node 1 a DIFF up to 1:6.",
            "Node 1 was killed (fault 7) with currentEpoch 2 on disk, but without 1:3 to 1:6.",
            "Node 2 connected to node 1, and said that its last zxid was 1:6.",
            "For epoch 3, node 1 sent node 2 a TRUNC back to 1:2, which removed 1:3 to 1:6.",
            "The check no-committed-truncation fails. In the whole run: node 2 lost 4 committed transactions.",
        ]
    );
}

#[test]
fn a_story_tells_what_a_node_claimed_and_what_its_files_held() {
    assert_eq!(
        Story::begun().shows_a_hole().told()[1..3],
        [
            "Node 1 connected to node 3, and said that its last zxid was 1:6.",
            "Node 1 stopped with currentEpoch 1 on disk, but without 1:3 to 1:6, though its log went on to 1:7.",
        ]
    );
}

#[test]
fn the_story_of_a_node_that_does_not_start_has_the_kill_and_not_its_own_exits() {
    let mut story = Story::begun();
    story.kill(1, files(1, 1, z(2, 1), &[]));
    story.add(Event::NodeStarted {
        node: 1,
        target: String::new(),
    });
    story.stop(files(1, 1, z(2, 1), &[]));
    story.is_stuck(1, 5);
    assert_eq!(
        story.told(),
        [
            "Node 1 was killed (fault 1) with currentEpoch 1 on disk, a snapshot at 2:1 and no logged transaction.",
            "The check recovers fails. In the whole run: node 1 did not recover.",
        ]
    );
}

#[test]
fn a_diff_that_was_acknowledged_and_asked_for_again_explains_the_damage_of_that_node() {
    let cause = |claimed, has_restarted, harmed| {
        let mut story = Story::begun();
        story.offer((3, 1), 1, (1, z(1, 2)), (Diff, z(1, 6)));
        story.finish(1);
        if has_restarted {
            let target = String::new();
            story.add(Event::NodeStarted { node: 1, target });
        }
        story.offer((3, 1), 1, (1, z(1, claimed)), (Diff, z(1, 6)));
        let past = super::Past::read(&story.history);
        super::loss::why_sent_twice(&past, &[harmed], Micros::MAX).map(|it| it.slug())
    };
    assert_eq!(cause(2, false, 1).unwrap(), "diff-cut-after-newleader");
    assert_eq!(
        [cause(6, false, 1), cause(2, true, 1), cause(2, false, 2)],
        [None, None, None]
    );
}

#[test]
fn a_diff_that_was_sent_twice_does_not_explain_a_session_that_never_committed() {
    let causes = |session| {
        let mut story = Story::begun();
        let txn = Txn {
            fingerprint: 1,
            summary: "closeSession".into(),
            session: Some(5),
        };
        story.say(QuorumMessage::Proposal { zxid: z(1, 1), txn });
        for _ in 0..2 {
            story.offer((3, 1), 1, (1, z(1, 2)), (Diff, z(1, 6)));
            story.finish(1);
        }
        for node in 1..=3 {
            let ids = (node == 1).then_some(session).into_iter().collect();
            let of_leader = node == 3;
            story.add(Event::ReplicaSessions(Sessions { ids, of_leader }.into()));
            story.add(Event::Replica(Box::new(ReplicaPart {
                node,
                round: Round::AfterHeal,
                znodes: Vec::new(),
                last: true,
                settled: true,
            })));
        }
        story.causes()
    };
    assert_eq!(causes(5), ["diff-cut-after-newleader"]);
    assert_eq!(causes(6), ["unknown"]);
}
