//! How clients get to the servers, and where in the tree they work.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddrV4;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{SaslLogin, Tls};

const LONGEST_ANSWER: u64 = 1 << 16;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send + Sync {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Stream for T {}

/// The default is a plain connection to the address itself.
#[derive(Clone, Default)]
pub struct Entrance {
    /// The host and port that an address stands for. A name is looked up at each connect, since a
    /// server may come back elsewhere.
    pub hosts: HashMap<SocketAddrV4, (String, u16)>,
    pub tls: Option<Tls>,
    /// For a SASL login on each connection.
    pub sasl: Option<SaslLogin>,
    /// `user:password`, for a digest login on each connection.
    pub login: Option<String>,
    /// Goes before every path on the wire.
    pub chroot: String,
}

impl Entrance {
    pub(crate) async fn dial(&self, server: SocketAddrV4) -> io::Result<Box<dyn Stream>> {
        let itself = || (server.ip().to_string(), server.port());
        let (host, port) = self.hosts.get(&server).cloned().unwrap_or_else(itself);
        let stream = TcpStream::connect((host.as_str(), port)).await?;
        stream.set_nodelay(true)?;
        Ok(match &self.tls {
            Some(tls) => Box::new(tls.secure(stream, host).await?),
            None => Box::new(stream),
        })
    }

    /// A four-letter word. A server may reset the connection once it has answered, so `answer`
    /// counts after an error too.
    pub async fn ask(
        &self,
        server: SocketAddrV4,
        word: &str,
        answer: &mut Vec<u8>,
    ) -> io::Result<usize> {
        let mut stream = self.dial(server).await?;
        stream.write_all(word.as_bytes()).await?;
        stream.flush().await?;
        stream.take(LONGEST_ANSWER).read_to_end(answer).await
    }
}
