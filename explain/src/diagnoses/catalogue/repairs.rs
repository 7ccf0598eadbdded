//! Advice that touches data. It follows a copy, states its precondition, and is withheld where
//! the logs contradict that.

use serde::Deserialize;
use zoobreak_formats::Release;

use super::{CATALOGUE, Rank};
use crate::diagnoses::Diagnosis;
use crate::diagnoses::circumstances::{Circumstances, Need};

const COPY: &str = "Copy the version-2 folders in dataDir and dataLogDir of every node to another \
                    disk, before you change a file or start a node.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Repair {
    name: String,
    /// It is offered only beside a quote with these words.
    #[serde(default)]
    shown_by: String,
    /// The precondition, as the operator can check it.
    only_if: String,
    /// The precondition, as the logs can contradict it.
    needs: Vec<Need>,
    unsafe_on: Option<Releases>,
    steps: String,
    /// What not to do, where it is withheld.
    act: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Releases {
    #[serde(default)]
    from: Release,
    before: Release,
    /// What it does there.
    harm: String,
}

impl Repair {
    fn sentences(&self, diagnosis: &Diagnosis, circumstances: &Circumstances) -> String {
        let Self {
            only_if,
            steps,
            act,
            ..
        } = self;
        let wrong_release = self
            .unsafe_on
            .as_ref()
            .and_then(|Releases { from, before, harm }| {
                let release =
                    (circumstances.releases.iter()).find(|it| (from..before).contains(it))?;
                Some(format!(
                    "these logs are from {release}, and before {before} {harm}"
                ))
            });
        let mut needs = self.needs.iter();
        let objection = wrong_release
            .or_else(|| needs.find_map(|need| circumstances.against(*need, diagnosis)));
        match (objection, &self.unsafe_on) {
            (Some(objection), _) => format!("Do not {act}: {objection}."),
            (None, None) => format!("Only if {only_if}: {steps}"),
            // The release may have changed since it was logged.
            (None, Some(Releases { before, harm, .. })) => format!(
                "Only if the release is {before} or later, and {only_if}: {steps} On an earlier release {harm}."
            ),
        }
    }
}

fn repair(name: &str) -> &'static Repair {
    let found = CATALOGUE.repair.iter().find(|repair| repair.name == name);
    found.expect("a test finds every repair in the catalogue")
}

/// What to try, in order. Nothing, if that would treat a symptom.
pub(in crate::diagnoses) fn advice_on(
    diagnosis: &Diagnosis,
    circumstances: &Circumstances,
) -> Vec<String> {
    let cause = diagnosis.kind.entry();
    if diagnosis.follows.is_some()
        && matches!(cause.rank, Rank::Stall | Rank::Election | Rank::Outage)
    {
        return Vec::new();
    }
    let copy = (cause.copy_first || !cause.repairs.is_empty()).then(|| COPY.to_owned());
    let repairs = (cause.repairs.iter().map(|name| repair(name)))
        .filter(|repair| (diagnosis.quotes.iter()).any(|it| it.text.contains(&repair.shown_by)))
        .map(|repair| repair.sentences(diagnosis, circumstances));
    let node = (diagnosis.node).filter(|node| !circumstances.unnamed.contains(node));
    let node = node.map_or("this node".to_owned(), |node| format!("node {node}"));
    (copy.into_iter().chain(cause.advice.clone()).chain(repairs))
        .map(|text| text.replace("{node}", &node))
        .collect()
}
