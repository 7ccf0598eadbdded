//! A client that complains when a reply breaks what ZooKeeper promises a session.

use std::collections::VecDeque;

use zoobreak_formats::Jute;
use zoobreak_formats::client::{ConnectRequest, ConnectResponse, ReplyHeader, Request, Response};

use crate::messages::Conn;
use crate::units::Sid;

#[derive(Default)]
pub(super) struct Client {
    pub(super) place: Option<(Sid, Conn)>,
    pub(super) connected: bool,
    pub(super) session: ConnectResponse,
    pub(super) writes_acknowledged: usize,
    last_zxid_seen: i64,
    /// Starts again on each connection, as it does in some real clients.
    next_xid: i32,
    awaited: VecDeque<(i32, Request)>,
}

impl Client {
    pub(super) fn connect(&mut self, sid: Sid, conn: Conn) -> Vec<u8> {
        (self.place, self.connected, self.next_xid) = (Some((sid, conn)), false, 1);
        self.awaited.clear();
        let ConnectResponse {
            session, password, ..
        } = self.session.clone();
        ConnectRequest {
            last_zxid_seen: self.last_zxid_seen,
            timeout_ms: 1500,
            session,
            password,
            read_only: None,
        }
        .to_bytes()
    }

    pub(super) fn lose_node(&mut self, sid: Sid) {
        if self.place.take_if(|(own, _)| *own == sid).is_some() {
            self.connected = false;
        }
    }

    pub(super) fn send(&mut self, request: Request) -> Vec<u8> {
        let frame = request.to_frame(self.next_xid).split_off(4);
        self.awaited.push_back((self.next_xid, request));
        self.next_xid += 1;
        frame
    }

    pub(super) fn receive(&mut self, frame: &[u8]) -> Result<(), String> {
        if !self.connected {
            self.session = ConnectResponse::from_bytes(frame).unwrap();
            self.connected = self.session.timeout_ms > 0;
            return Ok(());
        }
        let header = ReplyHeader::from_bytes(frame).unwrap();
        let Some((_, request)) = self
            .awaited
            .pop_front()
            .filter(|(xid, _)| *xid == header.xid)
        else {
            return Err(format!("a reply came out of order: {header:?}"));
        };
        if header.zxid < self.last_zxid_seen {
            return Err(format!(
                "a session went back from {:#x} to {:#x}",
                self.last_zxid_seen, header.zxid
            ));
        }
        self.last_zxid_seen = header.zxid;
        if header.error().is_some() {
            return Ok(());
        }
        let mut body = Vec::new();
        let response = Response::from_body(request.opcode(), &frame[ReplyHeader::SIZE..]);
        response
            .iter()
            .for_each(|response| response.write_body(&mut body));
        let fits = match (&request, &response) {
            (Request::SetData { data, .. }, Ok(Response::Stat(stat))) => {
                self.writes_acknowledged += 1;
                stat.mzxid == header.zxid
                    && Some(stat.data_length as usize) == data.as_ref().map(Vec::len)
            }
            (Request::Create(create), Ok(Response::Path(path))) => path.starts_with(&create.path),
            _ => response.is_ok(),
        };
        if fits && body == frame[ReplyHeader::SIZE..] {
            Ok(())
        } else {
            Err(format!(
                "a reply is another request's: {request:?} got {response:?}"
            ))
        }
    }
}
