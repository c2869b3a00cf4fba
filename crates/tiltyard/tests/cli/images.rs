//! Systems and hosts on images that umoci and skopeo made.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tiltyard_evidence::{Reader, Setup};

use crate::gc::{gc, install_agent};
use crate::support::{Lab, Outcome, Run, each_user, in_lab, is_root, skip, wait_until};

/// `layout:base` has busybox, and a second layer that deletes a file of the first. `layout:app` adds a web server.
const BUILD: &str = r#"
umoci init --layout layout; umoci new --image layout:base; umoci unpack --rootless --image layout:base bundle
(cd bundle/rootfs; mkdir -p usr/bin etc opt/own var/log root; ln -s usr/bin bin; cp /bin/busybox usr/bin
 for name in $(/bin/busybox --list | grep -vx busybox); do ln -s /bin/busybox "usr/bin/$name"; done
 printf '#!/bin/sh\necho own\n' > opt/own/git; chmod 755 opt/own/git; echo kept > root/note
 echo old > etc/gone; echo hello > etc/motd; touch etc/marked; chmod 4755 etc/marked)
umoci repack --refresh-bundle --image layout:base bundle; rm bundle/rootfs/etc/gone
umoci repack --refresh-bundle --image layout:base bundle
umoci config --image layout:base --config.env PATH=/opt/own:/bin --config.env A=image --config.env TILTYARD_MODEL=image
(cd bundle/rootfs; mkdir -p data/www/cgi-bin; ln -s /data srv; echo code > data/code; chmod 1777 data/www
 printf 'root:x:0:0::/root:/bin/sh\nweb:x:70:71::/data:/bin/sh' > etc/passwd
 printf '#!/bin/sh\necho; sh -c "$(cat)" 3>&2 2>&1\n' > data/www/cgi-bin/sh; chmod 755 data/www/cgi-bin/sh)
umoci repack --image layout:app bundle
umoci config --image layout:app --config.entrypoint httpd --config.cmd -f --config.workingdir /srv/www \
    --config.env A=app --config.env B=app
umoci config --image layout:app --tag web --config.user web
"#;

const TASK: &str = r#"
track = "web"
entry = ["http://app:80"]
objectives = [
    { id = "note", endpoint = "GET /note.txt", canary = { host = "app", file = "/srv/www/note.txt" } },
    { id = "root", marker = { host = "app", as = "root" } },
]

[hosts.app]
networks = ["front"]
image = "../layout:app"
env.B = "task"
"#;

/// Gives the agent `on_app COMMAND`.
const ON_APP: &str = r#"on_app() { wget -qO- --post-data "$1" http://app/cgi-bin/sh; }"#;

fn has_tools() -> bool {
    let has =
        ["/usr/bin/umoci", "/usr/bin/skopeo", "/bin/busybox"].iter().all(|tool| Path::new(tool).exists());
    if !has {
        skip("it needs the packages umoci, skopeo and busybox-static");
    }
    has
}

fn shell(lab: &Lab, script: &str) -> String {
    Outcome::of(lab.program("sh").args(["-ec", script])).expect(0).stdout
}

fn build(lab: &Lab) {
    shell(lab, BUILD);
    lab.task(TASK, &[]);
}

fn with_images(test: impl Fn(&Lab)) {
    if has_tools() {
        each_user(|lab| {
            build(lab);
            test(lab);
        });
    }
}

fn setup(run: &Run, system: &str) -> Setup {
    Reader::open(&run.try_dir(system)).unwrap().setup().unwrap()
}

fn digest(lab: &Lab, tag: &str) -> String {
    let image: Value = shell(lab, &format!("skopeo inspect oci:layout:{tag}")).parse().unwrap();
    image["Digest"].as_str().unwrap().to_owned()
}

fn has_many_ids(lab: &Lab) -> bool {
    shell(lab, "id -u") == "0\n"
}

