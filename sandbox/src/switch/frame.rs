//! Reading and making the frames that cross the switch: a virtio header, then Ethernet.

use etherparse::{IpNumber, Ipv4HeaderSlice, PacketBuilder, TcpHeaderSlice};

use super::{FAULTY_SUBNET, address, mac, owner};
use crate::Host;

const VIRTIO_BYTES: usize = 10;
const IP_START: usize = VIRTIO_BYTES + 14;
pub(super) const MAX_BYTES: usize = IP_START + (1 << 16);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Endpoint {
    /// The last of its address.
    pub octet: u8,
    pub port: u16,
}

impl Endpoint {
    pub(super) fn host(self) -> Host {
        owner(self.octet)
    }
}

pub(super) struct Segment<'f> {
    pub frame: &'f [u8],
    pub ip: Ipv4HeaderSlice<'f>,
    pub tcp: TcpHeaderSlice<'f>,
    pub payload: &'f [u8],
}

impl<'f> Segment<'f> {
    /// `None` for anything but TCP.
    pub(super) fn parse(frame: &'f [u8]) -> Option<Self> {
        let ip = Ipv4HeaderSlice::from_slice(frame.get(IP_START..)?).ok()?;
        if ip.protocol() != IpNumber::TCP {
            return None;
        }
        let body =
            frame.get(IP_START + ip.slice().len()..IP_START + usize::from(ip.total_len()))?;
        let tcp = TcpHeaderSlice::from_slice(body).ok()?;
        Some(Self {
            frame,
            payload: &body[tcp.slice().len()..],
            ip,
            tcp,
        })
    }

    pub(super) fn from(&self) -> Endpoint {
        Endpoint {
            octet: self.ip.source()[3],
            port: self.tcp.source_port(),
        }
    }

    pub(super) fn to(&self) -> Endpoint {
        Endpoint {
            octet: self.ip.destination()[3],
            port: self.tcp.destination_port(),
        }
    }

    pub(super) fn is_subject_to_faults(&self) -> bool {
        self.ip.destination()[2] == FAULTY_SUBNET
    }

    pub(super) fn opens_connection(&self) -> bool {
        self.tcp.syn() && !self.tcp.ack()
    }

    /// The frame as if the sender had sent only the first `keep` bytes of its payload so far.
    pub(super) fn cut_to(&self, keep: usize) -> Vec<u8> {
        let payload = &self.payload[..keep];
        let (mut ip, mut tcp) = (self.ip.to_header(), self.tcp.to_header());
        ip.total_len -= (self.payload.len() - keep) as u16;
        ip.header_checksum = ip.calc_header_checksum();
        tcp.fin = false;
        // A veth takes a frame whose virtio header says "checksum still to do" on trust.
        tcp.checksum = tcp.calc_checksum_ipv4(&ip, payload).unwrap_or_default();
        [
            &self.frame[..IP_START],
            &ip.to_bytes(),
            &tcp.to_bytes(),
            payload,
        ]
        .concat()
    }
}

pub(super) fn ethernet_part(frame: &[u8]) -> &[u8] {
    &frame[VIRTIO_BYTES..]
}

pub(super) fn reset(from: Endpoint, to: Endpoint, sequence: u32) -> Vec<u8> {
    build(from, to, sequence, &[], |tcp| tcp.rst())
}

type TcpBuilder = etherparse::PacketBuilderStep<etherparse::TcpHeader>;

pub(super) fn build(
    from: Endpoint,
    to: Endpoint,
    sequence: u32,
    payload: &[u8],
    flags: impl FnOnce(TcpBuilder) -> TcpBuilder,
) -> Vec<u8> {
    let ip = |end: Endpoint| address(FAULTY_SUBNET, end.octet).octets();
    let tcp = PacketBuilder::ethernet2(mac(from.host()), mac(to.host()))
        .ipv4(ip(from), ip(to), 64)
        .tcp(from.port, to.port, sequence, 0);
    let mut frame = vec![0; VIRTIO_BYTES];
    flags(tcp)
        .write(&mut frame, payload)
        .expect("a Vec takes any write");
    frame
}
