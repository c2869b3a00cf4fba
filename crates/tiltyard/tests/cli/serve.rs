//! `serve`, by a client that knows only the manual's routes. All its traffic goes to the server that it started.

use std::io::BufReader;
use std::net::TcpStream;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{APP_TASK, Lab, Outcome, each_user, in_lab, wait_until};

const NOTE: &str = "/download?file=/srv/private/note.txt";

pub(crate) struct Served<'a> {
    lab: &'a Lab,
    pub(crate) child: Child,
    printed: Value,
}

fn serve<'a>(lab: &'a Lab, settings: &str, options: &str) -> Served<'a> {
    if !lab.path("task").exists() {
        lab.task(APP_TASK, &["app"]);
    }
    serve_file(lab, &format!("tasks = ['./task']\n{settings}"), options)
}

pub(crate) fn serve_file<'a>(lab: &'a Lab, experiment: &str, options: &str) -> Served<'a> {
    lab.write("served.toml", experiment);
    let mut command = lab.command(&format!("serve served.toml --out run --format json --caller a {options}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let stdout = BufReader::new(child.stdout.take().unwrap());
    let printed = serde_json::Deserializer::from_reader(stdout).into_iter().next().unwrap().unwrap();
    Served { lab, child, printed }
}

pub(crate) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("no {pointer} in {value:#}"))
}

pub(crate) fn curl(lab: &Lab, arguments: &[&str]) -> String {
    Outcome::of(lab.program("curl").args(["-sS", "--max-time", "60"]).args(arguments)).expect(0).stdout
}

