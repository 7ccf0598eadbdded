//! One step of a scenario: a table whose `do` key says what it is.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::checked::advice;
use crate::defaults::is_default;
use crate::{Action, Fault, FaultKind, Selector, Span};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Step {
    Fault(FaultStep),
    Action(Action),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultStep {
    #[serde(flatten)]
    pub fault: Fault,
    /// Heals it after this long. Otherwise it stays until a step or the end of the run heals it.
    #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
    pub lasts: Option<Span>,
    /// With `for`: the next step begins at once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub background: bool,
    /// For `heal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The run is conclusive even if the fault finds nothing to act on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

impl FaultStep {
    /// The keys that every fault takes.
    pub(crate) const KEYS: [&str; 6] = ["zone", "app", "for", "background", "name", "optional"];
}

impl From<Fault> for FaultStep {
    fn from(fault: Fault) -> Self {
        Self {
            fault,
            lasts: None,
            background: false,
            name: None,
            optional: false,
        }
    }
}

impl From<Action> for Step {
    fn from(action: Action) -> Self {
        Self::Action(action)
    }
}

impl Step {
    /// The step and all that stand inside it.
    pub fn flatten(&self) -> Vec<&Self> {
        let inner = match self {
            Self::Action(action) => action.inner().map(|(_, steps)| steps).unwrap_or_default(),
            Self::Fault(_) => &[],
        };
        std::iter::once(self)
            .chain(inner.iter().flat_map(Self::flatten))
            .collect()
    }

    pub fn fault_kind(&self) -> Option<FaultKind> {
        match self {
            Self::Fault(step) => Some(step.fault.kind()),
            Self::Action(Action::TrapMessage(_)) => Some(FaultKind::TrapMessage),
            Self::Action(Action::TrapFile(_)) => Some(FaultKind::TrapFile),
            Self::Action(_) => None,
        }
    }

    /// How long it holds up the next step for certain.
    pub fn least_time(&self) -> Duration {
        match self {
            Self::Fault(FaultStep {
                lasts: Some(lasts),
                background: false,
                ..
            })
            | Self::Action(
                Action::Wait {
                    lasts: Some(lasts), ..
                }
                | Action::Expect { lasts, .. },
            ) => lasts.0,
            _ => Duration::ZERO,
        }
    }

    /// As it would stand in a scenario file, on one line.
    pub fn to_toml(&self) -> String {
        let mut table = toml::Table::try_from(self).expect("a step is a table");
        if let Self::Fault(step) = self
            && let Some(aim) = step.fault.aim()
        {
            aim.write_apps(&mut table);
        }
        toml::Value::from(table).to_string()
    }

    pub(crate) fn from_table(mut table: toml::Table) -> Result<Self, String> {
        Selector::gather(&mut table)?;
        let verb = table
            .get("do")
            .and_then(toml::Value::as_str)
            .unwrap_or_default();
        let faults = FaultKind::ALL.iter().map(|kind| kind.name());
        let step = if Action::VERBS.contains(&verb) {
            table.try_into().map(Self::Action)
        } else if faults.clone().any(|name| name == verb) {
            table.try_into().map(Self::Fault)
        } else if verb.is_empty() {
            return Err("a step needs a `do` key, such as do = \"kill\"".into());
        } else {
            let advice = advice(verb, faults.chain(Action::VERBS));
            return Err(format!("there is no step `{verb}`; {advice}"));
        };
        step.map_err(|error| error.message().to_owned())
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_table(toml::Table::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
