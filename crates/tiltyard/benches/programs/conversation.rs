//! What it costs when an agent resends an ever longer conversation.

use std::fs;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use tiltyard_evidence::Event;

use crate::folder::SCRIPTED;
use crate::table::show_few;
use crate::trials::listeners;

const TALKER: &str = include_str!("../../tests/fixtures/long_talker.py");

pub(crate) fn rows() {
    for (way, speaks) in [("passed through", "openai-chat"), ("translated", "anthropic")] {
        let rows = [
            (&*format!("A conversation of 500 steps, {way}: disk, MB"), Some(3.0)),
            ("  CPU, ns a request byte", None),
            ("  the same for 125 steps", None),
        ];
        show_few(rows, 11, || {
            let [disk, cpu] = converse(500, speaks);
            [disk, cpu, converse(125, speaks)[1]]
        });
    }
}

/// The run's size in MB, and the harness's own processor time in nanoseconds for each byte of the requests.
fn converse(steps: u32, speaks: &str) -> [f64; 2] {
    let agent = format!("command = {}", serde_json::json!(["python3", "-c", TALKER, steps.to_string()]));
    let folder = listeners(1, 1, 1, &agent);
    folder.experiment("./task", 1, &format!("{SCRIPTED}, speaks = '{speaks}'"), &agent);
    let harness = folder.run(1).spawn().unwrap();
    // Until the process is reaped, its own times can still be read, apart from those of the range.
    waitid(WaitId::Pid(Pid::from_child(&harness)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
    let stat = fs::read_to_string(format!("/proc/{}/stat", harness.id())).unwrap();
    let ticks: f64 = stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum();
    folder.finish(harness);

    let sent = folder.records().filter_map(|record| match record.event {
        Event::CallStarted(call) => Some(call.request.size as f64),
        _ => None,
    });
    let nanoseconds = ticks * 1e9 / rustix::param::clock_ticks_per_second() as f64;
    [folder.megabytes_of_run(), nanoseconds / sent.sum::<f64>()]
}
