//! Transactions that nodes dropped. The folders in `recorded/` have the lines about votes and syncs
//! from runs of those scenarios on Apache ZooKeeper.

use std::path::Path;

use itertools::Itertools;
use zoobreak_explain::diagnoses::{Explanation, Kind};
use zoobreak_explain::logs::Request;

use crate::{ensemble, explain, kinds};

fn recorded(path: &str) -> Explanation {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reading/recorded");
    let request = Request {
        paths: vec![folder.join(path)],
        ..Request::default()
    };
    zoobreak_explain::logs::explain(&request)
        .unwrap()
        .explanation
}

/// The start of each finding about dropped transactions, which names the node and the zxids.
fn drops(explanation: &Explanation) -> Vec<&str> {
    let all = explanation.diagnoses.iter();
    all.filter(|it| matches!(it.kind, Kind::CommittedTruncation | Kind::Truncation))
        .map(|it| it.finding.split([',', '.']).next().unwrap())
        .collect()
}

#[test]
fn erased_writes_are_named_from_all_logs_and_from_the_truncated_nodes_alone() {
    for (scenario, nodes, zxids) in [
        (
            "zk-snapshot-overwritten",
            [2, 1],
            "0x100000001 to 0x100000006",
        ),
        ("zk-4643", [2, 3], "0x100000005 to 0x100000008"),
    ] {
        let lost = nodes.map(|node| format!("Node {node} lost the transactions {zxids}"));
        let (all, alone) = (recorded(scenario), recorded(&format!("{scenario}/2.log")));
        assert_eq!(drops(&all), lost);
        assert_eq!(drops(&alone), lost[..1]);
        for explanation in [all, alone] {
            assert_eq!(explanation.diagnoses[0].kind, Kind::CommittedTruncation);
            assert!(explanation.diagnoses[0].advice().starts_with("Copy "));
            let advice = explanation.diagnoses.iter().map(|it| it.advice()).join(" ");
            assert!(
                !advice.contains("aside") && !advice.contains("No action"),
                "{advice}"
            );
        }
    }
}

#[test]
fn a_log_that_cannot_prove_the_loss_still_names_the_zxids() {
    assert_eq!(
        drops(&recorded("zk-4643/3.log")),
        ["Node 3 dropped the transactions 0x100000005 to 0x100000008"]
    );
}

#[test]
fn a_deposed_leaders_own_proposals_are_no_loss() {
    for path in ["lawful-truncation", "lawful-truncation/3.log"] {
        assert_eq!(
            drops(&recorded(path)),
            ["Node 3 dropped the transactions 0x100000005 to 0x100000007"]
        );
    }
}

/// The node starts, and its log ends at this transaction of epoch 1.
fn back(at: u8, node: u8, counter: u8) -> String {
    format!(
        "{at} {node} INFO Starting quorum peer
        {at} {node} INFO New election. My id = {node}, proposed zxid=0x1{counter:08x}\n"
    )
}

const CUT_TO_4: &str = "40 1 WARN Truncating log to get in sync with the leader 0x100000004\n";

#[test]
fn proposals_are_lost_only_as_far_as_a_majority_had_logged_them() {
    let dropped = |voters: &str, second| {
        let script = ensemble() + voters + &back(20, 3, second) + &back(30, 1, 9) + CUT_TO_4;
        drops(&explain(&script)).concat()
    };
    let lawful = "Node 1 dropped the transactions 0x100000005 to 0x100000009";
    assert_eq!(dropped("", 4), lawful);
    assert_eq!(dropped("", 5), "Node 1 lost the transaction 0x100000005");
    let two_more = "2 1 WARN Cannot open channel to 4 at election address zk4:3888
        2 1 WARN Cannot open channel to 5 at election address zk5:3888\n";
    assert_eq!(dropped(two_more, 9), lawful);
}

#[test]
fn what_a_leader_elect_copied_to_a_majority_is_not_committed() {
    let copied = "21 3 INFO LEADING
        21 3 INFO Synchronizing with Learner sid: 1 maxCommittedLog=0x100000009 lastProcessedZxid=0x100000009
        21 1 INFO Getting a diff from the leader 0x100000009\n";
    let script =
        ensemble() + &back(20, 3, 9) + &back(20, 1, 4) + copied + &back(30, 1, 9) + CUT_TO_4;
    assert_eq!(
        drops(&explain(&script)),
        ["Node 1 dropped the transactions 0x100000005 to 0x100000009"]
    );
}

#[test]
fn a_snapshot_shows_commits_only_while_the_node_serves() {
    let dropped = |before: &str| {
        let snapshot =
            "11 1 INFO Snapshotting: 0x100000006 to /data/version-2/snapshot.100000006\n";
        let script = ensemble() + before + snapshot + &back(30, 1, 7) + CUT_TO_4;
        drops(&explain(&script)).concat()
    };
    assert_eq!(
        dropped(""),
        "Node 1 lost the transactions 0x100000005 to 0x100000006"
    );
    assert_eq!(
        dropped("10 1 INFO LOOKING\n"),
        "Node 1 dropped the transactions 0x100000005 to 0x100000007"
    );
}

#[test]
fn commits_from_before_a_node_was_emptied_prove_nothing_about_it() {
    let committed = "10 2 INFO Getting a diff from the leader 0x100000009
        10 2 INFO Learner received UPTODATE message\n";
    let emptied = "20 1 INFO New election. My id = 1, proposed zxid=0x0\n";
    let dropped = |between: &str| {
        let script = ensemble() + committed + between + &back(30, 1, 7) + CUT_TO_4;
        drops(&explain(&script)).concat()
    };
    assert_eq!(
        dropped(""),
        "Node 1 lost the transactions 0x100000005 to 0x100000007"
    );
    assert_eq!(
        dropped(emptied),
        "Node 1 dropped the transactions 0x100000005 to 0x100000007"
    );
}

#[test]
fn the_only_copy_is_kept_where_the_others_lost_their_data() {
    let explanation = recorded("survivor.log");
    assert_eq!(kinds(&explanation), "others-lost-data");
    let diagnosis = &explanation.diagnoses[0];
    assert!(
        diagnosis
            .finding
            .contains("nodes 2 and 3 elected node 3 with zxid 0x0")
    );
    assert!(diagnosis.steps[0].starts_with("Copy "));
    assert!(
        diagnosis.steps[1]
            .starts_with("Leave the files of node 1 as they are, and stop the leader")
    );
}

#[test]
fn a_leader_of_the_nodes_own_epoch_may_have_been_elected_with_no_data() {
    let refusal =
        "21 1 INFO Notification: my state:LOOKING; n.sid:3, n.state:LEADING, n.leader:3, \
        n.round:0x1, n.peerEpoch:0x1, n.zxid:0x0, message format version:0x2
        21 1 WARN Exception when following the leader
        java.io.IOException: Leaders epoch, 1 is less than accepted epoch, 6";
    let script = ensemble() + &back(20, 1, 9) + refusal;
    assert_eq!(kinds(&explain(&script)), "epoch-too-high");
}
