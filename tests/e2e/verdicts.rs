//! What must not sway a verdict: the host, damaged folders, signals and unusual settings.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;
use std::{fs, io, thread};

use nix::libc;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use zoobreak_checkers::Verdict;
use zoobreak_history::{Event, Phase, Role};

use crate::interruption::{Running, assert_no_process_remains, eventually, processes_of};
use crate::stored_runs::with_fixtures;
use crate::support::{Finished, Home, RELEASES, Run, on_both_targets, run};

fn shell(home: &Home, script: &str) -> Command {
    for release in RELEASES.iter().filter(|name| script.contains(*name)) {
        home.cache(release);
    }
    let mut command = home.program("bash");
    command.args(["-c", script]);
    command
}

fn assert_limits_are_named(target: &str, network: &str) {
    for (limit, load, words) in [
        ("-n 128", "--clients 200", "limit on open files is 128"),
        ("-f 200", "", "limit on file size is 200 KiB"),
    ] {
        let home = Home::new();
        let script = format!(
            "ulimit {limit}; ./zoobreak run leader-kill {load} --target {target} --network {network} --out out"
        );
        Finished::from(shell(&home, &script).output().unwrap()).assert_error(4, words);
        assert_no_process_remains(&home);
        let checked = home.zoobreak("check out");
        assert!(checked.assert_exit(3).stdout.contains("the host failed"));
    }
}

on_both_targets! {
    fn a_limit_of_the_host_is_named_on_the_proxy(target) {
        assert_limits_are_named(target, "proxy");
    }

    fn a_leader_that_takes_no_clients_is_found_killed_and_replaced(target) {
        let run = run(&format!("leader-kill --target {target} --set leaderServes=no"));
        run.assert_took_effect("kill");
        run.assert_valid();
        let first = run.history.faults()[0];
        let leader = first.fault.nodes[0];
        assert_eq!(first.fault.description, format!("kill node {leader} (leader)"));
        let operations = run.history.operations();
        let mut earlier = operations.iter().filter(|op| op.invoked < first.started).peekable();
        assert!(earlier.peek().is_some() && earlier.all(|op| op.call.node != leader));
        assert!(run.events().any(|event| {
            matches!(event, Event::Role(seen) if seen.role == Role::Leader && seen.node != leader)
        }));
    }
}

on_both_targets! {
    needs_switch:
    fn a_limit_of_the_host_is_named_on_the_switch(target) {
        assert_limits_are_named(target, "switch");
    }
}

#[test]
fn a_limit_of_the_host_ends_a_campaign() {
    let home = Home::new();
    let script = "ulimit -f 200; ./zoobreak nightly --target builtin --runs 3 --jobs 1";
    Finished::from(shell(&home, script).output().unwrap()).assert_error(4, "ulimit -f");
}

#[test]
#[ignore = "needs namespaces"]
fn a_run_that_filled_its_disk_checks_as_inconclusive_needs_switch() {
    let home = Home::new();
    home.write(
        "fill.toml",
        r#"steps = [{ do = "preload", znodes = 400, bytes = 10000 }]"#,
    );
    let script = "mkdir small; mount -t tmpfs -o size=2m none small
        ./zoobreak run fill.toml --target builtin --out small/out; code=$?
        cp -r small/out out && exit $code";
    let mut command = home.program("unshare");
    let output = command.args(["-Urm", "sh", "-c", script]).output();
    Finished::from(output.unwrap()).assert_error(4, "the disk is full");
    assert!(home.read("out/history.jsonl").contains("node_started"));
    home.zoobreak("check out").assert_exit(3);
}

#[test]
#[ignore = "needs namespaces"]
fn frozen_time_is_no_part_of_a_recovery_needs_switch() {
    const FROZEN_FOR: Duration = Duration::from_secs(21);
    let home = Home::new();
    // The distance keeps the nodes from recovering before they are frozen.
    let arguments = "run smoke --duration 1s --profile 200ms --set cnxTimeout=500 --set initLimit=6 --set syncLimit=4";
    let mut running = Running::start(&home, arguments);
    running.wait_for_line("restarting all nodes");
    eventually(|| {
        let history = home.read("out/history.jsonl");
        let since = history.split_once("restarting");
        since.is_some_and(|(_, since)| since.matches("node_started").count() == 3)
    });
    let signal_all = |signal| {
        for pid in processes_of(&home) {
            kill(Pid::from_raw(pid as i32), signal).unwrap();
        }
    };
    signal_all(Signal::SIGSTOP);
    thread::sleep(FROZEN_FOR);
    signal_all(Signal::SIGCONT);
    let finished = running.finish();
    let run = Run::read(home, finished);
    run.assert_valid();
    let restarted = run.history.phase_start(Phase::Restarting).unwrap();
    assert!(run.history.entries.iter().any(|entry| {
        matches!(&entry.event, Event::Recovery(it) if entry.at > restarted + it.bound && it.waited < it.bound)
    }));
}

