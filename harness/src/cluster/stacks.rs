//! Where a Java server is in its code, from the thread dump that SIGQUIT makes it print.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use zoobreak_history::{Event, NodeId, Recorder, Stack};
use zoobreak_sandbox::{Process, Signal};

/// A paused JVM never answers.
const PATIENCE: Duration = Duration::from_millis(500);
const MOST_FRAMES: usize = 12;
const OWN_CODE: &str = "org.apache.zookeeper.";
/// The innermost frame of a thread that is in a file call begins with one of these.
const FILE_CALLS: [&str; 6] = [
    "java.io.File",
    "java.io.RandomAccessFile",
    "java.io.UnixFileSystem",
    "sun.nio.ch.File",
    "sun.nio.ch.UnixFile",
    "sun.nio.fs.",
];

/// Which thread matters.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    InFileCall,
    /// The one that elects, leads and follows.
    Peer,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Thread {
    name: String,
    frames: Vec<String>,
}

/// Of one node.
pub(crate) struct Stacks {
    node: NodeId,
    recorder: Recorder,
    jvm: Mutex<Option<(Process, mpsc::Receiver<Vec<Thread>>)>>,
}

impl Stacks {
    pub(super) fn new(node: NodeId, recorder: Recorder) -> Self {
        Self {
            node,
            recorder,
            jvm: Mutex::default(),
        }
    }

    pub(crate) fn follow(&self, jvm: Process, dumps: mpsc::Receiver<Vec<Thread>>) {
        *self.jvm.lock().unwrap() = Some((jvm, dumps));
    }

    pub(crate) fn has_jvm(&self) -> bool {
        // It is locked only while a dump is taken.
        self.jvm.try_lock().ok().is_none_or(|jvm| jvm.is_some())
    }

    /// Blocks until the JVM has answered. Any other server is left alone.
    pub(crate) fn record(&self, wanted: Wanted, occasion: String) {
        let mut threads = self.dump().unwrap_or_default().into_iter();
        if let Some(Thread { name, frames }) = threads.find(|it| it.is(wanted)) {
            let own = frames
                .into_iter()
                .skip_while(|it| !it.starts_with(OWN_CODE));
            self.recorder.record(Event::Stack(Box::new(Stack {
                node: self.node,
                occasion,
                thread: name,
                frames: own.take(MOST_FRAMES).collect(),
            })));
        }
    }

    fn dump(&self) -> Option<Vec<Thread>> {
        let jvm = self.jvm.lock().unwrap();
        // Without a handler, the signal would end it.
        let (process, dumps) = jvm.as_ref().filter(|(it, _)| it.catches(Signal::SIGQUIT))?;
        dumps.try_iter().for_each(drop);
        process.signal(Signal::SIGQUIT);
        dumps.recv_timeout(PATIENCE).ok()
    }
}

impl Thread {
    fn is(&self, wanted: Wanted) -> bool {
        let has = |start| self.frames.iter().any(|frame| frame.starts_with(start));
        let innermost = self.frames.first().map_or("", String::as_str);
        has(OWN_CODE)
            && match wanted {
                Wanted::Peer => self.name.starts_with("QuorumPeer["),
                Wanted::InFileCall => {
                    FILE_CALLS.iter().any(|it| innermost.starts_with(it))
                        && !has("java.io.PrintStream")
                }
            }
    }
}

/// Picks the dumps out of a JVM's output.
pub(crate) struct DumpReader {
    dumps: mpsc::Sender<Vec<Thread>>,
    part: Part,
}

enum Part {
    Log,
    Threads(Vec<Thread>),
    Heap,
}

impl DumpReader {
    pub(crate) fn new(dumps: mpsc::Sender<Vec<Thread>>) -> Self {
        Self {
            dumps,
            part: Part::Log,
        }
    }

    /// Whether the line belongs to a dump.
    pub(super) fn takes(&mut self, line: &str) -> bool {
        let line = line.trim_end();
        // A dump follows a line with nothing but the time. A log's entry begins with one.
        let has_time =
            line.starts_with(|c: char| c.is_ascii_digit()) && line.get(13..14) == Some(":");
        match &mut self.part {
            _ if line.starts_with("Full thread dump ") => self.part = Part::Threads(Vec::new()),
            _ if has_time => return line.len() == "2000-01-01 00:00:00".len(),
            Part::Threads(threads) if line.starts_with("JNI global ref") => {
                let _ = self.dumps.send(std::mem::take(threads));
                self.part = Part::Heap;
            }
            Part::Threads(threads) => match (line.strip_prefix("\tat "), threads.last_mut()) {
                (Some(frame), Some(thread)) => thread.frames.push(frame.into()),
                _ => threads.extend(line.split('"').nth(1).map(|name| Thread {
                    name: name.into(),
                    frames: Vec::new(),
                })),
            },
            Part::Heap if line.is_empty() || line == "Heap" || line.starts_with(' ') => {}
            Part::Heap | Part::Log => {
                self.part = Part::Log;
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_leaves_the_log_and_gives_the_thread_that_is_in_a_file_call() {
        let output = "2026-01-01 10:00:00,001 before
2026-01-01 10:00:00
Full thread dump OpenJDK 64-Bit Server VM:

\"main\" #1 waiting
\tat java.lang.Object.wait(Native Method)
\tat org.apache.zookeeper.Main.main(Main.java:1)
2026-01-01 10:00:00,002 amid
\"SyncThread:2\" #9 runnable
\tat sun.nio.ch.FileDispatcherImpl.force0(Native Method)
\tat org.apache.zookeeper.Log.commit(Log.java:2)
JNI global refs: 9, weak refs: 0

Heap
 def new generation
java.io.IOException: after";
        let (sender, dumps) = mpsc::channel();
        let mut reader = DumpReader::new(sender);
        let log = output.lines().filter(|line| !reader.takes(line));
        let last_words = log.map(|line| line.rsplit(' ').next().unwrap());
        assert_eq!(Vec::from_iter(last_words), ["before", "amid", "after"]);
        let threads = dumps.try_recv().unwrap();
        let wanted = threads.iter().filter(|it| it.is(Wanted::InFileCall));
        assert_eq!(Vec::from_iter(wanted.map(|it| &it.name)), ["SyncThread:2"]);
    }
}
