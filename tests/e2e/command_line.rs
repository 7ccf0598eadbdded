//! What a user is told when something is missing or mistyped.

use std::fs;

use crate::support::{Finished, Home};

#[test]
fn mistakes_are_refused_with_the_remedy_before_anything_is_written() {
    let home = Home::new();
    home.write(
        "typo.toml",
        "steps = [\n  { do = \"kil\", node = \"leader\" },\n]\n",
    );
    let steps = "steps = [{ do = \"heal\" }]";
    home.write(
        "tick.toml",
        &format!("{steps}\n[settings]\nsynclimit = 3\ntickTime = \"2s\""),
    );
    home.write(
        "kind.toml",
        &format!("{steps}\n[workload]\nrate = 5\nkind = \"sets\""),
    );
    fs::write(home.path("latin.toml"), b"\n# caf\xe9").unwrap();
    for (arguments, words) in [
        ("run tick.toml", "tick.toml:4: tickTime is `2s`"),
        (
            "run tick.toml",
            "note: tick.toml:3: ZooKeeper has no setting `synclimit`",
        ),
        ("run kind.toml", "kind.toml:4: there is no workload `sets`"),
        ("run latin.toml", "not UTF-8 text, at line 2"),
        (
            "run --clients 501",
            "with the options given, `clients` is 501",
        ),
        (
            "run typo.toml",
            "typo.toml:2: there is no step `kil`; did you mean `kill`?",
        ),
        ("run smok", "did you mean `smoke`?"),
        ("run missing.toml", "cannot read the scenario missing.toml"),
        ("run --workload sets", "there is no workload `sets`"),
        ("run --nodes 40", "must be from 2 to 9"),
        ("run --duration 30", "needs a unit"),
        ("run --set tickTime=2s", "must be a whole number"),
        ("run --set dataDir=/elsewhere", "`dataDir` cannot be set"),
        ("run --target .", "it holds no ZooKeeper jar"),
        ("run --target builtin,builtin", "2 targets for 3 nodes"),
        ("check .", "is not a run folder"),
    ] {
        home.zoobreak(arguments).assert_error(2, words);
    }
    assert!(!home.path("runs").exists());
}

#[test]
fn a_folder_with_files_is_not_overwritten() {
    let home = Home::new();
    fs::create_dir(home.path("mine")).unwrap();
    home.write("mine/run.json", "precious");
    home.zoobreak("run --out mine")
        .assert_error(2, "give --out a new or empty folder");
    assert_eq!(
        fs::read_to_string(home.path("mine/run.json")).unwrap(),
        "precious"
    );
}

#[test]
fn a_full_stderr_costs_no_results() {
    let home = Home::new();
    let full = fs::File::create("/dev/full").unwrap();
    let output = home
        .command("run leader-kill --out out")
        .stderr(full)
        .output();
    Finished::from(output.unwrap()).assert_exit(0);
    assert!(home.path("out/report.html").exists());
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let home = Home::new();
    let help = home.zoobreak("--help").stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect();
    assert!(commands.len() > 12);
    let completions = home.zoobreak("completions bash").stdout;
    for command in commands {
        let help = home.zoobreak(&format!("{command} --help")).stdout;
        assert!(
            help.split("Example")
                .nth(1)
                .is_some_and(|example| example.contains(command)),
            "{command}"
        );
        assert!(completions.contains(command));
    }
}

#[test]
fn a_scenario_as_editors_save_it_reads_like_a_clean_one() {
    let home = Home::new();
    let clean = home.zoobreak("list follower-restart").stdout;
    home.write(
        "saved.toml",
        &format!(
            "\u{feff}\r\n{}",
            clean
                .replace('\n', "  \r\n")
                .replace("\"1s\"", "\" 1000 MS \"")
        ),
    );
    let saved = home.read("saved.toml");
    let wide = Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes));
    std::fs::write(home.path("wide.toml"), wide).unwrap();
    let plan = home.zoobreak("run wide.toml --dry-run");
    assert!(plan.assert_exit(0).stdout.contains("for = \"1s\""));
    for (scenario, out) in [("follower-restart", "clean"), ("saved.toml", "saved")] {
        home.zoobreak(&format!("run {scenario} --out {out}"))
            .assert_exit(0);
    }
    assert_eq!(
        home.json("saved/run.json")["scenario"],
        home.json("clean/run.json")["scenario"]
    );
}

#[test]
fn a_listed_scenario_can_be_saved_and_run_into_the_default_folder() {
    let home = Home::new();
    assert!(
        home.zoobreak("list")
            .assert_exit(0)
            .stdout
            .contains("lawful-truncation")
    );
    home.write(
        "mine.toml",
        &home.zoobreak("list leader-kill").assert_exit(0).stdout,
    );
    home.zoobreak("run mine.toml").assert_exit(0);
    assert!(home.path("runs/latest/report.html").exists());
}
