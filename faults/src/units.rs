//! Durations, sizes, shares and bandwidths, as people write them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// Reads a TOML string or number through `FromStr`, and writes a string through `Display`.
macro_rules! written_as_text {
    ($($name:ident),*) => {$(
        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                plain_text(&toml::Value::deserialize(deserializer)?).parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}
written_as_text!(Span, Offset, Share, Bandwidth);

/// A value without TOML's quotes.
pub(crate) fn plain_text(value: &toml::Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

/// `500ms`, `1.5s`, `2 minutes`, `1m 30s`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl Span {
    pub const fn millis(millis: u64) -> Self {
        Self(Duration::from_millis(millis))
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.0.is_zero()
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        match humantime::parse_duration(&text.to_lowercase()) {
            Ok(duration) if duration <= LONGEST => Ok(Self(duration)),
            Ok(_) => Err(format!("`{text}` is longer than a year")),
            Err(_) if text.parse::<f64>().is_ok_and(|number| number > 0.0) => Err(format!(
                "`{text}` needs a unit: write \"{text}s\" or \"{text}ms\""
            )),
            Err(_) => Err(format!(
                "`{text}` is not a duration, such as \"500ms\", \"1.5s\" or \"2m\""
            )),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if (1..60).contains(&self.0.as_secs()) {
            return write!(f, "{:?}", self.0);
        }
        humantime::format_duration(self.0).fmt(f)
    }
}

/// A duration with a sign: `+1h`, `-30s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offset {
    pub millis: i64,
}

impl FromStr for Offset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let Span(size) = text.strip_prefix(['+', '-']).unwrap_or(text).parse()?;
        Ok(Self {
            millis: sign * size.as_millis() as i64,
        })
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.millis < 0 { '-' } else { '+' };
        write!(f, "{sign}{}", Span::millis(self.millis.unsigned_abs()))
    }
}

/// A number of bytes: `512`, `64kB`, `1.5 MiB`.
pub fn parse_size<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let text = text.trim();
    let bytesize::ByteSize(bytes) = text
        .parse()
        .map_err(|_| format!("`{text}` is not a size, such as 512, \"64kB\" or \"1MiB\""))?;
    T::try_from(bytes).map_err(|_| format!("`{text}` is too large"))
}

pub(crate) fn size<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let text = plain_text(&toml::Value::deserialize(deserializer)?);
    parse_size(&text).map_err(serde::de::Error::custom)
}

/// `"5%"` or `0.05`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share(pub f64);

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
            None => text.parse(),
        };
        let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
        share
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a share, such as \"5%\" or 0.05"))
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 * 1e8).round() / 1e6)
    }
}

/// `8Mbit`, `500 kbit/s`, `1Gbps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bandwidth {
    pub bits_per_second: u64,
}

impl FromStr for Bandwidth {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        // `MBps` may mean bytes, so only a small b is taken before `ps`.
        let number = lower.trim_end_matches("/s").strip_suffix("bit");
        let number = number.or_else(|| lower.strip_suffix("bps").filter(|_| text.ends_with("bps")));
        let bits = [('k', 1e3), ('m', 1e6), ('g', 1e9)]
            .into_iter()
            .find_map(|(prefix, factor)| {
                Some(number?.strip_suffix(prefix)?.trim().parse::<f64>().ok()? * factor)
            });
        let bits = bits.filter(|bits| (1e3..=1e12).contains(bits));
        bits.map(|bits| Self {
            bits_per_second: bits as u64,
        })
        .ok_or_else(|| {
            format!("`{text}` is not a bandwidth in bits, such as \"500kbit\" or \"8Mbit\"")
        })
    }
}

impl fmt::Display for Bandwidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bits_per_second {
            bits if bits % 1_000_000 == 0 => write!(f, "{}Mbit", bits / 1_000_000),
            bits => write!(f, "{}kbit", bits as f64 / 1e3),
        }
    }
}
