//! Holds the manual to the command line: its examples parse, its links lead somewhere, and its
//! page of commands is the one that the code gives.

use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::{CommandFactory, Parser};

use crate::Cli;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const GENERATED: &str =
    "<!-- The rest is written by `UPDATE_MANUAL=1 cargo test --workspace --bins manual`. -->\n";

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let top = ["README.md", "CONTRIBUTING.md"].map(|name| Path::new(ROOT).join(name));
    let paths = docs.map(|file| file.unwrap().path()).chain(top);
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn every_example_is_a_command_that_parses() {
    let mut count = 0;
    for (path, text) in pages() {
        let lines = text.lines().filter(|line| line.starts_with("zoobreak "));
        let blocks = text
            .split("```sh\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap());
        let in_blocks = lines.filter(|line| blocks.clone().any(|block| block.contains(line)));
        let inline = text
            .split('`')
            .filter(|it| it.starts_with("zoobreak ") && it.contains(" --"));
        let is_placeholder = |word: &str| word.chars().all(|c| c.is_ascii_uppercase());
        // One with a word in capitals, or a flag at its end, only shows a form.
        let is_whole = |it: &&str| {
            !it.split(' ').any(is_placeholder) && !it.rsplit(' ').next().unwrap().starts_with("--")
        };
        for example in in_blocks.chain(inline.filter(is_whole)) {
            let words = shlex::split(example.split(" >").next().unwrap()).unwrap();
            let refusal = Cli::try_parse_from(words)
                .err()
                .filter(clap::Error::use_stderr);
            assert!(
                refusal.is_none(),
                "{}: {example}\n{}",
                path.display(),
                refusal.unwrap()
            );
            count += 1;
        }
    }
    assert!(count > 50);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (path, text) in pages() {
        let links = text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(
                target.exists() && (wanted.is_empty() || has_heading()),
                "{}: {link}",
                path.display()
            );
        }
    }
}

#[test]
fn the_page_of_commands_is_what_the_code_gives() {
    let cli = Cli::command();
    let shown = cli.get_subcommands().filter(|it| !it.is_hide_set());
    let rows = shown.map(|it| format!("| `{}` | {} |\n", it.get_name(), it.get_about().unwrap()));
    let generated = format!(
        "\n| Command | Does |\n|---|---|\n{}",
        String::from_iter(rows)
    );

    let path = Path::new(ROOT).join("docs/commands.md");
    let page = fs::read_to_string(&path).unwrap();
    let wanted = [page.split(GENERATED).next().unwrap(), GENERATED, &generated].concat();
    if env::var_os("UPDATE_MANUAL").is_some() {
        fs::write(&path, &wanted).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == wanted, "{GENERATED}");
}
