//! `compare`, and what it takes from a user's zoo.cfg.

use std::fs;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::interruption::Running;
use crate::support::{Home, on_both_targets};

fn mean(results: &Value, variant: usize, metric: &str) -> f64 {
    results["variants"][variant]["metrics"][metric]["mean"]
        .as_f64()
        .unwrap()
}

#[test]
fn a_sync_limit_that_sits_out_a_pause_is_recommended() {
    let home = Home::new();
    home.write("zoo.cfg", "tickTime=2000\ninitLimit=10\nsyncLimit=5\n");
    let finished = home.zoobreak(
        "compare brief-pause --target builtin --zoo-cfg zoo.cfg --set tickTime=200 --vary syncLimit=3,25 --seed 7 --jobs 5 --out out",
    );
    let results = home.json("out/results.json");
    let lines = [
        "initLimit=100",
        "maxSessionTimeout=40000",
        "minSessionTimeout=4000",
        "quorumCnxnTimeoutMs=10000",
        "syncLimit=25",
        "tickTime=200",
    ];
    assert_eq!(results["advice"]["zoo_cfg"], json!(lines));
    let measured = home.read("out/runs/0001/run.json");
    assert!(measured.contains(r#""maxSessionTimeout": "40000""#));
    for words in [
        "syncLimit × tickTime = 5 s, was 10 s",
        "+tickTime=200",
        "Stage 1: the new file, but with syncLimit=50.",
        "Not measured: failover",
    ] {
        assert!(
            finished.assert_exit(0).stdout.contains(words),
            "{}",
            finished.stdout
        );
    }
    assert!(
        finished
            .stdout
            .contains("not advice about Apache ZooKeeper")
    );
    assert!(
        finished
            .stderr
            .contains("Comparing 2 variants in 10 runs, 5 at a time, seed 7: about")
    );
    assert!(mean(&results, 0, "needless_elections") >= 1.0);
    assert_eq!(mean(&results, 1, "needless_elections"), 0.0);

    for round in results["runs"].as_array().unwrap().chunks(2) {
        assert_eq!(round[0]["seed"], round[1]["seed"]);
        assert_ne!(round[0]["variant"], round[1]["variant"]);
    }
    assert_eq!(home.read("out/runs.csv").lines().count(), 11);
    assert!(
        home.read("out/results.csv")
            .contains("\n25,needless_elections,5,0,0,")
    );
    assert!(home.path("out/runs/0010/report.html").exists());
}

#[test]
fn a_variant_that_loses_data_is_the_headline_of_however_few_runs() {
    let home = Home::new();
    let options = "--target builtin --vary forceSync=no,yes --repeat 1 --seed 1 --out out";
    let finished = home.zoobreak(&format!("compare power-loss {options}"));
    let headline =
        "A check was violated with forceSync=no in 1 of 1 run. Recommended: forceSync=yes";
    assert!(
        finished.assert_exit(1).stdout.contains(headline),
        "{}",
        finished.stdout
    );
    assert!(
        home.read("out/report.html")
            .contains(&format!("<h1>{headline}"))
    );
}

#[test]
fn a_rollout_that_idle_followers_cannot_bear_fails_and_its_first_stage_passes() {
    let roll = |limit: u32, idle: &str| {
        let set =
            format!("'set=tickTime=50, syncLimit={limit}, initLimit=400, maxSessionTimeout=40000'");
        let options = format!("--set tickTime=2000 --param {set} --param idle={idle}");
        Home::new().run(&format!("change-settings --target builtin {options}"))
    };
    let direct = roll(15, "3s");
    assert!(
        direct
            .finished
            .assert_exit(1)
            .stdout
            .contains("UNSAFE ROLLOUT")
    );
    let witness = &direct.check("rollout").witnesses[0].text;
    assert!(witness.contains("It lost that leader"), "{witness}");
    let staged = roll(200, "1500ms");
    assert!(
        staged
            .assert_valid()
            .check("rollout")
            .summary
            .contains("9.00 s late")
    );
}

on_both_targets! {
    needs_switch:
    fn a_start_that_never_ends_counts_as_at_least_that_long(target) {
        let home = Home::new();
        let options = "--vary cnxTimeout=400,500 --repeat 1 --param patience=4s --param settle=0s --out out";
        home.zoobreak(&format!("compare distant-start --target {target} {options}")).assert_exit(0);
        let outage = &home.json("out/results.json")["variants"][0]["metrics"]["failover_ms"];
        assert_eq!((&outage["at_least"], &outage["runs"]), (&json!(true), &json!(1)));
        assert!(outage["mean"].as_f64().unwrap() >= 4000.0);
    }
}

#[test]
fn an_interrupted_comparison_resumes_with_the_runs_that_it_lacks() {
    let home = Home::new();
    let mut running = Running::start(
        &home,
        "compare brief-pause --target builtin --param pause=300ms --vary nodes=3,5 --repeat 2 --jobs 1",
    );
    running.wait_for_line("1/4");
    let stopped = running.signal("INT");
    assert!(stopped.assert_exit(3).stdout.contains("runs are not done"));
    assert!(
        home.read("out/runs/0001/nodes/1/zoo.cfg")
            .contains("tickTime=2000\n")
    );
    let first = home.read("out/runs/0001/history.jsonl");

    home.zoobreak("compare --resume out --jobs 3")
        .assert_exit(0);
    assert_eq!(
        home.json("out/results.json")["runs"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    assert_eq!(home.read("out/runs/0001/history.jsonl"), first);
}

#[test]
fn a_users_zoo_cfg_gives_settings_and_shape_and_nothing_that_it_names_is_touched() {
    let (home, bystander) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    bystander.set_nonblocking(true).unwrap();
    let (address, theirs) = (bystander.local_addr().unwrap(), home.path("theirs"));
    let servers = [(0, ""), (5, ""), (6, ":participant"), (9, ":observer")];
    let servers = servers
        .map(|(id, role)| format!("server.{id}={address}:1{role}\r\n"))
        .concat();
    let settings = "tickTime = 150\r\ninitLimit=20\r\nsyncLimit=7\r\nssl.keyStore.location=/k\r\nsnapcount=9\r\n";
    home.write(
        "zoo.cfg",
        &format!(
            "{settings}dataDir={}\r\nclientPort={}\r\n{servers}",
            theirs.display(),
            address.port()
        ),
    );

    let run = home.run(
        "follower-restart --target builtin --zoo-cfg zoo.cfg --set syncLimit=12 --profile 40ms",
    );
    let notes = &run.assert_valid().finished.stderr;
    assert!(
        notes.contains("zoo.cfg:5: ZooKeeper has no setting `snapcount`")
            && notes.contains("for TLS: ssl.keyStore.location")
    );
    let written = fs::read_to_string(run.folder.node_dir(4).join("zoo.cfg")).unwrap();
    assert!(
        ["tickTime=150", "syncLimit=12", ":observer"]
            .iter()
            .all(|line| written.contains(line))
    );
    assert!(run.results.metrics.write_latency.unwrap().p50_ms >= 40.0);
    assert!(!theirs.exists() && bystander.accept().is_err());
}

#[test]
fn mistakes_in_a_comparison_cost_no_run() {
    let home = Home::new();
    home.write("far.toml", "round-trips = [[\"1ms\", \"2ms\"]]");
    for (arguments, words) in [
        (
            "--vary synclimit=2,5",
            "no setting `synclimit`; did you mean `syncLimit`?",
        ),
        (
            "--vary syncLimit=2,5 --set zookeeper.cnxTimeout=9",
            "did you mean `cnxTimeout`?",
        ),
        ("--vary syncLimit=2,x", "syncLimit is `x`"),
        ("--vary syncLimit=2", "at least two values"),
        ("--vary syncLimit=2,2", "values that differ"),
        ("--vary syncLimit=2,3 --vary syncLimit=4,5", "twice"),
        ("--vary dataDir=/a,/b", "cannot be set"),
        (
            "--vary sslQuorum=true,false",
            "the built-in node has no TLS",
        ),
        ("--vary network=switch,proxy", "keeps to one network"),
        ("--vary long=5s,5", "needs a unit"),
        (
            "--vary profile=one-rack,far.toml",
            "far.toml: `round-trips` must be square",
        ),
        (
            "--vary tickTime=1,2,3,4,5 --vary initLimit=1,2,3,4,5 --vary syncLimit=1,2,3,4,5",
            "more than 100 variants",
        ),
    ] {
        home.zoobreak(&format!("compare --target builtin {arguments}"))
            .assert_error(2, words);
    }
    (home.zoobreak("compare --resume .")).assert_error(2, "was not made by `zoobreak compare`");
    assert!(!home.path("runs").exists());
}
