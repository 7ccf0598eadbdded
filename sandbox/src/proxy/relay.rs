//! One connection through a proxy.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use tokio::time::{sleep, sleep_until, timeout};

use super::addresses::Route;
use super::state::{Shared, State};
use crate::Flow;

const CHUNK_BYTES: usize = 16 << 10;
/// With these under way, the sender has to wait.
const CHUNKS_UNDER_WAY: usize = 1024;
const TRY_AGAIN_AFTER: Duration = Duration::from_millis(20);
const LOOK_FOR_HANG_UP_EVERY: Duration = Duration::from_millis(500);

pub(super) async fn carry(mut dialler: TcpStream, route: Route, shared: Arc<Shared>) {
    let flow = {
        let mut state = shared.lock();
        state.opened += 1;
        Flow {
            connection: state.opened - 1,
            from: route.from,
            to: route.to,
            port: route.port,
            from_dialler: true,
        }
    };
    let Ok(mut server) = connect(&dialler, route, flow, &shared).await else {
        return drop(dialler.set_zero_linger());
    };
    shared.lock().established.push(flow);
    let pumps = [flow, flow.reversed()].map(|flow| Pump {
        flow,
        route,
        shared: &shared,
        closed: AtomicBool::new(false),
    });
    let ((from_dialler, to_dialler), (from_server, to_server)) = (dialler.split(), server.split());
    let both = async {
        tokio::join!(
            pumps[0].run(from_dialler, to_server),
            pumps[1].run(from_server, to_dialler)
        )
    };
    let is_reset = tokio::select! {
        biased;
        () = shared.until(|state| !state.established.contains(&flow)) => true,
        _ = both => false,
    };
    if is_reset {
        let _ = (dialler.set_zero_linger(), server.set_zero_linger());
    }
    pumps.iter().for_each(Pump::note_closed);
    shared.lock().forget(flow);
}

/// Behind a black hole the server hears nothing, also of a dialler that gave up meanwhile.
async fn connect(
    dialler: &TcpStream,
    route: Route,
    flow: Flow,
    shared: &Shared,
) -> io::Result<TcpStream> {
    let is_open = |state: &mut State| {
        !state.rules.drops(flow, false) && !state.rules.drops(flow.reversed(), false)
    };
    while !is_open(&mut shared.lock()) {
        let _ = timeout(LOOK_FOR_HANG_UP_EVERY, shared.until(is_open)).await;
        let readiness = dialler.ready(Interest::READABLE | Interest::WRITABLE);
        if readiness.await?.is_read_closed() {
            return Err(io::ErrorKind::TimedOut.into());
        }
    }
    let (patient_port, patience) = shared.protocol.redial;
    let began = Instant::now();
    let server = loop {
        match TcpStream::connect(route.server).await {
            Err(_) if route.port == patient_port && began.elapsed() < patience => {
                sleep(TRY_AGAIN_AFTER).await;
            }
            connected => break connected?,
        }
    };
    dialler.set_nodelay(true)?;
    server.set_nodelay(true)?;
    Ok(server)
}

/// One direction.
struct Pump<'a> {
    flow: Flow,
    route: Route,
    shared: &'a Shared,
    closed: AtomicBool,
}

/// Bytes, and when they are due. None at all are the stream's end.
type Chunk = (Vec<u8>, Instant);

impl Pump<'_> {
    async fn run(&self, source: ReadHalf<'_>, sink: WriteHalf<'_>) {
        let (sender, chunks) = mpsc::channel(CHUNKS_UNDER_WAY);
        let read_all = async {
            self.read(source, sender).await;
            std::future::pending().await
        };
        // A sink that fails is closed, which the other direction finds out for itself.
        tokio::select! {
            _ = self.write(chunks, sink) => {}
            () = read_all => {}
        }
    }

    async fn read(&self, mut source: ReadHalf<'_>, chunks: mpsc::Sender<Chunk>) {
        let (port, readdress) = self.shared.protocol.call_back;
        let mut greeting = (self.flow.from_dialler && self.flow.port == port).then(Vec::new);
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let length = source.read(&mut buffer).await.unwrap_or(0);
            let mut bytes = buffer[..length].to_vec();
            if let Some(mut so_far) = greeting.take().filter(|_| length > 0) {
                so_far.append(&mut bytes);
                let Some(corrected) = readdress(&so_far, self.route.way_back) else {
                    greeting = Some(so_far);
                    continue;
                };
                bytes = corrected;
            }
            let due = self.due(bytes.len()).await;
            if chunks.send((bytes, due)).await.is_err() || length == 0 {
                return;
            }
        }
    }

    /// Waits while a capped link's queue is full.
    async fn due(&self, bytes: usize) -> Instant {
        loop {
            let due = (self.shared.lock().rules).due(self.flow, bytes, Instant::now());
            match due {
                Some(due) => return due,
                None => sleep(TRY_AGAIN_AFTER).await,
            }
        }
    }

    async fn write(
        &self,
        mut chunks: mpsc::Receiver<Chunk>,
        mut sink: WriteHalf<'_>,
    ) -> io::Result<()> {
        let flow = self.flow;
        let is_clear =
            |state: &mut State| !state.held.contains(&flow) && !state.rules.drops(flow, false);
        while let Some((bytes, due)) = chunks.recv().await {
            if due > Instant::now() {
                sleep_until(due.into()).await;
            }
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                self.shared.until(is_clear).await;
                let admitted = self.shared.lock().admit(flow, rest);
                let mut passing;
                (passing, rest) = rest.split_at(admitted);
                while !passing.is_empty() {
                    let (written, unwritten) = passing.split_at(sink.write(passing).await?);
                    self.shared.lock().delivered(flow, written);
                    passing = unwritten;
                }
            }
            if bytes.is_empty() {
                break;
            }
        }
        self.shared.until(is_clear).await;
        self.note_closed();
        sink.shutdown().await
    }

    fn note_closed(&self) {
        if !self.closed.swap(true, Ordering::Relaxed) {
            self.shared.lock().tap.closed(self.flow);
        }
    }
}
