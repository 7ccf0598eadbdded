use std::collections::BTreeSet;

use zoobreak_faults::{FaultKind, Parameters, Reach, Scenario, Span, Step, schedule};

const SAMPLE: &str = r#"description = "A sample"

[parameters]
how = "kill"
times = 2

[settings]
tickTime = 200
admin.enableServer = false

[[step]]
do = "name"
node = "the leader"
as = "first"

[[step]]
do = "repeat"
times = "$times"
steps = [
  { do = "$how", node = "first", for = "1.5s" },
  { do = "slow", node = [1, 2], loss = "5%", bandwidth = "8Mbit" },
]

[[step]]
do = "wait"
until = "healthy"
timeout = "20s"
"#;

fn parse(text: &str) -> Result<Scenario, String> {
    Scenario::parse("s.toml", text, &Parameters::default(), |_| {})
        .map_err(|error| error.to_string())
}

#[test]
fn a_file_as_people_save_it_reads_the_same() {
    let untidy = format!("\u{feff}{}", SAMPLE.replace('\n', "  \r\n\r\n"))
        .replace("1.5s", " 1500 MS ")
        .replace("20s", "20 seconds")
        .replace("\"5%\"", "0.05")
        .replace("8Mbit", "8000 kbit/s");
    assert_eq!(parse(&untidy).unwrap(), parse(SAMPLE).unwrap());
    assert_eq!(
        parse(SAMPLE).unwrap().settings.zoo_cfg["admin.enableServer"],
        "false"
    );
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (good, bad, message) in [
        (
            "do = \"wait\"",
            "do = \"wiat\"",
            "s.toml:25: there is no step `wiat`; did you mean `wait`?",
        ),
        (
            "timeout =",
            "timout =",
            "s.toml:27: unknown `timout`; did you mean `timeout`?",
        ),
        (
            "\"healthy\"",
            "\"helthy\"",
            "s.toml:26: unknown `helthy`; did you mean `healthy`?",
        ),
        ("\"20s\"", "20", "s.toml:27: `20` needs a unit"),
        (
            "loss =",
            "los =",
            "s.toml:21: unknown `los`; did you mean `loss`?",
        ),
        (
            "node = \"first\"",
            "node = \"frist\"",
            "s.toml:20: `frist` is neither a role nor a name",
        ),
        ("[1, 2]", "[1, 4]", "s.toml:21: there is no node `4`"),
        ("8Mbit", "8MBps", "s.toml:21: `8MBps` is not a bandwidth"),
        ("$times", "$time", "s.toml:18: there is no parameter `time`"),
        (
            "[settings]",
            "[setings]",
            "s.toml:7: unknown `setings`; did you mean `settings`?",
        ),
        (
            "times = 2",
            "times = 99999",
            "s.toml:11: the steps come to more than 100000",
        ),
        ("as = \"first\"", "as = \"first", "s.toml:14: "),
    ] {
        let error = parse(&SAMPLE.replace(good, bad)).unwrap_err();
        assert!(error.starts_with(message), "{bad}: {error}");
    }
    assert!(parse("").unwrap_err().contains("no steps"));
}

#[test]
fn a_name_is_suggested_only_when_it_is_close() {
    for (good, bad, advice) in [
        ("\"wait\"", "\"overheat\"", "; choose from kill, stop, "),
        (
            "\"healthy\"",
            "\"no-session-expired\"",
            "; choose from healthy, leader, ",
        ),
        (
            "node = \"first\"",
            "node = \"primary\"",
            "; choose from first, leader, ",
        ),
        (
            "node = \"first\"",
            "node = \"frist\"",
            "; did you mean `first`?",
        ),
        ("for =", "fro =", "; did you mean `for`?"),
        ("$times", "$time", "; did you mean `times`?"),
        ("[settings]", "[parameter]", "; did you mean `parameters`?"),
    ] {
        let error = parse(&SAMPLE.replace(good, bad)).unwrap_err();
        assert!(error.contains(advice), "{error}");
    }
}

#[test]
fn a_value_of_the_wrong_type_is_named_in_plain_words() {
    let step = |keys: &str| format!("[[step]]\n{}", keys.replace("; ", "\n"));
    for (text, message) in [
        (
            "nodes = \"3\"".into(),
            "1: `nodes` has the text \"3\" where a whole number belongs",
        ),
        (
            "nodes = 300".into(),
            "1: `nodes` has `300`, which is out of range",
        ),
        (
            "start = 1".into(),
            "1: `start` has `1` where a list belongs",
        ),
        (
            "workload = \"set\"".into(),
            "1: `workload` has the text \"set\" where a table belongs",
        ),
        (
            "settings = true".into(),
            "1: `settings` has `true` where a table belongs",
        ),
        (
            "[workload]\nrate = 5\nkeys = [5]".into(),
            "3: `keys` has a list where a whole number belongs",
        ),
        (
            "[workload]\nrate = 1.5\nkeys = 1.5".into(),
            "2: `rate` has `1.5` where a whole number belongs",
        ),
        (
            "[workload]\nkind = 1".into(),
            "2: `kind` has `1` where a word in quotes belongs",
        ),
        (
            step("count = -1; do = 'write'; node = 1"),
            "2: `count` has `-1`, which is out of range",
        ),
        (
            step("do = 'kill'; node = 1; optional = 'yes'"),
            "4: `optional` has the text \"yes\" where true or false belongs",
        ),
        (
            step("do = 'clock-rate'; node = 1; rate = '2x'"),
            "4: `rate` has the text \"2x\" where a number belongs",
        ),
        (
            step("do = 'block'; links = [[1]]"),
            "3: `links` has a list of 1 where a pair such as [1, 2] belongs",
        ),
        (
            step("do = 'block'; links = [1, 2]"),
            "3: `links` has `1` where a pair such as [1, 2] belongs",
        ),
        (
            step("do = 'wait'; until = 5"),
            "3: `until` has `5` where a word in quotes belongs",
        ),
        (step("do = 'kill'"), "1: the key `node` is missing"),
        (
            step("do = 'write-back'; node = 1"),
            "3: unknown `node`; this step takes no keys",
        ),
    ] {
        assert_eq!(parse(&text).unwrap_err(), format!("s.toml:{message}"));
    }
}

