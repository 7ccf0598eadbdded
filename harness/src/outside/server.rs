//! The server and the network of a cluster that already runs. Both can only be watched.

use std::cell::Cell;
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::time::sleep;
use zoobreak_faults::CommandKind;
use zoobreak_history::{Epoch, Role, RoleSample};
use zoobreak_sandbox::{Flow, Host, Links, Mishaps, Network, Release, Rule, RuleId, Signal};
use zoobreak_workloads::Entrance;

use super::{Operator, stand_in};
use crate::cluster::Machine;
use crate::observers::ask_srvr;
use crate::servers::{Instance, OnExit, Server};

/// On top of the usual, since a server logs each question.
const REST: Duration = Duration::from_millis(150);

pub(crate) struct Running {
    version: String,
    entrance: Entrance,
    operator: Rc<Operator>,
    last: Cell<Option<RoleSample>>,
}

impl Running {
    pub(crate) fn new(version: &str, entrance: &Entrance, operator: &Rc<Operator>) -> Self {
        Self {
            version: version.into(),
            entrance: entrance.clone(),
            operator: operator.clone(),
            last: Cell::default(),
        }
    }
}

impl Server for Running {
    fn version(&self) -> &str {
        &self.version
    }

    fn is_ours(&self) -> bool {
        false
    }

    fn launch(&self, _: &Machine, exited: OnExit) -> io::Result<Box<dyn Instance>> {
        Ok(Box::new(Endless { _exited: exited }))
    }

    fn ask_role<'a>(&'a self, machine: &'a Machine) -> LocalBoxFuture<'a, RoleSample> {
        Box::pin(async move {
            sleep(REST).await;
            let mut sample = ask_srvr(machine.id, machine.monitor_address, &self.entrance).await;
            let owes = |heal| self.operator.owes((machine.id, heal));
            sample.role = match sample.role {
                Role::Unresponsive if owes(CommandKind::Start) => Role::Down,
                Role::Unresponsive if owes(CommandKind::Resume) => Role::Paused,
                role => role,
            };
            sample.epoch = epoch(self.last.get(), sample);
            self.last.set(Some(sample));
            sample
        })
    }
}

/// A learner's zxid stays in the old epoch until something is committed in the new one.
fn epoch(last: Option<RoleSample>, now: RoleSample) -> Option<Epoch> {
    let has_caught_up = |last: RoleSample| {
        last.role.is_serving() && (last.epoch.is_some() || last.zxid != now.zxid)
    };
    let is_known =
        now.role == Role::Leader || now.role.is_serving() && last.is_none_or(has_caught_up);
    now.zxid.filter(|_| is_known).map(|zxid| zxid.epoch())
}

/// Only the user's commands end it, and it is watched through that too.
struct Endless {
    _exited: OnExit,
}

impl Instance for Endless {
    fn signal(&self, _: Signal) -> bool {
        false
    }
}

/// The host's own network. Every step that would change it is refused before a run.
pub(crate) struct Direct;

impl Network for Direct {
    fn listen_address(&self, host: Host, _: u16) -> SocketAddrV4 {
        stand_in(host.into())
    }

    fn dial_address(&self, _: Host, to: Host, _: u16) -> SocketAddrV4 {
        stand_in(to.into())
    }

    fn guest_address(&self, _: Host) -> Ipv4Addr {
        Ipv4Addr::LOCALHOST
    }

    fn enter(&self, _: Host) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn add_rule(&self, _: Rule) -> RuleId {
        0
    }

    fn frames_hit(&self, _: RuleId) -> u64 {
        0
    }

    fn remove_rule(&self, _: RuleId) -> u64 {
        0
    }

    fn reset(&self, _: &Links) -> u64 {
        0
    }

    fn release(&self, _: Flow, _: Release) {}

    fn mishaps(&self) -> Mishaps {
        Mishaps::default()
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_history::Zxid;

    use super::*;

    #[test]
    fn a_follower_that_has_just_joined_has_no_epoch_until_its_zxid_moves() {
        use Role::{Follower, Leader, Looking};
        let mut last = None;
        for (role, zxid, expected) in [
            (Follower, Some(1 << 32 | 7), Some(1)),
            (Follower, Some(1 << 32 | 7), Some(1)),
            (Looking, None, None),
            (Follower, Some(1 << 32 | 7), None),
            (Follower, Some(1 << 32 | 7), None),
            (Follower, Some(2 << 32 | 1), Some(2)),
            (Looking, None, None),
            (Leader, Some(3 << 32), Some(3)),
        ] {
            let (node, zxid) = (1, zxid.map(Zxid));
            let sample = RoleSample {
                node,
                role,
                zxid,
                epoch: None,
            };
            let epoch = epoch(last, sample);
            assert_eq!(epoch, expected, "{sample:?}");
            last = Some(RoleSample { epoch, ..sample });
        }
    }
}
