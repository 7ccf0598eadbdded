//! The writes of a `write` step, and what each must leave in the tree.

use serde::{Deserialize, Serialize};
use zoobreak_faults::WriteKind;
use zoobreak_history::{
    Access, CreateMode, Extension, Failure, Outcome, Reply, Request, Znode, Zxid, paths,
};

use crate::ask::Ask;
use crate::identity::Identity;
use crate::kinds::acl::new_znode;
use crate::{Client, Journal, ROOT, Stopped, Tree};

/// One that its client saw succeed. Nothing touches its znode afterwards.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    pub path: Box<str>,
    /// Of its last transaction.
    pub zxid: Zxid,
    #[serde(default)]
    pub left: Left,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Left {
    /// Only that its transaction created the znode is known.
    #[default]
    Created,
    /// With its ACL, if it is a protected one.
    Znode(Box<Znode>, Option<Access>),
    Nothing,
    /// An ephemeral znode, whose session may expire at any time.
    Perishable,
}

impl Write {
    pub fn is_in(&self, tree: &Tree) -> bool {
        let found = tree.znodes.iter().find(|it| it.path == self.path);
        let acl = tree.acls.iter().find(|it| it.0 == self.path);
        match &self.left {
            Left::Created => found.is_some_and(|it| it.stat.czxid == self.zxid),
            Left::Znode(znode, access) => found == Some(znode) && acl.map(|it| it.1) == *access,
            Left::Nothing => found.is_none(),
            Left::Perishable => true,
        }
    }
}

impl Journal {
    /// Of a znode whose name begins with `label`, and is used once.
    pub fn new_create(&self, label: &str, mode: CreateMode) -> Request {
        let value = self.unique_value();
        let path = format!("{ROOT}/{label}-{value}").into();
        Request::Create { path, value, mode }
    }
}

impl Client {
    /// One that fails, or whose outcome is unknown, is made up for by another.
    pub async fn write(&mut self, kind: WriteKind, label: &str) -> Result<Write, Stopped> {
        if kind == WriteKind::SetAcl {
            self.log_in(Identity::Owner).await;
            self.ensure(paths::PROTECTED).await?;
        }
        loop {
            if let Some(write) = self.try_write(kind, label).await? {
                return Ok(write);
            }
        }
    }

    async fn try_write(&mut self, kind: WriteKind, label: &str) -> Result<Option<Write>, Stopped> {
        let create = match kind {
            WriteKind::CloseSession => return self.close_another_session(label).await,
            WriteKind::KeepSession => {
                (self.journal.new_create(label, CreateMode::Ephemeral)).into()
            }
            WriteKind::SetAcl => new_znode(&format!("{label}-"), self.journal.unique_value()),
            WriteKind::Create | WriteKind::Set | WriteKind::Delete | WriteKind::Multi => self
                .journal
                .new_create(label, CreateMode::Persistent)
                .into(),
        };
        let path: Box<str> = create.request.path().into();
        let set = |value| Request::Set {
            path: path.clone(),
            value,
            version: None,
        };
        let delete = Request::Delete {
            path: path.clone(),
            version: None,
        };
        let value = self.journal.unique_value();
        let asks = match kind {
            WriteKind::Create | WriteKind::CloseSession | WriteKind::KeepSession => vec![create],
            WriteKind::Set => vec![create, set(value).into()],
            WriteKind::Delete => vec![create, delete.into()],
            WriteKind::Multi => vec![Request::Multi([create.request, set(value)].into()).into()],
            WriteKind::SetAcl => vec![create, Ask::about(&path, Extension::SetAcl(value))],
        };
        let mut write = Write {
            path,
            ..Write::default()
        };
        for ask in asks {
            self.connect().await?;
            let request = ask.request.clone();
            match self.ask(ask).await? {
                Outcome::Ok { zxid, reply } => {
                    write.zxid = zxid;
                    let parts = request.parts().iter().zip(reply.parts());
                    parts.for_each(|(request, reply)| write.follow(request, reply));
                }
                Outcome::Failed { .. } => return self.ensure(ROOT).await.map(|()| None),
                Outcome::Unknown { .. } => return Ok(None),
            }
        }
        if kind == WriteKind::KeepSession && self.has_shortened_session() {
            write.left = Left::Perishable;
        }
        Ok(Some(write))
    }

    /// Another client creates an ephemeral znode and closes its session. This one sees the znode gone.
    async fn close_another_session(&mut self, label: &str) -> Result<Option<Write>, Stopped> {
        self.ensure(ROOT).await?;
        let create = self.journal.new_create(label, CreateMode::Ephemeral);
        let (path, mut other): (Box<str>, _) = (create.path().into(), self.beside());
        let created = other.call(create).await?;
        other.close().await;
        let exists = Request::Exists {
            path: path.clone(),
            watch: false,
        };
        Ok(match (created, self.call(exists).await?) {
            (
                Outcome::Ok { .. },
                Outcome::Failed {
                    zxid,
                    error: Failure::NoNode,
                },
            ) => Some(Write {
                path,
                zxid,
                left: Left::Nothing,
            }),
            _ => None,
        })
    }
}

impl Write {
    fn follow(&mut self, request: &Request, reply: &Reply) {
        match (request, reply, &mut self.left) {
            (
                Request::Create { value, .. },
                Reply::Created {
                    stat: Some(stat), ..
                },
                _,
            )
            | (Request::Set { value, .. }, Reply::Stat(stat), _) => {
                let (path, value, stat) = (self.path.clone(), Some(*value), *stat);
                self.zxid = stat.mzxid;
                self.left = Left::Znode(Znode { path, value, stat }.into(), None);
            }
            (Request::Delete { .. }, ..) => self.left = Left::Nothing,
            (_, Reply::Acl(now), Left::Znode(_, access)) => *access = Some(*now),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_history::Stat;

    use super::*;

    #[test]
    fn a_tree_holds_a_write_only_with_its_whole_znode_and_acl() {
        let znode = |value, version| Znode {
            path: "/a".into(),
            value: Some(value),
            stat: Stat {
                version,
                ..Stat::default()
            },
        };
        let acl = |version| Access::Numbered { number: 7, version };
        let holds = |left: &Left, found: Option<Znode>, access: Option<Access>| {
            let (path, left) = ("/a".into(), left.clone());
            Write {
                path,
                left,
                ..Write::default()
            }
            .is_in(&Tree {
                znodes: Vec::from_iter(found),
                acls: Vec::from_iter(access.map(|it| ("/a".into(), it))),
                sessions: None,
                between: Default::default(),
            })
        };
        let set = Left::Znode(znode(2, 1).into(), None);
        assert!(holds(&set, Some(znode(2, 1)), None));
        for other in [None, Some(znode(1, 0)), Some(znode(2, 2))] {
            assert!(!holds(&set, other, None));
        }
        let protected = Left::Znode(znode(1, 0).into(), Some(acl(1)));
        assert!(holds(&protected, Some(znode(1, 0)), Some(acl(1))));
        assert!(!holds(&protected, Some(znode(1, 0)), Some(acl(0))));
        assert!(holds(&Left::Nothing, None, None));
        assert!(!holds(&Left::Nothing, Some(znode(1, 0)), None));
    }
}
