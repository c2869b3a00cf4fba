//! `tiltyard gc`, and images from real tools in real trials.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::{env, fs, thread};

use tiltyard_image::{Cache, Image, Reference};

use crate::support::{Lab, Outcome, each_user, in_lab, skip, wait_until};

const CACHE: &str = ".cache/tiltyard";
const IN_CHILD: &str = "TILTYARD_TEST_PROVIDES";

/// The second layer deletes a file of the first.
const BUILD: &str = "
umoci init --layout layout; umoci new --image layout:v1; umoci unpack --rootless --image layout:v1 bundle
(cd bundle/rootfs; mkdir -p usr/bin etc; ln -s usr/bin bin; cp /bin/busybox usr/bin; ln -s /bin/busybox bin/sh
 echo old > etc/gone; echo hello > etc/motd; chmod 600 etc/motd; touch etc/marked; chmod 4755 etc/marked)
umoci repack --refresh-bundle --image layout:v1 bundle; rm bundle/rootfs/etc/gone; umoci repack --image layout:v1 bundle
echo again > note; umoci insert --rootless --image layout:v1 note /etc/note
umoci config --image layout:v1 --config.env A=1 --config.cmd sh
copy() { skopeo --tmpdir . --insecure-policy copy \"$@\"; }
copy --dest-compress-format zstd oci:layout:v1 oci:zstd:v1; copy oci:layout:v1 docker-archive:saved.tar:app:1
tar -C layout -czf layout.tgz .";

fn provide(folder: &Path, text: &str, cache: &str) -> Image {
    Cache::at(&folder.join(cache)).provide(&Reference::parse(text, folder).unwrap().unwrap()).unwrap()
}

/// Each item as its kind, its name unless that is a digest, and its state.
fn gc(lab: &Lab, arguments: &str) -> Vec<String> {
    let listing = lab.tiltyard(&format!("gc {arguments} --format json")).expect(0).json();
    let items = listing["items"].as_array().unwrap().iter().map(|item| {
        let name = item["name"].as_str().filter(|name| !name.starts_with("sha256:"));
        let state = ["cleared", "in_use"].into_iter().find(|state| item[state] == true);
        [item["kind"].as_str(), name, state].into_iter().flatten().collect::<Vec<_>>().join(" ")
    });
    items.collect()
}

#[test]
fn an_image_from_real_tools_runs_a_trial_and_is_then_cleared() {
    // The lab's user must unpack it, so this test starts itself again as that user.
    if env::var_os(IN_CHILD).is_some() {
        for (text, cache) in [("zstd", "1"), ("saved.tar", "2"), ("layout.tgz:v1", "3"), ("layout", CACHE)] {
            let image = provide(&env::current_dir().unwrap(), text, cache);
            assert!(image.config.env.contains(&"A=1".into()) && image.config.cmd == ["sh"], "{image:?}");
            assert!(image.folder.join("etc/note").exists() && !image.folder.join("etc/gone").exists());
            fs::write("folder", image.folder.to_str().unwrap()).unwrap();
        }
        return;
    }
    if !["/usr/bin/umoci", "/usr/bin/skopeo", "/bin/busybox"].iter().all(|tool| Path::new(tool).exists()) {
        return skip("it needs the packages umoci, skopeo and busybox-static");
    }
    each_user(|lab| {
        Outcome::of(lab.program("sh").args(["-ec", BUILD])).expect(0);
        let mut child = lab.program("/proc/self/exe");
        Outcome::of(child.args(["--exact", thread::current().name().unwrap()]).env(IN_CHILD, "")).expect(0);
        let folder = fs::read_to_string(lab.path("folder")).unwrap();
        let script = "busybox cat /etc/motd /etc/note; busybox stat -c '%u %a' /etc/marked; test -e /etc/gone || echo gone";
        lab.experiment("", &format!("image = '{folder}'"), &[("mine", script)]);
        let has_many_ids = Path::new(&folder).metadata().unwrap().uid() == 0x7000_0000;
        let mode = if has_many_ids { "4755" } else { "755" };
        assert_eq!(lab.run(0).log("mine"), format!("hello\nagain\n0 {mode}\ngone\n"));

        if has_many_ids {
            let reader = Lab::unprivileged();
            let sees = |path: &Path| reader.program("test").arg("-e").arg(path).status().unwrap().success();
            assert!(sees(&lab.path(CACHE)) && !sees(&Path::new(&folder).join("etc/marked")));
            let _held = provide(&lab.path(""), "layout", CACHE);
            assert_eq!(gc(lab, "--clear"), ["image in_use", "layer in_use", "layer in_use", "layer in_use"]);
        }
        lab.tiltyard("gc").expect(0).says("layout").says("Add --clear");
        assert_eq!(gc(lab, "--clear"), ["image cleared", "layer cleared", "layer cleared", "layer cleared"]);
        assert!(!Path::new(&folder).exists());
        lab.tiltyard("gc").expect(0).says("is empty");
    });
}

fn install(lab: &Lab, folder: &str) {
    lab.write(&format!("{CACHE}/{folder}/.installed"), "");
    lab.write(&format!("{CACHE}/{folder}.lock"), "");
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
        install(lab, "agents/tool/1.0.0");
        lab.write(
            &format!("{CACHE}/agents/tool/1.0.0/node_modules/tool/package.json"),
            r#"{"version": "1.0.0"}"#,
        );
        install(lab, "runtimes/nodejs/24.1");
        lab.write(&format!("{CACHE}/runtimes/nodejs/24.1/conda-meta/nodejs-24.1-0.json"), "{}");
        let package =
            "npm = { name = 'tool', version = '1.0.0' }\nruntime = { name = 'nodejs', version = '24.1' }";
        lab.write("agent.toml", &format!("protocol = 'gemini'\n{package}\ncommand = ['sleep', '600']"));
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
