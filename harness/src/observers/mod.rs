//! Turning what can be seen of a node from outside into events: packets, `srvr` and files.

mod app_sessions;
mod capture;
mod decoder;
mod dialogue;
mod disk;
mod leaders;
mod quorum;
mod roles;
mod tap;

pub(crate) use app_sessions::AppSessions;
pub(crate) use capture::Capture;
pub(crate) use decoder::Decoder;
pub(crate) use dialogue::{Dialogue, Said};
pub(crate) use disk::{disk_error, last_error, read_disk};
pub(crate) use leaders::Leaders;
pub(crate) use roles::{ask_role, ask_sessions, ask_srvr};
pub(crate) use tap::{Feed, Tap};
