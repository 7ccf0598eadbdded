//! The namespaces, veth pairs, addresses and neighbours.

use std::collections::BTreeMap;
use std::fs::File;
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::{io, thread};

use futures_util::TryStreamExt;
use nix::sched::{CloneFlags, unshare};
use rtnetlink::{Handle, LinkBridge, LinkUnspec, LinkVeth};

use super::socket::PacketSocket;
use super::{FAULTY_SUBNET, MONITOR_SUBNET, address, mac};
use crate::{CLIENTS, Host};

pub(super) struct Topology {
    hosts: BTreeMap<Host, Namespace>,
    /// Holds the switch's ends of the veth pairs.
    _switch: File,
}

struct Namespace {
    file: File,
    netlink: Handle,
}

impl Topology {
    pub(super) async fn build(
        servers: Host,
        guests: &[Host],
        bridged: bool,
    ) -> io::Result<(Self, PacketSocket)> {
        let (switch, mut socket) =
            in_new_namespace(|| Ok((Namespace::current()?, PacketSocket::open()?)))?;
        let bridge = match bridged {
            true => Some(switch.add_bridge().await.map_err(io::Error::other)?),
            false => None,
        };
        let everyone: Vec<Host> = (1..=servers)
            .chain([CLIENTS])
            .chain(guests.iter().copied())
            .collect();
        let mut hosts = BTreeMap::new();
        for &host in &everyone {
            let namespace = match host {
                CLIENTS => Namespace::current()?,
                _ => in_new_namespace(Namespace::current)?,
            };
            let wired = async {
                let port = switch.plug_in(host, &namespace, bridge).await?;
                namespace.configure(host, &everyone).await.map(|()| port)
            };
            let port = wired.await.map_err(io::Error::other)?;
            socket.add_port(host, port);
            hosts.insert(host, namespace);
        }
        if !bridged {
            socket.listen()?;
        }
        Ok((
            Self {
                hosts,
                _switch: switch.file,
            },
            socket,
        ))
    }

    pub(super) fn namespace(&self, host: Host) -> &File {
        &self.hosts[&host].file
    }

    pub(super) async fn readdress(
        &self,
        host: Host,
        old: Option<Ipv4Addr>,
        new: Ipv4Addr,
    ) -> Result<(), rtnetlink::Error> {
        for (&owner, namespace) in &self.hosts {
            let (eth0, netlink) = (namespace.index_of("eth0").await?, &namespace.netlink);
            if owner != host {
                let neighbour = netlink.neighbours().add(eth0, new.into()).replace();
                neighbour.link_local_address(&mac(host)).execute().await?;
                continue;
            }
            let addresses = netlink.address();
            if let Some(old) = old {
                let message = addresses.add(eth0, old.into(), 24).message_mut().clone();
                addresses.del(message).execute().await?;
            }
            addresses.add(eth0, new.into(), 24).execute().await?;
        }
        Ok(())
    }
}

/// Sockets stay in the namespace that they were opened in, so a short-lived thread is enough.
fn in_new_namespace<T: Send>(open: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    let runtime = tokio::runtime::Handle::current();
    thread::scope(|scope| {
        let inside = scope.spawn(|| {
            let _entered = runtime.enter();
            unshare(CloneFlags::CLONE_NEWNET)?;
            open()
        });
        inside.join().expect("opening a namespace does not panic")
    })
}

impl Namespace {
    fn current() -> io::Result<Self> {
        let (connection, netlink, _) = rtnetlink::new_connection()?;
        tokio::spawn(connection);
        Ok(Self {
            file: File::open("/proc/thread-self/ns/net")?,
            netlink,
        })
    }

    async fn index_of(&self, name: &str) -> Result<u32, rtnetlink::Error> {
        let mut links = self
            .netlink
            .link()
            .get()
            .match_name(name.to_owned())
            .execute();
        let link = links
            .try_next()
            .await?
            .ok_or(rtnetlink::Error::RequestFailed)?;
        Ok(link.header.index)
    }

    async fn add_bridge(&self) -> Result<u32, rtnetlink::Error> {
        let link = LinkBridge::new("bridge").up().build();
        self.netlink.link().add(link).execute().await?;
        self.index_of("bridge").await
    }

    /// Gives `namespace` an `eth0`, and returns the index of its other end, which stays here.
    async fn plug_in(
        &self,
        host: Host,
        namespace: &Self,
        bridge: Option<u32>,
    ) -> Result<u32, rtnetlink::Error> {
        let name = format!("port{host}");
        let pair = LinkVeth::new("eth0", &name)
            .address(mac(host).to_vec())
            .setns_by_fd(namespace.file.as_raw_fd());
        self.netlink.link().add(pair.build()).execute().await?;
        let index = self.index_of(&name).await?;
        let mut port = LinkUnspec::new_with_index(index).up();
        if let Some(bridge) = bridge {
            port = port.controller(bridge);
        }
        self.netlink.link().set(port.build()).execute().await?;
        Ok(index)
    }

    async fn configure(&self, host: Host, everyone: &[Host]) -> Result<(), rtnetlink::Error> {
        for name in ["lo", "eth0"] {
            let up = LinkUnspec::new_with_name(name).up().build();
            self.netlink.link().set(up).execute().await?;
        }
        let eth0 = self.index_of("eth0").await?;
        for subnet in [FAULTY_SUBNET, MONITOR_SUBNET] {
            self.netlink
                .address()
                .add(eth0, address(subnet, host).into(), 24)
                .execute()
                .await?;
            // With ARP a partition would turn into "no route to host" instead of silence.
            for &peer in everyone.iter().filter(|&&peer| peer != host) {
                let neighbour = self
                    .netlink
                    .neighbours()
                    .add(eth0, address(subnet, peer).into());
                neighbour.link_local_address(&mac(peer)).execute().await?;
            }
        }
        Ok(())
    }
}
