//! Which keys of zoo.cfg ZooKeeper knows, and which of those a run cannot honour.

use zoobreak_faults::OwnKey;
use zoobreak_formats::spelling::closest;

use crate::{Error, sasl};

/// What ZooKeeper 3.5 to 3.9 read, from the file itself or as the system property `zookeeper.KEY`.
const KNOWN: &str = "
    dataLogDir tickTime initLimit syncLimit cnxTimeout electionAlg connectToLearnerMasterLimit
    minSessionTimeout maxSessionTimeout maxClientCnxns maxCnxns localSessionsEnabled
    localSessionsUpgradingEnabled syncEnabled standaloneEnabled autopurge.snapRetainCount
    autopurge.purgeInterval quorum.cnxn.threads.size jvm.pause.monitor jvm.pause.sleep.time.ms
    jvm.pause.warn-threshold.ms jvm.pause.info-threshold.ms 4lw.commands.whitelist
    admin.enableServer audit.enable bitHashCacheSize clientPortListenBacklog clientTcpKeepAlive
    closeSessionTxn.enabled commitLogCount commitProcessor.maxCommitBatchSize
    commitProcessor.maxReadBatchSize commitProcessor.numWorkerThreads
    commitProcessor.shutdownTimeout connection_throttle_decrease_ratio
    connection_throttle_drop_decrease connection_throttle_drop_increase
    connection_throttle_fill_count connection_throttle_fill_time connection_throttle_freeze_time
    connection_throttle_global_session_weight connection_throttle_local_session_weight
    connection_throttle_renew_session_weight connection_throttle_tokens
    connection_throttle_weight_enabled datadir.autocreate db.autocreate digest.enabled
    electionPortBindRetry emulate353TTLNodes enableEagerACLCheck enforceQuota extendedTypesEnabled
    fastleader.maxNotificationInterval fastleader.minNotificationInterval flushDelay
    follower.skipLearnerRequestToNextProcessor forceSnapshotSync forceSync
    forward_learner_requests_to_commit_processor_disabled fsync.warningthresholdms
    globalOutstandingLimit intBufferStartingSizeBytes largeRequestMaxBytes largeRequestThreshold
    leader.ackLoggingFrequency leader.closeSocketAsync leader.maxConcurrentDiffSyncs
    leader.maxConcurrentSnapSyncs leader.maxTimeToWaitForEpoch leaderConnectDelayDuringRetryMs
    leaderServes learner.asyncSending learner.closeSocketAsync maxBatchSize
    maxGetChildrenResponseCacheSize maxInProcessingDeadWatchers maxResponseCacheSize
    maxWriteQueuePollTime messageTracker.BufferSize messageTracker.Enabled
    netty.advancedFlowControl.enabled netty.server.outstandingHandshake.limit
    nio.directBufferBytes nio.numSelectorThreads nio.numWorkerThreads nio.sessionlessCnxnTimeout
    nio.shutdownTimeout observer.election.DelayMs observer.reconnectDelayMs observer.syncEnabled
    observerMasterPort observerMaster.sizeLimit pathStats.delay pathStats.enabled pathStats.initialDelay
    pathStats.maxDepth pathStats.sampleRate pathStats.slotCapacity pathStats.slotDuration
    pathStats.topPathMax preAllocSize quorumCnxnTimeoutMs request_stale_connection_check
    request_stale_latency_check request_throttle_drop_stale request_throttle_max_requests
    request_throttle_stall_time request_throttler.shutdownTimeout
    serializeLastProcessedZxid.enabled serverCnxnFactory skipACL snapCount snapSizeLimitInKb
    snapshot.compression.method snapshot.trust.empty snapshotSizeFactor tcpKeepAlive
    throttled_op_wait_time txnLogSizeLimitInKb watchManagerName watcherCleanIntervalInSeconds
    watcherCleanThreadsNum watcherCleanThreshold leader.maxConcurrentSnapshots
    leader.maxConcurrentSnapshotTimeout jute.maxbuffer.extrasize jmx.log4j.disable jmx.log4j.mbean
    testingonly.initialZxid clientCnxnSocket disableAutoWatchReset request.timeout
    sslQuorum secureClientPort ssl.protocol ssl.enabledProtocols ssl.clientAuth
    ssl.hostnameVerification ssl.quorum.protocol ssl.quorum.enabledProtocols ssl.quorum.clientAuth
    ssl.quorum.hostnameVerification portUnification
    quorum.auth.enableSasl quorum.auth.learnerRequireSasl quorum.auth.serverRequireSasl
    sessionRequireClientSASLAuth allowSaslFailedClients";

