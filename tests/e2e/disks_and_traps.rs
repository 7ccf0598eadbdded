//! Power loss, file damage, clocks and traps.

use std::fs;

use zoobreak_history::{Event, Phase};

use crate::support::{Home, NEWEST, on_both_targets, run, run_toml};

on_both_targets! {
    fn power_loss_loses_nothing_that_was_synced(target) {
        let run = run(&format!("power-loss --target {target}"));
        assert!(run.assert_took_effect("power-loss").contains("unsynced bytes were discarded"));
        run.assert_valid();
    }

    fn power_loss_without_sync_loses_writes(target) {
        let run = run(&format!("power-loss --target {target} --set forceSync=no"));
        assert!(!run.assert_took_effect("power-loss").contains(" 0 unsynced"));
        run.assert_violates("no-lost-writes");
    }

    fn sigkill_without_sync_keeps_the_page_cache(target) {
        let run = run(&format!("power-loss --target {target} --set forceSync=no --param fault=kill"));
        run.assert_took_effect("kill");
        run.assert_valid();
    }

    fn a_flipped_bit_keeps_a_node_from_starting(target) {
        let scenario = r#"steps = [
            { do = "write", node = 1, count = 3 },
            { do = "damage", node = 1, how = "flip-log-bit" },
        ]"#;
        let run = run_toml(scenario, &format!("--target {target}"));
        assert!(run.assert_took_effect("damage").contains("flipped a bit"));
        assert!(run.assert_violates("recovers").contains("Node 1 did not come back"));
        assert_eq!(run.results.outside_model.len(), 1);
    }
}

#[test]
fn a_node_is_not_blamed_for_a_majority_that_does_not_start() {
    let scenario = r#"steps = [
        { do = "write", node = 1, count = 3 },
        { do = "write", node = 2, count = 3 },
        { do = "damage", node = 1, how = "flip-log-bit" },
        { do = "damage", node = 2, how = "flip-log-bit" },
        { do = "wait", until = "serving", node = 1 },
    ]"#;
    let run = run_toml(scenario, "");
    let doubt = &run.check("evidence").summary;
    assert!(doubt.contains("left no quorum"), "{doubt}");
    assert!(run.assert_took_effect("damage").contains("flipped a bit"));
    let witnesses = run.assert_violates("recovers");
    for (node, is_blamed) in [("Node 1", true), ("Node 2", true), ("Node 3", false)] {
        assert_eq!(witnesses.contains(node), is_blamed, "{witnesses}");
    }
}

#[test]
fn a_node_that_never_syncs_is_caught() {
    run("power-loss --defect skip-fsync").assert_violates("no-lost-writes");
}

#[test]
fn torn_writes_and_a_cut_log_are_survived() {
    let scenario = r#"steps = [
        { do = "write", node = 1, count = 20 },
        { do = "trap-file", name = "t", node = 2, file = "log", call = "sync", then = [
          { do = "power-loss", node = "caller", torn = true, for = "100ms" },
        ] },
        { do = "wait", until = "trapped", trap = "t" },
        { do = "wait", until = "serving", node = 2 },
        { do = "write", node = 2 },
        { do = "damage", node = 1, how = "cut-log-tail" },
    ]"#;
    let run = run_toml(scenario, "");
    assert!(!run.assert_took_effect("power-loss").contains(" 0 unsynced"));
    run.assert_took_effect("damage");
    run.assert_valid();
}

#[test]
fn a_kill_after_a_rename_leaves_the_new_epoch_and_before_it_the_old() {
    for (when, stored) in [("before", 1), ("after", 2)] {
        let scenario = format!(
            r#"steps = [
              {{ do = "name", node = "follower", as = "F" }},
              {{ do = "write", node = "F" }},
              {{ do = "trap-file", name = "t", node = "F", file = "currentEpoch", call = "rename", when = "{when}", then = [
                {{ do = "kill", node = "caller" }},
              ] }},
              {{ do = "kill", node = "leader" }},
              {{ do = "wait", until = "trapped", trap = "t" }},
            ]"#
        );
        let run = run_toml(&scenario, "");
        run.assert_took_effect("trap");
        let after_trap = run
            .events()
            .skip_while(|event| !matches!(event, Event::TriggerFired { .. }));
        let epoch = after_trap
            .filter_map(|event| {
                if let Event::Disk(disk) = event {
                    disk.current_epoch
                } else {
                    None
                }
            })
            .next();
        assert_eq!(epoch, Some(stored));
        run.assert_valid();
    }
}

