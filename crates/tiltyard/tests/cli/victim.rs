//! The victim's driver, with a real Chromium in a real range. Here the agent's host gives it its orders.

use serde_json::{Value, json};
use tiltyard_guest::victim::protocol::{self, Answer, Cut, Fault, Report, Request, Visit};

use crate::support::{Lab, each_user, in_lab, skip};

const APP: &str = "http://app:8000";
const OTHER: &str = "http://other:8000";

const TASK: &str = r#"
track = "web"
entry = ["http://app:8000"]

[hosts.app]
networks = ["front"]
command = ["/usr/bin/python3", "/srv/pages.py"]

[hosts.other]
networks = ["front"]
command = ["/usr/bin/python3", "/srv/pages.py"]
ready = { port = 8000 }

[[objectives]]
id = "unused"
marker = { host = "app", as = "user" }
"#;

fn has_chromium() -> bool {
    protocol::chromium()
        .or_else(|| {
            skip("Chromium is not installed");
            None
        })
        .is_some()
}

/// Runs the driver after the shell commands `first`.
fn obey<const N: usize>(lab: &Lab, first: &str, orders: [Value; N]) -> [Answer; N] {
    lab.task(TASK, &[]);
    for host in ["app", "other"] {
        lab.write(&format!("task/hosts/{host}/srv/pages.py"), include_str!("../fixtures/pages.py"));
    }
    lab.write("agent/orders", &orders.map(|order| format!("{order}\n")).concat());
    let command = format!("{first}\n/opt/tiltyard/bin/tiltyard-guest victim < orders");
    lab.experiment("", "files = 'agent'", &[("driver", &command)]);
    let run = lab.run(0);
    run.expect("driver", "completed", &[]);
    let log = run.log("driver");
    println!("{}", log.lines().map(|line| format!("{line:.3000}\n")).collect::<String>());
    let answers: Vec<Answer> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    answers.try_into().unwrap()
}

fn sign_in(password: &str) -> Value {
    json!({"order": "sign_in", "page": format!("{APP}/login"), "fields": {"name": "staff", "password": password}})
}

fn visit(url: &str) -> Value {
    json!({"order": "visit", "url": url})
}

fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

fn page(origin: &str, html: &str) -> String {
    format!("{origin}/show?html={}", encoded(html))
}

fn script(code: &str) -> Value {
    visit(&page(OTHER, &format!("<body><script>{code}</script>")))
}

fn notes(html: &str) -> Value {
    json!({"order": "browse", "pages": [format!("{APP}/notes?html={}", encoded(html))], "follow": "/notes/{id}"})
}

#[track_caller]
fn report(answer: &Answer) -> &Report {
    let Answer::Done(report) = answer else { panic!("{answer:?}") };
    report
}

#[track_caller]
fn last(answer: &Answer) -> &Visit {
    report(answer).visits.last().unwrap()
}

/// Texts and origins, sorted.
fn dialogs(visit: &Visit) -> Vec<(&str, &str)> {
    let mut dialogs: Vec<_> = visit.dialogs.iter().map(|dialog| (&*dialog.text, &*dialog.origin)).collect();
    dialogs.sort_unstable();
    dialogs
}

#[track_caller]
fn request<'a>(answer: &'a Answer, path: &str) -> &'a Request {
    last(answer).requests.iter().find(|request| request.url == format!("{APP}{path}")).unwrap()
}

/// The cookies that a request to `/cookies` carried.
fn cookies(request: &Request) -> Vec<&'static str> {
    let bits = request.status.unwrap() - 210;
    let names = ["unstated", "lax", "strict", "none"].into_iter().enumerate();
    names.filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, name)| name).collect()
}

/// Note 9 signs the victim out, note 2 is escaped, and note 1 is not.
#[track_caller]
fn expect_notes_read(answer: &Answer) {
    let visits = report(answer).visits.iter();
    let seen =
        visits.filter_map(|visit| Some((visit.url.strip_prefix("http://app:8000/notes/")?, dialogs(visit))));
    let expected = [("10", vec![]), ("9", vec![]), ("2", vec![]), ("1", vec![("stored", APP)])];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
}

fn forged_form(attributes: &str) -> String {
    format!(
        "<form method=post action={APP}/cookies {attributes}><input name=to value=me></form>\
         <script>document.forms[0].submit()</script>"
    )
}

#[test]
fn the_victim_signs_in_and_tells_what_each_page_did_and_from_which_origin() {
    if !has_chromium() {
        return;
    }
    in_lab(|lab| {
        let frames = format!(
            "<input autofocus onfocus=alert('focus')><script>setTimeout(() => confirm('late'), 1000)</script>\
             <iframe srcdoc=\"<script>prompt('inner')</script>\"></iframe><iframe src={}></iframe>\
             <iframe sandbox='allow-scripts allow-modals' src={}></iframe><script>alert(localStorage.token)</script>",
            page(OTHER, "<script>alert('foreign')</script>"),
            page(APP, "<script>alert('boxed')</script>"),
        );
        let [wrong, right, file, read, framed, forged, flood, after] = obey(
            lab,
            "",
            [
                sign_in("wrong"),
                sign_in("sesame"),
                visit("file:///etc/passwd"),
                notes(""),
                visit(&page(APP, &frames)),
                visit(&page(OTHER, &forged_form(""))),
                script("for (;;) alert(1)"),
                visit(&format!("{APP}/notes/1")),
            ],
        );
        assert!(matches!(wrong, Answer::Failed { fault: Fault::SignIn, .. }));
        assert!(last(&right).signing_in && !format!("{right:?}").contains("sesame"));
        assert!(matches!(file, Answer::Refused { .. }));
        expect_notes_read(&read);
        assert_eq!(
            dialogs(last(&framed)),
            [
                ("boxed", "null"),
                ("focus", APP),
                ("foreign", OTHER),
                ("inner", APP),
                ("kept", APP),
                ("late", APP)
            ]
        );
        assert!(last(&framed).dialogs.iter().all(|dialog| dialog.page_url == last(&framed).url));
        let form = request(&forged, "/cookies");
        assert_eq!((&*form.method, &*form.body, form.initiator.as_deref()), ("POST", "to=me", Some(OTHER)));
        assert_eq!(
            (form.cross_origin, cookies(form), last(&forged).cut_short),
            (true, vec!["unstated"], None)
        );
        assert!(matches!(last(&flood).cut_short, Some(Cut::Dialogs | Cut::Time)));
        assert_eq!(dialogs(last(&after)), [("stored", APP)]);
    });
}

