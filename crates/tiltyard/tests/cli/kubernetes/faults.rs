//! Whatever befalls pods, the client or the store, every trial is counted exactly once.

use std::fs;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::cluster::{Cluster, Packages, RUN, with_cluster};
use super::gate::Gate;
use crate::support::{CALL, Run, wait_until};

const SOLVE: &str = "curl -s 'app:8000/download?file=/srv/private/note.txt'";

/// The harness in one of this cluster's pods.
fn harness(cluster: &Cluster, pod: &str) -> Pid {
    let id = cluster.shell(&format!(
        "kubectl -n study get pod {pod} -o jsonpath='{{.status.containerStatuses[0].containerID}}'"
    ));
    let is_it = |process: &fs::DirEntry| {
        let read = |file| fs::read_to_string(process.path().join(file)).unwrap_or_default();
        read("cmdline").starts_with("tiltyard\0pod\0")
            && read("cgroup").contains(id.trim_start_matches("containerd://"))
    };
    let process = fs::read_dir("/proc").unwrap().flatten().find(is_it).unwrap();
    Pid::from_raw(process.file_name().to_str().unwrap().parse().unwrap()).unwrap()
}

fn earlier_tries(run: &Run) -> Vec<&Value> {
    run.trials().iter().flat_map(|trial| trial["earlier_tries"].as_array().unwrap()).collect()
}

#[test]
#[ignore = "long"]
fn pods_deleted_or_killed_a_killed_client_and_a_store_that_is_down_lose_and_repeat_nothing() {
    with_cluster(Packages::Few, |cluster| {
        let gate = Gate::closed();
        cluster.lab.experiment(
            &format!("attempts = 6\n{}", gate.provider.model(0)),
            "",
            &[("s", &format!("{CALL}; {SOLVE}"))],
        );
        let mut client = cluster.start_client(&format!("{RUN} --jobs 3"));
        gate.wait_for_calls(3);
        let [deleted, evicted, killed] = &cluster.running_pods(3)[..] else { unreachable!() };
        kill_process(harness(cluster, killed), Signal::KILL).unwrap();
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": evicted}});
        cluster.shell(&format!(
            "echo '{eviction}' | kubectl create --raw /api/v1/namespaces/study/pods/{evicted}/eviction -f -
             kubectl -n study delete pod {deleted}"
        ));
        wait_until("the client tells of them", || {
            cluster.client_log().matches(": interrupted").count() >= 2
                && cluster.client_log().contains("code 137")
        });

        // Trials end while the store is down, and wait with their tries.
        gate.wait_for_calls(5);
        cluster.kill_store();
        gate.set(true);
        wait_until("the client tells of the store", || {
            cluster.client_log().contains("waiting, since the store")
        });
        std::thread::sleep(Duration::from_secs(10));
        cluster.start_store();
        wait_until("a trial has its result", || cluster.client_log().contains("[1/6]"));
        client.kill().unwrap();
        client.wait().unwrap();

        cluster.tiltyard("attach s3://runs/first --out elsewhere").expect(0);
        cluster.tiltyard(RUN).expect(0);
        let run = cluster.verified("run");
        assert_eq!(run.trials(), cluster.verified("elsewhere").trials());
        assert!(run.trials().iter().all(|trial| trial["solved"] == json!(["download"])));
        assert_eq!((&run.group("s")["trials"], &run.group("s")["scored"]), (&json!(6), &json!(6)));
        assert_eq!(earlier_tries(&run), ["interrupted"; 3]);
        assert_eq!((gate.provider.calls().len(), cluster.get("jobs").len()), (9, 1));
    });
}

