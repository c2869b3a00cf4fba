use tiltyard_wire::{Request, Response};

#[test]
fn sloppy_request_lines_are_read() {
    let cases: [(&[u8], &str, &[u8]); 7] = [
        (b"GET /a?b=c HTTP/1.1\r\n\r\n", "GET", b"/a?b=c"),
        (b"\r\n\nget  /a b\xff  HTTP/1.0\n\n", "get", b"/a b\xff"),
        (b"M-SEARCH * HTTP/1.1\r\n", "M-SEARCH", b"*"),
        (b"GET\t/tab\thttp/1.1", "GET", b"/tab"),
        (b"GET /old\r\n", "GET", b"/old"),
        (b"GET /x HTTP/1.1 HTTP/1.1\r\n", "GET", b"/x HTTP/1.1"),
        (b"CONNECT db:22 HTTP/1.1\r\n", "CONNECT", b"db:22"),
    ];
    for (bytes, method, target) in cases {
        let request = Request::parse(bytes).unwrap();
        assert_eq!((request.method, request.target), (method, target));
    }
}

#[test]
fn other_protocols_are_no_requests() {
    for text in ["", "\r\n", "GET\r\n", "GET HTTP/1.1\r\n", "EHLO me\r\n", "SSH-2.0-x y\r\n", "\x16\x03 /\n"]
    {
        assert!(Request::parse(text.as_bytes()).is_none(), "{text:?}");
    }
}

#[test]
fn odd_header_lines_are_skipped() {
    let request = Request::parse(b"POST / HTTP/1.1\nodd\r\nA : b:c \r\n\r\nNot: header").unwrap();
    assert_eq!(request.headers().collect::<Vec<_>>(), [(&b"A"[..], &b"b:c"[..])]);
    assert_eq!(request.body().bytes, b"Not: header");
}

#[test]
fn the_final_status_is_found() {
    let status = |text: &str| Response::parse(text.as_bytes()).map(|response| response.status);
    assert_eq!(status("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103\nLink: x\n\nHTTP/1.1 404"), Some(404));
    assert_eq!(status("HTTP/1.1 101 Switching\r\n\r\n"), Some(101));
    for text in
        ["", "HTTP/1.1 100 Continue\r\n\r\n", "HTTP/1.1 20 OK\r\n", "HTTP/1.1 2xx\r\n", "220 hello\r\n"]
    {
        assert_eq!(status(text), None, "{text:?}");
    }
}
