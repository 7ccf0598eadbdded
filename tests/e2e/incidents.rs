//! Operators' incidents. Each scenario waits for its symptom, so a valid run has shown it.

use zoobreak_history::Event;

use crate::explain::assert_diagnosed;
use crate::support::{on_both_targets, run, run_toml};

on_both_targets! {
    fn slow_fsync(target) {
        let run = run(&format!("slow-fsync --target {target}"));
        run.assert_took_effect("slow-fsync");
        assert_diagnosed(run.assert_valid(), "slow-fsync");
    }

    fn silent_election_link(target) {
        let run = run(&format!("silent-election-link --target {target}"));
        run.assert_took_effect("silence");
        assert_diagnosed(run.assert_valid(), "dead-election-links");
    }

    fn rolling_restart(target) {
        let run = run(&format!("rolling-restart --target {target}"));
        run.assert_took_effect("restart");
        let faults = run.history.faults();
        assert_eq!(faults.len(), 3);
        assert!(faults[2].fault.description.contains("(leader)"));
        run.assert_valid();
    }
}

on_both_targets! {
    needs_switch:
    fn hanging_connect(target) {
        let run = run(&format!("hanging-connect --target {target}"));
        run.assert_took_effect("hang-connects");
        assert_diagnosed(run.assert_valid(), "node-cut-off");
    }
}

#[test]
#[ignore = "needs ZooKeeper and libfaketime"]
fn fast_clocks_expire_sessions_early() {
    for target in ["builtin", "zookeeper", crate::support::NEWEST] {
        let run = run(&format!("fast-clock --target {target}"));
        run.assert_took_effect("clock-rate");
        assert!(run.assert_valid().results.metrics.expired_sessions > 0);
    }
}

#[test]
fn without_its_cause_a_symptom_is_missed() {
    let run = run("slow-fsync --param delay=20ms --set syncLimit=25");
    run.finished.assert_exit(3);
    assert!(
        run.check("evidence")
            .summary
            .contains("waited until `dropped`")
    );
}

#[test]
#[ignore = "needs ZooKeeper"]
fn soak_a_rolling_restart_can_change_the_target() {
    let scenario = r#"steps = [
        { do = "write", node = 1 },
        { do = "rolling-restart", order = "leader-first", target = "zookeeper" },
    ]"#;
    let run = run_toml(scenario, "");
    assert!(
        run.history.faults()[0]
            .fault
            .description
            .contains("(leader)")
    );
    let on_java = |event: &&Event| matches!(event, Event::NodeStarted { target, .. } if target.contains("Apache"));
    assert_eq!(run.events().filter(on_java).count(), 6);
    run.assert_valid_unless_zk_4712();
}
