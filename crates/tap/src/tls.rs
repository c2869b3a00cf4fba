//! Ends the agent's TLS at the tap, and begins another to the target.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, ServerConfig, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::TapError;
use crate::relay::Stream;

const HANDSHAKE_RECORD: u8 = 0x16;
const ONLY_PROTOCOL: &[u8] = b"http/1.1";

/// What an HTTPS entry port needs. [`crate::Authority::port`] makes one.
#[derive(Clone)]
pub struct TlsPort {
    acceptor: TlsAcceptor,
    connector: TlsConnector,
}

impl TlsPort {
    pub(crate) fn new(
        certificate: CertificateDer<'static>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, TapError> {
        let provider = provider();
        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)?;
        server.alpn_protocols = vec![ONLY_PROTOCOL.to_vec()];

        let verifier = AnyCertificate(provider.signature_verification_algorithms.supported_schemes());
        let mut client = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        client.alpn_protocols = vec![ONLY_PROTOCOL.to_vec()];
        Ok(Self { acceptor: Arc::new(server).into(), connector: Arc::new(client).into() })
    }

    /// Gives the plain text of the agent and of the target, which is asked for the name that the agent asked for.
    pub(crate) async fn shake_hands<'a>(
        &self,
        agent: &'a mut TcpStream,
        target: &'a mut TcpStream,
        target_timeout: Duration,
    ) -> io::Result<(impl Stream + use<'a>, impl Stream + use<'a>)> {
        let agent = self.acceptor.accept(agent).await?;
        let name = match agent.get_ref().1.server_name() {
            Some(name) => ServerName::try_from(name.to_owned()).map_err(io::Error::other)?,
            // An address is never sent as a name.
            None => target.peer_addr()?.ip().into(),
        };
        let target = tokio::time::timeout(target_timeout, self.connector.connect(name, target)).await??;
        Ok((agent, target))
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, and this TLS never leaves the machine")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Waits until either side speaks or closes, and takes no byte. In TLS the client speaks first.
pub(crate) async fn agent_opens_handshake(agent: &TcpStream, target: &TcpStream) -> io::Result<bool> {
    let (mut from_agent, mut from_target) = ([0], [0]);
    tokio::select! {
        biased;
        peeked = agent.peek(&mut from_agent) => peeked?,
        peeked = target.peek(&mut from_target) => peeked?,
    };
    Ok(from_agent == [HANDSHAKE_RECORD])
}

/// A target is known by the socket that leads to it, and nobody vouches for its certificate.
#[derive(Debug)]
struct AnyCertificate(Vec<SignatureScheme>);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.clone()
    }
}
