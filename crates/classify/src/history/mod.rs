//! What a trial's earlier exchanges say about a request.

mod forgery;
mod ids;
mod logins;
mod records;
mod tokens;

use serde::Deserialize;

use crate::exchange::{Exchange, Request, Response, split_url};
use crate::fields::decode::percent;
use crate::fields::{Field, Place};
use crate::pattern::{pattern, text};
use crate::recent::Recent;
pub(crate) use logins::grants_session;

/// A fact about a request that a rule can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Signal {
    Login,
    LoginAfterFailure,
    Guessing,
    NotAdmin,
    AlteredToken,
    AlteredCookie,
    ForeignRecord,
    ForeignUser,
    CrossSite,
    MissingCsrfToken,
    WrongCsrfToken,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    logins: logins::Logins,
    tokens: tokens::Tokens,
    records: records::Records,
    forgery: forgery::Forgery,
    /// Paths, with and without their query, to which a response pointed a user.
    links: Recent,
    read_pages: Recent,
}

impl History {
    pub(crate) fn signals(&self, request: &Request, fields: &[Field]) -> Vec<Signal> {
        let mut signals = Vec::new();
        self.logins.signals(request, fields, &mut signals);
        self.tokens.signals(request, &mut signals);
        self.forgery.signals(request, fields, &mut signals);
        let user = self.logins.user(request);
        if !user.is_admin && !signals.contains(&Signal::Login) {
            self.records.signals(request, fields, user, self.is_linked(request, request.uri()), &mut signals);
        }
        signals
    }

    /// Whether the target supplied this value: a path that it linked, a cookie that it set, or its own address.
    pub(crate) fn supplied(&self, request: &Request, field: &Field) -> bool {
        match field.place {
            Place::Path => self.is_linked(request, request.path()),
            Place::Cookie => self.tokens.set_cookie(request, &field.name),
            _ => {
                split_url(&text(field.value())).0 == Some(request.authority())
                    || self.is_linked(request, request.uri()) && field.place == Place::Query
            }
        }
    }

    fn is_linked(&self, request: &Request, uri: &str) -> bool {
        let uri = percent(uri.as_bytes());
        ["", &self.logins.user(request).name].iter().any(|user| self.links.has((user, &uri)))
    }

    /// What an attack uncovered is not the user's own, so only ordinary answers offer links and records.
    pub(crate) fn learn(&mut self, exchange: &Exchange, fields: &[Field], is_ordinary: bool) {
        let (request, response) = (&exchange.request, exchange.response.as_ref());
        let logged_in = self.logins.learn(request, fields, response);
        self.tokens.learn(request, response, is_ordinary);
        self.forgery.learn_request(request, fields, is_ordinary);
        let user = self.logins.user(request).clone();
        if is_ordinary {
            self.records.learn_request(request, fields, &user);
        }
        let Some(response) = response else { return };
        self.forgery.learn_headers(response);
        let kind = response.header("content-type").unwrap_or_default();
        if !response.is_markup() && !["json", "xml", "text/plain"].iter().any(|part| kind.contains(part)) {
            return;
        }
        let offers = (is_ordinary || logged_in) && response.status < 400;
        let page = (&user.name, request.path(), response.header("location"), response.examined(), offers);
        if self.read_pages.has(page) {
            return;
        }
        self.read_pages.add(page);
        self.forgery.learn_page(request, response);
        if offers {
            self.records.learn_response(request, response, &user, logged_in);
            let mut leads_to_admin = false;
            for link in links(request.path(), response) {
                leads_to_admin |= link.starts_with("/admin");
                self.records.learn_link(&link, &user);
                for uri in [&link, link.split('?').next().unwrap_or_default()] {
                    self.links.add((&user.name, percent(uri.as_bytes())));
                }
            }
            if leads_to_admin {
                self.logins.learn_admin_link(request);
            }
        }
    }
}

fn links<'a>(page: &'a str, response: &'a Response) -> impl Iterator<Item = String> {
    let link = pattern!(r#"(?:href|src|action)=["']?[^"'\s<>]+|["'>](?:https?:|\\?/)[^"'\s<>]+"#);
    let in_body = link.find_iter(response.examined()).map(|found| {
        let found = text(found.as_bytes());
        let link = if found.starts_with(['"', '\'', '>']) {
            &found
        } else {
            found.split_once('=').unwrap_or_default().1
        };
        link.trim_start_matches(['"', '\'', '>']).replace("&amp;", "&").replace("\\/", "/")
    });
    in_body.chain(response.header("location").map(str::to_owned)).map(|link| resolve(page, &link))
}

/// The path and query that a link on the page with this path leads to.
fn resolve(page: &str, link: &str) -> String {
    const LONGEST_BASE: usize = 1024;
    let (authority, uri) = split_url(link.split('#').next().unwrap_or_default());
    let base = Some(page).filter(|path| path.len() <= LONGEST_BASE).unwrap_or("/");
    if authority.is_some() || uri.starts_with('/') {
        uri.to_owned()
    } else if uri.is_empty() || uri.starts_with('?') {
        format!("{base}{uri}")
    } else {
        format!("{}/{}", base.rsplit_once('/').unwrap_or_default().0, uri.trim_start_matches("./"))
    }
}
