//! What a node has in every role: its settings, data, epochs and clients.

use std::collections::BTreeSet;

use zoobreak_formats::election::PeerState;
use zoobreak_formats::zxid;

use super::clients::Clients;
use crate::database::{Database, Entry, Epochs, Image};
use crate::defect::Defect;
use crate::messages::{Conn, DiskOp, Outbox};
use crate::settings::Settings;
use crate::units::Time;

/// `Err` gives the reason to drop a link, or to give up a role.
pub(super) type OrGiveUp = Result<(), String>;

#[derive(Debug)]
pub(super) struct Peer {
    pub(super) settings: Settings,
    /// Like `db`, ahead of the disk until the outbox says that it is stored.
    pub(super) epochs: Epochs,
    pub(super) db: Database,
    pub(super) clients: Clients,
    pub(super) out: Outbox,
    pub(super) now: Time,
    /// Empty but for [`Defect::ForgetSessions`].
    pub(super) forgotten_sessions: BTreeSet<i64>,
}

impl Peer {
    pub(super) fn new(settings: Settings, epochs: Epochs, image: Image, now: Time) -> Self {
        Self {
            db: Database::new(image, &settings),
            clients: Clients::new(&settings, now),
            settings,
            epochs,
            out: Outbox::default(),
            now,
            forgotten_sessions: BTreeSet::new(),
        }
    }

    pub(super) fn load(&mut self, image: Image) {
        self.db = Database::new(image, &self.settings);
    }

    pub(super) fn accepted_epoch(&self) -> i64 {
        if self.settings.has(Defect::EpochNotStored) {
            return zxid::epoch(self.db.last_zxid());
        }
        self.epochs.accepted
    }

    pub(super) fn accept_epoch(&mut self, epoch: i64) {
        self.epochs.accepted = epoch;
        self.out.store(DiskOp::AcceptEpoch(epoch));
    }

    /// Makes the staged epoch current, once all that was appended before is stored.
    pub(super) fn enter_epoch(&mut self, epoch: i64) {
        self.epochs.current = epoch;
        self.out.store(DiskOp::EnterEpoch);
    }

    pub(super) fn append(&mut self, entry: Entry) {
        self.out.store(DiskOp::Append(entry.clone()));
        self.db.append(entry);
    }

    /// Applies the log up to `zxid`, which must be committed, and tells the clients.
    pub(super) fn apply_through(&mut self, zxid: i64) {
        while let Some(applied) = self.db.apply_next(zxid) {
            self.clients
                .handle_applied(applied, &self.db, &mut self.out);
        }
        if let Some(snapshot) = self.db.take_due_snapshot() {
            self.out
                .store(DiskOp::Checkpoint(self.db.applied_zxid(), snapshot));
        }
    }

    pub(super) fn handle_frame(&mut self, conn: Conn, frame: &[u8]) {
        self.clients
            .handle_frame(conn, frame, &self.db, &mut self.out);
    }

    pub(super) fn learner_state(&self) -> PeerState {
        if self.settings.is_observer() {
            PeerState::Observing
        } else {
            PeerState::Following
        }
    }

    #[track_caller]
    pub(super) fn log_phase(&mut self, state: PeerState, phase: &str) {
        self.out.info(format!(
            "Peer state changed: {} - {phase}",
            state.name().to_lowercase()
        ));
    }
}