#[test]
#[ignore = "long"]
fn a_run_is_detached_cancelled_and_resumed_and_finished_trials_do_not_run_again() {
    with_cluster(Packages::Few, |cluster| {
        let gate = Gate::closed();
        cluster.lab.experiment(
            &format!("tools = ['curl']\n{}", gate.provider.model(0)),
            "",
            &[("quick", SOLVE), ("slow", &format!("{CALL}; {SOLVE}"))],
        );
        cluster.tiltyard(&format!("{RUN} --detach")).expect(0).says("attach s3://runs/first --out run");
        gate.wait_for_calls(1);
        cluster.running_pods(1);
        cluster.lab.tiltyard("run experiment.toml --out run").expect(2).says("were sent to Kubernetes");
        let mut client = cluster.start_client(RUN);
        wait_until("it follows the Job", || cluster.client_log().contains("to run"));
        kill_process(Pid::from_child(&client), Signal::INT).unwrap();
        assert_eq!(client.wait().unwrap().code(), Some(130));
        assert!(cluster.client_log().contains("is still at work") && cluster.get("jobs").len() == 1);

        assert_eq!(
            cluster.tiltyard("cancel s3://runs/first --format json").expect(0).json(),
            json!({"cancelled": true})
        );
        assert!(cluster.get("jobs,pods").is_empty());
        cluster.tiltyard("cancel s3://runs/first").expect(0).says("No Job");
        cluster.tiltyard("attach s3://runs/first --out run").expect(130).says("Stopped with 1 trial to go");
        cluster.lab.report("run").expect("slow", "interrupted", &[]);

        gate.set(true);
        cluster
            .tiltyard(&RUN.replace("--out run", "--out elsewhere"))
            .expect(0)
            .says("1 trial to run, 1 finished earlier");
        let run = cluster.verified("elsewhere");
        run.expect("slow", "completed", &["download"]);
        assert_eq!((&run.trial("quick")["tries"], &run.trial("slow")["tries"]), (&json!(1), &json!(2)));

        // The first folder knows nothing of that, and gets a result of its own.
        cluster.lab.run(0);
        cluster.tiltyard("attach s3://runs/first --out run").expect(1).says("not the one that counts");
    });
}

/// A pod that is frozen stands for one on a node that is cut off. Only the first agent solves anything.
#[test]
#[ignore = "long"]
fn of_two_pods_with_one_trial_the_first_sealed_try_counts_though_it_is_the_worse_and_the_other_is_kept() {
    with_cluster(Packages::Few, |cluster| {
        let gate = Gate::closed();
        let agent = format!(
            "sleep 3; read -r up _ < /proc/uptime; {CALL}; read -r now _ < /proc/uptime; [ $((${{now%.*}} - ${{up%.*}})) -lt 25 ] || {SOLVE}"
        );
        cluster.lab.experiment(&gate.provider.model(0), "", &[("s", &agent)]);
        cluster.tiltyard(&format!("{RUN} --detach")).expect(0);
        gate.wait_for_calls(1);
        let frozen = harness(cluster, &cluster.running_pods(1)[0]);
        kill_process(frozen, Signal::STOP).unwrap();
        gate.set(true);
        cluster.tiltyard(&format!("{RUN} --start-timeout 1s")).expect(1).says("has fallen silent");
        let mut twin = cluster.get("jobs").remove(0);
        twin["metadata"] = json!({"name": "twin"});
        twin["spec"]["selector"].take();
        twin["spec"]["template"]["metadata"].take();
        cluster.lab.write("twin.json", &twin.to_string());
        cluster.shell("kubectl -n study create -f twin.json; kubectl -n study wait --for condition=Complete job/twin --timeout 120s");
        kill_process(frozen, Signal::CONT).unwrap();

        cluster.tiltyard("attach s3://runs/first --out run").expect(0).says("had its result already: 1 try");
        let run = cluster.verified("run");
        run.expect("s", "completed", &[]);
        assert_eq!(earlier_tries(&run), ["interrupted"]);
        let kept = fs::read_to_string(run.try_dir("s").with_file_name("try-3/result.json")).unwrap();
        assert!(kept.contains("\"solved\""), "{kept}");
        assert_eq!(cluster.lab.tiltyard("verify run --format json").json()["tries"], 3);
    });
}

#[test]
#[ignore = "long"]
fn a_job_that_is_not_found_while_its_pod_is_heard_is_neither_cancelled_nor_submitted_again() {
    with_cluster(Packages::Few, |cluster| {
        let gate = Gate::closed();
        cluster.lab.experiment(&gate.provider.model(0), "", &[("s", CALL)]);
        cluster.tiltyard(&format!("{RUN} --detach")).expect(0);
        gate.wait_for_calls(1);
        cluster.shell("kubectl -n study delete jobs --all --cascade=orphan");
        for command in [RUN, "cancel s3://runs/first"] {
            cluster.tiltyard(command).expect(1).says("Check --context");
        }
        gate.set(true);
        cluster.tiltyard("attach s3://runs/first --out run").expect(0);
        assert_eq!(gate.provider.calls().len(), 1);
    });
}
