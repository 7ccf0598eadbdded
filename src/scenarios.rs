//! Finding and reading a scenario: among the built-in ones, or in a file.

use std::path::Path;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use zoobreak_faults::{Overrides, Parameters, Scenario, ScenarioError};
use zoobreak_formats::spelling::closest;
use zoobreak_harness::{check_setting, misspelling, secrets};

use crate::exit::bad_input;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// Finding each one's line means reading the file again.
const MOST_NOTES: usize = 10;

#[derive(Clone)]
pub(crate) struct Source {
    pub name: String,
    /// For error messages.
    pub file: String,
    pub text: String,
}

impl Source {
    pub(crate) fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN
            .files()
            .map(|file| Self::new(file.path(), file.contents_utf8().unwrap_or_default().into()))
    }

    pub(crate) fn find(name: &str) -> Result<Self> {
        if let Some(found) = Self::built_in().find(|source| source.name == name) {
            return Ok(found);
        }
        let path = Path::new(name);
        if !path.exists() && !name.contains(['.', '/']) {
            let names: Vec<_> = Self::built_in().map(|source| source.name).collect();
            let meant = closest(name, names.iter().map(String::as_str));
            let hint = meant.map_or(".".into(), |meant| format!("; did you mean `{meant}`?"));
            return Err(bad_input(format!(
                "there is no scenario `{name}`{hint} `zoobreak list` shows them all"
            )));
        }
        Ok(Self::new(path, read_small_file(name, "scenario")?))
    }

    /// One that does nothing.
    pub(crate) fn idle(name: &str) -> Self {
        Self::new(Path::new(name), r#"steps = [{ do = "heal" }]"#.into())
    }

    /// Also refuses, by their lines, settings of the file's that no run can have.
    pub(crate) fn parse(&self, parameters: &Parameters, overrides: &Overrides) -> Result<Scenario> {
        let mut scenario = Scenario::parse(&self.file, &self.text, parameters, |scenario| {
            overrides.apply(scenario)
        })?;
        crate::apps::anchor_beside(&self.file, &mut scenario.settings.apps)?;
        for (key, value) in &scenario.settings.zoo_cfg {
            if !overrides.settings.zoo_cfg.contains_key(key) {
                check_setting(key, value)
                    .map_err(|why| self.error_in("settings", why.to_string()))?;
            }
        }
        Ok(secrets::conceal_in_scenario(scenario))
    }

    /// A file that does not parse has none; that is for [`Self::parse`] to tell.
    pub(crate) fn misspelt_settings(&self, parameters: &Parameters) -> Vec<String> {
        let scenario = Scenario::parse(&self.file, &self.text, parameters, |_| {});
        let keys = scenario
            .iter()
            .flat_map(|scenario| scenario.settings.zoo_cfg.keys());
        let mut misspelt = keys.filter_map(|key| misspelling(key));
        let on_its_line = |why| self.error_in("settings", why).to_string();
        let mut notes: Vec<_> = misspelt
            .by_ref()
            .take(MOST_NOTES)
            .map(on_its_line)
            .collect();
        if let more @ 1.. = misspelt.count() {
            notes.push(format!("{}: {more} more settings are unknown", self.file));
        }
        notes
    }

    fn error_in(&self, table: &str, message: String) -> ScenarioError {
        ScenarioError::in_table(&self.file, &self.text, table, message)
    }

    fn new(path: &Path, text: String) -> Self {
        let name = path.file_stem().unwrap_or_default().display().to_string();
        Self {
            name,
            file: path.display().to_string(),
            text,
        }
    }
}

pub(crate) fn read_small_file(name: &str, what: &str) -> Result<String> {
    zoobreak_formats::text::read(Path::new(name), Scenario::MAX_FILE_BYTES as u64 >> 20)
        .map_err(|why| bad_input(format!("cannot read the {what} {name}: {why}")))
}
