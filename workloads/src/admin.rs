//! What only the superuser may do. The history leaves it out.

use std::io;
use std::net::SocketAddrV4;

use zoobreak_formats::client::{self as wire, ErrorCode, ExtendedRequest, Request};
use zoobreak_history::{CreateMode, Zxid};

use crate::connection::Connection;
use crate::identity::digest_login;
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
        let mut connection = Connection::open_new(server).await?;
        let (header, _) = connection.call(digest_login(LOGIN)).await?;
        let refusal = header.error().map(io::Error::other);
        refusal.map_or(Ok(Self(connection)), Err)
    }

    /// `members` are lines of a dynamic configuration, joined by commas.
    pub async fn reconfig(mut self, members: String) -> io::Result<Result<Zxid, ErrorCode>> {
        let (header, _) = self.0.call(ExtendedRequest::Reconfig { members }).await?;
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
            self.0.call(wire::Request::Delete { path, version }).await?;
        }
        let root = zoobreak_history::Request::Create {
            path: ROOT.into(),
            value: 0,
            mode: CreateMode::Persistent,
        };
        let (header, _) = self.0.call(translate::request(&root, 0)).await?;
        self.close().await;
        header.error().map(io::Error::other).map_or(Ok(()), Err)
    }

    async fn close(&mut self) {
        // If this fails the session expires instead.
        let _ = self.0.call(Request::CloseSession).await;
    }
}
