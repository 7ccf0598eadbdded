//! Trying out what runs need of a host. Nothing is changed.

use std::path::Path;
use std::thread;

use zoobreak_sandbox::Disk;

use crate::network::ALLOW_NAMESPACES;
use crate::target::{self, Target};
use crate::{clock, launcher};

pub struct Ability {
    pub name: &'static str,
    /// What cannot be done without it.
    pub needed_for: &'static str,
    /// What was found, or what is wrong and its remedy.
    pub state: Result<String, String>,
}

pub fn examine_host() -> Vec<Ability> {
    let namespaces = match launcher::namespaces_allowed() {
        Ok(()) => Ok("runs use the packet switch".into()),
        Err(why) => Err(format!(
            "refused ({why}), so runs use the proxy network. {ALLOW_NAMESPACES}"
        )),
    };
    let zookeeper = Target::locate(Target::INSTALLED).and_then(|target| target.version());
    let faketime = clock::library().map(|library| library.display().to_string());
    let text = |found: Result<String, crate::Error>| found.map_err(|error| error.to_string());
    [
        (
            "namespaces",
            "packet loss, unanswered SYNs and cnxTimeout",
            namespaces,
        ),
        (
            "file calls",
            "power loss, slow fsync and file traps",
            file_calls(),
        ),
        ("Java", "Apache ZooKeeper", text(target::java_version())),
        ("ZooKeeper", "--target zookeeper", text(zookeeper)),
        ("libfaketime", "clock faults", text(faketime)),
    ]
    .map(|(name, needed_for, state)| Ability {
        name,
        needed_for,
        state,
    })
    .into()
}

/// On a thread of its own, since the filter stays with the thread.
pub(crate) fn file_calls() -> Result<String, String> {
    let attach = || Disk::new(Path::new("/proc"), |_| Ok(()))?.attach();
    match thread::spawn(attach)
        .join()
        .expect("attaching does not panic")
    {
        Ok(()) => Ok("seccomp can intercept them".into()),
        Err(error) => Err(format!(
            "seccomp user notification failed ({error}). It takes Linux 5.19 or later, and a container that allows seccomp(2)"
        )),
    }
}