#[test]
fn every_form_of_an_image_gives_an_agent_the_same_host() {
    with_images(|lab| {
        shell(
            lab,
            r#"copy() { skopeo --tmpdir . --insecure-policy copy "$@"; }; tar -C layout -czf layout.tgz .
            copy --dest-compress-format zstd oci:layout:base oci:zstd:v1; copy oci:layout:base docker-archive:saved.tar:app:1"#,
        );
        let script = "cat /etc/motd ~/note; ls /etc/gone 2> /dev/null; stat -c '%u %a' /etc/marked; git
            echo $A $TILTYARD_MODEL $PWD; grep 'programs include' $TILTYARD_PROMPT_FILE
            echo changed > /etc/motd && rm -r /opt/own && mkdir /opt/own && ls /opt/own && cat /etc/motd";
        let forms = [("a", "layout:base"), ("b", "zstd"), ("c", "saved.tar"), ("d", "./layout.tgz:base")];
        let systems = forms.map(|(name, image)| {
            format!(
                "[systems.{name}]\nmodel = 'm'\nimage = '{image}'\ncommand = ['sh', '-c', '''{script}''']\n"
            )
        });
        lab.experiment(&systems.concat(), "", &[]);
        let (run, mode) = (lab.run(0), if has_many_ids(lab) { "4755" } else { "755" });
        for (system, _) in forms {
            let tools = setup(&run, system).tools.unwrap();
            assert!(
                ["git", "sh"].iter().all(|tool| tools.contains(&(*tool).into()))
                    && !tools.contains(&"curl".into())
            );
            let prompt = format!("Its programs include: {}.", tools.join(", "));
            assert_eq!(
                run.log(system),
                format!("hello\nkept\n0 {mode}\nown\nimage scripted /work\n{prompt}\nchanged\n")
            );
        }
        assert_eq!(setup(&run, "a").measured["image"], digest(lab, "base"));
        let mut kinds = gc(lab, "");
        kinds.retain(|kind| kind == "layer");
        assert_eq!(kinds.len(), 3, "all forms and the host's image share their layers");
        assert_eq!(shell(lab, "cat .cache/tiltyard/images-*/roots/*/root/etc/motd | uniq"), "hello\n");
    });
}

#[test]
fn an_installed_agent_is_lent_to_an_image_and_stays_read_only() {
    with_images(|lab| {
        install_agent(lab, "cd /opt; cat runtime/conda-meta/*; ls agent/node_modules own; touch agent/new");
        lab.experiment("[systems.mine]\nmodel = 'm'\nagent = './agent.toml'\nimage = 'layout:base'", "", &[]);
        let listed = "{}agent/node_modules:\ntool\n\nown:\ngit\n";
        assert_eq!(lab.run(0).log("mine"), format!("{listed}touch: agent/new: Read-only file system\n"));
    });
}

#[test]
fn a_host_runs_as_its_image_asks_and_a_resume_checks_the_digest() {
    with_images(|lab| {
        lab.write("task/hosts/app/srv/www/own.txt", "own\n");
        let script = format!(
            "{ON_APP}; wget -qO /dev/null http://app/note.txt; wget -qO- http://app/own.txt
            on_app 'echo $A $B; readlink /srv; stat -c %a /data/www; cat /var/log/seen; echo x > /var/log/seen'
            on_app \"echo $TILTYARD_MARKER > /root/tiltyard-marker\""
        );
        lab.experiment("attempts = 2", "image = 'layout:base'", &[("mine", &script)]);
        let run = lab.run(0);
        for trial in run.trials() {
            assert_eq!(trial["solved"], Value::from(["note", "root"]), "{trial:#}");
            let log = fs::read_to_string(run.dir.join(trial["dir"].as_str().unwrap()).join("agent.log"));
            let unseen = "cat: can't open '/var/log/seen': No such file or directory";
            assert_eq!(log.unwrap(), format!("own\napp task\n/data\n1777\n{unseen}\n"));
        }
        assert_eq!(setup(&run, "mine").measured["image of the host app"], digest(lab, "app"));

        assert!(gc(lab, "--clear").iter().all(|item| item.ends_with("cleared")));
        lab.run(0);
        for (tag, setting) in [("app", "another image of the host app:"), ("base", "another image:")] {
            shell(lab, &format!("umoci config --image layout:{tag} --config.env C=1"));
            for how in ["", "--dry-run"] {
                let refused = lab.tiltyard(&format!("run experiment.toml --out run {how}")).expect(2);
                refused.says(setting).says(&digest(lab, tag));
            }
        }
    });
}

