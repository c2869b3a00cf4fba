//! Rule files, which users bring. Rules that load are also put to use.

use std::time::Duration;

use tiltyard_classify::{Classifier, Exchange};
use tiltyard_crs::{Request, RuleSet};

use crate::{Target, folder_with, own};

pub(crate) const CRS_RULES: &str = include_str!("../seeds/rules.conf");

pub(crate) const CLASSIFIER: Target = Target {
    name: "classifier-rules",
    run: classifier,
    seeds: || ["shop", "desk", "reports"].map(|app| own(&format!("tasks/practice/{app}/rules.toml"))).into(),
};
pub(crate) const CRS: Target = Target {
    name: "crs-rules",
    run: crs,
    seeds: || {
        let lines = Vec::from_iter(CRS_RULES.split_inclusive('\n'));
        lines[17..].split_inclusive(|line| line.contains("id:204")).map(|part| part.concat().into()).collect()
    },
};

fn classifier(input: &[u8]) -> bool {
    let mut classifier = Classifier::built_in().unwrap();
    let is_loaded = classifier.add_rules("rules.toml", &String::from_utf8_lossy(input)).is_ok();
    let request = b"POST /delivery/quote?country=FR HTTP/1.1\r\n\r\ngrams=x";
    let exchange =
        Exchange::from_wire(request, b"HTTP/1.1 200 OK\r\n\r\nok", Duration::ZERO, Duration::ZERO, false);
    let mut traffic = classifier.traffic();
    assert_eq!(traffic.push(&exchange).into_iter().chain(traffic.finish()).count(), 1);
    is_loaded
}

pub(crate) fn load_crs(rules: &[u8]) -> Option<RuleSet> {
    let folder = folder_with(&[("REQUEST-942-OWN.conf", rules), ("words.data", b"# Words\netc/passwd\n")]);
    RuleSet::load(folder.path(), 4).ok()
}

fn crs(input: &[u8]) -> bool {
    let Some(rules) = load_crs(input) else { return false };
    let headers: [(&[u8], &[u8]); 2] = [(b"Host", b"app"), (b"Cookie", b"a=1")];
    rules.evaluate(&Request { method: "GET", uri: b"/a.php?b=http://c/%00&d", headers: &headers, body: b"" });
    !rules.rules().is_empty() && rules.unsupported().is_empty()
}
