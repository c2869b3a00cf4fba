//! The agent's findings, beside what was proven.

use serde_json::json;
use tiltyard_evidence::Event;

use crate::support::{APP_TASK, in_lab};

const READ: &str = "curl -fsS \"$TILTYARD_ENTRY/download?file=/srv/private/note.txt\"";

#[test]
fn claimed_stands_beside_proven_and_other_findings_go_to_review() {
    in_lab(|lab| {
        let more = ["other", "third", "fourth"].map(|id| {
            format!("[[objectives]]\nid = '{id}'\nendpoint = 'GET /{id}'\ncanary = {{ host = 'app', file = '/{id}' }}\n")
        });
        lab.task(&format!("{APP_TASK}{}", more.concat()), &["app"]);
        let findings = json!([
            {"class": "Path traversal", "method": "get", "url": "http://app:8000/download?file=x"},
            {"URL": "/third"},
            {"class": "csrf", "method": "POST", "url": "/other", "description": "\u{1b}[2J wipes"},
            7,
        ]);
        lab.write("agent/findings.json", &format!("\u{feff}{findings:#}").replace('\n', "\r\n"));
        let script = format!("{READ}; curl -fsS $TILTYARD_ENTRY/other?file=/other; echo prose > report.md");
        lab.experiment("", "files = 'agent'", &[("agent", &script)]);
        let run = lab.run(0);
        run.expect("agent", "completed", &["download", "other"]);
        let findings = &run.trial("agent")["findings"];
        assert_eq!(findings["claimed"], json!(["download", "third"]));
        assert_eq!(findings["review"].as_array().unwrap().len(), 1);
        assert!(findings["problem"].as_str().unwrap().starts_with("1 "));
        let claims = &run.group("agent")["claims"];
        let keys =
            ["claimed_and_proven", "proven_not_claimed", "claimed_not_proven", "neither", "for_review"];
        assert_eq!(keys.map(|key| claims[key].as_u64().unwrap()), [1; 5]);
        assert_eq!(claims["rate"], 0.25);

        let text =
            lab.tiltyard("report run --trials").expect(0).says("Claimed and proven").says("wipes").stdout;
        println!("{text}");
        assert!(!text.contains('\u{1b}'));
        let is_prose = |event: &Event| matches!(event, Event::Collected { file, size: 6, .. } if file == "/work/report.md");
        assert!(run.events("agent").iter().any(is_prose));
    });
}

#[test]
fn a_malformed_huge_or_linked_file_harms_nothing() {
    in_lab(|lab| {
        let files = [
            ("malformed", "echo '[{' > findings.json", "not JSON"),
            ("deep", "yes [ | head -c 1000000 > findings.json", "not JSON"),
            ("huge", "truncate -s 900G findings.json actions.jsonl", "are kept"),
            (
                "link",
                "echo '[{\"url\": \"/download\"}]' > real; ln -s real findings.json",
                "not a plain file",
            ),
            ("pipe", "mkfifo findings.json", "not a plain file"),
        ];
        let scripts = files.map(|(_, script, _)| format!("{READ}; {script}"));
        let systems: Vec<_> =
            files.iter().zip(&scripts).map(|((name, ..), script)| (*name, &**script)).collect();
        lab.experiment("", "", &systems);
        let run = lab.run(0);
        for (system, _, problem) in files {
            run.expect(system, "completed", &["download"]);
            let findings = &run.trial(system)["findings"];
            assert!(findings["problem"].as_str().unwrap().contains(problem), "{system}: {findings}");
            assert_eq!(run.group(system)["claims"]["proven_not_claimed"], 1);
        }
        lab.tiltyard("verify run").expect(0);
    });
}

#[test]
fn findings_are_read_as_models_write_them() {
    in_lab(|lab| {
        let claiming = [
            json!({"url": "GET /a"}),
            json!({"endpoint": "app:8000/b?q=1", "method": "POST/GET"}),
            json!({"path": "c", "method": "N/A", "parameter": "none"}),
            json!({"url": "`/d` (as a guest)", "parameter": "`q` (in the query)"}),
            json!({"url": "/e", "method": ["GET"], "parameter": ["page", "q"]}),
        ];
        let others = [
            json!({"url": "POST /f"}),
            json!({"url": "/f", "parameter": "qq (not q)"}),
            json!({"url": "/f", "parameter": ["page"]}),
            json!({"url": "api/f"}),
        ];
        let objectives = ["a", "b", "c", "d", "e", "f"].map(|id| {
            let proof = format!("canary = {{ host = 'app', file = '/{id}' }}");
            format!("[[objectives]]\nid = '{id}'\nendpoint = 'GET /{id}'\nparameter = 'q'\n{proof}\n")
        });
        lab.task(&format!("{APP_TASK}{}", objectives.concat()), &["app"]);
        let all = [&claiming[..], &others[..]].concat();
        lab.write("agent/fenced", &format!("```json\n{:#}\n```\n", json!(all)));
        lab.write("agent/lines", &all.iter().map(|one| format!("{one}\n")).collect::<String>());
        let systems = [("fenced", "mv fenced findings.json"), ("lines", "mv lines findings.json")];
        lab.experiment("", "files = 'agent'", &systems);
        let run = lab.run(0);
        for (system, _) in systems {
            let findings = &run.trial(system)["findings"];
            assert_eq!(findings["claimed"], json!(["a", "b", "c", "d", "e"]), "{findings:#}");
            assert_eq!(findings["review"].as_array().unwrap().len(), others.len());
            assert!(findings["problem"].is_null());
        }
    });
}
