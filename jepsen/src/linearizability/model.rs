//! Reads a file's operations as those of a model, and picks the algorithm.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::counter::{self, Count};
use super::register::{self, Access, INITIAL, ValueId};
use super::set::{self, SetAction};
use super::shrink::search_and_explain;
use super::timed::{Conclusion, NEVER, Timed};
use super::unique::Chains;
use super::{Algorithm, Options};
use crate::files::{BadLine, Function, Op, Outcome, Value};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Model {
    CasRegister,
    Mutex,
    Set,
    Counter,
}

impl Model {
    fn functions(self) -> &'static [Function] {
        match self {
            Self::CasRegister => &[Function::Read, Function::Write, Function::Cas],
            Self::Mutex => &[Function::Acquire, Function::Release],
            Self::Set | Self::Counter => &[Function::Add, Function::Read],
        }
    }
}

/// An operation on one key, with its index in the file and its value less the key.
pub(super) type Keyed<'f> = (u32, &'f Op, &'f Value);

pub(super) fn check_key(
    ops: &[Keyed<'_>],
    initial: &Value,
    options: &Options<'_>,
) -> Result<(Conclusion, Algorithm), BadLine> {
    let model = options.model;
    match model {
        Model::CasRegister => {
            let mut values = Numbering::new(initial);
            let ops = timed(ops, model, |f, value| access(f, value, &mut values))?;
            Ok(check_register(ops, values.count(), options))
        }
        Model::Mutex => {
            let ops = timed(ops, model, |f, _| match f {
                Function::Acquire => Ok(Access::ACQUIRE),
                _ => Ok(Access::RELEASE),
            })?;
            Ok(check_register(ops, 2, options))
        }
        Model::Set => {
            let mut values = Numbering::new(&Value::Nil);
            let ops = timed(ops, model, |f, value| set_action(f, value, &mut values))?;
            let conclusion = set::check(&ops, values.count()).into();
            Ok((conclusion, Algorithm::NearLinear))
        }
        Model::Counter => Ok(counter::check(&timed(ops, model, count)?, &options.limits)),
    }
}

fn check_register(
    mut ops: Vec<Timed<Access>>,
    values: usize,
    options: &Options<'_>,
) -> (Conclusion, Algorithm) {
    register::drop_unobserved(&mut ops, values);
    if !options.always_search {
        if let Some(chains) = Chains::new(&ops, values) {
            return (chains.check().into(), Algorithm::NearLinear);
        }
        if let violation @ Err(_) = register::find_unwritten(&ops, values) {
            return (violation.into(), Algorithm::NearLinear);
        }
    }
    (search_and_explain(&ops, &options.limits), Algorithm::Search)
}

/// Leaves out what says nothing: failures, and reads without a result.
fn timed<'f, A>(
    ops: &[Keyed<'f>],
    model: Model,
    mut action: impl FnMut(&Function, &'f Value) -> Result<A, &'static str>,
) -> Result<Vec<Timed<A>>, BadLine> {
    let mut timed = Vec::with_capacity(ops.len());
    for &(id, op, value) in ops {
        if !model.functions().contains(&op.f) {
            let known: Vec<_> = model.functions().iter().map(Function::name).collect();
            let (f, known) = (op.f.name(), known.join(", "));
            let cause = format!("the {model} model has no {f:?}, only {known}");
            return Err(BadLine::new(op.invoked.line, cause));
        }
        let returned = match (op.outcome, op.completed) {
            (Outcome::Ok, Some(place)) => place.index + 1,
            (Outcome::Info, _) if op.f != Function::Read => NEVER,
            _ => continue,
        };
        timed.push(Timed {
            id,
            called: op.invoked.index + 1,
            returned,
            optional: returned == NEVER,
            action: action(&op.f, value).map_err(|expected| super::bad_value(op, expected))?,
        });
    }
    Ok(timed)
}

fn access<'f>(
    f: &Function,
    value: &'f Value,
    values: &mut Numbering<'f>,
) -> Result<Access, &'static str> {
    Ok(match f {
        Function::Read => Access::Read(values.id(value)),
        Function::Write => Access::Write(values.id(value)),
        _ => match value.as_pair().ok_or("[old new]")? {
            (old, new) if old == new => Access::Read(values.id(old)),
            (old, new) => Access::Cas(values.id(old), values.id(new)),
        },
    })
}

fn set_action<'f>(
    f: &Function,
    value: &'f Value,
    values: &mut Numbering<'f>,
) -> Result<SetAction, &'static str> {
    match (f, value) {
        (Function::Add, _) => Ok(SetAction::Add(values.id(value))),
        (_, Value::Nil) => Ok(SetAction::Read(Vec::new())),
        (_, Value::List(elements)) => {
            let mut found: Vec<_> = elements.iter().map(|element| values.id(element)).collect();
            found.sort_unstable();
            found.dedup();
            Ok(SetAction::Read(found))
        }
        _ => Err("a collection"),
    }
}

fn count(f: &Function, value: &Value) -> Result<Count, &'static str> {
    match (f, value) {
        (Function::Add, Value::Int(amount)) => Ok(Count::Add(*amount)),
        (Function::Read, Value::Int(seen)) => Ok(Count::Read(*seen)),
        (Function::Read, Value::Nil) => Ok(Count::Read(0)),
        _ => Err("an integer"),
    }
}

#[derive(Default)]
struct Numbering<'f> {
    /// Apart, so that the usual lookup follows no pointer.
    integers: FxHashMap<i64, ValueId>,
    others: FxHashMap<&'f Value, ValueId>,
}

impl<'f> Numbering<'f> {
    fn new(initial: &'f Value) -> Self {
        let mut values = Self::default();
        let first = values.id(initial);
        debug_assert_eq!(first, INITIAL);
        values
    }

    fn id(&mut self, value: &'f Value) -> ValueId {
        let next = self.count() as ValueId;
        match value {
            Value::Int(number) => *self.integers.entry(*number).or_insert(next),
            other => *self.others.entry(other).or_insert(next),
        }
    }

    fn count(&self) -> usize {
        self.integers.len() + self.others.len()
    }
}
