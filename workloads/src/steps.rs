//! The writes that a scenario's steps make with ACLs and ephemeral znodes.

use zoobreak_history::{CreateMode, Extension, Outcome, Reply, Request, paths};

use crate::ask::Ask;
use crate::identity::Identity;
use crate::kinds::acl::new_znode;
use crate::{Client, ROOT, Stopped};

impl Client {
    /// Creates a protected znode as its owner, and sets or deletes it. If either
    /// does not succeed, it does the same with another.
    pub async fn write_with_acl(&mut self, keep: bool) -> Result<(), Stopped> {
        self.log_in(Identity::Owner).await;
        loop {
            self.ensure(paths::PROTECTED).await?;
            let create = new_znode("", self.journal.unique_value());
            let (path, version) = (create.request.path().into(), None);
            let value = self.journal.unique_value();
            let then = match keep {
                true => Request::Set {
                    path,
                    value,
                    version,
                },
                false => Request::Delete { path, version },
            };
            let outcomes = self.ask_all(vec![create, then.into()]).await?;
            if outcomes.iter().all(|it| matches!(it, Outcome::Ok { .. })) {
                return Ok(());
            }
        }
    }

    /// Gives every protected znode the same new ACL. If that fails on any, it does so with another.
    pub async fn share_acl(&mut self) -> Result<(), Stopped> {
        self.log_in(Identity::Owner).await;
        loop {
            self.ensure(paths::PROTECTED).await?;
            let (path, watch) = (paths::PROTECTED.into(), false);
            let Outcome::Ok {
                reply: Reply::Children { names, .. },
                ..
            } = self.call(Request::Children { path, watch }).await?
            else {
                continue;
            };
            let acl = Extension::SetAcl(self.journal.unique_value());
            let change = |name| Ask::about(&format!("{}/{name}", paths::PROTECTED), acl);
            let outcomes = self.ask_all(names.iter().map(change).collect()).await?;
            if outcomes.iter().all(|it| matches!(it, Outcome::Ok { .. })) {
                return Ok(());
            }
        }
    }

    /// Pads it and its parent to `value_size`.
    pub async fn write_ephemeral(&mut self, value_size: usize) -> Result<(), Stopped> {
        let parent = format!("{ROOT}/ephemeral");
        self.ensure(ROOT).await?;
        let usual = std::mem::replace(&mut self.value_size, value_size);
        loop {
            self.ensure(&parent).await?;
            let value = self.journal.unique_value();
            let (path, mode) = (format!("{parent}/{value}").into(), CreateMode::Ephemeral);
            if let Outcome::Ok { .. } = self.call(Request::Create { path, value, mode }).await? {
                self.value_size = usual;
                return Ok(());
            }
        }
    }
}
