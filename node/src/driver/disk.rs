//! The thread that writes files. Appends that arrive during one sync share the next.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use super::inbox::{Event, Inbox};
use super::logger::Logger;
use crate::messages::{DiskOp, Input, Ticket};
use crate::storage::{Storage, StorageError};

const SLOW_SYNC: Duration = Duration::from_secs(1);

type Batch = Vec<(Ticket, DiskOp)>;

pub(super) struct Disk {
    queued: Batch,
    batches: mpsc::Sender<Batch>,
}

impl Disk {
    pub(super) fn start(mut storage: Storage, inbox: Inbox, logger: Logger) -> io::Result<Self> {
        let (batches, receiver) = mpsc::channel::<Batch>();
        thread::Builder::new().name("disk".into()).spawn(move || {
            while let Ok(mut ops) = receiver.recv() {
                ops.extend(receiver.try_iter().flatten());
                if let Err(error) = store(&mut storage, ops, &inbox, logger) {
                    return inbox.send(Event::DiskFailed(error));
                }
            }
        })?;
        Ok(Self {
            queued: Vec::new(),
            batches,
        })
    }

    pub(super) fn queue(&mut self, ticket: Ticket, op: DiskOp) {
        self.queued.push((ticket, op));
    }

    pub(super) fn submit(&mut self) {
        if !self.queued.is_empty() {
            // If the thread has ended, its error is already in the inbox.
            let _ = self.batches.send(std::mem::take(&mut self.queued));
        }
    }
}

fn store(
    storage: &mut Storage,
    ops: Batch,
    inbox: &Inbox,
    logger: Logger,
) -> Result<(), StorageError> {
    let mut ops = ops.into_iter().peekable();
    while let Some((ticket, op)) = ops.next() {
        let appends = matches!(op, DiskOp::Append(_));
        let rewinds = matches!(op, DiskOp::Rewind(_));
        if let DiskOp::Checkpoint(zxid, _) | DiskOp::Install(zxid, _) = op {
            logger.info(format!("Snapshotting: {zxid:#x}"));
        }
        let image = storage.perform(op)?;
        if rewinds {
            inbox.input(Input::Rewound(image));
        }
        if !(appends && matches!(ops.peek(), Some((_, DiskOp::Append(_))))) {
            flush(storage, logger)?;
            inbox.input(Input::Stored(ticket));
        }
    }
    Ok(())
}

fn flush(storage: &mut Storage, logger: Logger) -> Result<(), StorageError> {
    let started = Instant::now();
    storage.flush()?;
    let took = started.elapsed();
    if took > SLOW_SYNC {
        logger.warn(format!(
            "fsync-ing the write ahead log in SyncThread took {}ms",
            took.as_millis()
        ));
    }
    Ok(())
}
