//! The near-linear algorithms, the search and `porcupine-rs` on the same small histories.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zoobreak_checkers::Verdict;
use zoobreak_jepsen::files::{Function, Op, Outcome, Value};
use zoobreak_jepsen::linearizability::{Algorithm, FileResults, Model, Options, check};

use crate::oracle::translate;
use crate::simulate::{Shape, simulate};

const HISTORIES: u64 = 3000;

fn damage(ops: &mut [Op], rng: &mut impl Rng) {
    let other = ops[rng.random_range(0..ops.len())].clone();
    let op = &mut ops[rng.random_range(0..ops.len())];
    match (&op.f, &mut op.value, other.value) {
        (Function::Read, value, seen) if other.f == Function::Read => *value = seen,
        (Function::Read, Value::List(elements), _) => {
            *elements = elements.iter().filter(|_| rng.random()).cloned().collect();
        }
        (Function::Read, value, written @ Value::Int(_)) => *value = written,
        (Function::Cas, Value::List(pair), old @ Value::Int(_)) => pair[0] = old,
        (Function::Cas, Value::List(pair), Value::List(cas)) => pair[0] = cas[1].clone(),
        _ if op.outcome == Outcome::Ok => op.outcome = Outcome::Fail,
        _ => op.outcome = Outcome::Ok,
    }
}

fn linearizable(model: Model, ops: &[Op]) -> bool {
    porcupine_rs::check_operations(&translate(model, ops))
}

/// A witness must fail by itself. A counter's bounds come from all its adds, so it is exempt.
fn assert_witness(model: Model, results: &FileResults, context: &str) {
    let witness: Vec<Op> = results.operations.values().cloned().collect();
    assert!((1..=10).contains(&witness.len()), "{context}");
    assert!(
        model == Model::Counter || !linearizable(model, &witness),
        "{context}: {witness:#?}"
    );
}

fn agree(model: Model, values: Option<i64>, algorithm: Option<Algorithm>) {
    let mut invalid = 0;
    for seed in 0..HISTORIES {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let shape = Shape {
            model,
            ops: rng.random_range(2..22),
            clients: rng.random_range(1..7),
            crashes: [0.0, 0.1, 0.4][rng.random_range(0..3)],
            values,
        };
        let mut ops = simulate(shape, seed);
        let damages = seed % 4;
        (0..damages).for_each(|_| damage(&mut ops, &mut rng));
        let expected = linearizable(model, &ops);
        assert!(expected || damages > 0, "the simulation is wrong: {seed}");
        invalid += u64::from(!expected);
        for always_search in [false, true] {
            let context = format!("seed {seed}, {shape:?}, always_search {always_search}");
            let options = Options {
                always_search,
                ..Options::new(model)
            };
            let results = check(&ops, &options).unwrap();
            assert_eq!(results.verdict != Verdict::Invalid, expected, "{context}");
            if !expected {
                assert_witness(model, &results, &context);
            }
            if let Some(algorithm) = algorithm.filter(|_| !always_search) {
                assert_eq!(results.algorithm, algorithm, "{context}");
            }
        }
    }
    assert!(invalid > HISTORIES / 5, "only {invalid} were invalid");
}

#[test]
fn registers_of_unique_values() {
    agree(Model::CasRegister, None, Some(Algorithm::NearLinear));
}

#[test]
fn registers_of_few_values() {
    agree(Model::CasRegister, Some(2), None);
    agree(Model::CasRegister, Some(4), None);
}

#[test]
fn mutexes() {
    agree(Model::Mutex, None, None);
}

#[test]
fn sets() {
    agree(Model::Set, None, Some(Algorithm::NearLinear));
    agree(Model::Set, Some(5), Some(Algorithm::NearLinear));
}

#[test]
fn counters() {
    agree(Model::Counter, Some(1), None);
    agree(Model::Counter, Some(4), None);
}
