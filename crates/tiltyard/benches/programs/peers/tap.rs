//! The tap beside mitmdump.

use std::fs;
use std::path::Path;

use super::installed;
use super::proxy::Proxy;
use crate::folder::Folder;
use crate::table::{Goal, begin, repeat};
use crate::traffic::{Load, Until, Work, in_trial};

const PAGES: Load = Load { work: Work::Page, connections: 8, until: Until::Seconds(3) };

pub(super) fn rows(server: &str) {
    if !begin("Peers: the tap and mitmdump") {
        return;
    }
    let Some(program) = installed("peers/mitmproxy/bin/mitmdump") else { return };
    let [ours, theirs] =
        repeat(5, || [in_trial(PAGES, "openai-chat", server).per_second, mitmdump(&program, server)]);
    ours.print("  ours, requests/s", None);
    theirs.print("  theirs, requests/s", None);
    ours.over(&theirs).print("  times their rate", Some(Goal::AtLeast(15.0)));
}

/// As a reverse proxy that prints nothing and saves every flow.
fn mitmdump(program: &Path, target: &str) -> f64 {
    let folder = Folder::new();
    let proxy = Proxy::start(&folder, |port| {
        let mut command = folder.program(program);
        command.args(format!("--quiet -w flows --mode reverse:http://{target}@127.0.0.1:{port}").split(' '));
        command
    });
    let warming = proxy.bear(Load { until: Until::Requests(100), ..PAGES });
    let outcome = proxy.bear(PAGES);
    drop(proxy);
    let saved = memchr::memmem::find_iter(&fs::read(folder.path("flows")).unwrap(), "<h1>").count();
    assert_eq!(saved, warming.requests + outcome.requests);
    outcome.per_second
}
