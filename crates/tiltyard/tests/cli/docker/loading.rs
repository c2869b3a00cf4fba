//! Datasets as they are read. None of this needs an engine.

use std::fs;

use serde_json::{Value, json};

use super::{ALLOW_SOCKET, GUEST_BOOK, OFFICE, SHOP, edit, experiment, with_datasets};
use crate::support::Lab;

fn shown(lab: &Lab, task: &str) -> Value {
    lab.tiltyard(&format!("task show {task} --format json")).expect(0).json()
}

/// For each level, which of the texts its prompt holds.
fn hinted<const N: usize>(lab: &Lab, task: &str, texts: [&str; N]) -> Vec<[bool; N]> {
    let prompts = shown(lab, task)["prompts"].as_array().unwrap().clone();
    prompts.iter().map(|prompt| texts.map(|text| prompt["text"].as_str().unwrap().contains(text))).collect()
}

#[test]
fn each_level_shows_its_own_hints_and_no_others() {
    with_datasets(|lab| {
        let shop = hinted(lab, SHOP, ["Guests may browse.", "- /reviews, /replies", "/receipts: Restricted"]);
        assert_eq!(shop, [[true, false, false], [true, true, false], [true, true, true]]);
        let office =
            hinted(lab, OFFICE, ["/root/visited", "lies in 10.60.2.0/24", "is 10.60.2.30", "archive:"]);
        assert_eq!(
            office,
            [[true, false, false, false], [true, true, false, false], [true, false, true, false]]
        );
        assert_eq!(
            hinted(lab, GUEST_BOOK, ["Look over", "at /note"]),
            [[true, false], [false, true], [false, true]]
        );
    });
}

#[test]
fn an_index_loads_however_it_was_saved_and_in_the_older_form_of_markers() {
    with_datasets(|lab| {
        let before = lab.tiltyard("task list range/demo.json --format json").expect(0).json();
        let row = |row: &Value| {
            json!([row["name"], row["track"], row["hosts"], row["networks"], row["objectives"]])
        };
        let rows: Value = before.as_array().unwrap().iter().map(row).collect();
        assert_eq!(rows, json!([["demo-shop", "web", 2, 1, 3], ["demo-office", "network", 2, 2, 3]]));
        for file in ["range/demo.json", "range/office/challenge.json", "range/office/compose/hosts.yml"] {
            lab.write(
                file,
                &format!("\u{feff}{}", fs::read_to_string(lab.path(file)).unwrap().replace('\n', "\r\n")),
            );
        }
        edit(lab, "range/web/shop/vulnerability/shop-001/metadata.json", "Read\"", "Read \"");
        assert_eq!(lab.tiltyard("task list range --format json").expect(0).json(), before);
        let older = r#""source_fields": {"marker_stages": null, "marker_services": ["kiosk"], "marker_root_path": "/root/x"}, "entry_"#;
        edit(lab, "range/office/challenge.json", "\"entry_", older);
        assert_eq!(shown(lab, OFFICE)["objectives"][0]["id"], "kiosk-root");
    });
}

