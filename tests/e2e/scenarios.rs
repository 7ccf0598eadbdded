//! The basic built-in scenarios, which give the same verdict on both targets.

use std::fs;

use zoobreak_history::{Event, PeerState, Phase, QuorumMessage, SyncKind};

use crate::explain::{assert_diagnosed, diagnoses};
use crate::support::{Run, on_both_targets, run, run_toml};

/// With the default syncLimit of 5 ticks of 200 ms, less the ping that may just have been missed.
const SILENCE_TOLERATED_MS: f64 = 800.0;

/// The leader's fault took effect and a new leader followed. Returns the write outage.
fn failover(run: &Run, fault: &str) -> f64 {
    run.assert_took_effect(fault);
    let measured = &run.assert_valid_unless_zk_4712().results.metrics.faults[0];
    assert!(measured.elections.leader_changes >= 1);
    let outage = measured.outage.as_ref().unwrap();
    assert!(!outage.at_least);
    outage.duration_ms
}

on_both_targets! {
    fn monitoring_keeps_the_answers_of_the_nodes_that_run(target) {
        let steps = r#"steps = [
          { do = "wait", until = "evidence" },
          { do = "stop-clients" },
          { do = "kill", node = 1 },
          { do = "wait", until = "healthy" },
          { do = "monitor", node = "all" },
        ]"#;
        let run = run_toml(steps, &format!("--target {target} --workload mixed"));
        run.assert_valid();
        let has_answered = [1, 2, 3].map(|node| {
            let answers = fs::read_to_string(run.folder.node_dir(node).join("monitor.log"));
            answers.unwrap().contains("zk_server_state")
        });
        assert_eq!(has_answered, [false, true, true]);
    }

    fn smoke(target) {
        let run = run(&format!("--target {target}"));
        for fault in ["kill", "stop", "partition", "slow", "skew-epoch"] {
            run.assert_took_effect(fault);
        }
        assert!(run.assert_valid_unless_zk_4712().finished.stdout.ends_with("out/report.html\n"));
        assert!(run.events().any(|event| matches!(event, Event::Vote(vote) if vote.peer_epoch > 0 && vote.zxid.counter() > 0)));
        let subject = if target == "builtin" { "built-in node" } else { "Apache ZooKeeper 3." };
        assert!(run.results.version.contains(subject));
        assert!(fs::read_to_string(run.folder.report_path()).unwrap().contains(subject));
        assert!(fs::metadata(run.folder.capture_path()).unwrap().len() > 10_000);

        fs::rename(run.folder.root(), run.home.path("moved")).unwrap();
        let checked = run.home.zoobreak("check moved --json");
        assert_eq!(checked.assert_exit(0).stdout, fs::read_to_string(run.home.path("moved/results.json")).unwrap());
    }

    fn leader_kill(target) {
        let run = run(&format!("leader-kill --target {target} --nodes 5 --workload set"));
        assert!(run.assert_took_effect("kill").contains("signal 9"));
        failover(&run, "kill");
    }

    fn leader_stop(target) {
        let run = run(&format!("leader-stop --target {target}"));
        assert!(!run.assert_took_effect("stop").contains("signal 9"));
        failover(&run, "stop");
    }

    fn leader_pause(target) {
        let run = run(&format!("leader-pause --target {target}"));
        assert!(failover(&run, "pause") > SILENCE_TOLERATED_MS);
        assert_diagnosed(&run, "leader-hung");
    }

    fn leader_isolated(target) {
        let run = run(&format!("leader-isolated --target {target}"));
        assert!(failover(&run, "isolate") > SILENCE_TOLERATED_MS);
        assert_diagnosed(&run, "partition");
    }

    fn lawful_truncation(target) {
        let run = run(&format!("lawful-truncation --target {target}"));
        let mut learner_had = None;
        let dropped = run.events().find_map(|event| match event {
            Event::Quorum(event) => match event.message {
                QuorumMessage::AckEpoch { last_zxid, .. } => learner_had.replace(last_zxid).and(None),
                QuorumMessage::Sync { kind: SyncKind::Trunc, zxid } => Some(learner_had?.0 - zxid.0),
                _ => None,
            },
            _ => None,
        });
        assert_eq!(dropped, Some(3));
        assert_diagnosed(run.assert_valid(), "partition");
        assert!(diagnoses(&run).contains(&"truncation".into()));
    }

    fn epoch_skew(target) {
        let run = run(&format!("epoch-skew --target {target}"));
        run.assert_took_effect("skew-epoch");
        let rounds = run.events().filter_map(|event| match event {
            Event::Vote(vote) if vote.state == PeerState::Looking => Some(vote.round),
            _ => None,
        });
        assert!(rounds.count() > 10);
        assert!(run.assert_valid().results.metrics.faults[0].elections.failed >= 3);
        assert_diagnosed(&run, "epoch-too-high");
    }

    fn epoch_forged(target) {
        let run = run(&format!("epoch-forged --target {target}"));
        run.assert_took_effect("skew-epoch");
        assert!(run.assert_violates("no-committed-truncation").contains("create /zoobreak/write-"));
        assert!(run.assert_violates("no-lost-writes").contains("nodes 1, 2 and 3 lacked 3 writes"));
        assert!(run.finished.stdout.contains("outside ZooKeeper's fault model"));
    }

    fn amnesia(target) {
        let run = run(&format!("amnesia --target {target}"));
        run.assert_took_effect("wipe");
        let witnesses = run.assert_violates("one-leader-per-epoch");
        assert!(witnesses.contains("Epoch 1 was established by nodes 3 and 2"), "{witnesses}");
        assert!(witnesses.contains("Zxid 0x100000001 was committed twice"), "{witnesses}");
        assert!(run.results.metrics.elections.new_epochs <= 1);
        let page = run.home.read("out/report.html");
        for link in page.split("href=\"#log-").skip(1).filter(|it| it.contains("\">log of node")).take(2) {
            let id = format!("id=\"log-{}\"", link.split('"').next().unwrap());
            let line = page.split(&id).nth(1).unwrap().split("</div>").next().unwrap();
            assert!(line.contains("Have quorum of supporters"), "{line}");
        }
        for untrue in ["No rule explains", "not a known bug", "lawful in different epochs"] {
            assert!(!page.contains(untrue) && !run.finished.stdout.contains(untrue), "{untrue}");
        }
    }
}

