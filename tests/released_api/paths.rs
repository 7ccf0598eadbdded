//! Every public item of the release, by its path. An item may move or be renamed if this still compiles.

#![allow(unused_imports)]

mod campaigns_compare {
    use zoobreak_campaigns::compare::{KIND, Plan, Variant};
}

mod campaigns_nightly {
    use zoobreak_campaigns::nightly::{Baseline, KIND, MAX_SHARDS, Plan, Shards};
}

mod campaigns_replay {
    use zoobreak_campaigns::replay::Original;
}

mod campaigns_shrink {
    use zoobreak_campaigns::shrink::SCENARIO_FILE;
}

mod campaigns {
    use zoobreak_campaigns::{CampaignError, CampaignFolder, Pool, conclude};
}

mod checkers_diagnoses {
    use zoobreak_checkers::diagnoses::{
        ClockGap, Clue, Diagnosis, Explainer, Explanation, Kind, LeaderlessSpan, Note, Quote,
    };
}

mod checkers_elections_words {
    use zoobreak_checkers::elections::words::{count, duration, nodes, state, zxid};
}

mod checkers_elections {
    use zoobreak_checkers::elections::{
        Ballot, Cause, Chronicler, Election, Handshake, Loss, Outcome, RoleSpan, Roles, Sighting,
        Sign, Step, StepKind, Sync, Trigger, elections_of, fold_into,
    };
}

mod checkers_linearizability {
    use zoobreak_checkers::linearizability::{
        Algorithm, FileResults, Limits, Model, Options, check,
    };
}

mod checkers_metrics {
    use zoobreak_checkers::metrics::{
        Anatomy, ElectionCounts, FaultMetrics, Latency, Limits, Metrics, OperationCounts, Outage,
        Part, Rejoin, Staleness, SyncCounts, UnexpectedExit,
    };
}

mod checkers {
    use zoobreak_checkers::{Check, Metrics, Results, Verdict, Witness, check_run};
}

mod faults_edits {
    use zoobreak_faults::edits::{Epochs, damage, wipe};
}

mod faults_shapes {
    use zoobreak_faults::shapes::{Link, between, partition};
}

mod faults {
    use zoobreak_faults::{
        Action, Bandwidth, Call, Concern, Condition, Damage, Direction, DiskError, Fault,
        FaultKind, FaultStep, FileKind, FileTrap, Message, MessageTrap, Moment, Offset, Order,
        Overrides, Parameters, Pick, Planner, Profile, Reach, Scenario, ScenarioError, Selector,
        Shape, Share, Sites, Span, Step, Traffic, Workload, rng, schedule,
    };
}

mod formats_client_opcode {
    use zoobreak_formats::client::opcode::{
        CHECK, CLOSE_SESSION, CREATE, CREATE_CONTAINER, CREATE_SESSION, CREATE_TTL, CREATE2,
        DELETE, DELETE_CONTAINER, ERROR, EXISTS, GET_CHILDREN, GET_CHILDREN2, GET_DATA, MULTI,
        PING, RECONFIG, SET_ACL, SET_DATA, SET_WATCHES, SYNC,
    };
}

mod formats_client_xid {
    use zoobreak_formats::client::xid::{PING, SET_WATCHES, WATCH_EVENT};
}

mod formats_client_flags {
    use zoobreak_formats::client::flags::{EPHEMERAL, SEQUENTIAL};
}

mod formats_client {
    use zoobreak_formats::client::{
        Acl, ConnectRequest, ConnectResponse, Create, ErrorCode, EventKind, MAX_REQUEST_BYTES,
        Mode, MultiResult, NOT_SERVING, ReplyHeader, Request, RequestHeader, Response, SetWatches,
        Srvr, Stat, WatchEvent,
    };
}

mod formats_config {
    use zoobreak_formats::config::{
        ClientAddress, ConfigError, Server, ServerAddress, ZooCfg, host_and_port, servers,
    };
}

mod formats_data_dir {
    use zoobreak_formats::data_dir::{
        ACCEPTED_EPOCH, CURRENT_EPOCH, DataFile, VERSION_FOLDER, log_name, logs, read_number,
        snapshot_name, snapshots,
    };
}

mod formats_election {
    use zoobreak_formats::election::{Handshake, Notification, PeerState};
}

