//! Work on whole trees, which the history does not record operation by operation.

use std::io;
use std::net::SocketAddrV4;

use zoobreak_formats::client as wire;
use zoobreak_history::{
    Access, CreateMode, Extension, Failure, Outcome, Reply, Request, Sessions, Stat, Znode, Zxid,
    paths,
};

use crate::ask::Ask;
use crate::connection::Connection;
use crate::identity::Identity;
use crate::{Entrance, ROOT};

/// Requests in flight: well below the number at which a server stops reading.
pub(crate) const WINDOW: usize = 200;
/// Beside [`ROOT`], since it is ballast that no check reads.
pub(crate) const PRELOADED: &str = "/zoobreak-preloaded";

pub struct Tree {
    pub znodes: Vec<Znode>,
    /// Of the protected ones.
    pub acls: Vec<(Box<str>, Access)>,
    /// `None` if the server was not asked, or did not list them whole.
    pub sessions: Option<Sessions>,
    /// The server's last zxid when the reading began, and when it ended.
    pub between: (Zxid, Zxid),
}

impl Tree {
    /// Whether all were read at one zxid, so that no transaction passed meanwhile.
    pub fn are_settled(trees: &[Self]) -> bool {
        let first = trees.first().map(|it| (it.between.0, it.between.0));
        trees.iter().all(|it| Some(it.between) == first)
    }
}

pub struct TreeReader(Connection);

impl TreeReader {
    /// Opening a session is a transaction, so the server has then applied all that came before.
    pub async fn open(server: SocketAddrV4, entrance: &Entrance) -> io::Result<Self> {
        Connection::open_new(server, entrance).await.map(Self)
    }

    /// `sessions` is awaited once the server is up to date.
    pub async fn read(
        &mut self,
        sessions: impl Future<Output = Option<Sessions>>,
    ) -> io::Result<Tree> {
        let began = self.sync().await?;
        let sessions = sessions.await;
        let (mut znodes, mut acls) = (Vec::new(), Vec::new());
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
                if &*path == paths::PROTECTED {
                    for (znode, access) in self.read_protected().await? {
                        acls.push((znode.path.clone(), access));
                        znodes.push(znode);
                    }
                } else if stat.children > 0 {
                    unread.extend(children(&mut self.0, &path).await?);
                }
                znodes.push(Znode { path, value, stat });
            }
        }
        znodes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(Tree {
            znodes,
            acls,
            sessions,
            between: (began, self.sync().await?),
        })
    }

    pub async fn close(self) {
        self.0.close().await;
    }

    /// As their owner, with their ACLs.
    async fn read_protected(&mut self) -> io::Result<Vec<(Znode, Access)>> {
        self.0.call(Identity::Owner.login()).await?;
        let mut found = Vec::new();
        for paths in children(&mut self.0, paths::PROTECTED)
            .await?
            .chunks(WINDOW / 2)
        {
            let asks = paths.iter().flat_map(|path| {
                let get = Request::Get {
                    path: path.clone(),
                    watch: false,
                };
                [get.into(), Ask::about(path, Extension::GetAcl)]
            });
            let outcomes = exchange(&mut self.0, asks, 0).await?;
            for (path, outcomes) in paths.iter().zip(outcomes.chunks(2)) {
                let trouble = || io::Error::other(format!("{path} gave {outcomes:?}"));
                found.push(protected_znode(path, outcomes).ok_or_else(trouble)?);
            }
        }
        Ok(found)
    }

    async fn sync(&mut self) -> io::Result<Zxid> {
        match call(&mut self.0, Request::Sync { path: "/".into() }).await? {
            Outcome::Ok { zxid, .. } => Ok(zxid),
            other => Err(io::Error::other(format!("sync gave {other:?}"))),
        }
    }
}

/// From the outcomes of a get and a getACL.
fn protected_znode(path: &str, outcomes: &[Outcome]) -> Option<(Znode, Access)> {
    use Outcome::{Failed, Ok};
    let (value, stat, access) = match outcomes {
        [Ok { reply: data, .. }, Ok { reply: acl, .. }] => match (data, acl) {
            (Reply::Data { value, stat }, Reply::Acl(access)) => (*value, *stat, *access),
            _ => return None,
        },
        [
            Failed {
                error: Failure::Code(_),
                ..
            },
            _,
        ] => (None, Stat::default(), Access::Unreadable),
        _ => return None,
    };
    let path = path.into();
    Some((Znode { path, value, stat }, access))
}

/// Makes the tree large, as it is in production: `znodes` more, of `bytes` each.
pub async fn preload(
    server: SocketAddrV4,
    entrance: &Entrance,
    znodes: u32,
    bytes: u32,
) -> io::Result<()> {
    let create = |path: String, mode| Request::Create {
        path: path.into(),
        value: 0,
        mode,
    };
    let mut connection = Connection::open_new(server, entrance).await?;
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
    connection.call(wire::Request::CloseSession).await.map(drop)
}

/// Passes over a znode that will not go.
pub(crate) async fn remove_tree(connection: &mut Connection, top: &str) -> io::Result<()> {
    let mut paths = vec![Box::<str>::from(top)];
    let mut listed = 0;
    while let Some(path) = paths.get(listed) {
        let found = children(connection, path).await?;
        paths.extend(found);
        listed += 1;
    }
    for path in paths.into_iter().rev() {
        let (path, version) = (path.into(), -1);
        connection
            .call(wire::Request::Delete { path, version })
            .await?;
    }
    Ok(())
}

async fn children(connection: &mut Connection, parent: &str) -> io::Result<Vec<Box<str>>> {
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
            .map(|name| format!("{}/{name}", parent.trim_end_matches('/')).into())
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
    let outcomes = exchange(connection, requests.into_iter().map(Ask::from), value_size).await?;
    let is_trouble = |outcome: &&Outcome| match outcome {
        Outcome::Ok { .. } => false,
        Outcome::Failed { error, .. } => !matches!(error, Failure::NoNode | Failure::NodeExists),
        Outcome::Unknown { .. } => true,
    };
    match outcomes.iter().find(is_trouble) {
        Some(trouble) => Err(io::Error::other(format!("a request gave {trouble:?}"))),
        None => Ok(outcomes),
    }
}

async fn exchange(
    connection: &mut Connection,
    asks: impl Iterator<Item = Ask>,
    value_size: usize,
) -> io::Result<Vec<Outcome>> {
    let mut sent = Vec::new();
    for ask in asks {
        let request = ask.on_wire(value_size);
        let opcode = request.opcode();
        sent.push((connection.send(request).await?, opcode, ask));
    }
    let mut outcomes = Vec::new();
    for (xid, opcode, ask) in sent {
        let (header, body) = connection.receive(xid).await?;
        outcomes.push(connection.outcome(&ask, opcode, header, &body));
    }
    Ok(outcomes)
}
