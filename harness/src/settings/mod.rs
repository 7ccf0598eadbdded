//! Each node's zoo.cfg, and the waits that follow from it.

mod deployment;
pub(crate) mod given_data;
mod keys;
mod node_config;

use std::time::Duration;

use zoobreak_faults::{DiskKind, OwnKey, ZooCfg};
use zoobreak_history::{Members, NodeId, RunInfo};
use zoobreak_sandbox::Host;

use crate::{Error, features};
pub use deployment::Deployment;
use keys::Key;
pub use keys::{check_key, misspelling};
pub(crate) use node_config::{NodeConfig, host_name};

pub(crate) const CLIENT_PORT: u16 = 2181;
pub(crate) const SECURE_CLIENT_PORT: u16 = 2281;
pub(crate) const QUORUM_PORT: u16 = 2888;
/// Where a follower serves observers, with the protocol of the quorum port.
pub(crate) const MASTER_PORT: u16 = 2191;
pub(crate) const ELECTION_PORT: u16 = 3888;
pub(crate) const PORTS_OF_PEERS: [u16; 3] = [ELECTION_PORT, QUORUM_PORT, MASTER_PORT];
/// Inside the node's folder. It is all the DNS that the node's JVM has.
pub(crate) const HOSTS_FILE: &str = "hosts";

pub(crate) const CONNECT_TIMEOUT: &str = "cnxTimeout";
pub(crate) const DYNAMIC_FILE: &str = "dynamicConfigFile";
pub(crate) const OBSERVER_MASTERS: &str = "observerMasterPort";
pub(crate) const RECONFIG: &str = "reconfigEnabled";

/// A tenth of the sample file's tick, so that a run takes seconds.
const DEFAULTS: [(&str, &str); 4] = [
    ("tickTime", "200"),
    ("initLimit", "10"),
    ("syncLimit", "5"),
    ("preAllocSize", "1024"),
];

/// The clients, the disks and the observers are set up once, by these.
const WHOLE_RUN: [&str; 4] = [
    "leaderServes",
    DiskKind::SETTING,
    RunInfo::CLIENT_TLS,
    RunInfo::LOCAL_SESSIONS,
];

/// The harness cannot work without these.
const FIXED: [(&str, &str); 3] = [
    ("maxClientCnxns", "0"),
    ("admin.enableServer", "false"),
    ("4lw.commands.whitelist", "*"),
];

pub(crate) fn with_defaults(given: &ZooCfg) -> Result<ZooCfg, Error> {
    for (key, value) in given {
        let why = match Key::of_line(key, value) {
            Key::Replaced => "zoobreak chooses hosts, ports, folders and members itself",
            Key::Unsupported(why) => why,
            _ if FIXED.iter().any(|fixed| fixed.0 == key && fixed.1 != value) => {
                "zoobreak needs its own value"
            }
            _ => continue,
        };
        return Err(Error::Input(format!("`{key}` cannot be set: {why}")));
    }
    let mut settings: ZooCfg = DEFAULTS
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()))
        .collect();
    settings.extend(given.clone());
    Timing::of(&settings)?;
    features::check_values(&settings)?;
    Ok(settings)
}

/// With the timeouts of ZooKeeper's sample file where there are none, as for a cluster that already
/// runs. They only say how long to wait for it.
pub(crate) fn as_usual(settings: &ZooCfg) -> ZooCfg {
    let usual = [
        ("tickTime", "2000"),
        ("initLimit", "10"),
        ("syncLimit", "5"),
    ];
    let usual = usual.map(|(key, value)| (key.into(), value.into()));
    usual.into_iter().chain(settings.clone()).collect()
}

/// Whether a run can honour it.
pub fn check_setting(key: &str, value: &str) -> Result<(), Error> {
    with_defaults(&ZooCfg::from([(key.into(), value.into())])).map(drop)
}

pub(crate) fn host(node: NodeId) -> Host {
    node as Host
}

pub fn is_about_quorums(key: &str) -> bool {
    key.starts_with(Members::GROUP) || key.starts_with(Members::WEIGHT)
}

