//! What a run recorded, and the views of it that checks share.

use std::cell::OnceCell;

use zoobreak_history::{History, Operation, RunInfo};

use crate::Metrics;
use crate::contract::{Ledger, Lifetimes, Staleness};
use crate::replication::{Replica, Terms, read_replicas};

/// A view is made on first use, so that a panic in making it costs only the checks that need it.
pub(crate) struct Observed<'h> {
    pub info: &'h RunInfo,
    pub history: &'h History,
    /// Kept outside, since the ledger borrows from it.
    operations: &'h OnceCell<Vec<Operation<'h>>>,
    ledger: OnceCell<Ledger<'h>>,
    lifetimes: OnceCell<Lifetimes<'h>>,
    terms: OnceCell<Terms>,
    replicas: OnceCell<Vec<Replica<'h>>>,
    metrics: OnceCell<Metrics>,
}

impl<'h> Observed<'h> {
    pub(crate) fn new(
        info: &'h RunInfo,
        history: &'h History,
        operations: &'h OnceCell<Vec<Operation<'h>>>,
    ) -> Self {
        Self {
            info,
            history,
            operations,
            ledger: OnceCell::new(),
            lifetimes: OnceCell::new(),
            terms: OnceCell::new(),
            replicas: OnceCell::new(),
            metrics: OnceCell::new(),
        }
    }

    /// Less those on read-only servers, which have promises of their own.
    pub(crate) fn operations(&self) -> &'h [Operation<'h>] {
        self.operations.get_or_init(|| {
            let mut operations = self.history.operations();
            operations.retain(|operation| !operation.is_on_read_only_server());
            operations
        })
    }

    pub(crate) fn ledger(&self) -> &Ledger<'h> {
        self.ledger.get_or_init(|| Ledger::new(self.operations()))
    }

    pub(crate) fn lifetimes(&self) -> &Lifetimes<'h> {
        let read = || Lifetimes::new(self.info, self.history, self.ledger());
        self.lifetimes.get_or_init(read)
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        self.metrics.get_or_init(|| Metrics {
            staleness: Staleness::measure(self.ledger()),
            ..Metrics::measure(self.info, self.history, self.operations())
        })
    }

    pub(crate) fn terms(&self) -> &Terms {
        let read = || Terms::read(self.history, self.operations());
        self.terms.get_or_init(read)
    }

    pub(crate) fn replicas(&self) -> &[Replica<'h>] {
        self.replicas.get_or_init(|| read_replicas(self.history))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judging::judge;
    use crate::{CHECKERS, Checker, Verdict};

    #[test]
    fn a_view_that_panics_while_it_is_made_leaves_the_other_checks_as_they_were() {
        let (info, history, operations) = (RunInfo::default(), History::default(), OnceCell::new());
        let broken = Checker {
            judge: |run| {
                run.ledger.get_or_init(|| panic!("no ledger"));
                None
            },
            ..CHECKERS[0]
        };
        let others = CHECKERS[1..].iter().map(|checker| Checker { ..*checker });
        let checkers: Vec<_> = [broken].into_iter().chain(others).collect();
        let run = Observed::new(&info, &history, &operations);
        let checks = judge(&run, &checkers, |_| Metrics::default()).checks;
        assert!(checks[0].verdict == Verdict::Unknown && checks[0].summary.ends_with("no ledger"));
        assert_eq!(checks[1..], crate::check_run(&info, &history).checks[1..]);
    }
}
