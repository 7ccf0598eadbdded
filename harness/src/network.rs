//! The networks that a run can have, and what each can do.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddrV4;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Context;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Runtime};
use zoobreak_faults::{Reach, Sites, Step, Traffic};
use zoobreak_formats::election::Handshake;
use zoobreak_formats::{DecodeError, Jute};
use zoobreak_history::{NodeId, RunInfo};
use zoobreak_sandbox::{
    Effect, Host, Links, Network, Plan, Protocol, Proxy, Rule, Shaping, Switch,
};

use crate::abilities::ALLOW_NAMESPACES;
use crate::settings::{
    CLIENT_PORT, CONNECT_TIMEOUT, ELECTION_PORT, OBSERVER_MASTERS, PORTS_OF_PEERS, QUORUM_PORT,
    SECURE_CLIENT_PORT, host,
};
use crate::{Error, launcher};

/// A learner dials its leader five times, 100 ms apart.
const LEARNER_REDIALS_FOR: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum NetworkKind {
    Switch,
    Proxy,
    /// A kernel bridge with no observers and no faults: the benchmark's baseline.
    Bridge,
}

impl NetworkKind {
    /// The switch, unless this host refuses namespaces.
    pub fn best() -> Self {
        match launcher::namespaces_allowed() {
            Ok(()) => Self::Switch,
            Err(why) => match Error::of_controller(&why) {
                // A host that is short of processes has refused nothing, and the run will say what it lacks.
                shortage @ Error::Host(_) if shortage.is_exhaustion() => Self::Switch,
                // A limit of zero namespaces has the error number of a full disk.
                _ => Self::Proxy,
            },
        }
    }

    pub(crate) fn of_run(info: &RunInfo) -> serde_json::Result<Self> {
        match info.control().taps_network {
            // It too stays in the host's own namespaces.
            false => Ok(Self::Proxy),
            true => serde_json::from_value(info.network.clone().into()),
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn reach(self) -> Reach {
        match self {
            Self::Switch | Self::Bridge => Reach::Frames,
            Self::Proxy => Reach::Streams,
        }
    }

    /// Whether it works on this host, and can do all that the run asks.
    pub(crate) fn check(
        self,
        schedule: &[Step],
        settings: &BTreeMap<String, String>,
    ) -> Result<(), Error> {
        if self != Self::Proxy {
            return launcher::namespaces_allowed().map_err(|why| {
                Error::Host(format!(
                    "this host refuses the namespaces that the switch needs ({why}). Use --network proxy. {ALLOW_NAMESPACES}"
                ))
            });
        }
        let mut steps = schedule.iter().flat_map(Step::flatten);
        let fault = steps.find_map(|step| match step {
            Step::Fault(step)
                if !step.optional
                    && matches!(
                        step.fault.traffic_of_copy(),
                        Some(Traffic::Peers | Traffic::All)
                    ) =>
            {
                Some("a fault between the copies of applications, which reach each other directly")
            }
            Step::Fault(step) => step.fault.needs_frames(),
            Step::Action(_) => None,
        });
        let timeout = (settings.contains_key(CONNECT_TIMEOUT))
            .then_some("`cnxTimeout`, since a proxy answers every SYN at once");
        let masters = (settings.contains_key(OBSERVER_MASTERS))
            .then_some("`observerMasterPort`, since its ports differ from node to node");
        fault.or(timeout).or(masters).map_or(Ok(()), |what| {
            Err(Error::Input(format!(
                "the proxy network cannot test {what}. That takes --network switch; `zoobreak doctor` says what it needs"
            )))
        })
    }

    /// Moves this process to where the network can be built. Call it before any thread exists.
    pub(crate) fn enter(self) -> anyhow::Result<Runtime> {
        zoobreak_sandbox::allow_more_open_files()
            .context("cannot raise the limit on open files")?;
        if self != Self::Proxy {
            zoobreak_sandbox::become_init().context("cannot make namespaces")?;
        }
        Ok(Builder::new_current_thread().enable_all().build()?)
    }

    pub(crate) async fn start(self, plan: Plan, guests: &[Host]) -> io::Result<Arc<dyn Network>> {
        let protocol = Protocol {
            ports: vec![CLIENT_PORT, QUORUM_PORT, ELECTION_PORT, SECURE_CLIENT_PORT],
            redial: (QUORUM_PORT, LEARNER_REDIALS_FOR),
            call_back: (ELECTION_PORT, readdress_handshake),
        };
        Ok(match self {
            Self::Switch => Arc::new(Switch::with_guests(plan, guests).await?),
            Self::Proxy => Arc::new(Proxy::with_guests(plan, guests, protocol)?),
            Self::Bridge => Arc::new(Switch::bypassed(plan).await?),
        })
    }

    /// What a rule that drops counts.
    pub(crate) fn dropped(self) -> &'static str {
        match self.reach() {
            Reach::Frames => "frames dropped",
            Reach::Streams => "deliveries stalled",
        }
    }

    pub(crate) fn delayed(self) -> &'static str {
        match self.reach() {
            Reach::Frames => "frames delayed or lost",
            Reach::Streams => "deliveries delayed",
        }
    }
}

/// For the whole run, and no fault. Clients stand next to whichever server they use.
pub(crate) fn set_distances(network: &dyn Network, sites: &Sites, nodes: &[NodeId]) {
    let pairs = nodes.iter().cartesian_product(nodes);
    for (&from, &to) in pairs.filter(|(from, to)| from != to) {
        let links = Links {
            pairs: vec![(host(from), host(to))],
            ports: PORTS_OF_PEERS.into(),
        };
        let effect = Effect::Shape(Shaping {
            delay: sites.round_trip(from, to) / 2,
            jitter: sites.jitter.0,
            ..Shaping::default()
        });
        network.add_rule(Rule { links, effect });
    }
}

/// Builds a switch with no servers, to show that one can be built here.
pub(crate) fn try_switch() -> anyhow::Result<()> {
    let plan = Plan {
        servers: 0,
        observed_ports: Vec::new(),
        tap: mpsc::sync_channel(0).0,
        gate: None,
        seed: 0,
    };
    let kind = NetworkKind::Switch;
    let built = kind.enter()?.block_on(kind.start(plan, &[]));
    built.map(drop).context("cannot make a network")
}

/// A server with a larger id hangs up on a smaller one, and calls back the address that it gave.
fn readdress_handshake(stream: &[u8], way_back: SocketAddrV4) -> Option<Vec<u8>> {
    match Handshake::decode(stream) {
        Ok((Handshake { sid, address }, length)) => {
            let address = address.map(|_| way_back.to_string());
            Some([&Handshake { sid, address }.to_bytes(), &stream[length..]].concat())
        }
        Err(DecodeError::Incomplete) => None,
        // For the observer to report.
        Err(_) => Some(stream.to_vec()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handshake_is_readdressed_once_it_is_whole_and_what_follows_is_kept() {
        let greeting = |address: &str| {
            let handshake = Handshake {
                sid: 1,
                address: Some(address.into()),
            };
            [handshake.to_bytes(), b"vote".to_vec()].concat()
        };
        let (sent, way_back) = (greeting("127.1.1.1:9"), "127.1.1.1:20005");
        let readdress = |stream| readdress_handshake(stream, way_back.parse().unwrap());
        assert_eq!(readdress(&sent[..22]), None);
        assert_eq!(readdress(&sent), Some(greeting(way_back)));
    }
}
