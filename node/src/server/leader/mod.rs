//! Zab as the leader sees it: its links, and the way to an established epoch.

mod broadcast;
mod follower;
mod prepare;
mod sessions;
mod sync;

use std::collections::BTreeSet;

use broadcast::Broadcast;
use follower::{Follower, Followers, LockedOut, Stage, reached};
use sessions::Origin;
use zoobreak_formats::election::PeerState;
use zoobreak_formats::quorum::{PROTOCOL_VERSION, Packet, PacketKind};
use zoobreak_formats::{Jute, zxid};

use super::peer::{OrGiveUp, Peer};
use crate::defect::Defect;
use crate::messages::{DiskOp, Effect, Link, LinkEvent};
use crate::settings::Settings;
use crate::units::{Millis, Sid};

#[derive(Debug)]
enum Phase {
    /// Waits for a quorum's accepted epochs, to choose a higher one.
    Gathering,
    /// Waits for a quorum to promise the new epoch.
    Promising(BTreeSet<Sid>),
    /// Waits for a quorum to store this node's history.
    Synchronizing,
    Established(Broadcast),
}

#[derive(Debug)]
pub(super) struct Leader {
    phase: Phase,
    epoch: i64,
    followers: Followers,
    /// The end of `initLimit` for this phase, or once established the next half tick.
    deadline: Millis,
    half_ticks: u64,
    locked_out: LockedOut,
}

impl Leader {
    pub(super) fn new(peer: &mut Peer) -> Self {
        peer.out.push(Effect::Listen(true));
        let deadline = peer.now.monotonic + peer.settings.init_limit;
        let mut leader = Self {
            phase: Phase::Gathering,
            epoch: 0,
            followers: Followers::new(),
            deadline,
            half_ticks: 0,
            locked_out: LockedOut::default(),
        };
        leader.advance_phase(peer);
        leader
    }

    pub(super) fn shut_down(self, peer: &mut Peer, reason: &str) {
        peer.out
            .info(format!("Shutdown called. For the reason {reason}"));
        peer.out.push(Effect::Listen(false));
        self.followers
            .into_keys()
            .for_each(|link| peer.out.push(Effect::Close(link)));
    }

    pub(super) fn deadline(&self, settings: &Settings) -> Millis {
        self.followers
            .values()
            .map(|follower| follower.deadline(settings))
            .fold(self.deadline, Millis::min)
    }

    pub(super) fn synced_followers(&self) -> usize {
        voters(&self.followers, Stage::Synced).count()
    }

    pub(super) fn learners(&self) -> usize {
        self.followers.len()
    }

    pub(super) fn handle_time(&mut self, peer: &mut Peer) -> OrGiveUp {
        let now = peer.now.monotonic;
        let late = self
            .followers
            .iter()
            .filter(|(_, follower)| follower.deadline(&peer.settings) <= now);
        let late: Vec<_> = late
            .map(|(link, follower)| (*link, follower.lateness(peer)))
            .collect();
        for (link, reason) in late {
            self.drop_link(peer, link, reason);
        }
        if now < self.deadline {
            return Ok(());
        }
        let broadcast = match &mut self.phase {
            Phase::Gathering => return Err("Timeout while waiting for epoch from quorum".into()),
            Phase::Promising(_) => {
                return Err("Timeout while waiting for epoch to be acked by quorum".into());
            }
            Phase::Synchronizing => {
                return Err("Waiting for a quorum of followers, and initLimit passed".into());
            }
            Phase::Established(broadcast) => broadcast,
        };
        self.deadline = now + peer.settings.tick.div_ceil(2);
        self.half_ticks += 1;
        broadcast.ping(peer, &self.followers);
        if self.half_ticks.is_multiple_of(2) {
            let present = supporters(peer, &self.followers, Stage::Introduced);
            if present.len() < peer.settings.quorum() {
                return Err(format!(
                    "Not sufficient followers synced, only synced with sids: [{present:?}]"
                ));
            }
            broadcast.expire_sessions(peer, &mut self.followers);
        }
        self.advance(peer)
    }

