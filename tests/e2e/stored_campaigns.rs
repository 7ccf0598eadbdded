//! The folders that c6446f2 stored: see `tests/fixtures/README.md`.

use std::fs;

use serde_json::json;
use zoobreak_faults::{AppPick, Objective, Pick, Step};
use zoobreak_harness::Spec;
use zoobreak_history::RunFolder;

use crate::released::{assert_reported_alike, interrupt};
use crate::stored_runs::with_fixtures;
use crate::support::Home;

const CORPUS: &str = "states/states-f70fdec975c53a0a-1.json";
const SEARCH: &str = "nightly --defect skip-fsync --search states --set snapCount=50 --trials 1";

fn with_stored() -> Home {
    with_fixtures(&[("c6446f2/.", ".")])
}

#[test]
fn each_is_reported_alike() {
    let home = with_stored();
    for (folder, kept) in [
        ("application", "/findings/0/signature"),
        ("tuning", "/tuned"),
        ("suite", "/objectives/0/figure"),
        ("states", "/crash_states"),
    ] {
        assert_reported_alike(&home, folder, kept);
    }
}

#[test]
fn a_run_with_an_application_is_read_whole() {
    let home = with_stored();
    let folder = RunFolder::open(&home.path("application")).unwrap();
    let scenario = Spec::of_run(&folder.read_info().unwrap()).unwrap().scenario;
    let settings = &scenario.settings;
    assert!(settings.zoo_cfg.is_empty());
    assert!(settings.apps.0[0].command.ends_with("time.sleep(600)'"));
    assert_eq!(
        (settings.data_bytes, settings.in_flight),
        (Some(10_000), Some(2))
    );
    assert_eq!(settings.objectives, [(Objective::WriteOutage, 9e3)].into());
    assert_eq!(settings.zones.of(3), Some("north"));
    let aims = scenario.steps.iter().flat_map(|step| match step {
        Step::Fault(step) => step.fault.aim().unwrap().0.clone(),
        Step::Action(_) => Vec::new(),
    });
    assert!(aims.eq([Pick::App(AppPick::Holder), Pick::Zone("east".into())]));
}

#[test]
fn a_suite_and_a_tuning_resume() {
    let home = with_stored();
    fs::remove_file(home.path("suite/finished")).unwrap();
    interrupt(&home, "suite", 1);
    home.zoobreak("nightly --resume suite");
    let suite = home.json("suite/results.json");
    assert_eq!(
        suite["suite"],
        json!({"1": "leader-kill", "2": "follower-restart"})
    );
    assert_eq!(suite["counts"]["crashed"], 0);

    let tuned = home.read("tuning/zoo.cfg");
    fs::remove_file(home.path("tuning/zoo.cfg")).unwrap();
    home.zoobreak("tune --resume tuning").assert_exit(0);
    assert!(home.read("tuning/zoo.cfg").starts_with(&tuned));
}

#[test]
#[ignore = "needs namespaces"]
fn a_night_with_crash_states_resumes_needs_switch() {
    let home = with_stored();
    let options = home.read("states/crash-states.json");
    home.write(
        "states/crash-states.json",
        &options.replacen("\"trials\": 12", "\"trials\": 13", 1),
    );
    home.zoobreak("nightly --resume states");
    let states = &home.json("states/results.json")["crash_states"][0];
    assert!(
        states["trials"] == 13 && states["states"].as_u64() >= Some(184),
        "{states}"
    );
}

/// If this fails, a change has altered the hashes that a corpus is named and keyed by.
#[test]
fn a_corpus_is_found_and_a_damaged_one_is_named() {
    let home = with_stored();
    let seen = |home: &Home| {
        home.json(CORPUS)["experience"]["seen"]
            .as_array()
            .unwrap()
            .len()
    };
    home.zoobreak(&format!("{SEARCH} --corpus states --out next"));
    let states = &home.json("next/results.json")["crash_states"][0];
    assert!(
        seen(&home) >= 184 && states["states"] == seen(&home),
        "{states}"
    );

    home.write(CORPUS, &home.read(CORPUS)[..1000]);
    (home.zoobreak(&format!("{SEARCH} --corpus states --out damaged")))
        .assert_error(2, "is damaged; remove it to search afresh");
}
