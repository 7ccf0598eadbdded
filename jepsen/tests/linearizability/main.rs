mod agreement;
mod corpus;
mod oracle;
mod simulate;

use zoobreak_checkers::Verdict;
use zoobreak_jepsen::files::{self, Function, Value};
use zoobreak_jepsen::linearizability::{FileResults, Model, Options, check};

use simulate::{Shape, simulate};

fn check_lines(lines: &str, options: &Options<'_>) -> FileResults {
    check(&files::parse(lines).unwrap(), options).unwrap()
}

fn register(ops: usize, clients: usize, values: Option<i64>) -> Shape {
    Shape {
        model: Model::CasRegister,
        ops,
        clients,
        crashes: 0.02,
        values,
    }
}

#[test]
#[ignore = "needs the corpus of published histories, named by ZOOBREAK_CORPUS"]
fn corpus_histories_get_their_published_verdicts() {
    let corpus = corpus::load().expect("ZOOBREAK_CORPUS is not set");
    assert!(!corpus.is_empty());
    for history in corpus {
        let results = check(&history.ops, &Options::new(history.model)).unwrap();
        let file = history.file;
        assert_eq!(results.verdict.to_string(), history.verdict, "{file}");
        assert!(results.operations.len() <= 8, "{file}: {results:#?}");
    }
}

#[test]
fn a_stale_read_in_a_long_history_has_a_short_witness() {
    let mut ops = simulate(register(20_000, 50, None), 1);
    let options = Options::new(Model::CasRegister);
    assert_eq!(check(&ops, &options).unwrap().verdict, Verdict::Valid);
    let is_read = |op: &files::Op| op.f == Function::Read && op.value != Value::Nil;
    let first = ops.iter().position(is_read).unwrap();
    let last = ops.iter().rposition(is_read).unwrap();
    ops[last].value = ops[first].value.clone();
    let results = check(&ops, &options).unwrap();
    assert!(results.operations.contains_key(&(last as u64)));
    assert!(results.operations.len() <= 6, "{results:#?}");
}

#[test]
fn a_witness_says_who_did_what_on_which_lines() {
    let lines = "0 :invoke :write 1\n0 :ok :write 1\n0 :invoke :write 2\n0 :ok :write 2\n\
                 1 :invoke :read nil\n1 :ok :read 1\n";
    let results = check_lines(lines, &Options::new(Model::CasRegister));
    let expected = "A value was found again after another had replaced it:
  process 0: write 1, called on line 1, ok on line 2
  process 0: write 2, called on line 3, ok on line 4
  process 1: read 1, called on line 5, ok on line 6";
    assert_eq!(results.checks[0].witnesses[0].text, expected);
}

#[test]
fn keys_are_checked_apart() {
    let lines = "0 :invoke :write [:a 1]\n0 :ok :write [:a 1]\n\
                 0 :invoke :read [:b nil]\n0 :ok :read [:b nil]\n";
    let options = Options {
        keyed: true,
        ..Options::new(Model::CasRegister)
    };
    assert_eq!(check_lines(lines, &options).verdict, Verdict::Valid);
    let unkeyed = check(
        &files::parse(lines).unwrap(),
        &Options::new(Model::CasRegister),
    );
    assert!(unkeyed.unwrap_err().cause.contains("--keyed"));
    let one_key = lines.replace(":b", ":a");
    assert_eq!(check_lines(&one_key, &options).verdict, Verdict::Invalid);
}

#[test]
fn a_search_at_either_limit_is_unknown() {
    let ops = simulate(register(5000, 5, Some(3)), 1);
    let unlimited = Options::new(Model::CasRegister);
    assert_eq!(check(&ops, &unlimited).unwrap().verdict, Verdict::Valid);
    let (mut late, mut small) = (unlimited, unlimited);
    late.limits.out_of_time = &|| true;
    small.limits.memory_bytes = 1000;
    for (options, limit) in [(late, "time limit"), (small, "memory limit")] {
        let [check] = check(&ops, &options).unwrap().checks;
        assert_eq!(check.verdict, Verdict::Unknown);
        assert!(check.summary.contains(limit), "{}", check.summary);
    }
}

#[test]
fn a_history_without_any_outcome_is_unknown() {
    let results = check_lines("0 :invoke :write 1\n", &Options::new(Model::CasRegister));
    assert_eq!(results.verdict, Verdict::Unknown);
}

#[test]
fn operations_of_another_model_are_refused() {
    let ops = files::parse("0 :invoke :read nil\n1 :invoke :cas 3\n").unwrap();
    for (model, cause) in [
        (Model::Set, "no \"cas\""),
        (Model::CasRegister, "[old new]"),
    ] {
        let bad = check(&ops, &Options::new(model)).unwrap_err();
        assert!(bad.line == 2 && bad.cause.contains(cause), "{bad}");
    }
}
