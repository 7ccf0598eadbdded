//! Each violation with its picture, drawn from the witness's data.

mod operations;
mod transaction_logs;

use askama::Template;
use zoobreak_checkers::{Check, Results, Witness};
use zoobreak_history::{History, Operation};

use crate::Clock;
use crate::quotes::Quotes;
use crate::timeline::Mark;
use operations::Operations;
use transaction_logs::TransactionLogs;
use zoobreak_checkers::diagnoses::Quote;

#[derive(Template)]
#[template(path = "violations.html")]
pub(crate) struct Violations<'a> {
    failed: Vec<(&'a Check, Vec<Picture<'a>>)>,
}

struct Picture<'a> {
    id: String,
    witness: &'a Witness,
    logs: Option<TransactionLogs<'a>>,
    operations: Option<Operations>,
    quotes: Vec<Quote>,
}

impl<'a> Violations<'a> {
    pub(crate) fn new(
        results: &'a Results,
        history: &'a History,
        operations: &[Operation],
        excerpts: &dyn Fn(&Witness) -> Vec<Quote>,
    ) -> Self {
        let failed = results.violated().map(|check| {
            let pictures = (check.witnesses.iter().zip(1..)).map(|(witness, number)| Picture {
                id: format!("{}-{number}", check.name),
                witness,
                logs: (witness.zxids).and_then(|marked| TransactionLogs::new(history, marked)),
                operations: Operations::new(&witness.operations, operations),
                quotes: excerpts(witness),
            });
            (check, pictures.collect())
        });
        Self {
            failed: failed.collect(),
        }
    }

    /// For the timeline.
    pub(crate) fn marks(&self) -> Vec<Mark> {
        let marks = self.failed.iter().flat_map(|(check, pictures)| {
            pictures.iter().filter_map(|picture| {
                let at = picture.witness.at?;
                Some(Mark {
                    span: at..at,
                    class: "breach",
                    text: String::new(),
                    detail: check.name.clone(),
                    link: Some(picture.id.clone()),
                })
            })
        });
        marks.collect()
    }
}
