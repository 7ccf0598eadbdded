//! What the client, election and quorum ports all need of TCP.

use std::io;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;

use crate::error::NodeError;

pub(super) async fn listen(address: &str) -> Result<TcpListener, NodeError> {
    TcpListener::bind(address)
        .await
        .map_err(|cause| NodeError::Listen {
            address: address.to_owned(),
            cause,
        })
}

pub(super) async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        let accepted = listener.accept().await;
        match accepted.and_then(|(stream, _)| undelayed(stream)) {
            Ok(stream) => return stream,
            // Out of descriptors, most likely: give others time to close.
            Err(_) => sleep(Duration::from_millis(20)).await,
        }
    }
}

pub(super) async fn connect(address: &str) -> io::Result<TcpStream> {
    undelayed(TcpStream::connect(address).await?)
}

fn undelayed(stream: TcpStream) -> io::Result<TcpStream> {
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// The end of the stream is an error.
pub(super) async fn read_more(
    stream: &mut (impl AsyncReadExt + Unpin),
    received: &mut Vec<u8>,
) -> io::Result<()> {
    match stream.read_buf(received).await? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(()),
    }
}