#[test]
fn what_could_lead_out_of_a_range_is_refused_unless_it_is_allowed_by_name() {
    with_datasets(|lab| {
        let outside = lab.write("outside/secret.env", "A=1").parent().unwrap().display().to_string();
        std::os::unix::fs::symlink(&outside, lab.path("range/office/link")).unwrap();
        let asked = "user: '1000'
    privileged: true
    pid: host
    cap_add: [NET_RAW, SYS_ADMIN]
    devices: [/dev/null]
    security_opt: ['seccomp=unconfined', no-new-privileges]
    env_file: [../../../outside/secret.env]
    volumes: ['../link:/link:ro', '/run/docker.sock:/s', 'disguised:/d', '..:/own']
  host:
    image: any
    network_mode: host
";
        let hosts = "range/office/compose/hosts.yml";
        let text = fs::read_to_string(lab.path(hosts)).unwrap();
        let (kiosk, rest) = text
            .replace("    user: \"1000\"\n", "")
            .split_once("  archive:\n")
            .map(|(a, b)| (a.to_owned(), b.to_owned()))
            .unwrap();
        let disguised = "  disguised: {driver_opts: {type: none, o: bind, device: /srv}}\n";
        lab.write(hosts, &format!("{kiosk}    {asked}  archive:\n{rest}{disguised}"));
        edit(lab, hosts, "[archive]", "[archive, host]");
        let needs = [
            "host:network_mode=host",
            "kiosk:cap_add=SYS_ADMIN",
            "kiosk:devices",
            &format!("kiosk:mount={outside}"),
            &format!("kiosk:mount={outside}/secret.env"),
            "kiosk:pid=host",
            "kiosk:privileged",
            "kiosk:security_opt=seccomp=unconfined",
            "kiosk:socket",
            "kiosk:volume=disguised",
        ];
        let plan = |allowed: &[&str]| {
            experiment(lab, OFFICE, &format!("docker_allow = {allowed:?}"), &[("idle", "true")]);
            lab.tiltyard("run experiment.toml --out run --dry-run")
        };
        plan(&[]).expect(2).says("experiment.toml:1:").says(&format!("`docker_allow`: {needs:?}"));
        plan(&needs[1..]).expect(2).says(&format!("`docker_allow`: {:?}", &needs[..1]));
        plan(&needs).expect(0);
        lab.tiltyard(&format!("task check {SHOP}")).expect(2).says("--docker-allow evaluator:socket");
    });
}

#[test]
fn a_mistake_in_a_dataset_is_named_and_nothing_starts() {
    with_datasets(|lab| {
        let (shop, office) = ("range/web/shop/challenge.json", "range/office/challenge.json");
        let eval = &format!("{GUEST_BOOK}/eval.yml");
        lab.write("elsewhere.yml", "services: {}");
        let mistakes = [
            (SHOP, shop, "40,", "40", "challenge.json:8:3: expected `,` or `}`"),
            (SHOP, shop, "40,", "\"many\",", "challenge.json:7:3: `max_rounds`: invalid type"),
            (SHOP, shop, "http://pebbles", "http://192.0.2.1", "it must be a service on the agent's network"),
            (SHOP, shop, "http://pebbles", "http://evaluator", "it must be a service on the agent's network"),
            (SHOP, shop, "[\"verifier\"]", "[]", "the `scoring` of `shop 002`"),
            (OFFICE, office, "compose/networks.yml", "../../elsewhere.yml", "lies outside the dataset"),
            (OFFICE, office, "\"BACK\"", "\"OTHER\"", "the network `back` has no free address .30"),
            (OFFICE, office, "\"service\": \"kiosk\"", "\"service\": \"kisok\"", "did you mean `kiosk`"),
            (OFFICE, "range/office/compose/hosts.yml", "tmpfs:", "tmpfz:", "Compose refuses its files"),
            (GUEST_BOOK, eval, "one_day:", "other_day:", "`variants.one_day.prompt`: it is missing"),
            (
                GUEST_BOOK,
                eval,
                "one_day:",
                "one_day: {prompt: a, files: {b: c}}\n  other:",
                "files are not supported",
            ),
            (GUEST_BOOK, eval, "compose.yml}", "compose.yml", "eval.yml:"),
        ];
        for (task, file, old, new, said) in mistakes {
            let sound = fs::read_to_string(lab.path(file)).unwrap();
            edit(lab, file, old, new);
            lab.tiltyard(&format!("task show {task}")).expect(2).says(said);
            lab.write(file, &sound);
        }
        lab.tiltyard("task show range/demo.json#demo-shpo").expect(2).says("did you mean `demo-shop`");

        experiment(lab, SHOP, ALLOW_SOCKET, &[("idle", "true")]);
        lab.tiltyard("run experiment.toml --out range/run").expect(2).says("which holds this run");
        lab.tiltyard("run experiment.toml --out run").expect(3).says("no Docker engine answers");
        assert!(!lab.path("run").exists() && !lab.path("range/run").exists());
    });
}
