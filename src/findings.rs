//! How `nightly` and `merge` judge and show a search's findings.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use zoobreak_campaigns::CampaignFolder;
use zoobreak_campaigns::nightly::{Acceptance, Baseline};
use zoobreak_harness::NetworkKind;
use zoobreak_summaries::nightly::Nightly;

use crate::exit::{self, bad_input};
use crate::scenarios::read_small_file;

#[derive(Args)]
pub(crate) struct Judging {
    /// Known bugs, one a line: a signature, and perhaps a cause. They are listed, but do not fail the search
    #[arg(long, value_name = "FILE", alias = "accepted")]
    accept: Option<String>,
    /// An earlier night, to show new and vanished findings and slower failover. Give several, the
    /// latest last, for each objective's trend
    #[arg(long, value_name = "DIR")]
    baseline: Vec<PathBuf>,
}

impl Judging {
    pub(crate) fn accepted(&self) -> Result<BTreeSet<String>> {
        let Some(file) = &self.accept else {
            return Ok(BTreeSet::new());
        };
        let text = read_small_file(file, "accepted signatures")?;
        let lines = text.lines();
        let lines = lines
            .map(|line| line.split('#').next().unwrap_or_default().trim())
            .zip(1..);
        let checked = |(line, number): (&str, usize)| match line.parse::<Acceptance>() {
            Ok(_) => Ok(line.into()),
            Err(why) => Err(bad_input(format!("{file}:{number}: {why}"))),
        };
        lines
            .filter(|(line, _)| !line.is_empty())
            .map(checked)
            .collect()
    }

    pub(crate) fn baseline(&self, network: NetworkKind) -> Result<Option<Baseline>> {
        let nights = self
            .baseline
            .iter()
            .rev()
            .map(|folder| Baseline::read(folder, network));
        nights.process_results(|nights| nights.reduce(Baseline::after))
    }
}

pub(crate) fn print_findings(results: &Nightly, folder: &CampaignFolder) -> Result<ExitCode> {
    let out = &mut io::stdout().lock();
    for finding in &results.findings {
        let accepted = if finding.accepted { " (accepted)" } else { "" };
        let example = folder.root().join(&finding.example).display().to_string();
        writeln!(out, "\n{}{accepted}", finding.signature)?;
        if let Some(cause) = &finding.cause {
            writeln!(out, "  Cause: {cause}")?;
        }
        if let Some(scenario) = &finding.scenario {
            writeln!(out, "  Scenario: {scenario}")?;
        }
        writeln!(out, "  {}", finding.tally())?;
        writeln!(out, "  {}", finding.witness.replace('\n', "\n  "))?;
        if let Some(path) = &finding.write_up {
            let path = folder.root().join(path);
            writeln!(out, "  For the tracker: {}", path.display())?;
        }
        if finding.is_a_miss() {
            writeln!(out, "  Report: {example}/report.html")?;
            continue;
        }
        let arguments = finding.rerun_arguments(&shlex::try_quote(&example)?);
        writeln!(out, "  zoobreak shrink {arguments}")?;
    }
    writeln!(out, "\n{}.", results.counts)?;
    results
        .objectives
        .iter()
        .try_for_each(|trend| writeln!(out, "{trend}"))?;
    results
        .remarks()
        .iter()
        .try_for_each(|remark| writeln!(out, "{remark}"))?;
    writeln!(
        out,
        "{}\nReport: {}",
        results.headline(),
        folder.report_path().display()
    )?;
    Ok(exit::for_verdict(results.verdict))
}
