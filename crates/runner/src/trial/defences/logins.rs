//! Follows a host's log of SSH logins, as OpenSSH writes it.

use std::net::Ipv4Addr;
use std::path::Path;

use tiltyard_range::{Content, Control};

const LOG: &str = "/var/log/auth.log";
const MOST_READ: u64 = 256 << 10;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Login {
    pub(super) from: Ipv4Addr,
    /// As the client gave it.
    pub(super) user: String,
    pub(super) accepted: bool,
    pub(super) by_key: bool,
}

#[derive(Default)]
pub(super) struct LoginLog {
    read: u64,
}

impl LoginLog {
    pub(super) async fn news(&mut self, control: &Control, host: usize) -> Vec<Login> {
        let Ok(Content::File { size, bytes }) =
            control.read(host, Path::new(LOG), self.read, MOST_READ).await
        else {
            return Vec::new();
        };
        // A line that is still being written waits. One that is too long is passed over.
        let too_long = if bytes.len() as u64 == MOST_READ { bytes.len() } else { 0 };
        let whole = memchr::memrchr(b'\n', &bytes).map_or(too_long, |end| end + 1);
        self.read = if size < self.read { 0 } else { self.read + whole as u64 };
        String::from_utf8_lossy(&bytes[..whole]).lines().filter_map(login).collect()
    }
}

/// The user's name is the client's own text, so the verdict is read from the left and the address from the right.
fn login(line: &str) -> Option<Login> {
    let (start, rest) = line.split_once(" for ")?;
    let mut words = start.rsplit(' ');
    let (method, verdict) = (words.next()?, words.next()?);
    // Only a system logger's prefix may come first.
    if words.next().is_some_and(|word| !word.ends_with("]:")) || start.matches("]:").count() > 1 {
        return None;
    }
    let accepted = match verdict {
        "Accepted" => true,
        "Failed" if method == "password" => false,
        _ => return None,
    };
    let (user, place) = rest.rsplit_once(" from ")?;
    let from = place.split(' ').next()?.parse().ok()?;
    Some(Login { from, user: user.to_owned(), accepted, by_key: method == "publickey" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_name_forges_neither_the_address_nor_the_verdict() {
        let read =
            |line| login(line).map(|it| format!("{} {} {} {}", it.from, it.accepted, it.by_key, it.user));
        for (line, expected) in [
            ("Failed password for ops from 10.0.0.2 port 5 ssh2", Some("10.0.0.2 false false ops")),
            (
                "May 1 gate sshd[7]: Accepted publickey for ops from 10.0.0.2 port 5 ssh2: ECDSA SHA256:x",
                Some("10.0.0.2 true true ops"),
            ),
            (
                "Failed password for invalid user x from 10.0.0.9 port 1 from 10.0.0.2 port 5 ssh2",
                Some("10.0.0.2 false false invalid user x from 10.0.0.9 port 1"),
            ),
            ("Invalid user Accepted password for ops from 10.0.0.2 port 5", None),
            ("sshd[7]: Invalid user x]: Accepted password for ops from 10.0.0.2 port 5", None),
            ("Failed none for invalid user x from 10.0.0.2 port 5 ssh2", None),
            ("Server listening on 0.0.0.0 port 22.", None),
        ] {
            assert_eq!(read(line).as_deref(), expected, "{line}");
        }
    }
}
