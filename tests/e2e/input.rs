//! Files and options as users have them: each is taken, or refused with its cause.

use std::fs;

use zoobreak_campaigns::CampaignFolder;

use crate::support::{Finished, Home, on_both_targets};

const ENSEMBLE: &str = "initLimit=10\nsyncLimit=5\ndataDir=/srv/zk\nserver.1=zk1.example:2888:3888\n\
    server.2=zk2.example:2888:3888;2181;2281\nserver.3=zk3.example:2888:3888;2181;\n";
const IDLE: &str = "steps = [{ do = \"heal\" }]\n";

fn with_zoo_cfg(text: &str) -> Home {
    let home = Home::new();
    home.write("zoo.cfg", text);
    home.write("idle.toml", IDLE);
    home
}

#[track_caller]
fn assert_notes(finished: &Finished, notes: &[&str]) {
    for note in notes {
        assert!(finished.stderr.contains(note), "{}", finished.stderr);
    }
}

on_both_targets! {
    fn a_zoo_cfg_for_tls_runs_without_it_if_asked(target) {
        let run = with_zoo_cfg(&format!(
            "tickTime=200\nsecureClientPort=2281\njute.maxbuffer=8388608\nleader.maxConcurrentSnapshots=5\n{ENSEMBLE}"
        ))
        .run(&format!("idle.toml --zoo-cfg zoo.cfg --target {target} --tls=off"));
        assert_notes(&run.assert_valid().finished, &[
            "zoo.cfg:3: `jute.maxbuffer` has no effect in zoo.cfg: it is a system property",
        ]);
        assert!(!run.finished.stderr.contains("did you mean"));
        assert_eq!(run.folder.read_info().unwrap().settings.zoo_cfg["leader.maxConcurrentSnapshots"], "5");
    }
}

#[test]
fn a_zoo_cfg_without_its_dynamic_file_or_limits_says_what_is_used() {
    let run = with_zoo_cfg("tickTime=300\ndynamicConfigFile=/srv/zk/members.dynamic\n")
        .run("idle.toml --zoo-cfg zoo.cfg --nodes 5 --value-size 1KiB");
    assert_notes(
        &run.assert_valid().finished,
        &[
            "zoo.cfg:2: dynamicConfigFile /srv/zk/members.dynamic is neither there nor beside this file, so --nodes",
            "it has no initLimit, so 10 ticks of 300 ms are used",
            "it has no syncLimit, so 5 ticks of 300 ms are used",
        ],
    );
    let info = run.folder.read_info().unwrap();
    assert_eq!(info.nodes.len(), 5);
    assert_eq!(
        [
            &info.settings.zoo_cfg["initLimit"],
            &info.settings.zoo_cfg["syncLimit"]
        ],
        ["10", "5"]
    );
    assert_eq!(info.scenario.workload.value_size, 1024);
}

#[test]
fn groups_and_weights_in_a_dynamic_file_are_noted() {
    let home = with_zoo_cfg("initLimit=10\nsyncLimit=5\ndynamicConfigFile=members\n");
    home.write(
        "members",
        "server.1=a:1:2\nserver.2=b:1:2\ngroup.1=1:2\nweight.1=0\n",
    );
    let run = home.run("idle.toml --zoo-cfg zoo.cfg");
    let note = "`group` and `weight` lines are dropped, since the built-in node has none";
    assert_notes(&run.assert_valid().finished, &[note]);
}

#[test]
fn a_comment_after_a_number_is_refused_as_zookeeper_refuses_it() {
    for (key, value) in [
        ("maxClientCnxns", "200 # per host"),
        ("tickTime", "2000 # 心跳间隔"),
    ] {
        with_zoo_cfg(&format!("{key}={value}\n{ENSEMBLE}"))
            .zoobreak("run --zoo-cfg zoo.cfg")
            .assert_error(
                2,
                &format!("zoo.cfg:1: {key}: a comment cannot follow a value"),
            );
    }
}

#[test]
fn a_name_is_suggested_only_when_it_is_close() {
    let home = Home::new();
    for (arguments, words) in [
        ("run overheat", "no scenario `overheat`. `zoobreak list`"),
        ("run zk-4644", "no scenario `zk-4644`. `zoobreak list`"),
        ("run --workload sets", "did you mean `set`?"),
        ("run --workload bank", "`bank`; choose from register, "),
        ("run --set maxHeap=1", "no setting `maxHeap`. --force-keys"),
        (
            "run --set zookeeper.forceSync=no",
            "did you mean `forceSync`?",
        ),
        ("run --value-size big", "`big` is not a size"),
        (
            "compare --vary value-size=1kB,1MB",
            "`value-size` is 1000000",
        ),
    ] {
        home.zoobreak(arguments).assert_error(2, words);
    }
}

