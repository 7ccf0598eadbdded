//! What earlier releases stored, accepted and wrote: see `tests/fixtures/README.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};
use zoobreak_faults::{Parameters, Scenario};

use crate::stored_runs::with_fixtures;
use crate::support::Home;

const FINDING: &str = "no-committed-truncation/lost-tail";

fn with_released() -> Home {
    with_fixtures(&[
        ("released/.", "."),
        ("format-1", "old"),
        ("node.log", "node.log"),
    ])
}

/// The path of every field, such as `.runs[].seed`, and again with the type of its value.
fn fields(value: &Value, path: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::from([path.to_owned()]);
    match value {
        Value::Null => {}
        Value::Bool(_) => found.extend([format!("{path}: boolean")]),
        Value::Number(_) => found.extend([format!("{path}: number")]),
        Value::String(_) => found.extend([format!("{path}: string")]),
        Value::Array(items) => {
            found.extend(
                items
                    .iter()
                    .flat_map(|item| fields(item, &format!("{path}[]"))),
            );
        }
        Value::Object(entries) => {
            found.extend(
                entries
                    .iter()
                    .flat_map(|(key, item)| fields(item, &format!("{path}.{key}"))),
            );
        }
    }
    found
}

#[track_caller]
pub(crate) fn assert_keeps_fields(now: &Value, then: &Value) {
    let lost = &fields(then, "") - &fields(now, "");
    assert!(lost.is_empty(), "released fields are gone: {lost:#?}");
}

/// Makes a campaign look as if it was killed after so many runs.
pub(crate) fn interrupt(home: &Home, campaign: &str, runs: usize) {
    let journal = format!("{campaign}/journal.jsonl");
    let lines = home.read(&journal);
    home.write(
        &journal,
        &lines.split_inclusive('\n').take(runs).collect::<String>(),
    );
    fs::remove_file(home.path(&format!("{campaign}/results.json"))).unwrap();
}

#[test]
fn every_command_flag_and_name_is_still_known() {
    let home = with_released();
    // Arguments are read in order, so a refused one comes before the help.
    home.zoobreak("run --no-such-flag --help").assert_exit(2);
    home.zoobreak("run --network none --help").assert_exit(2);
    for command in home.read("commands.txt").lines() {
        home.zoobreak(&format!("{command} --help")).assert_exit(0);
    }
    let list = home.zoobreak("list").stdout;
    let listed: BTreeSet<_> = list
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    for name in home.read("names.txt").lines() {
        assert!(listed.contains(name), "{name}");
    }
}

#[test]
fn printed_json_keeps_its_fields() {
    let home = with_released();
    for (command, code, file) in [
        ("check old", 1, "check-run"),
        ("check stale.edn --model cas-register", 1, "check-file"),
        ("explain node.log", 0, "explain"),
    ] {
        let printed = home.zoobreak(&format!("{command} --json"));
        assert_keeps_fields(
            &serde_json::from_str(&printed.assert_exit(code).stdout).unwrap(),
            &home.json(&format!("printed/{file}.json")),
        );
    }
}

#[test]
fn a_scenario_file_is_run_and_replayed_into_the_same_fields() {
    let home = with_released();
    home.zoobreak("run scenarios/amnesia.toml --network proxy --out new")
        .assert_exit(1);
    assert_keeps_fields(&home.json("new/run.json"), &home.json("old/run.json"));
    home.zoobreak("replay new --times 1 --out again")
        .assert_exit(1);
    assert_keeps_fields(
        &home.json("again/results.json"),
        &home.json("printed/replay.json"),
    );
}

#[test]
fn stored_campaigns_and_their_runs_are_reported_alike() {
    let home = with_released();
    let tables = || ["comparison/results.csv", "comparison/runs.csv"].map(|name| home.read(name));
    let recorded_tables = tables();
    for (folder, kept) in [
        ("comparison", "/runs/0/samples"),
        ("comparison/runs/0001", "/metrics/operations"),
        ("night-1", "/findings/0/signature"),
        ("night-1/runs/0001", "/metrics/operations"),
    ] {
        assert_reported_alike(&home, folder, kept);
    }
    assert_eq!(tables(), recorded_tables);
}

