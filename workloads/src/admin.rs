//! What only the superuser may do. The history leaves it out.

use std::io;
use std::net::SocketAddrV4;

use zoobreak_formats::Jute;
use zoobreak_formats::client::{self as wire, ErrorCode, Request};
use zoobreak_history::{CreateMode, Zxid};

use crate::connection::Connection;
use crate::tree::children;
use crate::{ROOT, translate};

const LOGIN: &str = "super:zoobreak";

pub struct Admin(Connection);

impl Admin {
    /// The line of zoo.cfg that makes our login the superuser's.
    pub const SETTING: (&str, &str) = (
        "DigestAuthenticationProvider.superDigest",
        "super:TJyQNezDJcnB1seyl8mfNnP7Tho=",
    );

    pub async fn open(server: SocketAddrV4) -> io::Result<Self> {
        let mut admin = Self(Connection::open_new(server).await?);
        let login = |out: &mut Vec<u8>| {
            0.write(out);
            ["digest", LOGIN]
                .map(String::from)
                .iter()
                .for_each(|text| text.write(out));
        };
        let refusal = admin.call(-4, 100, login).await?.error();
        refusal.map(io::Error::other).map_or(Ok(admin), Err)
    }

    /// `members` are lines of a dynamic configuration, joined by commas.
    pub async fn reconfig(mut self, members: String) -> io::Result<Result<Zxid, ErrorCode>> {
        let request = |out: &mut Vec<u8>| {
            // No joining and no leaving servers, and from any version.
            [-1, -1].iter().for_each(|absent: &i32| absent.write(out));
            members.write(out);
            (-1i64).write(out);
        };
        let header = self.call(1, wire::opcode::RECONFIG, request).await?;
        self.close().await;
        Ok(header.error().map_or(Ok(Zxid(header.zxid)), Err))
    }

    /// Leaves [`ROOT`] empty and open to all, whatever an earlier run or the ACL of `/` says.
    pub async fn renew_root(mut self) -> io::Result<()> {
        let mut paths = vec![Box::<str>::from(ROOT)];
        let mut listed = 0;
        while let Some(path) = paths.get(listed) {
            let found = children(&mut self.0, path).await?;
            paths.extend(found);
            listed += 1;
        }
        for path in paths.into_iter().rev() {
            let (path, version) = (path.into(), -1);
            self.0
                .call(&wire::Request::Delete { path, version })
                .await?;
        }
        let root = zoobreak_history::Request::Create {
            path: ROOT.into(),
            value: 0,
            mode: CreateMode::Persistent,
        };
        let (header, _) = self.0.call(&translate::request(&root, 0)).await?;
        self.close().await;
        header.error().map(io::Error::other).map_or(Ok(()), Err)
    }

    async fn call(
        &mut self,
        xid: i32,
        opcode: i32,
        body: impl FnOnce(&mut Vec<u8>),
    ) -> io::Result<wire::ReplyHeader> {
        let mut frame = Vec::new();
        zoobreak_formats::jute::write_frame(&mut frame, |out| {
            wire::RequestHeader { xid, opcode }.write(out);
            body(out);
        });
        self.0.write(&frame).await?;
        Ok(self.0.receive(xid).await?.0)
    }

    async fn close(&mut self) {
        // If this fails the session expires instead.
        let _ = self.0.call(&Request::CloseSession).await;
    }
}
