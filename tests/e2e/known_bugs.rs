//! Recipes that break unmodified ZooKeeper, and that the built-in node survives.

use std::fs;

use crate::support::{Home, NEWEST, Run, run};

/// The recipes are known to work on this release, which Debian 12 has.
const AFFECTED: &str = "Apache ZooKeeper 3.8.0";

/// `None` on another release, where the recipe must only run to its end.
fn on_affected_release(scenario: &str) -> Option<Run> {
    let run = run(&format!("{scenario} --target zookeeper"));
    run.assert_took_effect("trap");
    assert!(run.results.outside_model.is_empty());
    (run.results.version == AFFECTED).then_some(run)
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zk_4643_loses_writes_everywhere() {
    if let Some(run) = on_affected_release("zk-4643") {
        assert!(
            run.assert_violates("no-lost-writes")
                .contains("nodes 1, 2 and 3 lacked 3 writes: \"create /zoobreak/write-")
        );
        run.assert_violates("no-committed-truncation");
        assert!(!run.met_known_bug(), "it has another cause");
    }
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zk_4712_loses_writes_on_one_replica() {
    if let Some(run) = on_affected_release("zk-4712") {
        assert!(
            run.assert_violates("no-lost-writes")
                .contains("lacked 5 writes: \"create /zoobreak/write-")
        );
        run.assert_violates("replicas-agree");
        assert!(run.met_known_bug());
    }
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zk_4882_loses_writes_on_one_replica() {
    if let Some(run) = on_affected_release("zk-4882") {
        assert!(
            run.assert_violates("no-lost-writes")
                .contains("lacked 5 writes: \"create /zoobreak/write-")
        );
    }
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zk_4837_serves_a_write_that_never_committed() {
    if let Some(run) = on_affected_release("zk-4837") {
        assert!(
            run.assert_violates("replicas-agree")
                .contains("which was never committed")
        );
    }
}

/// For each: the scenario, a release from before the fix, and what the check must say there.
macro_rules! fixed_bugs {
    ($($name:ident: $scenario:literal, $release:literal, $check:literal, $words:literal;)*) => {$(
        #[test]
        #[ignore = "needs Maven"]
        fn $name() {
            let before = run(concat!($scenario, " --target ", $release));
            let witnesses = before.assert_violates($check);
            assert!(witnesses.contains($words), "{witnesses}");
            assert!(!before.met_known_bug(), "it has another cause");
            run(&format!("{} --target {NEWEST}", $scenario)).finished.assert_exit(0);
        }
    )*};
}

fixed_bugs! {
    zk_2307_keeps_a_node_from_starting: "zk-2307", "3.6.2", "recovers", "is less than the current epoch";
    soak_zk_2332_keeps_a_node_from_starting: "zk-2332", "3.6.2", "recovers", "EOFException";
    soak_zk_2926_leaves_ephemerals_on_some_replicas: "zk-2926", "3.5.6", "replicas-agree", "/zoobreak/members/";
    soak_zk_3145_leaves_a_pzxid_behind: "zk-3145", "3.5.6", "replicas-agree", "the children of /zoobreak/ephemeral";
    zk_3306_makes_a_znode_unreadable: "zk-3306", "3.5.6", "acl", "was closed to its owner";
    soak_zk_3642_loses_a_snapshot: "zk-3642", "3.6.2", "no-lost-writes", "lacked 511 writes";
    soak_zk_3701_loses_a_snapshot: "zk-3701", "3.5.6", "no-lost-writes", "lacked 3 writes";
    soak_zk_3911_loses_writes_everywhere: "zk-3911", "3.6.2", "no-lost-writes", "nodes 1, 2 and 3 lacked 3 writes";
    soak_zk_4846_keeps_a_node_from_starting: "zk-4846", "3.9.3", "recovers", "Failed to fetch acls";
    zk_4925_truncates_committed_writes: "zk-4925", "3.9.3", "no-committed-truncation", "which removed 3 committed";
}

#[test]
#[ignore = "needs Maven"]
fn the_newest_release_survives_zk_4643_and_zk_4712() {
    for scenario in ["zk-4643", "zk-4712"] {
        let run = run(&format!("{scenario} --target {NEWEST}"));
        run.assert_took_effect("trap");
        run.assert_valid();
    }
}

#[test]
#[ignore = "needs Maven"]
fn the_newest_release_has_open_bugs_and_none_is_tolerated() {
    for scenario in ["zk-4837", "zk-4882"] {
        let run = run(&format!("{scenario} --target {NEWEST}"));
        run.assert_took_effect("trap");
        run.finished.assert_exit(1);
        assert!(!run.met_known_bug());
    }
}

fn breaks_the_newest(scenario: &str, fault: &str, check: &str, words: &str) -> Run {
    let run = run(&format!("{scenario} --target {NEWEST}"));
    run.assert_took_effect(fault);
    let witnesses = run.assert_violates(check);
    assert!(witnesses.contains(words), "{witnesses}");
    run
}

#[test]
#[ignore = "needs Maven"]
fn the_newest_release_is_broken_by_kills_alone() {
    for (scenario, check, words, cause) in [
        (
            "zk-snapshot-overwritten",
            "no-lost-writes",
            "nodes 1, 2 and 3 lacked",
            "stored-and-not-loaded",
        ),
        (
            "zk-2354",
            "recovers",
            "is older than the last zxid",
            "snapshot-ahead-of-epoch",
        ),
        (
            "zk-empty-epoch-file",
            "recovers",
            "Found null in",
            "empty-epoch-file",
        ),
    ] {
        let run = breaks_the_newest(scenario, "freeze-disk", check, words);
        assert_eq!(run.home.json("out/results.json")["cause"], cause);
    }
}

#[test]
#[ignore = "needs Maven"]
fn the_newest_release_logs_behind_a_torn_write_and_cannot_read_that_back() {
    let run = run(&format!("zk-append-after-torn-write --target {NEWEST}"));
    assert!(run.assert_took_effect("disk-full").contains("1 short"));
    assert!(
        run.assert_violates("no-committed-truncation")
            .contains("though it had acknowledged")
    );
    let node = run.history.faults()[0].fault.nodes[0];
    assert!(run.node_log(node).contains("Last transaction was partial"));
    assert_eq!(run.results.cause.unwrap(), "log-ends-at-disk-error");
}

#[test]
#[ignore = "needs Maven"]
fn the_newest_release_deletes_the_log_that_it_is_writing() {
    let words = "nodes 1, 2 and 3 lacked 3 writes";
    let run = breaks_the_newest("zk-open-log-deleted", "trap", "no-lost-writes", words);
    assert!((1..=3).any(|node| run.node_log(node).contains("Delete empty tail log file")));
    assert_eq!(run.results.cause.unwrap(), "disk-error-at-log-header");
}

#[test]
#[ignore = "needs Maven"]
fn soak_the_newest_release_counts_on_a_diff_that_it_failed_to_sync() {
    let words = "nodes 1, 2 and 3 lacked";
    let run = breaks_the_newest("zk-diff-not-synced", "power-loss", "no-lost-writes", words);
    assert_eq!(run.results.cause.unwrap(), "disk-error-during-sync");
}

#[test]
#[ignore = "needs Maven"]
fn soak_the_newest_release_does_not_start_after_its_disk_failed_it() {
    for (scenario, fault, words) in [
        ("zk-1621", "power-loss", "EOFException"),
        (
            "zk-epoch-file-deleted",
            "freeze-disk",
            "is less than the current epoch",
        ),
        (
            "zk-log-tail-not-synced",
            "power-loss",
            "is not the next proposal",
        ),
    ] {
        breaks_the_newest(scenario, fault, "recovers", words);
    }
    let words = "No snapshot found";
    let run = breaks_the_newest("zk-snapshot-not-synced", "power-loss", "recovers", words);
    assert_eq!(run.results.cause.unwrap(), "no-whole-snapshot");
}

#[test]
fn the_built_in_node_survives_every_recipe() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let recipes: Vec<String> = names.filter(|name| name.starts_with("zk-")).collect();
    assert!(!recipes.is_empty());
    for recipe in recipes {
        let home = Home::new();
        let finished = home.zoobreak(&format!(
            "run {} --seed 1 --out out",
            recipe.trim_end_matches(".toml")
        ));
        if finished.stderr.contains("Use --target 3.") {
            finished.assert_exit(2);
            continue;
        }
        let run = Run::read(home, finished);
        run.assert_took_effect(&run.history.faults()[0].fault.kind);
        run.assert_valid();
    }
}

#[test]
fn acknowledging_before_logging_is_caught() {
    run("zk-4643 --defect ack-before-log").assert_violates("no-lost-writes");
}
