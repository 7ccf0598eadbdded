//! Zab as a follower or an observer sees it.

use std::collections::VecDeque;

use zoobreak_formats::quorum::{LearnerInfo, PROTOCOL_VERSION, Packet, PacketKind};
use zoobreak_formats::snapshot::Snapshot;
use zoobreak_formats::{Jute, zxid};

use super::peer::{OrGiveUp, Peer};
use crate::database::{Entry, Image};
use crate::defect::Defect;
use crate::messages::{DiskOp, Effect, Link, LinkEvent, Ticket};
use crate::units::{Millis, Sid};

/// The waits between dials. They span the 400 ms that ZooKeeper gives a leader to open its port.
const REDIAL_DELAYS: [Millis; 7] = [10, 20, 40, 40, 100, 100, 100];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    WaitingToDial,
    Dialling,
    AwaitingEpoch,
    AwaitingSync,
    /// From DIFF, TRUNC or SNAP until NEWLEADER.
    Synchronizing,
    AwaitingUpToDate,
    Serving,
}

#[derive(Debug)]
pub(super) struct Learner {
    leader: Sid,
    link: Link,
    phase: Phase,
    deadline: Millis,
    failed_dials: usize,
    epoch: i64,
    /// The leader's word, which holds only from UPTODATE: until then it may lack a quorum.
    committed: i64,
    /// Proposals that came before NEWLEADER, whose ACK must be the first.
    early_proposals: VecDeque<i64>,
    /// Packets that vouch for the disk, and wait for it.
    promises: VecDeque<(Ticket, Packet)>,
    /// While the disk rewinds, what the leader has sent since.
    backlog: Option<Vec<LinkEvent>>,
    /// Empty but for [`Defect::AckBeforeLog`].
    unlogged: Vec<Entry>,
}

impl Learner {
    pub(super) fn new(peer: &mut Peer, leader: Sid) -> Self {
        Self {
            leader,
            link: peer.out.dial(leader),
            phase: Phase::Dialling,
            deadline: peer.now.monotonic + peer.settings.init_limit,
            failed_dials: 0,
            epoch: 0,
            committed: 0,
            early_proposals: VecDeque::new(),
            promises: VecDeque::new(),
            backlog: None,
            unlogged: Vec::new(),
        }
    }

    pub(super) fn uses(&self, link: Link) -> bool {
        self.link == link
    }

    pub(super) fn deadline(&self) -> Millis {
        self.deadline
    }

    pub(super) fn forward(&self, peer: &mut Peer, packet: Packet) {
        peer.out.send(self.link, packet);
    }

    pub(super) fn shut_down(self, peer: &mut Peer, reason: &str) {
        let activity = peer.learner_state().name().to_lowercase();
        peer.out
            .warn(format!("Exception when {activity} the leader: {reason}"));
        peer.out.push(Effect::Close(self.link));
    }

    pub(super) fn handle_time(&mut self, peer: &mut Peer) -> OrGiveUp {
        match self.phase {
            _ if peer.now.monotonic < self.deadline => Ok(()),
            Phase::WaitingToDial => {
                *self = Self {
                    failed_dials: self.failed_dials,
                    ..Self::new(peer, self.leader)
                };
                Ok(())
            }
            Phase::Dialling => Err("Connect timed out".into()),
            _ => Err("Read timed out".into()),
        }
    }

    pub(super) fn handle_link(&mut self, peer: &mut Peer, event: LinkEvent) -> OrGiveUp {
        match (event, &mut self.backlog) {
            (LinkEvent::Closed, _) => return self.handle_closed(peer),
            (LinkEvent::Progress, _) => {}
            (event, Some(backlog)) => backlog.push(event),
            (LinkEvent::Opened, None) => self.introduce(peer),
            (LinkEvent::Packet(packet), None) => self.handle_packet(peer, packet)?,
            (LinkEvent::Snap(zxid, snapshot), None) => self.install(peer, zxid, snapshot)?,
        }
        self.restart_timeout(peer);
        Ok(())
    }

    fn restart_timeout(&mut self, peer: &Peer) {
        // The leader is not late while it waits for this node's disk.
        let synchronized = self.phase == Phase::Serving
            || self.phase == Phase::AwaitingUpToDate && self.promises.is_empty();
        let limit = if synchronized {
            peer.settings.sync_limit
        } else {
            peer.settings.init_limit
        };
        self.deadline = peer.now.monotonic + limit;
    }

