//! The one table that answers "can this be done here?". It finds out by trying, and changes nothing.

use std::sync::OnceLock;

use zoobreak_faults::{FaultKind, Need};
use zoobreak_sandbox::Disk;

use crate::cluster::clock;
use crate::servers::{Target, java};
use crate::{Error, launcher};

pub(crate) const ALLOW_NAMESPACES: &str = "On Ubuntu 24.04, allow them with \
    `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, check \
    `sysctl user.max_user_namespaces`; in Docker, run the container with --privileged";

pub struct Ability {
    pub name: &'static str,
    /// What cannot be done without it.
    pub needed_for: &'static str,
    /// What was found, or what is wrong and its remedy.
    pub state: Result<String, String>,
}

struct Entry {
    name: &'static str,
    needed_for: &'static str,
    /// What it gives a fault, and why the fault is left out without it.
    meets: Option<(Need, &'static str)>,
    try_out: fn() -> Result<String, Error>,
}

const TABLE: [Entry; 6] = [
    Entry {
        name: "namespaces",
        needed_for: "packet loss, unanswered SYNs and cnxTimeout",
        meets: None,
        try_out: namespaces,
    },
    Entry {
        name: "file calls",
        needed_for: "power loss, slow fsync and file traps",
        meets: Some((Need::FileCalls, "file calls cannot be intercepted here")),
        try_out: file_calls,
    },
    Entry {
        name: "Java",
        needed_for: "Apache ZooKeeper",
        meets: None,
        try_out: java::runtime_version,
    },
    Entry {
        name: "Maven",
        needed_for: "a release by its number, such as the default target",
        meets: None,
        try_out: crate::releases::maven_version,
    },
    Entry {
        name: "ZooKeeper",
        needed_for: "--target zookeeper",
        meets: None,
        try_out: || Target::Installed.version(),
    },
    Entry {
        name: "libfaketime",
        needed_for: "clock faults",
        meets: Some((Need::FakeClock, "libfaketime is not installed")),
        try_out: || Ok(clock::library()?.display().to_string()),
    },
];

pub fn examine_host() -> Vec<Ability> {
    let examine = |(row, entry): (usize, &Entry)| Ability {
        name: entry.name,
        needed_for: entry.needed_for,
        state: state(row).clone(),
    };
    TABLE.iter().enumerate().map(examine).collect()
}

/// What this host lacks for a fault: in a few words, and in full with the remedy.
pub(crate) fn lack(kind: FaultKind) -> Option<(&'static str, &'static str)> {
    TABLE.iter().enumerate().find_map(|(row, entry)| {
        let (_, briefly) = entry.meets.filter(|(need, _)| kind.needs(*need))?;
        Some((briefly, state(row).as_ref().err()?.as_str()))
    })
}

/// Tried once for each process.
fn state(row: usize) -> &'static Result<String, String> {
    static STATES: [OnceLock<Result<String, String>>; TABLE.len()] =
        [const { OnceLock::new() }; TABLE.len()];
    STATES[row].get_or_init(|| (TABLE[row].try_out)().map_err(|error| error.to_string()))
}

fn namespaces() -> Result<String, Error> {
    match launcher::namespaces_allowed() {
        Ok(()) => Ok("runs use the packet switch".into()),
        Err(why) => Err(Error::Host(format!(
            "refused ({why}), so runs use the proxy network. {ALLOW_NAMESPACES}"
        ))),
    }
}

fn file_calls() -> Result<String, Error> {
    match Disk::try_out() {
        Ok(()) => Ok("seccomp can intercept them".into()),
        Err(error) => Err(Error::Host(format!(
            "a child's file call could not be intercepted ({error}). That takes Linux 5.19 or later, \
             seccomp(2) and pidfd_getfd(2). In Docker, run the container with --cap-add SYS_PTRACE; \
             elsewhere, check `sysctl kernel.yama.ptrace_scope`"
        ))),
    }
}
