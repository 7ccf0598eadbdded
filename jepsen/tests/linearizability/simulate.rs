//! Histories of a simulated object, linearizable until they are damaged.

use std::collections::BTreeSet;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zoobreak_jepsen::files::{Function, Op, Outcome, Place, Value};
use zoobreak_jepsen::linearizability::Model;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub model: Model,
    pub ops: usize,
    pub clients: usize,
    /// The share of updates whose outcome is unknown.
    pub crashes: f64,
    /// How many values there are, or `None` for a new one each time.
    pub values: Option<i64>,
}

#[derive(Default)]
struct Object {
    register: Value,
    locked: bool,
    elements: BTreeSet<Value>,
    total: i64,
}

impl Object {
    /// False if the operation fails.
    fn apply(&mut self, model: Model, op: &mut Op) -> bool {
        match (model, &op.f, &op.value) {
            (Model::Set, Function::Read, _) => {
                op.value = Value::List(self.elements.iter().cloned().collect());
            }
            (Model::Counter, Function::Read, _) => op.value = Value::Int(self.total),
            (_, Function::Read, _) => op.value = self.register.clone(),
            (Model::Counter, _, Value::Int(amount)) => self.total += amount,
            (Model::Set, _, element) => drop(self.elements.insert(element.clone())),
            (Model::Mutex, f, _) => {
                let wanted = *f == Function::Acquire;
                return std::mem::replace(&mut self.locked, wanted) != wanted;
            }
            (_, _, value) => match value.as_pair() {
                Some((old, _)) if *old != self.register => return false,
                Some((_, new)) => self.register = new.clone(),
                None => self.register = value.clone(),
            },
        }
        true
    }
}

pub(crate) fn simulate(shape: Shape, seed: u64) -> Vec<Op> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut object = Object::default();
    let mut ops: Vec<Op> = Vec::new();
    // Each client's operation, and whether it has had its effect.
    let mut pending: Vec<Option<(usize, bool)>> = vec![None; shape.clients];
    let mut places = (0..).map(|index| Place {
        index,
        line: index + 1,
    });
    while ops.len() < shape.ops || pending.iter().any(Option::is_some) {
        let client = rng.random_range(0..shape.clients);
        pending[client] = match pending[client] {
            None if ops.len() == shape.ops => None,
            None => {
                let new = shape.values.map(|values| rng.random_range(0..values));
                let new = new.unwrap_or(ops.len() as i64);
                let (f, value) = request(shape.model, new, &object, &mut rng);
                ops.push(Op {
                    process: Value::Int(client as i64),
                    f,
                    value,
                    names_key: false,
                    outcome: Outcome::Info,
                    invoked: places.next().unwrap(),
                    completed: None,
                });
                Some((ops.len() - 1, false))
            }
            Some((index, false)) => {
                let op = &mut ops[index];
                let crashed = op.f != Function::Read && rng.random_bool(shape.crashes);
                let ok = (!crashed || rng.random()) && object.apply(shape.model, op);
                if !crashed {
                    op.outcome = if ok { Outcome::Ok } else { Outcome::Fail };
                }
                Some((index, true))
            }
            Some((index, true)) => {
                ops[index].completed = places.next();
                None
            }
        };
    }
    ops
}

fn request(model: Model, new: i64, object: &Object, rng: &mut impl Rng) -> (Function, Value) {
    match (model, rng.random_range(0..4)) {
        (Model::Mutex, 0 | 1) => (Function::Acquire, Value::Nil),
        (Model::Mutex, _) => (Function::Release, Value::Nil),
        (_, 0 | 1) => (Function::Read, Value::Nil),
        (Model::Counter, _) => (
            Function::Add,
            Value::Int(if new == 3 { -1 } else { new + 1 }),
        ),
        (Model::Set, _) => (Function::Add, Value::Int(new)),
        (Model::CasRegister, 2) => (Function::Write, Value::Int(new)),
        (Model::CasRegister, _) => {
            let old = object.register.clone();
            (Function::Cas, Value::pair(old, Value::Int(new)))
        }
    }
}
