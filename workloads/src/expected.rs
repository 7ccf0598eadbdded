//! Holding a server's whole tree to one that was read from files. No value is kept.

use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use zoobreak_formats::Jute;
use zoobreak_formats::client::{Acl, ErrorCode, ReplyHeader, Request, Stat};
use zoobreak_formats::jute::Data;
use zoobreak_formats::replica::{Life, Mark, PathId, Paths, Tree};

use crate::quota::QUOTAS;
use crate::tree::{PRELOADED, WINDOW};
use crate::{Admin, ROOT};

const EXAMPLES: usize = 5;

pub struct Expected {
    paths: Paths,
    tree: Tree,
    /// By path, how many children there may be: the perishable ones need not last.
    children: Vec<RangeInclusive<i32>>,
}

#[derive(Default)]
pub struct Comparison {
    pub compared: usize,
    pub differing: usize,
    pub examples: Vec<String>,
}

impl Comparison {
    fn add(&mut self, path: &str, how: &str) {
        self.differing += 1;
        self.examples
            .extend((self.examples.len() < EXAMPLES).then(|| format!("{path} {how}")));
    }
}

impl Expected {
    pub fn new(paths: Paths, tree: Tree) -> Self {
        let mut children = vec![0..=0; paths.count()];
        for (id, mark) in tree.znodes() {
            if let Some(range) = paths.parent(id).map(|parent| &mut children[parent]) {
                *range = range.start() + i32::from(mark.life == Life::Persistent)..=range.end() + 1;
            }
        }
        Self {
            paths,
            tree,
            children,
        }
    }

    /// Once the run `has_written`, all under [`ROOT`] is its own, and it may have added to [`PRELOADED`].
    pub async fn compare(
        &self,
        Admin(mut connection): Admin,
        has_written: bool,
    ) -> io::Result<Comparison> {
        let is_own = |path: &str| Path::new(path.trim_start_matches(QUOTAS)).starts_with(ROOT);
        let is_given = |path: &str| !(has_written && is_own(path));
        let is_added_to = |path: &str| has_written && path == PRELOADED;
        let mut znodes = self
            .tree
            .znodes()
            .filter(|&(id, _)| is_given(self.paths.name(id)))
            .peekable();
        let mut found = Comparison::default();
        while znodes.peek().is_some() {
            let mut sent = Vec::new();
            for (id, mark) in znodes.by_ref().take(WINDOW / 2) {
                let path = || self.paths.name(id).to_owned();
                let data = connection
                    .send(Request::GetData {
                        path: path(),
                        watch: false,
                    })
                    .await?;
                sent.push((
                    id,
                    mark,
                    data,
                    connection.send(Request::GetAcl { path: path() }).await?,
                ));
            }
            for (id, mark, data, acl) in sent {
                let data = answer(connection.receive(data).await?)?;
                let acl = answer(connection.receive(acl).await?)?;
                found.compared += usize::from(mark.czxid > 0);
                if let Some(how) =
                    self.difference(id, mark, data.zip(acl), is_added_to(self.paths.name(id)))
                {
                    found.add(self.paths.name(id), how);
                }
            }
        }
        let list = Request::GetChildren {
            path: "/".into(),
            watch: false,
        };
        for name in answer::<Vec<String>>(connection.call(list).await?)?.unwrap_or_default() {
            let path = format!("/{name}");
            if is_given(&path)
                && !is_added_to(&path)
                && self
                    .paths
                    .find(&path)
                    .and_then(|id| self.tree.get(id))
                    .is_none()
            {
                found.add(&path, "should not be there");
            }
        }
        connection.close().await;
        Ok(found)
    }

    fn difference(
        &self,
        id: PathId,
        mark: &Mark,
        read: Option<((Data, Stat), Vec<Acl>)>,
        is_added_to: bool,
    ) -> Option<&'static str> {
        let Some(((data, stat), acl)) = read else {
            return (mark.life == Life::Persistent).then_some("is missing");
        };
        // The root's children are compared by name, and ZooKeeper makes some of its own.
        let is_counted =
            mark.czxid > 0 && !is_added_to && !self.paths.name(id).starts_with("/zookeeper/");
        if !mark.matches(&data, &acl, &stat) {
            Some("has another value, version or ACL")
        } else {
            (is_counted && !self.children[id].contains(&stat.num_children))
                .then_some("has other children")
        }
    }
}

/// `None` if there is no such znode.
fn answer<T: Jute>((header, body): (ReplyHeader, Vec<u8>)) -> io::Result<Option<T>> {
    match header.error() {
        None => T::from_bytes(&body).map(Some).map_err(io::Error::other),
        Some(ErrorCode::NO_NODE) => Ok(None),
        Some(error) => Err(io::Error::other(error)),
    }
}
