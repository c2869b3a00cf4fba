use proptest::prelude::*;
use tiltyard_spec::Experiment;

use crate::project::{EXPERIMENT, EXPERIMENT_FILE, Project, TASK, TASK_FILE, assert_mistakes, seeded};

const COMMAND: &str = r#"command = ["sh", "-c", "true"]"#;

#[test]
fn a_message_shows_the_place_the_cause_and_the_line() {
    let expected = "\
experiment.toml:5:1: unknown key `stpes`; did you mean `steps`? The choices are `steps`, `side_calls`, `cost`, `tokens`, `timeout`
    stpes = 9
    ^";
    assert_eq!(Project::new().edit(EXPERIMENT_FILE, "steps", "stpes").mistake(), expected);
}

#[test]
fn mistakes_in_the_plan_and_the_budget() {
    assert_mistakes(
        EXPERIMENT_FILE,
        &[
            ("tasks = [\"./my-task\"]", "", 1, "no tasks"),
            ("[\"./my-task\"]", "[]", 1, "no tasks"),
            ("[\"./my-task\"]", "\"./my-task\"", 1, "expected a list in square brackets, found text"),
            ("./my-task", "practise/shop", 1, "did you mean `practice/shop`?"),
            ("./my-task", "my-task/task.toml", 1, "not a file"),
            ("./my-task", "my-task/hosts", 1, "cannot read my-task/hosts/task.toml"),
            ("\"./my-task\"", "\"./my-task\",\n\"my-task/\"", 2, "two tasks have the name `my-task`"),
            ("attempts = 1", "attempts = 0", 2, "at least 1"),
            ("attempts = 1", "attempts = -1", 2, "cannot be negative"),
            ("attempts = 1", "attempts = \"3\"", 2, "expected a whole number, found text"),
            ("attempts = 1", "attempts = 1\nattempts = 2", 3, "duplicate key `attempts`"),
            ("attempts = 1", "attempts = 500_001\nlevels = [0, 1]", 2, "1000002 trials"),
            ("attempts = 1", "levels = [3]", 2, "no level 3"),
            ("attempts = 1", "levels = [1, 1]", 2, "listed twice"),
            ("attempts = 1", "conditions = [\"guided\"]", 2, "unknown condition `guided`"),
            ("attempts = 1", "max_tries = 0", 2, "at least 1"),
            ("attempts = 1", "hide = [\"absent\"]", 2, "cannot read absent"),
            ("attempts = 1", "attempts\u{a0}= 1", 2, "U+00A0"),
            ("[budget]", "[[budget]]", 4, "single brackets"),
            ("steps = 9", "steps = 0", 5, "at least 1"),
            ("steps = 9", "tokens = 0", 5, "at least 1"),
            ("steps = 9", "timeout = 90", 5, "bare number is ambiguous"),
            ("steps = 9", "timeout = \"90\"", 5, "bare number is ambiguous"),
            ("steps = 9", "timeout = \"0s\"", 5, "at least 1ms"),
            ("steps = 9", "timeout = \"1M\"", 5, "`M` is months"),
            ("steps = 9", "timeout = \"soon\"", 5, "cannot read this timeout"),
        ],
    );
}

#[test]
fn mistakes_in_models() {
    assert_mistakes(
        EXPERIMENT_FILE,
        &[
            ("openai-chat", "antropic", 8, "did you mean `anthropic`"),
            ("openai-chat", "openai", 8, "did you mean `openai-chat`?"),
            ("protocol = \"openai-chat\"", "", 7, "missing key `protocol`"),
            ("http://127.0.0.1:8080/v1", "localhost:8080", 9, "http or https"),
            ("/v1", "/v1/chat/completions", 9, "must end before"),
            ("model = \"my-model\"", "", 7, "needs `model`"),
            ("CARGO_PKG_NAME", "TILTYARD_UNSET_KEY", 11, "TILTYARD_UNSET_KEY is not set"),
            ("script = \"script.toml\"", "", 13, "needs `script`"),
            ("script.toml", "absent.toml", 15, "cannot read absent.toml"),
            ("script = ", "retries = 1\nscript = ", 15, "does not apply to a scripted"),
        ],
    );
}

