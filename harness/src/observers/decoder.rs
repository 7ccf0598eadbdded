//! Cutting one direction of an election or quorum connection into messages.

use zoobreak_faults::Message;
use zoobreak_formats::election::{Handshake, Notification};
use zoobreak_formats::quorum::{AuthPacket, Packet, PacketKind, SnapScanner};
use zoobreak_formats::{DecodeError, Jute, zxid};
use zoobreak_sandbox::Flow;

use crate::settings::ELECTION_PORT;

pub(crate) struct Decoder {
    buffer: Vec<u8>,
    /// How much of `buffer` is decoded.
    consumed: usize,
    pushed: u64,
    expecting: Expecting,
    acked_new_leader: bool,
}

enum Expecting {
    Handshake,
    Notification,
    Packet,
    /// It follows a SNAP packet without any framing.
    Snapshot(SnapScanner),
    /// The place was lost.
    Nothing,
}

pub(crate) struct Decoded {
    /// Where the message starts in the stream.
    pub offset: u64,
    /// As traps name it.
    pub kind: Option<Message>,
    pub body: Body,
}

pub(crate) enum Body {
    Notification(Notification),
    Packet(Packet),
}

impl Decoder {
    pub(crate) fn new(flow: Flow) -> Self {
        let expecting = match (flow.port, flow.from_dialler) {
            (ELECTION_PORT, true) => Expecting::Handshake,
            (ELECTION_PORT, false) => Expecting::Notification,
            _ => Expecting::Packet,
        };
        Self {
            buffer: Vec::new(),
            consumed: 0,
            pushed: 0,
            expecting,
            acked_new_leader: false,
        }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        self.buffer.extend_from_slice(bytes);
        self.pushed += bytes.len() as u64;
    }

    pub(crate) fn pushed(&self) -> u64 {
        self.pushed
    }

    /// Where decoding stands in the stream.
    pub(crate) fn position(&self) -> u64 {
        self.pushed - (self.buffer.len() - self.consumed) as u64
    }

    /// `None` until more is pushed. Fails once, and after that finds nothing.
    pub(crate) fn next_message(&mut self) -> Result<Option<Decoded>, DecodeError> {
        match self.decode() {
            Ok(decoded) => Ok(Some(decoded)),
            Err(DecodeError::Incomplete) => Ok(None),
            Err(error) => {
                self.expecting = Expecting::Nothing;
                Err(error)
            }
        }
    }

    fn decode(&mut self) -> Result<Decoded, DecodeError> {
        loop {
            let offset = self.position();
            let is_login = self.may_be_login();
            match &mut self.expecting {
                Expecting::Notification | Expecting::Packet if is_login => {
                    drop(self.take::<AuthPacket>()?)
                }
                Expecting::Handshake => {
                    self.take::<Handshake>()?;
                    self.expecting = Expecting::Notification;
                }
                Expecting::Notification => {
                    return Ok(Decoded {
                        offset,
                        kind: Some(Message::Vote),
                        body: Body::Notification(self.take()?),
                    });
                }
                Expecting::Packet => {
                    let packet: Packet = self.take()?;
                    if packet.kind == PacketKind::Snap {
                        self.expecting = Expecting::Snapshot(SnapScanner::default());
                    }
                    return Ok(Decoded {
                        offset,
                        kind: self.classify(&packet),
                        body: Body::Packet(packet),
                    });
                }
                Expecting::Snapshot(scanner) => {
                    let Some(size) = scanner.feed(&self.buffer[self.consumed..])? else {
                        break;
                    };
                    self.consumed += size;
                    self.expecting = Expecting::Packet;
                }
                Expecting::Nothing => break,
            }
        }
        self.consumed = self.buffer.len();
        Err(DecodeError::Incomplete)
    }

    /// No vote and no packet begins like one.
    fn may_be_login(&self) -> bool {
        let next = self.buffer[self.consumed..].iter();
        next.zip(AuthPacket::MAGIC.to_be_bytes())
            .all(|(byte, magic)| *byte == magic)
    }

    fn take<T: Jute>(&mut self) -> Result<T, DecodeError> {
        let (value, size) = T::decode(&self.buffer[self.consumed..])?;
        self.consumed += size;
        Ok(value)
    }

    fn classify(&mut self, packet: &Packet) -> Option<Message> {
        Some(match packet.kind {
            PacketKind::FollowerInfo | PacketKind::ObserverInfo => Message::FollowerInfo,
            PacketKind::LeaderInfo => Message::LeaderInfo,
            PacketKind::AckEpoch => Message::AckEpoch,
            PacketKind::Diff => Message::Diff,
            PacketKind::Trunc => Message::Trunc,
            PacketKind::Snap => Message::Snap,
            PacketKind::NewLeader => Message::NewLeader,
            PacketKind::Ack if zxid::counter(packet.zxid) != 0 => Message::Ack,
            // UPTODATE is acknowledged with the very same packet.
            PacketKind::Ack if !std::mem::replace(&mut self.acked_new_leader, true) => {
                Message::AckNewLeader
            }
            PacketKind::UpToDate => Message::UpToDate,
            PacketKind::Request => Message::Request,
            PacketKind::Proposal => Message::Proposal,
            PacketKind::Commit | PacketKind::CommitAndActivate => Message::Commit,
            PacketKind::Inform | PacketKind::InformAndActivate => Message::Inform,
            PacketKind::Ping => Message::Ping,
            PacketKind::Ack | PacketKind::Revalidate | PacketKind::Sync => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_formats::quorum::SNAP_SIGNATURE;
    use zoobreak_formats::snapshot::Snapshot;

    use super::*;
    use crate::settings::QUORUM_PORT;

    fn decoder() -> Decoder {
        Decoder::new(Flow {
            connection: 0,
            from: 3,
            to: 1,
            port: QUORUM_PORT,
            from_dialler: false,
        })
    }

    #[test]
    fn keeps_its_place_across_a_login_and_a_snapshot_however_the_stream_is_cut() {
        let snapshot = Snapshot {
            sessions: vec![(7, 4000)],
            acls: Vec::new(),
            znodes: Vec::new(),
        };
        let login = AuthPacket {
            magic: AuthPacket::MAGIC,
            status: 1,
            token: Some(b"rspauth".into()),
        }
        .to_bytes();
        let before = [
            login.clone(),
            Packet::new(PacketKind::Snap, 5).to_bytes(),
            snapshot.to_bytes(),
            SNAP_SIGNATURE.to_owned().to_bytes(),
        ]
        .concat();
        let stream = [
            before.clone(),
            Packet::new(PacketKind::NewLeader, 2 << 32).to_bytes(),
        ]
        .concat();
        for size in 1..=stream.len() {
            let (mut decoder, mut found) = (decoder(), Vec::new());
            for piece in stream.chunks(size) {
                decoder.push(piece);
                found.extend(
                    std::iter::from_fn(|| decoder.next_message().unwrap())
                        .map(|found| (found.kind, found.offset)),
                );
            }
            assert_eq!(
                found,
                [
                    (Some(Message::Snap), login.len() as u64),
                    (Some(Message::NewLeader), before.len() as u64)
                ]
            );
        }
    }

    #[test]
    fn says_once_that_it_lost_its_place() {
        let mut decoder = decoder();
        decoder.push(&[0x77; 40]);
        assert!(decoder.next_message().is_err());
        decoder.push(&Packet::new(PacketKind::Commit, 1).to_bytes());
        assert!(decoder.next_message().unwrap().is_none());
    }
}