on_both_targets! {
    needs_switch:
    fn slow_peer(target) {
        let run = run(&format!("slow-peer --target {target}"));
        run.assert_took_effect("slow");
        // A write through the slow follower crosses its link twice.
        assert!(run.assert_valid().results.metrics.write_latency.as_ref().unwrap().max_ms > 200.0);
    }

    fn a_large_snapshot_is_followed_on_a_lossy_link(target) {
        let scenario = r#"observers = 1
            steps = [
              { do = "write", node = "observer" },
              { do = "kill", node = "observer" },
              { do = "preload", znodes = 2000, bytes = 500 },
              { do = "wipe", node = "observer" },
              { do = "slow", node = "observer", loss = "3%", delay = "1ms" },
              { do = "start", node = "observer" },
              { do = "write", node = "observer" },
            ]"#;
        let run = run_toml(scenario, &format!("--target {target}"));
        assert!(run.saw_sync(SyncKind::Snap));
        run.assert_valid();
    }
}

#[test]
fn every_network_fault_takes_effect() {
    let scenario = r#"nodes = 5
        steps = [
          { do = "write", node = "leader" },
          { do = "partition", shape = "ring", node = "leader", for = "400ms" },
          { do = "block", links = [["leader", "follower"]], for = "400ms" },
          { do = "isolate", node = "minority", direction = "in", for = "400ms" },
          { do = "flap", node = "follower", down = "150ms", up = "50ms", for = "400ms" },
          { do = "wait", until = "healthy" },
          { do = "reset", node = "all", traffic = "clients" },
          { do = "silence", node = "follower", traffic = "quorum", for = "400ms" },
        ]"#;
    let run = run_toml(scenario, "");
    for fault in ["partition", "block", "isolate", "flap", "reset", "silence"] {
        run.assert_took_effect(fault);
    }
    run.assert_valid();
}

#[test]
fn a_fault_without_effect_makes_the_run_inconclusive() {
    let run = run_toml(
        r#"steps = [{ do = "write", node = 1 }, { do = "kill", node = 1 }, { do = "pause", node = 1 }]"#,
        "",
    );
    run.finished.assert_exit(3);
    assert!(
        run.check("evidence")
            .summary
            .contains("\"pause node 1 (down)\" had no effect")
    );
}

#[test]
fn drawn_faults_are_survived() {
    let run = run("chaos --duration 6s");
    assert!(run.history.faults().len() >= 2);
    run.assert_valid();
}

#[test]
fn quick_steps_do_not_shorten_a_duration() {
    let run = run_toml(r#"steps = [{ do = "heal" }]"#, "--duration 2s");
    let start = |phase| run.history.phase_start(phase).unwrap();
    assert!(start(Phase::Healing) - start(Phase::Scenario) >= 2_000_000);
}