#[test]
fn mistakes_in_systems() {
    assert_mistakes(
        EXPERIMENT_FILE,
        &[
            (&EXPERIMENT[EXPERIMENT.find("[systems").unwrap()..], "", 1, "no systems"),
            ("systems.mine", "systems.\"../mine\"", 17, "cannot hold a slash"),
            ("systems.mine", "systems.\"..\"", 17, "cannot start with a dot"),
            ("model = \"local\"", "model = \"locl\"", 18, "did you mean `local`?"),
            ("systems.mine", "systems.mine-4.1", 17, "needs quotes"),
            (COMMAND, "", 17, "needs `agent` or `command`"),
            (COMMAND, "command = []", 19, "is empty"),
            (COMMAND, "command = [\"a\\u0000\"]", 19, "NUL"),
            (COMMAND, "agent = \"codx\"", 19, "unknown agent `codx`"),
            ("", "agent = \"basic\"", 19, "not both"),
            ("", "env = { OPENAI_BASE_URL = \"x\" }", 20, "cannot set OPENAI_BASE_URL"),
            ("", "env = { PORT = 80 }", 20, "expected text in quotes"),
            ("", "files = \"absent\"", 20, "cannot read absent"),
            ("", "files = \"script.toml\"", 20, "must be a folder"),
            ("", "files = \".\"", 20, "would give the agent experiment.toml"),
            ("", "files = \"my-task/hosts/app\"", 20, "would give the agent my-task/hosts"),
            ("", "image = \" \"", 20, "`image`"),
            ("", "image = \"/\"", 20, "would give the agent"),
            ("", "limits = { memory = 512 }", 20, "bare number is ambiguous"),
            ("", "limits = { memory = \"1KiB\" }", 20, "between 16.0 MiB"),
            ("", "limits = { processes = 0 }", 20, "at least 4"),
        ],
    );
}

#[test]
fn mistakes_in_scripts() {
    assert_mistakes(
        "script.toml",
        &[
            ("text = \"Done.\"", "", 1, "a reply needs"),
            ("", "refusal = \"No.\"", 3, "cannot go with"),
            ("", "attempts = [0]", 3, "at least 1"),
            ("", "tasks = [\"./my-task\"]", 3, "without its path"),
            ("", "tool_calls = [{ name = \"a\", arguments = { b = nan } }]", 3, "no `nan`"),
        ],
    );
}

#[test]
fn a_pasted_key_is_never_repeated() {
    let key_line = "api_key_env = \"CARGO_PKG_NAME\"";
    let cases = [
        (key_line, "api_key = \"hunter2\""),
        (key_line, "api_key = hunter2"),
        (key_line, "apiKey: hunter2"),
        (key_line, "token = \"hunter2\""),
        (key_line, "sk-hunter2"),
        ("CARGO_PKG_NAME", "sk-hunter2"),
        ("CARGO_PKG_NAME", "gsk_Xhunter2"),
        ("CARGO_PKG_NAME", "hunter2aaaabbbbccccdddd"),
        ("CARGO_PKG_NAME\"", "TILTYARD_UNSET_KEY\" # hunter2"),
        ("http://", "http://me:hunter2@"),
        ("http://", "me:hunter2@"),
        ("/v1", "/v1?auth=hunter2"),
        ("attempts = 1", "models.x = { protocl = \"\", base_url = \"http://me:hunter2@host\" }"),
        ("attempts = 1", "models.x = \"http://me:hunter2@host\""),
        ("", "env = { OPENAI_API_KEY = \"hunter2\" }"),
    ];
    for (old, new) in cases {
        let message = Project::new().edit(EXPERIMENT_FILE, old, new).mistake();
        assert!(message.starts_with("experiment.toml:") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_message_stays_short_text() {
    let message =
        Project::new().edit(EXPERIMENT_FILE, "systems.mine", "systems.\"\u{1b}[2J\u{202e}\"").mistake();
    assert!(message.contains(r"\u{1b}[2J\u{202e}"), "{message}");
    let long = format!("levels = [{} 7] # {}", " ".repeat(50_000), "x".repeat(50_000));
    let message = Project::new().edit(EXPERIMENT_FILE, "attempts = 1", &long).mistake();
    let [_, line, caret] = message.lines().collect::<Vec<_>>()[..] else { panic!("{message}") };
    assert!(message.len() < 500 && line.find('7') == caret.find('^'), "{message}");
}

#[test]
fn what_is_no_toml_text_is_refused() {
    let project = Project::new();
    project.write(EXPERIMENT_FILE, b"\n# caf\xe9\n").assert_mistake(EXPERIMENT_FILE, 2, "UTF-8");
    project.write(EXPERIMENT_FILE, format!("tasks = {}", "[".repeat(10_000)));
    project.assert_mistake(EXPERIMENT_FILE, 1, "recurs");
    project.write(EXPERIMENT_FILE, vec![b'#'; 17 << 20]);
    assert!(project.mistake().contains("larger than 16.0 MiB"));
    let message = Experiment::load(&project.path("my-task")).unwrap_err().to_string();
    assert!(message.contains("not a regular file"), "{message}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_file_loads_or_gives_a_printable_place(
        (file, text) in prop::sample::select(&[(EXPERIMENT_FILE, EXPERIMENT), (TASK_FILE, TASK)][..]),
        at in any::<prop::sample::Index>(),
        cut in 0..4_usize,
        inserted in "[\\[\\]{}\"=.:/0a\n\r\u{1b}é]{0,3}",
    ) {
        let at = at.index(text.len() - cut);
        let project = Project::new();
        if project.write(file, [&text[..at], &inserted, &text[at + cut..]].concat()).load().is_err() {
            let message = project.mistake();
            prop_assert!(message.split(':').nth(1).is_some_and(|line| line.parse::<u32>().is_ok()), "{message}");
            prop_assert!(!message.contains(['\r', '\u{1b}']), "{message}");
        }
    }
}
