//! A place to run processes where their packets and file calls are ours to break, without root.
//! It knows nothing of ZooKeeper, and holds all of the project's `unsafe`.

mod disk;
pub mod limits;
mod namespaces;
mod network;
mod process;
mod program;
mod proxy;
mod rules;
pub mod signals;
mod switch;
mod tap;

pub use disk::{Disk, FileCall, FileEvent, Lost, Moment, PowerLoss, WriteLimit};
pub use limits::allow_more_open_files;
pub use namespaces::{become_init, namespaces_allowed};
pub use network::{
    CLIENTS, Effect, Flow, GUESTS, Gate, Host, Links, MONITOR, Mishaps, Network, Plan, Release,
    Rule, RuleId, Shaping, Traffic,
};
pub use process::{Process, Signal, die_with_parent, keep_new_files_private};
pub use program::{Program, Terminal, keep};
pub use proxy::{Protocol, Proxy};
pub use switch::Switch;
