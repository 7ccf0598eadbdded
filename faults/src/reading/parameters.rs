//! A scenario's own parameters: declared under `[parameters]`, used as `"$name"`.

use std::collections::BTreeMap;

use itertools::Itertools;
use toml::{Table, Value};

use super::location::{Place, Problem};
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
        for (name, text) in &self.0 {
            let default = values
                .get(name)
                .ok_or_else(|| Place::default().problem(undeclared(name, &values)))?;
            let typed = text.parse().ok().filter(|_| !default.is_str());
            values.insert(name.clone(), typed.unwrap_or_else(|| text.as_str().into()));
        }
        let mut used = file.iter_mut().filter(|(key, _)| *key != "description");
        used.try_for_each(|(key, value)| substitute(value, &values, &Place::default().key(key)))
    }
}

fn substitute(value: &mut Value, values: &Table, place: &Place) -> Result<(), Problem> {
    match value {
        Value::String(text) => {
            if let Some(name) = text.trim().strip_prefix('$') {
                let name = name.trim_matches(['{', '}']);
                *value = values
                    .get(name)
                    .cloned()
                    .ok_or_else(|| place.problem(undeclared(name, values)))?;
            }
            Ok(())
        }
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, item)| substitute(item, values, &place.index(index))),
        Value::Table(table) => table
            .iter_mut()
            .try_for_each(|(key, item)| substitute(item, values, &place.key(key))),
        _ => Ok(()),
    }
}

fn undeclared(name: &str, values: &Table) -> String {
    match values.keys().join(", ") {
        known if known.is_empty() => {
            format!("there is no parameter `{name}`: the scenario has no [parameters]")
        }
        known => format!("there is no parameter `{name}`; the scenario has: {known}"),
    }
}
