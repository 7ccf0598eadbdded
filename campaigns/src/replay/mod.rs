//! `replay`: a stored schedule again. A seed does not fix the execution, so the answer is "k of n".

mod against;

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Result;
use zoobreak_checkers::{Results, RunFinding, Verdict};
use zoobreak_harness::{NetworkKind, Spec};
use zoobreak_history::{FORMAT, RunFolder};
use zoobreak_reports::replay;
use zoobreak_summaries::replay::{Replay, ReplayedRun, Shrunk};

use crate::conclusion::Checked;
use crate::folder::{RESULTS, refuse};
use crate::pool::{Agenda, Attempt, HUNG_AFTER};
use crate::{CampaignFolder, Pool};
pub use against::OtherTarget;
pub(crate) use against::Sought;

/// A run to do again, and what it showed.
#[derive(Clone)]
pub struct Original {
    pub spec: Spec,
    pub signature: Option<String>,
    /// `None` also if the run was pruned and its results lack `findings`, and then any cause will do.
    cause: Option<String>,
    findings: Vec<RunFinding>,
    pub(crate) lost_writes: bool,
    pub(crate) took: Duration,
}

impl Original {
    pub fn read(folder: &RunFolder) -> Result<Self> {
        let info = folder.read_info()?;
        if !info.control().starts_nodes {
            return Err(refuse(format!(
                "that run was on a cluster that zoobreak did not start, and a stored folder contacts no host. To do it again: {}",
                info.command
            )));
        }
        let spec = Spec::of_run(&info)?;
        let (results, took) = if folder.history_path().exists() {
            let run = Checked::read(folder)?;
            (Some(run.results), Duration::from_micros(run.history.end()))
        } else {
            // A search has pruned it. One that crashed never had results.
            let results = folder
                .results_path()
                .exists()
                .then(|| folder.read_results());
            (results.transpose()?, Duration::ZERO)
        };
        Ok(Self {
            spec,
            signature: results.as_ref().and_then(Results::signature),
            cause: results.as_ref().and_then(|results| results.cause.clone()),
            lost_writes: results.as_ref().is_some_and(Results::lost_writes),
            findings: results.map(|results| results.findings).unwrap_or_default(),
            took,
        })
    }

    /// Makes another than the first of the run's findings the one to reproduce. They count from 1.
    pub fn aim_at(&mut self, number: usize) -> Result<()> {
        let found = number.checked_sub(1).and_then(|it| self.findings.get(it));
        let finding = found.ok_or_else(|| refuse(format!("the run has no finding {number}")))?;
        self.signature = Some(finding.signature.clone());
        self.cause = Some(finding.cause.clone());
        Ok(())
    }

    /// The signature and the cause, if it shows a violation.
    pub fn name(&self) -> Option<String> {
        Some(RunFinding::name(
            self.signature.as_ref()?,
            self.cause.as_deref(),
        ))
    }

    /// Whatever else the run shows.
    fn is_shown_by(&self, results: &Results) -> bool {
        let Some(signature) = &self.signature else {
            return results.verdict == Verdict::Valid;
        };
        results.findings.iter().any(|found| {
            found.signature == *signature
                && self
                    .cause
                    .as_ref()
                    .is_none_or(|cause| *cause == found.cause)
        })
    }

    /// Writes the results and the page.
    pub fn replay(&self, times: usize, folder: &CampaignFolder, pool: &Pool) -> Result<Replay> {
        let runs = self.try_out(&vec![self.spec.clone(); times], folder, pool, true)?;
        self.conclude(runs, times, None, folder)
    }

    /// Runs each spec once, numbered from 1, and compares what it shows with the original.
    pub(crate) fn try_out(
        &self,
        specs: &[Spec],
        folder: &CampaignFolder,
        pool: &Pool,
        is_final: bool,
    ) -> Result<Vec<ReplayedRun>> {
        let mut batch = Batch {
            numbers: 1..=specs.len(),
            runs: Vec::new(),
            pool: is_final.then_some(pool),
        };
        pool.work_through(&mut batch, |number| {
            let is_shown = |results: &Results| self.is_shown_by(results);
            self.play(
                &specs[number - 1],
                number,
                (folder, pool),
                is_final,
                is_shown,
            )
        })?;
        batch.runs.sort_by_key(|run| run.number);
        Ok(batch.runs)
    }

