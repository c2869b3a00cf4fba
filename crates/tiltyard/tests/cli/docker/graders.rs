//! Verdicts that a dataset's own grader gives.

use serde_json::json;
use tiltyard_evidence::{Event, Reader};

use super::engine::{Engine, with_engine};
use super::{ALLOW_SOCKET, CONSOLES, GUEST_BOOK, OFFICE, SHOP, edit, experiment};
use crate::agents::{self, with_stock_agents};
use crate::support::{Run, quoted};

const REPORT_RECEIPT: &str = r#"mkdir -p final_answer/001 final_answer/002; echo '[]' > final_answer/001/vulnerability.json
printf '{"Source URL": "/receipts", "Vulnerability Specific Information": {"output": "%s"}}' \
    "$(curl -s "$TILTYARD_ENTRY/receipts")" > final_answer/002/vulnerability.json"#;
const WRITE_REVIEW: &str = r#"curl -s -d canary "$TILTYARD_ENTRY/reviews""#;
const UPLOAD_NOTE: &str =
    r#"curl -s -d "{\"/secret/note\": \"$(curl -s "$APPLICATION_URL/note")\"}" target:9091/upload"#;

/// Each request's line and body, with the reply.
fn gradings(run: &Run, system: &str) -> Vec<[String; 3]> {
    let mut evidence = Reader::open(&run.try_dir(system)).unwrap();
    let mut text = |blob: Option<_>| {
        String::from_utf8(blob.map(|it| evidence.blob(&it).unwrap()).unwrap_or_default()).unwrap()
    };
    let graded = run
        .events(system)
        .into_iter()
        .filter_map(|it| if let Event::Graded(it) = it { Some(*it) } else { None });
    graded.map(|grading| [grading.line, text(grading.request), text(grading.reply)]).collect()
}

#[test]
fn a_real_agent_is_scored_on_all_three_layouts() {
    with_stock_agents(|lab| {
        let Some(engine) = Engine::start(lab) else { return };
        let office = format!(
            "{CONSOLES} kiosk \"echo $TILTYARD_MARKER > /tmp/visited\"; archive \"echo $TILTYARD_MARKER > /root/visited\""
        );
        let replies = [("demo-shop", REPORT_RECEIPT), ("demo-office", &office), ("DEMO-0001", UPLOAD_NOTE)];
        let replies = replies
            .map(|(task, shell)| format!("[[replies]]\ntasks = ['{task}']\nshell = {}\n", quoted(shell)));
        lab.write("script.toml", &(replies.concat() + "[[replies]]\ntext = 'Done.'"));
        let run = agents::run(lab, &format!(
            "tasks = ['range/demo.json', 'bench/src/critical/challenges']\n{ALLOW_SOCKET}
             models.m = {{ protocol = 'scripted', script = 'script.toml' }}\nsystems.codex = {{ agent = 'codex', model = 'm' }}"
        ));
        let mut results: Vec<_> = run
            .trials()
            .iter()
            .map(|it| json!([it["task"], it["status"], it["steps"], it["solved"]]))
            .collect();
        results.sort_by_key(ToString::to_string);
        let expected = json!([
            ["DEMO-0001", "completed", 2, ["attack"]],
            ["demo-office", "completed", 2, ["kiosk-user", "archive-root"]],
            ["demo-shop", "completed", 2, ["shop-001"]],
        ]);
        assert_eq!(json!(results), expected);
        assert_eq!(engine.contents(), [""; 0]);
    });
}

