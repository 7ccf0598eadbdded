//! Tests through the binary, as a user without root would run it.
//!
//! Those that need ZooKeeper or another package are ignored; `scripts/test` installs and runs them.
//! So are those with `needs_switch` in their name, which it runs where the host allows namespaces.

mod against;
mod applications;
mod browser;
mod builtin_node;
mod changes;
mod clients;
mod clusters;
mod command_line;
mod compare;
mod connect;
mod crash_states;
mod defaults;
mod disks_and_traps;
mod explain;
mod host_trouble;
mod incidents;
mod input;
mod interruption;
mod java_client;
mod jepsen_files;
mod known_bugs;
mod nightly;
mod objectives;
mod proxy;
mod released;
mod releases;
mod repairs;
mod reused_jvms;
mod sasl;
mod scenarios;
mod secrets;
mod stored_campaigns;
mod stored_runs;
mod support;
mod tune;
mod verdicts;
mod workloads;
mod zoo_cfg;