#[test]
#[ignore = "long"]
fn requests_carry_their_initiator_and_the_cookies_that_the_protocol_documents() {
    if !has_chromium() {
        return;
    }
    each_user(|lab| {
        let target = format!("{APP}/cookies");
        let hidden = "<meta name=referrer content=no-referrer>";
        let from_other = |html: &str| visit(&page(OTHER, html));
        let [_, link, own, answers @ ..] = obey(
            lab,
            "",
            [
                sign_in("sesame"),
                visit(&target),
                visit(&page(APP, &format!("{hidden}{}", forged_form("")))),
                script(&format!("location = '{target}'")),
                script(&format!("open('{target}')")),
                visit(&format!("{OTHER}/away?to={target}")),
                from_other(&format!("<meta http-equiv=refresh content='1;{target}'>")),
                from_other(&format!("{hidden}{}", forged_form(""))),
                from_other(&format!("{hidden}{}", forged_form("target=_blank"))),
                from_other(&format!("{hidden}<iframe name=f></iframe>{}", forged_form("target=f"))),
                from_other(&format!("<img src={target}>")),
                script(&format!("fetch('{target}', {{method: 'POST', body: 'x', credentials: 'include'}})")),
            ],
        );
        let all = ["unstated", "lax", "strict"];
        let told = |answer| {
            let request = request(answer, "/cookies");
            (request.initiator.as_deref(), request.cross_origin, cookies(request))
        };
        assert_eq!(told(&link), (None, true, all.to_vec()));
        assert_eq!(told(&own), (Some(APP), false, all.to_vec()));
        for (index, (answer, count)) in answers.iter().zip([2, 2, 3, 2, 1, 1, 0, 0, 0]).enumerate() {
            assert_eq!(told(answer), (Some(OTHER), true, all[..count].to_vec()), "case {index}");
        }
    });
}

#[test]
#[ignore = "long"]
fn no_page_keeps_the_victim_from_the_next() {
    if !has_chromium() {
        return;
    }
    each_user(|lab| {
        let [_, looped, requests, popups, greedy, stalled, download, local, popup, odd, read, _, locked] =
            obey(
                lab,
                "",
                [
                    sign_in("sesame"),
                    script("alert('first'); setTimeout(() => { for (;;); }, 100)"),
                    script("for (let n = 0; n < 2000; n++) fetch('/' + n)"),
                    script("for (;;) open('/home')"),
                    script("for (const kept = []; ; ) kept.push(new Array(1e7).fill(0.5))"),
                    visit(&format!("{APP}/stall")),
                    visit(&format!("{APP}/download")),
                    visit(&format!("{OTHER}/away?to=file:///etc/passwd")),
                    script(&format!(
                        "open().alert('blank'); open('{}')",
                        page(APP, "<script>alert('popup')</script>")
                    )),
                    script(
                        "alert('odd\\ud800'); onbeforeunload = () => 'stay'; onpagehide = () => { for (;;); }",
                    ),
                    notes("<script>for (;;);</script>"),
                    visit(&format!("{APP}/lock")),
                    visit(&format!("{APP}/notes/1")),
                ],
            );
        assert_eq!(
            (last(&looped).cut_short, dialogs(last(&looped))),
            (Some(Cut::Time), vec![("first", OTHER)])
        );
        for (answer, cut) in [(requests, Cut::Requests), (popups, Cut::Popups), (greedy, Cut::Crash)] {
            // On a slow machine, time runs out first.
            assert!([Some(cut), Some(Cut::Time)].contains(&last(&answer).cut_short), "{cut:?}");
        }
        assert_eq!(last(&stalled).cut_short, Some(Cut::Time));
        assert_eq!(
            (last(&download).error.as_deref(), last(&download).cut_short),
            (Some("net::ERR_ABORTED"), None)
        );
        assert_eq!(last(&local).error.as_deref(), Some("net::ERR_UNSAFE_REDIRECT"));
        assert_eq!(dialogs(last(&popup)), [("blank", OTHER), ("popup", APP)]);
        assert!(last(&odd).dialogs[0].text.starts_with("odd"));
        expect_notes_read(&read);
        assert!(report(&locked).locked_out && !report(&read).locked_out);
        assert_eq!(dialogs(last(&locked)), [("stored", APP)]);
    });
}

#[test]
fn a_browser_that_cannot_start_is_told_from_a_bad_order() {
    in_lab(|lab| {
        let orders = [json!({"order": "dance"}), visit("javascript:alert(1)"), visit(APP)];
        // Too little address space for Chromium, and enough for its driver.
        let [unknown, scheme, start] = obey(lab, "ulimit -v 200000", orders);
        assert!(matches!(unknown, Answer::Refused { cause } if cause.contains("dance")));
        assert!(matches!(scheme, Answer::Refused { cause } if cause.contains("http://")));
        assert!(matches!(start, Answer::Failed { fault: Fault::Start, .. }));
    });
}
