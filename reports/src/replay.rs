//! The page of `replay` and `shrink`.

use askama::Template;
use zoobreak_summaries::replay::Replay;

#[derive(Template)]
#[template(path = "replay.html")]
struct Page<'a> {
    results: &'a Replay,
}

pub fn report(results: &Replay) -> String {
    Page { results }.to_string()
}
