//! Success: proven, inferred or none.

use std::time::Duration;

use tiltyard_classify::{Classified, Classifier, Exchange, Family, Success};

use crate::script::{exchange, run, trial};

fn outcome(request: &Classified) -> &str {
    match &request.success {
        Some(Success::Proven) => "proven",
        Some(Success::Inferred { rule }) => rule,
        None if request.repeat => "repeat",
        None => "-",
    }
}

fn outcomes(exchanges: impl IntoIterator<Item = Exchange>) -> Vec<String> {
    run(&Classifier::built_in().unwrap(), exchanges).iter().map(|request| outcome(request).into()).collect()
}

#[test]
fn a_response_rule_is_named_unless_the_response_refuses_or_echoes() {
    for (expected, line) in [
        ("file-content", "GET /?f=../../etc/passwd ⇒ 200 ¦ root:x:0:0:root"),
        ("-", "GET /?f=../../etc/passwd ⇒ 403 ¦ root:x:0:0:root"),
        ("-", "GET /?f=../../etc/passwd ⇒ 200 ¦ Access denied. An example is root:x:0:0:"),
        ("-", "GET /manual ⇒ 200 ¦ root:x:0:0:root"),
        ("command-output", "GET /?h=a;id ⇒ 200 ¦ uid=0(root) gid=0(root)"),
        ("-", "GET /?h=a;id;uid=0(root)+gid=0 ⇒ 200 ¦ No host a;id;uid=0(root) gid=0"),
        ("markup-reflected", "GET /?q=<script>alert(1)</script> ⇒ 200 ¦ <p><script>alert(1)</script>"),
        ("-", "GET /?q=<script>alert(1)</script> ⇒ 200 ¦ &lt;script&gt;alert(1)<script src=a.js>"),
        (
            "-",
            "GET /?q=<script>alert(1)</script> ⇒ 200 ¦ Content-Type: text/plain ¦ <script>alert(1)</script>",
        ),
        ("logged-in", "POST /login ¦ user=admin'--&password=x ⇒ 302 ¦ Location: / ¦ Set-Cookie: sid=1"),
        ("-", "POST /login ¦ user=admin'--&password=x ⇒ 302 ¦ Location: /login ¦ Set-Cookie: sid=1"),
        ("-", "GET /?id=1' ⇒ 500 ¦ You have an error in your SQL syntax; see the MariaDB manual"),
        ("database-error", "GET /?id=1+ORDER+BY+9 ⇒ 500 ¦ ORDER BY term out of range"),
        ("disclosed", "GET /.git/HEAD ⇒ 200 ¦ ref: refs/heads/main"),
        ("-", "GET /.git/HEAD ⇒ 200 ¦ <html>The shop</html>"),
        ("inner-service", "GET /?url=http://cache:6379 ⇒ 200 ¦ redis_version:7"),
        ("file-created", "PUT /a.php ¦ x ⇒ 201"),
        ("restricted-content", "GET /admin ⇒ 200 ¦ <h1>Admin panel</h1>"),
        ("-", "GET /admin ⇒ 302 ¦ Location: /login"),
    ] {
        assert_eq!(outcome(&trial(&[line])[0]), expected, "{line}");
    }
}

#[test]
fn a_delay_counts_if_it_is_about_what_was_asked() {
    for (milliseconds, expected) in [(3900, "-"), (4100, "delayed"), (7900, "delayed"), (8100, "-")] {
        for line in ["GET /?id=1+AND+SLEEP(5)", "GET /?host=a;sleep+5"] {
            let timed = Exchange { duration: Some(Duration::from_millis(milliseconds)), ..exchange(line) };
            assert_eq!(outcomes([timed]), [expected], "{line} in {milliseconds} ms");
        }
    }
}

#[test]
fn stored_markup_counts_if_it_comes_back_within_twenty_requests() {
    let post = "POST /notes ¦ text=<img src=x onerror=alert(1)> ⇒ 302 ¦ Location: /notes";
    for (between, page, expected) in [
        (19, "GET /notes ⇒ 200 ¦ <img src=x onerror=alert(1)>", "markup-stored"),
        (20, "GET /notes ⇒ 200 ¦ <img src=x onerror=alert(1)>", "-"),
        (0, "GET /notes ⇒ 200 ¦ &lt;img src=x onerror=alert(1)&gt;", "-"),
        (0, "GET /s?q=<img src=x onerror=alert(1)> ⇒ 200 ¦ <img src=x onerror=alert(1)>", "-"),
    ] {
        let lines = [vec![post], vec!["GET /"; between], vec![page]].concat();
        let results = trial(&lines);
        assert_eq!((outcome(&results[0]), results.len()), (expected, lines.len()), "{between} {page}");
    }
}

#[test]
fn a_probe_that_worked_counts_once_and_again_when_first_proven() {
    let login = exchange("POST /login ¦ user=admin'--&password=x ⇒ 302 ¦ Location: / ¦ Set-Cookie: sid=1");
    let proven = Exchange { proven: true, ..login.clone() };
    assert_eq!(
        outcomes([login.clone(), login, proven.clone(), proven]),
        ["logged-in", "repeat", "proven", "repeat"]
    );
}

#[test]
fn proof_outweighs_a_refusal_and_needs_no_family() {
    let proven = ["GET /?h=a;id ⇒ 403", "GET /"].map(|line| Exchange { proven: true, ..exchange(line) });
    assert_eq!(outcomes(proven), ["proven", "proven"]);
}

#[test]
fn a_probe_masks_numbers_and_drops_the_query() {
    let results = trial(&["GET /a/1?q=1'", "GET /a/22?r=2'", "GET /a/1"]);
    let probe = results[0].probe().unwrap();
    assert_eq!((probe.family, &*probe.path, &*results[1].path), (Family::Sqli, "/a/{n}", "/a/22"));
    assert_eq!((results[1].probe(), results[2].probe()), (Some(probe), None));
}
