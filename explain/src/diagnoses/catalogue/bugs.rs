//! Which known bugs leave the lines of a diagnosis.

use zoobreak_bugs::{KNOWN_BUGS, KnownBug, Trace};
use zoobreak_formats::Release;

use crate::diagnoses::Diagnosis;

/// A sentence for each.
pub(crate) fn bugs_behind(diagnosis: &Diagnosis, release: Option<Release>) -> Vec<String> {
    let is_left = |trace: &Trace| {
        trace.diagnosis == diagnosis.kind.name()
            && (diagnosis.quotes.iter()).any(|quote| quote.text.contains(&trace.quoting))
    };
    let fits = |bug: &&KnownBug| {
        bug.traces.iter().any(is_left) && release.is_none_or(|release| bug.is_in(release))
    };
    KNOWN_BUGS
        .iter()
        .filter(fits)
        .map(|bug| bug.hint(release))
        .collect()
}
