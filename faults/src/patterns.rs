//! Which of an unchanged program's own lines are its reports.

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// Far above any pattern for one line of a log.
const MOST_COMPILED_BYTES: usize = 4 << 20;

/// An `[app.lines]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patterns {
    /// No fault strikes until every copy has printed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<Pattern>,
    /// It may have the groups `name` and `token`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acquired: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violation: Option<Pattern>,
}

/// A regular expression, which may match anywhere in a line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(pub Regex);

impl Patterns {
    pub const NAME: &str = "name";
    pub const TOKEN: &str = "token";

    pub(crate) fn check(&self) -> Result<(), String> {
        let groups = |pattern: &Option<Pattern>| {
            let names = pattern.iter().flat_map(|it| it.0.capture_names().flatten());
            Vec::from_iter(names.map(String::from))
        };
        let [acquired, released] = [&self.acquired, &self.released].map(groups);
        if let Some(group) = acquired
            .iter()
            .find(|it| ![Self::NAME, Self::TOKEN].contains(&it.as_str()))
        {
            return Err(format!(
                "`acquired` has a group `{group}`, and only `name` and `token` are read"
            ));
        }
        let is_named = |groups: &[String]| groups.iter().any(|it| it == Self::NAME);
        match self.acquired.is_some()
            && self.released.is_some()
            && is_named(&acquired) != is_named(&released)
        {
            true => {
                Err("`acquired` and `released` must both have a group `name`, or neither".into())
            }
            false => Ok(()),
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let built = RegexBuilder::new(&text)
            .size_limit(MOST_COMPILED_BYTES)
            .build();
        match built {
            Ok(regex) if regex.is_match("") => {
                Err(format!("the pattern `{text}` matches even an empty line"))
            }
            Ok(regex) => Ok(Self(regex)),
            Err(error) => {
                let error = error.to_string();
                let why = error.rsplit("error: ").next().unwrap_or_default();
                Err(format!("`{text}` is no regular expression: {why}"))
            }
        }
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().into()
    }
}
