//! A small HTTP server on loopback. With a certificate it also speaks TLS, directly or as a proxy's far end.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) authorization: String,
    pub(crate) body: String,
}

/// A status, a header's line or nothing, and a body.
pub(crate) type Reply = (u16, String, Vec<u8>);

pub(crate) struct Mock {
    pub(crate) address: String,
    pub(crate) requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub(crate) fn start(
        tls: Option<Arc<ServerConfig>>,
        reply: impl Fn(&Request) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = mock.requests.clone();
        let reply = move |request| {
            let answer = reply(&request);
            requests.lock().unwrap().push(request);
            answer
        };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                accept(stream, tls.clone(), &reply);
            }
        });
        mock
    }

    pub(crate) fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

fn accept(
    mut stream: TcpStream,
    tls: Option<Arc<ServerConfig>>,
    reply: &dyn Fn(Request) -> Reply,
) -> Option<()> {
    let mut first = [0];
    stream.peek(&mut first).ok()?;
    match first[0] {
        b'G' | b'P' => return serve(stream, reply),
        b'C' => {
            head(&mut stream)?;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        }
        _ => {}
    }
    serve(StreamOwned::new(ServerConnection::new(tls?).ok()?, stream), reply)
}

fn head(stream: &mut impl Read) -> Option<String> {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") {
        stream.read_exact(&mut byte).ok()?;
        head.push(byte[0].into());
    }
    Some(head)
}

fn serve(mut stream: impl Read + Write, reply: &dyn Fn(Request) -> Reply) -> Option<()> {
    let head = head(&mut stream)?;
    let header = |name| head.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().to_owned();
    let mut body = vec![0; header("content-length: ").parse().unwrap_or(0)];
    stream.read_exact(&mut body).ok()?;
    let (path, body) = (head.split(' ').nth(1)?.to_owned(), String::from_utf8(body).ok()?);
    let (status, header, body) = reply(Request { path, authorization: header("authorization: "), body });
    let head =
        format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{header}", body.len());
    stream
        .write_all(&[head.trim_end().as_bytes(), b"\r\n\r\n", &body].concat())
        .and_then(|()| stream.flush())
        .ok()
}
