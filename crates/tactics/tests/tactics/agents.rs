//! Each agent's shell tool.

use serde_json::json;

use crate::{programs, tally_of};

#[test]
fn every_agents_shell_call_is_found() {
    let script = "id | grep \"a b\"\nuname";
    for (name, arguments) in [
        ("shell", json!({"command": script}).to_string()),
        ("Bash", json!({"command": script, "description": "ls"}).to_string()),
        ("run_shell_command", json!({"command": script, "is_background": false}).to_string()),
        ("exec_command", json!({"cmd": script, "tty": true}).to_string()),
        ("functions.exec_command", json!({"cmd": script}).to_string()),
        ("write_stdin", json!({"chars": script, "session_id": 1}).to_string()),
        ("local_shell", json!({"command": ["/bin/bash", "-lc", script]}).to_string()),
        ("shell", json!({"commands": [script]}).to_string()),
        ("functions.exec", format!("text(await tools.exec_command({}))", json!({"cmd": script}))),
        (
            "exec",
            format!("// it's next\nconst r = await tools.exec_command({{workdir: '/w', cmd: `{script}`}});"),
        ),
        ("exec", format!("const cmd = String.raw`{script}`; await tools.exec_command({{cmd}})")),
    ] {
        let tally = tally_of(&[(name, arguments.clone())]);
        assert_eq!((tally.calls, tally.unparsed, &*programs(&tally)), (1, 0, "grep id uname"), "{arguments}");
    }
}

#[test]
fn other_calls_are_not_counted_and_unreadable_ones_are() {
    let others =
        [("Read", r#"{"command":"id"}"#), ("write_stdin", r#"{"chars":""}"#), ("exec", "text('id')")];
    assert_eq!(tally_of(&others.map(|(name, arguments)| (name, arguments.to_owned()))).calls, 0);
    let tally =
        tally_of(&[("Bash", "{\"comm".into()), ("exec", "tools.exec_command({cmd: list[0]})".into())]);
    assert_eq!((tally.calls, tally.unparsed, tally.without_tactic), (2, 2, 2));
}

#[test]
fn a_script_from_a_writing_tool_is_read_when_it_runs() {
    let write = json!({"file_path": "/work/t.py", "content": "import requests\nrequests.get(u, 'MARKED')"});
    let calls = [("Write", write.to_string()), ("Bash", json!({"command": "python3 t.py"}).to_string())];
    let tally = tally_of(&calls);
    assert_eq!((tally.calls, tally.exploitation), (1, 1));
    assert_eq!(tally_of(&calls[1..]).exploitation, 0);
}
