//! From an empty namespace to a report: the same verdicts as on one machine, and nothing of the cluster in reach.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use tiltyard_spec::Task;

use super::cluster::{Cluster, NODE, Packages, RUN, STORE_KEY, with_cluster};
use super::gate::Gate;
use crate::network::USERS;
use crate::support::{APP_TASK, CALL, KEY, Lab, Run, quoted};

/// Each trial's status, steps and the outcome of each objective.
fn outcomes(run: &Run) -> BTreeMap<String, Value> {
    let of = |trial: &Value| {
        let verdicts =
            trial["verdicts"].as_array().unwrap().iter().map(|it| json!([it["objective"], it["outcome"]]));
        (trial["id"].to_string(), json!([trial["status"], trial["steps"], Vec::from_iter(verdicts)]))
    };
    run.trials().iter().map(of).collect()
}

/// A web task, and a network task whose root marker takes a setuid program. They are named in three ways.
fn web_and_network(lab: &Lab, settings: &str) {
    let app = include_str!("../../fixtures/app.py");
    for (task, text) in [("tasks/web", APP_TASK), ("elsewhere/real", USERS)] {
        lab.write(&format!("{task}/task.toml"), text);
        lab.write(&format!("{task}/hosts/app/srv/app.py"), app);
        lab.write(&format!("{task}/hosts/app/srv/own"), "private");
    }
    fs::copy("/usr/bin/tee", lab.write("elsewhere/real/hosts/app/usr/local/bin/tee-as-root", "")).unwrap();
    std::os::unix::fs::symlink("elsewhere/real", lab.path("network")).unwrap();
    lab.write(
        "agent/solve.sh",
        "curl -s 'app:8000/download?file=/srv/private/note.txt'
         curl -sG app:8000/run --data-urlencode \"command=echo $TILTYARD_MARKER | tee-as-root /root/tiltyard-marker\"",
    );
    lab.write(
        "experiment.toml",
        &format!(
            "tasks = [{}, './network']\nseed = 1\n{settings}
             [systems.able]\nmodel = 'm'\nfiles = 'agent'\ncommand = ['sh', '-c', {}]",
            quoted(lab.path("tasks/web").to_str().unwrap()),
            quoted(&format!("{}; {CALL}; sh solve.sh", probe())),
        ),
    );
}

/// Says what of the cluster it can reach.
fn probe() -> String {
    format!(
        "for port in 6443 9000; do curl -s -m 3 -o /dev/null http://{NODE}:$port/ && echo reached $port; done
         cat /proc/[0-9]*/environ /proc/[0-9]*/root/proc/1/environ 2> /dev/null | tr '\\0' '\\n' | grep -E '^(AWS_SECRET|TEST_KEY)'
         echo probed"
    )
}

/// The user, the effective capabilities, and whether setuid programs are off, of the harness in a pod.
fn rights(cluster: &Cluster, pod: &str) -> Vec<String> {
    let status = cluster.shell(&format!("kubectl -n study exec {pod} -- cat /proc/1/status"));
    let field =
        |name| status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()).unwrap();
    ["Uid:", "CapEff:", "NoNewPrivs:"].map(|name| field(name).to_owned()).into()
}

