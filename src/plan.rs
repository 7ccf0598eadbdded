//! `run --dry-run`: what a run would do, as a scenario file with the rest in comments.

use anyhow::Result;
use itertools::Itertools;
use zoobreak_faults::Span;
use zoobreak_formats::timeouts;
use zoobreak_harness::Spec;
use zoobreak_history::RunInfo;

/// Its steps are those that the seed draws, and its settings all that the nodes get.
pub(crate) fn resolved(info: &RunInfo) -> Result<String> {
    let mut spec = Spec::of_run(info)?;
    let expected = Span::millis(spec.expected_time()?.as_secs() * 1000);
    let scenario = &mut spec.scenario;
    let zones = info.settings.zones.or_dealt(scenario.node_ids());
    let mut notes = vec![
        format!(
            "{} on {}, {} network, seed {}",
            info.name, info.version, info.network, info.seed
        ),
        format!("Expected time: roughly {expected}"),
        format!("Zones: {zones}"),
    ];
    notes.extend(timeouts::windows(&info.settings.zoo_cfg));
    notes.push(info.command.clone());
    scenario.settings = info.settings.clone();
    let lines = notes.iter().flat_map(|note| note.lines());
    let notes = lines.map(|line| format!("# {line}\n")).join("");
    Ok(format!("{notes}\n{}", scenario.to_toml()))
}
