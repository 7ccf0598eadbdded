//! `nightly`: running generated schedules within a budget, and keeping a journal of them.

mod baseline;
mod merge;
mod plan;
mod record;
mod summary;
mod tally;

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use anyhow::Result;
use zoobreak_harness::Spec;
use zoobreak_reports::nightly::{Nightly, RunStatus};
use zoobreak_search::schedules::{Generator, Outline};

use crate::folder::Journal;
use crate::pool::{self, Agenda, Attempt, HUNG_AFTER};
use crate::{CampaignFolder, Pool};
pub use baseline::Baseline;
pub use merge::Shards;
pub use plan::{KIND, MAX_SHARDS, Plan};
use record::Record;

/// Whole run folders, for each signature and for the inconclusive runs. That bounds the disk used.
const KEPT_PER_KIND: usize = 5;

impl Plan {
    /// Goes on from the runs that the folder has, and writes the results, also if it is stopped
    /// or fails.
    pub fn run(&self, folder: &CampaignFolder, pool: &Pool) -> Result<Nightly> {
        let mut search = Search {
            plan: self,
            folder,
            pool,
            journal: folder.open_journal()?,
            numbers: Box::new(self.numbers()),
            done: BTreeSet::new(),
            generator: Generator::new(&self.faults, self.spec.network.reach()),
            kept: HashMap::new(),
            spent_before: Duration::ZERO,
            began: Instant::now(),
            has_new_finding: false,
        };
        for record in folder.read_journal::<Record>()? {
            search.spent_before =
                Duration::try_from_secs_f64(record.run.ended_s).unwrap_or_default();
            search.learn(&record);
        }
        let worked = pool.work_through(&mut search, |(number, outline, spec)| {
            let attempt = pool.attempt(&spec, &folder.run_path(number), HUNG_AFTER)?;
            if let Attempt::Checked(checked) = &attempt
                && checked.complaint().is_some()
            {
                checked.write_report()?;
            }
            Ok(Record::of(number, outline, &attempt))
        });
        if worked.is_ok() && !pool.stop.is_requested() && search.is_exhausted() {
            tally::mark_finished(folder)?;
        }
        let results = Shards::read(&[folder.root().into()])?.conclude(folder);
        worked.and(results)
    }
}

struct Search<'a> {
    plan: &'a Plan,
    folder: &'a CampaignFolder,
    pool: &'a Pool<'a>,
    journal: Journal,
    numbers: Box<dyn Iterator<Item = usize>>,
    done: BTreeSet<usize>,
    generator: Generator,
    /// By signature; the inconclusive runs have none.
    kept: HashMap<(Option<String>, bool), usize>,
    spent_before: Duration,
    began: Instant,
    has_new_finding: bool,
}

impl Search<'_> {
    fn spent(&self) -> Duration {
        self.spent_before + self.began.elapsed()
    }

    /// Whether its budget or its runs are used up, which `--fail-fast` may have prevented.
    fn is_exhausted(&self) -> bool {
        self.spent() >= self.plan.budget
            || self
                .plan
                .numbers()
                .all(|number| self.done.contains(&number))
    }

    fn learn(&mut self, record: &Record) {
        let run = &record.run;
        self.done.insert(run.number);
        let passed = run.outcome == RunStatus::Passed;
        self.generator
            .learn(&record.outline, &record.states, passed);
        *self.kept.entry(record.kind()).or_default() += usize::from(run.kept);
        self.has_new_finding |= run
            .signature
            .as_ref()
            .is_some_and(|found| !self.plan.accepted.contains(found));
    }
}

impl Agenda for Search<'_> {
    type Job = (usize, Outline, Spec);
    type Done = Record;

    fn next(&mut self) -> Option<Self::Job> {
        let plan = self.plan;
        if self.spent() >= plan.budget || (plan.fail_fast && self.has_new_finding) {
            return None;
        }
        let number = self.numbers.find(|number| !self.done.contains(number))?;
        let (scenario, outline) = match plan.timed {
            true => self.generator.draw_timed(plan.seed_of(number)),
            false => self.generator.draw(plan.seed_of(number)),
        };
        Some((number, outline, plan.spec_of(number, scenario, self.folder)))
    }

    fn record(&mut self, mut record: Record) -> Result<()> {
        let kept_before = self.kept.get(&record.kind()).copied().unwrap_or(0);
        let run = &mut record.run;
        run.ended_s = self.spent().as_millis() as f64 / 1e3;
        run.kept = run.outcome != RunStatus::Passed && kept_before < KEPT_PER_KIND;
        if !run.kept {
            pool::prune(&self.folder.run_path(run.number))?;
        }
        let why = run.signature.as_ref().or(run.complaint.as_ref());
        let why = why.map(|why| format!(": {why}")).unwrap_or_default();
        (self.pool.progress)(format!(
            "{:5.0}s  run {}  {}{why}",
            run.ended_s, run.number, run.outcome
        ));
        self.journal.add(&record)?;
        self.learn(&record);
        Ok(())
    }
}
