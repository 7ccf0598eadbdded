//! What a command tests when it is told nothing, and what its verdict leaves open.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Finished, Home, NEWEST, run, run_toml};

const WRITE: &str = "steps = [{ do = 'write', node = 1 }]\nworkload.start = false\n";

fn plan(home: &Home, arguments: &str) -> String {
    let output = home
        .as_typed(&format!("run {arguments} --dry-run"))
        .output();
    Finished::from(output.unwrap())
        .assert_exit(0)
        .stdout
        .clone()
}

#[test]
#[ignore = "needs Maven"]
fn the_subject_is_apache_zookeeper_unless_a_defect_is_asked_for() {
    let home = Home::new();
    home.cache(NEWEST);
    assert!(plan(&home, "").starts_with(&format!("# smoke on Apache ZooKeeper {NEWEST}")));
    assert!(plan(&home, "--defect skip-fsync").starts_with("# smoke on zoobreak's built-in node"));
}

#[test]
fn without_java_every_command_gives_both_ways_on_and_tests_nothing_else() {
    let home = Home::new();
    for command in [
        "run",
        "nightly",
        "compare --vary syncLimit=5,10",
        "tune --survive pause=1s",
    ] {
        let mut command = home.as_typed(command);
        command.env("PATH", "/nonexistent").env_remove("JAVA_HOME");
        let finished = Finished::from(command.output().unwrap());
        finished.assert_error(4, "apt-get install default-jdk-headless maven");
        finished.assert_error(4, "--target builtin");
    }
    assert!(!home.path("runs").exists());
}

#[test]
#[ignore = "needs ZooKeeper"]
fn without_maven_the_error_gives_both_ways_on() {
    let home = Home::new();
    symlink("/usr/bin/java", home.path("java")).unwrap();
    let mut command = home.as_typed("run");
    command.env("PATH", home.path("")).env_remove("JAVA_HOME");
    let finished = Finished::from(command.output().unwrap());
    finished.assert_error(4, "apt-get install maven");
    finished.assert_error(4, "--target builtin");
}

#[test]
#[ignore = "needs Maven"]
fn objectives_are_judged_on_the_jvm_of_production_unless_flags_are_given() {
    let home = Home::new();
    home.cache(NEWEST);
    let production = r#"jvm-flags = "-Xmx1000m -XX:+ExitOnOutOfMemoryError""#;
    assert!(!plan(&home, "leader-kill").contains("jvm-flags"));
    assert!(plan(&home, "leader-kill --require failover=5s").contains(production));
    let own = plan(
        &home,
        "leader-kill --require failover=5s --jvm-flags -Xmx2g",
    );
    assert!(own.contains(r#"jvm-flags = "-Xmx2g""#));
}

#[test]
fn an_upgrade_asks_where_to_and_says_if_that_is_where_it_began() {
    Home::new().zoobreak("run upgrade").assert_error(
        2,
        "upgrade.toml:12: `to` has no default; give --param to=RELEASE",
    );
    let same = run("upgrade --param to=builtin");
    let stdout = &same.assert_valid().finished.stdout;
    assert!(stdout.contains(": valid, but no node changed its version\n"));
}

#[test]
fn a_pass_without_its_crash_point_says_so_in_each_verdict() {
    const MISSED: &str = "its crash point never came";
    let missed = run("zk-snapshot-overwritten");
    let home = &missed.assert_valid().home;
    assert!(
        missed
            .finished
            .stdout
            .contains(&format!(": valid, but {MISSED}\n"))
    );
    assert!(
        home.read("out/summary.md")
            .lines()
            .next()
            .unwrap()
            .ends_with(MISSED)
    );
    for file in ["results.json", "junit.xml", "report.html"] {
        assert!(home.read(&format!("out/{file}")).contains(MISSED), "{file}");
    }

    let reached = run("zk-empty-epoch-file");
    reached.assert_took_effect("freeze-disk");
    assert!(reached.assert_valid().finished.stdout.contains(": valid\n"));

    home.write(
        "never.toml",
        "steps = [{ do = 'trap-message', name = 'late', message = 'TRUNC', optional = true }, \
         { do = 'write', node = 1 }]",
    );
    let suite = home.zoobreak("nightly never.toml --out suite");
    let headline = suite.assert_exit(0).stdout.lines().rev().nth(1).unwrap();
    assert!(
        headline.ends_with("never passed, but its trap `late` never fired"),
        "{headline}"
    );
}

#[test]
fn a_gate_whose_oracle_was_left_out_is_inconclusive_and_every_output_says_why() {
    let home = Home::new();
    home.write("write.toml", WRITE);
    home.write(
        "zoo.cfg",
        "tickTime=200\ninitLimit=10\nsyncLimit=5\noraclePath=/oracle\n\
         metricsProvider.httpPort=7000\nserver.1=a:1:2\nserver.2=b:1:2\nserver.3=c:1:2\n",
    );
    for command in ["run", "nightly"] {
        home.zoobreak(&format!(
            "{command} write.toml --zoo-cfg zoo.cfg --out {command}"
        ))
        .assert_exit(3);
        for file in ["summary.md", "junit.xml", "results.json", "report.html"] {
            let text = home.read(&format!("{command}/{file}"));
            assert!(text.contains("it asks for an oracle"), "{command}/{file}");
            assert!(
                text.contains("metricsProvider.httpPort"),
                "{command}/{file}"
            );
        }
    }
}

#[test]
#[ignore = "needs Maven"]
fn several_replicas_or_an_empty_snapshot_are_nothing_to_start_from() {
    let first = run_toml(WRITE, "");
    let home = &first.assert_valid().home;
    let all = (1..=3).map(|node| format!(" --start-from out/nodes/{node}/data"));
    home.zoobreak(&format!("run --target {NEWEST}{}", String::from_iter(all)))
        .assert_error(2, "the files of several servers");
    fs::write(
        home.path("out/nodes/1/data/version-2/snapshot.900000001"),
        "",
    )
    .unwrap();
    home.zoobreak(&format!(
        "run --target {NEWEST} --start-from out/nodes/1/data"
    ))
    .assert_error(2, "snapshot.900000001 cannot be loaded");
}
