//! JUnit XML, which CI systems show as tests.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use zoobreak_checkers::Verdict;

/// What has no verdict is skipped, and what is inconclusive is an error.
pub(crate) fn case(class: &str, name: &str, verdict: Option<Verdict>, message: &str) -> TestCase {
    let mut status = match verdict {
        None => TestCaseStatus::skipped(),
        Some(Verdict::Valid) => TestCaseStatus::success(),
        Some(Verdict::Unknown) => TestCaseStatus::non_success(NonSuccessKind::Error),
        Some(Verdict::Invalid) => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    status.set_message(message);
    let mut case = TestCase::new(name, status);
    case.set_classname(format!("zoobreak.{class}"))
        .set_time(Duration::ZERO);
    case
}

/// What a scenario never came to was not tested, and so is a skipped case.
pub(crate) fn add_caveats(suite: &mut TestSuite, unreached: &[String], notes: &[String]) {
    suite.add_test_cases(
        unreached
            .iter()
            .map(|what| case("unreached", what, None, what)),
    );
    if !notes.is_empty() {
        suite.set_system_out(notes.join("\n"));
    }
}

pub(crate) fn document(name: String, suites: impl IntoIterator<Item = TestSuite>) -> String {
    let mut report = Report::new(name);
    for mut suite in suites {
        let times = suite.test_cases.iter().filter_map(|case| case.time);
        suite.set_time(times.fold(Duration::ZERO, Duration::saturating_add));
        report.add_test_suite(suite);
    }
    let times = report.test_suites.iter().filter_map(|suite| suite.time);
    report.set_time(times.fold(Duration::ZERO, Duration::saturating_add));
    let xml = report.to_string().expect("a String takes any write");
    // XML forbids these as it does control characters, and the library drops only those.
    xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
