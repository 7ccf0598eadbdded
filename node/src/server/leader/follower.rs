//! What the leader knows about one connected learner.

use std::collections::{BTreeMap, VecDeque};

use zoobreak_formats::quorum::{LearnerInfo, Packet, PacketKind};
use zoobreak_formats::zxid;

use crate::messages::Link;
use crate::server::peer::{OrGiveUp, Peer};
use crate::settings::Settings;
use crate::units::{Millis, Sid};

pub(super) type Followers = BTreeMap<Link, Follower>;

/// Those that have got as far as `stage`.
pub(super) fn reached(
    followers: &Followers,
    stage: Stage,
) -> impl Iterator<Item = (Link, &Follower)> {
    let all = followers.iter().map(|(link, follower)| (*link, follower));
    all.filter(move |(_, follower)| follower.stage >= stage)
}

/// Each stage is named for the last packet exchanged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Connected,
    /// FOLLOWERINFO or OBSERVERINFO.
    Introduced,
    /// LEADERINFO.
    EpochSent,
    /// ACKEPOCH.
    EpochAcked,
    /// NEWLEADER. From here on the learner is sent every transaction.
    Syncing,
    /// The ACK of NEWLEADER.
    Synced,
    /// UPTODATE.
    Serving,
}

#[derive(Debug)]
pub(super) struct Follower {
    pub(super) stage: Stage,
    /// -1 until it is introduced.
    pub(super) sid: Sid,
    pub(super) votes: bool,
    pub(super) accepted_epoch: i64,
    /// As of its ACKEPOCH.
    pub(super) last_zxid: i64,
    /// Counts only on this link: a learner that reconnects may be told to drop what it had stored.
    pub(super) acked: i64,
    pub(super) heard_at: Millis,
    /// Proposals that await its ACK, and when they were sent.
    unacked: VecDeque<(i64, Millis)>,
}

impl Follower {
    pub(super) fn new(now: Millis) -> Self {
        Self {
            stage: Stage::Connected,
            sid: -1,
            votes: false,
            accepted_epoch: 0,
            last_zxid: 0,
            acked: 0,
            heard_at: now,
            unacked: VecDeque::new(),
        }
    }

    pub(super) fn introduce(&mut self, settings: &Settings, packet: &Packet) -> OrGiveUp {
        let LearnerInfo { sid, .. } = packet.payload().map_err(|error| error.to_string())?;
        let member = settings.voters.contains(&sid) || settings.observers.contains(&sid);
        if !member || sid == settings.id {
            return Err(format!(
                "Server {sid} is not another member of this ensemble"
            ));
        }
        (self.stage, self.sid) = (Stage::Introduced, sid);
        self.votes = packet.kind == PacketKind::FollowerInfo && settings.voters.contains(&sid);
        self.accepted_epoch = zxid::epoch(packet.zxid);
        Ok(())
    }

    pub(super) fn expect_ack(&mut self, zxid: i64, now: Millis) {
        if self.stage >= Stage::Synced {
            self.unacked.push_back((zxid, now));
        }
    }

    pub(super) fn acknowledge(&mut self, epoch: i64, zxid: i64) {
        if zxid == zxid::new(epoch, 0) {
            self.stage = self.stage.max(Stage::Synced);
        }
        // A learner logs in order, so an ACK vouches for every earlier proposal.
        self.acked = self.acked.max(zxid);
        while self
            .unacked
            .pop_front_if(|(proposal, _)| *proposal <= zxid)
            .is_some()
        {}
    }

    pub(super) fn deadline(&self, settings: &Settings) -> Millis {
        if self.stage < Stage::Serving {
            return self.heard_at + settings.init_limit;
        }
        let oldest_unacked = self
            .unacked
            .front()
            .map_or(Millis::MAX, |(_, sent_at)| *sent_at);
        self.heard_at.min(oldest_unacked) + settings.sync_limit
    }

    /// Why the deadline has passed.
    pub(super) fn lateness(&self, peer: &Peer) -> &'static str {
        if self.stage == Stage::Serving
            && peer.now.monotonic < self.heard_at + peer.settings.sync_limit
        {
            "Closing connection to peer due to transaction timeout."
        } else {
            "Unexpected exception in LearnerHandler: Read timed out"
        }
    }
}

/// With long ticks, a learner has shown by then that it persists.
const MOST_REFUSALS: u32 = 200;

/// Learners that promised a higher epoch to a leader that then failed, with when each first came and how often.
///
/// They can never join this epoch, and ZooKeeper leaves them out for as long as it lasts.
#[derive(Debug, Default)]
pub(super) struct LockedOut(BTreeMap<Sid, (Millis, u32)>);

impl LockedOut {
    /// Makes way for a higher epoch, but only for a learner that persists, since that is an outage.
    pub(super) fn review(&mut self, peer: &mut Peer, follower: &Follower, epoch: i64) -> OrGiveUp {
        let (sid, accepted_epoch) = (follower.sid, follower.accepted_epoch);
        if accepted_epoch <= epoch {
            self.0.remove(&sid);
            return Ok(());
        }
        let patience = 2 * (peer.settings.init_limit + peer.settings.sync_limit);
        let (first, refusals) = self.0.entry(sid).or_insert((peer.now.monotonic, 0));
        *refusals += 1;
        if peer.now.monotonic < *first + patience && *refusals < MOST_REFUSALS {
            return Ok(());
        }
        peer.accept_epoch(accepted_epoch);
        Err(format!(
            "learner {sid} has accepted epoch {accepted_epoch}, and cannot join epoch {epoch}"
        ))
    }
}
