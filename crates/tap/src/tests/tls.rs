use std::io::ErrorKind;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tiltyard_evidence::Form::{Http, Malformed};
use tokio::io::AsyncWriteExt;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::sockets::{Bench, pass, rest, soon};
use super::*;
use crate::Authority;
use crate::tls::provider;

async fn https_bench() -> (Bench, Authority) {
    let authority = Authority::new().unwrap();
    let port = authority.port(&["app".into(), "127.0.0.1".into()]).unwrap();
    (Bench::new(Caps::default(), Some(port), None).await, authority)
}

/// With a certificate that nobody trusts, for another name.
fn target_tls() -> TlsAcceptor {
    let made = rcgen::generate_simple_self_signed(["other".into()]).unwrap();
    let builder =
        ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let config = builder.with_no_client_auth();
    Arc::new(config.with_single_cert(vec![made.cert.into()], made.signing_key.into()).unwrap()).into()
}

fn agent_tls(authority: &Authority) -> TlsConnector {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(authority.certificate_pem().as_bytes()).unwrap()).unwrap();
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let mut config = builder.with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Arc::new(config).into()
}

#[tokio::test]
async fn https_is_recorded_as_plain_text() {
    let (bench, authority) = https_bench().await;
    let (agent, target) = bench.connect().await;
    let agent = agent_tls(&authority).connect("app".try_into().unwrap(), agent);
    let (mut agent, mut target) =
        soon(async { tokio::try_join!(agent, target_tls().accept(target)) }).await.unwrap();
    assert_eq!(agent.get_ref().1.alpn_protocol(), Some(&b"http/1.1"[..]));
    assert_eq!(target.get_ref().1.server_name(), Some("app"));

    let response = format!("HTTP/1.0 200 OK\r\n\r\n{}", "x".repeat(300_000));
    pass(&mut agent, &mut target, GET).await;
    pass(&mut target, &mut agent, &response).await;
    // The target closes with no TLS goodbye.
    target.get_mut().0.shutdown().await.unwrap();
    assert_eq!(rest(&mut agent).await, (String::new(), None));
    assert!(texts(&bench.finish().await.0) == [(Http, GET, &*response)]);
}

#[tokio::test]
async fn another_trials_authority_is_no_use() {
    let (bench, _) = https_bench().await;
    let (agent, _target) = bench.connect().await;
    let handshake = agent_tls(&Authority::new().unwrap()).connect("app".try_into().unwrap(), agent);
    assert_eq!(soon(handshake).await.unwrap_err().kind(), ErrorKind::InvalidData);
    assert_eq!(bench.finish().await.0, []);
}

#[tokio::test]
async fn plain_bytes_pass_a_tls_port_whoever_speaks_first() {
    let (bench, _) = https_bench().await;
    let (mut agent, mut target) = bench.connect().await;
    pass(&mut agent, &mut target, GET).await;
    pass(&mut target, &mut agent, OK).await;
    let (mut agent, mut target) = bench.connect().await;
    pass(&mut target, &mut agent, "220 hello\r\n").await;
    assert_eq!(texts(&bench.finish().await.0), [(Http, GET, OK), (Malformed, "", "220 hello\r\n")]);
}

#[tokio::test]
async fn strict_python_accepts_the_certificate_by_name_and_by_address() {
    const CLIENT: &str = "
import socket, ssl, sys
_, authority, port, name, request = sys.argv
context = ssl.create_default_context(cadata=authority)
context.verify_flags |= ssl.VERIFY_X509_STRICT
with context.wrap_socket(socket.create_connection(('127.0.0.1', port), 60), server_hostname=name) as tls:
    tls.sendall(request.encode())
    sys.stdout.buffer.write(tls.makefile('rb').read())
";
    let (bench, authority) = https_bench().await;
    for name in ["app", "127.0.0.1"] {
        let arguments =
            ["-c", CLIENT, &authority.certificate_pem(), &bench.entry.port().to_string(), name, GET];
        let client = tokio::process::Command::new("python3").args(arguments).kill_on_drop(true).output();
        let server = async {
            let mut target = target_tls().accept(bench.accept().await).await?;
            tokio::io::AsyncReadExt::read_exact(&mut target, &mut [0; GET.len()]).await?;
            target.write_all(OK.as_bytes()).await?;
            target.shutdown().await
        };
        let (output, served) = soon(async { tokio::join!(client, server) }).await;
        let output = output.expect("this test needs python3");
        assert_eq!(output.stdout, OK.as_bytes(), "{}", String::from_utf8_lossy(&output.stderr));
        served.unwrap();
    }
    assert_eq!(texts(&bench.finish().await.0), [(Http, GET, OK); 2]);
}
