use std::path::Path;
use std::time::Duration;

use serde_json::json;
use tiltyard_spec::{Budget, Limits, Provider, Remote};

use crate::project::{EXPERIMENT, EXPERIMENT_FILE, Project, TASK, TASK_FILE};

#[test]
fn what_is_left_out_has_its_default() {
    let experiment = Project::new().edit(EXPERIMENT_FILE, "attempts = 1", "").load().unwrap();
    assert_eq!((&experiment.levels[..], experiment.attempts, experiment.max_tries), (&[0][..], 1, 3));
    assert_eq!(experiment.conditions, [tiltyard_spec::Condition::Default]);
    let system = &experiment.systems[0];
    assert_eq!(system.limits, Limits { memory: 4 << 30, processes: 1024, disk: 1 << 30 });
    let Provider::Remote(Remote { pool, retries: 5, .. }) = &system.model.provider else { panic!() };
    assert_eq!(pool[0].key.as_ref().unwrap().reveal(), "tiltyard-spec");
}

#[test]
fn a_budget_overrides_the_track_key_by_key() {
    let times = [
        ("2h", 7_200_000),
        ("1h 30m", 5_400_000),
        ("1.5h", 5_400_000),
        ("500ms", 500),
        ("2 minutes", 120_000),
    ];
    for (text, millis) in times {
        let project = Project::new();
        project.edit(EXPERIMENT_FILE, "steps = 9", &format!("tokens = 1_000\ntimeout = \"{text}\""));
        let trials = project.edit(TASK_FILE, "web", "network").load().unwrap().plan(0).unwrap();
        assert_eq!(
            trials[0].budget,
            Budget {
                steps: 500,
                side_calls: 100,
                cost: None,
                tokens: Some(1000),
                timeout: Duration::from_millis(millis)
            }
        );
    }
}

#[test]
fn systems_keep_their_order_and_their_names() {
    let project = Project::new();
    for name in ["Zoë 4.1+tools", "a"] {
        project.edit(
            EXPERIMENT_FILE,
            "",
            &format!("[systems.\"{name}\"]\nmodel = \"played\"\nagent = \"basic\"\n"),
        );
    }
    let experiment = project.edit(EXPERIMENT_FILE, "", "[systems.mine.env]\nPATH = \"/opt\"").load().unwrap();
    let names: Vec<_> = experiment.systems.iter().map(|system| &system.name).collect();
    assert_eq!(names, ["mine", "Zoë 4.1+tools", "a"]);
}

#[test]
fn an_unused_model_needs_no_key() {
    let project = Project::new();
    assert!(project.edit(EXPERIMENT_FILE, "CARGO_PKG_NAME", "TILTYARD_UNSET_KEY").load().is_err());
    project.edit(EXPERIMENT_FILE, "model = \"local\"", "model = \"played\"").load().unwrap();
}

#[test]
fn everything_that_was_read_is_private() {
    let project = Project::new();
    project.write("agent/run.py", "").write("notes/a", "");
    std::os::unix::fs::symlink("notes", project.path("link")).unwrap();
    project.edit(EXPERIMENT_FILE, "attempts = 1", "hide = [\"link\"]").edit(
        EXPERIMENT_FILE,
        "",
        "files = \"agent/\"",
    );
    let experiment = project.load().unwrap();
    let expected = ["agent", EXPERIMENT_FILE, "my-task", "notes", "script.toml"];
    assert_eq!(experiment.private, expected.map(|name| project.path(name)));
    assert!(experiment.systems[0].files.contains_key(Path::new("run.py")));
}

#[test]
fn a_script_gives_each_trial_its_replies() {
    let project = Project::new();
    let call = "tool_calls = [{ name = \"note\", arguments = { on = 2001-02-03, n = [1, 2.5] } }]";
    project.edit("script.toml", "", &format!("[[replies]]\n{call}\ntasks = [\"my-task\"]\nattempts = [2]"));
    let experiment = project.edit(EXPERIMENT_FILE, "model = \"local\"", "model = \"played\"").load().unwrap();
    let Provider::Scripted { script, .. } = &experiment.systems[0].model.provider else { panic!() };
    assert_eq!((script.replies_for("my-task", 1).len(), script.replies_for("other", 2).len()), (1, 1));
    assert_eq!(
        script.replies_for("my-task", 2)[1].tool_calls[0].arguments,
        json!({"on": "2001-02-03", "n": [1, 2.5]})
    );
}

#[test]
fn measured_settings_change_with_what_is_measured_and_nothing_else() {
    let changed = |edits: &[(&str, &str)]| {
        let before = Project::new().load().unwrap().systems[0].measured();
        let project = Project::new();
        project.write("folder/a", "");
        for (old, new) in edits {
            project.edit(EXPERIMENT_FILE, old, new);
        }
        let after = project.load().unwrap().systems[0].measured();
        let changed = after.into_iter().filter(|(name, value)| before.get(name) != Some(value));
        changed.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(changed(&[("CARGO_PKG_NAME\"", "CARGO_PKG_VERSION\"\nretries = 0"), ("/v1", "/v1/")]), "");
    assert_eq!(changed(&[("models.local", "models.near"), ("\"local\"", "\"near\"")]), "");
    assert_eq!(changed(&[("my-model", "other"), ("8080", "8081")]), "base_url model");
    assert_eq!(changed(&[("\"-c\", \"true\"", "\"-c true\"")]), "command");
    assert_eq!(changed(&[("command = [", "agent = \"basic\" # [")]), "adapter agent");
    assert_eq!(changed(&[("", "env.A = \"b\"\nfiles = \"folder\"")]), "env files");
    assert_eq!(changed(&[("", "limits.disk = \"2 GB\"")]), "limits.disk");
    assert_eq!(changed(&[("\"local\"", "\"played\"")]), "model protocol script");
    let model =
        |settings: &str| changed(&[("model = \"my-model\"", &format!("model = 'my-model'\n{settings}"))]);
    assert_eq!(model("body.seed = 1\nallow = ['top_k']\nmax_output = 9"), "allow body max_output");
    assert_eq!(model("context_window = 64000"), "context_window");
    assert_eq!(
        model("headers.A = 'b'\nstall = '1s'\nconcurrency = 1\nprices = { input = 1, output = 1 }"),
        ""
    );
    let agent = "agent = 'codex'\nversion = '0.1.0'\nreasoning_effort = 'low'\nargs = ['-v']\nsystem_prompt = 'Hi.' # [";
    assert_eq!(
        changed(&[("command = [", agent)]),
        "adapter agent args reasoning_effort system_prompt version"
    );
}

#[test]
fn files_saved_on_windows_give_the_same_result() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let project = Project::new();
    project.write(EXPERIMENT_FILE, windows(&EXPERIMENT.replace("./my-task", "./my-task/")));
    project.write(TASK_FILE, windows(TASK)).write("my-task/solutions/first.sh", windows("a\nb\n"));
    let (saved, clean) = (project.load().unwrap(), Project::new().load().unwrap());
    assert_eq!(
        (&saved.tasks[0].name, &saved.tasks[0].digest),
        (&clean.tasks[0].name, &clean.tasks[0].digest)
    );
    assert_eq!(saved.systems[0].measured(), clean.systems[0].measured());
    assert_eq!(saved.tasks[0].solutions["first"], "a\nb\n");
}
