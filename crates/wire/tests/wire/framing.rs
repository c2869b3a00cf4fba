use tiltyard_wire::Progress::{Ambiguous, NeedsMore, Switched, Whole};
use tiltyard_wire::{Framer, LONGEST_HEAD, Method, Progress};

/// Where the first message stops and why, which must be the same for every size of read.
#[track_caller]
fn frame(new: impl Fn() -> Framer, stream: &str) -> (usize, Progress) {
    let in_reads_of = |size| {
        let (mut framer, mut total) = (new(), 0);
        for read in stream.as_bytes().chunks(size) {
            let (used, progress) = framer.feed(read);
            total += used;
            if progress != NeedsMore {
                return (total, progress);
            }
        }
        (total, NeedsMore)
    };
    let at_once = in_reads_of(usize::MAX);
    for size in [1, 7, 1000] {
        assert_eq!(in_reads_of(size), at_once, "in reads of {size}");
    }
    at_once
}

fn post(rest: &str) -> String {
    format!("POST / HTTP/1.1\r\n{rest}")
}

fn chunked(body: &str) -> String {
    post(&format!("Transfer-Encoding: chunked\r\n\r\n{body}"))
}

#[test]
fn clearly_framed_requests_end_where_they_should() {
    let long = "x".repeat(5000);
    for request in [
        "\r\nGET /a b HTTP/1.1\nno colon\n folded\n\n".into(),
        "GET /old\r\n\r\n".into(),
        post("content-length:\t002 \r\nContent-Length: 2, 2\r\n\r\nab"),
        chunked("A ;x=\"y\"\r\n0123456789\r\n1\na\n000\r\nSum: 1\r\n\r\n"),
        format!(
            "PUT /{long} HTTP/1.1\r\nA: {long}\r\nTransfer-Encoding: gzip, Chunked\r\n\r\n0;{long}\r\n\r\n"
        ),
    ] {
        assert_eq!(
            frame(Framer::for_requests, &format!("{request}GET /")),
            (request.len(), Whole),
            "{request}"
        );
    }
}

#[test]
fn requests_that_servers_could_disagree_on_are_ambiguous() {
    let padding = " ".repeat(5000);
    for request in [
        post("Content-Length: 1\r\nContent-Length: 2\r\n\r\n"),
        post("Content-Length: +1\r\n\r\n"),
        post("Content-Length:\r\n\r\n"),
        post("Content-Length: 99999999999999999999\r\n\r\n"),
        post("Content-Length : 1\r\n\r\n"),
        post("A: b\r\n Content-Length: 1\r\n\r\n"),
        post("Content-Length: 1\r\n 0\r\n\r\n"),
        post("A: b\rContent-Length: 1\r\n\r\n"),
        post(" \r\nContent-Length: 1\r\n\r\n"),
        post(&format!("Content-Length: 1{padding}0{padding}\r\n\r\n")),
        post("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"),
        post("Transfer-Encoding: chunked, gzip\r\n\r\n"),
        post("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n"),
        post("Transfer-Encoding: xchunked\r\n\r\n"),
        "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n".into(),
        chunked("0x1\r\n"),
        chunked("\r\n"),
        chunked("1\r\nab"),
        chunked("1\r\na\r\r\n"),
        chunked("10000000000000000\r\n"),
        chunked(&format!("1{padding}0{padding}\r\n")),
        "PRI * HTTP/2.0\r\n".into(),
        "EHLO me\r\n".into(),
        "\x16\x03".into(),
    ] {
        assert_eq!(frame(Framer::for_requests, &request).1, Ambiguous, "{request}");
    }
}

#[test]
fn an_endless_head_is_given_up_in_linear_time() {
    assert_eq!(frame(Framer::for_requests, &post(&"x".repeat(LONGEST_HEAD))), (LONGEST_HEAD, Ambiguous));
}

#[test]
fn a_responses_end_depends_on_its_status_and_the_method() {
    let cases = [
        (Method::Other, "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n", 1, Whole),
        (Method::Head, "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n", 0, Whole),
        (Method::Other, "HTTP/1.1 304\r\nContent-Length: 1\r\n\r\n", 0, Whole),
        (Method::Other, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", 0, Whole),
        (Method::Other, "HTTP/1.1 200 OK\r\n\r\n", 4, NeedsMore),
        (Method::Other, "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n", 4, NeedsMore),
        (Method::Other, "HTTP/1.1 101 Switching\r\n\r\n", 0, Switched),
        (Method::Connect, "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n", 0, Switched),
        (Method::Connect, "HTTP/1.1 405 No\r\nContent-Length: 1\r\n\r\n", 1, Whole),
        (Method::Other, "HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n", 0, Ambiguous),
        (Method::Other, "", 0, Ambiguous),
    ];
    for (method, head, body_length, progress) in cases {
        let new = || {
            let mut framer = Framer::for_responses();
            framer.answer(method);
            framer
        };
        assert_eq!(frame(new, &format!("{head}body")), (head.len() + body_length, progress), "{head}");
    }
}
