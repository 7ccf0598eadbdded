//! Each server starts from the other's files.

use std::collections::BTreeMap;

use itertools::Itertools;
use zoobreak_formats::client::{Request, Response};
use zoobreak_formats::data_folder::DataFolder;

use super::loopback::{Ensemble, Server, wait_for};
use super::session::{Session, create};

/// Every znode's data and stat, but for the config znode's, which each server makes up itself.
fn read_tree(ensemble: &Ensemble, id: usize) -> BTreeMap<String, Response> {
    let mut session = Session::open(ensemble.address(id)).unwrap();
    let mut tree = BTreeMap::new();
    let mut unread = vec!["/".to_owned()];
    while let Some(path) = unread.pop() {
        let Ok(Response::Children(children)) = session.call(&Request::GetChildren {
            path: path.clone(),
            watch: false,
        }) else {
            panic!("{path} has gone");
        };
        unread.extend(
            children
                .iter()
                .map(|child| format!("{}/{child}", path.trim_end_matches('/'))),
        );
        tree.insert(
            path.clone(),
            session
                .call(&Request::GetData { path, watch: false })
                .unwrap(),
        );
    }
    tree.remove("/zookeeper/config").unwrap();
    tree
}

fn data_folder(ensemble: &Ensemble, id: usize) -> DataFolder<'static> {
    DataFolder::at(&ensemble.folder(id).join("data/version-2")).unwrap()
}

fn last_logged(ensemble: &Ensemble, id: usize) -> Option<i64> {
    let folder = data_folder(ensemble, id);
    let records = folder.records(folder.logs.last()?).unwrap();
    Some(records.last()?.ok()?.header.zxid)
}

fn write_under(ensemble: &Ensemble, parent: &str) {
    let mut session = Session::open(ensemble.address(1)).unwrap();
    session.call(&create(parent, 0)).unwrap();
    for round in 0..25 {
        let (child, gone) = (format!("{parent}/child-"), format!("{parent}/gone"));
        session
            .call(&create(&child, round % 4))
            .unwrap_or(Response::Empty);
        session
            .call(&Request::Multi(vec![
                create(&gone, 0),
                Request::Delete {
                    path: gone,
                    version: round % 2,
                },
            ]))
            .unwrap();
        session
            .call(&Request::SetData {
                path: parent.into(),
                data: None,
                version: round,
            })
            .unwrap();
    }
}

#[test]
#[ignore = "needs ZooKeeper"]
fn java_starts_from_the_nodes_folder_and_the_node_from_javas() {
    let mut ensemble = Ensemble::serving(3, Server::Builtin, "snapCount=40\npreAllocSize=16");
    for (parent, successor) in [("/builtin", Server::JAVA), ("/java", Server::Builtin)] {
        let snapshots = |ensemble: &Ensemble| data_folder(ensemble, 1).snapshots.len();
        let snapshots_before = snapshots(&ensemble);
        write_under(&ensemble, parent);
        let written = read_tree(&ensemble, 1);
        assert!(snapshots(&ensemble) > snapshots_before && written.len() > 15);
        // A kill of a follower that is just beginning a log would meet ZOOKEEPER-2332.
        wait_for("every node to have logged it all", || {
            let ends = (1..=3).map(|id| last_logged(&ensemble, id));
            ends.collect::<Option<Vec<_>>>()?
                .iter()
                .all_equal()
                .then_some(())
        });
        ensemble.serve_with(successor);
        for id in 1..=3 {
            assert_eq!(
                read_tree(&ensemble, id),
                written,
                "{successor:?} as node {id}"
            );
        }
    }
}
