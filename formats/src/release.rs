//! The number of a release of Apache ZooKeeper.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Release(pub u32, pub u32, pub u32);

impl Release {
    /// Of a version such as `Apache ZooKeeper 3.9.6 (my-build at 1a2b3c4)`.
    pub fn of_version(version: &str) -> Option<Self> {
        let rest = version.strip_prefix("Apache ZooKeeper ")?;
        rest.split([' ', ',']).next()?.parse().ok()
    }

    /// Such as (3, 9). Each line gets its own fixes.
    pub fn line(self) -> (u32, u32) {
        (self.0, self.1)
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Vec::from_iter(text.split('.').map(str::parse))[..] {
            [Ok(major), Ok(minor), Ok(patch)] => Ok(Self(major, minor, patch)),
            _ => Err(format!("`{text}` is no release's number, such as 3.9.4")),
        }
    }
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
