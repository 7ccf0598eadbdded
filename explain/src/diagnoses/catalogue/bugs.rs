//! Which known bugs leave the lines of a diagnosis, and which release fixes them.

use itertools::Itertools;
use serde::Deserialize;

use super::CATALOGUE;
use crate::diagnoses::Diagnosis;

/// Such as `[3, 9, 4]`.
pub(crate) type Release = [u8; 3];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Bug {
    name: String,
    what: String,
    pub(super) kinds: Vec<String>,
    #[serde(default)]
    shown_by: String,
    #[serde(default)]
    since: Release,
    #[serde(default)]
    fixed: Vec<Release>,
}

impl Bug {
    fn is_in(&self, release: Release) -> bool {
        let on_its_line = self.fixed.iter().find(|fix| fix[..2] == release[..2]);
        let fix = on_its_line.or(self.fixed.last());
        self.since <= release && fix.is_none_or(|fix| release < *fix)
    }

    fn sentence(&self, release: Option<Release>) -> String {
        let name = |release: &Release| release.iter().join(".");
        let next_fix = release.zip(self.fixed.iter().find(|fix| Some(**fix) > release));
        let fix = match next_fix {
            Some((release, fix)) => format!(
                "This node runs {}, and {} has the fix.",
                name(&release),
                name(fix)
            ),
            None if self.fixed.is_empty() => "No release fixes it yet.".to_owned(),
            None => format!(
                "It is fixed in {}.",
                self.fixed.iter().map(name).join(" and ")
            ),
        };
        format!("{} can leave such lines: {}. {fix}", self.name, self.what)
    }
}

/// A sentence for each.
pub(crate) fn bugs_behind(diagnosis: &Diagnosis, release: Option<Release>) -> Vec<String> {
    let fits = |bug: &&Bug| {
        bug.kinds.iter().any(|kind| kind == diagnosis.kind.name())
            && (diagnosis.quotes.iter()).any(|quote| quote.text.contains(&bug.shown_by))
            && release.is_none_or(|release| bug.is_in(release))
    };
    let bugs = CATALOGUE.bug.iter().filter(fits);
    bugs.map(|bug| bug.sentence(release)).collect()
}
