use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};

use crate::messages::{Conn, Input};
use crate::storage::StorageError;

/// How many events are handled before the sockets and the disk get their turn.
pub(super) const BATCH: usize = 1024;

pub(super) enum Event {
    Input(Input),
    LearnerArrived(TcpStream),
    ClientArrived(Conn, mpsc::UnboundedSender<Vec<u8>>),
    Word(String, oneshot::Sender<String>),
    DiskFailed(StorageError),
}

/// The way from every task to the main loop.
#[derive(Clone)]
pub(super) struct Inbox(pub(super) mpsc::UnboundedSender<Event>);

impl Inbox {
    pub(super) fn send(&self, event: Event) {
        // It fails only once the main loop has ended, and the process with it.
        let _ = self.0.send(event);
    }

    pub(super) fn input(&self, input: Input) {
        self.send(Event::Input(input));
    }
}
