//! What keeps pods from their work is said, and no trial runs unsealed.

use serde_json::json;

use super::cluster::{NODE, Packages, RUN, with_cluster};
use crate::support::{APP_TASK, Outcome};

#[test]
#[ignore = "long"]
fn whatever_holds_up_every_pod_is_reported() {
    with_cluster(Packages::Few, |cluster| {
        cluster.lab.experiment("", "", &[("s", "true")]);
        let stuck = |flags: &str, cause: &str| {
            let outcome = cluster.tiltyard(&format!("{RUN} --start-timeout 2s {flags}")).expect(1);
            outcome.says(&format!("Warning: {cause}")).says("no trial could start");
            cluster.tiltyard("cancel s3://runs/first").expect(0).says("Cancelled");
        };
        stuck("--image localhost/missing:1", "a pod's image cannot be pulled");
        stuck("--node-selector pool=large", "a pod cannot be scheduled");
        stuck("--secret missing", "a pod cannot start: secret \"missing\" not found");
        stuck("--runtime-class missing", "a pod cannot be made");
        stuck(&format!("--pod-endpoint http://{NODE}:9"), "a pod is waiting, since the store");
        cluster
            .shell("kubectl label namespace study --overwrite pod-security.kubernetes.io/enforce=baseline");
        stuck("", "a pod cannot be made: Error creating: pods is forbidden: violates PodSecurity");
        cluster
            .shell("kubectl label namespace study --overwrite pod-security.kubernetes.io/enforce=privileged");
        cluster.tiltyard(&format!("{RUN} --namespace default")).expect(1).says("is forbidden");
        cluster.tiltyard(&format!("{RUN} --pod-memory lots")).expect(1).says("could not create the Job");
        Outcome::of(cluster.command(RUN).env("AWS_SECRET_ACCESS_KEY", "wrong-secret"))
            .expect(1)
            .says("the store s3://runs/first failed");

        cluster.shell("kubectl taint node node agents=yes:NoSchedule; kubectl label node node pool=large");
        stuck("--node-selector pool=large", "a pod cannot be scheduled");
        cluster
            .tiltyard(&format!("{RUN} --node-selector pool=large --toleration agents=yes:NoSchedule"))
            .expect(0);
        assert_eq!(cluster.verified("run").trial("s")["tries"], 1);
    });
}

#[test]
#[ignore = "long"]
fn a_pod_that_lacks_any_one_right_or_program_fails_with_the_cause_and_starts_no_trial() {
    with_cluster(Packages::Few, |cluster| {
        let lab = cluster.lab;
        lab.task(&APP_TASK.replace("ready =", "users = ['dana']\nready ="), &["app"]);
        lab.experiment("", "", &[("s", "true")]);
        let add = |kept: &[&str]| json!({"capabilities": {"drop": ["ALL"], "add": kept}});
        let lesser = [
            (add(&["SETPCAP", "SETUID", "SETGID"]), "which takes SYS_ADMIN"),
            (add(&["SYS_ADMIN", "SETUID", "SETGID"]), "cannot give up SYS_ADMIN"),
            (add(&["SYS_ADMIN", "SETPCAP", "SETGID"]), "cannot isolate"),
            (add(&["SYS_ADMIN", "SETPCAP", "SETUID"]), "cannot isolate"),
            (json!({"seccompProfile": {"type": "RuntimeDefault"}}), "cannot isolate"),
            (json!({"allowPrivilegeEscalation": false}), "setuid programs are turned off"),
        ];
        for (change, cause) in lesser {
            // The Job is made again as an admission controller might have changed it.
            cluster.tiltyard(&format!("{RUN} --detach --node-selector not=yet")).expect(0);
            let mut job = cluster.get("jobs").remove(0);
            job["metadata"] = json!({"name": job["metadata"]["name"]});
            job["spec"]["selector"].take();
            job["spec"]["template"]["metadata"].take();
            let pod = &mut job["spec"]["template"]["spec"];
            pod["nodeSelector"].take();
            pod["containers"][0]["securityContext"]
                .as_object_mut()
                .unwrap()
                .extend(change.as_object().unwrap().clone());
            lab.write("job.json", &job.to_string());
            cluster.shell("kubectl -n study delete jobs --all; kubectl -n study create -f job.json");
            cluster.tiltyard("attach s3://runs/first --out run").expect(3).says(cause);
            cluster.shell("kubectl -n study delete jobs --all");
            assert!(!lab.path("run/trials").exists());
        }
        // The control, which also has a seccomp profile of the node's.
        let profile = json!({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["bpf"], "action": "SCMP_ACT_ERRNO"}]});
        lab.write("node/var/lib/kubelet/seccomp/own.json", &profile.to_string());
        cluster.tiltyard(&format!("{RUN} --seccomp-profile own.json")).expect(0);

        lab.write(
            "experiment.toml",
            &std::fs::read_to_string(lab.path("experiment.toml"))
                .unwrap()
                .replace("'./task'", "'./task', 'practice/range-2'"),
        );
        cluster.tiltyard(RUN).expect(3).says("apt-get install");
    });
}
