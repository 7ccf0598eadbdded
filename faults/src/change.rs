//! The changes that an operator makes to a running ensemble, as steps.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use crate::defaults::is_default;
use crate::{Action, NodeId, Selector, Step};

/// How the nodes learn of other members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Procedure {
    #[default]
    Reconfig,
    /// Each is restarted in turn with the new list of servers.
    #[serde(alias = "rolling", alias = "restart")]
    RollingRestart,
}

/// An edit of some nodes' zoo.cfg, which takes hold when they next start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Configure {
    pub node: Selector,
    #[serde(default, skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "table_or_text")]
    pub set: BTreeMap<String, String>,
    /// The only ids in their lists of servers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub servers: Option<Vec<NodeId>>,
    /// Each has 0.0.0.0 in its own server line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wildcard: Option<bool>,
    /// Each has a secret for SASL that the other servers do not share.
    #[serde(rename = "wrong-secret", skip_serializing_if = "Option::is_none")]
    pub wrong_secret: Option<bool>,
}

impl Configure {
    /// All among these steps, also inside others.
    pub fn all_in(steps: &[Step]) -> impl Iterator<Item = &Self> + Clone {
        let all = steps.iter().flat_map(Step::flatten);
        all.filter_map(|step| match step {
            Step::Action(Action::Configure(edit)) => Some(edit),
            _ => None,
        })
    }

    pub fn edit_all_in(steps: &mut [Step], edit: &mut impl FnMut(&mut Self)) {
        for step in steps {
            match step {
                Step::Action(Action::Configure(configure)) => edit(configure),
                Step::Action(Action::Repeat { steps, .. }) => Self::edit_all_in(steps, edit),
                Step::Action(action) => {
                    if let Some(steps) = action.reaction_mut() {
                        Self::edit_all_in(steps, edit);
                    }
                }
                Step::Fault(_) => {}
            }
        }
    }
}

impl Step {
    /// If it changes the members.
    pub fn procedure(&self) -> Option<Procedure> {
        match self {
            Self::Action(
                Action::AddNode { by, .. }
                | Action::RemoveNode { by, .. }
                | Action::Promote { by, .. },
            ) => Some(*by),
            _ => None,
        }
    }
}

/// Text such as `syncLimit=10, initLimit=20` is what a `--param` can give.
fn table_or_text<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    let Some(text) = value.as_str() else {
        return (toml::Table::deserialize(value).map_err(serde::de::Error::custom))
            .and_then(|table| crate::settings::flattened(table).map_err(serde::de::Error::custom));
    };
    let pairs = text.split(',').filter(|pair| !pair.trim().is_empty());
    let read = |pair: &str| match pair.split_once('=') {
        Some((key, value)) => Ok((key.trim().into(), value.trim().into())),
        None => Err(serde::de::Error::custom(format!(
            "`{pair}` is no setting; write them as \"syncLimit=10, initLimit=20\""
        ))),
    };
    pairs.map(read).collect()
}
