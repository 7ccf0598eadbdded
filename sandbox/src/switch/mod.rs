//! A network namespace for each server, joined by a switch in user space.

mod connections;
mod fabric;
mod frame;
mod socket;
#[cfg(test)]
mod tests;
mod topology;

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{io, thread};

use futures_util::future::BoxFuture;
use nix::sched::{CloneFlags, setns};

use crate::{Flow, Host, Links, MONITOR, Mishaps, Network, Plan, Release, Rule, RuleId};
use fabric::Fabric;
use socket::PacketSocket;
use topology::Topology;

/// Each host has an address in both subnets. Rules apply to the first alone.
const FAULTY_SUBNET: u8 = 0;
const MONITOR_SUBNET: u8 = 1;

/// A server's further addresses end in its number plus one of these.
const FURTHER: [u8; 2] = [100, 150];

fn address(subnet: u8, octet: u8) -> Ipv4Addr {
    Ipv4Addr::new(10, 77, subnet, octet)
}

/// Whose address ends in `octet`.
fn owner(octet: u8) -> Host {
    match octet {
        100..200 => octet % 50,
        host => host,
    }
}

pub(crate) fn mac(host: Host) -> [u8; 6] {
    [0x02, 0, 0, 0, 0, host]
}

pub struct Switch {
    topology: Topology,
    fabric: Arc<Mutex<Fabric<Arc<PacketSocket>>>>,
    socket: Arc<PacketSocket>,
}

impl Switch {
    /// The calling thread's network namespace, which must be a new one, becomes the clients'.
    pub async fn start(plan: Plan) -> io::Result<Self> {
        Self::with_guests(plan, &[]).await
    }

    /// `guests` are some of [`crate::GUESTS`].
    pub async fn with_guests(plan: Plan, guests: &[Host]) -> io::Result<Self> {
        let switch = Self::wire(plan, guests, false).await?;
        let (fabric, socket) = (switch.fabric.clone(), switch.socket.clone());
        thread::Builder::new()
            .name("switch".into())
            .spawn(move || forward(&fabric, &socket))?;
        Ok(switch)
    }

    /// The same hosts on a kernel bridge, where nothing is observed and no rule has an effect:
    /// the baseline for measuring what the switch costs.
    pub async fn bypassed(plan: Plan) -> io::Result<Self> {
        Self::wire(plan, &[], true).await
    }

    async fn wire(plan: Plan, guests: &[Host], bridged: bool) -> io::Result<Self> {
        let (topology, socket) = Topology::build(plan.servers, guests, bridged).await?;
        let socket = Arc::new(socket);
        let fabric = Arc::new(Mutex::new(Fabric::new(plan, socket.clone())));
        Ok(Self {
            topology,
            fabric,
            socket,
        })
    }
}

fn forward(fabric: &Mutex<Fabric<Arc<PacketSocket>>>, socket: &PacketSocket) {
    let mut buffer = vec![0; frame::MAX_BYTES];
    let mut next_due = None;
    loop {
        let received = socket.receive(&mut buffer, next_due);
        let now = Instant::now();
        let mut fabric = fabric.lock().unwrap();
        next_due = fabric.handle_timeout(now);
        if let Some(length) = received {
            fabric.handle_frame(&buffer[..length], now);
            next_due = fabric.handle_timeout(now);
        }
    }
}

impl Network for Switch {
    fn listen_address(&self, _host: Host, port: u16) -> SocketAddrV4 {
        SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, port)
    }

    fn dial_address(&self, from: Host, to: Host, port: u16) -> SocketAddrV4 {
        let subnet = if from == MONITOR {
            MONITOR_SUBNET
        } else {
            FAULTY_SUBNET
        };
        SocketAddrV4::new(address(subnet, to), port)
    }

    fn guest_address(&self, guest: Host) -> Ipv4Addr {
        address(FAULTY_SUBNET, guest)
    }

    fn enter(&self, host: Host) -> io::Result<()> {
        Ok(setns(
            self.topology.namespace(host),
            CloneFlags::CLONE_NEWNET,
        )?)
    }

    fn readdress(&self, host: Host, old: Option<Ipv4Addr>) -> BoxFuture<'_, io::Result<Ipv4Addr>> {
        let [first, second] = FURTHER.map(|shift| address(FAULTY_SUBNET, host + shift));
        let new = if old == Some(first) { second } else { first };
        Box::pin(async move {
            let moved = self.topology.readdress(host, old, new).await;
            moved.map(|()| new).map_err(io::Error::other)
        })
    }

    fn add_rule(&self, rule: Rule) -> RuleId {
        self.fabric.lock().unwrap().add_rule(rule)
    }

    fn frames_hit(&self, rule: RuleId) -> u64 {
        self.fabric.lock().unwrap().rules.frames_hit(rule)
    }

    fn remove_rule(&self, rule: RuleId) -> u64 {
        self.fabric.lock().unwrap().rules.remove(rule)
    }

    fn reset(&self, links: &Links) -> u64 {
        self.fabric.lock().unwrap().reset(links)
    }

    fn release(&self, flow: Flow, how: Release) {
        self.fabric
            .lock()
            .unwrap()
            .release(flow, how, Instant::now());
    }

    fn mishaps(&self) -> Mishaps {
        let tap_overflowed = self.fabric.lock().unwrap().tap_overflowed();
        Mishaps {
            frames_lost: self.socket.take_drop_count(),
            tap_overflowed,
        }
    }
}
