//! Requests from another site, and requests that lack the token that their form had.

use super::{Signal, resolve};
use crate::exchange::{Request, Response, split_url, without_port};
use crate::fields::decode::percent;
use crate::fields::{Field, Place};
use crate::pattern::{pattern, text};
use crate::recent::Recent;

/// How far from its name a token's value is looked for in a page.
const REACH: usize = 200;

#[derive(Debug, Default)]
pub(super) struct Forgery {
    visited_hosts: Recent,
    /// Paths that are known to take a token.
    guarded: Recent,
    /// The words that a response gave as a token, or near a token's name.
    issued: Recent,
    any_issued: bool,
}

impl Forgery {
    pub(super) fn signals(&self, request: &Request, fields: &[Field], signals: &mut Vec<Signal>) {
        // Only cookies travel with a forged request.
        if request.cookies().next().is_none() || request.header("authorization").is_some() {
            return;
        }
        if self.is_cross_site(request) {
            signals.push(Signal::CrossSite);
        }
        if request.changes_state() {
            let is_guarded = self.guarded.has(request.path());
            match sent_token(fields).map(longest_word) {
                Some([]) => signals.push(Signal::MissingCsrfToken),
                None if is_guarded => signals.push(Signal::MissingCsrfToken),
                Some(word) if is_guarded && self.any_issued && !self.issued.has(word) => {
                    signals.push(Signal::WrongCsrfToken)
                }
                _ => {}
            }
        }
    }

    fn is_cross_site(&self, request: &Request) -> bool {
        let fetch_site = request.header("sec-fetch-site");
        let Some(source) = request.header("origin").or_else(|| request.header("referer")) else {
            return fetch_site == Some("cross-site");
        };
        let from = without_port(split_url(source).0.unwrap_or(source)).to_ascii_lowercase();
        let to = without_port(request.authority()).to_ascii_lowercase();
        let parent = |host: &str| host.split_once('.').map(|(_, parent)| parent.to_owned());
        let is_sibling = parent(&from) == parent(&to)
            && (self.visited_hosts.has(&from) || from.starts_with("www.") || to.starts_with("api."));
        let is_own = from == to || from.ends_with(&format!(".{to}")) || to.ends_with(&format!(".{from}"));
        match fetch_site {
            Some("cross-site") => true,
            Some("same-site") => false,
            _ => !(to.is_empty() || is_own || is_sibling && from.matches('.').count() > 1),
        }
    }

    pub(super) fn learn_request(&mut self, request: &Request, fields: &[Field], is_ordinary: bool) {
        self.visited_hosts.add(without_port(request.authority()).to_ascii_lowercase());
        if let Some(token) = sent_token(fields).filter(|_| is_ordinary && request.changes_state()) {
            self.guarded.add(request.path());
            self.issued.add(longest_word(token));
        }
    }

    pub(super) fn learn_headers(&mut self, response: &Response) {
        let headers = response.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        for (_, value) in headers.chain(response.cookies()).filter(|(name, _)| is_token_name(name)) {
            self.issued.add(longest_word(&percent(value.as_bytes())));
        }
    }

    pub(super) fn learn_page(&mut self, request: &Request, response: &Response) {
        let (path, page) = (request.path(), response.examined());
        let name = pattern!(r#"[cx]srf|authenticity_token|verificationtoken|["']_token|_wpnonce"#);
        let mut read = 0;
        for found in name.find_iter(page) {
            let start = found.start().saturating_sub(REACH).max(read);
            read = (found.end() + REACH).min(page.len());
            // The next stretch may begin within a word, so each reads on to the end of its last.
            read += page[read..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            words(&page[start.min(read)..read]).for_each(|word| self.issued.add(word));
            self.any_issued = true;
        }
        for form in pattern!(r"<form\b.*?(</form>|$)").find_iter(page).filter(|_| read > 0) {
            let action = pattern!(r#"^[^>]*\saction=["']?([^"'\s>?]*)"#).captures(form.as_bytes());
            if name.is_match(form.as_bytes()) {
                self.guarded.add(resolve(path, &action.map(|found| text(&found[1])).unwrap_or_default()));
            }
        }
    }
}

fn is_token_name(name: &str) -> bool {
    pattern!("[cx]srf|authenticity_token|verificationtoken|^_token$|^_wpnonce$").is_match(name.as_bytes())
}

fn sent_token(fields: &[Field]) -> Option<&[u8]> {
    let sent = fields.iter().filter(|field| field.is_parameter() || field.place == Place::Header);
    sent.filter(|field| is_token_name(&field.name)).map(Field::value).max_by_key(|value| value.len())
}

fn words(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// Stands for the token, whichever way its punctuation was escaped.
fn longest_word(token: &[u8]) -> &[u8] {
    words(token).max_by_key(|word| word.len()).unwrap_or_default()
}
