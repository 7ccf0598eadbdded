//! Servers on loopback, with a proxy on every directed link: for hosts that refuse namespaces.
//!
//! It moves bytes, not frames. So a rule that drops stalls the stream instead, and there is no
//! [`crate::Effect::DropConnects`] and no loss.

mod addresses;
mod relay;
mod state;
mod transcript;

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;
use std::time::Duration;
use std::{future, io, thread};

use tokio::net::TcpListener;

use crate::{Flow, Host, Links, Mishaps, Network, Plan, Release, Rule, RuleId};
use addresses::{Addresses, Route};
use state::Shared;

/// What a proxy must know of the servers, to stay out of their way.
#[derive(Clone)]
pub struct Protocol {
    /// Each server listens on these.
    pub ports: Vec<u16>,
    /// A proxy accepts even when the server's port is closed, so the dialler no longer tries
    /// again. On this port, the proxy tries in its place for as long as the dialler would have.
    pub redial: (u16, Duration),
    /// On this port a dialler begins by saying where to call it back, which would bypass the
    /// proxy. Given the stream so far and the right address, the function returns the stream
    /// corrected, or `None` while it needs more.
    pub call_back: (u16, Readdress),
}

type Readdress = fn(&[u8], SocketAddrV4) -> Option<Vec<u8>>;

pub struct Proxy {
    addresses: Addresses,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn start(plan: Plan, protocol: Protocol) -> io::Result<Self> {
        Self::with_guests(plan, &[], protocol)
    }

    /// `guests` are some of [`crate::GUESTS`].
    pub fn with_guests(plan: Plan, guests: &[Host], protocol: Protocol) -> io::Result<Self> {
        let (addresses, listeners) = Addresses::claim(plan.servers, guests, &protocol.ports)?;
        let shared = Arc::new(Shared::new(plan, protocol));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        for (route, listener) in listeners {
            let _context = runtime.enter();
            listener.set_nonblocking(true)?;
            let listener = TcpListener::from_std(listener)?;
            runtime.spawn(accept(listener, route, shared.clone()));
        }
        thread::Builder::new()
            .name("proxy".into())
            .spawn(move || runtime.block_on(future::pending::<()>()))?;
        Ok(Self { addresses, shared })
    }
}

async fn accept(listener: TcpListener, route: Route, shared: Arc<Shared>) {
    loop {
        match listener.accept().await {
            Ok((dialler, _)) => drop(tokio::spawn(relay::carry(dialler, route, shared.clone()))),
            // Out of file descriptors, which `limits::is_out_of_files` tells the owner.
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

impl Network for Proxy {
    fn listen_address(&self, host: Host, port: u16) -> SocketAddrV4 {
        self.addresses.between(host, host, port)
    }

    fn dial_address(&self, from: Host, to: Host, port: u16) -> SocketAddrV4 {
        self.addresses.between(from, to, port)
    }

    fn guest_address(&self, guest: Host) -> Ipv4Addr {
        self.addresses.of(guest)
    }

    fn enter(&self, _host: Host) -> io::Result<()> {
        Ok(())
    }

    fn add_rule(&self, rule: Rule) -> RuleId {
        self.shared
            .change(|state| state.rules.add(rule, state.opened))
    }

    fn frames_hit(&self, rule: RuleId) -> u64 {
        self.shared.lock().rules.frames_hit(rule)
    }

    fn remove_rule(&self, rule: RuleId) -> u64 {
        self.shared.change(|state| state.rules.remove(rule))
    }

    fn reset(&self, links: &Links) -> u64 {
        self.shared.change(|state| {
            let hit = |flow: &mut Flow| links.carries(*flow) || links.carries(flow.reversed());
            state.established.extract_if(.., hit).count() as u64
        })
    }

    fn release(&self, flow: Flow, how: Release) {
        self.shared.change(|state| match how {
            Release::Deliver => state.held.retain(|held| *held != flow),
            Release::Cut => state
                .established
                .retain(|open| open.connection != flow.connection),
        });
    }

    fn mishaps(&self) -> Mishaps {
        Mishaps {
            frames_lost: 0,
            tap_overflowed: self.shared.lock().tap.overflowed,
        }
    }
}
