//! A comparison on the terminal.

use itertools::Itertools;

use super::{Comparison, Metric};

/// So many columns fit side by side.
const VARIANTS_PER_TABLE: usize = 3;

pub fn text(results: &Comparison) -> String {
    let mut lines = Vec::new();
    for variants in &(0..results.variants.len()).chunks(VARIANTS_PER_TABLE) {
        lines.extend(table(results, &variants.collect_vec()));
        lines.push(String::new());
    }
    lines.push(
        "Means of the runs, with 95% intervals. * is measurably worse than some other variant.\n"
            .into(),
    );

    let advice = &results.advice;
    lines.push(advice.headline.clone());
    if !advice.zoo_cfg.is_empty() {
        lines.push(format!(
            "\n    # zoo.cfg\n    {}\n",
            advice.zoo_cfg.join("\n    ")
        ));
    }
    lines.extend(advice.gains.iter().map(|gain| format!("  Gains  {gain}")));
    lines.extend(advice.costs.iter().map(|cost| format!("  Costs  {cost}")));
    if advice.variant.is_some() {
        if advice.costs.is_empty() {
            lines.push("  Costs  nothing that this scenario measures".into());
        }
        let as_good = advice
            .as_good
            .iter()
            .map(|&variant| &results.variants[variant].label);
        lines.extend(as_good.map(|label| format!("  Not measurably worse: {label}")));
        lines.extend(
            advice
                .indifferent
                .iter()
                .map(|key| format!("  {key} makes no measurable difference.")),
        );
    }
    lines.push(String::new());
    lines.extend(
        results
            .caveats
            .iter()
            .map(|caveat| format!("Note: {caveat}")),
    );
    let complaints = results
        .runs
        .iter()
        .filter_map(|run| Some((run, run.complaint.as_ref()?)));
    lines.extend(
        complaints
            .take(5)
            .map(|(run, why)| format!("  {} is {}: {why}", run.folder, run.verdict)),
    );
    lines.push(format!(
        "Safety checks on {}, {} network: {}",
        results.version, results.network, results.verdict
    ));
    lines.join("\n")
}

fn table(results: &Comparison, variants: &[usize]) -> Vec<String> {
    let cell = |metric: &Metric, variant: usize| {
        let Some(estimate) = results.variants[variant].metrics.get(&metric.key) else {
            return "-".to_owned();
        };
        let interval = metric
            .interval(estimate)
            .map(|interval| format!(" ({interval})"));
        let mark = if results.is_beaten(variant, metric) {
            " *"
        } else {
            ""
        };
        format!(
            "{}{}{mark}",
            metric.mean(estimate),
            interval.unwrap_or_default()
        )
    };
    let labels = variants
        .iter()
        .map(|&variant| results.variants[variant].label.clone());
    let mut rows = vec![[String::new()].into_iter().chain(labels).collect_vec()];
    for metric in &results.metrics {
        let label = format!("{}{}", if metric.is_part { "  " } else { "" }, metric.label);
        rows.push(
            [label]
                .into_iter()
                .chain(variants.iter().map(|&variant| cell(metric, variant)))
                .collect(),
        );
    }
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let line = |row: &Vec<String>| {
        let mut cells = row
            .iter()
            .enumerate()
            .map(|(column, cell)| format!("{cell:0$}", width(column).min(200)));
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
