//! Which variant to recommend, and what it costs.

use itertools::Itertools;
use zoobreak_reports::comparison::{Advice, Axis, Difference, Metric, Unit, Variant};

/// Metric by metric, the variants that are measurably worse than another drop out. Of those that
/// are left, the one with the best means is recommended, on the axes that made a difference.
pub(super) fn advise(
    axes: &[Axis],
    metrics: &[Metric],
    variants: &[Variant],
    differences: &[Difference],
) -> Advice {
    let deciding = metrics.iter().filter(|metric| !metric.is_part);
    let on = |metric: &Metric| {
        differences
            .iter()
            .filter(|found| found.metric == metric.key)
            .collect_vec()
    };
    let mut best = (0..variants.len()).collect_vec();
    for metric in deciding.clone() {
        let mut defeats = on(metric);
        defeats.retain(|found| best.contains(&found.better));
        best.retain(|variant| defeats.iter().all(|found| found.worse != *variant));
    }
    if best.len() == variants.len() {
        let headline = match differences {
            [] => "There is no measurable difference between the variants.",
            _ => "There is no measurable difference that clients would notice.",
        };
        let indifferent = axes.iter().map(|axis| axis.key.clone()).collect();
        return Advice {
            headline: headline.into(),
            indifferent,
            ..Advice::default()
        };
    }

    let badness = |variant: usize| {
        let telling = deciding.clone().filter(|metric| !on(metric).is_empty());
        telling.map(
            move |metric| match variants[variant].metrics.get(&metric.key) {
                Some(estimate) if metric.unit == Unit::Share => -estimate.mean,
                Some(estimate) if !estimate.at_least => estimate.mean,
                _ => f64::INFINITY,
            },
        )
    };
    best.sort_by(|a, b| {
        badness(*a)
            .partial_cmp(badness(*b))
            .expect("means are numbers")
    });

    let (pick, mut advice) = (best[0], Advice::default());
    let mut chosen = Vec::new();
    for (index, (axis, value)) in axes.iter().zip(&variants[pick].values).enumerate() {
        let is_neighbour = |other: &usize| {
            let pairs = std::iter::zip(&variants[*other].values, &variants[pick].values);
            let mut differing = pairs.positions(|(theirs, ours)| theirs != ours);
            differing.all(|axis| axis == index)
        };
        if best.iter().copied().filter(is_neighbour).count() == axis.values.len() {
            advice.indifferent.push(axis.key.clone());
            continue;
        }
        chosen.push(format!("{}={value}", axis.key));
        match &axis.option {
            None => advice.zoo_cfg.push(format!("{}={value}", axis.key)),
            Some(option) => {
                let value = shlex::try_quote(value).unwrap_or_default();
                advice.options.push(format!("{option}{value}"));
            }
        }
    }
    for metric in deciding {
        let mean = |variant: &usize| variants[*variant].metrics[&metric.key].mean;
        let against = |others: Vec<usize>| {
            // Of equals `min_by` takes the first.
            let distance = |other: &usize| (mean(other) - mean(&pick)).abs();
            let other = others
                .into_iter()
                .min_by(|a, b| distance(b).total_cmp(&distance(a)))?;
            let [ours, theirs] =
                [pick, other].map(|variant| metric.mean(&variants[variant].metrics[&metric.key]));
            Some(format!(
                "{}: {ours}, against {theirs} with {}",
                metric.label, variants[other].label
            ))
        };
        let (mut beaten, mut beating) = (Vec::new(), Vec::new());
        for found in on(metric) {
            beaten.extend((found.better == pick).then_some(found.worse));
            beating.extend((found.worse == pick).then_some(found.better));
        }
        advice.gains.extend(against(beaten));
        advice.costs.extend(against(beating));
    }
    let named = if chosen.is_empty() {
        variants[pick].label.clone()
    } else {
        chosen.join(" ")
    };
    Advice {
        headline: format!("Recommended: {named}"),
        variant: Some(pick),
        as_good: best[1..].to_vec(),
        ..advice
    }
}
