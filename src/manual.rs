//! Holds the manual to the command line: its examples parse, its links lead somewhere, and its
//! page of commands is the one that the code gives.

use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::{Arg, CommandFactory, Parser};
use itertools::Itertools;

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

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let row = |argument: &Arg| {
        let help = argument
            .get_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        let defaults = argument
            .get_default_values()
            .iter()
            .map(|it| it.to_string_lossy())
            .join(",");
        let default = match defaults.is_empty() || !argument.get_action().takes_values() {
            true => String::new(),
            false => format!(" [default: {defaults}]"),
        };
        let [name, help] = [argument.to_string(), help + &default].map(|it| it.replace('|', "\\|"));
        format!("| `{name}` | {} |\n", help.replace('<', "&lt;").trim())
    };
    let shown = arguments.filter(|it| !it.is_hide_set() && it.get_id() != "help");
    match String::from_iter(shown.map(row)) {
        rows if rows.is_empty() => rows,
        rows => format!("\n| Argument | Meaning |\n|---|---|\n{rows}"),
    }
}

#[test]
fn the_page_of_commands_is_what_the_code_gives() {
    let mut cli = Cli::command();
    cli.build();
    let [run, compare] = ["run", "compare"].map(|name| cli.find_subcommand(name).unwrap());
    let has = |command: &clap::Command, argument: &Arg| {
        let same = |other: &Arg| {
            other.get_id() == argument.get_id() && other.get_help() == argument.get_help()
        };
        command.get_arguments().any(same)
    };
    let shared = run
        .get_arguments()
        .filter(|it| has(compare, it) && it.get_id() != "help")
        .collect_vec();
    let mut generated = String::new();
    for command in cli
        .get_subcommands()
        .filter(|it| !it.is_hide_set() && it.get_name() != "help")
    {
        let takes_shared = shared.iter().all(|it| has(command, it));
        let own = command
            .get_arguments()
            .filter(|it| !takes_shared || !shared.contains(it));
        let also = if takes_shared {
            " It also takes the [options of a run](#options-of-a-run)."
        } else {
            ""
        };
        let (name, about) = (command.get_name(), command.get_about().unwrap());
        generated += &format!("\n## {name}\n\n{about}.{also}\n{}", table(own));
    }
    generated += &format!("\n## Options of a run\n{}", table(shared.into_iter()));

    let path = Path::new(ROOT).join("docs/commands.md");
    let page = fs::read_to_string(&path).unwrap();
    let wanted = [page.split(GENERATED).next().unwrap(), GENERATED, &generated].concat();
    if env::var_os("UPDATE_MANUAL").is_some() {
        fs::write(&path, &wanted).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == wanted, "{GENERATED}");
}
