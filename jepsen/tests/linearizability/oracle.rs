//! The four models again, for `porcupine-rs`, sharing nothing with ours.

use porcupine_rs::Operation;
use zoobreak_jepsen::files::{Function, Op, Outcome, Value};
use zoobreak_jepsen::linearizability::Model;

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Read(i64),
    Write(i64),
    Cas(i64, i64),
    Add(i64),
    /// A set is a mask of bits.
    Insert(i64),
}

#[derive(Clone)]
pub(crate) struct Oracle;

impl porcupine_rs::Model for Oracle {
    type State = i64;
    /// With whether its outcome is unknown. Such a step can be put last, where it does no harm.
    type Op = (Step, bool);
    type Metadata = ();

    fn init() -> i64 {
        0
    }

    fn step(&state: &i64, (step, unknown): &Self::Op) -> (bool, i64) {
        match *step {
            Step::Read(seen) => (seen == state, state),
            Step::Write(new) => (true, new),
            Step::Cas(old, new) if old == state => (true, new),
            Step::Cas(..) => (*unknown, state),
            Step::Add(amount) => (true, state + amount),
            Step::Insert(bit) => (true, state | bit),
        }
    }
}

pub(crate) fn translate(model: Model, ops: &[Op]) -> Vec<Operation<Oracle>> {
    let matters = |op: &&Op| match op.outcome {
        Outcome::Ok => true,
        Outcome::Info => op.f != Function::Read,
        Outcome::Fail => false,
    };
    let translate = |op: &Op| {
        let completed = op.completed.filter(|_| op.outcome == Outcome::Ok);
        Operation {
            client_id: None,
            call_time: op.invoked.index.into(),
            return_time: completed.map_or(u32::MAX, |place| place.index).into(),
            op: (step(model, op), completed.is_none()),
            metadata: None,
        }
    };
    ops.iter().filter(matters).map(translate).collect()
}

fn step(model: Model, op: &Op) -> Step {
    let number = |value: &Value| match (model, value) {
        (Model::Counter, Value::Int(number)) => *number,
        (Model::Set, Value::Int(number)) => 1 << number,
        (_, Value::Int(number)) => number + 1,
        _ => 0,
    };
    match (&op.f, &op.value) {
        (Function::Read, Value::List(elements)) => Step::Read(elements.iter().map(number).sum()),
        (Function::Read, value) => Step::Read(number(value)),
        (Function::Write, value) => Step::Write(number(value)),
        (Function::Cas, Value::List(pair)) => Step::Cas(number(&pair[0]), number(&pair[1])),
        (Function::Acquire, _) => Step::Cas(0, 1),
        (Function::Release, _) => Step::Cas(1, 0),
        (_, value) if model == Model::Set => Step::Insert(number(value)),
        (_, value) => Step::Add(number(value)),
    }
}
