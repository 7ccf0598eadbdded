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
        parse(SAMPLE).unwrap().settings["admin.enableServer"],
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
