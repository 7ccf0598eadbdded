//! `read-only`: a server in read-only mode takes no write, and shows only what was written.
//!
//! Its tree can be stale, and can hold what it logged and nobody committed. So no other check of
//! data looks at its replies.

use rustc_hash::FxHashMap;
use zoobreak_history::{History, Micros, Reply, Request};

use super::findings::Findings;
use super::ledger::{Answer, Op};
use crate::verdict::Judgement;

pub(crate) fn check(history: &History) -> Option<Judgement> {
    let operations = history.operations();
    let (on_read_only, others): (Vec<Op>, Vec<Op>) =
        (operations.iter()).partition(|op| op.is_on_read_only_server());
    on_read_only.first()?;
    let mut first_sent = FxHashMap::default();
    for op in others.iter().filter(|op| !op.failed()) {
        for part in op.call.request.parts() {
            if let Request::Create { path, value, .. } | Request::Set { path, value, .. } = part {
                first_sent.entry((&**path, *value)).or_insert(op.invoked);
            }
        }
    }
    let mut findings = Findings::default();
    let mut replies = 0;
    for op in on_read_only.iter().filter(|op| op.returned() < Micros::MAX) {
        replies += 1;
        let (node, path) = (op.call.node, op.call.request.path());
        match op.reply() {
            Some(_) if op.is_write() => findings.add("write-accepted", &[op], || {
                format!("Node {node} acknowledged a write in read-only mode")
            }),
            Some(Reply::Data { value, .. }) => {
                let sent = value.and_then(|value| first_sent.get(&(path, value)));
                if sent.is_none_or(|sent| *sent > op.returned()) {
                    findings.add("never-written", &[op], || {
                        format!("Node {node} showed a value of {path} that only a refused write, or none, had")
                    });
                }
            }
            _ => {}
        }
    }
    let promise = "accepted no write, and showed only values that had been written";
    Some(findings.conclude((replies, "replies in read-only mode"), promise))
}
