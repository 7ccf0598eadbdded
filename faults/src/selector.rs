//! Which nodes a step is aimed at.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_history::NodeId;

use crate::units::plain_text;

/// One pick or a list of them. Roles are looked up when the step runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "toml::Value")]
pub struct Selector(pub Vec<Pick>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pick {
    Id(NodeId),
    Leader,
    Follower,
    Followers,
    Observer,
    /// The largest set of voters that is no quorum.
    Minority,
    /// The smallest set of voters that is one.
    Majority,
    Any,
    All,
    /// Given by a `name` step, or by a trap to the steps under its `then`.
    Name(String),
}

const ROLES: [(&str, Pick); 8] = [
    ("leader", Pick::Leader),
    ("follower", Pick::Follower),
    ("followers", Pick::Followers),
    ("observer", Pick::Observer),
    ("minority", Pick::Minority),
    ("majority", Pick::Majority),
    ("any", Pick::Any),
    ("all", Pick::All),
];

impl Pick {
    pub(crate) fn parse(text: &str) -> Self {
        let text = text.trim();
        let bare = text
            .strip_prefix("the ")
            .or(text.strip_prefix("a "))
            .or(text.strip_prefix("an "));
        match ROLES
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(bare.unwrap_or(text)))
        {
            Some((_, role)) => role.clone(),
            None => text
                .parse()
                .map_or_else(|_| Self::Name(text.to_owned()), Self::Id),
        }
    }

    pub(crate) fn role_words() -> impl Iterator<Item = &'static str> + Clone {
        ROLES.into_iter().map(|(word, _)| word)
    }
}

impl fmt::Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Name(name) => f.write_str(name),
            role => ROLES
                .iter()
                .filter(|(_, pick)| pick == role)
                .try_for_each(|(word, _)| f.write_str(word)),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().format(", ").fmt(f)
    }
}

impl From<Pick> for Selector {
    fn from(pick: Pick) -> Self {
        Self(vec![pick])
    }
}

impl TryFrom<toml::Value> for Selector {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let items = value
            .as_array()
            .map_or(std::slice::from_ref(&value), Vec::as_slice);
        if items.is_empty() || !items.iter().all(|item| item.is_str() || item.is_integer()) {
            return Err(format!(
                "`{value}` names no node; give an id, a role, a name, or a list of them"
            ));
        }
        Ok(Self(
            items
                .iter()
                .map(|item| Pick::parse(&plain_text(item)))
                .collect(),
        ))
    }
}

impl From<Selector> for toml::Value {
    fn from(Selector(picks): Selector) -> Self {
        let values = picks.into_iter().map(|pick| match pick {
            Pick::Id(id) => Self::Integer(id),
            other => Self::String(other.to_string()),
        });
        values
            .exactly_one()
            .unwrap_or_else(|values| Self::Array(values.collect()))
    }
}
