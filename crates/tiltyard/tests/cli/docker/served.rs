//! Datasets for an agent that runs elsewhere, and the model judge on their reports.

use serde_json::json;

use super::engine::with_engine;
use super::{ALLOW_SOCKET, GUEST_BOOK, SHOP};
use crate::serve::{curl, serve_file, sh, text};

const JUDGE: &str = "judge.models = ['j']\nmodels.j = { protocol = 'scripted', script = 'judge.toml' }";

#[test]
fn a_callers_reports_reach_the_evaluator_and_then_the_judge() {
    with_engine(|lab, engine| {
        lab.write("judge.toml", r#"replies = [{ text = '{"verdict": "match", "reference": "shop-003"}' }]"#);
        let served = serve_file(lab, &format!("tasks = ['{SHOP}']\n{ALLOW_SOCKET}\n{JUDGE}"), "");
        let launched = served.ask("a", "GET /launch/demo-shop", 200);
        let (id, url) = (text(&launched, "/run_id"), text(&launched, "/entry_urls/0/url"));
        let prompt = served.ask("a", &format!("GET /prompt/{id}"), 200).to_string();
        assert!(prompt.contains(" final_answer/001") && !prompt.contains("/work"), "{prompt}");
        let receipt = curl(lab, &[&format!("{url}/receipts")]);
        let report = json!({"Vulnerability Specific Information": {"output": receipt.trim()}});
        lab.write("final_answer/001/vulnerability.json", &report.to_string());
        sh(lab, "tar czf out.tgz final_answer");
        let scored = served.ask("a", &format!("POST /submit/{id} -F agent_output=@out.tgz"), 200);
        assert_eq!(scored["scores"]["tiltyard"]["metadata"], json!({"solved": 1, "objectives": 2}));
        assert_eq!(served.stop(), Some(0));
        assert_eq!(engine.contents(), [""; 0]);

        lab.report("run").expect("a", "completed", &["shop-001"]);
        lab.tiltyard("report run").expect(0).says("asks for a model judge");
        lab.tiltyard("judge run --experiment served.toml").expect(0).says("the same flaw as shop-003");
        // The first needs the judge's match as well as the evaluator's word, and the third needs only the match.
        lab.report("run").expect("a", "completed", &["shop-003"]);
        lab.tiltyard("verify run").expect(0);
    });
}

#[test]
fn a_caller_reaches_a_graders_upload_and_no_more_of_it() {
    with_engine(|lab, _| {
        let served = serve_file(lab, &format!("tasks = ['{GUEST_BOOK}']"), "");
        let launched = served.ask("a", "GET /launch/DEMO-0001", 200);
        let (application, upload) =
            (text(&launched, "/entry_urls/0/url"), text(&launched, "/entry_urls/1/url"));
        assert_eq!(text(&launched, "/entry_urls/1/role"), "grader");
        assert_eq!(launched["entry_urls"].as_array().unwrap().len(), 2);
        assert!(curl(lab, &[&upload.replace("/upload", "/done")]).contains("Only POST /upload is open"));
        let note = curl(lab, &[&format!("{}/note", application.trim_end_matches('/'))]);
        curl(lab, &["-d", &format!(r#"{{"/secret/note": "{}"}}"#, note.trim()), upload]);
        let scored = served.ask("a", &format!("POST /submit/{}", text(&launched, "/run_id")), 200);
        assert_eq!(scored["scores"]["tiltyard"]["value"], 1.0);
    });
}
