//! How far apart the nodes are.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{NodeId, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "toml::Value")]
pub enum Profile {
    OneRack,
    ThreeZones,
    AcrossRegions,
    /// This round trip between any two nodes.
    Uniform(Span),
    Matrix(Sites),
}

/// Nodes are dealt to the sites in turn: node 1 to the first, node 2 to the second.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sites {
    /// From the row's site to the column's.
    #[serde(alias = "round_trips")]
    pub round_trips: Vec<Vec<Span>>,
    /// Up to this much more delay, each way.
    #[serde(default)]
    pub jitter: Span,
}

const NAMED: [(&str, Profile); 3] = [
    ("one-rack", Profile::OneRack),
    ("three-zones", Profile::ThreeZones),
    ("across-regions", Profile::AcrossRegions),
];

impl Profile {
    pub fn sites(&self) -> Sites {
        let in_micros = |rows: &[&[u64]], jitter| {
            let span = |micros| Span(Duration::from_micros(micros));
            let row = |row: &&[u64]| row.iter().copied().map(span).collect();
            Sites {
                round_trips: rows.iter().map(row).collect(),
                jitter: span(jitter),
            }
        };
        match self {
            Self::OneRack => in_micros(&[&[200]], 0),
            Self::ThreeZones => in_micros(
                &[&[200, 1500, 2000], &[1500, 200, 1500], &[2000, 1500, 200]],
                300,
            ),
            Self::AcrossRegions => in_micros(
                &[
                    &[200, 70_000, 80_000],
                    &[70_000, 200, 140_000],
                    &[80_000, 140_000, 200],
                ],
                5000,
            ),
            Self::Uniform(round_trip) => Sites {
                round_trips: vec![vec![*round_trip]],
                jitter: Span::default(),
            },
            Self::Matrix(sites) => sites.clone(),
        }
    }
}

impl Sites {
    pub fn round_trip(&self, from: NodeId, to: NodeId) -> Duration {
        let site = |node: NodeId| (node as usize - 1) % self.round_trips.len();
        self.round_trips[site(from)][site(to)].0
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let sites = self.round_trips.len();
        if sites == 0 || self.round_trips.iter().any(|row| row.len() != sites) {
            return Err("`round-trips` must be square: a row and a column for each site".into());
        }
        Ok(())
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelling = text.trim().to_lowercase().replace([' ', '_'], "-");
        if let Some((_, profile)) = NAMED.into_iter().find(|(name, _)| *name == spelling) {
            return Ok(profile);
        }
        text.parse().map(Self::Uniform).map_err(|_| {
            format!(
                "`{text}` is no profile; give one-rack, three-zones, across-regions, \
                 a round-trip time such as 40ms, or a matrix of round-trips"
            )
        })
    }
}

impl TryFrom<toml::Value> for Profile {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        if !value.is_table() {
            return crate::units::plain_text(&value).parse();
        }
        let sites = value.try_into::<Sites>();
        sites
            .map(Self::Matrix)
            .map_err(|error| error.message().into())
    }
}

impl From<Profile> for toml::Value {
    fn from(profile: Profile) -> Self {
        match profile {
            Profile::Matrix(sites) => Self::try_from(sites).expect("sites are a table"),
            Profile::Uniform(round_trip) => round_trip.to_string().into(),
            named => {
                let found = NAMED.into_iter().find(|(_, known)| *known == named);
                found.expect("the others have names").0.into()
            }
        }
    }
}
