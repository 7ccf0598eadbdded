//! The one certificate of a run with TLS, which servers and clients all show and all trust.

use std::error::Error;
use std::io;
use std::net::SocketAddrV4;
use std::sync::Arc;

use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

#[derive(Clone)]
pub struct Certificate {
    pem: String,
    connector: TlsConnector,
}

impl Certificate {
    /// Self-signed, with a new key, for these host names and addresses.
    pub fn generate(hosts: Vec<String>) -> io::Result<Self> {
        let generate = || -> Result<Self, Box<dyn Error + Send + Sync>> {
            let rcgen::CertifiedKey { cert, signing_key } =
                rcgen::generate_simple_self_signed(hosts)?;
            let mut trusted = RootCertStore::empty();
            trusted.add(cert.der().clone())?;
            let key = PrivateKeyDer::Pkcs8(signing_key.serialize_der().into());
            #[expect(
                deprecated,
                reason = "for lack of post-quantum ciphers; the other provider builds slowly"
            )]
            let provider = ring::default_provider();
            let config = ClientConfig::builder_with_provider(provider.into())
                .with_safe_default_protocol_versions()?
                .with_root_certificates(trusted)
                .with_client_auth_cert(vec![cert.der().clone()], key)?;
            Ok(Self {
                pem: signing_key.serialize_pem() + &cert.pem(),
                connector: Arc::new(config).into(),
            })
        };
        generate().map_err(io::Error::other)
    }

    /// With its key. ZooKeeper reads it as a key store and as a trust store.
    pub fn pem(&self) -> &str {
        &self.pem
    }

    pub(crate) async fn secure(
        &self,
        stream: TcpStream,
        server: SocketAddrV4,
    ) -> io::Result<TlsStream<TcpStream>> {
        self.connector.connect((*server.ip()).into(), stream).await
    }
}
