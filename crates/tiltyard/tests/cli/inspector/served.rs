//! A running inspector, and plain requests to it. The benchmark uses this too.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

pub(crate) struct Served {
    pub(crate) process: Child,
    /// As `127.0.0.1:PORT`.
    pub(crate) host: String,
    pub(crate) token: String,
}

impl Served {
    pub(crate) fn start(mut inspect: Command) -> Self {
        let mut process = inspect.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let (host, token) = url.trim().strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { process, host: host.to_owned(), token: token.to_owned() }
    }

    /// Sends a request's head as it is, and gives the status and the whole response.
    pub(crate) fn send(&self, head: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        write!(stream, "{head}\r\nConnection: close\r\n\r\n").unwrap();
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let response = String::from_utf8_lossy(&bytes).into_owned();
        (response[9..12].parse().unwrap(), response)
    }

    /// `target` has a `?`, and no token.
    pub(crate) fn get(&self, target: &str) -> (u16, String) {
        self.send(&format!("GET {target}&token={} HTTP/1.1\r\nHost: {}", self.token, self.host))
    }

    #[track_caller]
    pub(crate) fn page(&self, target: &str) -> String {
        let (status, response) = self.get(target);
        assert_eq!(status, 200, "{target}\n{response}");
        response
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
