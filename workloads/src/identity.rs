//! The digest identities and the ACLs that workloads use.

use zoobreak_formats::client::{Acl, Request};
use zoobreak_history::Access;

/// The user, and the SHA-1 of the owner's secret in Base64.
const OWNER_ID: &str = "owner:s9OIPytwrZ92nTRq4vwHDlPqHR8=";
const SCHEME: &str = "digest";
const ALL_RIGHTS: i32 = 31;
const READ: i32 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Identity {
    Owner,
    Stranger,
}

impl Identity {
    pub(crate) fn login(self) -> Request {
        digest_login(match self {
            Self::Owner => "owner:owner",
            Self::Stranger => "stranger:stranger",
        })
    }
}

/// `secret` is `user:password`.
pub(crate) fn digest_login(secret: &str) -> Request {
    Request::Auth {
        unused: 0,
        scheme: SCHEME.into(),
        secret: secret.into(),
    }
}

/// Each number makes an entry of its own in a server's table of ACLs.
pub(crate) fn numbered_acl(number: i64) -> Vec<Acl> {
    let guest = format!("{number}:guest");
    let entry = |(perms, id)| Acl {
        perms,
        scheme: SCHEME.into(),
        id,
    };
    [(ALL_RIGHTS, OWNER_ID.into()), (READ, guest)]
        .map(entry)
        .into()
}

/// Any number gives one.
pub(crate) fn invalid_acl(number: u8) -> Vec<Acl> {
    const LISTS: [&[(&str, &str)]; 5] = [
        &[],
        &[("world", "someone")],
        &[("no-such-scheme", "anyone")],
        &[(SCHEME, "no-secret")],
        &[
            ("world", "anyone"),
            ("world", "anyone"),
            ("ip", "no-address"),
        ],
    ];
    let entry = |&(scheme, id): &(&str, &str)| Acl {
        perms: ALL_RIGHTS,
        scheme: scheme.into(),
        id: id.into(),
    };
    LISTS[usize::from(number) % LISTS.len()]
        .iter()
        .map(entry)
        .collect()
}

pub(crate) fn access(acl: &[Acl], version: i32) -> Access {
    let number = || acl.last()?.id.split(':').next()?.parse().ok();
    match number() {
        Some(number) if acl == numbered_acl(number) => Access::Numbered { number, version },
        _ => Access::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_acl_has_a_number_only_if_every_entry_is_as_it_was_set() {
        let (number, version) = (7, 2);
        let mut acl = numbered_acl(number);
        assert_eq!(access(&acl, version), Access::Numbered { number, version });
        acl[1].perms = ALL_RIGHTS;
        for other in [acl, Acl::open(), Vec::new()] {
            assert_eq!(access(&other, version), Access::Other);
        }
    }
}
