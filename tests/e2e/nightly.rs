//! The search, its shards, and replaying and shrinking what it finds.

use serde_json::{Value, json};

use crate::interruption::{Running, eventually, processes_of};
use crate::support::{Home, run_toml};

fn numbers(results: &Value) -> Vec<u64> {
    let runs = results["runs"].as_array().unwrap().iter();
    runs.map(|run| run["number"].as_u64().unwrap()).collect()
}

#[test]
fn a_defect_is_found_listed_once_and_can_be_accepted() {
    let home = Home::new();
    let search = "nightly --defect skip-fsync --faults power-loss --seed 1 --jobs 3";
    home.zoobreak(&format!("{search} --runs 3 --out found"))
        .assert_exit(1);
    let results = home.json("found/results.json");
    let findings = results["findings"].as_array().unwrap();
    let lost = findings
        .iter()
        .filter(|finding| finding["signature"] == "no-committed-truncation/lost-tail");
    let [finding] = lost.collect::<Vec<_>>()[..] else {
        panic!("{findings:?}")
    };
    assert!(
        home.path("found")
            .join(finding["example"].as_str().unwrap())
            .join("report.html")
            .exists()
    );
    assert!(results["coverage"]["faults"]["power-loss"].is_array());
    assert!(
        home.read("found/junit.xml")
            .contains("<failure message=\"At ")
    );
    assert!(
        home.read("found/summary.md")
            .contains("### no-committed-truncation/lost-tail")
    );

    assert_eq!(finding["cause"], "acknowledged-before-stored");
    let write_up = finding["write_up"].as_str().unwrap();
    assert!(home.read("found/report.html").contains(write_up));
    let text = home.read(&format!("found/{write_up}"));
    for part in [
        "tickTime=",
        "has stopped with",
        "Got: At ",
        "zkTxnLogToolkit.sh nodes/",
    ] {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
    let example = finding["example"].as_str().unwrap();
    assert!(
        home.read(&format!("found/{example}/scenario.toml"))
            .contains("power-loss")
    );

    let name =
        |it: &Value, cause: &str| format!("{}\t{cause}\n", it["signature"].as_str().unwrap());
    let own = findings
        .iter()
        .map(|it| name(it, it["cause"].as_str().unwrap()));
    home.write("own.txt", &own.collect::<String>());
    home.zoobreak("merge found --accept own.txt --out own")
        .assert_exit(0);
    let other = findings.iter().map(|it| name(it, "trunc-without-log"));
    home.write("other.txt", &other.collect::<String>());
    home.zoobreak("merge found --accept other.txt --out other")
        .assert_exit(1);

    let signatures = findings
        .iter()
        .map(|finding| format!("  {}  # known\r\n", finding["signature"].as_str().unwrap()));
    home.write(
        "known.txt",
        &format!("\u{feff}# Ours\r\n\r\n{}", signatures.collect::<String>()),
    );
    let merged = home.zoobreak("merge found --accept known.txt --out accepted");
    assert!(
        merged
            .assert_exit(0)
            .stdout
            .contains("lost-tail (accepted)")
    );
    assert!(!home.read("accepted/junit.xml").contains("<failure"));

    let fixed =
        home.zoobreak("nightly --faults power-loss --seed 1 --runs 1 --baseline found --out fixed");
    assert!(
        fixed
            .assert_exit(0)
            .stdout
            .contains("Vanished since found: no-committed-truncation/")
    );
}

#[test]
fn an_unexpected_exception_is_printed_and_leaves_the_verdict() {
    let run = run_toml("steps = [{ do = 'write', node = 1 }]", "");
    let thrown = "java.lang.NullPointerException\n\tat org.apache.zookeeper.A.b(A.java:1)\n";
    std::fs::write(run.folder.node_log_path(2), thrown).unwrap();
    let checked = run
        .home
        .zoobreak(&format!("check {}", run.folder.root().display()));
    let line = "Unexpected exception in nodes/2/node.log:1: java.lang.NullPointerException at org.";
    assert!(checked.assert_exit(0).stdout.contains(line));
}

#[test]
fn fail_fast_starts_nothing_after_a_finding() {
    let home = Home::new();
    let search =
        "nightly --defect skip-fsync --faults power-loss --seed 1 --jobs 1 --fail-fast --out out";
    home.zoobreak(search).assert_exit(1);
    let results = home.json("out/results.json");
    assert_eq!(results["counts"]["violations"], 1);
    assert_eq!(
        results["runs"].as_array().unwrap().last().unwrap()["outcome"],
        "violation"
    );

    // Accepting the finding afterwards does not make up for the search that it cut short.
    let findings = results["findings"].as_array().unwrap().iter();
    let signatures =
        findings.map(|finding| format!("{}\n", finding["signature"].as_str().unwrap()));
    home.write("known.txt", &signatures.collect::<String>());
    let merged = home.zoobreak("merge out --accept known.txt --out merged");
    assert!(merged.assert_exit(3).stdout.contains("by --fail-fast"));
}

#[test]
fn schedules_run_beside_the_trials_and_find_what_only_clients_see() {
    let home = Home::new();
    let search = "nightly --defect serve-stale-session --faults kill,slow --seed 1 --jobs 3";
    home.zoobreak(&format!("{search} --budget 3m --fail-fast --out out"))
        .assert_exit(1);
    let results = home.json("out/results.json");
    assert!(results["findings"].to_string().contains("session-order"));
    assert!(results["crash_states"][0]["trials"].as_u64().unwrap() > 0);
    assert!(!home.read("out/journal.jsonl").contains("\"confirms\""));
}

#[test]
fn merged_shards_count_each_run_once_and_a_missing_one_is_inconclusive() {
    let home = Home::new();
    let shard = |shard: &str, out: &str| {
        format!("nightly --seed 2 --faults kill,pause --runs 2 --shard {shard} --out {out}")
    };
    std::thread::scope(|scope| {
        for arguments in [shard("1/2", "a"), shard("2/2", "b")] {
            let home = &home;
            scope.spawn(move || home.zoobreak(&arguments).assert_exit(0).code);
        }
    });
    assert!(!home.path("a/runs/0001/history.jsonl").exists());

    let half = home.zoobreak("merge a a nowhere --out half");
    assert!(half.assert_exit(3).stdout.contains("shard 2/2 is missing"));
    home.zoobreak("merge half b a --out whole").assert_exit(0);
    assert_eq!(numbers(&home.json("whole/results.json")), [1, 2, 3, 4]);

    let replayed = home.zoobreak("replay whole/runs/0002 --times 1");
    assert!(replayed.assert_exit(0).stdout.contains("reproduced 1 of 1"));

    home.zoobreak("nightly --budget 0s --shard 1/2 --out other")
        .assert_exit(3);
    let idle = home.zoobreak("merge other b --out idle");
    assert!(
        idle.assert_exit(3)
            .stdout
            .contains("no run was done in shard 1/2")
    );
    home.zoobreak("merge a other --out clash")
        .assert_error(2, "two different searches as shard 1/2");
}

#[test]
fn sigterm_writes_what_there_is_and_the_search_resumes() {
    let home = Home::new();
    let mut running = Running::start(&home, "nightly --seed 3 --faults kill --runs 3 --jobs 1");
    running.wait_for_line("run 1");
    assert!(
        running
            .signal("TERM")
            .assert_exit(3)
            .stdout
            .contains("stopped before its budget was used")
    );
    assert_eq!(numbers(&home.json("out/results.json")), [1]);
    assert!(processes_of(&home).is_empty());

    let plan = home.read("out/campaign.json");
    home.write(
        "out/campaign.json",
        &plan.replace("\"version\": \"", "\"version\": \"old "),
    );
    home.zoobreak("nightly --resume out")
        .assert_error(2, "its target is now");
    home.write("out/campaign.json", &plan);

    home.zoobreak("nightly --resume out").assert_exit(0);
    assert_eq!(numbers(&home.json("out/results.json")), [1, 2, 3]);
}

#[test]
fn a_crashed_run_neither_stops_the_search_nor_passes() {
    let home = Home::new();
    let mut running = Running::start(&home, "nightly --seed 3 --faults kill --runs 2 --jobs 1");
    running.wait_for_line("Searching");
    running.kill_controller(&home);
    running.wait_for_line("run 2");
    running.finish().assert_exit(3);
    let counts = &home.json("out/results.json")["counts"];
    assert_eq!(
        (&counts["crashed"], &counts["passed"]),
        (&json!(1), &json!(1))
    );
    assert!(
        home.read("out/junit.xml")
            .contains("<error message=\"the controller died")
    );
}

#[test]
fn a_violation_outlives_the_crash_of_its_run() {
    let home = Home::new();
    let search = "nightly --defect skip-fsync --faults power-loss --seed 1 --runs 1 --duration 5m";
    let running = Running::start(&home, search);
    eventually(|| home.zoobreak("check out/runs/0001").code == Some(1));
    running.kill_controller(&home);
    running.finish().assert_exit(1);
}

#[test]
fn a_search_in_which_no_fault_struck_is_inconclusive() {
    // This seed's traps wait for a node to rejoin, and nothing makes one leave.
    let searched = Home::new().zoobreak("nightly --faults trap-message --seed 8 --runs 1");
    assert!(
        searched
            .assert_exit(3)
            .stdout
            .contains("no fault struck in any run")
    );
}

#[test]
fn a_violation_is_replayed_and_shrunk_to_a_scenario_that_run_accepts() {
    let scenario = r#"workload.start = false
        steps = [
          { do = "write", node = "all" },
          { do = "pause", node = "follower", for = "100ms" },
          { do = "heal" },
          { do = "write", node = 1, count = 3 },
          { do = "power-loss", node = "all" },
        ]"#;
    let run = run_toml(scenario, "--defect skip-fsync");
    run.assert_violates("no-lost-writes");
    let home = &run.home;
    assert!(
        home.zoobreak("replay out --times 2")
            .assert_exit(1)
            .stdout
            .contains("reproduced 2 of 2")
    );

    home.zoobreak("shrink out --jobs 3 --out small")
        .assert_exit(1);
    let results = home.json("small/results.json");
    assert_eq!(
        results["shrunk"]["steps"],
        2,
        "{}",
        home.read("small/scenario.toml")
    );
    assert!(results["reproduced"].as_u64() >= Some(8));
    home.zoobreak("check small")
        .assert_error(2, "give one of the folders in small/runs");
    home.zoobreak("run small/scenario.toml --defect skip-fsync")
        .assert_exit(1);
    home.zoobreak("run small/scenario.toml --out sound")
        .assert_exit(0);
    home.zoobreak("shrink sound")
        .assert_error(2, "nothing to shrink");
}

#[test]
fn mistakes_in_a_search_are_refused() {
    let home = Home::new();
    home.write(
        "known.txt",
        "recovers/does-not-rejoin\nthe one from Tuesday\n",
    );
    home.write("typo.txt", "recovers/does-not-rejoin trunk-without-log\n");
    for (arguments, words) in [
        (
            "nightly --accept typo.txt",
            "typo.txt:1: this is no signature",
        ),
        ("nightly --shard 0/4", "I from 1 to N"),
        ("nightly --faults kil", "kill"),
        (
            "nightly --accept known.txt",
            "known.txt:2: this is no signature",
        ),
        ("nightly --baseline .", "was not made by `zoobreak nightly`"),
        ("nightly --set synclimit=3", "did you mean `syncLimit`?"),
        ("merge . --out merged", "was not made by `zoobreak nightly`"),
        ("replay .", "is not a run folder"),
    ] {
        home.zoobreak(arguments).assert_error(2, words);
    }
    assert!(!home.path("runs").exists() && !home.path("merged").exists());
}