/// Keys that begin so are read only as they stand, and ZooKeeper puts `zookeeper.` before a key of zoo.cfg.
const JVM_PROPERTIES: &str = "jute.maxbuffer znode.container. readonlymode.enabled leader.nodelay
    follower.nodelay java. javax. jdk. sun. com.sun. log4j. logback.";

/// Keys that begin so name a host, port, folder or member. A run has its own.
const REPLACED: &str = "dataDir clientPort secureClientPortAddress server. peerType dynamicConfigFile quorumListenOnAllIPs";

/// Why, and how the keys begin.
const UNSUPPORTED: [(&str, &str); 6] = [
    (
        "a run has its own certificate, ciphers and ports for TLS",
        "ssl client.portUnification client.certReload client.secure fips netty.server.earlyDrop",
    ),
    (
        "a run has its own JAAS file and users for SASL",
        "quorum.auth. kerberos. kinit sasl. security. requireClientAuthScheme requireKerberosConfig \
         jaasLoginRenew superUser letAnySaslUserDoX SASLAuthenticationProvider.",
    ),
    (
        "the only login that is tested is SASL's",
        "authProvider. enforce.auth. ensembleAuthName DigestAuthenticationProvider. \
         IPAuthenticationProvider. X509AuthenticationProvider.",
    ),
    (
        "oracles and second addresses are not tested",
        "oraclePath multiAddress.",
    ),
    (
        "zoobreak turns it on when a step needs it",
        "reconfigEnabled",
    ),
    (
        "it could open a port or contact a host",
        "metricsProvider. admin. audit.impl.",
    ),
];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Key {
    Known,
    Replaced,
    Unsupported(&'static str),
    /// ZooKeeper would swallow it.
    Unknown,
}

impl Key {
    pub(super) fn of_line(key: &str, value: &str) -> Self {
        match sasl::is_provider(key, value) {
            true => Self::Known,
            false => Self::of(key),
        }
    }

    fn of(key: &str) -> Self {
        let begins = |prefixes| begins(key, prefixes);
        if KNOWN.split_whitespace().any(|known| known == key) || super::is_about_quorums(key) {
            return Self::Known;
        }
        if begins(REPLACED) {
            return Self::Replaced;
        }
        if let Some((why, _)) = UNSUPPORTED.iter().find(|(_, prefixes)| begins(prefixes)) {
            return Self::Unsupported(why);
        }
        Self::Unknown
    }
}

/// What this line turns on that a run cannot have, and that changes how servers and clients meet.
pub(super) fn untested_feature(key: &str, value: &str) -> Option<&'static str> {
    let is_on = value.eq_ignore_ascii_case("true");
    match key {
        _ if key.starts_with("authProvider.")
            && value.contains("SASL")
            && !sasl::is_provider(key, value) =>
        {
            Some("a SASL provider of your own")
        }
        "enforce.auth.enabled" if is_on => Some("a login from every client"),
        "multiAddress.enabled" if is_on => Some("second addresses"),
        "oraclePath" => Some("an oracle"),
        _ => None,
    }
}

fn begins(key: &str, prefixes: &str) -> bool {
    let mut prefixes = prefixes.split_whitespace();
    prefixes.any(|prefix| key.starts_with(prefix))
}

/// What to tell of a key that ZooKeeper itself would swallow.
pub fn misspelling(key: &str) -> Option<String> {
    if Key::of(key) != Key::Unknown || OwnKey::of(key).is_some() {
        return None;
    }
    // ZooKeeper adds this prefix itself, so writing it is a common mistake.
    let bare = key
        .trim_start_matches("-D")
        .trim_start_matches("zookeeper.");
    let known = KNOWN.split_whitespace().chain(REPLACED.split_whitespace());
    Some(match closest(bare, known) {
        Some(meant) => format!("ZooKeeper has no setting `{key}`; did you mean `{meant}`?"),
        None if begins(bare, JVM_PROPERTIES) => format!(
            "`{key}` has no effect in zoo.cfg: it is a system property, which --jvm-flags takes as -D{bare}=VALUE."
        ),
        None => format!("ZooKeeper has no setting `{key}`."),
    })
}

/// For a key that the user typed as an option.
pub fn check_key(key: &str) -> Result<(), Error> {
    misspelling(key).map_or(Ok(()), |why| {
        Err(Error::Input(format!(
            "{why} --force-keys passes it on all the same"
        )))
    })
}