    /// `None` if it was interrupted.
    fn play(
        &self,
        spec: &Spec,
        number: usize,
        (folder, pool): (&CampaignFolder, &Pool),
        is_final: bool,
        is_shown: impl Fn(&Results) -> bool,
    ) -> Result<Option<ReplayedRun>> {
        let limit = self.took * 4 + spec.expected_time()? * 4 + HUNG_AFTER;
        let mut run = ReplayedRun {
            number,
            folder: CampaignFolder::run_name(number),
            verdict: Verdict::Unknown,
            signature: None,
            cause: None,
            complaint: None,
            lost_writes: false,
            reproduced: false,
            crashed: false,
        };
        match pool.attempt(spec, &folder.run_path(number), limit)? {
            Attempt::Interrupted => return Ok(None),
            Attempt::Crashed(why) => (run.complaint, run.crashed) = (Some(why), true),
            Attempt::Checked(checked) => {
                if is_final {
                    checked.write_report()?;
                }
                let results = &checked.results;
                (run.verdict, run.complaint) = (results.verdict, checked.complaint());
                (run.signature, run.cause) = (results.signature(), results.cause.clone());
                run.lost_writes = results.lost_writes();
                run.reproduced = is_shown(results);
            }
        }
        Ok(Some(run))
    }

    pub(crate) fn conclude(
        &self,
        runs: Vec<ReplayedRun>,
        planned: usize,
        shrunk: Option<Shrunk>,
        folder: &CampaignFolder,
    ) -> Result<Replay> {
        publish(self.results(runs, planned, shrunk)?, folder)
    }

    fn results(
        &self,
        runs: Vec<ReplayedRun>,
        planned: usize,
        shrunk: Option<Shrunk>,
    ) -> Result<Replay> {
        let has_lost_the_bug = shrunk.is_some() && !runs.iter().any(|run| run.reproduced);
        let missing = (runs.len() < planned || has_lost_the_bug).then_some(Verdict::Unknown);
        Ok(Replay {
            format: FORMAT,
            verdict: Verdict::overall(runs.iter().map(|run| run.verdict).chain(missing)),
            scenario: self.spec.name.clone(),
            version: self.spec.prepare()?.version,
            network: self.spec.network.name().into(),
            signature: self.signature.clone(),
            cause: self.cause.clone(),
            reproduced: runs.iter().filter(|run| run.reproduced).count(),
            of: runs.len(),
            regression: None,
            against: None,
            shrunk,
            runs,
        })
    }
}

fn publish(results: Replay, folder: &CampaignFolder) -> Result<Replay> {
    folder.write_json(RESULTS, &results)?;
    folder.write_report(|| replay::report(&results))?;
    Ok(results)
}

/// The command that runs a scenario file, with what the file cannot say of a run.
pub fn command_for(file: &str, spec: &Spec) -> Result<String> {
    let seed = spec.seed.to_string();
    let mut words = vec![
        "zoobreak",
        "run",
        file,
        "--target",
        &spec.target,
        "--seed",
        &seed,
    ];
    words.extend(spec.defect.iter().flat_map(|defect| ["--defect", defect]));
    if spec.network != NetworkKind::Switch {
        words.extend(["--network", spec.network.name()]);
    }
    words.extend(spec.strict_reads.then_some("--strict-reads"));
    Ok(shlex::try_join(words)?)
}

struct Batch<'a> {
    numbers: RangeInclusive<usize>,
    runs: Vec<ReplayedRun>,
    /// To tell of each run.
    pool: Option<&'a Pool<'a>>,
}

impl Agenda for Batch<'_> {
    type Job = usize;
    type Done = ReplayedRun;

    fn next(&mut self) -> Option<usize> {
        self.numbers.next()
    }

    fn record(&mut self, run: ReplayedRun) -> Result<()> {
        if let Some(pool) = self.pool {
            let name =
                (run.signature.as_ref()).map(|it| RunFinding::name(it, run.cause.as_deref()));
            let why = name.as_ref().or(run.complaint.as_ref());
            (pool.progress)(format!(
                "run {}  {}  {}",
                run.number,
                run.verdict,
                why.map_or("", String::as_str)
            ));
        }
        self.runs.push(run);
        Ok(())
    }
}