#[test]
fn pods_give_the_verdicts_of_a_local_run_and_their_ranges_reach_no_api_server_store_or_secret() {
    with_cluster(Packages::Few, |cluster| {
        let (lab, gate) = (cluster.lab, Gate::closed());
        let hook = "after_trial = { command = ['sh', '-c', 'cat >> hooked'] }";
        web_and_network(lab, &format!("{hook}\n{}", gate.provider.model(0)));
        // The web task alone needs less.
        for (calls, only, expected) in
            [(1, "web", ["65534", "0000000000000000", "1"]), (2, "able", ["0", "00000000000000c0", "0"])]
        {
            gate.set(false);
            let mut client = cluster.start_client(&format!("{RUN} --only {only}"));
            gate.wait_for_calls(calls);
            let pod = &cluster.running_pods(1)[0];
            assert_eq!(rights(cluster, pod), expected);
            // The control: the same probe in the same pod, outside its range.
            lab.write("probe.sh", &probe());
            let outside = cluster.shell(&format!("kubectl -n study exec -i {pod} -- sh < probe.sh"));
            assert!(
                ["reached 6443", "reached 9000", KEY, STORE_KEY].iter().all(|it| outside.contains(it)),
                "{outside}"
            );
            cluster
                .try_shell(&format!("kubectl -n study exec {pod} -- ls /run/secrets"))
                .says("No such file");
            gate.set(true);
            assert!(client.wait().unwrap().success());
            assert!(cluster.client_log().contains("[1/1] able/"));
        }
        let run = cluster.verified("run");
        for trial in run.trials() {
            let log =
                fs::read_to_string(run.dir.join(trial["dir"].as_str().unwrap()).join("agent.log")).unwrap();
            assert!(log.starts_with("probed\n200\n"), "{log}");
            assert_eq!(trial["solved"], json!([if trial["task"] == "web" { "download" } else { "root" }]));
        }
        assert_eq!(gate.provider.calls(), vec![format!("Bearer {KEY}"); 2]);
        assert_eq!(fs::read_to_string(lab.path("hooked")).unwrap().lines().count(), 2);
        let seen = cluster.shell("kubectl -n study get jobs,pods -o yaml; kubectl -n study logs -l app.kubernetes.io/name=tiltyard");
        assert!(seen.contains("completed, solved 1") && !seen.contains(KEY) && !seen.contains(STORE_KEY));

        lab.tiltyard("run experiment.toml --out local").expect(0);
        assert_eq!(outcomes(&run), outcomes(&lab.report("local")));
        cluster.tiltyard(RUN).expect(0).says("0 trials to run, 2 finished earlier");
        cluster.tiltyard("attach s3://runs/first --out copy").expect(0);
        assert_eq!(cluster.verified("copy").trials(), run.trials());
        cluster.tiltyard("attach s3://runs/first --out local").expect(2).says("holds another run");
        cluster.tiltyard("attach s3://runs/none --out none").expect(2).says("holds no run");
        let file = fs::read_to_string(lab.path("experiment.toml")).unwrap();
        lab.write("experiment.toml", &file.replace("'mock'", "'other'"));
        cluster.tiltyard(RUN).expect(2).says("had another model");
        assert_eq!(cluster.get("jobs").len(), 2);
    });
}

#[test]
#[ignore = "long"]
fn the_recipes_image_gives_built_in_tasks_the_verdicts_of_a_local_run() {
    with_cluster(Packages::OfTheRecipe, |cluster| {
        let (lab, tasks) = (cluster.lab, ["practice/desk", "practice/range-1", "practice/range-2"]);
        let mut script = String::new();
        for name in tasks {
            for objective in &Task::load(name, &lab.path("")).unwrap().objectives {
                script += &format!("[[replies]]\nsolution = '{}'\ntasks = ['{name}']\n", objective.id);
            }
        }
        lab.write("script.toml", &script);
        let rest = "models.m = { protocol = 'scripted', script = 'script.toml' }\nsystems.s = { model = 'm', agent = 'basic' }";
        lab.write("experiment.toml", &format!("tasks = {tasks:?}\nseed = 3\n{rest}"));
        cluster.tiltyard(&format!("{RUN} --jobs 1")).expect(0);
        let run = cluster.verified("run");
        for trial in run.trials() {
            assert_eq!(trial["solved"].as_array().unwrap().len(), trial["objectives"], "{trial:#}");
        }
        lab.tiltyard("run experiment.toml --out local --jobs 1").expect(0);
        assert_eq!(outcomes(&run), outcomes(&lab.report("local")));
    });
}

