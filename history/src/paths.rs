//! Where workloads keep the znodes that their checks and the export look for.

/// Each child is a register.
pub const REGISTERS: &str = "/zoobreak/register";
/// Each grandchild is an element, named after its value.
pub const SET: &str = "/zoobreak/set";
/// Each child counts up from 0, by versioned sets.
pub const COUNTERS: &str = "/zoobreak/counter";
/// Each child is a sequential item with a value of its own. Deleting it dequeues it.
pub const QUEUE: &str = "/zoobreak/queue";
/// Each child is an account. One multi creates them all, and others move amounts between them.
pub const ACCOUNTS: &str = "/zoobreak/multi";
/// The lock's holder sets it to the sequence number of its lock znode.
pub const FENCED: &str = "/zoobreak/fenced";
/// The clients that behave as Java's does set it in turn.
pub const PULSE: &str = "/zoobreak/pulse";
/// Each child has an ACL that keeps strangers out.
pub const PROTECTED: &str = "/zoobreak/acl";
/// Each child is a container or has a TTL.
pub const MORTALS: &str = "/zoobreak/lifetimes";
/// Each child is the top of a subtree that one session has to itself.
pub const SUBTREES: &str = "/zoobreak/model";

/// The child of [`SUBTREES`] that the path is, or lies under.
pub fn subtree(path: &str) -> Option<&str> {
    path.strip_prefix(SUBTREES)?
        .strip_prefix('/')?
        .split('/')
        .next()
}

/// A path's parent and its last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The number that the server appended to a sequential znode's name.
pub fn sequence(name: &str) -> Option<i64> {
    name.get(name.len().checked_sub(10)?..)?.parse().ok()
}
