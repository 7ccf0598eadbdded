//! From a scenario file's text to a [`Scenario`], or to an error with its line.

mod location;
mod parameters;
mod validation;

use std::fmt;

use toml::{Table, Value};

use crate::{Profile, Scenario, Sites, Step};
use location::{Place, Problem};
pub use parameters::Parameters;
pub(crate) use validation::{Checked, require, within};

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
            refuse(line, with_suggestion(error.message()))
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
fn from_table(table: Table) -> Result<Scenario, Problem> {
    let read = |table: Table, place: Place| {
        table
            .try_into::<Scenario>()
            .map_err(|error| place.problem(with_suggestion(error.message())))
    };
    check_steps(&table, &Place::default())?;
    for (key, value) in &table {
        read(
            Table::from_iter([(key.clone(), value.clone())]),
            Place::default().key(key),
        )?;
    }
    read(table, Place::default())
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
            Step::from_table(table.clone())
                .map_err(|message| place.problem(with_suggestion(&message)))?;
        }
    }
    Ok(())
}

/// Adds the likely meaning to serde's "unknown field `x`, expected one of `a`, `b`".
fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(word) = quoted.next().filter(|_| message.starts_with("unknown ")) else {
        return message.to_owned();
    };
    let meant = nearest(word, quoted);
    if strsim::jaro_winkler(&word.to_lowercase(), &meant.to_lowercase()) < 0.8 {
        return message.to_owned();
    }
    format!("unknown `{word}`; did you mean `{meant}`?")
}

pub(crate) fn nearest<'k>(word: &str, known: impl Iterator<Item = &'k str>) -> &'k str {
    let word = word.to_lowercase();
    known
        .min_by_key(|known| strsim::damerau_levenshtein(&word, &known.to_lowercase()))
        .unwrap_or_default()
}
