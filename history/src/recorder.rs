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
    /// `None` once the history was cut back.
    file: Option<BufWriter<File>>,
    /// Kept for `flush`, so that the many callers of `record` need not handle it.
    error: Option<io::Error>,
}

impl Recorder {
    /// Time 0 is now.
    pub fn new(file: File) -> Self {
        let sink = Sink {
            file: Some(BufWriter::with_capacity(1 << 16, file)),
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
        if let Some(Err(error)) = sink.file.as_mut().map(|file| write_line(file, &entry)) {
            sink.error.get_or_insert(error);
        }
    }

    /// Hands buffered events to the kernel. Fails if any event was lost.
    pub fn flush(&self) -> io::Result<()> {
        self.flushed_length().map(drop)
    }

    /// As [`Self::flush`], and returns a length to which the history can be cut back.
    pub fn flushed_length(&self) -> io::Result<u64> {
        let mut sink = self.sink();
        if let Some(error) = sink.error.take() {
            return Err(error);
        }
        let file = sink.file.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        file.flush()?;
        Ok(file.get_ref().metadata()?.len())
    }

    /// Takes back what was recorded after `length`, and records nothing from now on. `last` ends
    /// the history if there is room for it. The file must be open for appending.
    pub fn cut_back(&self, length: u64, last: Event) -> io::Result<()> {
        let Some(buffered) = self.sink().file.take() else {
            return Ok(());
        };
        let (mut file, _unwritten) = buffered.into_parts();
        file.set_len(length)?;
        let (at, event) = (self.now(), last);
        write_line(&mut file, &Entry { at, event })
    }

    fn sink(&self) -> MutexGuard<'_, Sink> {
        self.sink.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn write_line(file: &mut impl Write, entry: &Entry) -> io::Result<()> {
    serde_json::to_writer(&mut *file, entry)?;
    file.write_all(b"\n")
}
