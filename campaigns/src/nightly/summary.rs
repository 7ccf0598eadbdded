//! From a search's runs to its results.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use zoobreak_checkers::Verdict;
use zoobreak_history::FORMAT;
use zoobreak_reports::nightly::{Counts, Coverage, Finding, Nightly, Outcome};

use super::Shards;
use super::record::Record;
use super::states::PHASES;
use crate::CampaignFolder;

/// With more runs than one in so many inconclusive or crashed, green would not mean much.
const TOLERATED_ONE_IN: usize = 10;

/// A single shard is judged by itself; a merge needs them all.
pub(super) fn summarise(shards: &Shards, is_merge: bool) -> Nightly {
    let (plan, records) = (&shards.shards[0].plan, &shards.records);
    let plans = || shards.shards.iter().map(|shard| &shard.plan);
    let accepted: BTreeSet<&String> = plans().flat_map(|plan| &plan.accepted).collect();
    let failed = records
        .iter()
        .filter_map(|record| Some((record.run.signature.as_ref()?, record)));
    let findings = failed
        .into_group_map()
        .into_iter()
        .map(|(signature, runs)| finding(signature, &runs, accepted.contains(signature)));
    let findings = findings
        .sorted_by_key(|finding| (finding.accepted, finding.runs[0]))
        .collect_vec();

    let count = |outcome| {
        records
            .iter()
            .filter(|record| record.run.outcome == outcome)
            .count()
    };
    let counts = Counts {
        runs: records.len(),
        passed: count(Outcome::Passed),
        violations: count(Outcome::Violation),
        inconclusive: count(Outcome::Inconclusive),
        crashed: count(Outcome::Crashed),
    };
    let doubts = doubts(shards, counts, is_merge);
    Nightly {
        format: FORMAT,
        verdict: match findings.iter().any(|finding| !finding.accepted) {
            true => Verdict::Invalid,
            false if doubts.is_empty() => Verdict::Valid,
            false => Verdict::Unknown,
        },
        version: plan.version.clone(),
        defect: plan.spec.defect.clone(),
        network: plan.spec.network.name().into(),
        seeds: plans().map(|plan| plan.spec.seed).unique().collect(),
        shards: plans()
            .map(|plan| format!("{}/{}", plan.shard.0, plan.shard.1))
            .collect(),
        counts,
        doubts,
        left_out: plans()
            .flat_map(|plan| plan.left_out.clone())
            .unique()
            .collect(),
        findings,
        baseline: plan
            .baseline
            .as_ref()
            .map(|baseline| baseline.changes(records)),
        coverage: coverage(records),
        runs: records.iter().map(|record| record.run.clone()).collect(),
    }
}

fn finding(signature: &str, records: &[&Record], accepted: bool) -> Finding {
    let telling = |record: &&&Record| {
        (
            !record.run.kept,
            !record.lost_writes(),
            record.run.duration_s as u64,
        )
    };
    let example = records
        .iter()
        .min_by_key(telling)
        .expect("a finding has a run");
    Finding {
        signature: signature.into(),
        accepted,
        checks: records
            .iter()
            .flat_map(|record| record.checks.clone())
            .unique()
            .collect(),
        witness: example.witness.clone().unwrap_or_default(),
        example: CampaignFolder::run_name(example.run.number),
        first_found_s: records
            .iter()
            .map(|record| record.run.ended_s)
            .fold(f64::MAX, f64::min),
        runs: records.iter().map(|record| record.run.number).collect(),
    }
}

fn doubts(shards: &Shards, counts: Counts, is_merge: bool) -> Vec<String> {
    let all = shards.shards[0].plan.shard.1;
    let is_missing = |index: &usize| {
        is_merge
            && shards
                .shards
                .iter()
                .all(|shard| shard.plan.shard.0 != *index)
    };
    let missing = (1..=all)
        .filter(is_missing)
        .map(|index| format!("shard {index}/{all} is missing"));
    let unfinished = shards.shards.iter().filter(|shard| !shard.finished).map(|shard| {
        let what = if all == 1 { "the search".into() } else { format!("shard {}/{all}", shard.plan.shard.0) };
        format!("{what} was stopped before its budget was used; `zoobreak nightly --resume` goes on with it")
    });
    let unsure = counts.inconclusive + counts.crashed;
    let too_few = match counts.runs {
        0 => Some("no run was done".into()),
        runs => (unsure * TOLERATED_ONE_IN > runs)
            .then(|| format!("{unsure} of {runs} runs were inconclusive or crashed")),
    };
    missing.chain(unfinished).chain(too_few).collect()
}

fn coverage(records: &[Record]) -> Coverage {
    let mut faults: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (fault, phase) in records.iter().flat_map(|record| &record.meetings) {
        let row = faults.entry(fault.clone()).or_insert(vec![0; PHASES.len()]);
        PHASES
            .iter()
            .positions(|known| known == phase)
            .for_each(|column| row[column] += 1);
    }
    Coverage {
        states: records
            .iter()
            .flat_map(|record| &record.states)
            .unique()
            .count(),
        phases: PHASES.map(String::from).into(),
        faults,
    }
}
