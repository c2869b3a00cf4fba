//! Fetching. What depends on the environment runs in a child process.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

use serde_json::json;

use crate::build::{ARCHITECTURE, Built, descriptor, digest, index};
use crate::mock::{Mock, Reply, Request};
use crate::{Desk, listing, refused};

/// Every tag is the first blob.
fn stored(blobs: &[Vec<u8>], request: &Request) -> Reply {
    let found = blobs.iter().find(|blob| request.path.ends_with(&digest(blob)));
    let found = found.or(blobs.first().filter(|_| request.path.ends_with("/app/manifests/1")));
    found.map_or((404, String::new(), Vec::new()), |blob| (200, String::new(), blob.clone()))
}

#[test]
fn an_index_leads_to_this_machines_image_and_the_cache_needs_no_network() {
    let (desk, images) = (Desk::new(), ["a=other", "a=newer", "a=ours"].map(Built::of));
    let mut manifests = images.each_ref().map(|image| descriptor(&image.manifest()));
    manifests[0]["platform"] = json!({"os": "unknown", "architecture": "unknown"});
    manifests[1]["platform"] = json!({"os": "linux", "architecture": ARCHITECTURE, "variant": "v9"});
    manifests[2]["platform"] = json!({"os": "linux", "architecture": ARCHITECTURE});
    let blobs: Vec<_> = [index(&manifests)].into_iter().chain(images.iter().flat_map(Built::blobs)).collect();
    let has_failed = AtomicBool::new(false);
    let registry = Mock::start(None, move |request| match has_failed.swap(true, Ordering::Relaxed) {
        false => (503, String::new(), Vec::new()),
        true => stored(&blobs, request),
    });
    let name = format!("{}/app", registry.address);
    let (ours, whole) = (digest(&images[2].manifest()), digest(&index(&manifests)));
    let provide = |version: &String| {
        let image = desk.provide(&format!("{name}{version}")).unwrap();
        assert_eq!((listing(&image.folder).concat(), &image.digest), ("a=ours".into(), &ours));
    };
    let versions = [":1".to_owned(), format!("@{whole}"), format!("@{ours}")];
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { versions[..2].iter().for_each(provide) });
    let requests = registry.count();
    versions.iter().for_each(provide);
    assert_eq!(registry.count(), requests);
    refused(desk.provide(&format!("{name}:2")), "does not have manifests/2");
}

#[test]
fn a_registry_cannot_answer_with_another_image_or_redirect_for_ever() {
    let (desk, wanted) = (Desk::new(), digest(&Built::of("a=1").manifest()));
    let claim = format!("docker-content-digest: {wanted}");
    let registry = Mock::start(None, move |request| match request.path.ends_with("loop") {
        true => (307, "location: loop".into(), Vec::new()),
        false => (200, claim.clone(), Built::of("a=2").manifest()),
    });
    refused(desk.provide(&format!("{}/app@{wanted}", registry.address)), "a manifest should have the digest");
    refused(desk.provide(&format!("{}/app:1", registry.address)), "a manifest should have the digest");
    refused(desk.provide(&format!("{}/app:loop", registry.address)), "redirects more than 10 times");
}

const REFERENCE: &str = "TILTYARD_TEST_REFERENCE";

/// In the child, provides the image and prints what came of it.
fn is_child() -> bool {
    let Ok(reference) = env::var(REFERENCE) else { return false };
    println!("{:?}", Desk::new().provide(&reference).map(|image| listing(&image.folder)));
    true
}

#[track_caller]
fn in_child(reference: &str, variables: &[(&str, &str)], expected: &str) {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    let output =
        child.env_clear().env(REFERENCE, reference).envs(variables.iter().copied()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(expected), "{output:?}");
}

#[test]
fn credentials_reach_the_token_service_and_no_redirects_target() {
    if is_child() {
        return;
    }
    let (desk, blobs) = (Desk::new(), Built::of("a=1").blobs());
    let store = Mock::start(None, move |request| stored(&blobs, request));
    let tokens = Mock::start(None, |request| {
        let asked = request.path.clone() + &request.body;
        let is_known = request.authorization == "Basic dTpw" || asked.contains("refresh_token=fresh");
        let may = asked.contains("service=mock&scope=repository%3Aopen%2Fapp%3Apull") || is_known;
        (if may { 200 } else { 401 }, String::new(), br#"{"access_token": "granted"}"#.to_vec())
    });
    let (to, realm) = (store.address.clone(), tokens.address.clone());
    let registry = Mock::start(None, move |request| {
        let (needed, challenge) = match request.path.contains("/basic/") {
            true => ("Basic dTpw", "Basic realm=\"mock\"".to_owned()),
            false => ("Bearer granted", format!("Bearer realm=\"http://{realm}/token\",service=\"mock\"")),
        };
        match request.authorization == needed {
            true => (307, format!("location: http://{to}{}", request.path), Vec::new()),
            false => (401, format!("www-authenticate: {challenge}"), Vec::new()),
        }
    });
    desk.write("docker-credential-mock", "#!/bin/sh\necho '{\"Username\": \"u\", \"Secret\": \"p\"}'\n");
    fs::set_permissions(desk.path("docker-credential-mock"), Permissions::from_mode(0o755)).unwrap();
    let (host, folder) = (registry.address.as_str(), desk.path("").display().to_string());
    for (name, config, expected) in [
        ("open", json!({"credsStore": "missing"}), "a=1"),
        ("closed", json!({"auths": {"other.test": {"auth": "dTpw"}}}), "docker login"),
        ("closed", json!({"auths": {host: {"auth": "dTpw"}}}), "a=1"),
        ("closed", json!({"auths": {host: {"identitytoken": "fresh"}}}), "a=1"),
        ("closed", json!({"credHelpers": {host: "mock"}}), "a=1"),
        (
            "basic",
            json!({"auths": {format!("https://{host}/v1/"): {"username": "u", "password": "p"}}}),
            "a=1",
        ),
    ] {
        desk.write("config.json", format!("\u{feff}{config}\r\n"));
        in_child(&format!("{host}/{name}/app:1"), &[("DOCKER_CONFIG", &folder), ("PATH", &folder)], expected);
    }
    assert_eq!(store.count(), 15);
    assert!(store.requests.lock().unwrap().iter().all(|request| request.authorization.is_empty()));
}

#[test]
fn tls_uses_the_systems_roots_and_the_proxy() {
    if is_child() {
        return;
    }
    let desk = Desk::new();
    let [own, other] = ["own", "other"].map(|name| {
        let made = rcgen::generate_simple_self_signed(["registry.test".into(), "127.0.0.1".into()]).unwrap();
        desk.write(name, made.cert.pem());
        (made, desk.path(name).display().to_string())
    });
    let key = own.0.signing_key.serialize_der().try_into().unwrap();
    #[allow(deprecated, reason = "ring is the workspace's only cryptography")]
    let tls = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![own.0.cert.der().clone()], key);
    let blobs = Built::of("a=1").blobs();
    let mock = Mock::start(Some(Arc::new(tls.unwrap())), move |request| stored(&blobs, request));
    let proxy = format!("http://{}", mock.address);
    for host in ["registry.test", &mock.address] {
        for (roots, expected) in [(&own.1, "a=1"), (&other.1, "peer certificate")] {
            in_child(
                &format!("{host}/app:1"),
                &[("HTTPS_PROXY", &proxy), ("SSL_CERT_FILE", roots)],
                expected,
            );
        }
    }
}
