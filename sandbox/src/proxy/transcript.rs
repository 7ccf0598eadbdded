//! Frames for a capture file, made up around the bytes that a proxy delivered.

use std::collections::HashMap;

use etherparse::PacketBuilder;

use crate::{Flow, Host};

/// How many bytes each flow has carried.
#[derive(Default)]
pub(super) struct Transcript(HashMap<Flow, u32>);

impl Transcript {
    /// With the addresses that the switch would show, so that one filter serves for both.
    pub(super) fn frame(&mut self, flow: Flow, payload: &[u8]) -> Vec<u8> {
        let acknowledged = self.0.get(&flow.reversed()).copied().unwrap_or(0);
        let sent = self.0.entry(flow).or_default();
        let diallers = 32_768 + (flow.connection % 32_768) as u16;
        let (source, destination) = match flow.from_dialler {
            true => (diallers, flow.port),
            false => (flow.port, diallers),
        };
        let (mac, ip) = (crate::switch::mac, |host: Host| [10, 77, 0, host]);
        let mut frame = Vec::new();
        PacketBuilder::ethernet2(mac(flow.from), mac(flow.to))
            .ipv4(ip(flow.from), ip(flow.to), 64)
            .tcp(source, destination, *sent, u16::MAX)
            .ack(acknowledged)
            .write(&mut frame, payload)
            .expect("a proxy reads less at a time than a packet holds");
        *sent = sent.wrapping_add(payload.len() as u32);
        frame
    }

    pub(super) fn forget(&mut self, flow: Flow) {
        self.0.remove(&flow);
        self.0.remove(&flow.reversed());
    }
}
