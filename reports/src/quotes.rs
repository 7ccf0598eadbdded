//! Log lines, each with where it is.

use askama::Template;
use zoobreak_explain::diagnoses::Quote;

#[derive(Template)]
#[template(path = "quotes.html")]
pub(crate) struct Quotes<'a> {
    quotes: &'a [Quote],
    /// The page has the lines around them too.
    linked: bool,
}

impl<'a> Quotes<'a> {
    pub(crate) fn new(quotes: &'a [Quote], linked: bool) -> Self {
        Self { quotes, linked }
    }
}
