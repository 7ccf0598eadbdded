//! Which nodes a step is aimed at.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::checked::{Checked, require};
use crate::units::plain_text;

/// A server's `myid`.
pub type NodeId = i64;
/// Copies are numbered from 1, through all of a run's applications.
pub type AppId = u8;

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
    Zone(String),
    App(AppPick),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppPick {
    /// One that holds a name, or else the last to make progress.
    Holder,
    Any,
    All,
    Copy(AppId),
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
        if let Some(zone) = text.strip_prefix("zone ") {
            return Self::Zone(zone.into());
        }
        if let Some(copy) = text.strip_prefix("app ").and_then(AppPick::parse) {
            return Self::App(copy);
        }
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
            Self::Zone(zone) => write!(f, "zone {zone}"),
            Self::App(copy) => write!(f, "app {copy}"),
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

impl AppPick {
    fn parse(word: &str) -> Option<Self> {
        Some(match &*word.trim().to_lowercase() {
            "holder" => Self::Holder,
            "any" => Self::Any,
            "all" => Self::All,
            number => Self::Copy(number.parse().ok()?),
        })
    }
}

impl fmt::Display for AppPick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Holder => f.write_str("holder"),
            Self::Any => f.write_str("any"),
            Self::All => f.write_str("all"),
            Self::Copy(id) => id.fmt(f),
        }
    }
}

impl From<AppPick> for Selector {
    fn from(pick: AppPick) -> Self {
        Pick::App(pick).into()
    }
}

impl Selector {
    /// Empty unless it aims at copies alone.
    pub fn apps(&self) -> Vec<AppPick> {
        let copy = |pick: &Pick| match pick {
            Pick::App(copy) => Some(*copy),
            _ => None,
        };
        Option::from_iter(self.0.iter().map(copy)).unwrap_or_default()
    }

    /// Turns a step's `zone` or `app` into its `node`, where they are stored as "zone c" and "app 1".
    pub(crate) fn gather(step: &mut toml::Table) -> Checked {
        for key in ["zone", "app"] {
            let Some(given) = step.remove(key) else {
                continue;
            };
            let words = given.as_array().cloned().unwrap_or(vec![given]);
            let pick = |word| Pick::parse(&format!("{key} {}", plain_text(word)));
            let aim = Self(words.iter().map(pick).collect());
            require(
                key == "zone" || aim.apps().len() == words.len(),
                "`app` takes holder, any, all, a copy's number, or a list of them",
            )?;
            let node = step.insert("node".into(), aim.into());
            require(
                node.is_none(),
                &format!("a step takes `{key}` or `node`, not both"),
            )?;
        }
        Ok(())
    }

    /// Gives a step that is written out its `app` key back.
    pub(crate) fn write_apps(&self, step: &mut toml::Table) {
        let words = self
            .apps()
            .into_iter()
            .map(|copy| Pick::parse(&copy.to_string()));
        let words = Self(words.collect());
        if !words.0.is_empty() {
            step.remove("node");
            step.insert("app".into(), words.into());
        }
    }
}
