//! The table of checks. A new one is its own file and an entry here.

use crate::contract::invariants::{constant_total, counter, fencing, queue, unique_ids};
use crate::contract::{
    acls, ephemerals, expiring, freshness, model, persistent_watches, read_only, request_order,
    session_order, watches, writes,
};
use crate::objectives;
use crate::observed::Observed;
use crate::replication::{
    agreement, evidence, given_data, leaders, lost_writes, recovery, truncation,
};
use crate::verdict::Judgement;

pub struct Checker {
    pub name: &'static str,
    /// What it holds a run to.
    pub promise: &'static str,
    /// Of its witnesses. Empty where the user's objectives or application name them.
    pub kinds: &'static [&'static str],
    pub(crate) finds: Finds,
    /// `None` if it is not applicable: nothing in the run bears on it.
    pub(crate) judge: fn(&Observed) -> Option<Judgement>,
}

/// What a check's violation says about a run, which decides the run's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finds {
    /// What the other checks find in the same run follows from it.
    Cause,
    /// The harm that users fear most, which a finding shows wherever it can.
    LostWrites,
    NoRecovery,
    Symptom,
    /// The user's deployment or application falls short, which is no bug of ZooKeeper.
    Miss,
}

impl Finds {
    /// By a check's name, as results store it.
    pub fn of(check: &str) -> Self {
        Checker::named(check).map_or(Self::Symptom, |checker| checker.finds)
    }
}

impl Checker {
    pub fn can_report(&self, kind: &str) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        CHECKERS.iter().find(|checker| checker.name == name)
    }
}

