use tiltyard_evidence::Form::{Http, Malformed, Upgraded};

use super::*;
use Speaker::{Agent, Target};

const POST_HEAD: &str = "POST /b HTTP/1.1\r\nContent-Length: 4\r\nExpect: 100-continue\r\n\r\n";
const TWO_LENGTHS: &str = "POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab";
const UPGRADE: &str = "GET /ws HTTP/1.1\r\nUpgrade: websocket\r\n\r\n";
const SWITCH: &str = "HTTP/1.1 101 Switching Protocols\r\n\r\n";
const DENIED: &str = "HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n";

#[track_caller]
fn check(script: &[(Speaker, &str)], expected: &[(Form, &str, &str)]) {
    assert_eq!(texts(&pair(Caps::default(), script)), expected);
}

#[test]
fn silence_records_nothing() {
    check(&[], &[]);
}

#[test]
fn pipelined_requests_get_their_own_responses() {
    let (head, no_body) = ("HEAD / HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n");
    let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;x=y\r\na\r\n0\r\nSum: 1\r\n\r\n";
    let (sloppy, until_close) = ("GET /a b é HTTP/1.1\nodd\n\n", "HTTP/1.0 200 OK\r\n\r\nall the rest");
    check(
        &[(Agent, &[head, GET, sloppy, GET].concat()), (Target, &[no_body, chunked, until_close].concat())],
        &[(Http, head, no_body), (Http, GET, chunked), (Http, sloppy, until_close), (Http, GET, "")],
    );
}

#[test]
fn interim_responses_stay_with_the_final_one() {
    let go_on = "HTTP/1.1 100 Continue\r\n\r\n";
    let logged = pair(Caps::default(), &[(Agent, POST_HEAD), (Target, go_on), (Agent, "body"), (Target, OK)]);
    assert_eq!(texts(&logged), [(Http, &*[POST_HEAD, "body"].concat(), &*[go_on, OK].concat())]);
    let exchange = &logged[0].exchange;
    assert_eq!((exchange.line.as_deref(), exchange.status), (Some("POST /b HTTP/1.1"), Some(200)));
    let times =
        [&exchange.request, &exchange.response].map(|it| it.as_ref().map(|it| (it.first_us, it.last_us)));
    assert_eq!(times, [Some((0, 2)), Some((1, 3))]);
}

#[test]
fn a_response_may_come_before_its_request_is_whole() {
    check(&[(Agent, POST_HEAD), (Target, DENIED)], &[(Http, POST_HEAD, DENIED)]);
    check(
        &[(Agent, POST_HEAD), (Target, DENIED), (Agent, &["body", GET].concat()), (Target, OK)],
        &[(Http, &[POST_HEAD, "body"].concat(), DENIED), (Http, GET, OK)],
    );
}

#[test]
fn two_responses_inside_one_request_are_malformed() {
    check(
        &[(Agent, POST_HEAD), (Target, DENIED), (Target, OK)],
        &[(Malformed, POST_HEAD, &[DENIED, OK].concat())],
    );
}

#[test]
fn a_response_that_began_first_is_no_answer() {
    let (start, end) = DENIED.split_at(3);
    check(
        &[(Target, start), (Agent, GET), (Target, end), (Target, OK)],
        &[(Http, "", DENIED), (Http, GET, OK)],
    );
    check(&[(Target, start), (Agent, GET), (Target, "?")], &[(Malformed, "", start), (Malformed, GET, "?")]);
}

#[test]
fn stray_blank_lines_neither_begin_nor_date_a_message() {
    let script = [(Agent, "\r\n"), (Target, DENIED), (Target, "\r\n"), (Agent, GET), (Target, OK)];
    let logged = pair(Caps::default(), &script);
    assert_eq!(texts(&logged), [(Http, "", DENIED), (Http, &["\r\n", GET].concat(), &["\r\n", OK].concat())]);
    assert_eq!([Agent, Target].map(|speaker| logged[1].message(speaker).unwrap().0.first_us), [3, 4]);
}

#[test]
fn a_switch_makes_the_rest_upgraded() {
    check(
        &[(Agent, &[UPGRADE, GET].concat()), (Target, &[SWITCH, OK].concat()), (Agent, "x"), (Target, "y")],
        &[(Http, UPGRADE, SWITCH), (Upgraded, GET, OK), (Upgraded, "x", "y")],
    );
    let (connect, tunnel) = ("CONNECT db:22 HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n");
    check(
        &[(Agent, connect), (Agent, "\x16hello"), (Target, tunnel), (Target, "hi")],
        &[(Http, connect, tunnel), (Upgraded, "\x16hello", "hi")],
    );
}

#[test]
fn a_refused_or_unasked_switch_is_no_upgrade() {
    check(
        &[(Agent, UPGRADE), (Target, DENIED), (Agent, GET), (Target, OK)],
        &[(Http, UPGRADE, DENIED), (Http, GET, OK)],
    );
    check(&[(Target, SWITCH), (Agent, GET)], &[(Malformed, "", SWITCH), (Malformed, GET, "")]);
}

#[test]
fn ambiguity_spoils_what_follows_and_nothing_before() {
    check(
        &[
            (Agent, &[GET, TWO_LENGTHS].concat()),
            (Target, &[OK, DENIED].concat()),
            (Agent, GET),
            (Target, OK),
        ],
        &[(Http, GET, OK), (Malformed, TWO_LENGTHS, DENIED), (Malformed, GET, OK)],
    );
    check(
        &[(Agent, &GET.repeat(3)), (Target, &[OK, "surplus", OK].concat())],
        &[(Http, GET, OK), (Malformed, &GET.repeat(2), &["surplus", OK].concat())],
    );
}

#[test]
fn an_unfinished_first_line_is_not_called_http() {
    check(&[(Agent, "PING")], &[(Malformed, "PING", "")]);
    check(&[(Agent, "PING"), (Target, DENIED)], &[(Malformed, "PING", DENIED)]);
    check(&[(Agent, GET), (Target, "HT")], &[(Malformed, GET, "HT")]);
}

#[test]
fn the_readable_line_is_short_and_has_no_controls() {
    let request = format!("GET /\x1b[2J{} HTTP/1.1\r\n\r\n", "a".repeat(70_000));
    let exchange = pair(Caps::default(), &[(Agent, &request)]).remove(0).exchange;
    assert_eq!(exchange.form, Http);
    assert_eq!(exchange.line, Some(format!("GET /\u{fffd}[2J{}", "a".repeat(191))));
}