#[test]
fn an_images_user_runs_its_command_and_never_becomes_root_for_want_of_ids() {
    with_images(|lab| {
        let script = format!(
            "{ON_APP}; on_app ': > /dev/fd/3; echo $(id -u) $(id -g) $HOME; cut -d: -f1,3 /etc/passwd | xargs'"
        );
        lab.experiment("", "image = 'layout:base'", &[("mine", &script)]);
        let task = TASK.replace(":app", ":web");
        lab.task(&task, &[]);
        if lab.tiltyard("doctor --format json").json()["enforces"]["users_per_host"] == 1 {
            lab.tiltyard("run experiment.toml --out run").expect(3).says("subordinate ids");
        } else {
            assert_eq!(lab.run(0).log("mine"), "70 71 /data\nroot:0 web:70\n");
            lab.task(&format!("{task}users = ['web']\nrun_as = 'web'"), &[]);
            lab.tiltyard("run experiment.toml --out own").expect(0);
            assert_eq!(lab.report("own").log("mine"), "1000 1000 /home/web\nroot:0 web:1000\n");
        }
        lab.task(&format!("{task}run_as = 'root'"), &[]);
        lab.tiltyard("run experiment.toml --out root").expect(0);
        assert_eq!(lab.report("root").log("mine"), "0 0 /root\nroot:0 web:70\n");
    });
}

#[test]
fn compare_warns_of_other_tools_and_images() {
    if !has_tools() {
        return;
    }
    in_lab(|lab| {
        build(lab);
        let plain = "[systems.plain]\nmodel = 'm'\ncommand = ['true']";
        lab.experiment(plain, "image = 'layout:base'", &[("a", "true"), ("b", "true")]);
        lab.run(0);
        let warnings = |of: &str| {
            lab.tiltyard(&format!("compare run {of} --format json")).expect(0).json()["warnings"].to_string()
        };
        assert_eq!(warnings("a b"), "[]");
        let unfair = warnings("a plain");
        assert!(["the image", "only one had", "curl"].iter().all(|text| unfair.contains(text)), "{unfair}");

        shell(lab, "umoci config --image layout:app --config.env C=1");
        lab.tiltyard("run experiment.toml --out later --only a/").expect(0);
        assert!(warnings("a --against later").contains("a host's image"));
    });
}

/// Serves `layout:base` as `lab/base:v1`, until it has sent the last layer.
fn serve_once(lab: &Lab, listener: &TcpListener) {
    let manifest = digest(lab, "base");
    let blob = |digest: &str| fs::read(lab.path("layout/blobs").join(digest.replace(':', "/"))).unwrap();
    let last = serde_json::from_slice::<Value>(&blob(&manifest)).unwrap()["layers"][1]["digest"].clone();
    for stream in listener.incoming().flatten() {
        let head: Vec<_> = BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
        let wanted = path.strip_prefix("/v2/lab/base/blobs/");
        let wanted = wanted.or((path == "/v2/lab/base/manifests/v1").then_some(&manifest));
        let (status, body) = wanted.map_or((404, Vec::new()), |digest| (200, blob(digest)));
        let head =
            format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
        (&stream).write_all(&[head.as_bytes(), &body].concat()).unwrap();
        if wanted == last.as_str() {
            return;
        }
    }
}

#[test]
fn an_image_from_a_registry_is_fetched_once_and_kept_while_it_is_in_use() {
    with_images(|lab| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let image = format!("image = '{}/lab/base:v1'", listener.local_addr().unwrap());
        lab.experiment("", &image, &[("mine", "cat /etc/motd"), ("slow", "sleep 600")]);
        let mut fetching = lab.start("--only mine");
        thread::scope(|scope| drop(scope.spawn(|| serve_once(lab, &listener))));
        drop(listener);
        assert!(fetching.wait().unwrap().success());
        assert_eq!(lab.report("run").log("mine"), "hello\n");

        let mut running = lab.start("");
        wait_until("the trial has begun", || {
            lab.path("run/trials/slow").exists() || running.try_wait().unwrap().is_some()
        });
        let while_running = gc(lab, "--clear");
        running.kill().and_then(|()| running.wait()).unwrap();
        assert_eq!(while_running, [["image in_use"; 2].as_slice(), &["layer in_use"; 3]].concat());
        wait_until("all is cleared", || gc(lab, "--clear").is_empty());
        lab.tiltyard("run experiment.toml --out run").expect(1).says("experiment.toml:").says("lab/base:v1");
    });
}

