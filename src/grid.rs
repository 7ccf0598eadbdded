//! From `--vary` to the variants of a comparison.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use anyhow::Result;
use itertools::Itertools;
use zoobreak_campaigns::change::Spelling;
use zoobreak_campaigns::compare::{Present, Variant};
use zoobreak_faults::{Action, OwnKey, Parameters, Scenario, Step, parse_size};
use zoobreak_formats::timeouts::{self, TICK};
use zoobreak_harness::secrets;
use zoobreak_summaries::comparison::Axis;

use crate::exit::bad_input;
use crate::options::RunOptions;
use crate::scenarios::Source;

const MAX_VARIANTS: usize = 100;

type Setter = fn(&mut RunOptions, &str) -> Result<()>;

/// The options that can vary.
const OPTIONS: [(&str, Setter); 13] = [
    ("app", |options, value| {
        parse(value).map(|command| options.apps.app = Some(command))
    }),
    // A comma parts the values here, so a plus joins the targets of a mixed ensemble.
    ("target", |options, value| {
        parse(&value.replace('+', ",")).map(|target| options.target = Some(target))
    }),
    ("jvm-flags", |options, value| {
        parse(value).map(|flags| options.jvm_flags = Some(flags))
    }),
    ("nodes", |options, value| {
        parse(value).map(|nodes| options.nodes = Some(nodes))
    }),
    ("profile", |options, value| {
        parse(value).map(|profile| options.profile = Some(profile))
    }),
    ("workload", |options, value| {
        parse(value).map(|kind| options.workload = Some(kind))
    }),
    ("clients", |options, value| {
        parse(value).map(|clients| options.clients = Some(clients))
    }),
    ("rate", |options, value| {
        parse(value).map(|rate| options.rate = Some(rate))
    }),
    ("session-timeout", |options, value| {
        parse(value).map(|timeout| options.session_timeout = Some(timeout))
    }),
    ("data", |options, value| {
        let size = parse_size(value).map_err(bad_input);
        size.map(|size| options.data = Some(size))
    }),
    ("in-flight", |options, value| {
        parse(value).map(|in_flight| options.in_flight = Some(in_flight))
    }),
    ("tls", |options, value| {
        let tls = clap::ValueEnum::from_str(value, true);
        let tls = tls.map_err(|_| bad_input("tls is all, quorum, clients or off"));
        tls.map(|tls| options.tls = Some(tls))
    }),
    ("value-size", |options, value| {
        let size = parse_size(value).map_err(bad_input);
        size.map(|size| options.value_size = Some(size))
    }),
];

pub(crate) struct Grid {
    pub axes: Vec<Axis>,
    pub variants: Vec<Variant>,
    pub present: Option<Present>,
    /// What is set that the user did not ask for.
    pub notes: Vec<String>,
}