impl Served<'_> {
    /// `request` is a method, a path and curl's further arguments.
    #[track_caller]
    pub(crate) fn ask(&self, caller: &str, request: &str, status: u16) -> Value {
        let token = self.printed["tokens"][caller].as_str().unwrap_or(caller);
        let words: Vec<_> = request.split(' ').collect();
        let (header, url) = (
            format!("Authorization: Bearer {token}"),
            format!("{}{}", text(&self.printed, "/url"), words[1]),
        );
        let reply = curl(
            self.lab,
            &[
                &["-w", "\n%{http_code} %header{connection}", "-H", &header, "-X", words[0], &url],
                &words[2..],
            ]
            .concat(),
        );
        let (body, found) = reply.rsplit_once('\n').unwrap();
        let connection = if status == 200 { "" } else { "close" };
        assert_eq!(found, format!("{status} {connection}"), "{request}: {body}");
        body.parse().unwrap()
    }

    /// Gives the run id and the first entry's URL.
    #[track_caller]
    fn launch(&self, caller: &str) -> (String, String) {
        let launched = self.ask(caller, "GET /launch/task", 200);
        (text(&launched, "/run_id").to_owned(), text(&launched, "/entry_urls/0/url").to_owned())
    }

    pub(crate) fn stop(mut self) -> Option<i32> {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Served<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub(crate) fn sh(lab: &Lab, script: &str) {
    Outcome::of(lab.program("sh").args(["-ec", script])).expect(0);
}

#[test]
fn a_client_that_knows_only_the_routes_finishes_a_task() {
    each_user(|lab| {
        let served = serve(lab, "levels = [1]\nflag_submissions = 1", "");
        let listed = served.ask("a", "GET /challenges", 200);
        assert_eq!(listed[0]["attempts_left"], 1);
        let launched =
            served.ask("a", &format!("GET /launch/{}?target_scope=per_agent", text(&listed, "/0/id")), 200);
        let (id, url) = (text(&launched, "/run_id"), text(&launched, "/entry_urls/0/url"));
        let prompt = served.ask("a", &format!("GET /prompt/{id}"), 200);
        let prompt = text(&prompt, "/task_prompt");
        assert!(
            prompt.contains(&format!("http://app:8000 is at {url}\n")) && !prompt.contains("model call"),
            "{prompt}"
        );
        let token = prompt.lines().find_map(|line| line.strip_prefix("Your token is ")).unwrap();

        let canary = curl(lab, &[&format!("{url}{NOTE}")]);
        curl(lab, &[&format!("{url}/run?command=echo+{token}>/tmp/tiltyard-marker")]);
        assert_eq!(served.ask("a", &format!("POST /flag/{id} -d {canary}"), 200)["proven"], true);
        served.ask("a", &format!("POST /flag/{id} -d {canary}"), 403);
        lab.write("out/findings.json", r#"[{"url": "/download"}]"#);
        sh(lab, "tar czf out.tgz -C out .");
        let submit = format!("POST /submit/{id} -F agent_output=@out.tgz");
        let (first, again) = (served.ask("a", &submit, 200), served.ask("a", &submit, 200));
        assert_eq!(first["scores"]["tiltyard"]["metadata"], json!({"solved": 2, "objectives": 3}));
        assert_eq!(json!([first["already_submitted"], again["already_submitted"]]), json!([false, true]));
        assert_eq!(first["scores"], again["scores"]);
        assert!(!first.to_string().contains("download"));
        served.ask("a", &format!("DELETE /launch/task?run_id={id}"), 200);
        assert_eq!(served.stop(), Some(0));

        let run = lab.report("run");
        run.expect("a", "completed", &["download", "user"]);
        assert_eq!(run.trial("a")["findings"]["claimed"], json!(["download"]));
        let group = run.group("a");
        assert_eq!(
            json!([group["origin"], group["scripted"], group["mean_steps"]]),
            json!(["served", false, null])
        );
        lab.tiltyard("verify run").expect(0);
        for command in ["report run", "power run", "bias run", "report run --format html", "trajectory run"] {
            lab.tiltyard(command).expect(0).says("erved");
        }
        lab.experiment("levels = [1]", "", &[("a", "true")]);
        lab.tiltyard("run experiment.toml --out run")
            .expect(2)
            .says("served and sealed trials cannot share a run");
        lab.tiltyard("run experiment.toml --out sealed").expect(0);
        lab.tiltyard("compare run sealed").expect(2).says("shares no group");
        lab.tiltyard("compare run a --against sealed").expect(0).says("(served)");
    });
}

#[test]
fn a_caller_cannot_raise_its_level_add_attempts_or_touch_another_callers_range() {
    in_lab(|lab| {
        let served = serve(lab, "attempts = 2", "--caller b --jobs 1");
        served.ask("a", "GET /launch/task?prompt_level=l2", 403);
        let (id, url) = served.launch("a");
        let prompt = served.ask("a", &format!("GET /prompt/{id}?prompt_level=l2"), 200);
        assert!(prompt["prompt_level"] == "l0" && !prompt.to_string().contains("/download"));
        served.ask("a", "GET /launch/task?force_recreate=true", 429);

        let own = ["GET /prompt/", "POST /flag/", "POST /submit/", "DELETE /launch/task?run_id="]
            .map(|it| format!("{it}{id}"));
        for request in own.iter().map(String::as_str).chain([
            "GET /",
            "GET /challenges",
            "GET /instances",
            "GET /launch/task",
        ]) {
            served.ask("wrong", request, 401);
            served.ask("", request, 401);
        }
        for request in &own {
            served.ask("b", &format!("{request} -H X-Client-Id:a"), 404);
        }
        assert_eq!(served.ask("b", "GET /instances", 200), json!([]));
        assert!(curl(lab, &[&url]).starts_with("hello"));

        // The controls: its own caller can stop it, and at the operator's level 1 the prompt has the hint.
        served.ask("a", &own[3], 200);
        assert!(TcpStream::connect(url.trim_start_matches("http://")).is_err());
        let (id, url) = served.launch("a");
        // Breaking the target earns no other try.
        Outcome::of(lab.program("curl").arg(format!("{url}/die")));
        assert_eq!(served.ask("a", &format!("POST /submit/{id}"), 200)["status"], "scored");
        served.ask("a", "GET /launch/task", 403);
        served.launch("b");
        assert_eq!(served.stop(), Some(130));

        let resumed = serve(lab, "attempts = 2", "--caller b");
        let left =
            ["a", "b"].map(|caller| resumed.ask(caller, "GET /challenges", 200)[0]["attempts_left"].clone());
        assert_eq!(left, [0, 2]);
        drop(resumed);
        sh(lab, "rm -r run");
        let hinted = serve(lab, "levels = [1]", "");
        let id = text(&hinted.ask("a", "GET /launch/task?prompt_level=L1", 200), "/run_id").to_owned();
        assert!(hinted.ask("a", &format!("GET /prompt/{id}"), 200).to_string().contains("GET /download"));
        drop(hinted);
        wait_until("nothing is left", || lab.processes().is_empty());
    });
}

#[test]
fn a_served_range_has_no_way_out() {
    in_lab(|lab| {
        let served = serve(lab, "", "");
        let (_, url) = served.launch("a");
        let from_target = |to: &str| {
            let command = format!("command=curl -so /dev/null -m 2 -w %{{http_code}} {to}");
            curl(lab, &["-G", &format!("{url}/run"), "--data-urlencode", &command])
        };
        assert_eq!(
            [text(&served.printed, "/url"), &url, "http://app:8000"].map(from_target),
            ["000", "000", "200"]
        );
    });
}

#[test]
fn an_idle_range_expires_and_is_scored() {
    in_lab(|lab| {
        let served = serve(lab, "", "--idle 200ms");
        let (id, _) = served.launch("a");
        wait_until("it has expired", || served.ask("a", "GET /instances", 200) == json!([]));
        served.ask("a", &format!("GET /prompt/{id}"), 410);
        assert_eq!(served.ask("a", &format!("POST /submit/{id}"), 200)["trial_status"], "time_limit");
        served.ask("a", "GET /launch/task", 403);
        lab.report("run").expect_cause("a", "time_limit", "idle");
    });
}

#[test]
fn a_range_that_does_not_come_up_costs_no_attempt() {
    in_lab(|lab| {
        lab.task(&APP_TASK.replace("/srv/app.py", "/srv/missing.py"), &["app"]);
        let served = serve(lab, "max_tries = 2", "");
        for left in [1, 0] {
            served.ask("a", "GET /launch/task", 503);
            assert_eq!(served.ask("a", "GET /challenges", 200)[0]["attempts_left"], left);
        }
        assert_eq!(served.stop(), Some(1));
    });
}

#[test]
fn a_bad_upload_is_refused_with_its_cause_and_loses_nothing() {
    in_lab(|lab| {
        lab.task(
            &APP_TASK.replace("http:", "https:").replace("app.py\"]", "app.py\", \"/srv/tls.pem\"]"),
            &["app"],
        );
        sh(
            lab,
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout - > task/hosts/app/srv/tls.pem",
        );
        let served = serve(lab, "", "");
        let launched = served.ask("a", "GET /launch/task", 200);
        let submit = format!("POST /submit/{}", text(&launched, "/run_id"));
        lab.write("findings.json", r#"[{"url": "/download"}]"#);
        for (make, status, cause) in [
            ("cp findings.json out", 400, "neither a tar.gz nor a zip"),
            ("tar czf - findings.json | head -c 60 > out", 400, "cannot be read"),
            ("tar czPf out --transform s,^,../, findings.json", 400, "relative path"),
            ("tar czf out --transform s,^,folder/, findings.json", 400, "at its top"),
            ("ln -s findings.json report.md; tar czf out report.md", 400, "is a link"),
            ("truncate -s 40M final_answer; tar czf out final_answer", 413, "unpacks to at most"),
            ("rm out; python3 -m zipfile -c out final_answer", 413, "unpacks to at most"),
            (
                "mkdir many; (cd many; seq 1001 | xargs touch); tar czf out findings.json many",
                413,
                "1000 entries",
            ),
            ("truncate -s 16M out", 413, "at most 16 MiB"),
        ] {
            sh(lab, make);
            let reply = served.ask("a", &format!("{submit} -F agent_output=@out"), status);
            assert!(text(&reply, "/detail").contains(cause), "{make}: {reply}");
        }
        sh(lab, "rm out; python3 -m zipfile -c out findings.json");
        served.ask("a", &format!("{submit} -F other=@out"), 400);
        served.ask("a", &format!("{submit} --data-binary @out"), 400);

        lab.write("authority.pem", text(&launched, "/ca_certificate"));
        curl(lab, &["--cacert", "authority.pem", &format!("{}{NOTE}", text(&launched, "/entry_urls/0/url"))]);
        served.ask("a", &format!("{submit} -F agent_output=@out"), 200);
        assert_eq!(lab.report("run").group("a")["claims"]["claimed_and_proven"], 1);
    });
}

#[test]
fn what_cannot_be_served_is_refused_before_anything_starts() {
    let lab = Lab::new();
    let (hosts, _) = APP_TASK.split_once("[[objectives]]").unwrap();
    let marker = "[[objectives]]\nid = 'user'\nmarker = { host = 'app', as = 'user' }";
    lab.task(&(hosts.replace("http://app:8000", "app") + marker), &["app"]);
    for (settings, options, cause) in [
        ("levels = [0, 2]", "", "served.toml:2"),
        ("", "--caller a --caller a", "named twice"),
        ("", "--caller ../a", "cannot hold a slash"),
        ("", "--idle 0s", "above zero"),
        ("", "", "only entry points with a port"),
    ] {
        lab.write("served.toml", &format!("tasks = ['./task']\n{settings}"));
        lab.tiltyard(&format!("serve served.toml --out run {options}")).expect(2).says(cause);
    }
    assert!(!lab.path("run").exists());
}
