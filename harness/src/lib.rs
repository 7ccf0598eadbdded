//! One run, from a [`Spec`] to a run folder.
//!
//! [`Spec::prepare`] checks that the run can be done here. [`execute`] starts this program again
//! as the controller, which must then call [`control`].

mod abilities;
mod apps;
mod changes;
mod cluster;
mod controller;
pub mod coverage;
mod exhaustion;
mod features;
mod launcher;
mod nemeses;
mod network;
mod observers;
mod outside;
mod releases;
mod rig;
mod sasl;
mod script;
pub mod secrets;
mod servers;
mod settings;
mod spec;
mod tls;
pub mod trials;

pub use abilities::{Ability, examine_host};
pub use apps::KEEPER_COMMAND;
pub use controller::control;
pub use exhaustion::end_when_threads_run_out;
pub use launcher::{CONTROLLER_COMMAND, Progress, Stop, execute};
pub use network::NetworkKind;
pub use outside::Outside;
pub use releases::{DEFAULT_RELEASE, jacoco};
pub use rig::Rig;
pub use sasl::{SASL_NOTE, uses_sasl};
pub use servers::{Capabilities, Reuse};
pub use settings::{Deployment, check_key, check_setting, is_about_quorums, misspelling};
pub use spec::Spec;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user asked for something that makes no sense.
    #[error("{0}")]
    Input(String),
    /// The host lacks something, or the harness failed.
    #[error("{0}")]
    Host(String),
    #[error("the disk is full ({0}); free some space, or give --out a folder on another disk")]
    DiskFull(String),
}
