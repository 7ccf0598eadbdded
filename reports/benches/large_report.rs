//! The report of a million operations and 500 elections: its size, and a file to open.

#[path = "../tests/busy_run/mod.rs"]
mod busy_run;

use std::path::Path;

use zoobreak_checkers::check_run;
use zoobreak_reports::NoLogs;

fn main() {
    let (info, history) = busy_run::busy_run(1_000_000, 500);
    let page = zoobreak_reports::run_report(&NoLogs, &info, &history, &check_run(&info, &history));
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("large-report.html");
    std::fs::write(&path, &page).unwrap();
    println!("{:.1} MB: {}", page.len() as f64 / 1e6, path.display());
}
