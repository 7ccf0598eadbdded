/// The answer to `srvr` and `mntr` from a node that is electing or synchronising.
pub const NOT_SERVING: &str = "This ZooKeeper instance is not currently serving requests";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    Leader,
    Follower,
    Observer,
    Standalone,
    ReadOnly,
}

/// A serving node's answer to `srvr`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Srvr {
    /// The release, without the build's commit and date.
    pub version: String,
    pub mode: Mode,
    pub zxid: i64,
}

impl Srvr {
    /// `None` if the node is not serving, or the answer is cut short.
    pub fn parse(text: &str) -> Option<Self> {
        let field = |name| {
            text.lines()
                .find_map(|line| line.strip_prefix(name))
                .map(str::trim)
        };
        let mode = field("Mode:")?;
        Some(Self {
            version: field("Zookeeper version:")?
                .split(['-', ','])
                .next()?
                .to_owned(),
            mode: mode.parse().ok()?,
            zxid: u64::from_str_radix(field("Zxid: 0x")?, 16).ok()? as i64,
        })
    }
}
