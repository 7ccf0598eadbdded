//! Appends events to `history.jsonl` as they happen, from any thread.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::{Entry, Event, Micros};

#[derive(Clone)]
pub struct Recorder {
    origin: Instant,
    sink: Arc<Mutex<Sink>>,
}

struct Sink {
    file: BufWriter<File>,
    /// Kept for `flush`, so that the many callers of `record` need not handle it.
    error: Option<io::Error>,
}

impl Recorder {
    /// Time 0 is now.
    pub fn new(file: File) -> Self {
        let sink = Sink {
            file: BufWriter::with_capacity(1 << 16, file),
            error: None,
        };
        Self {
            origin: Instant::now(),
            sink: Arc::new(Mutex::new(sink)),
        }
    }

    pub fn now(&self) -> Micros {
        self.origin.elapsed().as_micros() as Micros
    }

    pub fn record(&self, event: Event) {
        let mut sink = self.sink();
        // Stamped under the lock, so that the file is in order of time.
        let entry = Entry {
            at: self.now(),
            event,
        };
        let written = serde_json::to_writer(&mut sink.file, &entry)
            .map_err(io::Error::from)
            .and_then(|()| sink.file.write_all(b"\n"));
        if let Err(error) = written {
            sink.error.get_or_insert(error);
        }
    }

    /// Hands buffered events to the kernel. Fails if any event was lost.
    pub fn flush(&self) -> io::Result<()> {
        let mut sink = self.sink();
        match sink.error.take() {
            Some(error) => Err(error),
            None => sink.file.flush(),
        }
    }

    fn sink(&self) -> MutexGuard<'_, Sink> {
        self.sink.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
