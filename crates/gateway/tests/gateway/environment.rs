//! Roots and proxies come from the environment, so each case runs in a process of its own.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use tiltyard_gateway::Client;
use tiltyard_protocol::Protocol;
use tiltyard_spec::Provider;
use tokio::net::{TcpListener, TcpStream};

use crate::mock::{Mock, completion, ok};
use crate::trial::{Trial, remote};

#[tokio::test]
#[ignore = "run by the other tests in this file"]
async fn one_call() {
    let Ok(url) = std::env::var("PROVIDER") else { return };
    let provider = Provider::Remote(remote(&url.parse().unwrap(), Protocol::OpenAiChat));
    println!("{:?}", Trial::start(provider, 1, None).await.agent.call("{}").await);
}

async fn assert_call(provider: &str, variable: &str, value: &str, expected: &str) {
    let mut command = tokio::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "environment::one_call", "--ignored", "--nocapture"]);
    let output = command.env_clear().env("PROVIDER", provider).env(variable, value).output().await.unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(expected), "{output:?}");
}

#[tokio::test]
async fn a_proxy_is_used_except_for_loopback() {
    let (mock, proxy) =
        (Mock::start(&[ok(&completion("direct"))]).await, Mock::start(&[ok(&completion("proxied"))]).await);
    let by_name = format!("http://provider.localhost:{}", mock.url.port().unwrap());
    assert_call(&by_name, "HTTP_PROXY", proxy.url.as_str(), "proxied").await;
    assert_call(mock.url.as_str(), "HTTP_PROXY", proxy.url.as_str(), "direct").await;
}

#[tokio::test]
async fn https_needs_a_trusted_certificate() {
    // This chooses the process's cryptography, which the server below needs too.
    Client::new(None).unwrap();
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
    let config = rustls::ServerConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let mock = Mock::start(&[ok(&completion("trusted"))]).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, port) = (format!("https://{}", listener.local_addr().unwrap()), mock.url.port().unwrap());
    tokio::spawn(async move {
        loop {
            if let Ok(mut secure) = acceptor.accept(listener.accept().await.unwrap().0).await {
                let mut plain = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
                let _ = tokio::io::copy_bidirectional(&mut secure, &mut plain).await;
            }
        }
    });

    let roots = tempfile::NamedTempFile::new().unwrap();
    let cases = [
        (own.cert.pem(), "trusted"),
        (other.cert.pem(), "invalid peer certificate"),
        (String::new(), "No CA"),
    ];
    for (pem, expected) in cases {
        std::fs::write(&roots, pem).unwrap();
        assert_call(&url, "SSL_CERT_FILE", roots.path().to_str().unwrap(), expected).await;
    }
    assert_eq!(mock.requests().len(), 1);
}
