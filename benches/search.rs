//! Seconds to the first finding: the search, against the same faults by a timer, as in Jepsen.
//!
//! Arguments: a budget for each, then subjects, which are defects or targets. By default five
//! minutes and every defect.

#[allow(dead_code, reason = "shared with other benchmarks")]
mod support;

use std::fs;

use serde_json::Value;
use support::{arguments, zoobreak};
use zoobreak_node::Defect;

fn first_finding(options: &str) -> Option<f64> {
    let folder = tempfile::tempdir().unwrap();
    let mut search = zoobreak(
        folder.path(),
        &format!("nightly --fail-fast --seed 1 --out out {options}"),
    );
    assert!(matches!(search.status().unwrap().code(), Some(0 | 1 | 3)));
    let results: Value =
        serde_json::from_slice(&fs::read(folder.path().join("out/results.json")).unwrap()).unwrap();
    let times = results["findings"]
        .as_array()?
        .iter()
        .filter_map(|finding| finding["first_found_s"].as_f64());
    times.min_by(f64::total_cmp)
}

fn main() {
    let arguments = arguments();
    let budget = arguments.first().map_or("5m", String::as_str);
    let subjects: Vec<&str> = match &arguments[..] {
        [] | [_] => Defect::ALL.iter().map(|defect| defect.name()).collect(),
        [_, named @ ..] => named.iter().map(String::as_str).collect(),
    };
    for subject in subjects {
        let flag = subject.parse::<Defect>().map_or("--target", |_| "--defect");
        let options = format!(
            "--budget {budget} {flag} {}",
            shlex::try_quote(subject).unwrap()
        );
        let [search, timer] =
            ["", "--timed"].map(|mode| first_finding(&format!("{options} {mode}")));
        let show = |found: Option<f64>| {
            found.map_or(format!("nothing in {budget}"), |seconds| {
                format!("{seconds:.0} s")
            })
        };
        let ratio = search
            .zip(timer)
            .map(|(search, timer)| format!("; ratio {:.2}", search / timer));
        println!(
            "{subject:22} search: {}; timer: {}{}",
            show(search),
            show(timer),
            ratio.unwrap_or_default()
        );
    }
}