#[test]
fn a_stored_comparison_resumes() {
    let home = with_released();
    let mut then = home.json("comparison/results.json");
    interrupt(&home, "comparison", 3);
    home.zoobreak("compare --resume comparison").assert_exit(0);
    let now = home.json("comparison/results.json");
    assert_eq!(now["runs"].as_array().unwrap().len(), 4);
    assert_eq!(now["runs"][3]["samples"], then["runs"][3]["samples"]);
    // This run was played anew, and the restart of a follower is no failover.
    assert!(now["runs"][0]["samples"]["failover_ms"].is_null());
    let samples = then["runs"][0]["samples"].as_object_mut().unwrap();
    samples.remove("failover_ms");
    assert_keeps_fields(&now["runs"][0], &then["runs"][0]);
}

#[test]
fn a_stored_night_resumes() {
    let home = with_released();
    let plan = home.read("night-1/campaign.json");
    home.write(
        "night-1/campaign.json",
        &plan.replace("\"max_runs\": 1", "\"max_runs\": 2"),
    );
    fs::remove_file(home.path("night-1/finished")).unwrap();
    interrupt(&home, "night-1", 1);
    home.zoobreak("nightly --resume night-1").assert_exit(1);
    let now = home.json("night-1/results.json");
    let numbers = [&now["runs"][0]["number"], &now["runs"][1]["number"]];
    assert_eq!(numbers, [1, 3]);
    assert_eq!(now["runs"][0]["signature"], FINDING);
}

#[test]
fn stored_nights_are_merged_accepted_and_a_baseline() {
    let home = with_released();
    home.zoobreak("merge night-1 night-2 --baseline night-1 --out merged")
        .assert_exit(1);
    let (now, then) = (
        home.json("merged/results.json"),
        home.json("printed/merge.json"),
    );
    assert_keeps_fields(&now, &then);
    assert_eq!(now["findings"][0]["runs"], json!([1, 2]));
    assert_eq!(now["baseline"]["new"], json!([]));

    home.write("known.txt", FINDING);
    home.zoobreak("merge night-1 night-2 --accept known.txt --out accepted")
        .assert_exit(0);

    let search = "nightly --faults power-loss --seed 1 --runs 1 --duration 2s --network proxy";
    home.zoobreak(&format!("{search} --baseline night-1 --out fixed"))
        .assert_exit(0);
    assert_eq!(
        home.json("fixed/results.json")["baseline"]["vanished"],
        json!([FINDING])
    );
}

/// Whether `now` has every value of `then`. It may have more fields.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (_, Value::Object(then)) => then.iter().all(|(key, then)| keeps(&now[key], then)),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn the_released_scenario_files_mean_what_they_meant() {
    let home = with_released();
    let meanings: BTreeMap<String, Value> =
        serde_json::from_value(home.json("scenarios.json")).unwrap();
    assert_eq!(meanings.len(), 36);
    for (name, then) in meanings {
        let text = home.read(&format!("scenarios/{name}"));
        let scenario = Scenario::parse(&name, &text, &Parameters::default(), |_| ()).unwrap();
        let now = serde_json::to_value(&scenario).unwrap();
        assert!(keeps(&now, &then), "{name} was\n{then}\nand is\n{now}");
        assert_eq!(serde_json::from_value::<Scenario>(then).unwrap(), scenario);
    }
}

/// `kept` points to a value of the results that must stay the same.
pub(crate) fn assert_reported_alike(home: &Home, folder: &str, kept: &str) {
    let results = format!("{folder}/results.json");
    let then = home.json(&results);
    fs::remove_file(home.path(&results)).unwrap();
    home.zoobreak(&format!("report {folder}")).assert_exit(0);
    let now = home.json(&results);
    assert_keeps_fields(&now, &then);
    assert_eq!(now["verdict"], then["verdict"], "{folder}");
    assert_eq!(now.pointer(kept).unwrap(), then.pointer(kept).unwrap());
    assert!(home.path(folder).join("report.html").exists());
}
