//! The cookies and tokens that the target handed out, to tell when one comes back changed.

use super::Signal;
use crate::exchange::{Request, Response, without_port};
use crate::fields::Token;
use crate::fields::decode::percent;
use crate::pattern::pattern;
use crate::recent::{Recent, digest};

#[derive(Debug, Default)]
pub(super) struct Tokens {
    cookie_names: Recent,
    cookie_values: Recent,
    /// What each signature was first seen on.
    signed: Recent<u64>,
    meanings: Recent,
    issuers: Recent,
}

impl Tokens {
    pub(super) fn signals(&self, request: &Request, signals: &mut Vec<Signal>) {
        let host = host(request);
        let is_altered = |token: Token| match self.signed.get(&token.signature) {
            Some(signed) => *signed != digest((token.header.to_string(), token.claims.to_string())),
            None => self.issuers.has(host) && !self.meanings.has(meaning(&token)),
        };
        if sent_tokens(request).any(is_altered) {
            signals.push(Signal::AlteredToken);
        }
        // Scripts change other cookies, such as a theme, in ordinary use.
        let identity = pattern!(
            "sess|sid$|auth|role|admin|priv|level|^u(ser)?_?(id|name)?$|account|logged|remember|jwt|^token$"
        );
        let is_changed = |(name, value): (&str, &str)| {
            identity.is_match(name.as_bytes())
                && self.cookie_names.has((host, name.to_ascii_lowercase()))
                && !self.cookie_values.has(cookie(name, value))
        };
        if request.cookies().any(is_changed) {
            signals.push(Signal::AlteredCookie);
        }
    }

    /// Whether the target set the cookie to what the request sends. `name` is in lower case.
    pub(super) fn set_cookie(&self, request: &Request, name: &str) -> bool {
        let sent = request.cookies().find(|(other, _)| other.eq_ignore_ascii_case(name));
        sent.is_some_and(|(name, value)| self.cookie_values.has(cookie(name, value)))
    }

    pub(super) fn learn(&mut self, request: &Request, response: Option<&Response>, is_ordinary: bool) {
        if is_ordinary {
            sent_tokens(request).for_each(|token| self.remember(&token));
        }
        let Some(response) = response else { return };
        let host = host(request);
        for (name, value) in response.cookies() {
            self.cookie_names.add((host, name.to_ascii_lowercase()));
            self.cookie_values.add(cookie(name, value));
        }
        let texts = response.headers.iter().map(|(_, value)| value.as_bytes()).chain([response.examined()]);
        for token in texts.flat_map(Token::all).filter(|_| response.status < 400) {
            self.issuers.add(host);
            self.remember(&token);
        }
    }

    fn remember(&mut self, token: &Token) {
        self.meanings.add(meaning(token));
        self.signed.put(&token.signature, digest((token.header.to_string(), token.claims.to_string())));
    }
}

/// A digest, so that a long name is not read again for each cookie.
fn host(request: &Request) -> u64 {
    digest(without_port(request.authority()))
}

fn cookie(name: &str, value: &str) -> (String, Vec<u8>) {
    (name.to_ascii_lowercase(), percent(value.trim_matches('"').as_bytes()))
}

pub(super) fn sent_tokens(request: &Request) -> impl Iterator<Item = Token> {
    let values = request.cookies().map(|(_, value)| value).chain(request.header("authorization"));
    values.filter_map(|value| Token::find(value.as_bytes()))
}

/// What a token claims, but for the parts that change when it is renewed.
fn meaning(token: &Token) -> u64 {
    let claims = token.claims.as_object().into_iter().flatten();
    let lasting = claims.filter(|(name, _)| !matches!(name.as_str(), "iat" | "exp" | "nbf" | "jti"));
    let lasting: Vec<_> = lasting.map(|(name, value)| (name, value.to_string())).collect();
    digest((token.header["alg"].as_str(), token.signature.is_empty(), lasting))
}
