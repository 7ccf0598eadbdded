//! A scenario's own parameters: declared under `[parameters]`, used as `"$name"`.

use std::collections::BTreeMap;

use toml::{Table, Value};

use super::location::{Place, Problem};
use crate::Scenario;
use crate::checked::advice;
use crate::units::plain_text;

/// Values by name, as they would be typed on the command line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameters(pub BTreeMap<String, String>);

impl Parameters {
    pub(super) fn declared(file: &Table) -> Self {
        let declared = file
            .get("parameters")
            .and_then(Value::as_table)
            .into_iter()
            .flatten();
        Self(
            declared
                .map(|(name, value)| (name.clone(), plain_text(value)))
                .collect(),
        )
    }

    /// Takes `[parameters]` out of the file, and puts their values, or ours, where they are used.
    pub(super) fn fill_in(&self, file: &mut Table) -> Result<(), Problem> {
        let mut values = match file.remove("parameters") {
            Some(Value::Table(values)) => values,
            None => Table::new(),
            Some(_) => {
                return Err(Place::default()
                    .key("parameters")
                    .problem("`parameters` must be a table"));
            }
        };
        let mut unset = values
            .iter()
            .filter(|(name, _)| !self.0.contains_key(*name));
        if let Some((name, what)) = unset.find_map(|(name, it)| Some((name, required(it)?))) {
            let place = Place::default().key("parameters").key(name);
            return Err(place.problem(format!(
                "`{name}` has no default; give --param {name}={what}"
            )));
        }
        for (name, text) in &self.0 {
            let default = values
                .get(name)
                .ok_or_else(|| Place::default().problem(undeclared(name, &values)))?;
            let typed = text
                .parse()
                .ok()
                .filter(|_| !default.is_str() && required(default).is_none());
            values.insert(name.clone(), typed.unwrap_or_else(|| text.as_str().into()));
        }
        let mut filler = Filler {
            values,
            bytes_left: Scenario::MAX_FILE_BYTES,
        };
        // In a command, a `$` is the shell's.
        let used = (file.iter_mut()).filter(|(key, _)| !["description", "app"].contains(&&***key));
        filler.fill_entries(used)
    }
}

/// A parameter without a default is declared as `{ required = "WHAT" }`.
fn required(declared: &Value) -> Option<&str> {
    declared.get("required")?.as_str()
}

struct Filler {
    values: Table,
    /// Each use is a copy, so a small file could otherwise grow without bound.
    bytes_left: usize,
}

impl Filler {
    fn fill_entries<'t>(
        &mut self,
        mut entries: impl Iterator<Item = (&'t String, &'t mut Value)>,
    ) -> Result<(), Problem> {
        entries.try_for_each(|(key, value)| {
            self.fill(value)
                .map_err(|problem| problem.inside(Place::default().key(key)))
        })
    }

    fn fill(&mut self, value: &mut Value) -> Result<(), Problem> {
        let here = Place::default();
        match value {
            Value::String(text) if let Some(name) = text.trim().strip_prefix('$') => {
                let name = name.trim_matches(['{', '}']);
                *value = self.copy_of(name).map_err(|why| here.problem(why))?;
                Ok(())
            }
            Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(index, item)| {
                self.fill(item)
                    .map_err(|problem| problem.inside(here.index(index)))
            }),
            Value::Table(table) => self.fill_entries(table.iter_mut()),
            _ => Ok(()),
        }
    }

    fn copy_of(&mut self, name: &str) -> Result<Value, String> {
        let values = &self.values;
        let value = values.get(name).ok_or_else(|| undeclared(name, values))?;
        let left = self.bytes_left.checked_sub(value.to_string().len());
        self.bytes_left = left.ok_or_else(|| {
            format!("with this use of `{name}`, the parameters add more than 1 MiB to the file")
        })?;
        Ok(value.clone())
    }
}

fn undeclared(name: &str, values: &Table) -> String {
    if values.is_empty() {
        return format!("there is no parameter `{name}`: the scenario has no [parameters]");
    }
    let known: Vec<_> = values.keys().map(String::as_str).collect();
    format!(
        "there is no parameter `{name}`; {}",
        advice(name, known.into_iter())
    )
}
