//! The causes that can be told apart, each with its slug and its meaning.
//!
//! Users keep slugs in their `--accept` files, so a slug never changes. Where one slug covers
//! two courses of events, the rarer has a detail after a slash.

use zoobreak_history::SyncKind;

macro_rules! causes {
    (
        plain { $($plain:ident $slug:literal $meaning:literal,)+ }
        by_sync { $($of_sync:ident $sync_slug:literal $sync_meaning:literal,)+ }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Cause { $($plain,)+ $($of_sync(SyncKind),)+ }

        impl Cause {
            pub(crate) fn all() -> impl Iterator<Item = Self> {
                let kinds = [SyncKind::Diff, SyncKind::Trunc, SyncKind::Snap].into_iter();
                let of_syncs = kinds.flat_map(|kind| [$(Self::$of_sync(kind)),+]);
                [$(Self::$plain),+].into_iter().chain(of_syncs)
            }

            fn name(self) -> String {
                match self {
                    $(Self::$plain => $slug.into(),)+
                    $(Self::$of_sync(kind) => naming($sync_slug, kind).to_lowercase(),)+
                }
            }

            pub(crate) fn meaning(self) -> String {
                match self {
                    $(Self::$plain => $meaning.into(),)+
                    $(Self::$of_sync(kind) => naming($sync_meaning, kind),)+
                }
            }
        }
    };
}

impl Cause {
    pub(crate) fn slug(self) -> String {
        self.name().split('/').next().unwrap_or_default().into()
    }

    pub(crate) fn detail(self) -> Option<String> {
        self.name().split_once('/').map(|(_, detail)| detail.into())
    }
}

fn naming(text: &str, kind: SyncKind) -> String {
    text.replace("SYNC", &kind.to_string())
}