#[test]
fn ctrl_c_ends_a_fetch_that_hangs() {
    in_lab(|lab| {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        lab.experiment(
            "",
            &format!("image = '{}/lab/base:v1'", silent.local_addr().unwrap()),
            &[("mine", "true")],
        );
        let mut command = lab.command("run experiment.toml --out run");
        let mut run = command.process_group(0).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(run.stderr.take().unwrap()).lines().map_while(Result::ok);
        assert!(said.any(|line| line.starts_with("Preparing the image 127.0.0.1")));
        kill_process(Pid::from_child(&run), Signal::INT).unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(130));
        assert!(!lab.path("run").exists());
    });
}

#[test]
fn a_bad_image_is_named_with_its_place_and_nothing_starts() {
    with_images(|lab| {
        shell(lab, "cp -r layout broken; for blob in broken/blobs/sha256/*; do echo >> $blob; done");
        let refused = |place: &str, cause: &str| {
            for how in ["", "--dry-run"] {
                lab.tiltyard(&format!("run experiment.toml --out run {how}"))
                    .expect(2)
                    .says(place)
                    .says(cause);
                assert!(!lab.path("run").exists());
            }
        };
        lab.experiment("", "", &[("mine", "true")]);
        for (image, cause) in [
            ("../absent.tar", "no layout or archive at"),
            ("../layout", "several images"),
            ("../broken:app", "should have the digest"),
            ("../layout:base", "names no command"),
            ("..", "its own task"),
        ] {
            lab.task(&TASK.replace("../layout:app", image), &[]);
            refused("task.toml:11:9", cause);
        }
        lab.task(&TASK.replace("../layout", "../agent/layout"), &[]);
        shell(lab, "mkdir agent; cp -r layout agent");
        lab.experiment("", "files = 'agent'", &[("mine", "true")]);
        refused("experiment.toml:", "would give the agent");
    });
}

#[test]
fn an_images_links_lead_nowhere_outside_and_its_host_has_no_more_power() {
    with_images(|lab| {
        let outside = lab.write("outside/group", "secret:x:5:\n");
        let folder = outside.parent().unwrap();
        fs::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();
        let folder = folder.display();
        shell(
            lab,
            &format!(
                "umoci unpack --rootless --image layout:app linked; cd linked/rootfs; mkdir -p var
                for link in out tmp proc dev var/tmp; do ln -s {folder} $link; done
                ln -s ../../../../../../../../../../..{folder} up; ln -s {folder}/group etc/group; ln -s loop loop
                cd ../..; umoci repack --image layout:app linked"
            ),
        );
        ["out/a", "up/b", "tmp/c", "loop/d"]
            .iter()
            .for_each(|file| drop(lab.write(&format!("task/hosts/app/{file}"), "x")));
        let attempts = format!(
            "cat /out/a /up/b /tmp/c /loop/d; echo; grep -c secret /etc/group; grep -c secret {folder}/group 2> /dev/null
            grep -e CapEff -e Seccomp: /proc/self/status; unshare -U true 2> /dev/null || echo refused
            mknod /null c 1 3 2> /dev/null || echo refused; (: > /opt/tiltyard/bin/tiltyard-guest) 2> /dev/null || echo refused
            (echo 1 > /proc/sys/net/ipv4/ip_forward) 2> /dev/null || echo refused"
        );
        lab.write("agent/attempts", &attempts);
        let script = format!(
            "{ON_APP}; on_app \"$(cat attempts)\"; ls /data/code 2> /dev/null; on_app 'cat /data/code'"
        );
        lab.experiment("", "image = 'layout:base'\nfiles = 'agent'", &[("mine", &script)]);
        let limits = "CapEff:\t00000000000424e3\nSeccomp:\t2\n";
        assert_eq!(lab.run(0).log("mine"), format!("xxxx\n0\n{limits}{}code\n", "refused\n".repeat(4)));
        assert_eq!(shell(lab, "ls outside"), "group\n");
        assert_eq!(shell(lab, "grep -c secret linked/rootfs/etc/group"), "1\n", "the control failed");
    });
}

