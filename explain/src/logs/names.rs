//! Numbers for the nodes whose lines do not say who wrote them.

use std::collections::BTreeSet;

use itertools::Itertools;
use zoobreak_history::NodeId;

use crate::logs::LogError;
use crate::logs::survey::{Log, MAX_NODES};

fn taken(logs: &[Log]) -> BTreeSet<NodeId> {
    logs.iter().flat_map(|log| log.nodes.clone()).collect()
}

/// Of several containers or hosts in one file, one may fail before it has read its id.
pub(crate) fn name_the_sources(logs: &mut [Log]) -> Result<(), LogError> {
    let taken = taken(logs);
    let mut free = (1..).filter(|id| !taken.contains(id));
    for log in logs
        .iter_mut()
        .filter(|log| !log.is_assigned && log.sources.len() > 1)
    {
        let nameless = log
            .sources
            .iter()
            .filter(|source| !log.ids.contains_key(*source));
        for (source, id) in nameless.cloned().zip(&mut free).collect_vec() {
            log.nodes.insert(id);
            log.unnamed_sources
                .push((crate::logs::entry::quotable(&source), id));
            log.ids.insert(source, id);
        }
        if log.nodes.len() > MAX_NODES {
            return Err(LogError::TooManyNodes(log.path.clone()));
        }
    }
    Ok(())
}

/// A rotated file in which no line names the node belongs with the files that share its stem.
pub(crate) fn name_the_files(logs: &mut [Log]) {
    let stem = |log: &Log| {
        log.path
            .with_file_name(log.path.file_prefix().unwrap_or_default())
    };
    let named = logs
        .iter()
        .flat_map(|log| log.nodes.iter().map(|id| (stem(log), *id)));
    let mut by_stem = named.into_grouping_map().collect::<BTreeSet<NodeId>>();
    by_stem.retain(|_, ids| ids.len() == 1);
    let taken = taken(logs);
    let mut free = (1..).filter(|id| !taken.contains(id));
    for log in logs.iter_mut().filter(|log| log.nodes.is_empty()) {
        let ids = by_stem
            .entry(stem(log))
            .or_insert_with(|| free.next().into_iter().collect());
        log.nodes = ids.clone();
        log.is_assigned = true;
        log.is_unnamed = ids.is_disjoint(&taken);
    }
}
