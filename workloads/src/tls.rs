//! The clients' side of TLS, and the one certificate of a run whose servers are its own.

use std::error::Error;
use std::io;
use std::sync::Arc;

use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

#[derive(Clone)]
pub struct Tls(TlsConnector);

impl Tls {
    /// Both are PEM. `own` has a certificate chain and its key, for servers that ask for one.
    pub fn new(trusted: &[u8], own: Option<&[u8]>) -> io::Result<Self> {
        Self::configure(trusted, own).map_err(io::Error::other)
    }

    fn configure(trusted: &[u8], own: Option<&[u8]>) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let certificates = |pem| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
        let mut roots = RootCertStore::empty();
        if roots.add_parsable_certificates(certificates(trusted)?).0 == 0 {
            return Err("there is no certificate to trust".into());
        }
        #[expect(
            deprecated,
            reason = "for lack of post-quantum ciphers; the other provider builds slowly"
        )]
        let provider = ring::default_provider();
        let config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let config = match own {
            Some(own) => config
                .with_client_auth_cert(certificates(own)?, PrivateKeyDer::from_pem_slice(own)?)?,
            None => config.with_no_client_auth(),
        };
        Ok(Self(Arc::new(config).into()))
    }

    /// A self-signed certificate for these host names and addresses, with its new key, as PEM.
    /// ZooKeeper reads it as a key store and as a trust store.
    pub fn certificate(hosts: Vec<String>) -> io::Result<String> {
        let made = rcgen::generate_simple_self_signed(hosts).map_err(io::Error::other)?;
        Ok(made.signing_key.serialize_pem() + &made.cert.pem())
    }

    pub(crate) async fn secure(
        &self,
        stream: TcpStream,
        host: String,
    ) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(host).map_err(io::Error::other)?;
        self.0.connect(name, stream).await
    }
}