/// Every variant is checked, so that a mistake in the last costs no run.
pub(crate) fn build(
    scenario: &str,
    vary: &[(String, String)],
    options: &RunOptions,
) -> Result<Grid> {
    let source = Source::find(scenario)?;
    let parameters = Scenario::parameters(&source.file, &source.text)?;
    let axes: Vec<Axis> = vary
        .iter()
        .map(|(key, values)| axis(key, values, &parameters))
        .try_collect()?;
    if let Some(key) = axes.iter().map(|axis| &axis.key).duplicates().next() {
        return Err(bad_input(format!(
            "--vary names `{key}` twice; give all its values at once"
        )));
    }
    match axes
        .iter()
        .map(|axis| axis.values.len())
        .fold(1, usize::saturating_mul)
    {
        1 => {
            return Err(bad_input(
                "there is nothing to compare: give --vary at least two values, joined by commas",
            ));
        }
        ..=MAX_VARIANTS => {}
        _ => {
            return Err(bad_input(format!(
                "the grid has more than {MAX_VARIANTS} variants"
            )));
        }
    }
    let mut present = None;
    if let Some((path, file)) = Option::zip(options.zoo_cfg.as_ref(), options.deployment()?) {
        let present: &mut Present = present.insert(Present::default());
        present.spelling = Spelling::read(path, &file.settings)?;
        (present.file, present.settings) = (path.display().to_string(), file.settings);
    }
    let varies_timeouts = axes.iter().any(|axis| timeouts::is_timeout(&axis.key));
    let mut uses_sample = false;
    let mut followers = Vec::new();
    let variant = |values: Vec<String>| -> Result<Variant> {
        let mut options = options.clone();
        for (Axis { key, option, .. }, value) in axes.iter().zip(&values) {
            let pair = (key.clone(), value.clone());
            match OPTIONS.iter().find(|(name, _)| name == key) {
                _ if parameters.0.contains_key(key) => options.param.push(pair),
                Some((_, set)) if option.is_some() => set(&mut options, value)?,
                _ => options.set.push(pair),
            }
        }
        if let Some(present) = &mut present {
            let mut changes = BTreeMap::from_iter(options.set.clone());
            changes.retain(|key, _| OwnKey::of(key).is_none());
            let kept = timeouts::keeping_windows(&present.settings, &changes);
            followers.extend(kept.keys().cloned());
            options.set.extend(kept.clone());
            changes.extend(kept);
            present.changes.push(changes);
        }
        let sample = sample_timeouts(&source, &options, varies_timeouts)?;
        uses_sample |= sample.contains_key(TICK);
        options.set.extend(sample);
        let mut spec = options.spec(scenario, &source)?;
        spec.anchor_target();
        spec.prepare()?;
        Ok(Variant { values, spec })
    };
    let grid = axes
        .iter()
        .map(|axis| axis.values.clone())
        .multi_cartesian_product();
    let variants = grid.map(variant).try_collect()?;
    let note = (!followers.is_empty()).then(|| {
        format!(
            "These are set so that they last as long as in your zoo.cfg: {}.",
            followers.iter().unique().join(", ")
        )
    });
    let sample = "No tickTime was given, so the runs have the 2000 ms of ZooKeeper's sample file.";
    Ok(Grid {
        axes,
        variants,
        present,
        notes: note
            .into_iter()
            .chain(uses_sample.then(|| sample.into()))
            .collect(),
    })
}

/// For the timeouts that the user did not give, since advice on zoobreak's short ones fits no deployment.
fn sample_timeouts(
    source: &Source,
    options: &RunOptions,
    varies_timeouts: bool,
) -> Result<BTreeMap<String, String>> {
    let overrides = options.overrides()?;
    let scenario = source.parse(&options.parameters(), &overrides)?;
    let is_trap = |step: &Step| {
        matches!(
            step,
            Step::Action(Action::TrapMessage(_) | Action::TrapFile(_))
        )
    };
    let is_built_in = Source::built_in().any(|it| it.text == source.text);
    let has_traps = scenario.steps.iter().flat_map(Step::flatten).any(is_trap);
    let given = match (is_built_in, varies_timeouts) {
        (true, true) => &overrides.settings.zoo_cfg,
        // It stages a race, which other timeouts could hide.
        (true, false) if has_traps => return Ok(BTreeMap::new()),
        _ => &scenario.settings.zoo_cfg,
    };
    let mut sample = timeouts::sample();
    sample.retain(|key, _| !given.contains_key(key));
    Ok(sample)
}

fn axis(key: &str, values: &str, parameters: &Parameters) -> Result<Axis> {
    let values = values
        .split(',')
        .map(str::trim)
        .filter(|value| !value.is_empty());
    let values = values.map(|it| secrets::conceal(key, it)).collect_vec();
    if values.is_empty() || !values.iter().all_unique() {
        return Err(bad_input(format!(
            "--vary {key} needs values that differ, joined by commas"
        )));
    }
    let key = if key == "version" { "target" } else { key };
    let option = match key {
        _ if parameters.0.contains_key(key) => Some(format!("--param {key}=")),
        "network" => {
            return Err(bad_input(
                "a comparison keeps to one network, since their results differ",
            ));
        }
        _ => OPTIONS
            .iter()
            .find(|(name, _)| *name == key)
            .map(|_| format!("--{key} ")),
    };
    Ok(Axis {
        key: key.into(),
        values,
        option,
    })
}

fn parse<T: FromStr<Err: Display>>(value: &str) -> Result<T> {
    value
        .parse()
        .map_err(|error| bad_input(format!("--vary cannot use `{value}`: {error}")))
}
