//! A name for a violation that is the same in every run that shows the same bug.

use itertools::Itertools;

use crate::{Check, Finds, Results, RunFinding, Witness};

impl Results {
    /// That of the first finding, such as `no-committed-truncation/hole-in-log`.
    pub fn signature(&self) -> Option<String> {
        let (check, witness) = by_rank(self).next()?;
        Some(of(self, check, witness))
    }
}

/// Every violation: those that others follow from by their time, and then the rest by their check.
pub(super) fn by_rank(results: &Results) -> impl Iterator<Item = (&Check, &Witness)> {
    let witnesses = results
        .violated()
        .flat_map(|check| check.witnesses.iter().map(move |witness| (check, witness)));
    witnesses.sorted_by_key(|(check, witness)| match Finds::of(&check.name) {
        Finds::Cause => (false, witness.at),
        Finds::LostWrites | Finds::NoRecovery | Finds::Symptom | Finds::Miss => (true, None),
    })
}

pub(super) fn of(results: &Results, check: &Check, witness: &Witness) -> String {
    let has_bad_log = !results.metrics.logs_out_of_order.is_empty();
    let mut signature = match Finds::of(&check.name) {
        // Any check of the tree or of what clients saw may be the one to show this.
        Finds::LostWrites | Finds::Symptom if has_bad_log => RunFinding::LOG_OUT_OF_ORDER.into(),
        _ => format!("{}/{}", check.name, witness.kind),
    };
    let mut exits = results.metrics.unexpected_exits.iter().rev();
    let exit = exits
        .find(|exit| witness.kind == Witness::DOES_NOT_START && witness.nodes.contains(&exit.node));
    if let Some(error) = exit.and_then(|exit| exit.last_error.as_deref()) {
        signature += &format!("/{}", gist(error));
    }
    if !results.outside_model.is_empty() {
        signature += "/outside-model";
    }
    signature
}

/// An error message without its zxids, epochs and paths.
fn gist(error: &str) -> String {
    let is_fixed =
        |word: &&str| !word.contains('/') && !word.contains(|c: char| c.is_ascii_digit());
    let words = error.split([' ', ',']).filter(is_fixed).map(|word| {
        let word = word.trim_matches(|c: char| !c.is_ascii_alphabetic());
        word.rsplit('.').next().unwrap_or(word)
    });
    // A lone letter may be an epoch in hexadecimal.
    let words =
        words.filter(|word| word.len() > 1 && word.chars().all(|c| c.is_ascii_alphabetic()));
    words.take(8).join("-")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::UnexpectedExit;
    use crate::{Metrics, Verdict};

    fn results(violations: &[(&str, &str, u64)]) -> Results {
        let check = |&(name, kind, at): &(&str, &str, u64)| Check {
            name: name.into(),
            verdict: Verdict::Invalid,
            summary: String::new(),
            witnesses: vec![Witness {
                kind: kind.into(),
                at: Some(at),
                nodes: vec![1],
                ..Witness::default()
            }],
        };
        Results {
            node_versions: Vec::new(),
            verdict: Verdict::Invalid,
            target: String::new(),
            version: String::new(),
            network: String::new(),
            outside_model: Vec::new(),
            checks: violations.iter().map(check).collect(),
            not_applicable: Vec::new(),
            metrics: Metrics::default(),
            cause: None,
            bug: None,
            findings: Vec::new(),
            exceptions: Vec::new(),
            objectives: Vec::new(),
            allowed_by: Vec::new(),
            unreached: Vec::new(),
            notes: Vec::new(),
        }
    }

    #[test]
    fn a_cause_names_the_run_whichever_of_its_symptoms_show() {
        let cause = ("no-committed-truncation", "hole-in-log", 9);
        let with_symptoms = [
            ("one-leader-per-epoch", "zxid-reused", 12),
            cause,
            ("no-lost-writes", "lost", 2),
        ];
        for run in [results(&[cause]), results(&with_symptoms)] {
            assert_eq!(
                run.signature().unwrap(),
                "no-committed-truncation/hole-in-log"
            );
        }
        assert!(results(&[]).signature().is_none());
    }

    #[test]
    fn a_log_out_of_order_names_its_symptoms_and_is_no_finding_by_itself() {
        let with_bad_log = |violations| {
            let mut run = results(violations);
            run.metrics.logs_out_of_order.insert(1);
            run.signature()
        };
        assert_eq!(
            with_bad_log(&[("queue", "dequeued-twice", 1)]).unwrap(),
            "disk/log-out-of-order"
        );
        assert_eq!(with_bad_log(&[]), None);
    }

    #[test]
    fn refusals_to_start_differ_by_their_error_and_not_by_its_numbers() {
        let refusing = |error: &str| {
            let mut run = results(&[("recovers", "does-not-start", 1)]);
            let last_error = Some(error.into());
            run.metrics.unexpected_exits.push(UnexpectedExit {
                node: 1,
                at_ms: 0.0,
                status: String::new(),
                last_error,
            });
            run.signature().unwrap()
        };
        let older = refusing(
            "java.io.IOException: The current epoch, 3, is older than the last zxid, 17179869185",
        );
        assert_eq!(
            older,
            refusing("java.io.IOException: The current epoch, a, is older than the last zxid, 5")
        );
        assert_eq!(
            refusing("java.io.EOFException"),
            "recovers/does-not-start/EOFException"
        );
    }
}
