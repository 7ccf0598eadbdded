//! What syncs and refused clients show of a node's data.

use crate::{ensemble, explain, kinds};

const DIFF: &str = "10 1 INFO Getting a diff from the leader 0x100000009
    10.1 1 INFO Learner received NEWLEADER message
    10.2 1 INFO Learner received UPTODATE message\n";

#[track_caller]
fn assert_kinds(script: &str, expected: &str) {
    assert_eq!(kinds(&explain(&(ensemble() + script))), expected);
}

#[test]
fn a_truncation_is_a_loss_only_below_what_a_leader_had_handed_out() {
    let truncation = |zxid| {
        format!("{DIFF}20 2 WARN Truncating log to get in sync with the leader 0x1{zxid:08x}")
    };
    assert_kinds(&truncation(9), "truncation");
    assert_kinds(&truncation(8), "committed-truncation");
}

#[test]
fn a_node_must_come_back_with_what_it_was_sent() {
    let restart = |zxid| {
        format!(
            "{DIFF}20 1 INFO Starting quorum peer
            20.1 1 INFO Notification: my state:LOOKING; n.sid:1, n.state:LOOKING, n.leader:1, \
            n.round:0x1, n.peerEpoch:0x2, n.zxid:0x1{zxid:08x}, message format version:0x2"
        )
    };
    assert_kinds(&restart(9), "");
    assert_kinds(&restart(8), "history-lost");
}

#[test]
fn a_truncation_must_not_be_followed_by_a_later_snapshot() {
    let reload = |zxid| {
        format!(
            "10 1 WARN Truncating log to get in sync with the leader 0x100000005
            10.1 1 INFO Reading snapshot /data/version-2/snapshot.1{zxid:08x}"
        )
    };
    assert_kinds(&reload(5), "truncation");
    assert_kinds(&reload(6), "snapshot-past-truncation >truncation");
}

#[test]
fn a_snapshot_that_is_cut_short_must_be_sent_again() {
    let snapshot = |at| format!("{at} 1 INFO Getting a snapshot from leader 0x100000009\n");
    let diff = "30 1 INFO Getting a diff from the leader 0x100000009";
    assert_kinds(&(DIFF.to_owned() + &snapshot(20) + &snapshot(30)), "");
    assert_kinds(
        &(DIFF.to_owned() + &snapshot(20) + diff),
        "interrupted-sync",
    );
}

#[test]
fn a_digest_may_differ_only_while_a_snapshot_catches_up() {
    let mismatch = |between: &str| {
        format!(
            "20 1 INFO Getting a snapshot from leader 0x100000009
            {between}
            22 1 WARN Message:Digests are not matching. Value is Zxid. Value:4294967305
            22 1 ERROR First digest mismatch on txn: 1,73,4294967305,1700000000000,5"
        )
    };
    assert_kinds(
        &mismatch("21 2 INFO Learner received NEWLEADER message"),
        "",
    );
    for end in ["Learner received NEWLEADER message", "Starting quorum peer"] {
        assert_kinds(&mismatch(&format!("21 1 INFO {end}")), "digest-mismatch");
    }
    let elsewhere = mismatch("").replace("20 1 INFO", "20 2 INFO");
    assert_kinds(&elsewhere, "digest-mismatch");
}

#[test]
fn a_follower_that_lags_for_a_moment_has_lost_nothing() {
    let refusal = |at: u8, seen: &str| {
        format!(
            "{at} 1 INFO Refusing session request for client /192.0.2.7:40000 as it has seen zxid \
             {seen} our last zxid is 0x100000005 client must try another server\n"
        )
    };
    let near = "0x100000007";
    assert_kinds(&refusal(10, near), "");
    assert_kinds(&(refusal(10, near) + &refusal(15, near)), "client-ahead");
    assert_kinds(
        &(refusal(10, near) + &refusal(15, "0x100000008")),
        "client-ahead",
    );
    assert_kinds(&refusal(10, "0x900000007"), "client-ahead");
}