#[test]
fn a_history_without_one_of_its_parts_is_not_judged() {
    for (fixture, whole) in [("released/comparison/runs/0001", 0), ("format-1", 1)] {
        let home = with_fixtures(&[(fixture, "old")]);
        home.zoobreak("check old").assert_exit(whole);
        let text = home.read("old/history.jsonl");
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let without = |from, to| [&lines[..from], &lines[to..]].concat().concat();
        let (all, faultless) = (lines.len(), |line: &&&str| !line.contains("\"fault_"));
        for part in [
            without(0, all / 2),
            without(all / 3, 2 * all / 3),
            without(0, all - 1),
            lines.iter().filter(faultless).copied().collect(),
            lines.iter().map(|line| line.repeat(2)).collect(),
        ] {
            home.write("old/history.jsonl", &part);
            let checked = home.zoobreak("check old");
            let said = &checked.assert_exit(3).stdout;
            assert!(said.contains("the history is not whole"), "{said}");
        }
    }
}

#[test]
fn a_journal_with_a_run_twice_is_refused() {
    let home = with_fixtures(&[("released/.", ".")]);
    for (campaign, twice) in [("comparison", 4), ("night-1", 1)] {
        let journal = format!("{campaign}/journal.jsonl");
        let text = home.read(&journal);
        let lines: Vec<&str> = text.split_inclusive('\n').take(3).collect();
        home.write(&journal, &(lines.concat() + lines[0]));
        home.zoobreak(&format!("report {campaign}"))
            .assert_error(2, &format!("has run {twice} more than once"));
    }
}

#[test]
fn a_night_whose_journal_was_cut_is_inconclusive() {
    let home = Home::new();
    home.zoobreak("nightly --faults kill --runs 2 --seed 1 --duration 2s --out night")
        .assert_exit(0);
    let journal = home.read("night/journal.jsonl");
    let cut = journal.split_inclusive('\n').next().unwrap();
    fs::remove_dir_all(home.path("night/runs")).unwrap();
    // The first release left the mark empty.
    for (mark, name) in [(home.read("night/finished"), "new"), (String::new(), "old")] {
        home.write("night/finished", &mark);
        home.write("night/journal.jsonl", &journal);
        home.zoobreak(&format!("merge night --out {name}-whole"))
            .assert_exit(0);
        home.write("night/journal.jsonl", cut);
        for (from, to) in [("night", name), (name, &format!("{name}-again"))] {
            home.zoobreak(&format!("merge {from} --out {to}"))
                .assert_exit(3);
            let doubts = home.json(&format!("{to}/results.json"))["doubts"].to_string();
            assert!(doubts.contains("lacks runs that were done"), "{doubts}");
        }
    }
}

#[test]
fn sigterm_keeps_a_campaigns_run_that_has_shown_a_violation() {
    let home = Home::new();
    let arguments = "compare amnesia --vary syncLimit=5,6 --repeat 2 --jobs 1 --duration 5m";
    let running = Running::start(&home, arguments);
    let run = home.path("out/runs/0001");
    eventually(|| {
        let checked = || home.zoobreak("check out/runs/0001");
        run.join("run.json").exists() && checked().code == Some(1)
    });
    running.signal("TERM").assert_exit(1);
    assert_eq!(
        home.json("out/results.json")["runs"][0]["verdict"],
        "invalid"
    );
    assert!(run.join("report.html").exists());
}

#[test]
fn sighup_ends_a_run_unless_it_was_ignored() {
    // Each is set, since the tests may run under `nohup` themselves.
    for (signal, code) in [("ignore", 0), ("default", 3)] {
        let home = Home::new();
        let script = format!(
            "exec env --{signal}-signal=HUP ./zoobreak run leader-kill --target builtin --out out"
        );
        let mut running = Running::spawn(shell(&home, &script));
        running.wait_for_line("kill node");
        running.signal("HUP").assert_exit(code);
    }
}

/// As Docker's default profile does.
#[allow(unsafe_code)]
fn without_pidfd_getfd(mut command: Command) -> Finished {
    let step = |code: u32, k: u32, jf| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ,
            libc::SYS_pidfd_getfd as u32,
            1,
        ),
        step(
            libc::BPF_RET,
            libc::SECCOMP_RET_ERRNO | libc::EPERM as u32,
            0,
        ),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let install = move || {
        let program = libc::sock_fprog {
            len: steps.len() as u16,
            filter: steps.as_mut_ptr(),
        };
        nix::sys::prctl::set_no_new_privs()?;
        // SAFETY: `program` and its steps outlive the call.
        match unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    };
    // SAFETY: prctl is async-signal-safe, and the closure does not allocate.
    unsafe { command.pre_exec(install) }
        .output()
        .unwrap()
        .into()
}

#[test]
fn disk_faults_are_known_not_to_work_where_pidfd_getfd_is_refused() {
    let home = Home::new();
    assert!(
        home.zoobreak("doctor")
            .stdout
            .contains("works    file calls")
    );
    let refused = |arguments| without_pidfd_getfd(home.command(arguments));
    assert!(refused("doctor").stdout.contains("missing  file calls"));
    refused("run power-loss").assert_error(4, "pidfd_getfd");
    refused("nightly --runs 1 --duration 1s --seed 1 --out night");
    let left_out = home.json("night/results.json")["left_out"].to_string();
    assert!(left_out.contains("power-loss"), "{left_out}");
}

#[test]
fn a_slow_workload_goes_on_until_each_check_has_evidence() {
    let run = run("leader-kill --workload mixed --rate 40 --seed 1");
    run.assert_valid();
    assert_eq!(run.check("fencing").verdict, Verdict::Valid);
    let of_other_options = "linearizable-reads request-order acl lifetimes persistent-watches model read-only given-data rollout application objectives";
    assert_eq!(run.results.not_applicable.join(" "), of_other_options);
}
