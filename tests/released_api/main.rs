//! A program written against the first release. It is never adapted to a later one.

mod paths;
mod signatures;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use zoobreak_campaigns::{CampaignFolder, Pool, compare, nightly};
use zoobreak_checkers::linearizability::{self, Limits, Model, Options};
use zoobreak_checkers::{Verdict, check_run};
use zoobreak_faults::{FaultKind, Overrides, Parameters, Scenario, Span, Step, Workload};
use zoobreak_harness::{NetworkKind, Spec, Stop};
use zoobreak_history::{RunFolder, jepsen};
use zoobreak_reports::comparison::Axis;
use zoobreak_reports::{LogSummary, explanation_report, run_report};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

fn read_scenario(name: &str) -> Scenario {
    let text = fs::read_to_string(fixture("released/scenarios").join(name)).unwrap();
    Scenario::parse(name, &text, &Parameters(BTreeMap::new()), |_| ()).unwrap()
}

fn overrides() -> Overrides {
    Overrides {
        nodes: Some(5),
        observers: None,
        duration: Some(Span::millis(2000)),
        profile: None,
        settings: BTreeMap::new(),
        workload: Some("set".into()),
        clients: None,
        rate: None,
        keys: None,
        value_size: None,
    }
}

fn spec() -> Spec {
    let steps: Vec<Step> = read_scenario("leader-kill.toml").steps;
    let workload = Workload {
        kind: "register".into(),
        clients: None,
        rate: 5,
        keys: 1,
        value_size: 0,
        session_timeout: Span::millis(10_000),
        start: true,
    };
    let mut scenario = Scenario {
        description: String::new(),
        nodes: 3,
        observers: 0,
        start: None,
        duration: None,
        profile: None,
        steps,
        settings: BTreeMap::new(),
        workload,
    };
    overrides().apply(&mut scenario);
    Spec {
        name: "mine".into(),
        scenario,
        seed: 1,
        target: "builtin".into(),
        defect: None,
        network: NetworkKind::Proxy,
        strict_reads: false,
        command: String::new(),
    }
}

/// A pool that starts no run, since this program has no `controller` command.
fn with_stopped_pool<T>(work: impl FnOnce(&CampaignFolder, &Pool) -> T) -> T {
    let (root, stop) = (tempfile::tempdir().unwrap(), Stop::default());
    stop.request();
    let pool = Pool {
        jobs: 1,
        stop: &stop,
        progress: &|_line: String| (),
    };
    work(&CampaignFolder::create(root.path()).unwrap(), &pool)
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
    let meanings: BTreeMap<String, Value> =
        zoobreak_history::read_json(&fixture("released/scenarios.json")).unwrap();
    assert_eq!(meanings.len(), 36);
    for (name, then) in meanings {
        let scenario = read_scenario(&name);
        let now = serde_json::to_value(&scenario).unwrap();
        assert!(keeps(&now, &then), "{name} was\n{then}\nand is\n{now}");
        assert_eq!(serde_json::from_value::<Scenario>(then).unwrap(), scenario);
    }
}

#[test]
fn a_run_is_prepared() {
    let info = spec().seeded(7).prepare().unwrap();
    assert_eq!(
        (info.nodes.len(), info.seed, &*info.workload),
        (5, 7, "set")
    );
    assert_eq!(Spec::of_run(&info).unwrap().scenario, spec().scenario);
}

#[test]
fn a_comparison_is_planned() {
    let values = vec!["2".to_owned()];
    let plan = compare::Plan {
        axes: vec![Axis {
            key: "syncLimit".into(),
            values: values.clone(),
            option: None,
        }],
        variants: vec![compare::Variant {
            values,
            spec: spec(),
        }],
        repeat: 3,
        seed: 1,
        warnings: Vec::new(),
    };
    with_stopped_pool(|folder, _| {
        plan.store(folder).unwrap();
        assert_eq!(folder.kind().unwrap(), compare::KIND);
        let stored = compare::Plan::read(folder).unwrap();
        assert_eq!(stored.remaining(folder).unwrap().0, 3);
    });
}

#[test]
fn a_search_is_planned_and_stopped() {
    let baseline = nightly::Baseline::read(&fixture("released/night-1"), NetworkKind::Proxy);
    let plan = nightly::Plan {
        id: 1,
        spec: spec(),
        version: spec().prepare().unwrap().version,
        overrides: overrides(),
        faults: vec![FaultKind::Kill],
        left_out: Vec::new(),
        budget: Duration::from_secs(60),
        max_runs: Some(1),
        fail_fast: false,
        shard: (1, 1),
        accepted: BTreeSet::new(),
        baseline: Some(baseline.unwrap()),
        timed: false,
    };
    let night = with_stopped_pool(|folder, pool| {
        plan.store(folder).unwrap();
        nightly::Plan::read(folder)
            .unwrap()
            .run(folder, pool)
            .unwrap()
    });
    let runs: &[zoobreak_reports::nightly::Run] = &night.runs;
    assert_eq!((night.verdict, runs.len()), (Verdict::Unknown, 0));
}

#[test]
fn stored_shards_are_merged() {
    use zoobreak_reports::nightly::Outcome;
    let shards = ["released/night-1", "released/night-2"].map(fixture);
    let shards = nightly::Shards::read(&shards).unwrap();
    let night = with_stopped_pool(|folder, _| shards.merge_into(folder).unwrap());
    let outcomes: Vec<Outcome> = night.runs.iter().map(|run| run.outcome).collect();
    assert_eq!(outcomes, [Outcome::Violation; 2]);
}

#[test]
fn a_stored_run_is_checked_and_reported() {
    let folder = RunFolder::open(&fixture("format-1")).unwrap();
    let (info, history) = (folder.read_info().unwrap(), folder.read_history().unwrap());
    let results = check_run(&info, &history);
    assert_eq!(results.verdict, Verdict::Invalid);
    let page = run_report(&info, &history, &results, |witness| {
        zoobreak_logs::excerpts(&folder, &info, witness)
    });
    assert!(page.contains("one-leader-per-epoch"));
}

#[test]
fn a_jepsen_history_is_checked() {
    let options = Options {
        model: Model::CasRegister,
        keyed: false,
        always_search: false,
        limits: Limits {
            memory_bytes: 1 << 20,
            out_of_time: &|| false,
        },
    };
    let operations = jepsen::read_file(&fixture("released/stale.edn")).unwrap();
    let results = linearizability::check(&operations, &options).unwrap();
    assert_eq!(results.verdict, Verdict::Invalid);
}

#[test]
fn a_log_is_explained() {
    let request = zoobreak_logs::Request {
        paths: vec![fixture("node.log")],
        offsets: Vec::new(),
        myids: Vec::new(),
    };
    let reading = zoobreak_logs::explain(&request).unwrap();
    let summary = LogSummary {
        path: "mine.log".into(),
        nodes: reading.files[0].nodes.clone(),
        lines: reading.lines(),
        not_understood: reading.not_understood(),
    };
    assert!(explanation_report(&reading.explanation, &[summary], &[]).contains("mine.log"));
}
