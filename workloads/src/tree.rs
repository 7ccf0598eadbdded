//! Work on whole trees, which the history does not record operation by operation.

use std::io;
use std::net::SocketAddrV4;

use zoobreak_formats::client as wire;
use zoobreak_history::{CreateMode, Failure, Outcome, Reply, Request, Znode, Zxid};

use crate::connection::Connection;
use crate::{ROOT, translate};

/// Requests in flight: well below the number at which a server stops reading.
const WINDOW: usize = 200;
/// Beside [`ROOT`], since it is ballast that no check reads.
const PRELOADED: &str = "/zoobreak-preloaded";

pub struct Tree {
    pub znodes: Vec<Znode>,
    /// The server's last zxid when the reading began, and when it ended.
    pub between: (Zxid, Zxid),
}

pub struct TreeReader(Connection);

impl TreeReader {
    /// Opening a session is a transaction, so the server has then applied all that came before.
    pub async fn open(server: SocketAddrV4) -> io::Result<Self> {
        Connection::open_new(server).await.map(Self)
    }

    pub async fn read(&mut self) -> io::Result<Tree> {
        let began = self.sync().await?;
        let mut znodes = Vec::new();
        let mut unread = vec![Box::<str>::from(ROOT)];
        while !unread.is_empty() {
            let paths = unread.split_off(unread.len().saturating_sub(WINDOW));
            let gets = paths.iter().map(|path| Request::Get {
                path: path.clone(),
                watch: false,
            });
            for (outcome, path) in pipeline(&mut self.0, gets, 0).await?.into_iter().zip(paths) {
                let Outcome::Ok {
                    reply: Reply::Data { value, stat },
                    ..
                } = outcome
                else {
                    continue;
                };
                if stat.children > 0 {
                    unread.extend(children(&mut self.0, &path).await?);
                }
                znodes.push(Znode { path, value, stat });
            }
        }
        znodes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(Tree {
            znodes,
            between: (began, self.sync().await?),
        })
    }

    pub async fn close(mut self) {
        // If this fails the session expires instead.
        let _ = self.0.call(&wire::Request::CloseSession).await;
    }

    async fn sync(&mut self) -> io::Result<Zxid> {
        match call(&mut self.0, Request::Sync { path: "/".into() }).await? {
            Outcome::Ok { zxid, .. } => Ok(zxid),
            other => Err(io::Error::other(format!("sync gave {other:?}"))),
        }
    }
}

/// Makes the tree large, as it is in production: `znodes` more, of `bytes` each.
pub async fn preload(server: SocketAddrV4, znodes: u32, bytes: u32) -> io::Result<()> {
    let create = |path: String, mode| Request::Create {
        path: path.into(),
        value: 0,
        mode,
    };
    let mut connection = Connection::open_new(server).await?;
    let parent = create(PRELOADED.into(), CreateMode::Persistent);
    call(&mut connection, parent).await?;
    for done in (0..znodes as usize).step_by(WINDOW) {
        let batch = (done..znodes as usize)
            .take(WINDOW)
            .map(|_| create(format!("{PRELOADED}/"), CreateMode::Sequential));
        let outcomes = pipeline(&mut connection, batch, bytes as usize).await?;
        if let Some(refused) = outcomes
            .iter()
            .find(|outcome| !matches!(outcome, Outcome::Ok { .. }))
        {
            return Err(io::Error::other(format!("a create gave {refused:?}")));
        }
    }
    connection
        .call(&wire::Request::CloseSession)
        .await
        .map(drop)
}

pub(crate) async fn children(
    connection: &mut Connection,
    parent: &str,
) -> io::Result<Vec<Box<str>>> {
    let list = Request::Children {
        path: parent.into(),
        watch: false,
    };
    Ok(match call(connection, list).await? {
        Outcome::Ok {
            reply: Reply::Children { names, .. },
            ..
        } => names
            .iter()
            .map(|name| format!("{parent}/{name}").into())
            .collect(),
        _ => Vec::new(),
    })
}

async fn call(connection: &mut Connection, request: Request) -> io::Result<Outcome> {
    Ok(pipeline(connection, [request], 0).await?.remove(0))
}

/// Fails unless each request succeeds, or finds its znode missing or already there.
async fn pipeline(
    connection: &mut Connection,
    requests: impl IntoIterator<Item = Request>,
    value_size: usize,
) -> io::Result<Vec<Outcome>> {
    let mut sent = Vec::new();
    for request in requests {
        let request = translate::request(&request, value_size);
        sent.push((connection.send(&request).await?, request.opcode()));
    }
    let mut outcomes = Vec::new();
    for (xid, opcode) in sent {
        let (header, body) = connection.receive(xid).await?;
        match translate::outcome(opcode, header, &body) {
            outcome @ (Outcome::Ok { .. }
            | Outcome::Failed {
                error: Failure::NoNode | Failure::NodeExists,
                ..
            }) => {
                outcomes.push(outcome);
            }
            other => return Err(io::Error::other(format!("a request gave {other:?}"))),
        }
    }
    Ok(outcomes)
}
