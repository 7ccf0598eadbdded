//! A refused write is ordered like any other, so its reason must have been true at some moment
//! between its call and its reply.

use rustc_hash::FxHashMap;
use zoobreak_history::{Failure, Micros, Request};

use super::findings::Findings;
use super::grouped::PathId;
use super::ledger::{Answer, Ledger, Op};
use super::versions::Versions;

pub(super) fn check<'h>(ledger: &Ledger<'h>, versions: &Versions<'h>, findings: &mut Findings) {
    let judge = Judge::new(ledger, versions);
    for op in ledger.ops.iter().filter(|op| op.call.request.is_write()) {
        let Some(failure) = op.failure() else {
            continue;
        };
        // A multi's reply does not say here which part failed, so none may have had reason.
        let parts = op.call.request.parts().iter();
        let proofs: Option<Vec<_>> = parts
            .map(|part| judge.disprove(op, part, failure))
            .collect();
        if let Some(mut proofs) = proofs {
            proofs.push(op);
            findings.add("wrongly-refused", &proofs, || {
                format!("A write was refused with {failure:?}, which held at no time during it")
            });
        }
    }
}

struct Judge<'a, 'h> {
    ledger: &'a Ledger<'h>,
    versions: &'a Versions<'h>,
    /// When a set of unknown outcome was first sent, by znode and the version that it expects.
    first_unknown: FxHashMap<(PathId, Option<i32>), Micros>,
}

impl<'a, 'h> Judge<'a, 'h> {
    fn new(ledger: &'a Ledger<'h>, versions: &'a Versions<'h>) -> Self {
        let mut first_unknown = FxHashMap::default();
        for &id in versions.keys() {
            for set in ledger.sets.of(id).iter().filter(|set| !set.acknowledged()) {
                if let Request::Set { version, .. } = *set.request {
                    first_unknown.entry((id, version)).or_insert(set.op.invoked);
                }
            }
        }
        Self {
            ledger,
            versions,
            first_unknown,
        }
    }

    /// An operation which shows that `part` cannot have caused the failure.
    fn disprove(&self, op: Op<'h>, part: &Request, failure: Failure) -> Option<Op<'h>> {
        let proof = match (failure, part) {
            (
                Failure::BadVersion,
                Request::Set { version, .. } | Request::Delete { version, .. },
            ) => self.stayed_at(self.ledger.id(part.path())?, (*version)?, op.returned())?,
            (Failure::NoNode, Request::Set { path, .. } | Request::Delete { path, .. }) => {
                self.ledger.creation(path, op.returned())?.outdated_by
            }
            (Failure::NodeExists, Request::Create { path, .. }) => {
                let id = self.ledger.id(path)?;
                let deletes = self.ledger.deletes.of(id);
                let delete = deletes.iter().find(|delete| delete.acknowledged());
                delete.filter(|_| self.ledger.creates.of(id).len() == 1)?.op
            }
            _ => return None,
        };
        (proof.returned() < op.invoked).then_some(proof)
    }

    /// The first sign of a version, if nothing can have replaced it by `time`.
    fn stayed_at(&self, id: PathId, number: i32, time: Micros) -> Option<Op<'h>> {
        if self.ledger.sets.of(id).is_empty() {
            let first = self.ledger.sightings.of(id).first();
            return first
                .filter(|seen| seen.stat.version == number)
                .map(|seen| seen.op);
        }
        let versions = self.versions.get(&id)?;
        let index = versions
            .binary_search_by_key(&number, |known| known.number)
            .ok()?;
        let next = versions
            .get(index + 1)
            .filter(|next| next.number - 1 == number);
        let replaced = match next.filter(|next| next.best.request.is_write()) {
            Some(next) => next.best.op.invoked,
            None => [Some(number), None]
                .iter()
                .filter_map(|&expected| self.first_unknown.get(&(id, expected)).copied())
                .fold(Micros::MAX, Micros::min),
        };
        (time < replaced).then_some(versions[index].reached_by)
    }
}
