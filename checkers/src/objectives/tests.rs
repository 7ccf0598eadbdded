use super::*;
use crate::metrics::{Anatomy, Latency, Part, Rejoin};

const LIMITS: Limits = Limits {
    tick_ms: Some(2000),
    init_ticks: Some(10),
    sync_ticks: Some(5),
};

/// A pause with an election, and a silent leader. Each figure is 12,000.
fn metrics() -> Metrics {
    let part = |duration_ms, timeout: Option<&str>| Part {
        duration_ms,
        timeout: timeout.map(String::from),
        timeout_ms: timeout.map(|_| 10e3),
    };
    let mut pause = FaultMetrics {
        fault: 1,
        kind: String::new(),
        description: "pause node 3".into(),
        passing: true,
        started_ms: 0.0,
        healed_ms: Some(1.0),
        outage: None,
        rejoin: Some(Rejoin {
            duration_ms: 12e3,
            at_least: false,
        }),
        elections: Default::default(),
    };
    pause.elections.new_epochs = 12_000;
    let silence = FaultMetrics {
        fault: 2,
        description: "isolate node 2".into(),
        passing: false,
        outage: Some(Outage {
            started_ms: 5.0,
            duration_ms: 12e3,
            at_least: false,
            anatomy: Some(Anatomy {
                detection: part(10e3, Some("syncLimit × tickTime")),
                election: part(1e3, None),
                sync: part(0.0, None),
                first_write: part(1e3, None),
            }),
        }),
        ..pause.clone()
    };
    let mut metrics = Metrics {
        availability: Some(0.5),
        write_latency: Latency::of_samples(&mut [12_000_000]),
        faults: vec![pause, silence],
        ..Metrics::default()
    };
    (metrics.sessions.expired, metrics.sessions.timeout_ms) = (12_000, Some(4000));
    metrics
}

fn verdict(objective: Objective, limit: f64, metrics: &Metrics) -> Option<Verdict> {
    attain(objective, limit, metrics, LIMITS).verdict
}

#[test]
fn every_objective_is_met_at_its_limit_and_missed_above_it_unless_the_host_was_overloaded() {
    let overloaded = Metrics {
        host_load: Some(9.0),
        ..metrics()
    };
    for &objective in Objective::ALL {
        assert_eq!(
            verdict(objective, 12e3, &metrics()),
            Some(Verdict::Valid),
            "{objective}"
        );
        assert_eq!(
            verdict(objective, 11e3, &metrics()),
            Some(Verdict::Invalid),
            "{objective}"
        );
        assert_eq!(
            verdict(objective, 11e3, &overloaded),
            Some(Verdict::Unknown),
            "{objective}"
        );
    }
}

#[test]
fn a_miss_names_the_figure_the_fault_and_the_setting() {
    assert_eq!(
        attain(Objective::WriteOutage, 10e3, &metrics(), LIMITS).text,
        "write-outage was 12.0 s after \"isolate node 2\", and the limit is 10.0 s. \
         Of that, detection took 10.0 s, governed by syncLimit × tickTime = 10.0 s"
    );
}

#[test]
fn what_was_not_measured_or_never_ended_is_no_pass() {
    let idle = Metrics::default();
    for &objective in Objective::ALL {
        let judgement = check(&[attain(objective, 1e9, &idle, LIMITS)]);
        assert!(
            matches!(judgement, Some(Judgement::Unknown(_))),
            "{objective}"
        );
    }
    let mut unended = metrics();
    unended.faults[1].outage.as_mut().unwrap().at_least = true;
    assert_eq!(
        verdict(Objective::Failover, 20e3, &unended),
        Some(Verdict::Unknown)
    );
    assert_eq!(
        verdict(Objective::Failover, 10e3, &unended),
        Some(Verdict::Invalid)
    );
    assert!(check(&[]).is_none());
}
