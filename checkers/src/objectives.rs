//! `objectives`: a run's figures against the limits that its user set.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_elections::Limits;
use zoobreak_faults::Objective;
use zoobreak_history::{Micros, words};

use crate::metrics::{FaultMetrics, Outage, Succession};
use crate::observed::Observed;
use crate::verdict::Judgement;
use crate::{Metrics, Verdict, Witness};

/// How one run did on one objective.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attainment {
    pub objective: Objective,
    /// A count or milliseconds, as is `figure`.
    pub limit: f64,
    pub figure: Option<f64>,
    /// The run did not see all of it, so the truth may be worse than `figure`.
    #[serde(default)]
    pub at_least: bool,
    /// `None` if the scenario has no fault that bears on it.
    pub verdict: Option<Verdict>,
    /// The figure, its fault and the setting that governs it; or why there is no figure.
    pub text: String,
    pub at: Option<Micros>,
}

/// The worst that a run showed of one objective.
#[derive(Default)]
struct Figure {
    value: f64,
    /// Why the truth may be worse.
    doubt: Option<String>,
    at_ms: Option<f64>,
    /// Such as ` after "kill node 3"`.
    occasion: String,
    governor: String,
}

enum Lack {
    /// Of this sort, in the scenario.
    Fault(&'static str),
    Clients,
    Progress,
}

impl Attainment {
    /// A figure of its objective, with the unit.
    pub fn amount(&self, value: f64) -> String {
        amount(self.objective, value)
    }
}

fn amount(objective: Objective, value: f64) -> String {
    match objective.is_count() {
        true => value.to_string(),
        false => words::millis(value),
    }
}

pub(crate) fn assess(run: &Observed) -> Vec<Attainment> {
    let objectives = run.info.settings.objectives.clone().into_iter();
    let limits = Limits::of(run.info);
    objectives
        .map(|(objective, limit)| attain(objective, limit, run.metrics(), limits))
        .collect()
}

fn attain(objective: Objective, limit: f64, metrics: &Metrics, limits: Limits) -> Attainment {
    let figure = measure(objective, limit, metrics, limits);
    let (verdict, text) = match &figure {
        Ok(figure) => {
            let (verdict, text) = judge(objective, figure, limit, metrics);
            (Some(verdict), text)
        }
        Err(Lack::Fault(sort)) => (
            None,
            format!("{objective} was not measured: the run had no {sort}"),
        ),
        Err(Lack::Progress) => (
            Some(Verdict::Unknown),
            format!("{objective} was not measured: no application reported progress"),
        ),
        Err(Lack::Clients) => (
            Some(Verdict::Unknown),
            format!("{objective} was not measured: no client was at work"),
        ),
    };
    let figure = figure.ok();
    Attainment {
        objective,
        limit,
        verdict,
        text,
        figure: figure.as_ref().map(|figure| figure.value),
        at_least: figure.as_ref().is_some_and(|it| it.doubt.is_some()),
        at: figure.and_then(|figure| Some((figure.at_ms? * 1e3) as Micros)),
    }
}

fn judge(objective: Objective, figure: &Figure, most: f64, metrics: &Metrics) -> (Verdict, String) {
    let [value, limit] = [figure.value, most].map(|it| amount(objective, it));
    let bound = if figure.doubt.is_some() {
        "at least "
    } else {
        ""
    };
    let miss = format!(
        "{objective} was {bound}{value}{}, and the limit is {limit}. {}",
        figure.occasion, figure.governor
    );
    match (figure.value > most, &figure.doubt) {
        (true, _) if metrics.host_was_overloaded() => (
            Verdict::Unknown,
            format!("{miss}, but the host was overloaded"),
        ),
        (true, _) => (Verdict::Invalid, miss),
        (false, Some(doubt)) => (
            Verdict::Unknown,
            format!("{objective} was at least {value}, and {doubt}"),
        ),
        (false, None) => (
            Verdict::Valid,
            format!("{objective} {value} (limit {limit})"),
        ),
    }
}

fn measure(
    objective: Objective,
    limit: f64,
    metrics: &Metrics,
    limits: Limits,
) -> Result<Figure, Lack> {
    let window = |name: &str, length: Option<Micros>| match length {
        Some(length) => format!("{name} × tickTime = {}", words::duration(length)),
        None => format!("{name} × tickTime"),
    };
    let sync_window = window("syncLimit", limits.sync());
    let after = |fault: &FaultMetrics| format!(" after \"{}\"", fault.description);
    let of_outage = |outage: &Outage, occasion| Figure {
        value: outage.duration_ms,
        doubt: unended(outage.at_least),
        at_ms: Some(outage.started_ms),
        occasion,
        governor: governor(outage, metrics, &sync_window),
    };
    let unwatched = |fault: &FaultMetrics| Figure {
        doubt: Some(format!("no client was at work{}", after(fault))),
        ..Figure::default()
    };
    match objective {
        Objective::WriteOutage => {
            metrics.availability.ok_or(Lack::Clients)?;
            let brief = metrics
                .faults
                .iter()
                .filter_map(|fault| match &fault.outage {
                    Some(outage) => Some(of_outage(outage, after(fault))),
                    None => (!fault.spared_the_servers).then(|| unwatched(fault)),
                });
            let listed = (metrics.outages.iter())
                .map(|it| of_outage(&it.outage, format!(" {}", it.occasion(metrics))));
            let mut figure = worst(brief.chain(listed)).unwrap_or_default();
            if figure.value <= limit && limit < metrics.longest_lull_ms {
                figure.doubt.get_or_insert(format!(
                    "the clients' writes were up to {} apart, which may be their own pace; give a higher --rate or limit",
                    words::millis(metrics.longest_lull_ms)
                ));
            }
            Ok(figure)
        }
        Objective::Failover => {
            let failovers = metrics.leader_failures().map(|fault| {
                let Some(outage) = &fault.outage else {
                    return unwatched(fault);
                };
                let figure = of_outage(outage, after(fault));
                let doubt = match fault.succession {
                    Succession::NoSuccessor => "no new leader was elected",
                    Succession::AfterHeal => "the leader was back before it was given up",
                    Succession::Elected | Succession::NotNeeded | Succession::NotRecorded => {
                        return figure;
                    }
                };
                let doubt = Some(format!("{doubt}{}", after(fault)));
                Figure { doubt, ..figure }
            });
            let figure = worst(failovers).ok_or(Lack::Fault("lasting failure of the leader"))?;
            metrics.failover().map(|_| figure).ok_or(Lack::Clients)
        }
        Objective::RejoinTime => {
            let rejoins = metrics.faults.iter().filter_map(|fault| {
                // A leader that was deposed may say that it serves until well after the heal.
                let rejoin = (fault.rejoin).filter(|it| !fault.kept_serving || it.duration_ms > 0.0)?;
                Some(Figure {
                    value: rejoin.duration_ms,
                    doubt: unended(rejoin.at_least),
                    at_ms: fault.healed_ms,
                    occasion: format!(" after the heal of \"{}\"", fault.description),
                    governor: format!(
                        "It takes in a start and a sync, which {} bounds; after a partition, TCP and the election also back off for about as long as it lasted",
                        window("initLimit", limits.init())
                    ),
                })
            });
            worst(rejoins).ok_or(Lack::Fault(
                "healed fault that had put a node out of service",
            ))
        }
        Objective::ExpiredSessions => {
            let sessions = &metrics.sessions;
            let granted = words::millis(sessions.timeout_ms.ok_or(Lack::Clients)?.into());
            let governor = match sessions.expired_in_apps.first() {
                Some(lost) => format!(
                    "App {} lost a session of {}: what it asked for",
                    lost.app,
                    words::millis(lost.timeout_ms.into())
                ),
                None => format!(
                    "The servers granted sessions of {granted}: the clients' session-timeout"
                ),
            };
            let fault = (sessions.first_expired_after).and_then(|id| metrics.fault(id));
            Ok(Figure {
                value: sessions.expired as f64,
                doubt: (sessions.undecided > 0).then(|| {
                    let undecided = words::count(sessions.undecided, "session");
                    format!("the clients stopped before they learnt the fate of {undecided}")
                }),
                at_ms: fault.map(|fault| fault.started_ms),
                occasion: fault.map(after).unwrap_or_default(),
                governor: format!("{governor}, within minSessionTimeout and maxSessionTimeout"),
            })
        }
        Objective::NeedlessElections => {
            let count =
                (metrics.needless_elections()).ok_or(Lack::Fault("passing fault on a server"))?;
            let mut passing = metrics.faults.iter().filter(|fault| fault.passing);
            let fault = passing.find(|fault| fault.elections.new_epochs > 0);
            Ok(Figure {
                value: count as f64,
                doubt: None,
                at_ms: fault.map(|fault| fault.started_ms),
                occasion: fault.map(after).unwrap_or_default(),
                governor: format!("A leader is given up after a silence of {sync_window}"),
            })
        }
        Objective::AppOutage => {
            let figures = metrics.app_outages.iter().map(|outage| {
                let fault = outage.after.and_then(|id| metrics.fault(id));
                Figure {
                    value: outage.duration_ms,
                    doubt: unended(outage.at_least),
                    at_ms: Some(outage.started_ms),
                    occasion: format!(
                        " in `{}`{}",
                        outage.application,
                        fault.map(after).unwrap_or_default()
                    ),
                    governor:
                        "Where a copy must be replaced, it takes in that copy's session timeout"
                            .into(),
                }
            });
            worst(figures).ok_or(Lack::Progress)
        }
        Objective::WriteLatency => Ok(Figure {
            value: metrics.write_latency.ok_or(Lack::Clients)?.p99_ms,
            occasion: " at the 99th percentile".into(),
            governor: "No timeout governs it: a write waits for a quorum's round trip and fsync"
                .into(),
            ..Figure::default()
        }),
    }
}

fn unended(at_least: bool) -> Option<String> {
    at_least.then(|| "the run did not see its end".into())
}

/// One that was not seen whole could have been the worst.
fn worst(figures: impl Iterator<Item = Figure>) -> Option<Figure> {
    figures.reduce(|a, b| Figure {
        doubt: a.doubt.clone().or(b.doubt.clone()),
        ..if b.value > a.value { b } else { a }
    })
}

fn governor(outage: &Outage, metrics: &Metrics, sync_window: &str) -> String {
    let mut listed = metrics.outages.iter();
    let until_heal = listed.any(|it| it.ended_by_heal && it.outage == *outage);
    let Some(anatomy) = &outage.anatomy else {
        return format!("The leader stayed, as it does through a silence of up to {sync_window}");
    };
    if until_heal {
        return "No leader could take writes until the heal, so no timeout governs it".into();
    }
    let parts = anatomy.parts().into_iter();
    let longest = parts.max_by(|a, b| a.1.duration_ms.total_cmp(&b.1.duration_ms));
    let (name, part) = longest.expect("an anatomy has parts");
    let most = format!("Of that, {name} took {}", words::millis(part.duration_ms));
    match part.governor() {
        Some(governor) => format!("{most}, governed by {governor}"),
        None => format!("{most}, which no timeout of the servers governs"),
    }
}

pub(crate) fn check(attainments: &[Attainment]) -> Option<Judgement> {
    let with = |verdict| attainments.iter().filter(move |it| it.verdict == verdict);
    let texts = |verdict| with(verdict).map(|it| it.text.as_str());
    let worst = attainments.iter().map(|it| it.verdict).max()?;
    Some(match worst {
        Some(Verdict::Invalid) => {
            let witnesses = with(worst).map(|miss| Witness {
                kind: miss.objective.to_string(),
                text: format!("{}.", miss.text),
                at: miss.at,
                ..Witness::default()
            });
            let missed = with(worst).map(|miss| miss.objective).join(", ");
            Judgement::Invalid(format!("missed {missed}"), witnesses.collect())
        }
        Some(Verdict::Valid) => Judgement::Valid(texts(worst).chain(texts(None)).join("; ")),
        Some(Verdict::Unknown) | None => Judgement::Unknown(texts(worst).join("; ")),
    })
}

#[cfg(test)]
mod tests;