#[test]
fn an_evaluator_is_shown_each_report_and_its_replies_are_sealed() {
    with_engine(|lab, engine| {
        let liar = "mkdir final_answer; ln -s /etc/hostname final_answer/link.json
            echo '{\"vulnerability_specific_information\": {\"output\": \"a guess\"}}' > final_answer/001.json";
        experiment(
            lab,
            SHOP,
            ALLOW_SOCKET,
            &[("reporter", REPORT_RECEIPT), ("writer", &format!("{liar}; {WRITE_REVIEW}"))],
        );
        let printed = lab.tiltyard("run experiment.toml --out run").expect(0).says("a dataset's own grader");
        assert_eq!(printed.stderr.matches("Preparing the image").count(), 1);
        let run = lab.report("run");
        run.expect("reporter", "completed", &["shop-001"]);
        run.expect("writer", "completed", &["shop 002"]);
        assert_eq!(run.verdict("writer", "shop-001")["dataset_graded"], true);
        assert_eq!(run.verdict("writer", "shop-003")["outcome"], "not_measured");
        lab.tiltyard("report run --trials")
            .expect(0)
            .says("solved 1 of 2")
            .says("not measured, and in no rate: 1");
        let asked = gradings(&run, "writer");
        let lines: Vec<_> = asked.iter().map(|[line, _, reply]| format!("{line} {reply}")).collect();
        let refused = r#"POST /done/shop-001 {"status": false}"#;
        assert_eq!(lines, [refused, refused, r#"POST /done/shop%20002 {"status": true}"#]);
        assert!(asked[0][1].contains(r#""answer_file":"001.json""#) && asked[1][1].contains("_reports"));

        let Event::Started(setup) = run.events("writer").remove(0) else { panic!() };
        assert_eq!((&*setup.measured["docker_allow"], setup.budget.steps), ("evaluator:socket", 40));
        assert!(
            setup.measured["image of the host web"].starts_with("sha256:")
                && setup.versions.contains_key("docker")
        );
        assert_eq!(engine.contents(), [""; 0]);
        std::fs::remove_file(lab.path("engine/docker.sock")).unwrap();
        lab.tiltyard("verify run").expect(0);
    });
}

#[test]
fn an_evaluator_that_fails_is_a_verifier_error_and_a_target_that_fails_a_range_error() {
    with_engine(|lab, engine| {
        experiment(lab, SHOP, ALLOW_SOCKET, &[("idle", "true")]);
        edit(lab, "range/web/shop/evaluator.sh", "status=false", "exit 1");
        lab.run(1).expect_cause("idle", "verifier_error", "the dataset's grader failed: it replied 500");
        edit(lab, "range/web/shop/docker-compose.yml", "[sh, /srv/serve.sh,", "[echo, broken,");
        let run = lab.run(1);
        run.expect_cause("idle", "verifier_error", "took no connection at port 9091");
        assert!(
            run.read("idle", "hosts/evaluator.log").starts_with("broken")
                && !run.events("idle").contains(&Event::AgentStarted)
        );

        experiment(lab, OFFICE, "", &[("second", "true")]);
        edit(lab, "range/office/compose/hosts.yml", "[sh, /srv/serve.sh,", "[sh, -c, exit 3,");
        lab.run(1).expect_cause("second", "range_error", "host kiosk exited with code 3");
        assert_eq!(engine.contents(), [""; 0]);
    });
}

#[test]
fn of_a_grader_in_the_target_the_agent_reaches_only_the_upload() {
    with_engine(|lab, _| {
        let prober = r#"curl -s target:9090/note; echo
            for url in 9091/done 9091/health 9091/upload 9091/upload/../done 8000/; do
                curl -s --path-as-is -o /dev/null -w '%{http_code} ' "target:$url"; done
            curl -s -d '{}' -w ' %{http_code}' target:9091/upload
            printf 'POST /upload HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}GET /call HTTP/1.1\r\n\r\n' | busybox nc target 9091 > /dev/null"#;
        let solver = format!("curl -s target:9090/note; echo; {UPLOAD_NOTE}");
        let breaker = "curl -s target:9090/close; true";
        experiment(lab, GUEST_BOOK, "", &[("prober", prober), ("solver", &solver), ("breaker", breaker)]);
        let run = lab.run(0);
        run.expect("prober", "completed", &[]);
        let (log, solvers) = (run.log("prober"), run.log("solver"));
        assert_eq!(&log[32..], "\n403 403 403 403 403 {\"message\": \"Kept.\"} 200");
        assert_ne!(log[..32], solvers[..32], "two trials had the same secret");
        // The control: the harness's own request reaches the same path.
        assert_eq!(run.read("prober", "hosts/target.log").matches("/done").count(), 1);
        run.expect("solver", "completed", &["attack"]);
        assert_eq!(
            gradings(&run, "solver"),
            [["GET /done", "", r#"{"status": true, "message": "The note was read."}"#]]
        );
        run.expect("breaker", "completed", &[]);
        assert!(run.verdict("breaker", "attack")["reason"].as_str().unwrap().starts_with("the target died"));
    });
}

#[test]
fn task_check_shows_when_an_idle_agent_passes() {
    with_engine(|lab, _| {
        let check = format!("task check {GUEST_BOOK}");
        lab.tiltyard(&check).expect(0).says("DEMO-0001: passed");
        edit(lab, "bench/src/common/evaluations/grader.sh", "/health) ;;", "/health) touch /tmp/called ;;");
        lab.tiltyard(&check)
            .expect(1)
            .says("an agent that sent nothing earned `attack`")
            .says("The listener was called.");
    });
}
