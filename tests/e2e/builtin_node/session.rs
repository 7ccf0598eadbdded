//! A blocking client that hides nothing and retries nothing.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use zoobreak_formats::Jute;
use zoobreak_formats::client::{
    Acl, ConnectRequest, ConnectResponse, Create, ErrorCode, ReplyHeader, Request, Response,
    WatchEvent, xid,
};

pub(crate) struct Session {
    pub(crate) stream: TcpStream,
    pub(crate) granted: ConnectResponse,
    /// From the latest reply.
    pub(crate) zxid: i64,
    pub(crate) events: Vec<WatchEvent>,
    xid: i32,
}

impl Session {
    pub(crate) fn open(address: SocketAddr) -> io::Result<Self> {
        Self::connect(
            address,
            &ConnectRequest {
                timeout_ms: 20_000,
                ..ConnectRequest::default()
            },
        )
    }

    pub(crate) fn connect(address: SocketAddr, request: &ConnectRequest) -> io::Result<Self> {
        let mut stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        stream.write_all(&request.to_frame())?;
        let granted = ConnectResponse::from_bytes(&read_frame(&mut stream)?).unwrap();
        Ok(Self {
            stream,
            granted,
            zxid: 0,
            events: Vec::new(),
            xid: 0,
        })
    }

    pub(crate) fn call(&mut self, request: &Request) -> Result<Response, ErrorCode> {
        self.xid += 1;
        let xid = match request {
            Request::Ping => xid::PING,
            Request::SetWatches(_) => xid::SET_WATCHES,
            _ => self.xid,
        };
        self.stream
            .write_all(&request.to_frame(xid))
            .map_err(|_| ErrorCode::CONNECTION_LOSS)?;
        loop {
            let frame = read_frame(&mut self.stream).map_err(|_| ErrorCode::CONNECTION_LOSS)?;
            let (header, body) = (
                ReplyHeader::from_bytes(&frame).unwrap(),
                &frame[ReplyHeader::SIZE..],
            );
            if header.xid == xid::WATCH_EVENT {
                self.events.push(WatchEvent::from_bytes(body).unwrap());
                continue;
            }
            assert_eq!(header.xid, xid);
            self.zxid = header.zxid;
            return header.error().map_or_else(
                || Ok(Response::from_body(request.opcode(), body).unwrap()),
                Err,
            );
        }
    }
}

fn read_frame(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame)?;
    Ok(frame)
}

pub(crate) fn create(path: &str, flags: i32) -> Request {
    Request::Create(Create {
        path: path.into(),
        data: Some(path.into()),
        acl: Acl::open(),
        flags,
    })
}
