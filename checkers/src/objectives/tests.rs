use zoobreak_elections::{Anatomy, Part};

use super::*;
use crate::metrics::{AppOutage, Latency, Rejoin};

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
        outage: Some(Outage {
            started_ms: 0.0,
            duration_ms: 1.0,
            at_least: false,
            anatomy: None,
        }),
        rejoin: Some(Rejoin {
            duration_ms: 12e3,
            at_least: false,
        }),
        elections: Default::default(),
        succession: Succession::Elected,
        spared_the_servers: false,
        kept_serving: false,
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
        app_outages: vec![AppOutage {
            application: "broker".into(),
            started_ms: 5.0,
            duration_ms: 12e3,
            at_least: false,
            after: Some(2),
        }],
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
    for &objective in <Objective as strum::VariantArray>::VARIANTS {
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
    for &objective in <Objective as strum::VariantArray>::VARIANTS {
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

#[test]
fn a_failover_is_met_only_by_a_successor_and_not_judged_where_none_was_needed() {
    use Verdict::{Invalid, Unknown, Valid};
    for (succession, within, beyond) in [
        (Succession::Elected, Some(Valid), Some(Invalid)),
        (Succession::NoSuccessor, Some(Unknown), Some(Invalid)),
        (Succession::AfterHeal, Some(Unknown), Some(Invalid)),
        (Succession::NotNeeded, None, None),
    ] {
        let mut run = metrics();
        run.faults[1].succession = succession;
        let verdicts = [20e3, 10e3].map(|limit| verdict(Objective::Failover, limit, &run));
        assert_eq!(verdicts, [within, beyond], "{succession:?}");
    }
}

#[test]
fn a_failure_that_no_client_saw_is_not_made_up_for_by_one_that_they_did() {
    let mut run = metrics();
    run.faults.remove(0);
    run.faults.push(FaultMetrics {
        outage: None,
        ..run.faults[0].clone()
    });
    for objective in [Objective::Failover, Objective::WriteOutage] {
        assert_eq!(verdict(objective, 20e3, &run), Some(Verdict::Unknown));
    }
}

#[test]
fn a_fault_that_cost_the_servers_nothing_measures_no_rejoin_and_no_election() {
    let mut run = metrics();
    for fault in &mut run.faults {
        (fault.kept_serving, fault.spared_the_servers) = (true, true);
        fault.rejoin.as_mut().unwrap().duration_ms = 0.0;
    }
    for objective in [Objective::RejoinTime, Objective::NeedlessElections] {
        assert_eq!(verdict(objective, 20e3, &run), None);
    }
}

#[test]
fn clients_that_write_too_seldom_or_stop_too_soon_meet_no_limit() {
    let mut run = metrics();
    (run.longest_lull_ms, run.sessions.undecided) = (30e3, 1);
    for objective in [Objective::WriteOutage, Objective::ExpiredSessions] {
        assert_eq!(verdict(objective, 20e3, &run), Some(Verdict::Unknown));
    }
    let lenient = verdict(Objective::WriteOutage, 30e3, &run);
    assert_eq!(lenient, Some(Verdict::Valid));
}