    pub(super) fn handle_rewound(&mut self, peer: &mut Peer) -> OrGiveUp {
        self.committed = peer.db.last_zxid();
        let backlog = self.backlog.take().unwrap_or_default();
        backlog
            .into_iter()
            .try_for_each(|event| self.handle_link(peer, event))
    }

    pub(super) fn send_stored(&mut self, peer: &mut Peer) {
        while let Some((_, packet)) = self
            .promises
            .pop_front_if(|(ticket, _)| *ticket <= peer.out.stored)
        {
            peer.out.send(self.link, packet);
            if self.phase < Phase::Serving {
                self.restart_timeout(peer);
            }
        }
    }

    /// Sends `packet` once everything given to the disk so far is stored.
    fn promise(&mut self, peer: &mut Peer, packet: Packet) {
        self.promises.push_back((peer.out.ticket(), packet));
        self.send_stored(peer);
    }

    fn handle_closed(&mut self, peer: &Peer) -> OrGiveUp {
        if self.phase > Phase::Dialling {
            return Err("the leader closed the connection".into());
        }
        let delay = REDIAL_DELAYS.get(self.failed_dials);
        let delay = delay.ok_or_else(|| format!("Failed to connect to leader {}", self.leader))?;
        self.failed_dials += 1;
        self.phase = Phase::WaitingToDial;
        self.deadline = peer.now.monotonic + delay;
        Ok(())
    }

    fn introduce(&mut self, peer: &mut Peer) {
        let kind = if peer.settings.is_observer() {
            PacketKind::ObserverInfo
        } else {
            PacketKind::FollowerInfo
        };
        let info = LearnerInfo {
            sid: peer.settings.id,
            protocol_version: PROTOCOL_VERSION,
            config_version: 0,
        };
        let accepted = zxid::new(peer.accepted_epoch(), 0);
        self.promise(peer, Packet::with_data(kind, accepted, info.to_bytes()));
        self.phase = Phase::AwaitingEpoch;
    }

    fn handle_packet(&mut self, peer: &mut Peer, packet: Packet) -> OrGiveUp {
        use PacketKind as Kind;
        use Phase::{AwaitingEpoch, AwaitingSync, AwaitingUpToDate, Serving, Synchronizing};
        let zxid = packet.zxid;
        match (packet.kind, self.phase) {
            (Kind::LeaderInfo, AwaitingEpoch) => self.accept_epoch(peer, zxid::epoch(zxid))?,
            (Kind::Diff, AwaitingSync) => {
                self.begin_sync(peer, "diff");
                peer.out
                    .info(format!("Getting a diff from the leader {zxid:#x}"));
            }
            (Kind::Trunc, AwaitingSync) => self.truncate(peer, zxid)?,
            (Kind::Proposal, Synchronizing | AwaitingUpToDate | Serving) => {
                self.append(peer, packet)?;
                self.acknowledge(peer, zxid);
            }
            (Kind::Commit, Synchronizing | AwaitingUpToDate | Serving) => {
                self.commit(peer, zxid)?
            }
            (Kind::Inform, Synchronizing | AwaitingUpToDate | Serving) => {
                self.append(peer, packet)?;
                self.commit(peer, zxid)?;
            }
            (Kind::NewLeader, Synchronizing) => self.enter_epoch(peer),
            (Kind::UpToDate, AwaitingUpToDate) => self.start_serving(peer),
            (Kind::Ping, Serving) => {
                let sessions = peer.clients.take_active_sessions();
                let data = sessions
                    .into_iter()
                    .flat_map(|session| session.to_bytes())
                    .collect();
                peer.out
                    .send(self.link, Packet::with_data(Kind::Ping, zxid, data));
            }
            (Kind::Ping, _) => {}
            (Kind::Sync | Kind::Revalidate, Serving) => {
                peer.clients.handle_answer(&packet, &peer.db, &mut peer.out)
            }
            (kind, phase) => {
                return Err(format!("Got unexpected packet {kind} in phase {phase:?}"));
            }
        }
        Ok(())
    }

    fn accept_epoch(&mut self, peer: &mut Peer, epoch: i64) -> OrGiveUp {
        let accepted = peer.accepted_epoch();
        if epoch < accepted {
            return Err(format!(
                "Leaders epoch, {epoch} is less than accepted epoch, {accepted}"
            ));
        }
        // An epoch is promised only once. -1 asks to follow without counting as a supporter.
        let current = if epoch > accepted {
            peer.accept_epoch(epoch);
            peer.epochs.current as i32
        } else {
            -1
        };
        let ack = Packet::with_data(
            PacketKind::AckEpoch,
            peer.db.last_zxid(),
            current.to_bytes(),
        );
        self.promise(peer, ack);
        (self.epoch, self.phase) = (epoch, Phase::AwaitingSync);
        peer.log_phase(peer.learner_state(), "synchronization");
        Ok(())
    }

