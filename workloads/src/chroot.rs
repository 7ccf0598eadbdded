//! A chroot is the client's own work: it goes before each path sent, and comes off each received.

use zoobreak_formats::client::{Request, SetWatches};
use zoobreak_history::Reply;

pub(crate) fn enter(chroot: &str, request: &mut Request) {
    let prefix = |path: &mut String| *path = within(chroot, path);
    match request {
        Request::Create(create)
        | Request::Create2(create)
        | Request::CreateContainer(create)
        | Request::CreateTtl { create, .. } => prefix(&mut create.path),
        Request::Delete { path, .. }
        | Request::Exists { path, .. }
        | Request::GetData { path, .. }
        | Request::SetData { path, .. }
        | Request::GetChildren { path, .. }
        | Request::GetChildren2 { path, .. }
        | Request::Sync { path }
        | Request::GetAcl { path }
        | Request::SetAcl { path, .. }
        | Request::AddWatch { path, .. }
        | Request::CheckWatches { path, .. }
        | Request::RemoveWatches { path, .. }
        | Request::GetEphemerals { path }
        | Request::GetAllChildrenNumber { path }
        | Request::Check { path, .. } => prefix(path),
        Request::SetWatches(watches) => paths(watches).for_each(prefix),
        Request::SetWatches2 {
            standard,
            persistent,
            recursive,
        } => {
            paths(standard)
                .chain(persistent)
                .chain(recursive)
                .for_each(prefix);
        }
        Request::Multi(parts) | Request::MultiRead(parts) => {
            parts.iter_mut().for_each(|part| enter(chroot, part))
        }
        Request::Ping
        | Request::Auth { .. }
        | Request::Sasl { .. }
        | Request::Reconfig { .. }
        | Request::CreateSession { .. }
        | Request::CloseSession
        | Request::Other { .. } => {}
    }
}

fn paths(watches: &mut SetWatches) -> impl Iterator<Item = &mut String> {
    [&mut watches.data, &mut watches.exist, &mut watches.child]
        .into_iter()
        .flatten()
}

pub(crate) fn leave(chroot: &str, reply: &mut Reply) {
    match reply {
        Reply::Created { path, .. } => *path = without(chroot, path).into(),
        Reply::Names(names) => names
            .iter_mut()
            .for_each(|name| *name = without(chroot, name).into()),
        Reply::Multi(parts) => parts.iter_mut().for_each(|part| leave(chroot, part)),
        _ => {}
    }
}

fn within(chroot: &str, path: &str) -> String {
    match path {
        "/" if !chroot.is_empty() => chroot.into(),
        _ => format!("{chroot}{path}"),
    }
}

pub(crate) fn without<'p>(chroot: &str, path: &'p str) -> &'p str {
    match path.strip_prefix(chroot).unwrap_or(path) {
        "" => "/",
        rest => rest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_goes_into_a_chroot_and_comes_back_as_it_was() {
        for (chroot, path, on_wire) in [
            ("/a", "/", "/a"),
            ("/a", "/a/", "/a/a/"),
            ("", "/", "/"),
            ("", "/b", "/b"),
        ] {
            let sync = |path: &str| Request::Multi(vec![Request::Sync { path: path.into() }]);
            let mut request = sync(path);
            enter(chroot, &mut request);
            assert_eq!(request, sync(on_wire));
            assert_eq!(without(chroot, on_wire), path);
        }
    }
}
