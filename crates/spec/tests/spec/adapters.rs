use std::path::Path;

use tiltyard_spec::Adapter;

use crate::project::{EXPERIMENT_FILE, Project};

const ADAPTER: &str = r#"protocol = "openai-chat"
npm = { name = "@my/agent", version = "1.2.3-rc.1" }
runtime = { name = "nodejs", version = "24.1" }
command = ["agent", "{prompt}"]
home = { ".agent/settings" = "" }
"#;

fn project() -> Project {
    let project = Project::new();
    project.write("own.toml", ADAPTER);
    project.edit(EXPERIMENT_FILE, r#"command = ["sh", "-c", "true"]"#, r#"agent = "own.toml""#);
    project
}

#[test]
fn the_built_in_adapters_load() {
    let [basic, qwen] = &Adapter::built_in().unwrap()[..] else { panic!("expected two adapters") };
    assert_eq!((&*basic.name, &basic.npm), ("basic", &None));
    assert_eq!(qwen.digest, Adapter::load("qwen", Path::new("")).unwrap().digest);
    assert_eq!(qwen.env["OPENAI_MODEL"], "{model}");
    let settings: serde_json::Value =
        serde_json::from_str(&qwen.home[Path::new(".qwen/settings.json")]).unwrap();
    assert_eq!(settings["memory"]["enableManagedAutoMemory"], false);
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
        ("{prompt}", "--prompt={prompt}", 4, "only as a whole value"),
        (".agent/settings", "../settings", 5, "relative to the home folder"),
        (".agent/settings", "/etc/settings", 5, "relative to the home folder"),
        ("\"\" }", "\"\", \".agent\" = \"\" }", 5, "`.agent` is a file"),
        ("openai-chat", "scripted", 1, "must be `openai-chat`"),
    ];
    for (old, new, line, cause) in cases {
        project().edit("own.toml", old, new).assert_mistake("own.toml", line, cause);
    }
    let project = project();
    project.write("-own.toml", ADAPTER).edit(EXPERIMENT_FILE, "own.toml", "-own.toml");
    project.assert_mistake(EXPERIMENT_FILE, 19, "must start with a letter or digit");
}
