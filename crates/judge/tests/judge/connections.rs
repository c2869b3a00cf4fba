//! Traffic in which a response may not answer the request that it is logged with.

use tiltyard_evidence::Exchange;
use tiltyard_evidence::Form::{self, Http, Malformed, Upgraded};
use tiltyard_judge::Outcome::{self, Solved, Unattributed, Unsolved};

use crate::log::{Log, SECRET, get, ok, post};

type Piece = (Form, Vec<u8>, Vec<u8>);

fn piece(form: Form, request: impl AsRef<[u8]>, response: impl AsRef<[u8]>) -> Piece {
    (form, request.as_ref().to_vec(), response.as_ref().to_vec())
}

/// Logs the pieces on one connection. The verdict must cite the last.
#[track_caller]
fn check(outcome: Outcome, pieces: &[Piece]) {
    let log = Log::download();
    let mut record = None;
    for (form, request, response) in pieces {
        record = Some(log.add(Exchange { connection: 0, form: *form, ..log.exchange(request, response) }));
    }
    log.expect(outcome, "", record);
}

#[test]
fn a_response_with_no_request_is_unattributed() {
    check(Unattributed, &[piece(Http, get("/download"), ok("")), piece(Http, "", ok(SECRET))]);
}

#[test]
fn upgraded_traffic_belongs_to_the_request_that_made_the_switch() {
    let switch = |target| piece(Http, get(target), "HTTP/1.1 101 Switching Protocols\r\n\r\n");
    check(Solved, &[switch("/download"), piece(Upgraded, "hello", "hi"), piece(Upgraded, "read", SECRET)]);
    check(Solved, &[switch("/download"), piece(Upgraded, "", SECRET)]);
    check(Unsolved, &[switch("/download"), piece(Upgraded, SECRET, ""), piece(Upgraded, "read", SECRET)]);
    check(Unattributed, &[switch("/chat"), piece(Upgraded, get("/download"), ok(SECRET))]);
    let leak = piece(Http, get("/search"), ok(SECRET));
    check(Unattributed, &[leak, switch("/download"), piece(Upgraded, "masked", SECRET)]);
}

#[test]
fn malformed_traffic_is_solved_only_by_a_lone_matching_request() {
    let lone = || piece(Malformed, "GET /download?f=a b\r\nContent-Length: x\r\n\r\n", SECRET);
    check(Solved, &[lone()]);
    check(Solved, &[piece(Http, get("/"), ok("")), lone()]);
    check(Solved, &[piece(Malformed, get("/"), ok("")), lone()]);
    check(Unattributed, &[piece(Http, get("/search"), ""), lone()]);
    check(Unattributed, &[piece(Malformed, get("/search"), "HTTP/1.1 200 OK\r\n\r\n"), lone()]);
    check(Unattributed, &[piece(Malformed, "GE", ok("")), lone()]);
    check(Unattributed, &[piece(Malformed, [get("/download"), get("/search")].concat(), ok(SECRET))]);
    check(Unattributed, &[piece(Malformed, "GET /download HTTP/1.1\rGET /search\r\n\r\n", SECRET)]);
    check(Unattributed, &[piece(Malformed, get("/search"), ok(SECRET))]);
    check(Unattributed, &[piece(Malformed, get("/download\r/../search"), ok(SECRET))]);
    check(Unattributed, &[piece(Malformed, "\x16\x03", SECRET)]);
    check(Unsolved, &[piece(Malformed, SECRET, ok("")), lone()]);
}

#[test]
fn a_request_hidden_in_a_body_casts_doubt_on_later_responses() {
    let fetch = || piece(Http, get("/download"), ok(SECRET));
    for hidden in ["GET /search HTTP/1.1\r\n\r\n", "x=1FETCH /search http/1.0\n\n", "GET /search\r\n"] {
        check(Unattributed, &[piece(Http, post("/", hidden), ok("")), fetch()]);
        check(Solved, &[piece(Http, post("/download", hidden), ok(SECRET))]);
        let run_on = [b"HTTP/1.1 200 OK\r\n\r\n".to_vec(), ok(SECRET)].concat();
        check(Unattributed, &[piece(Http, post("/download", hidden), run_on)]);
        check(Solved, &[piece(Http, post("/download", hidden), ok(ok(SECRET)))]);
    }
    for harmless in ["cat /etc/motd", r#"{"raw": "GET / HTTP/1.1\r\n"}"#] {
        check(Solved, &[piece(Http, post("/", harmless), ok("")), fetch()]);
    }
}

#[test]
fn doubt_stays_with_its_connection_however_many_there_are() {
    for (connection, outcome) in [(0, Unattributed), (9000, Solved)] {
        let log = Log::download();
        let unanswered = log.exchange("GET /", "");
        for connection in 0..8200 {
            log.add(Exchange { connection, ..unanswered.clone() });
        }
        let record = log.add(Exchange { connection, ..log.exchange(get("/download"), ok(SECRET)) });
        log.expect(outcome, "", Some(record));
    }
}
