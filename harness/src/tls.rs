//! TLS on the quorum, election and client ports, and what it hides from the harness.

use std::io;

use zoobreak_faults::{Action, Condition, Need, Step, ZooCfg};
use zoobreak_history::{NodeId, RunInfo};
use zoobreak_sandbox::{CLIENTS, Network};
use zoobreak_workloads::Tls;

use crate::settings::{CLIENT_PORT, QUORUM_PORT, SECURE_CLIENT_PORT, host, host_name};
use crate::spec::fault_kinds;
use crate::{Error, NetworkKind};

/// In each node's folder.
pub(crate) const CERTIFICATE_FILE: &str = "certificate.pem";
pub(crate) const HIDDEN: &str = "the quorum traffic is inside TLS";
/// With it, the quorum and election ports take TLS beside plain connections.
const EITHER: &str = "portUnification";
/// The only server that speaks TLS to clients.
const NETTY: &str = "org.apache.zookeeper.server.NettyServerCnxnFactory";

/// As ZooKeeper reads the setting.
pub(crate) fn hides_quorum(settings: &ZooCfg) -> bool {
    is_on(settings, RunInfo::QUORUM_TLS)
}

fn is_on(settings: &ZooCfg, key: &str) -> bool {
    let value = settings.get(key);
    value.is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

/// Where the clients connect. The harness asks its own questions on the plain port.
pub(crate) fn client_port(info: &RunInfo) -> u16 {
    match info.has_client_tls() {
        true => SECURE_CLIENT_PORT,
        false => CLIENT_PORT,
    }
}

/// With its key, as PEM. `None` for a run without TLS.
pub(crate) fn certificate(info: &RunInfo, network: &dyn Network) -> io::Result<Option<String>> {
    let addresses = info.nodes.iter().flat_map(|node| {
        let node = host(node.id);
        [
            network.dial_address(CLIENTS, node, SECURE_CLIENT_PORT),
            network.listen_address(node, QUORUM_PORT),
        ]
    });
    let names = info.nodes.iter().map(|node| host_name(node.id));
    let hosts = names.chain(addresses.map(|address| address.ip().to_string()));
    let is_needed = info.has_quorum_tls() || info.is_ever_on(EITHER) || info.has_client_tls();
    is_needed
        .then(|| Tls::certificate(hosts.collect()))
        .transpose()
}

/// Gives a node's zoo.cfg the port and the stores for the TLS that it asks for.
pub(crate) fn complete(entries: &mut ZooCfg, node: NodeId, network: &dyn Network) {
    let among_servers = hides_quorum(entries) || is_on(entries, EITHER);
    let mut prefixes = Vec::from_iter(among_servers.then_some("ssl.quorum"));
    let port = entries.remove(RunInfo::CLIENT_TLS);
    if port.is_some_and(|port| port.trim().parse() != Ok(0)) {
        let address = network.listen_address(host(node), SECURE_CLIENT_PORT);
        entries.extend([
            (RunInfo::CLIENT_TLS.into(), address.port().to_string()),
            ("secureClientPortAddress".into(), address.ip().to_string()),
            ("serverCnxnFactory".into(), NETTY.into()),
        ]);
        prefixes.push("ssl");
    }
    for prefix in prefixes {
        for store in ["keyStore", "trustStore"] {
            entries.insert(
                format!("{prefix}.{store}.location"),
                CERTIFICATE_FILE.into(),
            );
        }
    }
}

/// Refuses a run that would need to see or to change what the servers tell each other.
pub(crate) fn check(info: &RunInfo, network: NetworkKind, schedule: &[Step]) -> Result<(), Error> {
    if !info.has_quorum_tls() {
        return Ok(());
    }
    let mut steps = schedule.iter().flat_map(Step::flatten);
    let traps = fault_kinds(schedule)
        .iter()
        .any(|kind| kind.needs(Need::Messages));
    let what = if network == NetworkKind::Proxy {
        "the proxy network cannot readdress its handshakes".into()
    } else if !info.leader_serves() {
        "a leader with leaderServes=no cannot be found".into()
    } else if traps {
        "no message can be trapped".into()
    } else if let Some(condition) = steps.find_map(condition_on_traffic) {
        format!("`{condition}` cannot be seen")
    } else {
        return Ok(());
    };
    Err(Error::Input(format!(
        "{HIDDEN}, so {what}. --tls=clients keeps TLS to the client port"
    )))
}

fn condition_on_traffic(step: &Step) -> Option<Condition> {
    use Condition::{Dropped, SyncedByDiff, SyncedBySnap, SyncedByTrunc};
    let Step::Action(
        Action::Wait {
            until: Some(condition),
            ..
        }
        | Action::Expect {
            that: condition, ..
        },
    ) = step
    else {
        return None;
    };
    matches!(
        condition,
        Dropped | SyncedByDiff | SyncedBySnap | SyncedByTrunc
    )
    .then_some(*condition)
}
