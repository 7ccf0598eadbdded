//! Users' own programs under the faults.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use zoobreak_checkers::Verdict;
use zoobreak_history::AppEvent;

use crate::support::{Home, NEWEST, Run};

pub(crate) const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Opens a session with bash alone, and keeps it alive by pings.
const CONNECT: &str = r#"server=${ZOOBREAK_CONNECT%%,*}
exec 3<>"/dev/tcp/${server%:*}/${server#*:}"
{ printf '\0\0\0\x2c'; head -c 12 /dev/zero; printf '\0\0\x0f\xa0'; head -c 11 /dev/zero; printf '\x10'; head -c 16 /dev/zero; } >&3
head -c 20 <&3 >/dev/null
while sleep 0.5; do printf '\0\0\0\x08\xff\xff\xff\xfe\0\0\0\x0b' >&3; done &
"#;
const WORK: &str = "while sleep 0.1; do echo zoobreak: progress; done";

/// A home with `worker.sh`, which connects and then does `rest`, and with `steps.toml`.
fn scripted(rest: &str, steps: &str) -> Home {
    let home = Home::new();
    home.write("worker.sh", &format!("{CONNECT}{rest}"));
    home.write("steps.toml", &format!("steps = [{steps}]"));
    home
}

pub(crate) fn copy_into(home: &Home, from: &Path, to: &str) {
    let copied = Command::new("cp")
        .args(["--recursive", "--no-preserve=mode"])
        .args([from, &home.path(to)])
        .status();
    assert!(copied.unwrap().success());
}

/// Returns the command. The build folder may be closed to the user, so kazoo is copied too.
fn kazoo(home: &Home, form: &str) -> String {
    copy_into(home, &Path::new(ROOT).join("examples/kazoo"), "worker");
    let pythons = fs::read_dir(Path::new(ROOT).join("target/venv/lib")).unwrap();
    let library = pythons.flatten().next().unwrap().path();
    copy_into(home, &library.join("site-packages/kazoo"), "worker/kazoo");
    format!("python3 worker/{form}.py")
}

pub(crate) fn curator(home: &Home, form: &str) -> String {
    copy_into(home, &Path::new(ROOT).join("target/curator"), "worker");
    let class = form.replacen('c', "C", 1);
    format!("java -XX:TieredStopAtLevel=1 -cp \"worker:worker/*\" {class}")
}

type Worker = fn(&Home, &str) -> String;

fn run_example(worker: Worker, form: &str, arguments: &str) -> Run {
    let home = Home::new();
    let command = worker(&home, form);
    home.run(&format!("{arguments} --app '{command}'"))
}

/// Those that work in the home's folder.
fn processes_in(home: &Home) -> usize {
    let folder = home.path("").canonicalize().unwrap();
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let folders = processes.filter_map(|process| fs::read_link(process.path().join("cwd")).ok());
    folders.filter(|it| it.starts_with(&folder)).count()
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(120), "never {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
#[ignore = "needs namespaces and kazoo"]
fn a_careless_leader_that_is_cut_off_is_caught_with_its_session_needs_switch() {
    let run = run_example(kazoo, "careless", "app-isolated");
    run.assert_took_effect("isolate");
    let story = run.assert_violates("application");
    for words in ["both held `leader`", "was suspended at", "and expired at"] {
        assert!(story.contains(words), "{story}");
    }
    assert_eq!(run.results.safety(), Verdict::Valid);
    assert!(run.finished.stdout.contains("APPLICATION FAILED"));
    let page = run.home.read("out/report.html");
    assert!(page.contains("App 2") && page.contains("expired, session 0x"));
    assert!(page.contains("longest without progress"));
    let told = &run.results.findings[0].story;
    let order = ["acquired", "struck", "expired", "acquired", "both held"];
    assert_eq!(told.len(), order.len(), "{told:?}");
    for (sentence, words) in told.iter().zip(order) {
        assert!(sentence.text.contains(words), "{told:?}");
    }
}

#[test]
#[ignore = "needs Curator"]
fn a_careless_retry_after_a_lost_reply_is_caught_on_the_proxy() {
    let home = Home::new();
    let command = curator(&home, "careless");
    let steps = r#"steps = [{ do = "lose-reply", app = "holder" }, { do = "wait", for = "1s" }]"#;
    home.write(
        "mine.toml",
        &format!("{steps}\n[[app]]\ncommand = '{command}'\ncopies = 1"),
    );
    let run = home.run(&format!("mine.toml --network proxy --target {NEWEST}"));
    assert!(
        run.assert_took_effect("lose-reply")
            .contains("the create of \"/jobs/")
    );
    assert!(
        run.assert_violates("application")
            .contains("jobs were filed")
    );
}

#[test]
#[ignore = "needs kazoo"]
fn a_careful_worker_passes_and_its_frozen_overlap_is_measured() {
    let home = Home::new();
    let command = kazoo(&home, "careful");
    let steps = r#"steps = [
        { do = "pause", app = "holder" },
        { do = "wait", until = "app-expired" },
        { do = "lose-reply", app = "all" },
        { do = "heal" },
        { do = "slow", app = "all", delay = "5ms", for = "2s" },
    ]"#;
    home.write("mine.toml", steps);
    let run = home.run(&format!("mine.toml --app '{command}'"));
    assert!(
        run.assert_took_effect("pause")
            .contains("processes are stopped")
    );
    run.assert_took_effect("slow");
    run.assert_valid();
}

