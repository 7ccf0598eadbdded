//! One `AF_PACKET` socket for all of the switch's ports.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Instant;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::socket::{
    AddressFamily, MsgFlags, SockFlag, SockType, recv, setsockopt, socket, sockopt,
};

use super::fabric::Ports;
use crate::Host;

/// The kernel caps this at `net.core.rmem_max`.
const BUFFER_BYTES: usize = 4 << 20;

pub(super) struct PacketSocket {
    fd: OwnedFd,
    interface_of_host: [u32; 256],
}

impl PacketSocket {
    pub(super) fn open() -> io::Result<Self> {
        let fd = socket(
            AddressFamily::Packet,
            SockType::Raw,
            SockFlag::SOCK_CLOEXEC,
            None,
        )?;
        setsockopt(&fd, sockopt::RcvBuf, &BUFFER_BYTES)?;
        setsockopt(&fd, sockopt::SndBuf, &BUFFER_BYTES)?;
        // veth leaves checksums and segmentation undone, and this header carries that along.
        let on: libc::c_int = 1;
        // SAFETY: the option is an int, and `on` outlives the call.
        Errno::result(unsafe {
            let (value, length) = ((&raw const on).cast(), size_of_val(&on) as libc::socklen_t);
            libc::setsockopt(
                fd.as_raw_fd(),
                libc::SOL_PACKET,
                libc::PACKET_VNET_HDR,
                value,
                length,
            )
        })?;
        Ok(Self {
            fd,
            interface_of_host: [0; 256],
        })
    }

    pub(super) fn add_port(&mut self, host: Host, interface: u32) {
        self.interface_of_host[usize::from(host)] = interface;
    }

    /// Starts receiving IPv4 frames from every interface.
    pub(super) fn listen(&self) -> io::Result<()> {
        let any = link_address(0);
        // SAFETY: the pointer and length describe `any`.
        Errno::result(unsafe {
            libc::bind(self.fd.as_raw_fd(), (&raw const any).cast(), ADDRESS_BYTES)
        })?;
        Ok(())
    }

    /// `None` if no frame came by the deadline, or the wait was interrupted.
    pub(super) fn receive(&self, buffer: &mut [u8], deadline: Option<Instant>) -> Option<usize> {
        let mut flags = MsgFlags::empty();
        if let Some(deadline) = deadline {
            let mut readable = [PollFd::new(self.fd.as_fd(), PollFlags::POLLIN)];
            let limit = deadline.saturating_duration_since(Instant::now());
            ppoll(&mut readable, Some(limit.into()), None).ok()?;
            flags = MsgFlags::MSG_DONTWAIT;
        }
        recv(self.fd.as_raw_fd(), buffer, flags).ok()
    }

    /// Frames that the kernel dropped, since the last call, because we were too slow.
    pub(super) fn take_drop_count(&self) -> u64 {
        let mut stats = libc::tpacket_stats {
            tp_packets: 0,
            tp_drops: 0,
        };
        let mut length = size_of_val(&stats) as libc::socklen_t;
        // SAFETY: the kernel writes at most `length` bytes to `stats`.
        unsafe {
            let (fd, value) = (self.fd.as_raw_fd(), (&raw mut stats).cast());
            libc::getsockopt(
                fd,
                libc::SOL_PACKET,
                libc::PACKET_STATISTICS,
                value,
                &mut length,
            )
        };
        stats.tp_drops.into()
    }
}

impl Ports for Arc<PacketSocket> {
    /// A frame that cannot be sent is lost, as on any network.
    fn send(&mut self, to: Host, frame: &[u8]) {
        let port = link_address(self.interface_of_host[usize::from(to)]);
        // SAFETY: the pointers and lengths describe `frame` and `port`.
        unsafe {
            let (fd, bytes, port) = (
                self.fd.as_raw_fd(),
                frame.as_ptr().cast(),
                (&raw const port).cast(),
            );
            libc::sendto(
                fd,
                bytes,
                frame.len(),
                libc::MSG_DONTWAIT,
                port,
                ADDRESS_BYTES,
            )
        };
    }
}

const ADDRESS_BYTES: libc::socklen_t = size_of::<libc::sockaddr_ll>() as libc::socklen_t;

fn link_address(interface: u32) -> libc::sockaddr_ll {
    libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: (libc::ETH_P_IP as u16).to_be(),
        sll_ifindex: interface as i32,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    }
}
