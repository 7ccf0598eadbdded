//! A comparison as CSV.

use itertools::Itertools;
use zoobreak_summaries::comparison::Comparison;

/// A row for each variant and metric.
pub fn variants_csv(results: &Comparison) -> Vec<u8> {
    let own = [
        "metric",
        "runs",
        "mean",
        "low",
        "high",
        "at_least",
        "measurably_worse",
    ]
    .map(String::from);
    let variants = results.variants.iter().enumerate();
    let rows = variants.cartesian_product(&results.metrics);
    let rows = rows.filter_map(|((index, variant), metric)| {
        let estimate = variant.metrics.get(&metric.key)?;
        let cells = vec![
            metric.key.clone(),
            estimate.runs.to_string(),
            number(Some(estimate.mean)),
            number(estimate.low),
            number(estimate.high),
            estimate.at_least.to_string(),
            results.beaten_by(index, metric).is_some().to_string(),
        ];
        Some((index, cells))
    });
    table(results, own.into(), rows)
}

/// A row for each run. `at_least` lists the metrics whose values are lower bounds.
pub fn runs_csv(results: &Comparison) -> Vec<u8> {
    let keys = || results.metrics.iter().map(|metric| metric.key.clone());
    let own = ["run", "seed", "verdict", "overloaded", "at_least"].map(String::from);
    let rows = results.runs.iter().map(|run| {
        let bounds =
            keys().filter(|key| run.samples.get(key).is_some_and(|sample| sample.at_least));
        let cells = [
            run.folder.clone(),
            run.seed.to_string(),
            run.verdict.to_string(),
            run.overloaded.to_string(),
            bounds.collect::<Vec<_>>().join(" "),
        ];
        let values = keys().map(|key| number(run.samples.get(&key).map(|sample| sample.value)));
        (run.variant, cells.into_iter().chain(values).collect())
    });
    table(results, own.into_iter().chain(keys()).collect(), rows)
}

fn number(value: Option<f64>) -> String {
    value
        .map(|value| ((value * 1e4).round() / 1e4).to_string())
        .unwrap_or_default()
}

/// Each row begins with its variant's values.
fn table(
    results: &Comparison,
    headings: Vec<String>,
    rows: impl Iterator<Item = (usize, Vec<String>)>,
) -> Vec<u8> {
    let axes = results.axes.iter().map(|axis| axis.key.clone());
    let rows =
        rows.map(|(variant, cells)| [results.variants[variant].values.clone(), cells].concat());
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [axes.chain(headings).collect()].into_iter().chain(rows) {
        writer
            .write_record(row.into_iter().map(inert))
            .expect("the rows are equally long");
    }
    writer.into_inner().expect("a Vec takes any write")
}

/// A spreadsheet would run a cell that looks like a formula.
fn inert(cell: String) -> String {
    match cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err() {
        true => format!("'{cell}"),
        false => cell,
    }
}
