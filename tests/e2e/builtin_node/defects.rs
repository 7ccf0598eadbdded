//! Each defect fails its check, in a scenario that is valid without it.

use crate::support::{Home, on_both_targets, run};

fn witnesses(scenario: &str, defect: &str, check: &str) -> String {
    run(&format!("{scenario} --defect {defect}")).assert_violates(check)
}

on_both_targets! {
    fn all_isolated(target) {
        run(&format!("all-isolated --target {target}")).assert_valid();
    }

    fn empty_epochs(target) {
        run(&format!("empty-epochs --target {target}")).assert_valid();
    }

    fn lagging_high_id(target) {
        run(&format!("lagging-high-id --target {target}")).assert_valid();
    }

    fn follower_restart(target) {
        run(&format!("follower-restart --target {target}")).assert_valid();
    }
}

#[test]
fn minority_quorum() {
    assert!(
        witnesses("all-isolated", "minority-quorum", "one-leader-per-epoch")
            .contains("was established by nodes")
    );
}

#[test]
fn epoch_not_stored() {
    assert!(
        witnesses("empty-epochs", "epoch-not-stored", "one-leader-per-epoch")
            .contains("was established by nodes")
    );
}

#[test]
fn vote_ignores_zxid() {
    assert!(
        witnesses(
            "lagging-high-id",
            "vote-ignores-zxid",
            "no-committed-truncation"
        )
        .contains("sent node 1 TRUNC")
    );
}

#[test]
fn commit_before_quorum() {
    witnesses(
        "leader-isolated --workload set",
        "commit-before-quorum",
        "no-lost-writes",
    );
}

#[test]
fn no_truncate() {
    witnesses("lawful-truncation", "no-truncate", "replicas-agree");
}

#[test]
fn strict_rejoin_needs_idle_host() {
    assert!(
        witnesses("follower-restart", "strict-rejoin", "recovers").contains("it is still looking")
    );
}

#[test]
fn epoch_in_place() {
    run("epoch-write-crash").assert_valid();
    let broken = run("epoch-write-crash --defect epoch-in-place");
    assert!(broken.assert_violates("recovers").contains("keeps ending"));
    assert_eq!(broken.results.cause.as_deref(), Some("empty-epoch-file"));
}

#[test]
fn adopt_staged_epoch() {
    run("interrupted-sync").assert_valid();
    let broken = run("interrupted-sync --defect adopt-staged-epoch");
    broken.assert_violates("no-lost-writes");
    assert_eq!(
        broken.results.cause.as_deref(),
        Some("epoch-raised-at-start")
    );
}

#[test]
fn defects_are_listed_and_an_unknown_one_is_refused() {
    let home = Home::new();
    assert!(
        home.zoobreak("list")
            .assert_exit(0)
            .stdout
            .contains("strict-rejoin")
    );
    for command in ["run --defect no-trunc", "node zoo.cfg --defect no-trunc"] {
        home.zoobreak(command)
            .assert_error(2, "choose from minority-quorum, ");
    }
}
