//! From a scenario file's text to a [`Scenario`], or to an error with its line.

mod deployment;
mod location;
mod parameters;
mod step_keys;
mod validation;
mod wording;

use std::fmt;

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::settings::flattened;
use crate::{
    Action, App, Apps, FaultStep, OwnKey, Patterns, Profile, Scenario, Settings, Sites, Step,
    Workload,
};
pub use deployment::{DeploymentFile, RoundTrip};
use location::{Place, Problem};
pub use parameters::Parameters;

#[derive(Debug, thiserror::Error)]
pub struct ScenarioError {
    file: String,
    line: Option<usize>,
    message: String,
}

impl fmt::Display for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl ScenarioError {
    /// For a fault in one of the file's tables that only the caller can judge. It is put on the line
    /// whose key or value the message quotes first.
    pub fn in_table(file: &str, text: &str, table: &str, message: String) -> Self {
        Self::of(file, text, Place::default().key(table).problem(message))
    }

    fn of(file: &str, text: &str, problem: Problem) -> Self {
        Self {
            file: file.into(),
            line: problem.line(text),
            message: problem.message,
        }
    }
}

impl Scenario {
    pub const MAX_FILE_BYTES: usize = 1 << 20;

    /// `adjust` applies the command line's options, before the whole is validated.
    pub fn parse(
        file: &str,
        text: &str,
        parameters: &Parameters,
        adjust: impl FnOnce(&mut Self),
    ) -> Result<Self, ScenarioError> {
        let mut table = read_table(file, text)?;
        // The record of a known bug, which changes nothing of the run.
        table.remove("bug");
        let written = parameters
            .fill_in(&mut table)
            .and_then(|()| from_table(table));
        let written = written.map_err(|problem| ScenarioError::of(file, text, problem))?;
        let mut scenario = written.clone();
        adjust(&mut scenario);
        validation::validate(&scenario)
            .map(|()| scenario)
            .map_err(|problem| {
                let mut error = ScenarioError::of(file, text, problem);
                if written.validate().is_ok() {
                    error.message.insert_str(0, "with the options given, ");
                }
                error
            })
    }

    /// The `[parameters]` that a file declares, with their defaults.
    pub fn parameters(file: &str, text: &str) -> Result<Parameters, ScenarioError> {
        Ok(Parameters::declared(&read_table(file, text)?))
    }

    /// Unlike the whole, it needs no parameter.
    pub fn description_in(file: &str, text: &str) -> Result<String, ScenarioError> {
        let table = read_table(file, text)?;
        let description = table.get("description").and_then(Value::as_str);
        Ok(description.unwrap_or_default().into())
    }

    /// For a scenario that was built rather than read.
    pub fn validate(&self) -> Result<(), String> {
        validation::validate(self).map_err(|problem| problem.message)
    }
}

impl Profile {
    /// From a file that holds what a scenario's `[profile]` table does.
    pub fn parse_file(file: &str, text: &str) -> Result<Self, ScenarioError> {
        let refuse = |line, message| ScenarioError {
            file: file.into(),
            line,
            message,
        };
        read_table(file, text)?;
        let sites: Sites = toml::from_str(text).map_err(|error| {
            let line = error.span().map(|span| location::line_at(text, span.start));
            let message = match wording::about_value(error.message()) {
                Some(complaint) => format!("this line {complaint}"),
                None => wording::about_name(error.message(), &[]),
            };
            refuse(line, message)
        })?;
        sites.check().map_err(|message| refuse(None, message))?;
        Ok(Self::Matrix(sites))
    }
}

fn read_table(file: &str, text: &str) -> Result<Table, ScenarioError> {
    if text.len() > Scenario::MAX_FILE_BYTES {
        return Err(ScenarioError {
            file: file.into(),
            line: None,
            message: "the file is over 1 MiB".into(),
        });
    }
    text.parse()
        .map_err(|error: toml::de::Error| ScenarioError {
            file: file.into(),
            line: error.span().map(|span| location::line_at(text, span.start)),
            message: error.message().into(),
        })
}

