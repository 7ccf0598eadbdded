//! The page of `replay` and `shrink`.

use askama::Template;
use zoobreak_summaries::replay::{Replay, ReplayedRun};

#[derive(Template)]
#[template(path = "replay.html")]
struct Page<'a> {
    results: &'a Replay,
}

impl Page<'_> {
    fn tables(&self) -> Vec<(String, &[ReplayedRun])> {
        let own = &self.results.runs[..];
        match &self.results.against {
            None => vec![("Runs".into(), own)],
            Some(other) => vec![
                (format!("Runs on {}", self.results.version), own),
                (format!("Runs on {}", other.version), &other.runs),
            ],
        }
    }
}

pub fn report(results: &Replay) -> String {
    Page { results }.to_string()
}
