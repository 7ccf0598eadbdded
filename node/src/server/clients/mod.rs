//! The clients connected to this node: their sessions, and each one's requests in order.

mod identity;
mod reads;
mod watches;

use std::collections::{BTreeMap, VecDeque};

use identity::{SessionIds, password};
use watches::Watches;
use zoobreak_formats::client::{
    ConnectRequest, ConnectResponse, ErrorCode, ReplyHeader, Request, RequestHeader, Response,
    opcode,
};
use zoobreak_formats::jute::write_frame;
use zoobreak_formats::quorum::{ForwardedHeader, Packet, PacketKind};
use zoobreak_formats::{DecodeError, Jute};

use crate::database::{Applied, Database};
use crate::defect::Defect;
use crate::messages::{Conn, Effect, Outbox};
use crate::settings::Settings;
use crate::units::Time;

#[derive(Debug)]
struct Client {
    session: i64,
    timeout_ms: i32,
    /// What it is told: false, or nothing if it is too old to ask.
    read_only: Option<bool>,
    /// Requests that are not yet answered, oldest first.
    queue: VecDeque<(i32, Step)>,
}

/// What a queued request waits for.
#[derive(Debug)]
enum Step {
    /// Its transaction. A write, or the creation of the session.
    Commit,
    /// The leader's SYNC. A sync of this path.
    Sync(String),
    /// The leader's SYNC, after its verdict on the session.
    Resume { valid: bool },
    /// Only its turn.
    Read(Request),
}

#[derive(Debug)]
pub(super) struct Clients {
    /// While serving, the least zxid that replies show: on a leader, the start of its epoch.
    zxid_floor: Option<i64>,
    /// On a leader with `leaderServes=no`.
    turned_away: bool,
    clients: BTreeMap<Conn, Client>,
    by_session: BTreeMap<i64, Conn>,
    watches: Watches,
    for_leader: VecDeque<Packet>,
    /// Who sent each sync that the leader has yet to answer.
    syncs: VecDeque<Conn>,
    /// Sessions heard from since the leader last asked, with their timeouts.
    active: BTreeMap<i64, i32>,
    ids: SessionIds,
    settings: Settings,
}

impl Clients {
    pub(super) fn new(settings: &Settings, now: Time) -> Self {
        Self {
            zxid_floor: None,
            turned_away: false,
            clients: BTreeMap::new(),
            by_session: BTreeMap::new(),
            watches: Watches::default(),
            for_leader: VecDeque::new(),
            syncs: VecDeque::new(),
            active: BTreeMap::new(),
            ids: SessionIds::new(settings.id, now.wall_ms),
            settings: settings.clone(),
        }
    }

    pub(super) fn are_served(&self) -> bool {
        self.zxid_floor.is_some()
    }

    pub(super) fn are_welcome(&self) -> bool {
        self.are_served() && !self.turned_away
    }

    pub(super) fn count(&self) -> usize {
        self.clients.len()
    }

    pub(super) fn outstanding(&self) -> usize {
        self.clients.values().map(|client| client.queue.len()).sum()
    }

    pub(super) fn visible_zxid(&self, db: &Database) -> i64 {
        db.applied_zxid().max(self.zxid_floor.unwrap_or(0))
    }

    pub(super) fn start_serving(&mut self, zxid_floor: i64) {
        self.zxid_floor = Some(zxid_floor);
    }

    pub(super) fn start_leading(&mut self, epoch_start: i64) {
        self.start_serving(epoch_start);
        self.turned_away = !self.settings.leader_serves;
    }

    pub(super) fn stop_serving(&mut self, out: &mut Outbox) {
        while let Some((&conn, _)) = self.clients.first_key_value() {
            self.disconnect(conn, out);
        }
        self.zxid_floor = None;
        self.turned_away = false;
        self.for_leader.clear();
        self.syncs.clear();
        self.active.clear();
    }

    pub(super) fn next_for_leader(&mut self) -> Option<Packet> {
        self.for_leader.pop_front()
    }

    pub(super) fn take_active_sessions(&mut self) -> BTreeMap<i64, i32> {
        std::mem::take(&mut self.active)
    }

    /// The driver passes on no further frame of `conn`.
    pub(super) fn disconnect(&mut self, conn: Conn, out: &mut Outbox) {
        if let Some(client) = self.clients.remove(&conn) {
            self.by_session.remove(&client.session);
            self.watches.remove_all(conn);
        }
        out.push(Effect::Disconnect(conn));
    }