/// Reads each part by itself first, since serde's errors do not say where they arose.
fn from_table(mut table: Table) -> Result<Scenario, Problem> {
    let (top, own_settings) = (Place::default(), take_own_settings(&mut table)?);
    let other_keys = Vec::from_iter(OwnKey::at_top().chain(["parameters", "app"]));
    check_steps(&table, &top)?;
    if let Some(Value::Table(workload)) = table.get("workload") {
        read::<Workload>(workload, &top.key("workload"), &[])?;
    }
    for (key, value) in &table {
        let alone = Table::from_iter([(key.clone(), value.clone())]);
        read::<Scenario>(&alone, &top, &other_keys)
            .map_err(|problem| top.key(key).problem(problem.message))?;
    }
    let mut scenario: Scenario = read(&table, &top, &[])?;
    scenario.settings.overlay(&own_settings);
    Ok(scenario)
}

/// Takes them from the top of a file.
fn take_own_settings(table: &mut Table) -> Result<Settings, Problem> {
    let mut settings = Settings::default();
    if let Some(list) = table.remove("app") {
        let place = Place::default().key("app");
        settings.apps = read_apps(&list, &place)?;
        settings.apps.check().map_err(|why| place.problem(why))?;
    }
    for name in OwnKey::at_top() {
        for written in [name.to_owned(), name.replace('-', "_")] {
            let Some(value) = table.remove(&written) else {
                continue;
            };
            let place = Place::default().key(&written);
            let entries = flattened(Table::from_iter([(name.into(), value)]));
            for (key, value) in entries.map_err(|why| place.problem(why))? {
                let inner = key.split_once('.').map(|(_, inner)| inner);
                let place = inner.map_or(place.clone(), |inner| place.key(inner));
                settings
                    .set(&key, &value)
                    .map_err(|why| place.problem(why))?;
            }
        }
    }
    Ok(settings)
}

fn read_apps(list: &Value, place: &Place) -> Result<Apps, Problem> {
    let no_list = || place.problem("`app` is a list of tables; begin each with [[app]]");
    let read_app = |(index, table): (usize, &Value)| {
        let place = place.index(index);
        if let Some(Value::Table(lines)) = table.get("lines") {
            read::<Patterns>(lines, &place.key("lines"), &[])?;
        }
        let mut app: App = read(table.as_table().ok_or_else(no_list)?, &place, &[])?;
        // To a shell, a carriage return is part of a word.
        for command in app.finally.iter_mut().chain([&mut app.command]) {
            *command = command.replace("\r\n", "\n");
        }
        app.check().map(|()| app).map_err(|why| place.problem(why))
    };
    let tables = list.as_array().ok_or_else(no_list)?.iter().enumerate();
    tables.map(read_app).collect::<Result<_, _>>().map(Apps)
}

/// `other_keys` are allowed in the table too, though serde does not list them.
fn read<T: DeserializeOwned>(
    table: &Table,
    place: &Place,
    other_keys: &[&str],
) -> Result<T, Problem> {
    /// More than any table takes.
    const MOST_KEYS: usize = 20;
    let attempt = |table: Table| table.try_into().map_err(|error| error.message().to_owned());
    attempt(table.clone()).map_err(|message: String| {
        let Some(complaint) = wording::about_value(&message) else {
            return place.problem(wording::about_name(&message, other_keys));
        };
        // serde does not name the key. It is the last of the shortest start that fails alike.
        let mut start = Table::from_iter(table.get("do").map(|verb| ("do".into(), verb.clone())));
        for (key, value) in table.iter().take(MOST_KEYS) {
            start.insert(key.clone(), value.clone());
            if attempt(start.clone()).is_err_and(|again| again == message) {
                return place.key(key).problem(format!("`{key}` {complaint}"));
            }
        }
        place.problem(format!("this table {complaint}"))
    })
}

/// Innermost first.
fn check_steps(parent: &Table, place: &Place) -> Result<(), Problem> {
    for key in ["steps", "step", "then"] {
        for (index, step) in parent
            .get(key)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .enumerate()
        {
            let place = place.key(key).index(index);
            place.check_depth()?;
            let table = step.as_table().ok_or_else(|| {
                place.problem("a step is a table, such as { do = \"kill\", node = \"leader\" }")
            })?;
            check_steps(table, &place)?;
            let verb = table.get("do").and_then(Value::as_str).unwrap_or_default();
            let is_action = Action::VERBS.contains(&verb);
            read::<Step>(
                table,
                &place,
                if is_action { &[] } else { &FaultStep::KEYS },
            )?;
        }
    }
    Ok(())
}
