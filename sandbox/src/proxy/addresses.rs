//! A corner of loopback for one run.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};

use crate::{CLIENTS, Host, MONITOR};

const ATTEMPTS: u32 = 20;
/// Below the range from which Linux gives out ports by itself.
const FIRST_PORT: u16 = 20_000;
const PORT_CHOICES: u16 = 10_000;

/// Server N is 127.x.y.N, with a port for each of its own ports and each host that dials it.
pub(super) struct Addresses {
    subnet: [u8; 2],
    first_port: u16,
    ports: Vec<u16>,
}

/// What one proxy stands for.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub from: Host,
    pub to: Host,
    pub port: u16,
    pub server: SocketAddrV4,
    /// How `to` reaches the same port on `from`.
    pub way_back: SocketAddrV4,
}

impl Addresses {
    /// Binding the proxies is what claims the corner, so runs side by side cannot share one.
    pub(super) fn claim(
        servers: Host,
        guests: &[Host],
        ports: &[u16],
    ) -> io::Result<(Self, Vec<(Route, TcpListener)>)> {
        for attempt in 0..ATTEMPTS {
            let [x, y, high, low, ..] = RandomState::new().hash_one(attempt).to_be_bytes();
            let addresses = Self {
                subnet: [1 + x % 254, y],
                first_port: FIRST_PORT + u16::from_be_bytes([high, low]) % PORT_CHOICES,
                ports: ports.to_vec(),
            };
            match addresses.bind(servers, guests) {
                Err(error) if error.kind() == ErrorKind::AddrInUse => {}
                bound => return Ok((addresses, bound?)),
            }
        }
        Err(ErrorKind::AddrInUse.into())
    }

    fn bind(&self, servers: Host, guests: &[Host]) -> io::Result<Vec<(Route, TcpListener)>> {
        let mut listeners = Vec::new();
        for to in 1..=servers {
            for &port in &self.ports {
                // Shows that no stranger listens there, on all addresses, whom we would dial.
                let server = self.between(to, to, port);
                TcpListener::bind(server)?;
                let peers = (1..=servers).filter(|&from| from != to);
                for from in peers.chain([CLIENTS]).chain(guests.iter().copied()) {
                    let route = Route {
                        from,
                        to,
                        port,
                        server,
                        way_back: self.between(to, from, port),
                    };
                    listeners.push((route, TcpListener::bind(self.between(from, to, port))?));
                }
            }
        }
        Ok(listeners)
    }

    pub(super) fn between(&self, from: Host, to: Host, port: u16) -> SocketAddrV4 {
        let dialler = match from {
            _ if from == to || from == MONITOR => 0,
            CLIENTS => 1,
            server => 1 + usize::from(server),
        };
        let nth = self.ports.iter().position(|&known| known == port);
        let offset = dialler * self.ports.len() + nth.expect("one of the protocol's ports");
        SocketAddrV4::new(self.of(to), self.first_port + offset as u16)
    }

    pub(super) fn of(&self, host: Host) -> Ipv4Addr {
        let [x, y] = self.subnet;
        Ipv4Addr::new(127, x, y, host)
    }
}