    pub(super) fn handle_link(
        &mut self,
        peer: &mut Peer,
        link: Link,
        event: LinkEvent,
    ) -> OrGiveUp {
        let now = peer.now.monotonic;
        if let LinkEvent::Opened = event {
            self.followers.insert(link, Follower::new(now));
        }
        let Some(follower) = self.followers.get_mut(&link) else {
            return Ok(());
        };
        follower.heard_at = now;
        let outcome = match event {
            LinkEvent::Opened | LinkEvent::Progress => Ok(()),
            LinkEvent::Packet(packet) => self.handle_packet(peer, link, &packet),
            LinkEvent::Snap(..) => Err("a learner sent SNAP".into()),
            LinkEvent::Closed => Err("The learner closed the connection".into()),
        };
        if let Err(reason) = outcome {
            self.drop_link(peer, link, &reason);
        }
        self.advance(peer)
    }

    pub(super) fn handle_stored(&mut self, peer: &mut Peer) -> OrGiveUp {
        // As in ZooKeeper, a phase's initLimit starts once this node has stored its own part.
        if !matches!(self.phase, Phase::Established(_)) {
            self.deadline = peer.now.monotonic + peer.settings.init_limit;
        }
        self.advance(peer)
    }

    pub(super) fn handle_own_request(&mut self, peer: &mut Peer, packet: &Packet) -> OrGiveUp {
        if let Phase::Established(broadcast) = &mut self.phase {
            broadcast.handle_request(peer, &mut self.followers, Origin::Here, packet)?;
        }
        Ok(())
    }

    fn drop_link(&mut self, peer: &mut Peer, link: Link, reason: &str) {
        if let Some(follower) = self.followers.remove(&link) {
            peer.out.warn(reason);
            peer.out
                .warn(format!("******* GOODBYE sid:{} ********", follower.sid));
            peer.out.push(Effect::Close(link));
        }
    }

    fn handle_packet(&mut self, peer: &mut Peer, link: Link, packet: &Packet) -> OrGiveUp {
        let follower = self.followers.get_mut(&link).expect("the caller found it");
        match (packet.kind, follower.stage, &mut self.phase) {
            (PacketKind::FollowerInfo | PacketKind::ObserverInfo, Stage::Connected, _) => {
                follower.introduce(&peer.settings, packet)?;
                let sid = follower.sid;
                let older = self
                    .followers
                    .iter()
                    .find(|(other, follower)| **other != link && follower.sid == sid);
                if let Some((&older, _)) = older {
                    self.drop_link(peer, older, "The learner has connected again");
                }
            }
            (PacketKind::AckEpoch, Stage::EpochSent, phase) => {
                let current: i32 = packet.payload().map_err(|error| error.to_string())?;
                (follower.stage, follower.last_zxid) = (Stage::EpochAcked, packet.zxid);
                if let (Phase::Promising(promised), true) = (phase, current != -1) {
                    refuse_if_ahead(peer, current.into(), packet.zxid)?;
                    promised.extend(follower.votes.then_some(follower.sid));
                }
            }
            (PacketKind::Ack, stage, _) if stage >= Stage::Syncing => {
                follower.acknowledge(self.epoch, packet.zxid)
            }
            (_, Stage::Serving, Phase::Established(broadcast)) => {
                broadcast.handle_request(peer, &mut self.followers, Origin::Link(link), packet)?;
            }
            (kind, stage, _) => return Err(format!("Unexpected packet {kind} in stage {stage:?}")),
        }
        Ok(())
    }

    /// Does whatever has become possible.
    fn advance(&mut self, peer: &mut Peer) -> OrGiveUp {
        if let Phase::Established(broadcast) = &mut self.phase {
            broadcast.commit(peer, &self.followers)?;
        } else if peer.out.disk_is_idle() {
            self.advance_phase(peer);
        }
        // Until then, nothing is said about an epoch before it is stored here.
        if matches!(self.phase, Phase::Established(_)) || peer.out.disk_is_idle() {
            self.advance_followers(peer)?;
        }
        Ok(())
    }