/// In the order of the results. `evidence` stays last: it says whether the others can be trusted.
pub const CHECKERS: &[Checker] = &[
    Checker {
        name: "one-leader-per-epoch",
        kinds: &["two-leaders", "zxid-reused", "no-quorum"],
        promise: "an epoch has one leader with a quorum behind it, and no zxid is committed twice",
        finds: Finds::Cause,
        judge: |run| run.info.control().taps_network.then(|| leaders::check(run)),
    },
    Checker {
        name: "no-committed-truncation",
        kinds: &["hole-in-log", "lost-tail", "removed-by-sync"],
        promise: "no TRUNC, SNAP or restart removes a committed transaction from a node",
        finds: Finds::Cause,
        judge: truncation::check,
    },
    Checker {
        name: "no-lost-writes",
        kinds: &["gone-everywhere", "gone-from-some", "rolled-back"],
        promise: "every write that was acknowledged or read is still there",
        finds: Finds::LostWrites,
        judge: |run| Some(lost_writes::check(run)),
    },
    Checker {
        name: "replicas-agree",
        kinds: &[
            "diverged",
            "phantom-write",
            "refused-write",
            "stale-pzxid",
            "other-sessions",
            "phantom-session",
        ],
        promise: "settled replicas hold the same tree and sessions, of committed transactions only",
        finds: Finds::Symptom,
        judge: |run| Some(agreement::check(run)),
    },
    Checker {
        name: "recovers",
        kinds: &["does-not-start", "does-not-rejoin"],
        promise: "after the last heal every node starts, rejoins and commits in time",
        finds: Finds::NoRecovery,
        judge: |run| Some(recovery::check(run.info, run.history)),
    },
    Checker {
        name: "linearizable-writes",
        kinds: &[
            "against-real-time",
            "created-twice",
            "same-zxid",
            "written-after-delete",
            "condition-ignored",
            "never-written",
            "seen-before-sent",
            "version-forked",
            "version-skipped",
            "version-went-back",
            "wrongly-refused",
        ],
        promise: "one order of the writes agrees with their results and with real time",
        finds: Finds::Symptom,
        judge: |run| writes::check(run.ledger()),
    },
    Checker {
        name: "linearizable-reads",
        kinds: &["stale-read"],
        promise: "no read is stale (with --strict-reads only)",
        finds: Finds::Symptom,
        judge: |run| (run.info.strict_reads).then(|| freshness::check(run.ledger())),
    },
    Checker {
        name: "session-order",
        kinds: &["missed-own-write", "went-back"],
        promise: "no session sees time go back, or misses its own write",
        finds: Finds::Symptom,
        judge: |run| session_order::check(run.ledger()),
    },
    Checker {
        name: "ephemerals",
        kinds: &[
            "expired-early",
            "on-local-session",
            "outlived",
            "two-holders",
            "vanished",
            "wrong-owner",
        ],
        promise: "an ephemeral znode lives as long as its session and no longer, so a lock has one holder",
        finds: Finds::Symptom,
        judge: ephemerals::check,
    },
    Checker {
        name: "watches",
        kinds: &["groundless", "late", "lost", "out-of-order", "repeated"],
        promise: "a watch fires once, in order, and before its change can be seen",
        finds: Finds::Symptom,
        judge: |run| watches::check(run.history, run.ledger()),
    },
    Checker {
        name: "counter",
        kinds: &["increment-lost", "miscounted"],
        promise: "every increment counts once",
        finds: Finds::Symptom,
        judge: |run| counter::check(run.ledger()),
    },
    Checker {
        name: "queue",
        kinds: &[
            "dequeued-twice",
            "duplicated",
            "never-enqueued",
            "overtaken",
        ],
        promise: "items leave in order, once each",
        finds: Finds::Symptom,
        judge: |run| queue::check(run.ledger()),
    },
    Checker {
        name: "unique-ids",
        kinds: &["repeated", "went-back"],
        promise: "sequence numbers are unique and rise",
        finds: Finds::Symptom,
        judge: |run| unique_ids::check(run.ledger()),
    },
    Checker {
        name: "constant-total",
        kinds: &["total-changed"],
        promise: "transfers keep the accounts' sum",
        finds: Finds::Symptom,
        judge: |run| constant_total::check(run.history, run.ledger()),
    },
    Checker {
        name: "fencing",
        kinds: &["token-shared", "token-went-back"],
        promise: "writes under the lock come in the order of their tokens",
        finds: Finds::Symptom,
        judge: |run| fencing::check(run.ledger()),
    },
    Checker {
        name: "request-order",
        kinds: &["reply-overtook", "write-overtook"],
        promise: "pipelined requests are answered, and take effect, in order (with --in-flight only)",
        finds: Finds::Symptom,
        judge: |run| {
            (run.info.in_flight() > 1).then(|| request_order::check(run.history, run.ledger()))
        },
    },
    Checker {
        name: "acl",
        kinds: &["change-lost", "diverged", "open", "unreadable", "wrong-acl"],
        promise: "replicas agree on ACLs, and no znode becomes unreadable or open",
        finds: Finds::Symptom,
        judge: |run| acls::check(run.ledger(), run.replicas()),
    },
    Checker {
        name: "lifetimes",
        kinds: &["gone-early", "never-gone"],
        promise: "container and TTL znodes go neither early nor never",
        finds: Finds::Symptom,
        judge: expiring::check,
    },
    Checker {
        name: "persistent-watches",
        kinds: &["groundless", "lost", "out-of-order", "repeated"],
        promise: "while connected, a persistent watch fires once for each change, in order",
        finds: Finds::Symptom,
        judge: |run| persistent_watches::check(run.history, run.ledger()),
    },
    Checker {
        name: "model",
        kinds: &["wrong-events", "wrong-reply"],
        promise: "a session that is alone in a subtree gets just the replies and events that its requests call for",
        finds: Finds::Symptom,
        judge: model::check,
    },
    Checker {
        name: "read-only",
        kinds: &["never-written", "write-accepted"],
        promise: "a server in read-only mode takes no write, and shows only what was written",
        finds: Finds::Symptom,
        judge: |run| read_only::check(run.history),
    },
    Checker {
        name: "given-data",
        kinds: &[given_data::DIFFERS],
        promise: "every node has the whole tree that --start-from gave, by the best history in it",
        finds: Finds::Symptom,
        judge: |run| given_data::check(run.history),
    },
    Checker {
        name: "rollout",
        kinds: &["pings-too-rare"],
        promise: "while timeouts are changed node by node, no idle node loses its leader to them",
        finds: Finds::Miss,
        judge: |run| crate::rollout::check(run.info, run.history),
    },
    Checker {
        name: "application",
        kinds: &[],
        promise: "your application has one holder of a name, reports no violation, stays up and makes progress",
        finds: Finds::Miss,
        judge: crate::application::check,
    },
    Checker {
        name: "objectives",
        kinds: &[],
        promise: "outages, expiries and elections stay within the limits that you require",
        finds: Finds::Miss,
        judge: |run| objectives::check(&objectives::assess(run)),
    },
    Checker {
        name: "evidence",
        kinds: &[],
        promise: "every step was done, and every fault and trap took effect",
        finds: Finds::Symptom,
        judge: |run| Some(evidence::check(run.info, run.history)),
    },
];
