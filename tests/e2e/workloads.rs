//! The workloads, and the checks of what clients are promised.

use zoobreak_checkers::Verdict;
use zoobreak_history::{Event, Reply, SessionChange, WatchKind};

use crate::support::{Run, on_both_targets, run, run_toml};

fn violated(run: &Run) -> Vec<&str> {
    let checks = run.results.checks.iter();
    let failed = checks.filter(|check| check.verdict == Verdict::Invalid);
    failed.map(|check| check.name.as_str()).collect()
}

fn resumed_sessions(run: &Run) -> usize {
    let is_resume = |event: &&Event| {
        matches!(
            event,
            Event::Session {
                change: SessionChange::Resumed,
                ..
            }
        )
    };
    run.events().filter(is_resume).count()
}

on_both_targets! {
    fn every_recipe_survives_a_leader_kill(target) {
        let run = run(&format!("leader-kill --target {target} --workload mixed --rate 600 --value-size 100"));
        run.assert_took_effect("kill");
        run.assert_valid();
        for name in ["linearizable-writes", "session-order", "ephemerals", "watches", "counter", "queue", "unique-ids", "constant-total", "fencing"] {
            assert_eq!(run.check(name).verdict, Verdict::Valid);
        }
        assert!(resumed_sessions(&run) > 0);
    }

    fn every_kind_of_write_step_is_judged(target) {
        let kinds = ["set", "delete", "multi", "close-session", "keep-session", "set-acl"];
        let kinds = &kinds[..kinds.len() - usize::from(target == "builtin")];
        let write = |kind| format!("{{ do = 'write', node = 'follower', kind = '{kind}' }},");
        let steps = String::from_iter(kinds.iter().map(write));
        let scenario = format!("steps = [{steps}]\n[workload]\nstart = false");
        let run = run_toml(&scenario, &format!("--target {target}"));
        assert!(run.assert_valid().check("ephemerals").summary.contains("2 ephemeral"));
        let proposed = run.home.read("out/history.jsonl");
        for txn in ["setData /zoobreak/write-", "delete /zoobreak/write-", "multi"] {
            assert!(proposed.contains(&format!("\"summary\":\"{txn}")), "{txn}");
        }
        if target != "builtin" {
            assert!(run.check("acl").summary.contains("2 ACLs"));
        }
    }

    fn every_kind_of_watch_fires(target) {
        let run = run(&format!("leader-kill --target {target} --workload watch --rate 600"));
        run.assert_valid();
        for wanted in [WatchKind::Created, WatchKind::Deleted, WatchKind::DataChanged, WatchKind::ChildrenChanged] {
            assert!(run.events().any(|event| matches!(event, Event::Watch { kind, .. } if *kind == wanted)));
        }
    }

    fn a_stale_read_keeps_the_contract_but_is_not_strict(target) {
        let run = run(&format!("stale-read --target {target} --strict-reads"));
        run.assert_took_effect("isolate");
        assert!(run.assert_violates("linearizable-reads").contains("after a sync"));
        assert_eq!(violated(&run), ["linearizable-reads"]);
        assert_eq!(run.results.metrics.staleness.stale_reads, 1);
    }
}

#[test]
fn a_stale_read_is_valid_until_checked_strictly() {
    let run = run("stale-read");
    run.assert_valid();
    run.home.zoobreak("check out --strict-reads").assert_exit(1);
}

#[test]
fn a_lagging_follower_turns_away_sessions_that_have_seen_more() {
    let run = run("moving-sessions");
    run.assert_took_effect("slow");
    let refused = |node| run.node_log(node).contains("as it has seen zxid");
    assert!((1..=3).any(refused));
    assert!(resumed_sessions(&run) > 10);
    assert!(run.assert_valid().results.metrics.staleness.stale_reads > 0);
}

#[test]
fn serve_stale_session_is_caught() {
    let run = run("moving-sessions --defect serve-stale-session");
    run.assert_took_effect("slow");
    run.assert_violates("session-order");
}

#[test]
fn the_ephemerals_of_crashed_clients_go() {
    let run = run("session-expiry");
    run.assert_took_effect("restart");
    let operations = run.history.operations();
    let members = operations
        .iter()
        .filter_map(|op| match op.acknowledged()?.1 {
            Reply::Children { names, .. } if op.call.request.path().ends_with("members") => {
                Some(names)
            }
            _ => None,
        });
    let members: Vec<_> = members.filter(|names| !names.is_empty()).collect();
    // Only an expiry deletes a member. The first to join may be the last to crash.
    let (last, earlier) = members.split_last().unwrap();
    assert!(
        earlier
            .iter()
            .copied()
            .flatten()
            .any(|name| !last.contains(name))
    );
    run.assert_valid();
}

#[test]
fn forget_sessions_is_caught() {
    let run = run("session-expiry --defect forget-sessions");
    run.assert_took_effect("restart");
    assert!(
        run.assert_violates("ephemerals")
            .contains("was still there")
    );
}
