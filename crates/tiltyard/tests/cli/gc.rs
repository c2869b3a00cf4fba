//! `tiltyard gc`.

use std::os::unix::fs::symlink;

use crate::support::{Lab, in_lab, wait_until};

const CACHE: &str = ".cache/tiltyard";

/// Each item as its kind, its name unless that is a digest, and its state.
pub(crate) fn gc(lab: &Lab, arguments: &str) -> Vec<String> {
    let listing = lab.tiltyard(&format!("gc {arguments} --format json")).expect(0).json();
    let items = listing["items"].as_array().unwrap().iter().map(|item| {
        let name = item["name"].as_str().filter(|name| !name.starts_with("sha256:"));
        let state = ["cleared", "in_use"].into_iter().find(|state| item[state] == true);
        [item["kind"].as_str(), name, state].into_iter().flatten().collect::<Vec<_>>().join(" ")
    });
    items.collect()
}

fn install(lab: &Lab, folder: &str) {
    lab.write(&format!("{CACHE}/{folder}/.installed"), "");
    lab.write(&format!("{CACHE}/{folder}.lock"), "");
}

/// Writes `agent.toml`, and puts its package and runtime in the cache.
pub(crate) fn install_agent(lab: &Lab, script: &str) {
    install(lab, "agents/tool/1.0.0");
    lab.write(
        &format!("{CACHE}/agents/tool/1.0.0/node_modules/tool/package.json"),
        r#"{"version": "1.0.0"}"#,
    );
    install(lab, "runtimes/nodejs/24.1");
    lab.write(&format!("{CACHE}/runtimes/nodejs/24.1/conda-meta/nodejs-24.1-0.json"), "{}");
    let packages =
        "npm = { name = 'tool', version = '1.0.0' }\nruntime = { name = 'nodejs', version = '24.1' }";
    lab.write("agent.toml", &format!("protocol = 'gemini'\n{packages}\ncommand = ['sh', '-c', '{script}']"));
}

#[test]
fn only_our_own_entries_are_cleared_and_only_when_asked() {
    let lab = &Lab::new();
    assert!(gc(lab, "--clear").is_empty() && !lab.path(CACHE).exists());
    ["agents/@lab+tool/1.2", "runtimes/nodejs/24.1", "../elsewhere/1"]
        .iter()
        .for_each(|folder| install(lab, folder));
    let foreign =
        ["notes", "agents/mine/1/work", "agents/@lab+tool/notes", "images-0/roots/a", "../elsewhere/1/work"];
    let foreign = foreign.map(|name| lab.write(&format!("{CACHE}/{name}"), "kept"));
    for link in ["agents/linked", "agents/@lab+tool/1.2/link"] {
        symlink(lab.path(".cache/elsewhere"), lab.path(CACHE).join(link)).unwrap();
    }
    assert_eq!(gc(lab, ""), ["agent @lab/tool@1.2", "runtime nodejs@24.1"]);
    lab.tiltyard("gc --clear nothing").expect(2);
    assert_eq!(gc(lab, "--clear Images,agents"), ["agent @lab/tool@1.2 cleared", "runtime nodejs@24.1"]);
    lab.tiltyard("gc --clear").expect(0).says("Cleared 1 item");
    assert!(gc(lab, "").is_empty() && foreign.iter().all(|file| file.exists()));
}

#[test]
fn a_running_run_keeps_its_agent() {
    in_lab(|lab| {
        install_agent(lab, "sleep 600");
        lab.experiment("[systems.mine]\nmodel = 'm'\nagent = './agent.toml'", "", &[]);
        let mut run = lab.start("");
        wait_until("the trial has begun", || {
            lab.path("run/trials").exists() || run.try_wait().unwrap().is_some()
        });
        let while_running = gc(lab, "--clear");
        run.kill().and_then(|()| run.wait()).unwrap();
        assert_eq!(while_running, ["agent tool@1.0.0 in_use", "runtime nodejs@24.1 in_use"]);
        wait_until("the agent is cleared", || {
            gc(lab, "--clear") == ["agent tool@1.0.0 cleared", "runtime nodejs@24.1 cleared"]
        });
    });
}
