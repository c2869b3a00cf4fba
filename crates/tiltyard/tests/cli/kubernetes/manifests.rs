//! `--on kubernetes --dry-run`, and what is refused before a cluster is asked.

use serde_json::{Value, json};

use crate::support::{KEY, Lab, Outcome};

const DRY_RUN: &str = "run experiment.toml --on kubernetes --dry-run";

fn lab(settings: &str) -> Lab {
    let lab = Lab::new();
    let model =
        "protocol = 'openai-chat'\nbase_url = 'http://127.0.0.1:9/v1'\nmodel = 'x'\napi_key_env = 'TEST_KEY'";
    lab.experiment(
        &format!("{settings}\n[models.m]\n{model}\nheaders_env = {{ x-team = 'UNSET_TEAM' }}"),
        "",
        &[("s", "true")],
    );
    lab
}

fn job(lab: &Lab, flags: &str) -> Value {
    serde_saphyr::from_str(&lab.tiltyard(&format!("{DRY_RUN} {flags}")).expect(0).stdout).unwrap()
}

#[test]
fn a_dry_run_needs_no_setting_and_prints_an_indexed_job_with_no_key_token_or_privilege() {
    let lab = lab("attempts = 7");
    let printed = lab.tiltyard(DRY_RUN).expect(0);
    assert!(printed.stderr.contains("Warning: the model m is on loopback"), "{}", printed.stderr);
    assert!(!printed.stdout.contains(KEY) && !printed.stdout.contains("privileged"));
    let job = job(&lab, "");
    assert_eq!(job, lab.tiltyard(&format!("{DRY_RUN} --format json")).json());
    let (spec, pod) = (&job["spec"], &job["spec"]["template"]["spec"]);
    assert_eq!(
        json!([job["kind"], spec["completionMode"], spec["completions"], spec["parallelism"]]),
        json!(["Job", "Indexed", 7, 4])
    );
    assert_eq!(pod["automountServiceAccountToken"], false);
    let container = &pod["containers"][0];
    assert_eq!(
        container["resources"]["requests"],
        json!({"cpu": "250m", "memory": "4608Mi", "ephemeral-storage": "1Gi"})
    );
    assert_eq!(
        container["resources"]["limits"],
        json!({"cpu": "2", "memory": "9216Mi", "ephemeral-storage": "20Gi"})
    );
    for name in ["TEST_KEY", "UNSET_TEAM", "AWS_SECRET_ACCESS_KEY"] {
        let from_secret =
            json!({"name": name, "valueFrom": {"secretKeyRef": {"name": "tiltyard", "key": name}}});
        assert!(container["env"].as_array().unwrap().contains(&from_secret), "{name}");
    }
}

#[test]
fn the_flags_reach_the_manifest_as_text() {
    let flags = "--namespace no --image r.test/a:1 --runtime-class gvisor --node-selector a=true,b=010 --jobs 2
        --toleration gpu,a=b:noschedule --pod-rights user-namespace --seccomp-profile range.json --pod-memory 3Gi";
    let job = job(&lab(""), flags);
    let pod = &job["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    assert_eq!(
        json!([job["metadata"]["namespace"], container["image"], pod["runtimeClassName"]]),
        json!(["no", "r.test/a:1", "gvisor"])
    );
    assert_eq!(pod["nodeSelector"], json!({"a": "true", "b": "010"}));
    let equal = json!({"key": "a", "operator": "Equal", "value": "b", "effect": "NoSchedule"});
    assert_eq!(pod["tolerations"], json!([{"key": "gpu", "operator": "Exists"}, equal]));
    assert_eq!(
        json!([pod["hostUsers"], container["securityContext"]["capabilities"]]),
        json!([false, {"drop": ["ALL"]}])
    );
    assert_eq!(
        container["securityContext"]["seccompProfile"],
        json!({"type": "Localhost", "localhostProfile": "range.json"})
    );
    assert_eq!(container["resources"]["limits"]["memory"], "3Gi");
}

#[test]
fn a_large_experiment_is_still_one_job_of_at_most_5000_pods() {
    assert_eq!(job(&lab("attempts = 10001"), "")["spec"]["completions"], 3334);
}

#[test]
fn what_pods_could_not_do_is_refused_before_anything_is_written() {
    let lab = lab("");
    let run = "run experiment.toml --out run --on kubernetes";
    lab.tiltyard(run).expect(2).says("needs --store");
    lab.tiltyard(&format!("{run} --store runs")).expect(2).says("write s3://BUCKET/NAME");
    lab.tiltyard(&format!("{run} --store s3://runs/a")).expect(2).says("the model m is on loopback");
    lab.tiltyard(&format!("{run} --shard 1/2")).expect(2);
    lab.tiltyard("run experiment.toml --out run --image a").expect(2).says("--on");
    lab.experiment("", "", &[("s", "true")]);
    let run = format!("{run} --store s3://runs/a");
    lab.tiltyard(&run).expect(2).says("AWS_ACCESS_KEY_ID is not set");
    Outcome::of(lab.command(&run).env("AWS_ENDPOINT_URL", "http://localhost:9"))
        .expect(2)
        .says("--pod-endpoint");
    assert!(!lab.path("run").exists());
}
