//! `model`: a session that is alone in a subtree gets just the replies and events that its
//! requests call for, on whichever server it is.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use zoobreak_formats::client::ErrorCode;
use zoobreak_history::{Extension, Failure, Outcome, Reply, Stat, WatchKind, paths};

use super::findings::Findings;
use super::ledger::Op;
use super::subtree::{Expected, Subtree};
use super::watches::{Heard, heard};
use crate::observed::Observed;
use crate::verdict::Judgement;

#[derive(Default)]
struct Followed<'h> {
    subtree: Subtree<'h>,
    /// Those that came since the last reply.
    events: Vec<(WatchKind, &'h str)>,
    last_write: Option<Op<'h>>,
    /// What it holds is no longer known.
    is_lost: bool,
}

pub(super) fn subtree_of<'h>(op: Op<'h>) -> Option<&'h str> {
    paths::subtree(op.call.request.parts().first()?.path())
}

pub(crate) fn check(run: &Observed) -> Option<Judgement> {
    let ledger = run.ledger();
    ledger.ops.iter().find_map(subtree_of)?;
    let lifetimes = run.lifetimes();
    let (mut all, mut alive) = (FxHashMap::<&str, Followed>::default(), FxHashMap::default());
    let (mut findings, mut replies) = (Findings::default(), 0);
    for heard in heard(run.history, ledger) {
        match heard {
            Heard::Event { kind, path, .. } if let Some(top) = paths::subtree(path) => {
                all.entry(top).or_default().events.push((kind, path));
            }
            Heard::Reply(op) if let Some(top) = subtree_of(op) => {
                let (followed, session) = (all.entry(top).or_default(), op.call.session);
                let alive = *alive
                    .entry(session)
                    .or_insert_with(|| lifetimes.alive(session));
                // A server answers reads for a moment after it has ended the session.
                let may_have_ended = alive.is_none_or(|it| it.write.invoked < op.invoked);
                followed.is_lost |= may_have_ended && followed.subtree.has_ephemerals();
                replies += usize::from(!followed.is_lost && followed.judge(op, &mut findings));
            }
            _ => {}
        }
    }
    let promise = "were, with their events, what the session's own requests called for";
    Some(findings.conclude((replies, "replies"), promise))
}

impl<'h> Followed<'h> {
    /// Whether it had an answer to judge.
    fn judge(&mut self, op: Op<'h>, findings: &mut Findings) -> bool {
        let got = match op.completion {
            Some((_, Outcome::Ok { reply, .. })) => Ok(without_zxids(reply.clone())),
            Some((_, Outcome::Failed { error, .. })) if is_not_foretold(op, *error) => {
                return false;
            }
            Some((_, Outcome::Failed { error, .. })) => Err(*error),
            // A watch that such a read has set ends with its connection.
            _ => {
                self.is_lost = op.is_write();
                return false;
            }
        };
        let expected = self.subtree.apply(op);
        let [due, came] = [&mut self.subtree.events, &mut self.events].map(std::mem::take);
        let shown = Vec::from_iter(self.last_write.into_iter().chain([op]));
        let (session, node) = (op.call.session, op.call.node);
        self.is_lost = got != expected || due != came;
        if got != expected {
            findings.add("wrong-reply", &shown, || {
                let [got, expected] = [&got, &expected].map(describe);
                format!("Node {node} gave {got}, where session {session:#x}'s own requests call for {expected}")
            });
        } else if due != came {
            findings.add("wrong-events", &shown, || {
                let [due, came] = [due, came].map(|events| describe_events(&events));
                format!("Before its reply node {node} sent {came}, where session {session:#x}'s watches call for {due}")
            });
        }
        if op.is_write() && got.is_ok() {
            self.last_write = Some(op);
        }
        true
    }
}

/// It depends on a server's settings, or on the znodes of other sessions' quotas.
fn is_not_foretold(op: Op<'_>, refusal: Failure) -> bool {
    refusal == Failure::Code(ErrorCode::EPHEMERAL_ON_LOCAL_SESSION.0)
        || matches!(op.extension, Some(Extension::SetQuota { .. }))
}

fn without_zxids(mut reply: Reply) -> Reply {
    match &mut reply {
        Reply::Created {
            stat: Some(stat), ..
        }
        | Reply::Stat(stat)
        | Reply::Data { stat, .. }
        | Reply::Children { stat, .. } => {
            (stat.czxid, stat.mzxid, stat.pzxid) = Default::default();
        }
        Reply::Multi(parts) => *parts = parts.iter().cloned().map(without_zxids).collect(),
        _ => {}
    }
    reply
}

fn describe(answer: &Expected) -> String {
    let of_stat = |stat: &Stat| {
        let Stat {
            version,
            children,
            owner,
            ..
        } = stat;
        format!("version {version}, {children} children and owner {owner:#x}")
    };
    match answer {
        Err(failure) | Ok(Reply::Failed(failure)) => match failure {
            Failure::Code(code) => ErrorCode(*code).to_string(),
            named => format!("{named:?}"),
        },
        Ok(
            Reply::Stat(stat)
            | Reply::Created {
                stat: Some(stat), ..
            },
        ) => of_stat(stat),
        Ok(Reply::Data { value, stat }) => {
            let value = value.map_or("no number".into(), |it| it.to_string());
            format!("{value} with {}", of_stat(stat))
        }
        Ok(Reply::Children { names, stat }) => {
            format!("[{}] with {}", names.join(", "), of_stat(stat))
        }
        Ok(Reply::Names(names)) => format!("[{}]", names.join(", ")),
        Ok(Reply::Count(count)) => count.to_string(),
        Ok(Reply::Multi(parts)) => {
            let parts = parts.iter().map(|part| describe(&Ok(part.clone())));
            format!("[{}]", parts.format("; "))
        }
        Ok(Reply::Created { path, .. }) => path.to_string(),
        Ok(Reply::Done | Reply::Acl(_)) => "success".into(),
    }
}

fn describe_events(events: &[(WatchKind, &str)]) -> String {
    match events {
        [] => "no event".into(),
        _ => (events
            .iter()
            .map(|(kind, path)| format!("{kind:?} for {path}")))
        .join(" and "),
    }
}
