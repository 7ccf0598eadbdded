//! Each violation with its picture, drawn from the witness's data.

mod operations;
mod origins;
mod transaction_logs;
mod two_leaders;

use askama::Template;
use zoobreak_checkers::{Check, Finds, Results, Witness};
use zoobreak_elections::{Election, Roles};
use zoobreak_explain::diagnoses::Quote;
use zoobreak_history::{History, NodeId, Operation};

use crate::link::Link;
use crate::quotes::Quotes;
use crate::story::Stories;
use crate::timeline::Mark;
use crate::{Clock, Surroundings};
use operations::Operations;
use transaction_logs::TransactionLogs;
use two_leaders::TwoLeaders;

#[derive(Template)]
#[template(path = "violations.html")]
pub(crate) struct Violations<'a> {
    /// Each with the faults and elections of its story.
    failed: Vec<(&'a Check, Vec<Link>, Vec<Picture<'a>>)>,
}

struct Picture<'a> {
    id: String,
    witness: &'a Witness,
    logs: Option<TransactionLogs<'a>>,
    leaders: Option<TwoLeaders>,
    operations: Option<Operations>,
    quotes: Vec<Quote>,
}

impl<'a> Violations<'a> {
    pub(crate) fn new(
        results: &'a Results,
        (history, operations, elections, roles): (&'a History, &[Operation], &[Election], &Roles),
        stories: &Stories,
        surroundings: &dyn Surroundings,
    ) -> Self {
        let failed = results.violated().map(|check| {
            let pictures = (check.witnesses.iter().zip(1..)).map(|(witness, number)| Picture {
                id: format!("{}-{number}", check.name),
                witness,
                logs: (witness.zxids).and_then(|marked| TransactionLogs::new(history, marked)),
                operations: Operations::new(&witness.operations, operations),
                leaders: TwoLeaders::new(witness, elections, roles),
                quotes: match Finds::of(&check.name) {
                    Finds::Miss => Vec::new(),
                    _ => surroundings.excerpts(witness),
                },
            });
            (check, stories.causes_of(&check.name), pictures.collect())
        });
        Self {
            failed: failed.collect(),
        }
    }

    pub(crate) fn log_lines(&self) -> impl Iterator<Item = (NodeId, u64)> {
        let pictures = self.failed.iter().flat_map(|(.., pictures)| pictures);
        (pictures.flat_map(|picture| &picture.quotes)).map(|quote| (quote.node, quote.line))
    }

    /// For the timeline.
    pub(crate) fn marks(&self) -> Vec<Mark> {
        let marks = self.failed.iter().flat_map(|(check, _, pictures)| {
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
