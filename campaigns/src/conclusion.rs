//! From a run's history to its results and its report.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result};
use zoobreak_checkers::diagnoses::Quote;
use zoobreak_checkers::{Results, Verdict, Witness, check_run};
use zoobreak_faults::{FaultKind, OwnSettings};
use zoobreak_history::{Doubt, Event, History, Micros, NodeId, RunFolder, RunInfo};
use zoobreak_logs::NodeLogs;
use zoobreak_reports::{Surroundings, digest, run_report_in};

use crate::CampaignFolder;

const NO_PAGE: &str = "<!doctype html><title>No report</title>\
    <p>zoobreak crashed while it drew this report, which is its own bug. See results.json.";

pub(crate) struct Checked {
    pub folder: RunFolder,
    pub info: RunInfo,
    pub history: History,
    pub results: Results,
    pub is_in_campaign: bool,
}

/// Writes `results.json`, `report.html`, `summary.md` and `junit.xml`.
pub fn conclude(folder: &RunFolder) -> Result<Results> {
    let checked = Checked::read(folder)?;
    folder.write_results(&checked.results)?;
    checked.write_report()?;
    let (info, results) = (&checked.info, &checked.results);
    for (name, text) in [
        ("summary.md", digest::markdown(info, results)),
        ("junit.xml", digest::junit(info, results)),
    ] {
        let path = folder.root().join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(checked.results)
}

/// Removes the nodes' files of a run that began with `data`, unless they are a violation's evidence.
pub fn shed_data(folder: &RunFolder, info: &RunInfo, results: &Results) -> Result<()> {
    if OwnSettings::of(&info.settings).data_bytes == 0 || results.safety() == Verdict::Invalid {
        return Ok(());
    }
    let mut nodes = info.nodes.iter();
    nodes.try_for_each(|node| crate::pool::remove(&folder.node_dir(node.id).join("data")))
}

/// A report that panics costs its page, and neither a verdict nor the rest of a campaign.
pub(crate) fn page(draw: impl FnOnce() -> String) -> String {
    catch_unwind(AssertUnwindSafe(draw)).unwrap_or_else(|_| NO_PAGE.into())
}

impl Checked {
    /// Writes nothing.
    pub(crate) fn read(folder: &RunFolder) -> Result<Self> {
        let (info, history) = (folder.read_info()?, folder.read_history()?);
        let mut results = check_run(&info, &history);
        results.exceptions = zoobreak_logs::exceptions(folder, &info);
        Ok(Self {
            folder: folder.clone(),
            info,
            history,
            results,
            is_in_campaign: CampaignFolder::has_run(folder.root()),
        })
    }

    pub(crate) fn write_report(&self) -> Result<()> {
        let path = self.folder.report_path();
        let report = page(|| run_report_in(self, &self.info, &self.history, &self.results));
        fs::write(&path, report).with_context(|| format!("cannot write {}", path.display()))
    }

    fn logs(&self) -> NodeLogs<'_> {
        NodeLogs::new(&self.folder, &self.info, &self.history)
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
        self.logs().excerpts(witness)
    }

    fn line_at(&self, node: NodeId, at: Micros) -> Option<u64> {
        let has_false_clock = self.history.faults().iter().any(|span| {
            span.fault.nodes.contains(&node)
                && FaultKind::named(&span.fault.kind).is_some_and(FaultKind::needs_fake_clock)
        });
        self.logs().line_at(node, at).filter(|_| !has_false_clock)
    }

    fn lines(&self, node: NodeId, numbers: &BTreeSet<u64>) -> BTreeMap<u64, String> {
        self.logs().lines(node, numbers)
    }

    fn is_in_campaign(&self) -> bool {
        self.is_in_campaign
    }
}