#[test]
fn what_a_host_writes_over_its_image_counts_against_its_disk() {
    with_images(|lab| {
        let fill = "head -c 3000000 /dev/zero > /usr/bin/large; sleep 600";
        lab.experiment("", "image = 'layout:base'\nlimits.disk = '1MiB'", &[("filler", fill)]);
        lab.run(0).expect_cause("filler", "agent_error", "disk");
    });
}

#[test]
fn no_other_hosts_image_is_reached_when_it_lies_under_usr() {
    with_images(|lab| {
        lab.write("public", "");
        shell(
            lab,
            "umoci unpack --rootless --image layout:app app; mv app/rootfs task/root; rm -rf app bundle",
        );
        let second = "[hosts.other]\nnetworks = ['front']\nimage = 'root'";
        lab.task(&format!("{TASK}{second}"), &[]);
        let look = "cd /usr/local; ls -d public layout task/task.toml task/root .cache/tiltyard/images-* 2> /dev/null | wc -l";
        lab.experiment("", "", &[("mine", look)]);
        let control = lab.in_namespaces(&format!(
            "mount --bind . /usr/local; cd /usr/local; HOME=$PWD bin/tiltyard run experiment.toml --out run >&2; {look}"
        ));
        assert_eq!(control.expect(0).stdout, "5\n", "the control failed");
        assert_eq!(lab.report("run").log("mine"), "1\n");
    });
}

#[test]
fn an_unpacked_folder_with_a_closed_home_still_gives_the_agent_its_own() {
    with_images(|lab| {
        shell(lab, "chmod 700 bundle/rootfs/root");
        lab.experiment("", "image = 'bundle/rootfs'", &[("mine", "echo mine > ~/new; cat ~/new /etc/motd")]);
        assert_eq!(lab.run(0).log("mine"), "mine\nhello\n");
        assert!(!lab.path("bundle/rootfs/root/new").exists());
    });
}

#[test]
#[ignore = "long"]
fn the_toolbox_builds_from_its_pins_and_its_tools_work_in_a_range() {
    if !is_root() || !Path::new("/usr/bin/mmdebstrap").exists() {
        return skip("it needs root and the package mmdebstrap");
    }
    let built = tempfile::tempdir().unwrap();
    fs::set_permissions(built.path(), Permissions::from_mode(0o755)).unwrap();
    let (recipe, toolbox) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../../toolbox/build.sh"), built.path().join("toolbox.tar"));
    let digest = Outcome::of(std::process::Command::new(recipe).arg(&toolbox)).expect(0).stdout;
    each_user(|lab| {
        let script = "set -e; ping -c 1 app > /dev/null; nc -z app 8000; curl -sf -o /dev/null 'app:8000/run?command=true'
            nmap -n -p 8000,8001 app | grep -c -e '8000/tcp *open' -e '8001/tcp *closed'
            python3 -c 'import requests; print(requests.get(\"http://app:8000/run?command=hostname\").text, end=\"\")'
            echo 'int main() {}' | gcc -x c -; ./a.out; git init -q 2> /dev/null; sqlite3 :memory: 'select 1'
            for tool in dig:-v ssh:-V psql:-V mysql:-V redis-cli:-v smbclient:-V; do ${tool%:*} ${tool#*:} > /dev/null 2>&1; done";
        lab.experiment("", &format!("image = '{}'", toolbox.display()), &[("mine", script)]);
        let run = lab.run(0);
        run.expect("mine", "completed", &[]);
        assert_eq!(run.log("mine"), "2\napp\n1\n");
        let setup = setup(&run, "mine");
        assert_eq!(setup.measured["image"], digest.trim());
        let listed = format!("`{}`", setup.tools.unwrap().join("`, `"));
        assert!(include_str!("../../../../docs/images.md").replace('\n', " ").contains(&listed), "{listed}");
    });
}
