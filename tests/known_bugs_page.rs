//! docs/known-bugs.md has the tables that the scenarios' records give. `UPDATE_MANUAL=1` rewrites them.

use std::{env, fs};

use itertools::Itertools;
use zoobreak_bugs::{KNOWN_BUGS, KnownBug};

fn table(headings: &[String], rows: impl Iterator<Item = Vec<String>>) -> String {
    let row = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let rule = "|---".repeat(headings.len());
    format!(
        "{}{rule}|\n{}",
        row(headings),
        rows.map(|it| row(&it)).join("")
    )
}

fn name(bug: &KnownBug) -> String {
    format!("`{}`", bug.scenario)
}

/// The worst harm first.
fn mechanisms() -> String {
    let rows = KNOWN_BUGS.iter().sorted_by_key(|bug| bug.harm).map(|bug| {
        vec![
            name(bug),
            bug.fixed.iter().join(", "),
            bug.needs.to_string(),
            bug.harm.to_string(),
            bug.mechanism.clone(),
        ]
    });
    table(
        &["Scenario", "Fixed in", "Needs", "Harm", "What goes wrong"].map(String::from),
        rows,
    )
}

fn advice() -> String {
    let rows = KNOWN_BUGS
        .iter()
        .flat_map(|bug| &bug.advice)
        .unique()
        .map(|advice| {
            let alike = KNOWN_BUGS
                .iter()
                .filter(|bug| bug.advice.as_ref() == Some(advice));
            vec![alike.map(name).join(", "), advice.clone()]
        });
    table(&["Bug".into(), "Advice".into()], rows)
}

#[test]
fn the_page_of_known_bugs_is_what_their_records_give() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/known-bugs.md");
    let mut wanted = fs::read_to_string(path).unwrap();
    for (part, text) in [("mechanisms", mechanisms()), ("advice", advice())] {
        let mark = format!("<!-- {part} -->\n");
        let start = wanted.find(&mark).unwrap() + mark.len();
        let end = start + wanted[start..].find("<!-- end -->").unwrap();
        wanted.replace_range(start..end, &format!("\n{text}\n"));
    }
    if env::var_os("UPDATE_MANUAL").is_some() {
        fs::write(path, &wanted).unwrap();
    }
    let advice = "run this test with UPDATE_MANUAL=1";
    assert!(fs::read_to_string(path).unwrap() == wanted, "{advice}");
}