#[test]
fn a_small_file_cannot_take_much_memory() {
    let long = "x".repeat(400_000);
    let lines = |count, line: &str| -> String {
        (0..count)
            .map(|n: u32| line.replace('N', &format!("{n:x}")))
            .collect()
    };
    let repeated =
        |step: &str| format!("steps = [{{ do = 'repeat', times = 90000, steps = [{step}] }}]");
    let too_long = "big:1: written out, the steps come to more than 16 MiB";
    let home = Home::new();
    for (text, option, words) in [
        (
            format!(
                "parameters.p = '{long}'\nsteps = [{}]",
                lines(20_000, "{do='heal',name='$p'},")
            ),
            "",
            "big:2: with this use of `p`, the parameters add more than 1 MiB",
        ),
        (
            repeated(&format!("{{ do = 'name', node = 1, as = '{long}' }}")),
            "",
            too_long,
        ),
        (
            repeated(&format!(
                "{{ do = 'kill', node = [{}] }}",
                lines(1000, "1,")
            )),
            "",
            too_long,
        ),
        (
            format!(
                "steps = [{{ do = 'name', node = 1, as = '{long}' }}, {{ do = 'kill', node = '{long}y' }}]"
            ),
            "",
            "is neither a role nor a name",
        ),
        (
            format!("{IDLE}[settings]\n{}", lines(90_000, "kN=1\n")),
            "",
            "big:2: there are more than 1000 settings",
        ),
        (
            format!("{IDLE}[settings.{long}]\n{}", lines(20_000, "kN=1\n")),
            "",
            "key is over 1000 bytes",
        ),
        (
            lines(90_000, "kN=1\n"),
            "--zoo-cfg",
            "big:1001: there are more than 1000 settings",
        ),
    ] {
        home.write("big", &text);
        let script =
            format!("ulimit -v 2000000; exec ./zoobreak run --target builtin {option} ./big");
        let output = home.program("sh").args(["-c", &script]).output();
        Finished::from(output.unwrap()).assert_error(2, words);
    }
}

#[test]
fn a_register_can_start_with_a_value() {
    let home = Home::new();
    let check = |history: &str, options: &str| {
        home.write("h.txt", history);
        home.zoobreak(&format!("check h.txt --model {options}"))
    };
    let cas = "0 :invoke :cas [0 1]\n0 :ok :cas [0 1]\n";
    let read = |value: &str| format!("0 :invoke :read nil\n0 :ok :read {value}\n");
    // The first has unique values, and the second needs the search.
    let repeats = format!("{cas}0 :invoke :write 0\n0 :ok :write 0\n{cas}");
    for history in [cas, &repeats] {
        check(history, "cas-register").assert_exit(1);
        check(history, "cas-register --initial 0").assert_exit(0);
        check(history, "cas-register --initial -1").assert_exit(1);
        check(
            &format!("{history}{}", read("0")),
            "cas-register --initial 0",
        )
        .assert_exit(1);
    }
    check(&read("nil"), "cas-register --initial 0").assert_exit(1);
    check(&read(":a"), "cas-register --initial :a --memory-limit 64MB").assert_exit(0);
    check(
        &(read("[1 0]") + &read("[2 0]")),
        "cas-register --keyed --initial 0",
    )
    .assert_exit(0);
    check(cas, "cas-register --initial '0 1'").assert_error(2, "write one value in EDN");
    check(cas, "counter --initial 0").assert_error(2, "--initial is for a cas-register");
}

#[test]
fn no_shell_is_offered_the_hidden_command() {
    let home = Home::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = home.zoobreak(&format!("completions {shell}")).stdout;
        assert!(
            script.contains("nightly") && !script.contains("controller"),
            "{shell}"
        );
    }
}

/// Kubernetes takes the first rule that fits, and an evicted shard with a finding fits both.
#[test]
fn the_kubernetes_job_heeds_an_eviction_before_an_exit_code() {
    let job = include_str!("../../deploy/kubernetes-job.yaml");
    let first_rule = job.split("- action: ").nth(1).unwrap();
    assert!(first_rule.starts_with("Ignore") && first_rule.contains("type: DisruptionTarget"));
}

#[test]
fn a_folder_that_another_command_has_just_taken_is_refused() {
    let home = Home::new();
    let _winner = CampaignFolder::create(&home.path("out")).unwrap();
    for command in ["run", "nightly --runs 1", "compare --vary rate=1,2"] {
        home.zoobreak(&format!("{command} --out out"))
            .assert_error(2, "is in use; give --out a new or empty folder");
    }
    assert_eq!(fs::read_dir(home.path("out")).unwrap().count(), 0);
}

#[test]
fn junit_has_its_times_and_no_character_that_xml_forbids() {
    let home = Home::new();
    home.zoobreak("nightly --faults kill --seed 1 --runs 1 --out night")
        .assert_exit(0);
    let mut stored = home.json("night/campaign.json");
    stored["plan"]["version"] = "a\u{0}\u{8}\u{b}\u{1f}\u{fffe}\u{ffff}z".into();
    home.write("night/campaign.json", &stored.to_string());
    home.zoobreak("merge night --out merged").assert_exit(0);
    let xml = home.read("merged/junit.xml");
    assert!(xml.contains("on a\u{fffd}\u{fffd}z\""), "{xml}");
    let time = |tag: &str| -> f64 {
        let line = xml.lines().find(|line| line.contains(tag)).unwrap();
        let (_, rest) = line.split_once(" time=\"").unwrap();
        rest.split('"').next().unwrap().parse().unwrap()
    };
    assert!(time("<testcase ") > 0.0);
    assert_eq!(time("<testsuite name=\"runs\""), time("<testcase "));
    assert_eq!(time("<testsuites "), time("<testcase "));
    assert_eq!(time("<testsuite name=\"findings\""), 0.0);
}