    fn begin_sync(&mut self, peer: &mut Peer, kind: &str) {
        peer.log_phase(peer.learner_state(), &format!("synchronization - {kind}"));
        peer.out.store(DiskOp::StageEpoch(self.epoch));
        (self.committed, self.phase) = (peer.db.last_zxid(), Phase::Synchronizing);
    }

    fn truncate(&mut self, peer: &mut Peer, last_kept: i64) -> OrGiveUp {
        self.begin_sync(peer, "trunc");
        peer.out.warn(format!(
            "Truncating log to get in sync with the leader {last_kept:#x}"
        ));
        if last_kept < peer.db.applied_zxid() {
            peer.out.store(DiskOp::Rewind(last_kept));
            self.backlog = Some(Vec::new());
            return Ok(());
        }
        peer.db.truncate(last_kept);
        peer.out.store(DiskOp::Truncate(last_kept));
        self.committed = peer.db.last_zxid();
        if self.committed != last_kept && zxid::counter(last_kept) != 0 {
            return Err(format!("the log does not hold {last_kept:#x}"));
        }
        Ok(())
    }

    fn install(&mut self, peer: &mut Peer, zxid: i64, snapshot: Snapshot) -> OrGiveUp {
        if self.phase != Phase::AwaitingSync {
            return Err(format!(
                "Got unexpected packet SNAP in phase {:?}",
                self.phase
            ));
        }
        peer.load(Image::of_snapshot(zxid, snapshot.clone()));
        self.begin_sync(peer, "snap");
        peer.out
            .info(format!("Getting a snapshot from leader {zxid:#x}"));
        peer.out.store(DiskOp::Install(zxid, snapshot));
        Ok(())
    }

    fn append(&mut self, peer: &mut Peer, packet: Packet) -> OrGiveUp {
        let entry = Entry::parse(packet.bytes())
            .map_err(|error| format!("unreadable proposal: {error}"))?;
        // A Java leader may repeat what its snapshot already holds.
        if entry.zxid <= peer.db.last_zxid() {
            return Ok(());
        }
        if peer.settings.has(Defect::AckBeforeLog) && self.phase < Phase::Serving {
            peer.db.append(entry.clone());
            self.unlogged.push(entry);
            return Ok(());
        }
        peer.append(entry);
        Ok(())
    }

    fn acknowledge(&mut self, peer: &mut Peer, zxid: i64) {
        if self.phase == Phase::Synchronizing {
            self.early_proposals.push_back(zxid);
        } else if !peer.settings.is_observer() {
            self.promise(peer, Packet::new(PacketKind::Ack, zxid));
        }
    }

    fn commit(&mut self, peer: &mut Peer, zxid: i64) -> OrGiveUp {
        if zxid > peer.db.last_zxid() {
            return Err(format!("Committing {zxid:#x} without seeing its proposal"));
        }
        self.committed = self.committed.max(zxid);
        self.early_proposals
            .pop_front_if(|proposal| *proposal == zxid);
        if self.phase == Phase::Serving {
            peer.apply_through(zxid);
        }
        Ok(())
    }

    fn enter_epoch(&mut self, peer: &mut Peer) {
        peer.out.info("Learner received NEWLEADER message");
        peer.enter_epoch(self.epoch);
        self.promise(peer, Packet::new(PacketKind::Ack, zxid::new(self.epoch, 0)));
        self.phase = Phase::AwaitingUpToDate;
        for zxid in std::mem::take(&mut self.early_proposals) {
            self.acknowledge(peer, zxid);
        }
    }

    fn start_serving(&mut self, peer: &mut Peer) {
        peer.out.info("Learner received UPTODATE message");
        for entry in self.unlogged.drain(..) {
            peer.out.store(DiskOp::Append(entry));
        }
        peer.apply_through(self.committed);
        if peer.settings.has(Defect::ForgetSessions) {
            peer.forgotten_sessions = peer.db.tree.sessions().map(|(id, _)| id).collect();
        }
        self.promise(peer, Packet::new(PacketKind::Ack, zxid::new(self.epoch, 0)));
        self.phase = Phase::Serving;
        peer.clients.start_serving(0);
        peer.log_phase(peer.learner_state(), "broadcast");
    }
}