#[test]
fn a_trap_that_never_fires_is_named() {
    let trap = r#"{ do = "write", node = 1 }, { do = "trap-message", name = "elusive", message = "TRUNC", to = 2 }"#;
    let wait = r#"{ do = "wait", until = "trapped", trap = "elusive", timeout = "200ms" }"#;
    for steps in [
        format!("steps = [{trap}]"),
        format!("steps = [{trap}, {wait}]"),
    ] {
        let run = run_toml(&steps, "");
        run.finished.assert_exit(3);
        assert_eq!(
            run.check("evidence").summary,
            "the trap `elusive` (TRUNC from any node to node 2) never fired"
        );
        assert!(run.history.phase_start(Phase::Restarting).is_some());
    }
}

#[test]
fn only_runs_with_disk_faults_are_intercepted() {
    for (fault, filters) in [("kill", 0), ("power-loss", 1)] {
        let home = Home::new();
        let mut run = crate::interruption::Running::start(
            &home,
            &format!("run power-loss --param fault={fault} --duration 1m"),
        );
        run.wait_for_line(fault);
        run.wait_for_line("healed");
        let count = |pid: u32| -> Option<u32> {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            status
                .lines()
                .find_map(|line| line.strip_prefix("Seccomp_filters:")?.trim().parse().ok())
        };
        let most = crate::interruption::processes_of(&home)
            .into_iter()
            .filter_map(count)
            .max();
        assert_eq!(most, count(std::process::id()).map(|ours| ours + filters));
    }
}

#[test]
#[ignore = "needs ZooKeeper and libfaketime"]
fn a_wall_clock_jump_shows_in_the_log_and_disturbs_nothing() {
    let scenario = r#"steps = [
        { do = "write", node = 1 },
        { do = "clock-jump", node = [1, 2], by = "-300days" },
        { do = "wait", for = "1500ms" },
        { do = "expect", that = "serving", node = "all" },
        { do = "kill", node = 3 },
        { do = "write", node = [1, 2] },
        { do = "wait", until = "healthy" },
    ]"#;
    let run = run_toml(scenario, "--target builtin,zookeeper,zookeeper");
    run.assert_took_effect("clock-jump");
    for node in [1, 2] {
        let log = run.node_log(node);
        let dates: Vec<&str> = log
            .lines()
            .filter(|line| line.starts_with("20"))
            .map(|line| &line[..7])
            .collect();
        assert!(dates.iter().any(|date| *date < dates[0]), "node {node}");
    }
    run.assert_valid();
}

#[test]
fn without_libfaketime_a_clock_fault_is_refused() {
    let home = Home::new();
    let output = home
        .command("run fast-clock")
        .env("ZOOBREAK_LIBFAKETIME", "/nonexistent")
        .output()
        .unwrap();
    crate::support::Finished::from(output).assert_error(4, "apt-get install libfaketime");
    assert!(!home.path("runs").exists());
}

#[test]
#[ignore = "needs Maven"]
fn a_rename_is_lost_with_the_power_unless_its_own_disk_was_synced_since() {
    let steps = r#"workload.start = false
        steps = [
          { do = "write", node = "all" },
          { do = "kill", node = "all", for = "1ms" },
          { do = "write", node = "all" },
          { do = "power-loss", node = "leader", forget = 1 },
        ]"#;
    let is_undone = |arguments| {
        let run = run_toml(steps, &format!("--target {NEWEST} {arguments}"));
        run.assert_took_effect("power-loss")
            .contains("to currentEpoch was undone")
    };
    assert_eq!(
        ["", "--set dataLogDir=/elsewhere"].map(is_undone),
        [false, true]
    );
}

#[test]
fn a_fault_on_one_disk_spares_the_other() {
    let steps = r#"steps = [
          { do = "disk-full", node = "follower", disk = "data", free = 0, for = "500ms", optional = true },
          { do = "slow-fsync", node = "all", disk = "data", delay = "5s", for = "500ms", optional = true },
          { do = "slow-fsync", node = "all", disk = "log", delay = "10ms", for = "1s" },
          { do = "wipe", node = "follower" },
        ]
        settings.syncLimit = 50"#;
    let run = run_toml(steps, "--set dataLogDir=/elsewhere");
    let faults = run.history.faults();
    let took_effect = faults.iter().map(|it| it.effect.unwrap().0);
    assert_eq!(Vec::from_iter(took_effect), [false, false, true, true]);
    let logs = run
        .assert_valid()
        .home
        .path("out/nodes/1/datalog/version-2");
    assert!(logs.read_dir().unwrap().count() > 0);
    (run.home.zoobreak("run scenario.toml")).assert_error(2, "the nodes have only one");
}
