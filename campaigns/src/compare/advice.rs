//! Which variant to recommend, and what it costs.

use itertools::Itertools;
use zoobreak_checkers::elections::words;
use zoobreak_formats::timeouts::{self, INIT, SYNC, TICK};
use zoobreak_reports::comparison::{
    Advice, Difference, FAILOVER, Metric, NEEDLESS_ELECTIONS, Unit, Variant,
};

use super::{Plan, Present};

/// With fewer runs of a variant, even a large difference may not be measurable.
const ENOUGH_RUNS: usize = 4;

/// The choice, what it asks of the user's zoo.cfg, and what it rests on.
pub(super) fn advise(
    plan: &Plan,
    present: Option<&Present>,
    metrics: &[Metric],
    variants: &[Variant],
    differences: &[Difference],
) -> Advice {
    let edits = |variant| present.map_or(usize::MAX, |present| present.edits(variant).len());
    let varies_only_settings = plan.axes.iter().all(|axis| axis.option.is_none());
    let unchanged =
        (0..variants.len()).find(|&variant| varies_only_settings && edits(variant) == 0);
    let runs = variants
        .iter()
        .map(|variant| variant.runs)
        .min()
        .unwrap_or(0);
    let mut advice = choose(plan, metrics, variants, differences, unchanged, edits);
    advice.too_few_runs = runs < ENOUGH_RUNS;
    match (advice.variant, present) {
        (None, _) if advice.too_few_runs => {
            advice.headline = "There are too few runs to tell the variants apart.".into();
        }
        (None, _) if unchanged.is_some() => advice.headline += " Keep your present settings.",
        (None, _) => {}
        (Some(pick), Some(present)) => against_the_file(&mut advice, present, pick, unchanged),
        (Some(pick), None) => in_seconds(&mut advice, plan, pick),
    }
    if let Some(present) = present.filter(|_| varies_only_settings && unchanged.is_none()) {
        advice.remarks.push(format!(
            "No variant is {} as it stands, so your present settings may be better than all of these.",
            present.file
        ));
    }
    for (key, remark) in [
        (
            FAILOVER,
            "failover time, since no run had a lasting failure. A longer syncLimit × tickTime makes it longer",
        ),
        (
            NEEDLESS_ELECTIONS,
            "needless elections, since no run had a passing fault. A shorter syncLimit × tickTime makes more of them",
        ),
    ] {
        if !metrics.is_empty() && metrics.iter().all(|metric| metric.key != key) {
            advice.remarks.push(format!("Not measured: {remark}."));
        }
    }
    let bound = if variants.iter().all(|variant| variant.runs == runs) {
        ""
    } else {
        "at least "
    };
    let runs = words::count(runs, "run");
    advice
        .remarks
        .push(format!("This rests on {bound}{runs} of each variant."));
    advice
}

/// Every line that must change, also those that were set for all variants or made no difference.
fn against_the_file(advice: &mut Advice, present: &Present, pick: usize, unchanged: Option<usize>) {
    let edits = present.edits(pick).into_iter();
    advice.zoo_cfg = edits.map(|(key, value)| format!("{key}={value}")).collect();
    advice.diff = present.diff(pick);
    if unchanged == Some(pick) {
        advice.headline = "Your present settings are already the best of these.".into();
    } else if !advice.diff.is_empty() {
        let options = advice
            .options
            .iter()
            .map(|option| format!("{option}, and "))
            .join("");
        advice.headline = format!("Recommended: {options}this change to {}", present.file);
    }
}

/// Without the user's file there is no diff, and a number of ticks means nothing by itself.
fn in_seconds(advice: &mut Advice, plan: &Plan, pick: usize) {
    let is_chosen = |key: &str| {
        advice
            .zoo_cfg
            .iter()
            .any(|line| line.starts_with(&format!("{key}=")))
    };
    if ![TICK, SYNC, INIT].into_iter().any(is_chosen) {
        return;
    }
    let settings = plan.variants[pick].spec.settings();
    if let Some(tick) = settings.get(TICK).filter(|_| !is_chosen(TICK)) {
        advice.headline += &format!(" at {TICK}={tick}");
        advice.zoo_cfg.insert(0, format!("{TICK}={tick}"));
    }
    advice.remarks.push(format!(
        "That is {}. Carry over the seconds and not the numbers, or give --zoo-cfg to get a diff against your file.",
        [SYNC, INIT].iter().filter_map(|key| timeouts::describe(&settings, key)).join(" and ")
    ));
}

/// Metric by metric, the variants that are measurably worse than another drop out. Of those that
/// are left, the `unchanged` one is chosen, or else the one with the best means. On the axes that
/// made no difference, it needs the fewest `edits`.
fn choose(
    plan: &Plan,
    metrics: &[Metric],
    variants: &[Variant],
    differences: &[Difference],
    unchanged: Option<usize>,
    edits: impl Fn(usize) -> usize,
) -> Advice {
    let axes = &plan.axes;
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

    let pick = unchanged.filter(|it| best.contains(it)).unwrap_or(best[0]);
    let (mut advice, mut chosen, mut decisive) = (Advice::default(), Vec::new(), Vec::new());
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
        decisive.push(index);
        chosen.push(format!("{}={value}", axis.key));
        match &axis.option {
            None => advice.zoo_cfg.push(format!("{}={value}", axis.key)),
            Some(option) => {
                let value = shlex::try_quote(value).unwrap_or_default();
                advice.options.push(format!("{option}{value}"));
            }
        }
    }
    let agrees = |other: &usize| {
        let (theirs, ours) = (&variants[*other].values, &variants[pick].values);
        decisive.iter().all(|&axis| theirs[axis] == ours[axis])
    };
    let nearest = best
        .iter()
        .copied()
        .filter(agrees)
        .min_by_key(|&it| edits(it));
    let pick = nearest.unwrap_or(pick);
    best.retain(|other| *other != pick);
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
        as_good: best,
        ..advice
    }
}
