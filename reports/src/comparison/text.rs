//! A comparison on the terminal.

use itertools::{Itertools, chain};
use zoobreak_summaries::comparison::{Comparison, Metric};

/// So many columns fit side by side.
const VARIANTS_PER_TABLE: usize = 3;

pub fn text(results: &Comparison) -> String {
    if results.runs.is_empty() {
        return results
            .caveats
            .iter()
            .fold("No run was done.".into(), |text, it| text + "\nNote: " + it);
    }
    let mut lines = Vec::new();
    for variants in &(0..results.variants.len()).chunks(VARIANTS_PER_TABLE) {
        lines.extend(table(results, &variants.collect_vec()));
        lines.push(String::new());
    }
    lines.push(
        "Means of the runs, with 95% intervals. A * marks a figure that is worse than another\nvariant's by more than chance explains.\n"
            .into(),
    );

    let advice = &results.advice;
    lines.push(advice.headline.clone());
    if !advice.diff.is_empty() {
        lines.push(format!("\n    {}\n", advice.diff.join("\n    ")));
    }
    lines.extend(advice.rollout.steps.iter().map(|step| format!("  {step}")));
    lines.extend(advice.gains.iter().map(|gain| format!("  Gains  {gain}")));
    lines.extend(advice.costs.iter().map(|cost| format!("  Costs  {cost}")));
    if advice.variant.is_some() && advice.costs.is_empty() {
        lines.push("  Costs  nothing that this scenario measures".into());
    }
    lines.extend(
        results
            .reservations()
            .iter()
            .map(|line| format!("  {line}")),
    );
    lines.push(String::new());
    for caveat in &results.caveats {
        lines.push(format!("Note: {caveat}"));
    }
    let complaints = results.runs.iter().filter_map(|run| {
        let why = run.complaint.as_ref()?;
        Some(format!("  {} is {}: {why}", run.folder, run.verdict))
    });
    lines.extend(complaints.take(5));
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
        let mut text = metric.mean(estimate);
        if let Some(interval) = metric.interval(estimate) {
            text += &format!(" ({interval})");
        }
        if results.beaten_by(variant, metric).is_some() {
            text += " *";
        }
        text
    };
    let label = |&variant: &usize| results.variants[variant].label.clone();
    let mut rows = vec![chain([String::new()], variants.iter().map(label)).collect_vec()];
    for metric in &results.metrics {
        let label = format!(
            "{}{}",
            if results.is_indented(metric) {
                "  "
            } else {
                ""
            },
            metric.label
        );
        let cells = variants.iter().map(|&variant| cell(metric, variant));
        rows.push(chain([label], cells).collect());
    }
    let pad = |(column, cell): (usize, &String)| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        format!("{cell:0$}", widths.max().unwrap_or(0).min(200))
    };
    let line = |row: &Vec<String>| {
        let padded = row.iter().enumerate().map(pad).join("  ");
        padded.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