causes! {
    plain {
        LeaderLostWithWritesQueued "leader-lost-with-writes-queued" "A follower lost its leader while writes were queued for its log, and rejoined with a zxid that did not match its log.",
        DiskErrorWithWritesQueued "disk-error-with-writes-queued" "A file call of a node failed while writes were queued for its log, and it went on with a zxid that did not match its log.",
        DiskErrorBeforeSync "disk-error-before-sync" "A file call of a node failed, and the node did not store what it was sent in a later synchronisation.",
        DiskErrorDuringSync "disk-error-during-sync" "A file call of a learner failed while it stored a synchronisation, and it rejoined as if it had stored all of it.",
        DiskErrorAtLogHeader "disk-error-at-log-header" "A file call of a node failed while its newest log had no header yet, and it rejoined without a restart. Its files hold nothing of what it acknowledged from then on.",
        LogEndsAtDiskError "log-ends-at-disk-error" "A file call of a node failed, and it rejoined without a restart. Its log holds nothing of what it acknowledged from then on.",
        EpochRaisedAtStart "epoch-raised-at-start" "A learner stopped during a synchronisation, started with the new epoch but without its history, and so outranked nodes that had more.",
        AcknowledgedBeforeStored "acknowledged-before-stored" "A follower acknowledged a proposal that its files did not hold after it stopped.",
        UnsyncedAtRestart "acknowledged-before-stored/after-restart" "A node restarted from a log that it had never synced, and a power loss then took acknowledged transactions from that log.",
        PurgedBehindBrokenSnapshot "stored-and-not-loaded/purged" "A node's oldest logs went away, though only a snapshot that is not whole came after them.",
        StoredAndNotLoaded "stored-and-not-loaded" "A node stopped with committed transactions in its files, and started without them.",
        SnapshotOverwritten "stored-and-not-loaded/overwritten" "A node stopped while it wrote over the only snapshot that held committed transactions, and started without them.",
        LeaderIgnoresOwnSnapshot "leader-ignores-own-snapshot" "A leader that held committed transactions from a snapshot synchronised a learner as if they did not exist.",
        LeaderIgnoresOwnDiff "leader-ignores-own-diff" "A leader, or an observer's master, that had received committed transactions in a DIFF synchronised a learner as if they did not exist.",
        MasterSkipsAfterSync "master-skips-after-sync" "An observer's master left out the first transactions that committed after it had synchronised the observer.",
        WinnerBehindItsVoter "winner-behind-its-voter" "A node became leader with the support of one whose epoch and zxid were ahead of its own.",
        CommittedOnMinority "committed-on-minority" "A transaction was committed though no quorum had it, and a node without it was elected.",
        PromiseBroken "accepted-epoch-lost" "A node accepted an epoch, and later helped a lower one to commit. A node of the higher epoch then outranked those that had these commits.",
        PromiseLostWithPower "accepted-epoch-lost/power-loss" "A node accepted an epoch, a power loss undid that, and it helped a lower epoch to commit. A node of the higher epoch then outranked those that had these commits.",
        CurrentEpochLost "current-epoch-lost" "A power loss undid a node's new currentEpoch, so a node of an older epoch won. It sent a learner a TRUNC to a zxid that the learner never had.",
        DiffOverUncommittedTail "diff-over-uncommitted-tail" "A learner whose history ended in a transaction that the leader lacked was sent a DIFF, which removes nothing.",
        LogDamaged "log-damaged" "The node stopped with a log that cannot be read to its end.",
        LogWithoutHeader "log-without-header" "The node stopped after it had created a log file, and before it had written the header.",
        EarlierLogWithoutHeader "log-without-header/earlier" "The node stopped with a log file that has no header, and with a later one.",
        LogHeaderZeroed "log-without-header/zeroed" "The node stopped with a log file that has zeros in place of its header.",
        EmptyEpochFile "empty-epoch-file" "The node stopped after it had created an epoch file that it needs, and before it had written the number.",
        NoWholeSnapshot "no-whole-snapshot" "The node stopped without one snapshot that is whole.",
        SnapshotAheadOfEpoch "snapshot-ahead-of-epoch" "The node stopped with a snapshot from a later epoch than its currentEpoch.",
        LogAheadOfEpoch "log-ahead-of-epoch" "The node stopped with a log that reaches into a later epoch than its currentEpoch.",
        AcceptedBehindCurrent "accepted-behind-current" "The node stopped with an acceptedEpoch below its currentEpoch.",
        LedWithoutAccepting "accepted-behind-current/leader" "A file call of a leader-elect failed, and it led an epoch that it had not stored as its acceptedEpoch.",
        EpochErrorUnnoticed "accepted-behind-current/unnoticed" "A file call of a learner failed while it stored its acceptedEpoch, and it answered the leader as if none had.",
        AcceptedEpochMissing "accepted-behind-current/missing" "The node stopped without an acceptedEpoch file, and at its start assumed an epoch below its currentEpoch.",
        AcceptedAheadOfLeader "accepted-ahead-of-leader" "The node has accepted a later epoch than its leader's, and refuses that leader.",
        TruncWithoutLog "trunc-without-log" "The node is sent a TRUNC, has no log to truncate, and never acknowledges it.",
        TruncToUnloggedZxid "trunc-left-log/unlogged-zxid" "A TRUNC named a zxid that the learner had only in a snapshot, and left the uncommitted transaction after it in the log.",
        TruncOverEmptyLog "trunc-over-empty-log" "The node is sent a TRUNC, has a log file without a transaction, and never acknowledges it.",
        StaysInElection "stays-in-election" "The other nodes have a leader, and the node never connects to it.",
        ReconfigWaitsForVoter "reconfig-waits-for-voter" "A reconfig was proposed and never committed, so no later write can. A node whose acknowledgement it lacks stays in the election.",
        EpochPromisedTwice "epoch-promised-twice" "A node supported two leaders in one epoch.",
        DisjointQuorums "disjoint-quorums" "Two leaders established one epoch, and no node supported both.",
        InApplication "in-application" "Your application did not keep its promise. Unless ZooKeeper failed a check too, look for the bug in the application.",
        MissedObjective "missed-objective" "The deployment missed one of your objectives, which is no bug of ZooKeeper.",
        Unknown "unknown" "No rule explains this violation.",
    }
    by_sync {
        CutBeforeNewLeader "SYNC-cut-before-newleader" "A SYNC was cut short before the learner had handled NEWLEADER, and the learner rejoined with a zxid that did not match its files.",
        CutAfterNewLeader "SYNC-cut-after-newleader" "A SYNC was cut short between NEWLEADER and UPTODATE, and the learner rejoined with a zxid that did not match its files.",
        NotStored "SYNC-not-stored" "A learner finished a SYNC and logged later transactions, but its files lack what the SYNC brought.",
        EpochBefore "epoch-before-SYNC" "A learner stored the new currentEpoch without the SYNC that goes with it, and so outranked nodes that had more history.",
        CrashDuring "crash-during-SYNC" "A learner stopped during a SYNC, which had taken committed transactions from its files and not yet put them back.",
        LeftSnapshot "SYNC-left-snapshot" "A SYNC was to remove an uncommitted transaction, and left a snapshot that holds it.",
        LeftLog "SYNC-left-log" "A SYNC was to remove an uncommitted transaction, and left it in the log.",
        NeverAcknowledges "never-acknowledges-SYNC" "The node is sent a SYNC again and again, and never acknowledges it.",
    }
}
