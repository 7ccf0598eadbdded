//! The data in an operation.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::edn;

/// Models only compare values, so all but integers and collections stay text.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    #[default]
    Nil,
    Int(i64),
    Text(Box<str>),
    /// A keyword, symbol, boolean or other number, as written.
    Atom(Box<str>),
    /// A set is sorted, and so is a map, as a list of pairs.
    List(Box<[Value]>),
}

impl Value {
    pub fn pair(first: Self, second: Self) -> Self {
        Self::List(Box::new([first, second]))
    }

    pub fn as_pair(&self) -> Option<(&Self, &Self)> {
        match self {
            Self::List(items) if items.len() == 2 => Some((&items[0], &items[1])),
            _ => None,
        }
    }

    pub(super) fn unordered(mut items: Vec<Self>) -> Self {
        items.sort_unstable();
        Self::List(items.into())
    }
}

/// From EDN.
impl FromStr for Value {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut reader = edn::Reader::new(text, 1);
        let value = reader.value().ok().filter(|_| reader.peek().is_none());
        value.ok_or_else(|| "write one value in EDN, such as 0, :a or [1 2]".into())
    }
}

/// As EDN.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("nil"),
            Self::Int(number) => write!(f, "{number}"),
            // EDN has all of JSON's escapes.
            Self::Text(text) => write!(f, "{}", serde_json::Value::from(&**text)),
            Self::Atom(atom) => f.write_str(atom),
            Self::List(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if index == 0 { "" } else { " " })?;
                }
                f.write_str("]")
            }
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Nil => serializer.serialize_none(),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Atom(atom) => serializer.serialize_str(atom.trim_start_matches(':')),
            Self::List(items) => items.serialize(serializer),
        }
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Nil,
            Json::String(text) => Self::Text(text.into()),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(fields) => {
                let pair = |(name, value): (String, Json)| {
                    Self::pair(Self::Text(name.into()), value.into())
                };
                Self::unordered(fields.into_iter().map(pair).collect())
            }
            Json::Number(_) | Json::Bool(_) => json
                .as_i64()
                .map_or_else(|| Self::Atom(json.to_string().into()), Self::Int),
        }
    }
}
