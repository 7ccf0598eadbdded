//! Who should lead, what each quorum would do, and when an order is called safe.

use zoobreak_explain::folders::Safety::{Safe, Unproven, Unsafe};

use super::*;

/// For the quorums 1+2, 1+3 and 2+3: the winner, how the others join, and what goes.
fn outcomes(findings: &Findings) -> Vec<String> {
    let told = findings.quorums.iter().map(|it| {
        let joins = it.joins.iter().map(|join| join.by);
        let dropped = it
            .dropped
            .iter()
            .map(|it| it.commitment.unwrap_or("no-write"));
        format!(
            "{} {}",
            it.leader.unwrap_or(0),
            joins.chain(dropped).join(" ")
        )
    });
    told.collect()
}

#[test]
fn a_replica_that_lags_needs_no_repair_and_no_value_is_shown() {
    let ahead = then("1:5 create /c, 1:6 delete /a/b, 1:7 set /a");
    let findings = Disks::of([(1, &ahead), (1, &ahead), (1, EPOCH_1)]).findings();
    assert_eq!(
        (findings.safety, findings.leader, emptied(&findings)),
        (Safe, Some(2), vec![])
    );
    assert_eq!(
        outcomes(&findings),
        ["2 DIFF DIFF", "1 DIFF DIFF", "2 DIFF DIFF"]
    );
    assert!(!findings.need_attention() && findings.headline.ends_with("in any order."));
    let lagging = &findings.replicas[1];
    let lacks = lagging
        .examples
        .iter()
        .map(|it| (&*it.path, it.lacks))
        .sorted();
    assert!(lagging.merely_lags);
    assert_eq!(
        lacks.collect_vec(),
        [("/a", "value"), ("/a/b", "deletion"), ("/c", "creation")]
    );
    assert!(!serde_json::to_string(&findings).unwrap().contains("secret"));
}

#[test]
fn a_deletion_inside_a_later_snapshot_is_lag_and_no_loss() {
    let later = then("1:5 delete /a/b, 1:6 create /a/c");
    let disks = Disks::of([(1, &later), (1, &later), (1, EPOCH_1)]);
    (1..=2).for_each(|id| disks.snapshot(id, &later));
    let findings = disks.findings();
    assert_eq!((findings.safety, emptied(&findings)), (Safe, vec![]));
    // A leader that already serves has nothing in memory to join its log up with.
    assert_eq!(
        outcomes(&findings),
        ["2 DIFF SNAP", "1 SNAP DIFF", "2 SNAP DIFF"]
    );
}

#[test]
fn a_node_that_would_be_sent_old_logs_with_a_hole_is_emptied() {
    let later = then("1:5 create /c, 2:1 create /d");
    let disks = Disks::of([(2, &later), (2, EPOCH_1), (1, EPOCH_1)]);
    // Node 2 got 1:5 in a snapshot, and its log goes from 1:4 to 2:1.
    disks.snapshot(2, &then("1:5 create /c"));
    disks.log(2, &play(&later).0[5..]);
    let findings = disks.findings();
    assert_eq!((findings.leader, emptied(&findings)), (Some(2), vec![3]));
}

#[test]
fn a_node_votes_with_a_stale_staged_epoch_until_it_is_mended() {
    let (later, latest) = (then("3:1 open"), then("3:1 open, 3:2 create /c"));
    let disks = Disks::of([(1, &latest), (3, &later), (3, &later)]);
    disks.write(1, "acceptedEpoch", "3");
    disks.write(1, "currentEpoch.tmp", "2");
    let findings = disks.findings();
    assert_eq!(
        (
            findings.quorums[0].leader,
            findings.leader,
            emptied(&findings)
        ),
        (Some(2), Some(1), vec![])
    );
}

#[test]
fn an_empty_node_with_the_highest_epoch_must_not_start_first() {
    let disks = Disks::of([(2, EPOCH_1), (1, EPOCH_1), (2, "")]);
    disks.write(3, "snapshot.100000004", "");
    let findings = disks.findings();
    assert_eq!(
        (findings.safety, &findings.start_first, emptied(&findings)),
        (Safe, &vec![1, 2], vec![3])
    );
    assert_eq!(outcomes(&findings)[2], "3 SNAP TRUNC committed");
    assert_eq!(
        findings.quorums[2].dropped[0].examples[1],
        "0x100000002 create /a"
    );
    assert!(findings.reasons[1].contains("node 3 could win"));
}

#[test]
fn a_tail_on_one_node_is_kept_since_it_may_have_committed() {
    for tail in [
        "create /c",
        "delete /a/b",
        "set /a",
        "protect /a",
        "set /zookeeper/config",
        "create /c, 1:6 delete /c",
    ] {
        let findings = Disks::of([
            (1, &then(&format!("1:5 {tail}"))),
            (1, EPOCH_1),
            (1, EPOCH_1),
        ])
        .findings();
        assert_eq!(
            (findings.safety, findings.leader),
            (Safe, Some(1)),
            "{tail}"
        );
        assert_eq!(outcomes(&findings)[2], "3 TRUNC DIFF unknown", "{tail}");
        assert!(findings.need_attention() && findings.headline.starts_with("Safe order"));
    }
    let findings = Disks::of([(1, &then("1:5 open")), (1, EPOCH_1), (1, EPOCH_1)]).findings();
    assert_eq!(outcomes(&findings)[2], "3 TRUNC DIFF no-write");
}

