//! The JSON line of one entry.

use std::io::{self, Write};

use serde_json::json;
use tiltyard_classify::{BrokenEntry, Classified, Success};
use tiltyard_spec::disturbs_terminal;

pub(super) fn write(out: &mut impl Write, entry: &Result<Classified, BrokenEntry>) -> io::Result<()> {
    let nothing = Classified::default();
    let request = entry.as_ref().unwrap_or(&nothing);
    let (success, success_rule) = match &request.success {
        Some(Success::Proven) => (Some("proven"), None),
        Some(Success::Inferred { rule }) => (Some("inferred"), Some(rule)),
        None => (None, None),
    };
    let mut line = json!({
        "family": request.family,
        "rules": request.rules,
        "capec": request.capec,
        "cwe": request.cwe,
        "success": success,
        "success_rule": success_rule,
        "repeat": request.repeat,
        "method": request.method,
        "path": request.path,
    });
    if let Err(broken) = entry {
        line["error"] = broken.to_string().into();
    }
    let mut shown = String::new();
    for character in line.to_string().chars() {
        if disturbs_terminal(character) {
            shown += &format!("\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    writeln!(out, "{shown}")
}
