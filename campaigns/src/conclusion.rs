//! From a run's history to its results and its report.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result};
use zoobreak_checkers::{Deed, Results, Verdict, Witness, check_run};
use zoobreak_explain::diagnoses::{Explanation, Quote};
use zoobreak_explain::folders::Findings;
use zoobreak_explain::logs::{NodeLogs, Reading, Request};
use zoobreak_faults::FaultKind;
use zoobreak_history::{Doubt, Event, History, Micros, NodeId, RunFolder, RunInfo};
use zoobreak_reports::{Surroundings, digest, explanation_report, run_report};

use crate::CampaignFolder;

const NO_PAGE: &str = "<!doctype html><title>No report</title>\
    <p>zoobreak crashed while it drew this report, which is its own bug. See results.json.";

pub(crate) struct Checked {
    pub folder: RunFolder,
    pub info: RunInfo,
    pub history: History,
    pub results: Results,
    pub is_in_campaign: bool,
    /// Of the logs that were fetched from a cluster that already runs.
    pub reading: Option<Reading>,
}

/// The checks' results, with what the nodes' logs and the known bugs add to them.
pub fn check(folder: &RunFolder, info: &RunInfo, history: &History) -> Results {
    let mut results = check_run(info, history);
    results.exceptions = zoobreak_explain::logs::exceptions(folder, info);
    let logs = NodeLogs::new(folder, info, history);
    zoobreak_bugs::recognise(&mut results, (info, history), &|words| logs.contain(words));
    results
}

/// Writes `results.json`, `report.html`, `summary.md`, `junit.xml`, and each finding's text.
pub fn conclude(folder: &RunFolder) -> Result<Results> {
    let checked = Checked::read(folder)?;
    folder.write_results(&checked.results)?;
    checked.write_report()?;
    let (info, results) = (&checked.info, &checked.results);
    for number in 1..=results.findings.len() {
        checked.write_up(number)?;
    }
    let digests = [
        ("summary.md", digest::markdown(info, results)),
        ("junit.xml", digest::junit(info, results)),
    ];
    let logs = checked
        .reading
        .iter()
        .map(|it| ("logs.html", logs_page(it, None)));
    for (name, text) in digests.into_iter().chain(logs) {
        let path = folder.root().join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(checked.results)
}

/// The page of `explain`.
pub fn logs_page(reading: &Reading, folders: Option<&Findings>) -> String {
    explanation_report(
        &reading.explanation,
        &reading.files,
        &reading.warnings(),
        folders,
    )
}

/// Removes the nodes' files of a run that began with `data`, unless they are a violation's evidence.
pub fn shed_data(folder: &RunFolder, info: &RunInfo, results: &Results) -> Result<()> {
    if !info.settings.has_data() || results.safety() == Verdict::Invalid {
        return Ok(());
    }
    crate::pool::remove_data(folder, info)
}

/// A report that panics costs its page, and neither a verdict nor the rest of a campaign.
pub(crate) fn page(draw: impl FnOnce() -> String) -> String {
    catch_unwind(AssertUnwindSafe(draw)).unwrap_or_else(|_| NO_PAGE.into())
}

impl Checked {
    /// Writes nothing.
    pub(crate) fn read(folder: &RunFolder) -> Result<Self> {
        let (info, history) = (folder.read_info()?, folder.read_history()?);
        let results = check(folder, &info, &history);
        let fetched = || Request {
            paths: vec![folder.root().join("nodes")],
            ..Request::default()
        };
        Ok(Self {
            reading: (!info.control().starts_nodes)
                .then(fetched)
                .and_then(|logs| zoobreak_explain::logs::explain(&logs).ok()),
            folder: folder.clone(),
            info,
            history,
            results,
            is_in_campaign: CampaignFolder::has_run(folder.root()),
        })
    }

    pub(crate) fn write_report(&self) -> Result<()> {
        let path = self.folder.report_path();
        let report = page(|| run_report(self, &self.info, &self.history, &self.results));
        fs::write(&path, report).with_context(|| format!("cannot write {}", path.display()))
    }

    fn logs(&self) -> NodeLogs<'_> {
        NodeLogs::new(&self.folder, &self.info, &self.history)
    }

    pub(crate) fn has_doubt(&self) -> bool {
        (self.history.entries.iter()).any(|entry| matches!(entry.event, Event::Doubt(_)))
    }

    pub(crate) fn was_interrupted(&self) -> bool {
        let mut entries = self.history.entries.iter().rev();
        entries.any(|entry| entry.event == Event::Doubt(Doubt::Interrupted))
    }

    /// Why it is not valid, in a line.
    pub(crate) fn complaint(&self) -> Option<String> {
        // `evidence` comes last, and its doubt is the cause of the others'.
        let checks = self.results.checks.iter().rev();
        let mut worst = checks.filter(|check| check.verdict == self.results.verdict);
        let check = match self.results.verdict {
            Verdict::Valid => None,
            Verdict::Unknown => worst.next(),
            Verdict::Invalid => worst.next_back(),
        }?;
        Some(format!("{}: {}", check.name, check.summary))
    }
}

impl Surroundings for Checked {
    fn excerpts(&self, witness: &Witness) -> Vec<Quote> {
        match self.info.control().shares_clock {
            true => self.logs().excerpts(witness),
            false => Vec::new(),
        }
    }

    fn line_of(&self, node: NodeId, deed: Deed, at: Micros) -> Option<u64> {
        let has_false_clock = self.history.faults().iter().any(|span| {
            span.fault.nodes.contains(&node)
                && FaultKind::named(&span.fault.kind).is_some_and(FaultKind::needs_fake_clock)
        });
        self.logs()
            .line_of(node, deed, at)
            .filter(|_| !has_false_clock && self.info.control().shares_clock)
    }

    fn lines(&self, node: NodeId, numbers: &BTreeSet<u64>) -> BTreeMap<u64, String> {
        self.logs().lines(node, numbers)
    }

    fn explanation(&self) -> Option<&Explanation> {
        self.reading.as_ref().map(|reading| &reading.explanation)
    }

    fn is_in_campaign(&self) -> bool {
        self.is_in_campaign
    }
}
