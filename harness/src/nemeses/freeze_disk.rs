//! `freeze-disk`: every file call hangs, from now or from just after a given one. A kill then leaves
//! the files exactly as they were at that point.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, RwLock};

use zoobreak_faults::{Call, FileKind, Moment};

use super::*;
use crate::cluster::stacks::Wanted;
use crate::cluster::traps::classify;

pub(super) struct FreezeDisk {
    pub after: Option<(FileKind, Call)>,
    pub nth: u32,
}

struct Frost {
    /// How many more of the given calls each node may make.
    allowed: Mutex<BTreeMap<NodeId, u32>>,
    thawed: Condvar,
    /// Read while a node's stack is taken, which a kill would cut short.
    stack_taken: RwLock<()>,
}

impl Frost {
    fn frozen(&self) -> Vec<NodeId> {
        let allowed = self.allowed.lock().unwrap();
        let frozen = allowed.iter().filter(|(_, calls)| **calls == 0);
        frozen.map(|(id, _)| *id).collect()
    }
}

impl Nemesis for FreezeDisk {
    async fn strike(&self, cluster: &Cluster, at: &Victims) -> Result<Struck> {
        let (after, count) = (self.after, at.nodes.len());
        let calls = after.map_or(0, |_| self.nth);
        let frost = Arc::new(Frost {
            allowed: Mutex::new(at.nodes.iter().map(|&id| (id, calls)).collect()),
            thawed: Condvar::new(),
            stack_taken: RwLock::default(),
        });
        let hooks = Vec::from_iter(at.nodes.iter().map(|&id| {
            let (frost, stacks) = (
                frost.clone(),
                cluster.ensemble.node(id).machine.stacks.clone(),
            );
            effects::on_file_calls(cluster, &[id], move |event| {
                let mut allowed = frost.allowed.lock().unwrap();
                match classify(event) {
                    Some((_, _, Moment::Before)) => drop(
                        frost
                            .thawed
                            .wait_while(allowed, |it| it.get(&id) == Some(&0)),
                    ),
                    Some((file, call, Moment::After)) if after == Some((file, call)) => {
                        let is_last = allowed.get(&id) == Some(&1);
                        allowed
                            .entry(id)
                            .and_modify(|calls| *calls = calls.saturating_sub(1));
                        if is_last {
                            let _taking = frost.stack_taken.read().unwrap();
                            drop(allowed);
                            let name = event.path.file_name().unwrap_or_default().display();
                            let occasion = format!("the crash point after its {call} of {name}");
                            stacks.record(Wanted::InFileCall, occasion);
                        }
                    }
                    _ => {}
                }
                Ok(())
            })
        }));
        let seen = frost.clone();
        let heal = async move |_: &Cluster| {
            let frozen = frost.frozen().into_iter();
            frost.allowed.lock().unwrap().clear();
            frost.thawed.notify_all();
            drop(hooks);
            let findings = frozen.map(|id| format!("node {id}'s disk froze"));
            Ok(Evidence::of(findings, "the call was never made"))
        };
        let sign = Sign::Frozen(Box::new(move || {
            seen.frozen().len() == count && seen.stack_taken.try_write().is_ok()
        }));
        Ok(Struck::until(Evidence::Elsewhere, heal).shown_by(sign))
    }
}