    pub(super) fn handle_frame(
        &mut self,
        conn: Conn,
        frame: &[u8],
        db: &Database,
        out: &mut Outbox,
    ) {
        let understood = if self.clients.contains_key(&conn) {
            self.enqueue(conn, frame)
                .map(|()| self.answer_reads(conn, db, out))
        } else {
            ConnectRequest::from_bytes(frame).map(|request| self.connect(conn, request, db, out))
        };
        if let Err(error) = understood {
            out.warn(format!("Closing a client connection: {error}"));
            self.disconnect(conn, out);
        }
    }

    fn connect(&mut self, conn: Conn, request: ConnectRequest, db: &Database, out: &mut Outbox) {
        let (last_zxid_seen, session) = (request.last_zxid_seen, request.session);
        let read_only = request.read_only.map(|_| false);
        let hasty = self.settings.has(Defect::ServeStaleSession) && db.tree.has_session(session);
        let own_zxid = self.visible_zxid(db);
        if !self.are_welcome() {
            return self.disconnect(conn, out);
        }
        if last_zxid_seen > own_zxid && !hasty {
            out.info(format!("Refusing session request for client as it has seen zxid {last_zxid_seen:#x} our last zxid is {own_zxid:#x} client must try another server"));
            return self.disconnect(conn, out);
        }
        if session != 0 && request.password != password(session) {
            return self.refuse(conn, read_only, out);
        }
        let asked = request.timeout_ms.try_into().unwrap_or(0u64);
        let timeout = asked.clamp(
            self.settings.min_session_timeout,
            self.settings.max_session_timeout,
        );
        let timeout_ms = timeout.try_into().unwrap_or(i32::MAX);
        let mut client = Client {
            session,
            timeout_ms,
            read_only,
            queue: VecDeque::new(),
        };
        if session == 0 {
            client.session = self.ids.next();
            self.forward(
                client.session,
                0,
                opcode::CREATE_SESSION,
                &timeout_ms.to_bytes(),
            );
            client.queue.push_back((0, Step::Commit));
        } else {
            let data = (session, timeout_ms).to_bytes();
            self.for_leader
                .push_back(Packet::with_data(PacketKind::Revalidate, -1, data));
            if hasty {
                client.welcome(conn, out);
            } else {
                // The sync flushes the session's earlier writes, whose xids the client may use again.
                self.forward_sync(conn, session, 0, &"/".to_owned().to_bytes());
                client.queue.push_back((0, Step::Resume { valid: false }));
            }
        }
        if let Some(&earlier) = self.by_session.get(&client.session) {
            self.disconnect(earlier, out);
        }
        self.by_session.insert(client.session, conn);
        self.clients.insert(conn, client);
    }

    /// Tells a client that its session has expired.
    fn refuse(&mut self, conn: Conn, read_only: Option<bool>, out: &mut Outbox) {
        let response = ConnectResponse {
            password: vec![0; 16],
            read_only,
            ..ConnectResponse::default()
        };
        out.push(Effect::Reply(conn, response.to_frame()));
        self.disconnect(conn, out);
    }

    fn enqueue(&mut self, conn: Conn, frame: &[u8]) -> Result<(), DecodeError> {
        let (RequestHeader { xid, opcode }, size) = RequestHeader::decode(frame)?;
        let body = &frame[size..];
        let session = self.clients[&conn].session;
        self.active.insert(session, self.clients[&conn].timeout_ms);
        let step = match Request::from_body(opcode, body)? {
            Request::Create(_)
            | Request::Create2(_)
            | Request::Delete { .. }
            | Request::SetData { .. }
            | Request::Multi(_)
            | Request::CloseSession => {
                self.forward(session, xid, opcode, body);
                Step::Commit
            }
            Request::Sync { path } => {
                self.forward_sync(conn, session, xid, body);
                Step::Sync(path)
            }
            other => Step::Read(other),
        };
        self.clients
            .get_mut(&conn)
            .expect("found above")
            .queue
            .push_back((xid, step));
        Ok(())
    }

    fn forward(&mut self, session: i64, cxid: i32, opcode: i32, body: &[u8]) {
        let mut data = ForwardedHeader {
            session,
            cxid,
            opcode,
        }
        .to_bytes();
        data.extend_from_slice(body);
        self.for_leader
            .push_back(Packet::with_data(PacketKind::Request, -1, data));
    }

