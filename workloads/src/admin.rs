//! What only the superuser may do. The history leaves it out.

use std::io;
use std::net::SocketAddrV4;

use zoobreak_formats::client::{ErrorCode, Request};
use zoobreak_history::{CreateMode, Zxid};

use crate::connection::Connection;
use crate::tree::remove_tree;
use crate::{Entrance, ROOT, translate};

const LOGIN: &str = "super:zoobreak";

pub struct Admin(pub(crate) Connection);

impl Admin {
    /// The line of zoo.cfg that makes our login the superuser's.
    pub const SETTING: (&str, &str) = (
        "DigestAuthenticationProvider.superDigest",
        "super:TJyQNezDJcnB1seyl8mfNnP7Tho=",
    );

    pub async fn open(server: SocketAddrV4, entrance: &Entrance) -> io::Result<Self> {
        let entrance = Entrance {
            login: Some(LOGIN.into()),
            ..entrance.clone()
        };
        Connection::open_new(server, &entrance).await.map(Self)
    }

    /// `members` are lines of a dynamic configuration, joined by commas. With the ids of those that
    /// are `leaving`, the request is incremental, as `reconfig -add` and `-remove` send it.
    pub async fn reconfig(
        mut self,
        members: String,
        leaving: Option<String>,
    ) -> io::Result<Result<Zxid, ErrorCode>> {
        let (joining, members) = match leaving {
            Some(_) => (Some(members), None),
            None => (None, Some(members)),
        };
        let [joining, leaving, members] = [joining, leaving.filter(|it| !it.is_empty()), members]
            .map(|text| text.map(String::into_bytes));
        let (header, _) = self
            .0
            .call(Request::Reconfig {
                joining,
                leaving,
                members,
                version: -1,
            })
            .await?;
        self.0.close().await;
        Ok(header.error().map_or(Ok(Zxid(header.zxid)), Err))
    }

    /// Leaves [`ROOT`] empty and open to all, whatever an earlier run or the ACL of `/` says.
    pub async fn renew_root(mut self) -> io::Result<()> {
        remove_tree(&mut self.0, ROOT).await?;
        let root = zoobreak_history::Request::Create {
            path: ROOT.into(),
            value: 0,
            mode: CreateMode::Persistent,
        };
        let (header, _) = self.0.call(translate::request(&root, 0)).await?;
        self.0.close().await;
        header.error().map(io::Error::other).map_or(Ok(()), Err)
    }
}
