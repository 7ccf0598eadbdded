//! The leader's watch over sessions: when each expires, and which server it is on.

use std::collections::BTreeMap;

use zoobreak_formats::client::{ErrorCode, Request};

use crate::messages::Link;
use crate::server::peer::Peer;
use crate::units::Millis;

/// The server through which a client reaches the leader.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Here,
    Link(Link),
}

#[derive(Debug)]
struct Session {
    timeout: Millis,
    heard_at: Millis,
    /// `None` until the session shows up under this leader.
    owner: Option<Origin>,
}

impl Session {
    fn new(timeout_ms: i32, now: Millis, owner: Option<Origin>) -> Self {
        Self {
            timeout: timeout_ms.try_into().unwrap_or(0),
            heard_at: now,
            owner,
        }
    }
}

/// The sessions that will be open once every proposal has committed.
#[derive(Debug)]
pub(super) struct Sessions(BTreeMap<i64, Session>);

impl Sessions {
    /// A new leader gives every session its whole timeout again.
    pub(super) fn new(peer: &Peer) -> Self {
        let restart = |(id, timeout_ms)| (id, Session::new(timeout_ms, peer.now.monotonic, None));
        Self(peer.db.tree.sessions().map(restart).collect())
    }

    pub(super) fn touch(&mut self, id: i64, now: Millis) {
        if let Some(session) = self.0.get_mut(&id) {
            session.heard_at = now;
        }
    }

    /// Says whether the session is still open.
    pub(super) fn move_to(&mut self, id: i64, owner: Origin, now: Millis) -> bool {
        let Some(session) = self.0.get_mut(&id) else {
            return false;
        };
        (session.owner, session.heard_at) = (Some(owner), now);
        true
    }

    /// Opens or closes a session as `request` asks, or checks that it may write through `origin`.
    pub(super) fn admit(
        &mut self,
        id: i64,
        origin: Origin,
        request: &Request,
        now: Millis,
    ) -> Result<(), ErrorCode> {
        match request {
            Request::CreateSession { timeout_ms } => drop(
                self.0
                    .insert(id, Session::new(*timeout_ms, now, Some(origin))),
            ),
            Request::CloseSession => drop(self.0.remove(&id)),
            _ => {
                let session = self.0.get_mut(&id).ok_or(ErrorCode::SESSION_EXPIRED)?;
                if *session.owner.get_or_insert(origin) != origin {
                    return Err(ErrorCode::SESSION_MOVED);
                }
                session.heard_at = now;
            }
        }
        Ok(())
    }

    /// Ids and timeouts.
    pub(super) fn overdue(&self, now: Millis) -> Vec<(i64, Millis)> {
        let overdue = self
            .0
            .iter()
            .filter(|(_, session)| session.heard_at + session.timeout < now);
        overdue
            .map(|(id, session)| (*id, session.timeout))
            .collect()
    }
}
