//! Changes of members, settings and versions, the user's own data, and the faults of operations.

use std::fs;

use zoobreak_checkers::Verdict;
use zoobreak_history::{Event, Members, NodeId, Phase, QuorumMessage, Role};

use crate::support::{Home, NEWEST, Run, run, run_toml};

/// So that no test waits out the half minute for which Java keeps a name's address.
const SHORT_DNS_CACHE: &str =
    "--jvm-flags '-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dsun.net.inetaddr.ttl=1'";

fn last_members(run: &Run) -> Members {
    run.history
        .members(&run.folder.read_info().unwrap(), run.history.end())
}

fn assert_voters(run: &Run, voters: &[NodeId]) {
    assert_eq!(Vec::from_iter(last_members(run).voters), voters);
    let summary = &run
        .assert_valid_unless_zk_4712()
        .check("replicas-agree")
        .summary;
    let all = format!("all {} nodes", voters.len());
    assert!(summary.starts_with(&all) || run.met_zk_4712(), "{summary}");
}

#[test]
#[ignore = "needs namespaces and Maven"]
fn an_ensemble_grows_by_reconfig_needs_switch() {
    let run = run(&format!("grow --target {NEWEST}"));
    assert!(
        run.assert_took_effect("add-node")
            .contains("1, 2, 3, 4, committed as 0x")
    );
    assert_voters(&run, &[1, 2, 3, 4, 5]);
}

#[test]
#[ignore = "needs namespaces and ZooKeeper"]
fn the_leader_is_removed_by_reconfig_needs_switch() {
    let run = run("remove-node --target zookeeper");
    run.assert_took_effect("remove-node");
    let removed = run.history.faults()[0].fault;
    assert!(removed.description.contains("(leader)"));
    assert_voters(
        &run,
        &Vec::from_iter((1..=4).filter(|id| removed.nodes != [*id])),
    );
}

/// Takes `step` while a follower cannot start.
fn beside_a_broken_node(observers: usize, step: &str) -> Run {
    let (start, _) = include_str!("../../scenarios/zk-2332.toml")
        .split_once("\n[bug]")
        .unwrap();
    let rest = format!(
        r#"  {{ do = "start", node = "C" }},
  {step},
]

[settings]
initLimit = 5"#
    );
    let scenario = start.replace("]\n\n[settings]", &rest);
    let scenario = format!("observers = {observers}\n{scenario}");
    let run = run_toml(&scenario, "--target zookeeper");
    assert!(run.assert_violates("recovers").contains("EOFException"));
    run
}

