//! Built-in and Java nodes in one ensemble. Node 1 is always the odd one out.

use std::collections::BTreeSet;

use zoobreak_history::{Event, QuorumEvent, QuorumMessage, SyncKind};

use crate::support::{Run, run};

const BUILTIN_LEADS: &str = "--target zookeeper,builtin,builtin";
const JAVA_LEADS: &str = "--target builtin,zookeeper,zookeeper";

/// The ways in which node 1 was brought all the way to UPTODATE.
fn syncs_of_node_1(run: &Run) -> BTreeSet<SyncKind> {
    let mut begun = None;
    let finished = run.events().filter_map(|event| match event {
        Event::Quorum(QuorumEvent {
            learner: 1,
            message,
            ..
        }) => match message {
            QuorumMessage::Sync { kind, .. } => begun.replace(*kind).and(None),
            QuorumMessage::UpToDate => begun,
            _ => None,
        },
        _ => None,
    });
    finished.collect()
}

#[test]
#[ignore = "needs ZooKeeper"]
fn soak_smoke_passes_under_either_leader() {
    for targets in [BUILTIN_LEADS, JAVA_LEADS] {
        assert!(
            !syncs_of_node_1(run(&format!("smoke {targets}")).assert_valid_unless_zk_4712())
                .is_empty()
        );
    }
}

#[test]
#[ignore = "needs ZooKeeper"]
fn each_server_takes_diff_trunc_and_snap_from_the_other() {
    for targets in [BUILTIN_LEADS, JAVA_LEADS] {
        let run = run(&format!("every-sync {targets}"));
        let expected = [SyncKind::Diff, SyncKind::Trunc, SyncKind::Snap];
        assert_eq!(
            syncs_of_node_1(run.assert_valid()),
            expected.into(),
            "{targets}"
        );
    }
}
