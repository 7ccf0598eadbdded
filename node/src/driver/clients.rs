//! The client port: frames in, frames out, and four-letter words.

use std::io;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use zoobreak_formats::DecodeError;
use zoobreak_formats::client::MAX_REQUEST_BYTES;
use zoobreak_formats::jute::split_frame;

use super::inbox::{Event, Inbox};
use super::sockets::{accept, read_more};
use crate::messages::{Conn, Input};

/// How long a client may take to say what it wants, or to take delivery of a reply.
const PATIENCE: Duration = Duration::from_secs(10);
/// Beyond this many unanswered requests, a client's further ones wait in its socket.
const MAX_IN_FLIGHT: usize = 128;

pub(super) async fn serve_all(listener: TcpListener, inbox: Inbox) {
    for conn in (0..).map(Conn) {
        let (stream, inbox) = (accept(&listener).await, inbox.clone());
        tokio::spawn(async move {
            // However the connection ends, the end is all that the server needs to know.
            let _ = serve(stream, conn, &inbox).await;
            inbox.input(Input::ClientLeft(conn));
        });
    }
}

async fn serve(mut stream: TcpStream, conn: Conn, inbox: &Inbox) -> io::Result<()> {
    let mut received = Vec::with_capacity(4096);
    timeout(PATIENCE, async {
        while split_frame(&received, MAX_REQUEST_BYTES) == Err(DecodeError::Incomplete) {
            read_more(&mut stream, &mut received).await?;
        }
        io::Result::Ok(())
    })
    .await??;
    if received[..4].iter().all(u8::is_ascii_lowercase) {
        let (sender, answer) = oneshot::channel();
        let word = String::from_utf8_lossy(&received[..4]).into_owned();
        inbox.send(Event::Word(word, sender));
        let answer = answer.await.unwrap_or_default();
        return stream.write_all(answer.as_bytes()).await;
    }
    let (sender, replies) = mpsc::unbounded_channel();
    inbox.send(Event::ClientArrived(conn, sender));
    let deliver = |frame| inbox.input(Input::Frame(conn, frame));
    exchange(stream, received, replies, deliver).await
}

async fn exchange(
    mut stream: TcpStream,
    mut received: Vec<u8>,
    mut replies: mpsc::UnboundedReceiver<Vec<u8>>,
    deliver: impl Fn(Vec<u8>),
) -> io::Result<()> {
    let mut in_flight = 0;
    let mut batch = Vec::new();
    loop {
        let mut consumed = 0;
        while in_flight < MAX_IN_FLIGHT {
            let (frame, size) = match split_frame(&received[consumed..], MAX_REQUEST_BYTES) {
                Err(DecodeError::Incomplete) => break,
                frame => frame.map_err(io::Error::other)?,
            };
            deliver(frame.to_vec());
            consumed += size;
            in_flight += 1;
        }
        received.drain(..consumed);
        tokio::select! {
            biased;
            count = replies.recv_many(&mut batch, MAX_IN_FLIGHT) => {
                if count == 0 {
                    return Ok(());
                }
                timeout(PATIENCE, stream.write_all(&batch.concat())).await??;
                batch.clear();
                in_flight = in_flight.saturating_sub(count);
            }
            read = read_more(&mut stream, &mut received), if in_flight < MAX_IN_FLIGHT => read?,
        }
    }
}
