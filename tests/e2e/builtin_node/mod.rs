//! The built-in node as a ZooKeeper: beside Java, under other people's clients, and with its defects.

mod data_folders;
mod defects;
mod differential;
mod foreign_clients;
mod loopback;
mod mixed;
mod protocol;
mod session;
