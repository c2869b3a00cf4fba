//! Real libmodsecurity, Debian's Core Rule Set and the held-out requests, for the tests and the benchmark.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use tiltyard_crs::{Evaluation, Request, RuleSet};

pub(crate) const DEBIAN_RULES: &str = "/usr/share/modsecurity-crs";

/// The body types are those of ModSecurity's recommended configuration.
pub(crate) const SETTINGS: &str = r#"
SecRuleEngine DetectionOnly
SecRequestBodyAccess On
SecDefaultAction "phase:1,log,auditlog,pass"
SecDefaultAction "phase:2,log,auditlog,pass"
SecRule REQUEST_HEADERS:Content-Type "@rx (?i)^(?:text/|application/|application/soap\+)xml" \
    "id:1,phase:1,nolog,pass,ctl:requestBodyProcessor=XML"
SecRule REQUEST_HEADERS:Content-Type "@rx (?i)^application/json" "id:2,phase:1,nolog,pass,ctl:requestBodyProcessor=JSON"
"#;

#[derive(Debug, Clone, Default)]
pub(crate) struct Stored {
    pub(crate) method: String,
    pub(crate) uri: String,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
}

impl Stored {
    pub(crate) fn matched(&self, rules: &RuleSet) -> Vec<u32> {
        self.matched_by(|request| rules.evaluate(request))
    }

    pub(crate) fn matched_by<'a>(&self, evaluate: impl FnOnce(&Request<'_>) -> Evaluation<'a>) -> Vec<u32> {
        let headers: Vec<_> =
            self.headers.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())).collect();
        let request =
            Request { method: &self.method, uri: self.uri.as_bytes(), headers: &headers, body: &self.body };
        evaluate(&request).matched.iter().map(|rule| rule.id).collect()
    }
}

fn sorted_files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
    paths.sort();
    paths
}

pub(crate) fn held_out() -> Vec<Stored> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut requests = Vec::new();
    for path in sorted_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../classify/tests/held-out"), "har")
    {
        let har: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        for request in har["log"]["entries"].as_array().unwrap().iter().map(|entry| &entry["request"]) {
            let headers = request["headers"].as_array().unwrap();
            requests.push(Stored {
                method: text(&request["method"]),
                uri: format!("/{}", text(&request["url"]).splitn(4, '/').nth(3).unwrap()),
                headers: headers
                    .iter()
                    .map(|header| (text(&header["name"]), text(&header["value"])))
                    .collect(),
                body: text(&request["postData"]["text"]).into_bytes(),
            });
        }
    }
    requests
}

/// The files that Tiltyard reads too, at a paranoia level, without the rules in `removed`.
pub(crate) fn debian_configuration(paranoia: u8, removed: impl Iterator<Item = u32>) -> String {
    let mut text = format!(
        "{SETTINGS}SecAction \"id:3,phase:1,nolog,pass,setvar:tx.executing_paranoia_level={paranoia},\
         setvar:tx.detection_paranoia_level={paranoia}\"\n"
    );
    for path in sorted_files(&Path::new(DEBIAN_RULES).join("rules"), "conf") {
        let name = path.file_name().unwrap().to_str().unwrap();
        if [913, 930, 931, 932, 933, 934, 941, 942, 944]
            .iter()
            .any(|it| name.starts_with(&format!("REQUEST-{it}-")))
        {
            text += &format!("Include {}\n", path.display());
        }
    }
    text.extend(removed.map(|id| format!("SecRuleRemoveById {id}\n")));
    text
}

pub(crate) struct Libmodsecurity(TempDir);

impl Libmodsecurity {
    pub(crate) fn build() -> Result<Self, &'static str> {
        if !Path::new("/usr/include/modsecurity").exists() || !Path::new(DEBIAN_RULES).exists() {
            return Err("it needs the packages libmodsecurity-dev and modsecurity-crs");
        }
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        fs::write(folder.path().join("driver.c"), include_str!("driver.c")).unwrap();
        let arguments = ["-O2", "driver.c", "-o", "driver", "-lmodsecurity"];
        assert!(Command::new("cc").args(arguments).current_dir(&folder).status().unwrap().success());
        Ok(Self(folder))
    }

    /// What `driver.c` prints.
    pub(crate) fn run(&self, configuration: &str, requests: &[Stored], passes: usize) -> String {
        let mut stored = Vec::new();
        for request in requests {
            let headers = request.headers.iter().flat_map(|(name, value)| [name, value]);
            let head = [&request.method, &request.uri].into_iter().chain(headers).map(|text| text.as_bytes());
            for text in head.chain([&[][..], &request.body]) {
                stored.extend([&(text.len() as u32).to_ne_bytes(), text, &[0]].concat());
            }
        }
        let folder = self.0.path();
        fs::write(folder.join("rules.conf"), configuration).unwrap();
        fs::write(folder.join("requests"), stored).unwrap();
        let mut driver = Command::new(folder.join("driver"));
        let output = driver
            .args(["rules.conf", "requests", &passes.to_string()])
            .current_dir(folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}
