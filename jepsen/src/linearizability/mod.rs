//! Whether a Jepsen history is linearizable: see `docs/jepsen-files.md`.

mod counter;
mod memo;
mod model;
mod register;
mod search;
mod set;
mod shrink;
mod supply;
mod timed;
mod unique;

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;
use serde::Serialize;
use zoobreak_checkers::{Check, Judgement, Verdict, Witness};
use zoobreak_history::OpId;

use crate::files::{BadLine, Function, Op, Outcome, Value};
use model::Keyed;
pub use model::Model;
use timed::{Conclusion, Contradiction};

const NAME: &str = "linearizable";
const MAX_VALUE_CHARS: usize = 60;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub model: Model,
    /// What each `cas-register` starts as.
    pub initial: &'a Value,
    /// Each value is a `[key value]` pair, and each key an object of its own.
    pub keyed: bool,
    /// Forgoes a register's near-linear algorithm, so that the two can be compared.
    pub always_search: bool,
    pub limits: Limits<'a>,
}

impl Options<'_> {
    /// One object, and no limits.
    pub fn new(model: Model) -> Self {
        Self {
            model,
            initial: &Value::Nil,
            keyed: false,
            always_search: false,
            limits: Limits {
                memory_bytes: usize::MAX,
                out_of_time: &|| false,
            },
        }
    }
}

/// Where the general search gives up.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub memory_bytes: usize,
    pub out_of_time: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    NearLinear,
    Search,
}

/// Has the `verdict` and `checks` of a run's results.
#[derive(Clone, Debug, Serialize)]
pub struct FileResults {
    pub verdict: Verdict,
    pub model: Model,
    /// `Search` if any key needed it.
    pub algorithm: Algorithm,
    pub checks: [Check; 1],
    /// Those that the witnesses name. They are numbered from 0 in order of invocation.
    pub operations: BTreeMap<OpId, Op>,
}

/// Fails if an operation is not one of the model's.
pub fn check(ops: &[Op], options: &Options<'_>) -> Result<FileResults, BadLine> {
    let initial = options.initial;
    let keys = split_keys(ops, options.keyed)?;
    let conclusions = match &keys[..] {
        [only] => vec![model::check_key(only, initial, options)],
        _ => {
            let mut shared = *options;
            shared.limits.memory_bytes /= rayon::current_num_threads().min(keys.len()).max(1);
            let check_key = |key: &Vec<_>| model::check_key(key, initial, &shared);
            keys.par_iter().map(check_key).collect()
        }
    };
    let mut algorithm = Algorithm::NearLinear;
    let mut witnesses = Vec::new();
    let mut limit_reached = None;
    for result in conclusions {
        let (conclusion, used) = result?;
        algorithm = algorithm.max(used);
        match conclusion {
            Conclusion::Linearizable => {}
            Conclusion::Violation(contradiction) => witnesses.push(witness(contradiction, ops)),
            Conclusion::GaveUp(limit) => limit_reached = Some(limit),
        }
    }
    let check = conclude(ops, keys.len(), options.model, witnesses, limit_reached).named(NAME);
    let named = check.witnesses.iter().flat_map(|found| &found.operations);
    Ok(FileResults {
        verdict: check.verdict,
        model: options.model,
        algorithm,
        operations: named.map(|&id| (id, ops[id as usize].clone())).collect(),
        checks: [check],
    })
}

fn split_keys(ops: &[Op], keyed: bool) -> Result<Vec<Vec<Keyed<'_>>>, BadLine> {
    let numbered = (0..).zip(ops);
    if !keyed {
        if let Some(read) = ops.iter().find(|op| op.names_key) {
            let cause = "this read names a key; give --keyed if the values are [key value] pairs";
            return Err(BadLine::new(read.invoked.line, cause));
        }
        return Ok(vec![numbered.map(|(id, op)| (id, op, &op.value)).collect()]);
    }
    let mut keys: BTreeMap<&Value, Vec<Keyed>> = BTreeMap::new();
    for (id, op) in numbered {
        match op.value.as_pair() {
            Some((key, value)) => keys.entry(key).or_default().push((id, op, value)),
            None if op.f == Function::Read && op.outcome != Outcome::Ok => {}
            None => return Err(bad_value(op, "[key value]")),
        }
    }
    Ok(keys.into_values().collect())
}

fn conclude(
    ops: &[Op],
    keys: usize,
    model: Model,
    witnesses: Vec<Witness>,
    limit_reached: Option<&str>,
) -> Judgement {
    let count = |outcome| ops.iter().filter(|op| op.outcome == outcome).count();
    let (ok, failed) = (count(Outcome::Ok), count(Outcome::Fail));
    let unknown = ops.len() - ok - failed;
    let mut subject = format!("{ok} ok, {failed} failed and {unknown} unknown operations");
    if keys > 1 {
        let _ = write!(subject, " on {keys} keys");
    }
    if !witnesses.is_empty() {
        let summary = format!("no order of {subject} fits a {model}");
        Judgement::Invalid(summary, witnesses)
    } else if let Some(limit) = limit_reached {
        let summary = format!("the search of {subject} reached its {limit} limit");
        Judgement::Unknown(summary)
    } else if unknown == ops.len() {
        Judgement::Unknown("no operation has a known outcome".into())
    } else {
        Judgement::Valid(format!("an order of {subject} fits a {model}"))
    }
}

fn witness(contradiction: Contradiction, ops: &[Op]) -> Witness {
    let mut text = contradiction.why + ":";
    for op in contradiction.ops.iter().map(|&id| &ops[id as usize]) {
        let (process, f, from) = (&op.process, op.f.name(), op.invoked.line);
        let _ = write!(text, "\n  process {process}: {f}");
        if op.value != Value::Nil || op.f == Function::Read {
            let _ = write!(text, " {}", abridged(&op.value));
        }
        let _ = match (op.outcome, op.completed) {
            (Outcome::Ok, Some(to)) => {
                write!(text, ", called on line {from}, ok on line {}", to.line)
            }
            _ => write!(text, ", called on line {from}, outcome unknown"),
        };
    }
    Witness {
        kind: contradiction.kind.into(),
        text,
        operations: contradiction.ops.into_iter().map(OpId::from).collect(),
        ..Witness::default()
    }
}

fn bad_value(op: &Op, expected: &str) -> BadLine {
    let place = op.completed.filter(|_| op.f == Function::Read);
    let (f, value) = (op.f.name(), abridged(&op.value));
    let cause = format!("the value of this {f} should be {expected}, but is {value}");
    BadLine::new(place.unwrap_or(op.invoked).line, cause)
}

fn abridged(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
