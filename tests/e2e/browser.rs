//! The reports in real browsers, and the commands that they print.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Finished, Home};

const MARKUP: &str = "</script><img src=x onerror=alert(1)>";

fn make_runs(home: &Home) {
    let steps = r#"[{ do = "wait", for = "200ms" }, { do = "kill", node = "leader" }, { do = "wait", until = "new-leader" }]"#;
    let scenario = "<img src=x>.toml";
    home.write(
        scenario,
        &format!("description = '{MARKUP}'\nsteps = {steps}\nparameters.note = ''"),
    );
    home.zoobreak(&format!("run '{scenario}' --out run"))
        .assert_exit(0);
    let pauses = r#"[{ do = "repeat", times = 52, steps = [{ do = "pause", node = "follower", for = "5ms" }] }]"#;
    home.write("long.toml", &format!("steps = {pauses}"));
    home.zoobreak("run long.toml --out long").assert_exit(0);
    let grid = format!("--vary 'note=a,{MARKUP}' --vary syncLimit=5,6 --repeat 1");
    home.zoobreak(&format!("compare '{scenario}' {grid} --out comparison"))
        .assert_exit(0);
    home.zoobreak("run amnesia --seed 1 --out amnesia")
        .assert_exit(1);
    let unmet = r#"steps = [{ do = "expect", that = "no-leader" }]"#;
    home.write("unmet.toml", &format!("observers = 1\n{unmet}"));
    home.zoobreak("run unmet.toml --out inconclusive")
        .assert_exit(3);
    let error = "ERROR [main:QuorumPeer@1] - Unable to load database on disk";
    let refusal = format!(
        "java.io.IOException: The accepted epoch, 1 is less than the current epoch, 2 {MARKUP}"
    );
    let log = format!(
        "{}2099-01-01 00:00:00,000 [myid:1] - {error}\n{refusal}\n",
        home.read("run/nodes/1/node.log")
    );
    home.write("node.log", &log);
    home.zoobreak("explain node.log --out logs").assert_exit(0);
}

fn make_nights(home: &Home) {
    let search = "nightly --faults power-loss --seed 1";
    for (arguments, code) in [
        (
            &*format!("{search} --defect skip-fsync --runs 2 --out nightly"),
            1,
        ),
        (&format!("{search} --runs 1 --duration 2s --out green"), 0),
        ("merge nightly --out merged", 1),
        ("merge green --baseline nightly --out later", 0),
        ("merge nightly --out big", 1),
    ] {
        home.zoobreak(arguments).assert_exit(code);
    }
    let results = home.json("nightly/results.json");
    let findings = results["findings"].as_array().unwrap().iter();
    let known = findings.map(|it| format!("{}\n", it["signature"].as_str().unwrap()));
    home.write("known.txt", &String::from_iter(known));
    home.zoobreak("merge nightly --accept known.txt --out accepted")
        .assert_exit(0);

    // A long night: one run with a finding, 499 that passed, and a fault that never struck.
    let record = |night: &str, outcome: &str| {
        let journal = home.read(&format!("{night}/journal.jsonl"));
        let mut records = journal
            .lines()
            .map(|it| serde_json::from_str::<Value>(it).unwrap());
        records.find(|it| it["run"]["outcome"] == outcome).unwrap()
    };
    let (failed, mut passed) = (record("big", "violation"), record("green", "passed"));
    let mut journal = format!("{failed}\n");
    for number in (1..=500).filter(|number| failed["run"]["number"] != *number) {
        passed["run"]["number"] = number.into();
        passed["run"]["folder"] = format!("runs/{number:04}").into();
        journal += &format!("{passed}\n");
    }
    home.write("big/journal.jsonl", &journal);
    let plan = home.read("big/campaign.json");
    home.write(
        "big/campaign.json",
        &plan.replace("\"power-loss\"", "\"power-loss\", \"wipe\""),
    );
    home.zoobreak("report big").assert_exit(0);
}

/// Each is run where its page says, and only for as long as it takes to show that it works.
fn run_printed_commands(home: &Home) {
    for (page, folder, code) in [("amnesia", "", 1), ("nightly", "nightly", 1)] {
        let page = home.read(&format!("{page}/report.html"));
        let texts = page.split("<code>zoobreak ").skip(1);
        let commands = texts.filter_map(|rest| Some(rest.split_once("</code>")?.0));
        let commands = Vec::from_iter(commands.filter(|it| it.contains(' ')).take(2));
        assert!(!commands.is_empty());
        for command in commands {
            let (briefly, codes) = match command.split(' ').next() {
                // The same schedule need not fail again.
                Some("replay") => ("--times 1", [0, code]),
                Some("shrink") => ("--budget 1s", [3, code]),
                _ => ("", [code, code]),
            };
            let mut command = home.command(&format!("{command} {briefly}"));
            let done = Finished::from(command.current_dir(home.path(folder)).output().unwrap());
            assert!(codes.map(Some).contains(&done.code), "{}", done.stderr);
        }
    }
}

#[test]
#[ignore = "needs Chromium, Firefox and Playwright"]
fn every_page_works_offline_and_keeps_text_as_text() {
    let home = Home::new();
    make_runs(&home);
    make_nights(&home);
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for browser in ["chromium", "firefox"] {
        let mut python = Command::new(root.join("target/venv/bin/python"));
        python.arg(root.join("tests/e2e/browse.py")).arg(browser);
        Finished::from(python.arg(home.path("")).arg(MARKUP).output().unwrap()).assert_exit(0);
    }
    run_printed_commands(&home);
}
