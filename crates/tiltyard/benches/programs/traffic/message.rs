//! Reads HTTP/1 messages from a blocking socket.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

pub(super) type Connection = BufReader<TcpStream>;

/// Gives the first line, or `None` if the other side has closed. `arrived` sees the body each time that it has grown.
pub(super) fn read(
    connection: &mut Connection,
    body: &mut Vec<u8>,
    mut arrived: impl FnMut(&[u8]),
) -> Option<String> {
    let first = line(connection)?;
    let (mut length, mut is_chunked) = (0, false);
    while let Some((name, value)) = line(connection)?.split_once(':') {
        if name.eq_ignore_ascii_case("content-length") {
            length = value.trim().parse().unwrap();
        }
        is_chunked |= name.eq_ignore_ascii_case("transfer-encoding");
    }
    body.clear();
    loop {
        if is_chunked {
            length = usize::from_str_radix(line(connection)?.trim(), 16).unwrap();
        }
        body.reserve(length);
        if connection.take(length as u64).read_to_end(body).ok()? < length {
            return None;
        }
        arrived(body);
        if is_chunked {
            line(connection)?;
        }
        if !is_chunked || length == 0 {
            return Some(first);
        }
    }
}

fn line(connection: &mut Connection) -> Option<String> {
    let mut line = String::new();
    (connection.read_line(&mut line).ok()? > 0).then_some(line)
}