#[test]
fn sizes_take_units() {
    let sized = |size: &str| {
        parse(&format!(
            "workload.value-size = {size}\nsteps = [{{ do = 'preload', znodes = 1, bytes = {size} }}]"
        ))
    };
    for (size, bytes) in [
        ("'64kB'", "64000"),
        ("' 1.5 KiB'", "1536"),
        ("'0.25MiB'", "262144"),
        ("'7 B'", "7"),
    ] {
        assert_eq!(sized(size).unwrap(), sized(bytes).unwrap());
    }
    for (size, words) in [
        ("'big'", "not a size"),
        ("-1", "not a size"),
        ("'5GiB'", "too large"),
        ("'1MB'", "must be from 0 to 500000"),
    ] {
        assert!(sized(size).unwrap_err().contains(words), "{size}");
    }
}

#[test]
fn a_long_duration_keeps_to_the_limit_on_text() {
    let name = "n".repeat(500_000);
    let text = format!("duration = '10h'\nsteps = [{{ do = 'name', node = 1, as = '{name}' }}]");
    let steps = schedule(&parse(&text).unwrap(), 1, Reach::Frames);
    assert_eq!(steps.len(), (16 << 20) / name.len());
}

#[test]
fn deep_nesting_is_refused() {
    let nested = |depth| {
        format!(
            "steps = [{}{{ do = \"heal\" }}{}]",
            "{ do = \"repeat\", times = 1, steps = [".repeat(depth),
            "] }".repeat(depth)
        )
    };
    assert!(parse(&nested(7)).is_ok());
    assert!(
        parse(&nested(8))
            .unwrap_err()
            .contains("nested more than 8 deep")
    );
    assert!(parse(&nested(10_000)).is_err());
}

#[test]
fn parameters_keep_their_type() {
    let given = Parameters([("how".into(), "stop".into()), ("times".into(), "3".into())].into());
    let steps = schedule(
        &Scenario::parse("s.toml", SAMPLE, &given, |_| {}).unwrap(),
        1,
        Reach::Frames,
    );
    assert_eq!(
        steps
            .iter()
            .filter(|step| step.fault_kind() == Some(FaultKind::Stop))
            .count(),
        3
    );
}

#[test]
fn a_duration_is_filled_with_rounds() {
    let scenario = Scenario {
        duration: Some(Span::millis(30_000)),
        ..parse(SAMPLE).unwrap()
    };
    assert_eq!(
        schedule(&scenario, 1, Reach::Frames).len(),
        10 * schedule(&parse(SAMPLE).unwrap(), 1, Reach::Frames).len()
    );
}

#[test]
fn a_long_duration_keeps_to_the_limit_on_steps() {
    let text = r#"duration = "10h"
        steps = [{ do = "repeat", times = 30000, steps = [{ do = "heal" }] }]"#;
    let scenario = parse(text).unwrap();
    assert_eq!(schedule(&scenario, 1, Reach::Frames).len(), 90_000);
}

#[test]
fn the_planner_draws_every_fault_and_what_it_draws_reads_back() {
    let kinds: Vec<&str> = FaultKind::ALL.iter().map(|kind| kind.name()).collect();
    let scenario = parse(&format!(
        "steps = [{{ do = \"random\", count = 200, overlap = true, faults = {kinds:?} }}]"
    ))
    .unwrap();
    let steps = schedule(&scenario, 7, Reach::Frames);
    assert_eq!(steps, schedule(&scenario, 7, Reach::Frames));
    assert_ne!(steps, schedule(&scenario, 8, Reach::Frames));
    assert_eq!(
        steps
            .iter()
            .filter_map(Step::fault_kind)
            .collect::<BTreeSet<_>>()
            .len(),
        kinds.len()
    );
    assert!(
        steps
            .iter()
            .any(|step| matches!(step, Step::Fault(fault) if fault.background))
    );

    let drawn = Scenario { steps, ..scenario };
    assert_eq!(parse(&drawn.to_toml()).unwrap(), drawn);
    assert_eq!(
        serde_json::from_value::<Scenario>(serde_json::to_value(&drawn).unwrap()).unwrap(),
        drawn
    );
}

#[test]
fn by_default_the_planner_stays_inside_the_fault_model() {
    let steps = schedule(
        &parse("steps = [{ do = \"random\", count = 300 }]").unwrap(),
        1,
        Reach::Frames,
    );
    assert!(
        !steps
            .iter()
            .flat_map(Step::flatten)
            .filter_map(Step::fault_kind)
            .any(FaultKind::is_outside_model)
    );
}