#[test]
fn a_program_that_never_connects_is_inconclusive_with_its_last_output() {
    let run = Home::new().run("app-isolated --app 'echo \"<b>$ZOOBREAK_APP\"; no-such-worker'");
    run.finished.assert_exit(3);
    let summary = &run.check("application").summary;
    assert!(summary.contains("never connected") && summary.contains("no-such-worker"));
    assert!(run.home.read("out/apps/2.log").contains("<b>2"));
    assert!(!run.home.read("out/report.html").contains("<b>2"));
    (run.home.zoobreak("run app-isolated")).assert_error(2, "give one with --app");
}

#[test]
fn an_exit_a_standstill_and_a_final_command_fail_and_replay_finds_them_again() {
    let once = "echo zoobreak: progress; mkdir \"$ZOOBREAK_SHARED/once\" && exit 7; sleep 600";
    let home = scripted(once, r#"{ do = "wait", for = "2s" }"#);
    let finally = "--app-finally 'ls $ZOOBREAK_SHARED; false' --set maxSessionTimeout=400";
    let app = "--app 'bash worker.sh' --app-copies 1 --app-patience 3s";
    let run = home.run(&format!("steps.toml {app} {finally}"));
    let story = run.assert_violates("application");
    for words in ["exited with code 7", "code 1. Its last output:\n  once"] {
        assert!(story.contains(words), "{story}");
    }
    // On an overloaded host a standstill is a doubt, and no violation.
    let doubts = &run.check("evidence").summary;
    assert!(story.contains("made no progress") != doubts.contains("made no progress"));
    assert_eq!(
        run.results.findings.len(),
        2 + usize::from(story.contains("made no progress"))
    );

    let elsewhere = format!(
        "replay {} --times 1 --out ../again",
        run.folder.root().display()
    );
    let mut replay = run.home.command(&elsewhere);
    let output = replay.current_dir(run.home.path("out")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("this runs `bash worker.sh`"));
    assert_eq!(run.home.json("again/results.json")["reproduced"], 1);
}

#[test]
fn lines_that_a_runtime_would_buffer_have_true_times_and_a_kill_takes_the_hold_away() {
    // sed holds back what it writes to anything but a terminal.
    let rest = format!("{{ echo ZB acquired $ZOOBREAK_APP; {WORK}; }} | sed s/ZB/zoobreak:/");
    let home = scripted(&rest, r#"{ do = "kill", app = "holder", for = "100ms" }"#);
    let run = home.run("steps.toml --app 'bash worker.sh' --app-copies 1");
    assert!(run.assert_took_effect("kill").contains("app 1 is gone"));
    let events = run.assert_valid().history.app_events();
    let holds = events.filter(|(.., event)| matches!(event, AppEvent::Acquired { .. }));
    assert_eq!(holds.count(), 2);
}

#[test]
fn reports_in_colour_and_capitals_catch_two_holders() {
    let rest = r"printf '\033[32mZoobreak: acquired it\033[0m\n'; sleep 600";
    let steps = r#"{ do = "wait", for = "2500ms" }"#;
    let home = scripted(&format!("echo zoobreak: progress; {WORK} & {rest}"), steps);
    let run = home.run("steps.toml --target builtin --app 'bash worker.sh'");
    assert!(
        run.assert_violates("application")
            .contains("both held `it`")
    );
}

#[test]
fn a_name_that_nobody_takes_over_fails_and_the_lost_session_is_counted() {
    // It lets go as soon as the server ends its connection, and never comes back.
    let rest =
        "echo zoobreak: acquired it; cat <&3 >/dev/null; echo zoobreak: released it; sleep 600";
    let steps = r#"{ do = "reset", app = "holder" }, { do = "wait", until = "app-expired" }"#;
    let app = "--app 'bash worker.sh' --app-copies 1 --app-patience 3s";
    let options = format!("--target builtin --require expired-sessions=0 {app}");
    let run = scripted(rest, steps).run(&format!("steps.toml {options}"));
    run.assert_took_effect("reset");
    assert_eq!(run.results.metrics.sessions.expired_in_apps.len(), 1);
    assert!(run.results.objectives[0].verdict > Some(Verdict::Valid));
    // On an overloaded host it is a doubt, and no violation.
    if !run.check("evidence").summary.contains("took over") {
        assert!(
            run.assert_violates("application")
                .contains("none took over")
        );
        assert!(run.home.read("out/junit.xml").contains("none took over"));
    }
}

#[test]
fn a_program_that_reports_no_progress_has_time_to_show_a_mistake_after_the_last_heal() {
    let second_life = "sleep 1; echo zoobreak: violation came back wrong";
    let rest = format!(
        "mkdir \"$ZOOBREAK_SHARED/once\" || {{ {second_life}; }}; echo zoobreak: acquired it; sleep 600"
    );
    let home = scripted(&rest, r#"{ do = "kill", app = "holder", for = "100ms" }"#);
    let run = home.run("steps.toml --app 'bash worker.sh' --app-copies 1");
    run.assert_took_effect("kill");
    assert!(
        run.assert_violates("application")
            .contains("came back wrong")
    );
}

#[test]
fn an_application_that_fails_or_cannot_be_judged_is_no_pass_in_a_campaign() {
    let rest = format!("echo zoobreak: $1; {WORK}");
    let home = scripted(&rest, r#"{ do = "wait", for = "100ms" }"#);
    let apps = ["progress", "violation", "misspelt"].map(|line| format!("bash worker.sh {line}"));
    let compare = "compare steps.toml --repeat 1 --out all";
    (home.zoobreak(&format!("{compare} --vary 'app={}'", apps.join(",")))).assert_exit(1);
    let runs = home.json("all/results.json")["runs"].clone();
    for run in runs.as_array().unwrap() {
        let variant = run["variant"].as_u64().unwrap() as usize;
        assert_eq!(run["verdict"], ["valid", "invalid", "unknown"][variant]);
    }

    let night = "nightly --faults lose-reply --runs 1 --seed 1 --out night";
    (home.zoobreak(&format!("{night} --app '{}'", apps[1]))).assert_exit(1);
    assert_eq!(
        home.json("night/results.json")["runs"][0]["outcome"],
        "violation"
    );
}

#[test]
#[ignore = "needs kazoo"]
fn a_night_whose_faults_struck_only_a_careful_worker_passes() {
    let home = Home::new();
    let careful = kazoo(&home, "careful");
    let night = "nightly --faults lose-reply --runs 1 --seed 1 --out night";
    (home.zoobreak(&format!("{night} --app '{careful}'"))).assert_exit(0);
    assert!(
        home.read("night/journal.jsonl")
            .contains("\"struck_an_app\":true")
    );
}

#[test]
fn not_even_a_daemon_outlives_a_run_that_is_killed() {
    let rest = format!("(env -i setsid sleep 600 &); trap '' TERM HUP; {WORK}");
    let home = scripted(&rest, r#"{ do = "pause", app = "all", for = "10m" }"#);
    let mut command =
        home.command("run steps.toml --network proxy --out out --app 'bash worker.sh'");
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until("paused", || {
        let history = fs::read_to_string(home.path("out/history.jsonl"));
        history.is_ok_and(|history| history.contains("processes are stopped"))
    });
    assert!(processes_in(&home) > 8);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("gone", || processes_in(&home) == 0);
}

#[test]
#[ignore = "needs kazoo"]
fn soak_nightly_finds_a_careless_worker_and_shrink_and_compare_take_it() {
    let home = Home::new();
    let careless = kazoo(&home, "careless");
    let night = "nightly --faults lose-reply --runs 1 --seed 1 --out night";
    (home.zoobreak(&format!("{night} --app '{careless}'"))).assert_exit(1);
    let finding = &home.json("night/results.json")["findings"][0];
    assert_eq!(finding["signature"], "application/violation-reported");
    (home.zoobreak("shrink night/runs/0001 --budget 20s --out small")).assert_exit(1);
    assert!(home.read("small/scenario.toml").contains("[[app]]"));
    let both = format!("--vary 'app={careless},python3 worker/careful.py'");
    (home.zoobreak(&format!(
        "compare app-reply-lost {both} --repeat 1 --out both"
    )))
    .assert_exit(1);
    let verdict = |run| home.json(&format!("both/runs/000{run}/results.json"))["verdict"].clone();
    let verdicts = [verdict(1), verdict(2)];
    assert!(verdicts.contains(&"invalid".into()) && verdicts.contains(&"valid".into()));
}

#[test]
#[ignore = "needs kazoo, Curator and Maven"]
fn soak_each_careless_example_is_caught_and_each_careful_one_passes() {
    for scenario in ["app-isolated", "app-paused", "app-reply-lost"] {
        for worker in [kazoo, curator] {
            let arguments = format!("{scenario} --target {NEWEST}");
            run_example(worker, "careless", &arguments).assert_violates("application");
            run_example(worker, "careful", &arguments).assert_valid();
        }
    }
}