mod formats_jute {
    use zoobreak_formats::jute::{
        Data, DecodeError, Jute, MAX_LENGTH, Reader, Result, split_frame, write_buffer, write_frame,
    };
}

mod formats_log_lines {
    use zoobreak_formats::log_lines::{
        Body, Failure, Limit, Line, Message, MessageReader, Notification,
    };
}

mod formats_properties {
    use zoobreak_formats::properties::{ConfigError, MAX_FILE_BYTES, Properties, Property, write};
}

mod formats_quorum {
    use zoobreak_formats::quorum::{
        ForwardedHeader, LearnerInfo, PROTOCOL_VERSION, Packet, PacketKind, SNAP_SIGNATURE,
        SnapScanner,
    };
}

mod formats_snapshot {
    use zoobreak_formats::snapshot::{
        MAX_SNAPSHOT_BYTES, OPEN_ACL_KEY, Snapshot, SnapshotError, StoredStat, Znode,
    };
}

mod formats_txn {
    use zoobreak_formats::txn::{CreateKind, Digest, Txn, TxnBody, TxnHeader};
}

mod formats_txn_log {
    use zoobreak_formats::txn_log::{FILE_HEADER, LogError, LogReader, Record, write_record};
}

mod formats_zxid {
    use zoobreak_formats::zxid::{counter, epoch, new};
}

mod formats {
    use zoobreak_formats::{DecodeError, Jute};
}

mod harness {
    use zoobreak_harness::{
        Ability, CONTROLLER_COMMAND, Deployment, Error, NetworkKind, Progress, Spec, Stop,
        WorkloadKind, check_key, check_setting, control, examine_host, execute, misspelling,
    };
}

mod history_jepsen {
    use zoobreak_history::jepsen::{
        BadLine, FileError, Format, Function, Op, Outcome, Place, Value, export, parse, read_file,
    };
}

mod history_paths {
    use zoobreak_history::paths::{
        ACCOUNTS, COUNTERS, FENCED, QUEUE, REGISTERS, SET, sequence, split,
    };
}

mod history {
    use zoobreak_history::{
        ClientId, CreateMode, DiskState, Doubt, Entry, Epoch, Event, FORMAT, Failure, FaultId,
        FaultSpan, FaultStart, FolderError, History, Invocation, Micros, NodeExit, NodeId,
        NodeInfo, OpId, Operation, Outcome, PeerState, Phase, QuorumEvent, QuorumMessage, Recorder,
        Recovery, ReplicaPart, Reply, Request, Role, RoleSample, Round, RunFolder, RunInfo,
        SessionChange, SessionId, Stat, SyncKind, Txn, Vote, WatchKind, Znode, Zxid, read_json,
    };
}

mod logs {
    use zoobreak_logs::{FileSummary, LogError, Reading, Request, excerpts, explain};
}

mod node {
    use zoobreak_node::{Defect, NodeError, StorageError, UnknownDefect, run};
}

mod reports_comparison {
    use zoobreak_reports::comparison::{
        Advice, Axis, Comparison, Difference, Estimate, FAILOVER, Metric, NEEDLESS_ELECTIONS, Run,
        Sample, Unit, Variant, report, runs_csv, text, variants_csv,
    };
}

mod reports_nightly {
    use zoobreak_reports::nightly::{
        Changes, Counts, Coverage, FailoverChange, Finding, Nightly, Outcome, Run, junit, markdown,
        report,
    };
}

mod reports_replay {
    use zoobreak_reports::replay::{Replay, Run, Shrunk, report};
}

mod reports {
    use zoobreak_reports::{Clock, LogSummary, explanation_report, run_report};
}

mod sandbox {
    use zoobreak_sandbox::{
        CLIENTS, Disk, Effect, FileCall, FileEvent, Flow, Gate, Host, Links, MONITOR, Mishaps,
        Moment, Network, Plan, Process, Protocol, Proxy, Release, Rule, RuleId, Shaping, Signal,
        Switch, Traffic, allow_more_open_files, become_init, die_with_parent, namespaces_allowed,
    };
}

mod workloads {
    use zoobreak_workloads::{
        Client, Crowd, Journal, Kind, Load, ROOT, Route, Stopped, Tree, TreeReader, preload,
    };
}
