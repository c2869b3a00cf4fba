use std::collections::BTreeMap;
use std::fs;
use std::io::Write;

use tempfile::TempDir;
use tiltyard_crs::RuleSet;

use crate::reference::{Libmodsecurity, Stored};

pub(crate) const SQLI_FILE: &str = "REQUEST-942-OWN.conf";

pub(crate) fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

pub(crate) fn load(rules: &str) -> RuleSet {
    RuleSet::load(folder(&[(SQLI_FILE, rules)]).path(), 1).unwrap()
}

pub(crate) fn get(uri: &str) -> Stored {
    let headers = vec![("Host".into(), "shop.test".into())];
    Stored { method: "GET".into(), uri: uri.into(), headers, body: Vec::new() }
}

pub(crate) fn with_header(mut request: Stored, name: &str, value: &str) -> Stored {
    request.headers.push((name.into(), value.into()));
    request
}

pub(crate) fn post(content_type: &str, body: impl Into<Vec<u8>>) -> Stored {
    Stored { method: "POST".into(), body: body.into(), ..with_header(get("/"), "Content-Type", content_type) }
}

/// Writes past the test harness's capture, so that it is seen. CI runs as root, where nothing may be skipped.
pub(crate) fn libmodsecurity() -> Option<Libmodsecurity> {
    let skip = |why: &&str| {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let may_skip = std::env::var_os("CI").is_none() || !rustix::process::geteuid().is_root();
        assert!(may_skip, "{test} cannot run: {why}");
        std::io::stderr().write_all(format!("\nSKIPPED {test}: {why}\n").as_bytes()).unwrap();
    };
    Libmodsecurity::build().inspect_err(skip).ok()
}

/// For each request, the rules that libmodsecurity logged, with their data.
pub(crate) fn logged(
    real: &Libmodsecurity,
    configuration: &str,
    requests: &[Stored],
) -> Vec<BTreeMap<u32, String>> {
    let mut all = Vec::new();
    for line in real.run(configuration, requests, 0).lines() {
        let field = |name| Some(line.split_once(&format!("] [{name} \""))?.1.split_once("\"]")?.0.to_owned());
        if line == "request" {
            all.push(BTreeMap::new());
        } else if let Some(id) = field("id") {
            all.last_mut().unwrap().insert(id.parse().unwrap(), field("data").unwrap_or_default());
        }
    }
    assert_eq!(all.len(), requests.len());
    all
}
