//! The proxy network, and hosts that refuse namespaces.

use std::collections::BTreeSet;
use std::fs;

use zoobreak_history::{Event, SyncKind};

use crate::interruption::{Running, assert_no_process_remains, processes_of};
use crate::support::{Finished, Home, Run, on_both_targets, run};

on_both_targets! {
    fn smoke(target) {
        let run = run(&format!("--network proxy --target {target}"));
        assert!(run.assert_took_effect("partition").contains("deliveries stalled"));
        assert_eq!(run.assert_valid().results.network, "proxy");
        assert!(run.results.metrics.faults[2].elections.leader_changes >= 1);
    }

    fn amnesia(target) {
        run(&format!("amnesia --network proxy --target {target}")).assert_violates("one-leader-per-epoch");
    }

    // The smaller id dials first here, and is called back.
    fn no_vote_bypasses_the_proxies(target) {
        let scenario = r#"start = [3]
            steps = [
              { do = "wait", until = "looking", node = 3 },
              { do = "start", node = 1 },
              { do = "write", node = 1 },
            ]"#;
        let run = crate::support::run_toml(scenario, &format!("--network proxy --target {target}"));
        let first_vote = run.events().find_map(|event| if let Event::Vote(vote) = event { Some(vote) } else { None });
        assert_eq!(first_vote.map(|vote| vote.from + vote.to), Some(4));
        run.assert_valid();
    }
}

#[test]
fn a_low_soft_limit_on_open_files_is_no_obstacle() {
    let home = Home::new();
    let line = "ulimit -Sn 100; exec ./zoobreak run leader-kill --target builtin --network proxy --clients 50";
    let output = home.program("sh").args(["-c", line]).output();
    Finished::from(output.unwrap()).assert_exit(0);
}

#[test]
fn traps_hold_cut_and_release_messages() {
    let run = run("zk-4643 --network proxy --defect ack-before-log");
    run.assert_took_effect("trap");
    assert!(run.saw_sync(SyncKind::Trunc));
    run.assert_violates("no-lost-writes");
}

#[test]
fn what_it_cannot_do_is_refused_by_name_or_left_out_aloud() {
    let home = Home::new();
    for (arguments, words) in [
        ("run hanging-connect", "`hang-connects` (unanswered SYNs)"),
        ("run slow-peer", "`loss` on a slow link"),
        (
            "compare brief-pause --vary cnxTimeout=500,5000",
            "`cnxTimeout`",
        ),
        (
            "nightly --faults hang-connects",
            "the proxy network cannot do it",
        ),
    ] {
        home.zoobreak(&format!("{arguments} --network proxy"))
            .assert_error(2, words);
    }
    let search = home.zoobreak("nightly --network proxy --budget 0s");
    assert!(
        search
            .stdout
            .contains("Left out: hang-connects, since the proxy network cannot do it")
    );
}

#[test]
fn nothing_listens_beyond_loopback_or_outlives_a_killed_controller() {
    let home = Home::new();
    let mut running = Running::start(&home, "run leader-pause --duration 5m --network proxy");
    running.wait_for_line("pause node");
    let descriptors = processes_of(&home)
        .into_iter()
        .flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).unwrap());
    let ours: BTreeSet<_> = descriptors
        .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok())
        .collect();
    let sockets = fs::read_to_string("/proc/net/tcp").unwrap()
        + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let sockets = sockets
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    let listening = sockets.filter(|row| {
        row[3] == "0A" && ours.contains(std::path::Path::new(&format!("socket:[{}]", row[9])))
    });
    let addresses: Vec<_> = listening
        .map(|row| u32::from_str_radix(&row[1][..8], 16).unwrap())
        .collect();
    assert!(
        addresses.len() > 30
            && addresses
                .iter()
                .all(|address| address.to_ne_bytes()[0] == 127)
    );

    running.kill_controller(&home);
    running.finish().assert_error(4, "the controller died");
    assert_no_process_remains(&home);
}

/// Inside a user namespace that may make no more, so that the host stays as it is.
fn without_namespaces(home: &Home, arguments: &str) -> Finished {
    let refuse =
        "echo 0 >/proc/sys/user/max_user_namespaces; echo 0 >/proc/sys/user/max_net_namespaces";
    let script = format!("{refuse}; exec ./zoobreak {arguments}");
    home.program("unshare")
        .args(["-Ur", "sh", "-ec", &script])
        .output()
        .unwrap()
        .into()
}

#[test]
#[ignore = "needs namespaces"]
fn it_is_chosen_where_namespaces_are_refused_needs_switch() {
    let home = Home::new();
    without_namespaces(&home, "run --target builtin --network switch")
        .assert_error(4, "refuses the namespaces");
    let doctor = without_namespaces(&home, "doctor");
    assert!(
        doctor
            .assert_exit(0)
            .stdout
            .starts_with("missing  namespaces")
            && doctor.stdout.contains("sysctl")
    );
    assert!(
        home.zoobreak("doctor")
            .stdout
            .starts_with("works    namespaces")
    );

    let finished = without_namespaces(&home, "run power-loss --target builtin --out out");
    assert_eq!(
        finished.stderr.matches("the proxy network is used").count(),
        1
    );
    assert_eq!(
        Run::read(home, finished).assert_valid().results.network,
        "proxy"
    );
}

#[test]
#[ignore = "needs namespaces"]
fn results_of_the_two_networks_are_never_mixed_needs_switch() {
    let home = Home::new();
    home.zoobreak("nightly --budget 0s --shard 1/2 --network proxy --out a");
    home.zoobreak("nightly --budget 0s --shard 2/2 --network switch --out b");
    home.zoobreak("merge a b --out c")
        .assert_error(2, "the network is proxy in one and switch in the other");
    home.zoobreak("nightly --baseline a")
        .assert_error(2, "cannot be compared");
}
