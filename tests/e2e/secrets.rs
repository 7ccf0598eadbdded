//! What is the user's own stays out of the files that get shared.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Finished, Home, NEWEST, Run};

const WRITE: &str = "steps = [{ do = 'write', node = 1 }]\nworkload.start = false\n";
const CANARY: &str = "canary-7c1f";

/// The files under `folder` that have the text.
fn files_with(home: &Home, folder: &str, text: &str) -> Vec<String> {
    assert!(home.path(folder).is_dir());
    let output = home.program("grep").args(["-rlF", text, folder]).output();
    let found = Finished::from(output.unwrap()).stdout;
    found.lines().map(String::from).collect()
}

#[test]
#[ignore = "needs Maven"]
fn a_secret_reaches_the_jvm_and_no_file_and_a_replay_needs_it_again() {
    const VARIABLE: &str = "ZOOBREAK_SECRET_MY_PASSWORD";
    let home = Home::new();
    home.write("write.toml", WRITE);
    // The JVM prints its properties, and so would log each secret.
    let flags =
        format!("-XX:TieredStopAtLevel=1 -XshowSettings:properties -Dmy.password={CANARY}a");
    let mut command = home.command(&format!(
        "run write.toml --target {NEWEST},builtin,builtin --jvm-flags '{flags}' \
         --force-keys --set vault.token={CANARY}b --out out"
    ));
    command.env("JAVA_TOOL_OPTIONS", format!("-Dother.secret={CANARY}c"));
    let run = Run::read(home, command.output().unwrap().into());
    let (home, log) = (&run.assert_valid().home, run.node_log(1));
    assert!(log.contains(&format!("my.password = <{VARIABLE}>")));
    assert!(log.contains("zookeeper.vault.token = <ZOOBREAK_SECRET_VAULT_TOKEN>"));
    assert_eq!(files_with(home, "out", CANARY), [""; 0]);
    assert!(!run.finished.stdout.contains(CANARY) && !run.finished.stderr.contains(CANARY));

    home.zoobreak("replay out").assert_error(2, VARIABLE);
    // The scrubber would put the placeholder back, so only a value that it cannot know shows
    // that the JVM is given the real one.
    let mut replay = home.command("replay out --times 1 --out again");
    replay
        .env(VARIABLE, "x")
        .env("ZOOBREAK_SECRET_VAULT_TOKEN", CANARY);
    Finished::from(replay.output().unwrap()).assert_exit(0);
    assert!(
        home.read("again/runs/0001/nodes/1/node.log")
            .contains("my.password = x\n")
    );
    assert_eq!(files_with(home, "again", CANARY), [""; 0]);
}

#[test]
fn no_campaign_stores_a_secret_wherever_it_was_given() {
    let home = Home::new();
    home.write(
        "prod.toml",
        &format!("jvm-flags = '-Dzookeeper.superDigest=super:{CANARY}'"),
    );
    home.write("write.toml", WRITE);
    home.write(
        "change.toml",
        &format!(
            "settings.jvm-flags = '-Dtoken={CANARY}1'\nparameters.set = ''\n\
             steps = [{{ do = 'repeat', times = 1, steps = [{{ do = 'configure', node = 1, set = '$set' }}] }}]"
        ),
    );
    for (out, command, code) in [
        ("night", "nightly --deployment prod.toml --defect skip-fsync --faults power-loss --search states --seed 1 --jobs 3 --fail-fast".into(), 1),
        ("suite", format!("nightly change.toml --param set=jvm-flags=-Dtoken={CANARY}2"), 0),
        ("varied", format!("compare write.toml --repeat 1 --vary jvm-flags=-Dtoken={CANARY}3,-Dtoken={CANARY}4"), 0),
    ] {
        let finished = home.zoobreak(&format!("{command} --out {out}"));
        assert!(!finished.assert_exit(code).stdout.contains(CANARY));
        assert_eq!(files_with(&home, out, CANARY), [""; 0]);
        assert!(!files_with(&home, out, "<ZOOBREAK_SECRET_").is_empty());
    }
    let finding = &home.json("night/results.json")["findings"][0]["write_up"];
    assert!(
        home.read(&format!("night/{}", finding.as_str().unwrap()))
            .contains("superDigest")
    );
}

#[test]
#[ignore = "needs Maven"]
fn the_users_znodes_are_only_in_files_that_nobody_else_can_read() {
    let home = Home::new();
    home.write(
        "first.toml",
        "steps = [{ do = 'preload', znodes = 5 }, { do = 'write', node = 1 }]\nworkload.start = false",
    );
    home.zoobreak("run first.toml --out first").assert_exit(0);
    let znode = "/zoobreak-preloaded";
    assert!(!files_with(&home, "first/nodes/1/data", znode).is_empty());
    // A wiped node is sent the whole tree.
    home.write(
        "snap.toml",
        "workload.start = false\nsteps = [{ do = 'wipe', node = 1 }, { do = 'wait', until = 'synced-by-snap', node = 1 }, { do = 'write', node = 1 }]",
    );
    let run = home.run(&format!(
        "snap.toml --target {NEWEST} --start-from first/nodes/1/data"
    ));
    let home = &run.assert_valid().home;
    let files = files_with(home, "out", znode);
    assert!(!files.is_empty());
    for file in files.iter().chain([&"out/nodes/1/zoo.cfg".into()]) {
        let mode = fs::metadata(home.path(file)).unwrap().permissions().mode();
        assert!(
            file.starts_with("out/nodes/") && mode & 0o077 == 0,
            "{file} has {mode:o}"
        );
    }
}
