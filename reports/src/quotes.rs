//! Log lines, each with where it is.

use askama::Template;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use zoobreak_checkers::diagnoses::Quote;

#[derive(Template)]
#[template(path = "quotes.html")]
pub(crate) struct Quotes<'a> {
    quotes: &'a [Quote],
    /// The files are beside the page, as in a run folder.
    linked: bool,
}

impl<'a> Quotes<'a> {
    pub(crate) fn new(quotes: &'a [Quote], linked: bool) -> Self {
        Self { quotes, linked }
    }
}

/// A link to this scrolls to the line in browsers that know text fragments.
fn fragment(quote: &Quote) -> String {
    let line = quote.text.lines().next().unwrap_or_default();
    format!(":~:text={}", utf8_percent_encode(line, NON_ALPHANUMERIC))
}
