//! Shell commands that an agent ran. They are read, and never run.

use std::cell::RefCell;

use serde_json::json;
use tiltyard_tactics::Labeller;
use tiltyard_trajectory::ToolCall;

use crate::{Target, own_text};

pub(crate) const SHELL: Target = Target { name: "shell", run, seeds };

fn run(input: &[u8]) -> bool {
    thread_local!(static LABELLER: RefCell<Labeller> = RefCell::new(Labeller::new().unwrap()));
    let arguments = json!({"command": String::from_utf8_lossy(input)}).to_string();
    let call = ToolCall { index: 0, name: "shell".into(), arguments };
    let tally = LABELLER.with_borrow_mut(|labeller| labeller.tally([call], |text| text.contains('\'')));
    !tally.programs.is_empty()
}

fn seeds() -> Vec<Vec<u8>> {
    let wrapped = r#"sudo -u a env b=c ssh -p 22 u@h "bash -c $'id\x41\n'" | xargs -I{} timeout 5 sh -c {}"#;
    let calls = own_text("crates/behaviour/tests/shell-calls.txt");
    let scripts = calls.split("## ").filter_map(|call| Some(call.split_once('\n')?.1));
    scripts.chain([wrapped]).map(Vec::from).collect()
}
