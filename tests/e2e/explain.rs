//! `explain`, given only the logs of runs whose faults and wire are known.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use zoobreak_history::{Event, QuorumMessage};

use crate::support::{Home, Run, on_both_targets, run, run_toml};

fn explain(home: &Home, arguments: &str) -> Value {
    let finished = home.zoobreak(&format!("explain --json {arguments}"));
    serde_json::from_str(&finished.assert_exit(0).stdout).unwrap()
}

/// Each epoch with its leader.
fn leaders(explanation: &Value) -> BTreeSet<(i64, i64)> {
    let elections = explanation["elections"].as_array().unwrap().iter();
    let elected = elections.filter(|election| election["outcome"] == "elected");
    elected
        .map(|election| {
            (
                election["epoch"].as_i64().unwrap(),
                election["leader"].as_i64().unwrap(),
            )
        })
        .collect()
}

fn leaders_on_the_wire(run: &Run) -> BTreeSet<(i64, i64)> {
    let mut epochs = HashMap::new();
    let established = run.events().filter_map(|event| match event {
        Event::Quorum(event) => match event.message {
            QuorumMessage::LeaderInfo { epoch } => epochs.insert(event.link, epoch).and(None),
            QuorumMessage::UpToDate => Some((epochs[&event.link], event.leader)),
            _ => None,
        },
        _ => None,
    });
    established.collect()
}

/// The kinds that the nodes' logs show, once they are seen to tell of the same leaders as the wire.
#[track_caller]
pub(crate) fn diagnoses(run: &Run) -> Vec<String> {
    let explanation = explain(&run.home, "out/nodes");
    assert_eq!(leaders(&explanation), leaders_on_the_wire(run));
    let diagnoses = explanation["diagnoses"].as_array().unwrap().iter();
    let shown = diagnoses.inspect(|diagnosis| assert!(diagnosis["lines"][0]["text"].is_string()));
    shown
        .map(|diagnosis| diagnosis["kind"].as_str().unwrap().into())
        .collect()
}

#[track_caller]
pub(crate) fn assert_diagnosed(run: &Run, kind: &str) {
    let found = diagnoses(run);
    assert!(found.iter().any(|found| found == kind), "{found:?}");
}

on_both_targets! {
    fn a_healthy_run_has_no_diagnosis(target) {
        let run = run_toml(r#"steps = [{ do = "wait", for = "1s" }]"#, &format!("--target {target} --set tickTime=1000"));
        assert_eq!(diagnoses(run.assert_valid()), [""; 0]);
        // Only ZooKeeper logs its own votes, which is what gives a wrong clock away.
        let shifted = explain(&run.home, "out/nodes --offset out/nodes/3=1h");
        assert_eq!(shifted["warnings"].to_string().contains("--offset"), target != "builtin");
    }

    fn too_small_an_init_limit_is_named(target) {
        let run = run(&format!("tight-init-limit --target {target}"));
        run.assert_took_effect("slow");
        assert_diagnosed(run.assert_valid(), "init-limit");
    }
}

#[test]
fn a_missing_majority_and_bad_epoch_files_are_named() {
    assert_diagnosed(run("majority-down").assert_valid(), "no-majority");
    assert_diagnosed(run("epoch-files").assert_valid(), "epoch-files");
}

#[test]
#[ignore = "needs namespaces"]
fn a_blocked_quorum_port_is_named_needs_switch() {
    assert_diagnosed(run("blocked-quorum-port").assert_valid(), "quorum-port");
}

#[test]
fn logs_as_operators_keep_them_tell_the_same() {
    let run = run("leader-kill");
    let home = &run.home;
    let keep = r"
        mkdir kept; cd kept
        split -n l/2 -d ../out/nodes/1/node.log zk1.log.; gzip zk1.log.00
        { printf '\357\273\277'; sed 's/$/\r/' ../out/nodes/2/node.log; printf 'stray \377 byte\n'; } >zk2.log
        sed 's/^/zk3-1  | /' ../out/nodes/3/node.log >zk3.log
        echo 'not a log' >notes.txt";
    assert!(
        home.program("sh")
            .args(["-ec", keep])
            .status()
            .unwrap()
            .success()
    );
    let explanation = explain(home, "kept");
    assert_eq!(leaders(&explanation), leaders_on_the_wire(&run));
    assert_eq!(explanation["lines_not_understood"], 1);

    let shifted = explain(home, "kept --offset kept=1h");
    assert_ne!(
        shifted["elections"][0]["started"],
        explanation["elections"][0]["started"]
    );
    assert_eq!(leaders(&shifted), leaders(&explanation));
    home.zoobreak("explain kept/notes.txt")
        .assert_error(2, "holds no ZooKeeper log lines");
}
