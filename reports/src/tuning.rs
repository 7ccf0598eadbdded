//! The results of `tune`, as a page and as text.

use askama::Template;
use itertools::Itertools;
use zoobreak_history::words;
use zoobreak_summaries::tuning::Tuning;

#[derive(Template)]
#[template(path = "tuning.html")]
struct Page<'a> {
    results: &'a Tuning,
}

pub fn report(results: &Tuning) -> String {
    Page { results }.to_string()
}

pub fn text(results: &Tuning) -> String {
    let blocks = [
        results.headline.clone(),
        results
            .diff
            .iter()
            .map(|line| format!("    {line}"))
            .join("\n"),
        results.rollout.steps.join("\n"),
        results.remarks.join("\n"),
        results
            .caveats
            .iter()
            .map(|caveat| format!("Note: {caveat}"))
            .join("\n"),
    ];
    blocks.iter().filter(|block| !block.is_empty()).join("\n\n")
}
