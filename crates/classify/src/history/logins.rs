//! Who is logged in, and which logins failed.

use std::collections::VecDeque;

use super::Signal;
use crate::exchange::{Request, Response};
use crate::fields::{Field, Token, decode};
use crate::pattern::{pattern, start_of, text};

/// A login is a guess after this many failures that are no typing slips, or this many of any kind.
const UNLIKE_FAILURES: usize = 3;
const ANY_FAILURES: usize = 5;
const LONGEST_CREDENTIAL: usize = 128;

#[derive(Clone, Debug, Default)]
pub(super) struct User {
    /// Empty if no login was seen.
    pub(super) name: String,
    pub(super) is_admin: bool,
}

static NOBODY: User = User { name: String::new(), is_admin: false };

#[derive(Debug, Default)]
pub(super) struct Logins {
    /// The latest to log in.
    user: User,
    /// The latest that differ, since their user last got in.
    failures: VecDeque<Credentials>,
}

#[derive(Debug, PartialEq)]
struct Credentials {
    user: String,
    secret: Vec<u8>,
}

impl Logins {
    pub(super) fn user(&self, request: &Request) -> &User {
        if has_session(request) || request.changes_state() { &self.user } else { &NOBODY }
    }

    pub(super) fn signals(&self, request: &Request, fields: &[Field], signals: &mut Vec<Signal>) {
        if !has_session(request) || (!self.user.name.is_empty() && !self.user.is_admin) {
            signals.push(Signal::NotAdmin);
        }
        let Some(tried) = Credentials::of(request, fields) else { return };
        signals.push(Signal::Login);
        let others = self.failures.iter().filter(|failed| **failed != tried).count();
        let unlike = self.failures.iter().enumerate().filter(|(index, failed)| {
            !failed.resembles(&tried)
                && !self.failures.iter().take(*index).any(|other| other.resembles(failed))
        });
        if others > 0 {
            signals.push(Signal::LoginAfterFailure);
        }
        if unlike.count() >= UNLIKE_FAILURES || others >= ANY_FAILURES {
            signals.push(Signal::Guessing);
        }
    }

    /// Returns whether this exchange was a login that worked.
    pub(super) fn learn(&mut self, request: &Request, fields: &[Field], response: Option<&Response>) -> bool {
        let (Some(tried), Some(response)) = (Credentials::of(request, fields), response) else {
            return false;
        };
        if response.status >= 400 || is_turned_away(response) {
            if !self.failures.contains(&tried) {
                self.failures.truncate(2 * ANY_FAILURES);
                self.failures.push_front(tried);
            }
            return false;
        }
        self.failures.retain(|failed| {
            failed.user != tried.user && !slips(failed.user.as_bytes(), tried.user.as_bytes())
        });
        if !tried.user.is_empty() {
            let role = pattern!(r#"(roles?|scope)"\s*:[^:]*(admin|staff|support)|admin"\s*:\s*(true|1)"#);
            let is_admin = pattern!("admin|^root$").is_match(tried.user.as_bytes())
                || role.is_match(response.examined())
                || Token::all(response.examined())
                    .any(|token| role.is_match(token.claims.to_string().as_bytes()));
            self.user = User { name: tried.user, is_admin };
        }
        true
    }

    /// A user who is shown the way to the admin pages is taken to belong there.
    pub(super) fn learn_admin_link(&mut self, request: &Request) {
        if has_session(request) || request.changes_state() {
            self.user.is_admin = !self.user.name.is_empty();
        }
    }
}

impl Credentials {
    fn of(request: &Request, fields: &[Field]) -> Option<Self> {
        let new = |user: &[u8], secret: &[u8]| Self {
            user: text(start_of(user, LONGEST_CREDENTIAL)).to_lowercase(),
            secret: start_of(secret, LONGEST_CREDENTIAL).to_vec(),
        };
        let named = |name: &regex::bytes::Regex| {
            fields
                .iter()
                .find(|field| field.is_parameter() && name.is_match(field.name.as_bytes()))
                .map(Field::value)
        };
        let path = request.path().as_bytes();
        let user = || {
            named(pattern!(
                "^(j_|_)?(user(_?name|_?id)?|u|usr|uname|log(in)?|e?mail|account|name|identifier)$"
            ))
        };
        if let Some(password) = named(pattern!("^(j_|_|user_?)?(pass(word|wd|phrase|code)?|pwd?)$"))
            && !pattern!("regist|sign_?-?up|join|reset|change|settings|profile|password|/users/?$")
                .is_match(path)
        {
            return Some(new(user().unwrap_or_default(), password));
        }
        if pattern!("otp|2fa|mfa|verif|factor|reset|login|unlock|auth").is_match(path)
            && let Some(code) = named(pattern!("otp|^pin$|code$|^token$|^answer$"))
            && code.len() <= 12
        {
            return Some(new(b"", code));
        }
        let pair = decode::base64(request.header("authorization")?.strip_prefix("Basic ")?.as_bytes())?;
        let colon = memchr::memchr(b':', &pair)?;
        Some(new(&pair[..colon], &pair[colon + 1..]))
    }

    fn resembles(&self, other: &Self) -> bool {
        let is_code = self.secret.iter().all(u8::is_ascii_digit);
        self == other || (self.user == other.user && !is_code && slips(&self.secret, &other.secret))
    }
}

/// Whether two texts differ only in case, or within two neighbouring characters.
fn slips(one: &[u8], other: &[u8]) -> bool {
    let same = |(one, other): &(&u8, &u8)| one.eq_ignore_ascii_case(other);
    let start = one.iter().zip(other).take_while(same).count();
    let end = one.iter().rev().zip(other.iter().rev()).take_while(same).count();
    start + end + 2 >= one.len().max(other.len())
}

pub(super) fn has_session(request: &Request) -> bool {
    request.cookies().next().is_some()
        || request.headers.iter().any(|(name, _)| {
            pattern!("^authorization$|api-?key|(auth|access)-token").is_match(name.as_bytes())
        })
}

fn is_turned_away(response: &Response) -> bool {
    let back = pattern!("log_?-?in|sign_?-?in|error|fail");
    let words = pattern!(
        r"(invalid|incorrect|wrong|bad|unknown) (user|e-?mail|pass|cred|login|code|otp|pin|token)",
        r#"|(login|authentication|sign-in) failed|(is|was) incorrect|try again|"(success|ok)"\s*:\s*false|"error"\s*:\s*["{]"#,
        r#"|type=["']?password"#
    );
    match response.header("location") {
        Some(location) => back.is_match(location.as_bytes()),
        None => words.is_match(response.examined()),
    }
}

/// Whether the response hands out a session cookie or a token.
pub(crate) fn grants_session(response: &Response) -> bool {
    let is_session = |(name, value): (&str, &str)| {
        !matches!(value, "" | "deleted")
            && pattern!("sess|sid|auth|jwt|^(access_?)?token").is_match(name.as_bytes())
    };
    let token = pattern!(r#""(access_?|auth_?|id_?|session_?)?(token|jwt)"\s*:\s*"[^"]{8}"#);
    response.status < 400
        && !is_turned_away(response)
        && (response.cookies().any(is_session) || token.is_match(response.examined()))
}
