//! What happened in a run, and the folder that keeps it.
//!
//! The serialized form of these types is the run folder's format: see `docs/run-folder.md`.

mod app;
mod client;
mod event;
mod extension;
mod folder;
mod history;
mod ids;
pub mod links;
mod members;
pub mod paths;
mod recorder;
mod run_info;
mod sessions;
mod wire;
pub mod words;

pub use app::AppEvent;
pub use client::{
    CreateMode, Failure, Invocation, Outcome, Reply, Request, SessionChange, Stat, WatchKind, Znode,
};
pub use event::{
    DiskState, Doubt, Entry, Event, FaultStart, GivenTree, NodeExit, Phase, Recovery, ReplicaPart,
    Role, RoleSample, Round, Stack, Unfinished,
};
pub use extension::{Access, Extension, WatchType};
pub use folder::{FolderError, RunFolder, read_json, read_text};
pub use history::{FaultSpan, History, Operation};
pub use ids::{ClientId, Epoch, FIRST_JAVA_CLIENT, FaultId, Micros, OpId, SessionId, Zxid};
pub use members::Members;
pub use recorder::Recorder;
pub use run_info::{Control, Differences, FORMAT, NodeInfo, RunInfo};
pub use sessions::{Dispute, Sessions};
pub use wire::{PeerState, QuorumEvent, QuorumMessage, SyncKind, Txn, Vote};
// A scenario numbers them, and every event names them.
pub use zoobreak_faults::{AppId, NodeId};