    fn forward_sync(&mut self, conn: Conn, session: i64, cxid: i32, body: &[u8]) {
        self.forward(session, cxid, opcode::SYNC, body);
        self.syncs.push_back(conn);
    }

    /// Takes the leader's REVALIDATE or SYNC.
    pub(super) fn handle_answer(&mut self, packet: &Packet, db: &Database, out: &mut Outbox) {
        if packet.kind == PacketKind::Revalidate {
            if let Ok((session, verdict)) = packet.payload::<(i64, bool)>()
                && let Some(client) = self
                    .by_session
                    .get(&session)
                    .and_then(|conn| self.clients.get_mut(conn))
                && let Some((_, Step::Resume { valid })) = client.queue.front_mut()
            {
                *valid = verdict;
            }
            return;
        }
        let zxid = self.visible_zxid(db);
        let Some(conn) = self.syncs.pop_front() else {
            return;
        };
        let Some(client) = self.clients.get_mut(&conn) else {
            return;
        };
        let read_only = client.read_only;
        match client.queue.pop_front() {
            Some((xid, Step::Sync(path))) => reply(conn, xid, zxid, &Ok(Response::Path(path)), out),
            Some((_, Step::Resume { valid: true })) if db.tree.has_session(client.session) => {
                client.welcome(conn, out)
            }
            Some((_, Step::Resume { .. })) => self.refuse(conn, read_only, out),
            _ => self.disconnect(conn, out),
        }
        self.answer_reads(conn, db, out);
    }

    pub(super) fn handle_applied(&mut self, applied: Applied, db: &Database, out: &mut Outbox) {
        let (header, result) = (applied.header, applied.result);
        for (kind, path) in applied.events {
            self.watches.trigger(kind, path, out);
        }
        let Some(&conn) = self.by_session.get(&header.session) else {
            return;
        };
        // The rejected write may be an older connection's with the same xid, so it gets no answer.
        if was_moved(&result) {
            return self.disconnect(conn, out);
        }
        let client = self
            .clients
            .get_mut(&conn)
            .expect("a session's connection is known");
        let awaited = client
            .queue
            .pop_front_if(|(xid, step)| matches!(step, Step::Commit) && *xid == header.cxid);
        match (header.opcode, awaited) {
            (opcode::CREATE_SESSION, Some(_)) => client.welcome(conn, out),
            // An expiry has cxid 0 too.
            (opcode::CLOSE_SESSION, Some((0, _))) | (_, None) => {}
            (_, Some((xid, _))) => reply(conn, xid, header.zxid, &result, out),
        }
        if header.opcode == opcode::CLOSE_SESSION {
            self.disconnect(conn, out);
        }
        self.answer_reads(conn, db, out);
    }

    /// Answers the reads that no earlier request holds up.
    fn answer_reads(&mut self, conn: Conn, db: &Database, out: &mut Outbox) {
        let zxid = self.visible_zxid(db);
        let Some(client) = self.clients.get_mut(&conn) else {
            return;
        };
        while let Some((xid, Step::Read(request))) = client
            .queue
            .pop_front_if(|(_, step)| matches!(step, Step::Read(_)))
        {
            let result = reads::answer(request, conn, &db.tree, &mut self.watches, out);
            reply(conn, xid, zxid, &result, out);
        }
    }
}

impl Client {
    fn welcome(&self, conn: Conn, out: &mut Outbox) {
        let response = ConnectResponse {
            timeout_ms: self.timeout_ms,
            session: self.session,
            password: password(self.session),
            read_only: self.read_only,
        };
        out.push(Effect::Reply(conn, response.to_frame()));
    }
}

fn was_moved(result: &Result<Response, ErrorCode>) -> bool {
    result
        .as_ref()
        .map_or_else(|code| Some(*code), Response::multi_error)
        == Some(ErrorCode::SESSION_MOVED)
}

fn reply(conn: Conn, xid: i32, zxid: i64, result: &Result<Response, ErrorCode>, out: &mut Outbox) {
    let mut frame = Vec::new();
    write_frame(&mut frame, |frame| {
        ReplyHeader {
            xid,
            zxid,
            err: result.as_ref().err().map_or(0, |code| code.0),
        }
        .write(frame);
        if let Ok(response) = result {
            response.write_body(frame);
        }
    });
    out.push(Effect::Reply(conn, frame));
}