#[test]
fn a_session_that_went_on_proves_that_what_came_before_it_committed() {
    let ahead = then("1:5 create /c, 1:6 open, 1:7 set /a");
    let findings = Disks::of([(1, &ahead), (1, EPOCH_1), (1, EPOCH_1)]).findings();
    assert_eq!(outcomes(&findings)[2], "3 TRUNC DIFF committed");
}

#[test]
fn a_tail_that_a_quorum_left_out_goes_but_that_is_not_called_safe() {
    let (tail, later) = (then("1:5 create /a/x"), then("2:1 create /a/y"));
    for is_in_snapshot in [false, true] {
        let disks = Disks::of([(1, &tail), (2, &later), (2, &later)]);
        (2..=3)
            .filter(|_| is_in_snapshot)
            .for_each(|id| disks.snapshot(id, &later));
        let findings = disks.findings();
        assert_eq!((findings.safety, findings.leader), (Unproven, Some(3)));
        assert_eq!(outcomes(&findings)[2], "3 SNAP DIFF left-out");
        assert_eq!(
            findings.quorums[2].dropped[0].examples,
            ["0x100000005 create /a/x"]
        );
    }
}

#[test]
fn a_node_that_was_refilled_is_no_witness_against_a_tail() {
    let (tail, later) = (then("1:5 create /a/x"), then("2:1 create /a/y"));
    let disks = Disks::of([(1, &tail), (2, ""), (2, &later)]);
    disks.snapshot(2, EPOCH_1);
    disks.log(2, &play(&later).0[4..]);
    let findings = disks.findings();
    assert_eq!((findings.safety, findings.steps.len()), (Unsafe, 0));
}

#[test]
fn of_two_histories_the_owner_must_choose() {
    // Nodes 2 and 3 began anew, and have used the same zxids.
    let anew = "1:1 open, 1:2 create /x, 1:3 open, 1:4 set /x, 2:1 set /x";
    let disks = Disks::of([(1, EPOCH_1), (2, anew), (2, anew)]);
    let findings = disks.findings();
    assert_eq!((findings.safety, findings.steps.len()), (Unsafe, 0));
    let chosen = disks.examine(Some(1), NEWEST).unwrap();
    assert_eq!(
        (chosen.safety, chosen.leader, emptied(&chosen)),
        (Unsafe, Some(1), vec![2, 3])
    );
}

#[test]
fn a_znode_that_only_one_of_equal_replicas_has_is_disputed() {
    let deleted = then("1:5 delete /a/b");
    let disks = Disks::of([(1, &deleted); 3]);
    disks.snapshot(1, &then("1:5 open"));
    (2..=3).for_each(|id| disks.snapshot(id, &deleted));
    let findings = disks.findings();
    assert_eq!((findings.safety, findings.steps.len()), (Unsafe, 0));
    assert_eq!(findings.replicas[0].examples[0].lacks, "disputed");
}

#[test]
fn one_lost_disk_is_safe_and_two_are_not() {
    let disks = Disks::alike();
    disks.wipe(2);
    assert_eq!(disks.findings().safety, Safe);
    disks.wipe(3);
    let findings = disks.findings();
    assert_eq!((findings.safety, findings.leader), (Unproven, Some(1)));
    assert!(findings.start_first.contains(&1));
    // Now the only copy has damage, and no step may empty it.
    disks.edit(1, "log.100000001", |it| it[40] ^= 1);
    let findings = disks.findings();
    assert_eq!((findings.safety, findings.steps.len()), (Unsafe, 0));
    assert!(matches!(
        disks.examine(Some(1), NEWEST),
        Err(FoldersError::CannotKeep(1))
    ));
}

#[test]
fn the_highest_accepted_epoch_starts_in_the_first_quorum() {
    let disks = Disks::alike();
    disks.write(1, "acceptedEpoch", "9");
    let findings = disks.findings();
    assert_eq!(
        (&findings.start_first, emptied(&findings)),
        (&vec![1, 3], vec![])
    );
    assert_eq!(outcomes(&findings)[2], "3 refuses-leader DIFF");
}

#[test]
fn a_trunc_that_would_leave_its_tail_in_place_is_not_relied_on() {
    // Node 1 has no record of 1:4, so ZooKeeper would cut its log after 1:5.
    let disks = Disks::of([(1, ""), (2, EPOCH_1), (2, EPOCH_1)]);
    disks.snapshot(1, EPOCH_1);
    disks.log(1, &play(&then("1:5 open")).0[4..]);
    assert_eq!(emptied(&disks.findings()), [1]);
    disks.log(1, &play(EPOCH_1).0);
    assert_eq!(emptied(&disks.findings()), [0; 0]);
}

#[test]
fn without_their_logs_no_folders_are_given_an_order() {
    let disks = Disks::alike();
    for id in 1..=3 {
        disks.snapshot(id, EPOCH_1);
        disks.remove(id, "log.100000001");
    }
    let findings = disks.findings();
    assert!(findings.steps.is_empty() && findings.reasons.concat().contains("dataLogDir"));
}

#[test]
fn no_order_is_safe_unless_a_snapshot_lists_the_members() {
    let disks = Disks::alike();
    assert_eq!(disks.findings().safety, Safe);
    let (_, mut tree) = play("");
    tree.znodes.retain(|it| it.path != "/zookeeper/config");
    (1..=3).for_each(|id| disks.write(id, "snapshot.0", tree.to_file_bytes()));
    assert_eq!(disks.findings().safety, Unproven);
}
