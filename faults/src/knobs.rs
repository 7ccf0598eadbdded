//! The settings that a search may draw. A new entry is drawn without an edit to the search.

use crate::DiskKind;

/// Keys that are set together, each to the same value.
pub struct Knob {
    pub keys: &'static [&'static str],
    /// They are taken in turn.
    pub values: &'static [&'static str],
    /// Of all runs.
    pub chance: f64,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// What every ensemble does now and then happens all the time. The built-in node has it too.
    Pace,
    /// The same, on Apache ZooKeeper only.
    ApachePace,
    /// ZooKeeper runs other code, which says nothing about a deployment without it.
    Feature,
}

const fn knob(
    keys: &'static [&'static str],
    values: &'static [&'static str],
    chance: f64,
    effect: Effect,
) -> Knob {
    Knob {
        keys,
        values,
        chance,
        effect,
    }
}

/// None is meant to give up a promise of ZooKeeper's. `commitLogCount` is not here, since it cannot be lowered.
pub const KNOBS: &[Knob] = {
    use Effect::*;
    const LOCAL_SESSIONS: &[&str] = &["localSessionsEnabled", "localSessionsUpgradingEnabled"];
    const CLOSING: &[&str] = &["leader.closeSocketAsync", "learner.closeSocketAsync"];
    const BATCHES: &[&str] = &[
        "commitProcessor.maxReadBatchSize",
        "commitProcessor.maxCommitBatchSize",
    ];
    &[
        knob(&["snapCount"], &["20", "200", "50"], 0.8, Pace),
        knob(&["in-flight"], &["2"], 0.2, Pace),
        // Even the first snapshots then take several writes, so the tree can change in between.
        knob(&["data"], &["12000"], 0.5, Feature),
        // The next two count a log's padding too. With a limit below that, each write is over it.
        knob(&["preAllocSize"], &["16"], 1.0, ApachePace),
        knob(&["txnLogSizeLimitInKb"], &["24", "8"], 0.15, ApachePace),
        knob(&["snapSizeLimitInKb"], &["96"], 0.1, ApachePace),
        knob(&["maxBatchSize"], &["2"], 0.1, ApachePace),
        knob(&["snapshotSizeFactor"], &["1", "1", "-1"], 0.4, ApachePace),
        knob(&["globalOutstandingLimit"], &["8"], 0.1, ApachePace),
        // A server purges when it starts.
        knob(&["autopurge.purgeInterval"], &["1"], 0.35, Feature),
        knob(LOCAL_SESSIONS, &["true"], 0.25, Feature),
        knob(&["snapshot.compression.method"], &["gz"], 0.1, Feature),
        knob(&["flushDelay"], &["5"], 0.1, Feature),
        knob(&["commitProcessor.numWorkerThreads"], &["0"], 0.1, Feature),
        knob(BATCHES, &["2"], 0.1, Feature),
        knob(&["learner.asyncSending"], &["true"], 0.1, Feature),
        knob(&["enableEagerACLCheck"], &["true"], 0.05, Feature),
        knob(&[DiskKind::SETTING], &["./datalog"], 0.25, Feature),
        knob(&["observerMasterPort"], &["2191"], 0.3, Feature),
        knob(CLOSING, &["true"], 0.1, Feature),
        knob(&["leader.maxTimeToWaitForEpoch"], &["300"], 0.15, Feature),
        knob(&["digest.enabled"], &["false"], 0.1, Feature),
    ]
};