/// Whether a `configure` step can honour it.
pub(crate) fn check_change(key: &str, value: &str) -> Result<(), Error> {
    let is_own = OwnKey::of(key).is_some_and(|_| key.parse() != Ok(OwnKey::JvmFlags));
    if is_own || is_about_quorums(key) || WHOLE_RUN.contains(&key) {
        return Err(Error::Input(format!(
            "`{key}` holds for a whole run, so no step can change it"
        )));
    }
    check_setting(key, value)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    tick: Duration,
    init: Duration,
    pub sync: Duration,
    connect: Duration,
    /// The most that an observer sleeps before it looks for a leader, and before it dials one.
    observer_delays: Duration,
    /// How long a JVM may go on believing what a name resolved to.
    name_cache: Duration,
}

impl Timing {
    pub(crate) fn of(settings: &ZooCfg) -> Result<Self, Error> {
        let number = |key: &str| {
            // The others have our defaults, and this is ZooKeeper's for cnxTimeout.
            let text = settings.get(key).map_or("5000", String::as_str);
            let number = text
                .parse::<i32>()
                .ok()
                .filter(|&number| number > 0)
                .map(i32::unsigned_abs);
            number.ok_or_else(|| {
                Error::Input(format!(
                    "{key} is `{text}`, and must be a whole number above 0, without a unit"
                ))
            })
        };
        let tick = Duration::from_millis(number("tickTime")?.into());
        let connect = Duration::from_millis(number(CONNECT_TIMEOUT)?.into());
        // ZooKeeper takes its default for what is no number, and does not sleep for less than 1 ms.
        let delay = |key: &str, default: i64| {
            let millis = settings.get(key).and_then(|text| text.parse().ok());
            Duration::from_millis(millis.unwrap_or(default).clamp(0, u32::MAX.into()) as u64)
        };
        Ok(Self {
            observer_delays: delay("observer.election.DelayMs", 200)
                + delay("observer.reconnectDelayMs", 0),
            tick,
            init: tick * number("initLimit")?,
            sync: tick * number("syncLimit")?,
            connect,
            name_cache: Duration::ZERO,
        })
    }

    /// The longest of each that any node can come to have, in whatever order `edits` are made.
    pub(crate) fn widest<'e>(
        settings: &ZooCfg,
        edits: impl Iterator<Item = (&'e String, &'e String)>,
    ) -> Result<Self, Error> {
        let mut widest = settings.clone();
        let number = |text: &String| text.parse::<i64>().ok();
        for (key, value) in edits {
            let unset = (key == CONNECT_TIMEOUT).then_some(5000);
            if number(value) > widest.get(key).and_then(number).or(unset) {
                widest.insert(key.clone(), value.clone());
            }
        }
        Self::of(&widest)
    }

    /// Java keeps an answer for 30 s and a failure for 10 s.
    pub(crate) fn with_names(self) -> Self {
        let name_cache = Duration::from_secs(40);
        Self { name_cache, ..self }
    }

    /// A node without a quorum does that after a tick, or two seconds if that is longer.
    pub(crate) fn to_turn_read_only(self) -> Duration {
        self.tick.max(Duration::from_secs(2)) + Duration::from_secs(1)
    }

    /// Time for nodes to boot and elect, and for one limit to run out meanwhile.
    pub(crate) fn one_election(self) -> Duration {
        Duration::from_secs(5) + self.init.max(self.sync)
    }

    /// How long a sound ensemble may take to serve again, after being disturbed for `strain`.
    ///
    /// That is time to boot; two elections that each run into every timeout, and in which an
    /// observer sleeps its longest; and the back-offs of TCP and of the election, which double,
    /// and so grow with the disturbance up to their caps.
    pub(crate) fn recovery_bound(self, strain: Duration) -> Duration {
        let seconds = Duration::from_secs;
        let timeouts = (2 * (self.init + self.sync + self.connect)).min(seconds(600));
        let back_offs = strain.min(seconds(120)) + (2 * strain).min(seconds(60));
        seconds(15) + timeouts + 2 * self.observer_delays + self.name_cache + back_offs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recovery_bound_allows_for_an_observers_delays_in_two_elections() {
        let bound = |election: &str, reconnect: &str| {
            let given = ZooCfg::from([
                ("observer.election.DelayMs".into(), election.into()),
                ("observer.reconnectDelayMs".into(), reconnect.into()),
            ]);
            let timing = Timing::of(&with_defaults(&given).unwrap()).unwrap();
            timing.recovery_bound(Duration::ZERO).as_millis()
        };
        assert_eq!(bound("0", "-5"), 31_000);
        assert_eq!(bound("soon", "late"), 31_400);
        assert_eq!(bound("10000", "60000"), 171_000);
    }
}