#[test]
#[ignore = "needs ZooKeeper"]
fn a_node_that_cannot_start_is_found_though_it_keeps_a_reconfig_from_ending() {
    let run = beside_a_broken_node(1, r#"{ do = "promote", node = "observer" }"#);
    let said = &run.finished.stdout;
    assert!(said.contains("no reconfig was acknowledged"), "{said}");
}

#[test]
#[ignore = "needs ZooKeeper"]
fn a_new_node_is_not_blamed_for_the_quorum_that_a_broken_one_denies_it() {
    let steps = r#"{ do = "wait", until = "exited", node = "C" },
  { do = "add-node", by = "rolling-restart" }"#;
    let run = beside_a_broken_node(0, steps);
    let said = &run.finished.stdout;
    assert_eq!(run.results.findings.len(), 1, "{said}");
}

/// Node 4 wins an election while the old leader alone has not heard of it.
fn new_voter_wins(then: &str) -> Run {
    let scenario = format!(
        r#"
        settings.maxSessionTimeout = 60000
        workload.start = false
        steps = [
          {{ do = "write", node = "leader" }},
          {{ do = "trap-message", name = "both", message = "UPTODATE", nth = 3, then = [
            {{ do = "pause", node = "leader", for = "5s" }}, {then}
          ] }},
          {{ do = "add-node", by = "rolling-restart" }},
        ]"#
    );
    let run = run_toml(&scenario, &format!("--target {NEWEST}"));
    run.assert_took_effect("pause");
    run
}

#[test]
#[ignore = "needs Maven"]
fn a_rolling_restart_goes_on_under_a_leader_that_some_do_not_know() {
    let run = new_voter_wins("");
    let mut events = run.history.entries.iter().map(|it| &it.event);
    assert!(events.any(|it| matches!(it, Event::Step(note) if note.contains("stay out"))));
    assert_voters(&run, &[1, 2, 3, 4]);
}

#[test]
#[ignore = "needs Maven"]
fn a_rolling_restart_that_is_cut_short_is_finished_before_the_nodes_are_judged() {
    let run = new_voter_wins(r#"{ do = "expect", that = "exited", node = "all" }"#);
    assert_eq!(run.check("evidence").verdict, Verdict::Unknown);
    assert_eq!(run.check("recovers").verdict, Verdict::Valid);
}

#[test]
#[ignore = "needs Maven"]
fn soak_a_dead_node_is_replaced_by_rolling_restarts_inside_the_fault_model() {
    let options = "--param by=rolling-restart --param node=1 --network proxy";
    let run = run(&format!("replace-node --target {NEWEST} {options}"));
    run.assert_took_effect("add-node");
    assert_voters(&run, &[2, 3, 4]);
    assert!(run.results.outside_model.is_empty());
}

#[test]
#[ignore = "needs namespaces and Maven"]
fn soak_a_promoted_observer_votes_needs_switch() {
    let run = run(&format!("promote-observer --target {NEWEST}"));
    run.assert_took_effect("promote");
    assert_voters(&run, &[1, 2, 3, 4]);
}

#[test]
#[ignore = "needs namespaces and Maven"]
fn an_observer_that_a_follower_serves_is_cut_off_and_no_second_leader_needs_switch() {
    let home = Home::new();
    let scenario = r#"
        observers = 1
        settings.observerMasterPort = 1
        steps = [{ do = "isolate", node = "observer", for = "2s" }, { do = "wait", until = "healthy" }]"#;
    home.write("masters.toml", scenario);
    let on_proxy = format!("run masters.toml --target {NEWEST} --network proxy");
    (home.zoobreak(&on_proxy)).assert_error(2, "cannot test `observerMasterPort`");
    let run = home.run(&format!("masters.toml --target {NEWEST}"));
    run.assert_took_effect("isolate");
    run.assert_valid();
    let joins = run
        .history
        .entries
        .iter()
        .filter_map(|entry| match &entry.event {
            Event::Quorum(it) if it.message == QuorumMessage::UpToDate => Some(it),
            _ => None,
        });
    let (relayed, direct): (Vec<_>, Vec<_>) = joins.partition(|it| it.relayed);
    assert!(relayed.len() >= 2 && relayed.iter().all(|it| it.learner == 4));
    assert!(direct.iter().all(|it| it.learner != 4));
}

#[test]
#[ignore = "needs Maven"]
fn the_weights_of_a_zoo_cfg_make_the_quorum() {
    let home = Home::new();
    let servers = "server.7=a:1:2\nserver.8=b:1:2\nserver.9=c:1:2\ngroup.4=7:8:9\nweight.9=3\n";
    home.write(
        "zoo.cfg",
        &format!("tickTime=200\ninitLimit=10\nsyncLimit=5\n{servers}"),
    );
    let steps = r#"steps = [
      { do = "kill", node = [1, 2] },
      { do = "wait", until = "healthy" },
      { do = "write", node = 3 },
    ]"#;
    home.write("lone.toml", steps);
    let run = home.run(&format!("lone.toml --zoo-cfg zoo.cfg --target {NEWEST}"));
    run.assert_took_effect("kill");
    assert!(last_members(run.assert_valid()).is_quorum(&[3]));
}

#[test]
fn settings_change_on_the_nodes_named_and_only_once_they_restart() {
    let run = run("change-settings --param 'set=syncLimit=8, tickTime=250' --param node=2");
    let config = |node| run.home.read(&format!("out/nodes/{node}/zoo.cfg"));
    assert!(config(2).contains("syncLimit=8\n") && config(2).contains("tickTime=250\n"));
    assert!(config(1).contains("syncLimit=5\n"));
    let configured = run.events().filter_map(|event| match event {
        Event::Configured { node, changes } => Some((*node, changes.len())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(configured), [(2, 2)]);
    run.assert_valid();
}

#[test]
fn soak_a_node_with_its_own_list_of_servers_is_outside_the_fault_model() {
    let steps = r#"steps = [
      { do = "configure", node = 1, servers = [1, 3] },
      { do = "restart", node = 1 },
    ]"#;
    let run = run_toml(steps, "");
    assert!(!run.home.read("out/nodes/1/zoo.cfg").contains("server.2"));
    assert_eq!(run.results.outside_model.len(), 1);
}

#[test]
#[ignore = "needs ZooKeeper and Maven"]
fn an_upgrade_and_the_way_back_show_each_nodes_versions() {
    let home = Home::new();
    home.cache(NEWEST);
    let run = home.run(&format!("upgrade --target zookeeper --param to={NEWEST}"));
    run.assert_valid_unless_zk_4712();
    assert_eq!(run.results.node_versions.len(), 3);
    for node in &run.results.node_versions {
        let [before, new, after] = &node.versions[..] else {
            panic!("{node:?}");
        };
        assert!(new.version.ends_with(NEWEST) && before.version == after.version);
        let story = node.story().unwrap();
        assert!(run.finished.stdout.contains(&story));
        assert!(run.home.read("out/report.html").contains(&story));
    }
    assert!(run.results.version.ends_with(NEWEST));
}

#[test]
#[ignore = "needs Maven"]
fn a_run_starts_from_a_copy_of_given_data_and_leaves_the_original() {
    let first = run_toml(
        r#"steps = [{ do = "preload", znodes = 50 }]"#,
        "--workload set",
    );
    let data = first.home.path("out/nodes/1/data/version-2");
    let files = || {
        let paths = fs::read_dir(&data)
            .unwrap()
            .map(|file| file.unwrap().path());
        std::collections::BTreeSet::from_iter(paths.map(|path| fs::read(path).unwrap()))
    };
    let before = files();
    let options = format!(
        "--target {NEWEST} --workload set --start-from {}",
        data.display()
    );
    let run = run_toml(r#"steps = [{ do = "write", node = 1 }]"#, &options);
    assert!(
        run.check("given-data")
            .summary
            .contains("whole in 9 readings")
    );
    let began = run
        .assert_valid()
        .history
        .phase_start(Phase::Scenario)
        .unwrap();
    let early = run
        .history
        .entries
        .iter()
        .take_while(|entry| entry.at < began);
    let mut epochs = early.filter_map(|entry| match entry.event {
        Event::Role(sample) if sample.role == Role::Leader => sample.epoch,
        _ => None,
    });
    assert!(epochs.next() > Some(2), "it follows the first run's two");
    assert!(files() == before);
}

#[test]
fn a_full_disk_cuts_a_write_short_and_fails_the_rest_until_it_is_healed() {
    let run = run("disk-full --param for=1s");
    assert!(run.assert_took_effect("disk-full").contains("1 short"));
    assert!(
        !run.assert_valid()
            .results
            .metrics
            .unexpected_exits
            .is_empty()
    );
}

#[test]
#[ignore = "needs Maven"]
fn zookeeper_stops_serving_on_a_full_disk_and_comes_back() {
    let run = run(&format!("disk-full --target {NEWEST}"));
    assert!(run.assert_took_effect("disk-full").contains("1 short"));
    let node = run.assert_valid().history.faults()[0].fault.nodes[0];
    assert!(run.node_log(node).contains("No space left on device"));
}

#[test]
#[ignore = "needs namespaces and Maven"]
fn a_node_is_found_at_its_new_address_needs_switch() {
    let run = run(&format!("dns-change --target {NEWEST} {SHORT_DNS_CACHE}"));
    let (_, address) = run
        .assert_took_effect("dns-change")
        .rsplit_once(' ')
        .unwrap();
    assert!(run.assert_valid().node_log(1).contains(address));
}

#[test]
#[ignore = "needs namespaces and Maven"]
fn soak_the_certificate_is_good_for_the_names_of_the_nodes_needs_switch() {
    let arguments = format!("dns-change --tls --target {NEWEST} {SHORT_DNS_CACHE}");
    let run = run(&arguments);
    run.assert_took_effect("dns-change");
    assert!(run.assert_valid().node_log(1).contains("Using TLS"));
}

#[test]
#[ignore = "needs Maven"]
fn soak_a_leader_that_runs_out_of_zxids_steps_down() {
    let run = run(&format!("zxid-rollover --target {NEWEST}"));
    run.assert_took_effect("zxid-rollover");
    let logs = String::from_iter((1..=3).map(|node| run.node_log(node)));
    assert!(logs.contains("zxid lower 32 bits have rolled over"));
    run.assert_valid();
}

#[test]
fn what_a_run_cannot_have_is_refused_with_the_way_to_get_it() {
    let home = Home::new();
    for arguments in [
        "grow",
        "dns-change",
        "zxid-rollover",
        "zk-2164",
        "--start-from .",
        "--set group.1=1:2:3",
    ] {
        home.zoobreak(&format!("run {arguments}"))
            .assert_error(2, "Use --target 3.");
    }
    for (set, words) in [
        ("dataDir=/x", "cannot be set"),
        ("leaderServes=no", "whole run"),
        ("tickTime=0", "above 0"),
        ("tickTime", "is no setting"),
    ] {
        home.zoobreak(&format!("run change-settings --param set={set}"))
            .assert_error(2, words);
    }
}
