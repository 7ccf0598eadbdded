//! Servers that fail through their host or their settings, which is no finding against them.

use std::fs;

use crate::interruption::{Running, assert_no_process_remains, processes_of, send};
use crate::support::{Finished, Home, NEWEST, on_both_targets};

on_both_targets! {
    needs_switch:
    fn a_limit_on_processes_is_named_however_low_it_is(target) {
        let home = Home::new();
        home.cache(NEWEST);
        let limits: &[u32] = if target == "builtin" { &[1, 2, 3, 5, 8, 11] } else { &[3, 12, 50, 100] };
        for limit in limits {
            // In a user namespace of its own, the other tests' processes do not count.
            let script = format!(
                "exec prlimit --nproc={limit} ./zoobreak run leader-kill --target {target} --out out-{limit}"
            );
            let output = home.program("unshare").args(["-Ur", "sh", "-c", &script]).output();
            let finished = Finished::from(output.unwrap());
            finished.assert_error(4, "Resource temporarily unavailable");
            assert!(!finished.stderr.contains("panicked"), "{}", finished.stderr);
            assert_no_process_remains(&home);
        }
    }
}

#[test]
fn a_node_that_someone_else_kills_ends_the_run_as_the_hosts_failure() {
    let home = Home::new();
    home.write("idle.toml", "duration = '5m'\nsteps = [{ do = 'heal' }]");
    let mut running = Running::start(&home, "run idle.toml");
    running.wait_for_line("waiting out the duration");
    let is_node = |pid: &u32| {
        fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.ends_with("nodes/2"))
    };
    let node = processes_of(&home).into_iter().find(is_node).unwrap();
    send("KILL", &node.to_string());
    (running.finish()).assert_error(4, "node 2 was ended from outside (signal 9)");
    home.zoobreak("check out").assert_exit(3);
}

#[test]
#[ignore = "needs Maven"]
fn servers_that_can_never_start_are_no_finding() {
    let home = Home::new();
    let options = format!("--target {NEWEST} --set electionAlg=1");
    let night = home.zoobreak(&format!("nightly --search states {options} --out night"));
    assert!(night.assert_exit(3).stdout.contains("Invalid electionAlg"));
    home.write(
        "late.toml",
        "start = [1, 2]\nsteps = [{ do = 'start', node = 3 }]",
    );
    let run = home.run(&format!("late.toml {options}"));
    run.finished.assert_exit(3);
    assert!(
        run.check("recovers")
            .summary
            .contains("Invalid electionAlg")
    );
}

#[test]
#[ignore = "needs Maven"]
fn trials_work_without_a_locale_and_not_with_a_damaged_cache() {
    let home = Home::new();
    let night = |out: &str| {
        let mut command = home.command(&format!(
            "nightly --target {NEWEST} --trials 1 --search states --out {out}"
        ));
        command
            .env_remove("LANG")
            .env_remove("LC_ALL")
            .env_remove("LC_CTYPE");
        Finished::from(command.output().unwrap())
    };
    assert!(night("café").assert_exit(0).stdout.contains("1 trial"));

    let classes = fs::read_dir(home.path("cache/zoobreak/restarter")).unwrap();
    let folder = classes
        .map(|it| it.unwrap().path())
        .find(|it| it.is_dir())
        .unwrap();
    fs::write(folder.join("Restarter.class"), "damaged").unwrap();
    let remedy = format!("Remove {}", folder.display());
    assert!(night("damaged").assert_exit(3).stdout.contains(&remedy));
}
