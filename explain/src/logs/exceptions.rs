//! The exceptions in a run's node logs that no fault explains.

use zoobreak_checkers::Exception;
use zoobreak_history::{NodeId, RunFolder, RunInfo};

use crate::logs::lines::Lines;

/// Java keeps its programming errors here. Faults cause those of `java.io`, `java.net` and the like.
const PACKAGES: [&str; 3] = ["java.lang", "java.util", "java.nio"];
/// ZooKeeper stops its threads with these, wraps others in them, or logs them for the stack alone.
const LAWFUL: [&str; 3] = ["InterruptedException", "RuntimeException", "Exception"];
const OWN_CODE: &str = "org.apache.zookeeper.";
const MESSAGE_CHARS: usize = 300;

/// One for each class and frame, in the order met. A log that cannot be read has none.
pub fn exceptions(folder: &RunFolder, info: &RunInfo) -> Vec<Exception> {
    let mut found = Vec::new();
    for node in &info.nodes {
        let Ok(mut lines) = Lines::open(&folder.node_log_path(node.id)) else {
            continue;
        };
        let lines = std::iter::from_fn(|| {
            let has_more = lines.advance().ok()?;
            has_more.then(|| String::from_utf8_lossy(&lines.line).into_owned())
        });
        read(node.id, lines, &mut found);
    }
    found
}

fn read(node: NodeId, lines: impl Iterator<Item = String>, found: &mut Vec<Exception>) {
    let mut lines = lines.zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let Some((class, message)) = unexpected(&line) else {
            continue;
        };
        let mut frames = Vec::new();
        while let Some((frame, _)) = lines.next_if(|(line, _)| line.trim_start().starts_with("at "))
        {
            frames.push(frame.trim().trim_start_matches("at ").to_owned());
        }
        // The JDK's frames are the same for every caller.
        let own = frames.iter().find(|frame| frame.starts_with(OWN_CODE));
        let frame = own.or(frames.first()).cloned().unwrap_or_default();
        let is_same = |known: &&mut Exception| known.class == class && known.frame == frame;
        match found.iter_mut().find(is_same) {
            Some(known) => known.times += 1,
            None => {
                let message = message.trim().chars().take(MESSAGE_CHARS).collect();
                found.push(Exception::new(class.into(), frame, message, (node, number)));
            }
        }
    }
}

/// The class and the message, if the line begins the stack trace of an unexpected exception.
fn unexpected(line: &str) -> Option<(&str, &str)> {
    let uncaught = || {
        Some(
            line.strip_prefix("Exception in thread \"")?
                .split_once("\" ")?
                .1,
        )
    };
    let line = line
        .strip_prefix("Caused by: ")
        .or_else(uncaught)
        .unwrap_or(line);
    let (class, message) = line.split_once(':').unwrap_or((line.trim_end(), ""));
    let (package, name) = class.rsplit_once('.')?;
    let is_thrown = name.ends_with("Exception") || name.ends_with("Error");
    (PACKAGES.contains(&package) && is_thrown && !LAWFUL.contains(&name))
        .then_some((class, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(log: &str) -> Vec<String> {
        let mut found = Vec::new();
        read(2, log.lines().map(String::from), &mut found);
        found.iter().map(Exception::to_string).collect()
    }

    #[test]
    fn programming_errors_are_grouped_by_class_and_frame() {
        let log = "2026-03-01 09:30:12,345 [myid:2] - ERROR [main] - Severe unrecoverable error
java.lang.NullPointerException: sock is null
\tat org.apache.zookeeper.A.flush(A.java:67)
\tat org.apache.zookeeper.B.run(B.java:1)
Exception in thread \"Sync Thread\" java.lang.NullPointerException\r
\tat org.apache.zookeeper.A.flush(A.java:67)\r
java.lang.RuntimeException: Unable to run quorum server
\tat org.apache.zookeeper.C.start(C.java:2)
Caused by: java.lang.NumberFormatException: null
\tat java.base/java.lang.Long.parseLong(Long.java:674)
\tat org.apache.zookeeper.C.read(C.java:3)";
        assert_eq!(
            found(log),
            [
                "java.lang.NullPointerException at org.apache.zookeeper.A.flush(A.java:67): sock is null",
                "java.lang.NumberFormatException at org.apache.zookeeper.C.read(C.java:3): null"
            ]
        );
    }

    #[test]
    fn what_faults_cause_is_not_listed() {
        let log = "java.io.EOFException
java.net.SocketException: Broken pipe
java.lang.InterruptedException: Timeout while waiting for epoch from quorum
java.lang.Exception: shutdown Follower
java.nio.channels.CancelledKeyException
java.util.concurrent.RejectedExecutionException: shutting down
2026-03-01 09:30:12,345 [myid:2] - INFO [main] - created /java.lang.NullPointerException";
        assert_eq!(found(log), [""; 0]);
    }
}