    fn advance_phase(&mut self, peer: &mut Peer) {
        let quorum = peer.settings.quorum();
        let has_quorum = |stage| supporters(peer, &self.followers, stage).len() >= quorum;
        self.phase = match &self.phase {
            Phase::Gathering if has_quorum(Stage::Introduced) => {
                let accepted = self
                    .followers
                    .values()
                    .map(|follower| follower.accepted_epoch);
                self.epoch = accepted.fold(peer.accepted_epoch(), i64::max) + 1;
                peer.accept_epoch(self.epoch);
                Phase::Promising([peer.settings.id].into())
            }
            Phase::Promising(promised) if promised.len() >= quorum => {
                peer.out.store(DiskOp::StageEpoch(self.epoch));
                peer.enter_epoch(self.epoch);
                peer.log_phase(PeerState::Leading, "synchronization");
                Phase::Synchronizing
            }
            Phase::Synchronizing if has_quorum(Stage::Synced) => {
                return self.establish(peer);
            }
            _ => return,
        };
        self.deadline = peer.now.monotonic + peer.settings.init_limit;
    }

    fn establish(&mut self, peer: &mut Peer) {
        let start = zxid::new(self.epoch, 0);
        let sids = supporters(peer, &self.followers, Stage::Synced);
        peer.out.info(format!("Have quorum of supporters, sids: [{sids:?}]; starting up and setting last processed zxid: {start:#x}"));
        peer.apply_through(peer.db.last_zxid());
        peer.clients.start_leading(start);
        peer.log_phase(PeerState::Leading, "broadcast");
        self.phase = Phase::Established(Broadcast::new(peer, self.epoch));
        self.deadline = peer.now.monotonic + peer.settings.tick.div_ceil(2);
    }

    fn advance_followers(&mut self, peer: &mut Peer) -> OrGiveUp {
        let start = zxid::new(self.epoch, 0);
        let established = matches!(self.phase, Phase::Established(_));
        for (&link, follower) in &mut self.followers {
            follower.stage = match (follower.stage, &self.phase) {
                (_, Phase::Gathering) => continue,
                (Stage::Introduced, _) => {
                    self.locked_out.review(peer, follower, self.epoch)?;
                    let info = Packet::with_data(
                        PacketKind::LeaderInfo,
                        start,
                        PROTOCOL_VERSION.to_bytes(),
                    );
                    peer.out.send(link, info);
                    Stage::EpochSent
                }
                (Stage::EpochAcked, Phase::Synchronizing | Phase::Established(_)) => {
                    sync::synchronize(peer, link, follower, self.epoch, established);
                    Stage::Syncing
                }
                (Stage::Synced, Phase::Established(_)) => {
                    peer.out.send(link, Packet::new(PacketKind::UpToDate, -1));
                    Stage::Serving
                }
                _ => continue,
            };
            follower.heard_at = peer.now.monotonic;
        }
        Ok(())
    }
}

fn voters(followers: &Followers, stage: Stage) -> impl Iterator<Item = Sid> {
    reached(followers, stage).filter_map(|(_, follower)| follower.votes.then_some(follower.sid))
}

/// This node, and the voters that have reached `stage`.
fn supporters(peer: &Peer, followers: &Followers, stage: Stage) -> Vec<Sid> {
    voters(followers, stage).chain([peer.settings.id]).collect()
}

/// The election only suggests a leader. This makes sure that its history is a quorum's newest.
fn refuse_if_ahead(peer: &Peer, current_epoch: i64, last_zxid: i64) -> OrGiveUp {
    let own = (peer.epochs.current, peer.db.last_zxid());
    if (current_epoch, last_zxid) <= own || peer.settings.has(Defect::VoteIgnoresZxid) {
        return Ok(());
    }
    Err(format!(
        "Follower is ahead of the leader, leader summary: {} (current epoch), {} (last zxid)",
        own.0, own.1
    ))
}
