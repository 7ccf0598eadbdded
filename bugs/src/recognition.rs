//! Telling which known bug a finding is.
//!
//! The run decides which bugs it can be. The release only chooses among those.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Deserialize;
use zoobreak_checkers::{Finds, Recognition, Results, RunFinding};
use zoobreak_formats::Release;
use zoobreak_history::{Event, History, Micros, RunInfo};

use crate::{KNOWN_BUGS, KnownBug};

/// What a finding and its run have, if it is a certain bug.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Signs {
    /// With its detail after a slash, if it has one.
    cause: String,
    /// How the signature begins.
    #[serde(default)]
    signature: String,
    /// Words of the witness.
    #[serde(default)]
    witness: String,
    /// Words in some node's log.
    logged: Option<String>,
    /// Words in the description of an earlier fault.
    after: Option<String>,
}

struct Run<'r> {
    info: &'r RunInfo,
    history: &'r History,
    has_logged: &'r dyn Fn(&str) -> bool,
}

/// Fills in each finding's `recognition`.
pub fn recognise(
    results: &mut Results,
    (info, history): (&RunInfo, &History),
    has_logged: &dyn Fn(&str) -> bool,
) {
    let run = Run {
        info,
        history,
        has_logged,
    };
    let releases = Vec::from_iter(results.version.split(", ").filter_map(Release::of_version));
    // What ZooKeeper does not promise to survive is no bug of it.
    let is_excused = !results.outside_model.is_empty() || !results.allowed_by.is_empty();
    let can_be_known = !releases.is_empty() && info.defect.is_none();
    for finding in &mut results.findings {
        if !is_excused && Finds::of(&finding.check) != Finds::Miss {
            let fitting = KNOWN_BUGS
                .iter()
                .filter(|bug| can_be_known && run.fits(bug, finding));
            finding.recognition = describe(&fitting.collect_vec(), &releases, &finding.cause);
        }
    }
    results.bug = (results.findings.first()).and_then(|it| it.recognition.bug.clone());
}

impl Signs {
    pub(crate) fn slug(&self) -> &str {
        self.cause.split('/').next().unwrap_or_default()
    }
}

impl Run<'_> {
    fn fits(&self, bug: &KnownBug, finding: &RunFinding) -> bool {
        let value = |key| self.info.settings.zoo_cfg.get(key).map(String::as_str);
        let is_on = |key| !matches!(value(key), None | Some("false" | "0"));
        bug.setting.as_ref().is_none_or(is_on) && bug.signs.iter().any(|it| self.has(it, finding))
    }

    fn has(&self, signs: &Signs, finding: &RunFinding) -> bool {
        let until = finding.witness.at.unwrap_or(Micros::MAX);
        let entries = self.history.entries.iter();
        let earlier = || {
            entries
                .clone()
                .take_while(|it| it.at <= until)
                .map(|it| &it.event)
        };
        let has_struck = |words: &String| {
            earlier().any(
                |event| matches!(event, Event::FaultStarted(it) if it.description.contains(words)),
            )
        };
        signs.slug() == finding.cause
            && signs.cause.split_once('/').map(|(_, it)| it) == finding.detail.as_deref()
            && finding.signature.starts_with(&signs.signature)
            && finding.witness.text.contains(&signs.witness)
            && signs.after.as_ref().is_none_or(has_struck)
            && signs.logged.as_deref().is_none_or(self.has_logged)
    }
}

fn describe(fitting: &[&KnownBug], releases: &[Release], cause: &str) -> Recognition {
    let release_with = |bug: &KnownBug| releases.iter().copied().find(|it| bug.is_in(*it));
    let (mut here, mut elsewhere): (Vec<&KnownBug>, Vec<_>) =
        fitting.iter().partition(|bug| release_with(bug).is_some());
    // An older bug is in the way of one that its fix laid bare.
    here.sort_by_key(|bug| (bug.fixed.is_empty(), bug.fixed.last()));
    elsewhere.sort_by_key(|bug| Reverse(bug.fixed.last()));
    let [bug, alike @ ..] = &(if here.is_empty() { elsewhere } else { here })[..] else {
        return Recognition {
            about_bug: vec!["This is not a known bug.".into()],
            ..Recognition::default()
        };
    };
    let verb = match cause {
        RunFinding::NO_CAUSE => "By its effects alone, this looks like",
        _ => "This is",
    };
    let ticket = bug.ticket.as_deref().unwrap_or("no ticket was found");
    let mut what = format!(
        "{verb} the known bug {} ({ticket}): {}.",
        bug.scenario,
        bug.summary()
    );
    if !alike.is_empty() {
        let names = alike.iter().map(|it| &it.scenario).join(" or ");
        what += &format!(" This run does not tell it from {names}.");
    }
    Recognition {
        bug: Some(bug.scenario.clone()),
        ticket: bug.ticket.clone(),
        fixed_in: bug.fixed.iter().map(Release::to_string).collect(),
        known_here: release_with(bug).is_some(),
        about_bug: vec![what, remedy(bug, release_with(bug).unwrap_or(releases[0]))],
    }
}

fn remedy(bug: &KnownBug, release: Release) -> String {
    let fixed = bug.fixed.iter().join(" and ");
    match (bug.next_fix(release), &bug.advice) {
        _ if crate::has_reached(release, &bug.fixed) => format!(
            "It is fixed in this release, since {fixed}. So the fix has been undone, or a new bug takes the same course: report it."
        ),
        _ if !bug.is_in(release) => format!(
            "{release} was not known to have it. It may be older than was thought, or another bug may take the same course."
        ),
        (Some(fix), _) => format!("It is fixed in {fixed}: upgrade to {fix}."),
        (None, advice) => format!(
            "No release fixes it yet. What to do, with the steps in docs/known-bugs.md: {}.",
            advice.as_deref().unwrap_or_default()
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(release: &str, names: &[&str]) -> Recognition {
        let bugs = names.iter().map(|it| KnownBug::named(it).unwrap());
        describe(
            &bugs.collect_vec(),
            &[release.parse().unwrap()],
            "epoch-before-diff",
        )
    }

    #[test]
    fn the_release_only_chooses_among_the_bugs_that_fit() {
        let both = ["zk-4643", "zk-3911"];
        assert_eq!(on("3.8.4", &[]).label().unwrap(), "not a known bug");
        assert_eq!(on("3.8.4", &both).label().unwrap(), "zk-4643");
        assert!(on("3.8.4", &both).about_bug[1].contains("upgrade to 3.8.5"));
        assert!(on("3.9.6", &["zk-4837"]).about_bug[0].contains("): TRUNC does not"));
        assert!(on("3.6.2", &both).about_bug[0].ends_with("does not tell it from zk-4643."));
    }

    #[test]
    fn a_bug_that_the_release_has_fixed_is_named_and_is_not_known_here() {
        let back = on("3.9.6", &["zk-3911", "zk-4643"]);
        assert_eq!(
            (back.bug.unwrap().as_str(), back.known_here),
            ("zk-4643", false)
        );
        assert!(back.about_bug[1].starts_with("It is fixed in this release"));
        assert!(on("3.9.2", &["zk-4925"]).about_bug[1].contains("was not known to have it"));
    }
}
