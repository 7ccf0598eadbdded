//! A place to run processes where their packets and file calls are ours to break, without root.
//! It knows nothing of ZooKeeper, and holds all of the project's `unsafe`.

mod disk;
mod namespaces;
mod network;
mod process;
mod proxy;
mod rules;
mod switch;
mod tap;

pub use disk::{Disk, FileCall, FileEvent, Moment};
pub use namespaces::{become_init, namespaces_allowed};
pub use network::{
    CLIENTS, Effect, Flow, Gate, Host, Links, MONITOR, Mishaps, Network, Plan, Release, Rule,
    RuleId, Shaping, Traffic,
};
pub use process::{Process, Signal, allow_more_open_files, die_with_parent};
pub use proxy::{Protocol, Proxy};
pub use switch::Switch;