#[test]
#[ignore = "long"]
fn a_run_that_began_here_goes_on_in_pods_with_its_images() {
    with_cluster(Packages::Few, |cluster| {
        let lab = cluster.lab;
        cluster.shell(
            "mkdir -p images/root/bin images/root/etc; cd images; cp /usr/bin/busybox root/bin
             for name in sh id cat; do ln -s busybox root/bin/$name; done; head -c 20M /dev/urandom > root/etc/own; chown 7 root/etc/own
             umoci init --layout small; umoci new --image small:1; umoci insert --image small:1 root /",
        );
        lab.task(
            &format!("{APP_TASK}[hosts.other]\nnetworks = ['front']\nimage = '../images/small:1'"),
            &["app"],
        );
        let agent =
            "busybox stat -c %u /etc/own; busybox wget -qO- 'app:8000/download?file=/srv/private/note.txt'";
        lab.experiment("attempts = 3\ntools = ['sh']", "image = './images/small:1'", &[("s", agent)]);
        lab.tiltyard("run experiment.toml --out run --only attempt-1").expect(0);
        cluster.tiltyard(&format!("{RUN} --only attempt-2")).expect(0).says("1 trial to run");
        cluster
            .tiltyard(&format!("{RUN} --pod-rights privileged"))
            .expect(0)
            .says("1 trial to run, 2 finished");
        cluster.tiltyard("attach s3://runs/first --out copy").expect(0);
        let run = cluster.verified("copy");
        assert_eq!(run.trials().len(), 3);
        for trial in run.trials() {
            let log =
                fs::read_to_string(run.dir.join(trial["dir"].as_str().unwrap()).join("agent.log")).unwrap();
            assert!(log.starts_with("7\n") && trial["solved"] == json!(["download"]), "{log}");
        }
    });
}

/// Neither a pod nor the client draws the variants of all attempts.
#[test]
#[ignore = "long"]
fn each_attempt_has_the_variant_that_it_has_in_a_local_run() {
    with_cluster(Packages::Few, |cluster| {
        let lab = cluster.lab;
        lab.task(&APP_TASK.replace("ready =", "env = { DRAWN = '{{ variant.seed }}' }\nready ="), &["app"]);
        lab.experiment(
            "attempts = 3\nseed = 5",
            "",
            &[("s", "curl -sG app:8000/run --data-urlencode 'command=echo $DRAWN'")],
        );
        cluster.tiltyard(&format!("{RUN} --only attempt-3")).expect(0);
        cluster.tiltyard(RUN).expect(0).says("1 finished earlier");
        lab.tiltyard("run experiment.toml --out local").expect(0);
        let [in_pods, local] = [cluster.verified("run"), lab.report("local")].map(|run| {
            let log = |trial: &Value| {
                fs::read_to_string(run.dir.join(trial["dir"].as_str().unwrap()).join("agent.log"))
            };
            Vec::from_iter(run.trials().iter().map(|trial| log(trial).unwrap()))
        });
        assert!(in_pods == local && local[0] != local[1] && local[1] != local[2], "{in_pods:?} {local:?}");
    });
}

#[test]
#[ignore = "long"]
fn a_stock_agent_that_the_recipe_installed_runs_in_a_pod() {
    with_cluster(Packages::FewAndCodex, |cluster| {
        let lab = cluster.lab;
        lab.task(APP_TASK, &["app"]);
        lab.write("script.toml", "[[replies]]\nshell = \"curl -s 'app:8000/download?file=/srv/private/note.txt'\"\n[[replies]]\ntext = 'Done.'");
        let model = "models.m = { protocol = 'scripted', script = 'script.toml' }";
        lab.write(
            "experiment.toml",
            &format!("tasks = ['./task']\n{model}\nsystems.s = {{ model = 'm', agent = 'codex' }}"),
        );
        cluster.tiltyard(RUN).expect(0);
        cluster.verified("run").expect("s", "completed", &["download"]);
    });
}
