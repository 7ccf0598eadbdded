mod busy_run;

use zoobreak_checkers::{Check, Verdict, Witness, check_run};
use zoobreak_history::{DiskState, Entry, Event, FaultStart, History, RunInfo, Zxid};
use zoobreak_reports::{NoLogs, run_report};

const MARKUP: &str = "</script><img src=x>\"'";

fn history(events: impl IntoIterator<Item = Event>) -> History {
    let entries = events.into_iter().zip(1..);
    let entries = entries.map(|(event, seconds)| Entry {
        at: seconds * 1_000_000,
        event,
    });
    History {
        entries: entries.collect(),
    }
}

fn report_with(info: &RunInfo, history: &History, witness: Witness) -> String {
    let mut results = check_run(info, history);
    results.verdict = Verdict::Invalid;
    results.checks = vec![Check {
        name: "no-committed-truncation".into(),
        verdict: Verdict::Invalid,
        summary: witness.text.clone(),
        witnesses: vec![witness],
    }];
    run_report(&NoLogs, info, history, &results)
}

#[test]
fn an_empty_history_has_a_report_that_names_the_target() {
    let info = RunInfo {
        version: "Apache ZooKeeper 3.8.0".into(),
        ..RunInfo::default()
    };
    let history = History::default();
    let page = run_report(&NoLogs, &info, &history, &check_run(&info, &history));
    assert!(page.contains("Apache ZooKeeper 3.8.0"));
    assert!(page.contains("No election is on record"));
}

#[test]
fn text_stays_text_and_faults_outside_the_model_are_named() {
    let text = || MARKUP.to_owned();
    let info = RunInfo {
        name: text(),
        description: text(),
        command: text(),
        ..RunInfo::default()
    };
    let fault = FaultStart {
        passing: false,
        fault: 0,
        kind: text(),
        description: text(),
        nodes: vec![1],
        outside_model: true,
    };
    let history = history([Event::Step(text()), Event::FaultStarted(Box::new(fault))]);
    let page = report_with(
        &info,
        &history,
        Witness {
            text: text(),
            ..Witness::default()
        },
    );
    assert!(page.contains("it is not a ZooKeeper bug"));
    assert!(!page.contains("<img"));
    assert_eq!(page.matches("</script>").count(), 1);
}

#[test]
fn a_lost_range_is_marked_in_the_logs() {
    let disk = |last| {
        let log = vec![(Zxid::new(1, 1), Zxid::new(1, last))];
        Event::Disk(Box::new(DiskState {
            node: 1,
            log,
            ..DiskState::default()
        }))
    };
    let zxids = Some((Zxid::new(1, 4), Zxid::new(1, 6)));
    let page = report_with(
        &RunInfo::default(),
        &history([disk(6), disk(3)]),
        Witness {
            zxids,
            ..Witness::default()
        },
    );
    let marked = r#"<tr class="marked"><th>1:4 – 1:6<td class="held">logged<td class="absent">"#;
    assert!(page.contains(marked));
}

/// The charts have a fixed number of buckets, so more operations would add nothing.
#[test]
fn five_hundred_elections_fit_in_five_megabytes() {
    let (info, history) = busy_run::busy_run(10_000, 500);
    let page = run_report(&NoLogs, &info, &history, &check_run(&info, &history));
    assert!(page.contains("node 5 leads epoch 500"));
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
}

#[test]
fn a_check_that_nothing_bears_on_is_shown_as_not_applicable() {
    let (info, history) = (RunInfo::default(), History::default());
    let results = check_run(&info, &history);
    assert!(results.not_applicable.contains(&"queue".into()));
    assert!(results.checks.iter().all(|check| check.name != "queue"));
    let page = run_report(&NoLogs, &info, &history, &results);
    let row = page.lines().find(|line| line.contains(">queue<")).unwrap();
    assert!(row.contains("not applicable") && row.contains("items leave in order"));
}

#[test]
fn a_run_whose_metrics_are_missing_shows_no_figures() {
    let (info, history) = (RunInfo::default(), History::default());
    let mut results = check_run(&info, &history);
    let has_figures =
        |results: &_| run_report(&NoLogs, &info, &history, results).contains("operations: 0 ok");
    assert!(has_figures(&results));
    results.checks[0].name = "metrics".into();
    assert!(!has_figures(&results));
}
