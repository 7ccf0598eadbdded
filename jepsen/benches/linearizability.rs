//! Check time beside `porcupine-rs`, without parsing. Ours includes finding the witness.

#[path = "../tests/linearizability/corpus.rs"]
mod corpus;
#[path = "../tests/linearizability/oracle.rs"]
mod oracle;
#[path = "../tests/linearizability/simulate.rs"]
mod simulate;

use std::time::{Duration, Instant};

use zoobreak_checkers::Verdict;
use zoobreak_jepsen::files::Op;
use zoobreak_jepsen::linearizability::{Model, Options, check};

use simulate::{Shape, simulate};

const MODEL: Model = Model::CasRegister;
const ROUNDS: usize = 5;

fn fastest(mut work: impl FnMut()) -> Duration {
    let round = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    (0..ROUNDS).map(round).min().unwrap()
}

/// Each history comes with whether it is linearizable.
fn ours(histories: &[(Vec<Op>, bool)]) -> Duration {
    fastest(|| {
        for (ops, valid) in histories {
            let verdict = check(ops, &Options::new(MODEL)).unwrap().verdict;
            assert_eq!(verdict == Verdict::Valid, *valid);
        }
    })
}

fn compare(title: &str, histories: &[(Vec<Op>, bool)]) {
    let translated: Vec<_> = histories
        .iter()
        .map(|(ops, valid)| (oracle::translate(MODEL, ops), *valid))
        .collect();
    let ours = ours(histories);
    let theirs = fastest(|| {
        for (ops, valid) in &translated {
            assert_eq!(porcupine_rs::check_operations(ops), *valid);
        }
    });
    let ratio = theirs.div_duration_f64(ours);
    println!("{title}: zoobreak {ours:.1?}, porcupine-rs {theirs:.1?}, {ratio:.1} times as fast");
}

fn register(ops: usize, clients: usize, crashes: f64, values: Option<i64>) -> [(Vec<Op>, bool); 1] {
    let shape = Shape {
        model: MODEL,
        ops,
        clients,
        crashes,
        values,
    };
    [(simulate(shape, 1), true)]
}

fn main() {
    compare(
        "100,000 operations, 10 clients, unique values",
        &register(100_000, 10, 0.0, None),
    );
    compare(
        "10,000 operations, 10 clients, 5 values",
        &register(10_000, 10, 0.0, Some(5)),
    );
    match corpus::load() {
        Some(corpus) => {
            let etcd: Vec<_> = corpus
                .into_iter()
                .filter(|history| history.file.starts_with("etcd/") && history.model == MODEL)
                .map(|history| (history.ops, history.verdict == "valid"))
                .collect();
            compare(&format!("{} etcd histories", etcd.len()), &etcd);
        }
        None => println!("etcd histories: skipped, as ZOOBREAK_CORPUS is not set"),
    }
    let [small, large] = [100_000, 1_000_000].map(|ops| ours(&register(ops, 50, 0.02, None)));
    let growth = large.div_duration_f64(small);
    println!(
        "50 clients, 2% unknown: 100,000 in {small:.1?}, 1,000,000 in {large:.1?}, {growth:.1} times as long"
    );
}
