//! Recipes that break unmodified ZooKeeper, and that the built-in node survives.

use zoobreak_bugs::{KNOWN_BUGS, KnownBug};

use crate::support::{Home, NEWEST, Run, run, run_toml};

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

#[test]
#[ignore = "needs Maven"]
fn a_session_that_never_committed_is_found_though_it_left_no_znode() {
    let scenario = include_str!("../../scenarios/zk-trunc-after-snap.toml").replace(
        r#"{ do = "write", node = 3, acknowledged = false },"#,
        r#"{ do = "disconnect" }, { do = "write", node = 3, optional = true },"#,
    );
    // The held follower must stay with its leader while the write is waited for.
    let run_on = |target| run_toml(&scenario, &format!("--target {target} --set syncLimit=50"));
    let shown = run_on(NEWEST);
    shown.assert_took_effect("trap");
    let witnesses = shown.assert_violates("replicas-agree");
    assert!(witnesses.contains("is open on node 1 but not on nodes 2 and 3"));
    assert!(witnesses.contains("which was never committed"));
    assert_eq!(shown.results.bug.as_deref(), Some("zk-trunc-after-snap"));

    let sound = run_on("builtin");
    sound.assert_took_effect("trap");
    let summary = &sound.assert_valid().check("replicas-agree").summary;
    assert!(summary.contains("the same sessions"), "{summary}");
}

/// As its `[bug.test]` says, and not once it is fixed.
fn assert_shows(bug: &KnownBug) {
    let (scenario, wanted) = (&bug.scenario, &bug.test);
    eprintln!("{scenario}");
    let run_on = |release: &str| {
        let home = Home::new();
        home.cache(release);
        let run = home.run(&format!("{scenario} --target {release}"));
        if let Some(fault) = &wanted.fault {
            assert!(run.assert_took_effect(fault).contains(&wanted.evidence));
        }
        assert!(run.results.outside_model.is_empty());
        run
    };
    let shown = run_on(&wanted.release.to_string());
    for (check, words) in &wanted.violates {
        let witnesses = shown.assert_violates(check);
        assert!(witnesses.contains(words), "{witnesses}");
    }
    assert_eq!(shown.home.json("out/results.json")["cause"], wanted.cause);
    assert_eq!(shown.results.bug.as_ref(), Some(scenario));
    assert!(shown.results.findings[0].recognition.known_here);
    assert!(shown.home.read("out/finding.md").contains(scenario));
    assert_eq!(shown.met_zk_4712(), scenario == "zk-4712");
    if let Some(words) = &wanted.logged {
        assert!((1..=3).any(|node| shown.node_log(node).contains(words)));
    }
    if !bug.traces.is_empty() {
        let explained = shown.home.zoobreak("explain out/nodes --json").stdout;
        let hint = bug.hint(Some(wanted.release));
        assert!(explained.contains(&hint), "{hint}\n{explained}");
    }
    if !bug.is_in(NEWEST.parse().unwrap()) {
        run_on(NEWEST).assert_valid();
    }
}

fn assert_all_show(soak: bool, is_fixed: bool) {
    let is_due = |bug: &&KnownBug| bug.test.soak == soak && bug.fixed.is_empty() != is_fixed;
    assert!(KNOWN_BUGS.iter().filter(is_due).map(assert_shows).count() > 0);
}

#[test]
#[ignore = "needs Maven"]
fn fixed_bugs_show_before_their_fix_and_not_after() {
    assert_all_show(false, true);
}

#[test]
#[ignore = "needs Maven"]
fn open_bugs_show() {
    assert_all_show(false, false);
}

#[test]
#[ignore = "needs Maven"]
fn soak_the_other_fixed_bugs_show() {
    assert_all_show(true, true);
}

#[test]
#[ignore = "needs Maven"]
fn soak_the_other_open_bugs_show() {
    assert_all_show(true, false);
}

#[test]
fn the_built_in_node_survives_every_recipe() {
    for KnownBug { scenario, .. } in KNOWN_BUGS.iter() {
        let home = Home::new();
        let finished = home.zoobreak(&format!("run {scenario} --seed 1 --out out"));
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

#[test]
fn with_long_ticks_the_built_in_leader_makes_way_before_a_learner_counts_as_turned_away() {
    let run = run("zk-accepted-epoch-ahead --target builtin --set tickTime=2000");
    let has_made_way = |node| run.node_log(node).contains("and cannot join epoch");
    assert!(has_made_way(1) || has_made_way(2));
    run.assert_valid();
}
