//! An established leader's work: proposing, committing, and answering for sessions.

use std::collections::VecDeque;

use zoobreak_formats::client::{ErrorCode, Request, opcode};
use zoobreak_formats::jute::Reader;
use zoobreak_formats::quorum::{ForwardedHeader, Packet, PacketKind};
use zoobreak_formats::txn::{Txn, TxnHeader};
use zoobreak_formats::{DecodeError, Jute, zxid};

use super::follower::{Followers, Stage, reached};
use super::prepare::{Projection, or_error};
use super::sessions::{Origin, Sessions};
use crate::database::Entry;
use crate::defect::Defect;
use crate::messages::Ticket;
use crate::server::peer::{OrGiveUp, Peer};

/// Leaves room for the proposals in flight when an epoch's counter is about to run out.
const LAST_COUNTER: u32 = u32::MAX - (1 << 20);

#[derive(Debug)]
pub(super) struct Broadcast {
    last_proposed: i64,
    /// The leader's own ACK.
    stored: i64,
    storing: VecDeque<(Ticket, i64)>,
    /// Each is answered when its zxid has committed.
    syncs: VecDeque<(i64, Origin)>,
    projection: Projection,
    sessions: Sessions,
}

impl Broadcast {
    pub(super) fn new(peer: &Peer, epoch: i64) -> Self {
        Self {
            last_proposed: zxid::new(epoch, 0),
            stored: 0,
            storing: VecDeque::new(),
            syncs: VecDeque::new(),
            projection: Projection::default(),
            sessions: Sessions::new(peer),
        }
    }

    pub(super) fn ping(&mut self, peer: &mut Peer, followers: &Followers) {
        for (session, _) in peer.clients.take_active_sessions() {
            self.sessions.touch(session, peer.now.monotonic);
        }
        for (link, _) in reached(followers, Stage::Synced) {
            peer.out
                .send(link, Packet::new(PacketKind::Ping, self.last_proposed));
        }
    }

    pub(super) fn expire_sessions(&mut self, peer: &mut Peer, followers: &mut Followers) {
        for (session, timeout) in self.sessions.overdue(peer.now.monotonic) {
            if !peer.forgotten_sessions.contains(&session) {
                peer.out.info(format!(
                    "Expiring session {session:#x}, timeout of {timeout}ms exceeded"
                ));
                let header = ForwardedHeader {
                    session,
                    cxid: 0,
                    opcode: opcode::CLOSE_SESSION,
                };
                self.propose(peer, followers, Origin::Here, header, &[]);
            }
        }
    }

    pub(super) fn handle_request(
        &mut self,
        peer: &mut Peer,
        followers: &mut Followers,
        origin: Origin,
        packet: &Packet,
    ) -> OrGiveUp {
        let unreadable = |error: DecodeError| format!("Unreadable {}: {error}", packet.kind);
        let mut data = Reader::new(packet.bytes());
        match packet.kind {
            PacketKind::Request => {
                let header: ForwardedHeader = data.read().map_err(unreadable)?;
                if header.opcode == opcode::SYNC {
                    self.syncs.push_back((peer.db.last_zxid(), origin));
                    self.answer_syncs(peer);
                } else {
                    self.propose(peer, followers, origin, header, data.rest());
                }
            }
            PacketKind::Revalidate => {
                let session = data.read().map_err(unreadable)?;
                let valid = self.sessions.move_to(session, origin, peer.now.monotonic);
                let data = (session, valid).to_bytes();
                let verdict = Packet::with_data(PacketKind::Revalidate, packet.zxid, data);
                answer(peer, origin, verdict);
            }
            PacketKind::Ping => {
                while let Some((session, _)) =
                    data.read_optional::<(i64, i32)>().map_err(unreadable)?
                {
                    self.sessions.touch(session, peer.now.monotonic);
                }
            }
            kind => return Err(format!("Unexpected packet {kind}")),
        }
        Ok(())
    }

    fn propose(
        &mut self,
        peer: &mut Peer,
        followers: &mut Followers,
        origin: Origin,
        header: ForwardedHeader,
        body: &[u8],
    ) {
        let request = Request::from_body(header.opcode, body).map_err(|_| ErrorCode::MARSHALLING);
        let (session, zxid, now) = (header.session, self.last_proposed + 1, peer.now);
        let body = request.and_then(|request| {
            self.sessions
                .admit(session, origin, &request, now.monotonic)?;
            self.projection
                .prepare(&peer.db.tree, session, zxid, request)
        });
        let (opcode, body) = or_error(header.opcode, body);
        let header = TxnHeader {
            session,
            cxid: header.cxid,
            zxid,
            time_ms: now.wall_ms,
            opcode,
        };
        let entry = Entry::new(&Txn {
            header,
            body,
            digest: None,
        });
        for (&link, follower) in followers {
            if follower.votes && follower.stage >= Stage::Syncing {
                peer.out.send(link, entry.packet(PacketKind::Proposal));
                follower.expect_ack(zxid, now.monotonic);
            }
        }
        peer.append(entry);
        self.storing.push_back((peer.out.ticket(), zxid));
        self.last_proposed = zxid;
    }

    /// Commits, in order, the proposals that a quorum has stored.
    pub(super) fn commit(&mut self, peer: &mut Peer, followers: &Followers) -> OrGiveUp {
        while let Some((_, zxid)) = self
            .storing
            .pop_front_if(|(ticket, _)| *ticket <= peer.out.stored)
        {
            self.stored = zxid;
        }
        while let Some(entry) = peer
            .db
            .next_unapplied()
            .filter(|entry| self.is_decided(peer, followers, entry.zxid))
            .cloned()
        {
            for (link, follower) in reached(followers, Stage::Syncing) {
                let packet = if follower.votes {
                    Packet::new(PacketKind::Commit, entry.zxid)
                } else {
                    entry.packet(PacketKind::Inform)
                };
                peer.out.send(link, packet);
            }
            peer.apply_through(entry.zxid);
            self.projection.forget_through(entry.zxid);
            self.answer_syncs(peer);
        }
        if zxid::counter(self.last_proposed) >= LAST_COUNTER {
            return Err("zxid lower 32 bits have rolled over, forcing re-election".into());
        }
        Ok(())
    }

    fn is_decided(&self, peer: &Peer, followers: &Followers, zxid: i64) -> bool {
        if peer.settings.has(Defect::CommitBeforeQuorum) {
            return self.stored >= zxid;
        }
        let acks = followers
            .values()
            .filter(|follower| follower.votes && follower.acked >= zxid);
        acks.count() + usize::from(self.stored >= zxid) >= peer.settings.quorum()
    }

    fn answer_syncs(&mut self, peer: &mut Peer) {
        while let Some((_, origin)) = self
            .syncs
            .pop_front_if(|(zxid, _)| *zxid <= peer.db.applied_zxid())
        {
            answer(peer, origin, Packet::new(PacketKind::Sync, 0));
        }
    }
}

fn answer(peer: &mut Peer, origin: Origin, packet: Packet) {
    match origin {
        Origin::Here => peer.clients.handle_answer(&packet, &peer.db, &mut peer.out),
        Origin::Link(link) => peer.out.send(link, packet),
    }
}
