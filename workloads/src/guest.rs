//! What a run does on a cluster that is not its own before and after its workload.

use std::io;
use std::net::SocketAddrV4;

use zoobreak_formats::client::{self as wire, ErrorCode};
use zoobreak_history::{CreateMode, Request};

use crate::connection::Connection;
use crate::tree::remove_tree;
use crate::{Entrance, translate};

/// A session that the history leaves out. Its root is the entrance's chroot.
pub struct Guest(Connection);

impl Guest {
    pub async fn open(server: SocketAddrV4, entrance: &Entrance) -> io::Result<Self> {
        Connection::open_new(server, entrance).await.map(Self)
    }

    /// The server's `myid`, which is the top byte of the sessions that it opens.
    pub fn server_id(&self) -> u8 {
        self.0.session.to_be_bytes()[0]
    }

    pub async fn make_root(&mut self) -> io::Result<Result<(), ErrorCode>> {
        let root = Request::Create {
            path: "/".into(),
            value: 0,
            mode: CreateMode::Persistent,
        };
        let (header, _) = self.0.call(translate::request(&root, 0)).await?;
        Ok(header.error().map_or(Ok(()), Err))
    }

    pub async fn sees_root(&mut self) -> io::Result<bool> {
        let (path, watch) = (String::from("/"), false);
        (self.0.call(wire::Request::Sync { path: path.clone() })).await?;
        let (header, _) = self.0.call(wire::Request::Exists { path, watch }).await?;
        Ok(header.error() != Some(ErrorCode::NO_NODE))
    }

    /// Returns whether it is gone. A write that was still on its way can keep it.
    pub async fn remove_root(&mut self) -> io::Result<bool> {
        if self.sees_root().await? {
            remove_tree(&mut self.0, "/").await?;
        }
        Ok(!self.sees_root().await?)
    }

    pub async fn close(self) {
        self.0.close().await;
    }
}
