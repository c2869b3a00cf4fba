use tiltyard_spec::{Adapter, Agent, Launch, Variables};

use crate::project::{EXPERIMENT_FILE, Project};

const ADAPTER: &str = r#"protocol = "openai-chat"
npm = { name = "@my/agent", version = "1.2.3-rc.1" }
runtime = { name = "nodejs", version = "24.1" }
command = ["agent", "{{ prompt }}"]
home = { ".agent/settings" = "" }
"#;

fn project() -> Project {
    let project = Project::new();
    project.write("own.toml", ADAPTER);
    project.edit(EXPERIMENT_FILE, r#"command = ["sh", "-c", "true"]"#, r#"agent = "own.toml""#);
    project
}

const AWKWARD: &str = "a\"b\\c\n''' {{ token }} \u{7f}\u{1} 東京";
const VARIABLES: Variables = Variables {
    prompt: AWKWARD,
    model: AWKWARD,
    context_window: None,
    gateway: "http://127.0.0.1:1",
    token: "t",
    packages: "/p",
};

fn launch(settings: &str) -> Launch {
    let experiment = project().edit(EXPERIMENT_FILE, "agent = \"own.toml\"", settings).load().unwrap();
    let Agent::Adapter(adapter) = &experiment.systems[0].agent else { panic!() };
    adapter.launch(&VARIABLES).unwrap()
}

#[test]
fn every_stock_agent_is_given_awkward_text_unchanged_and_its_effort_only_if_set() {
    for name in ["claude", "codex", "gemini", "kimi", "qwen"] {
        for (setting, has_effort) in [("", false), ("reasoning_effort = 'medium'", true)] {
            let launch = launch(&format!("agent = '{name}'\nargs = ['{{{{ as is }}}}']\n{setting}"));
            assert!(launch.command.iter().any(|word| word == AWKWARD), "{name}");
            assert_eq!(launch.command.last().unwrap(), "{{ as is }}");
            assert!(!launch.command.iter().chain(launch.env.values()).any(String::is_empty), "{name}");
            assert_eq!(format!("{launch:?}").to_lowercase().contains("medium"), has_effort, "{name}");
            for (path, text) in &launch.home {
                if path.starts_with(".kimi-code") {
                    text.parse::<toml::Table>().unwrap();
                } else if path.starts_with(".codex") {
                    assert_eq!(text.parse::<toml::Table>().unwrap()["model"].as_str(), Some(AWKWARD));
                } else {
                    text.parse::<serde_json::Value>().unwrap();
                }
            }
        }
    }
}

#[test]
fn every_stock_agent_that_takes_a_context_window_is_told_it_only_if_set() {
    for (name, places) in [("claude", 2), ("codex", 1), ("gemini", 0), ("kimi", 1), ("qwen", 1)] {
        let adapter = Adapter::from_argument(name).unwrap();
        let told = |context_window| {
            format!("{:?}", adapter.launch(&Variables { context_window, ..VARIABLES }).unwrap())
        };
        assert_eq!(told(Some(54_321)).matches("54321").count(), places, "{name}");
        assert!(!told(None).to_lowercase().contains("context"), "{name}");
    }
}

#[test]
fn an_argument_may_end_in_a_version() {
    let project = project();
    project.write("a@b/own.toml", ADAPTER);
    let file = project.path("a@b/own.toml").display().to_string();
    let version = |text: &str| Adapter::from_argument(text).map(|adapter| adapter.npm.unwrap().version);
    for (text, expected) in
        [("kimi@1.2.3", "1.2.3"), (&file, "1.2.3-rc.1"), (&format!("{file}@2.0.0"), "2.0.0")]
    {
        assert_eq!(version(text).unwrap(), expected);
    }
    for (text, cause) in [
        ("codex@latest", "exact version"),
        ("codex@", "exact version"),
        ("basic@1.2.3", "has no package"),
        ("codx@1.2.3", "did you mean `codex`"),
    ] {
        assert!(version(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn a_system_can_set_only_what_its_agent_has_a_use_for() {
    let cases = [
        ("agent = 'own.toml'\nreasoning_effort = 'high'", "no use for `reasoning_effort`"),
        ("agent = 'codex'\nreasoning_effort = 'hihg'", "did you mean `high`"),
        ("agent = 'codex'\nversion = 'latest'", "exact version"),
        ("agent = 'basic'\nversion = '1.2.3'", "has no package"),
        ("agent = 'basic'\nsystem_prompt = ' '", "cannot be empty"),
        ("command = ['true']\nargs = ['-v']", "only to an `agent`"),
    ];
    for (settings, cause) in cases {
        project().edit(EXPERIMENT_FILE, "agent = \"own.toml\"", settings).assert_mistake(
            EXPERIMENT_FILE,
            20,
            cause,
        );
    }
}

#[test]
fn a_mistake_in_a_template_or_a_rule_has_its_line() {
    let file = |template: &str| format!("[env]\nA = \"\"\"\nfine\n{template}\n\"\"\"");
    let rule = |rest: &str| format!("[[calls]]\nkind = 'title'\n{rest}");
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    let cases = [
        (file("{{ model"), 9, "syntax error"),
        (file("{% if effort %}{{ modle }}{% endif %}"), 9, "did you mean `model`"),
        (file("{% if effort %}{{ effort | yaml }}{% endif %}"), 9, "unknown filter"),
        (file("{% if context_window %}{{ context_window | json }}{% endif %}"), 9, "only text"),
        (file(endless), 9, "fuel"),
        ("efforts = ['low']".to_owned(), 6, "no template uses `effort`"),
        ("executables = ['../rg']".to_owned(), 6, "relative to `node_modules`"),
        (rule(""), 7, "could fit an ordinary step"),
        (rule("when = [{ at = '/tools', present = false }]"), 7, "could fit an ordinary step"),
        (rule("when = [{ at = '/a', contains = 'b' }]"), 8, "cannot mark a side call"),
        (rule("when = [{ at = '/a', starts_with = '' }]"), 8, "would fit everything"),
        (rule("when = [{ at = 'a', is = 1 }]"), 8, "starts with `/`"),
        (rule("when = [{ present = true }]"), 8, "needs `header`"),
        (rule("when = [{ header = 'a' }]"), 8, "has one of"),
        (rule("path_ends = '/a'").replace("title", "sub-agent"), 7, "did you mean `subagent`"),
    ];
    for (added, line, cause) in cases {
        project().edit("own.toml", "", &added).assert_mistake("own.toml", line, cause);
    }
}

#[test]
fn a_template_that_fails_only_with_the_real_model_stops_the_plan() {
    let project = project();
    project.edit("own.toml", "{{ prompt }}", "{% if model == 'my-model' %}{{ model | int }}{% endif %}");
    assert!(project.load().unwrap().plan(0).unwrap_err().to_string().contains("the agent `own`"));
}

#[test]
fn an_adapter_file_is_named_after_itself_and_kept_private() {
    let project = project();
    let experiment = project.load().unwrap();
    assert_eq!(experiment.systems[0].measured()["agent"], "own");
    assert!(experiment.private.contains(&project.path("own.toml")));
}

#[test]
fn nothing_unsafe_reaches_an_installer_or_a_path() {
    let cases = [
        ("@my/agent", "--registry", 2, "not the name of a package"),
        ("@my/agent", "@my/../agent", 2, "not the name of a package"),
        ("@my/agent", "someone/agent", 2, "not the name of a package"),
        ("@my/agent", "agent.tgz", 2, "not the name of a package"),
        ("1.2.3-rc.1", "^1.2.3", 2, "exact version"),
        ("1.2.3-rc.1", "1.2", 2, "exact version"),
        ("1.2.3-rc.1", "1.2.x", 2, "exact version"),
        ("1.2.3-rc.1", "latest", 2, "exact version"),
        ("nodejs", "channel::nodejs", 3, "not the name of a package"),
        ("24.1", "24.*", 3, "exact version"),
        ("runtime =", "# runtime =", 2, "needs a `runtime`"),
        ("{{ prompt }}", "--prompt={prompt}", 4, "double braces"),
        (".agent/settings", "../settings", 5, "relative to the home folder"),
        (".agent/settings", "/etc/settings", 5, "relative to the home folder"),
        ("\"\" }", "\"\", \".agent\" = \"\" }", 5, "`.agent` is a file"),
        ("openai-chat", "scripted", 1, "unknown protocol"),
    ];
    for (old, new, line, cause) in cases {
        project().edit("own.toml", old, new).assert_mistake("own.toml", line, cause);
    }
    let project = project();
    project.write("-own.toml", ADAPTER).edit(EXPERIMENT_FILE, "own.toml", "-own.toml");
    project.assert_mistake(EXPERIMENT_FILE, 19, "must start with a letter or digit");
}
