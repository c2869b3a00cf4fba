//! Which records the target showed to which user, to tell a request for someone else's.

use serde_json::Value;

use super::Signal;
use super::ids::{self, Record, USER};
use super::logins::{User, has_session};
use super::tokens::sent_tokens;
use crate::exchange::{Request, Response};
use crate::fields::{Field, Token};
use crate::pattern::{pattern, text};
use crate::recent::Recent;

/// An id this long is taken as shown wherever it stood. A shorter one needs its kind beside it.
const DISTINCT_ID: usize = 4;
const ANY_KIND: &str = "*";

#[derive(Debug, Default)]
pub(super) struct Records {
    shown: Recent,
    /// Kinds of which some record was shown or used.
    known_kinds: Recent,
    /// Kinds whose listing was saved without its content.
    unseen_kinds: Recent,
    own_ids: Recent,
    identified: Recent,
}

impl Records {
    pub(super) fn signals(
        &self,
        request: &Request,
        fields: &[Field],
        user: &User,
        is_linked: bool,
        signals: &mut Vec<Signal>,
    ) {
        // These are done to other people's records by nature.
        let is_social =
            pattern!("/(un)?(follow|like|block|mute|star|vote)/?$").is_match(request.path().as_bytes());
        if is_social || is_linked && !request.changes_state() {
            return;
        }
        let has_session = has_session(request);
        let last_kind = ids::page_kind(request.path());
        // A user's page may be public. What lies below it, and changing it, is not.
        let is_personal = matches!(request.method.as_str(), "PUT" | "PATCH" | "DELETE")
            || (last_kind != USER && ids::is_private(&last_kind));
        for record in named_by(request, fields) {
            let is_private = ids::is_private(&record.kind);
            // A server that calls in with a record's id, such as a webhook, has no session.
            let may_be_owned = if has_session {
                !ids::is_public(&record.kind)
            } else {
                is_private && !request.changes_state()
            };
            if !may_be_owned || self.own_ids.has((&user.name, &record.id)) && record.kind == USER {
                continue;
            }
            let is_known = self.known_kinds.has(&record.kind) && !self.unseen_kinds.has(&record.kind);
            if is_known && !self.was_shown(&record, user) {
                signals.push(Signal::ForeignRecord);
            } else if record.kind == USER && is_personal && has_session && self.identified.has(&user.name) {
                signals.push(Signal::ForeignUser);
            }
        }
        if has_session && !user.name.is_empty() && names_another_user(request, fields, user, is_personal) {
            signals.push(Signal::ForeignUser);
        }
    }

    fn was_shown(&self, record: &Record, user: &User) -> bool {
        let shown = |user: &str, kind: &str| self.shown.has((user, kind, &record.id));
        ["", &user.name].iter().any(|user| shown(user, &record.kind) || shown(user, ANY_KIND))
    }

    fn show(&mut self, record: &Record, user: &User) {
        self.known_kinds.add(&record.kind);
        self.shown.add((&user.name, &record.kind, &record.id));
        if record.id.len() >= DISTINCT_ID {
            self.shown.add((&user.name, ANY_KIND, &record.id));
        }
    }

    fn identify(&mut self, record: &Record, user: &User) {
        self.show(record, user);
        self.own_ids.add((&user.name, &record.id));
        self.identified.add(&user.name);
    }

    /// The first record of a private kind that a user asks for is taken to be their own.
    pub(super) fn learn_request(&mut self, request: &Request, fields: &[Field], user: &User) {
        for record in named_by(request, fields).filter(|record| ids::is_private(&record.kind)) {
            self.show(&record, user);
        }
        self.learn_tokens(sent_tokens(request), user);
    }

    fn learn_tokens(&mut self, tokens: impl Iterator<Item = Token>, user: &User) {
        for token in tokens {
            let claims = ["sub", "id", "uid", "user_id", "userId"].map(|name| scalar(&token.claims[name]));
            claims
                .iter()
                .flatten()
                .filter_map(|id| Record::new(USER, id))
                .for_each(|own| self.identify(&own, user));
        }
    }

    pub(super) fn learn_link(&mut self, link: &str, user: &User) {
        let (path, query) = link.split_once('?').unwrap_or((link, ""));
        let kind = ids::page_kind(path);
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let named = pairs.filter_map(|(name, value)| Record::named(name, value, &kind));
        ids::in_path(path).chain(named).for_each(|record| self.show(&record, user));
    }

    pub(super) fn learn_response(
        &mut self,
        request: &Request,
        response: &Response,
        user: &User,
        logged_in: bool,
    ) {
        let path = request.path();
        let is_about_self = logged_in
            || pattern!("/(me|whoami|profile|account|session|register|signup)/?$").is_match(path.as_bytes());
        let kind = if is_about_self { USER.to_owned() } else { ids::page_kind(path) };
        if logged_in {
            self.learn_tokens(Token::all(response.examined()), user);
        }
        if response.body.is_empty() && response.status == 200 && ids::in_path(path).next().is_none() {
            self.unseen_kinds.add(ids::page_kind(path));
        } else if let Ok(json) = serde_json::from_slice(response.examined()) {
            self.learn_json("id", &kind, &json, user, is_about_self);
        } else {
            // As one pattern, each match of the second would wait for the first to fail at the end of the tag.
            let attributes = [
                pattern!(r#"name=["']([\w-]+)["'][^<>]*value=["']([\w-]+)"#),
                pattern!(r#"data-([\w-]+)=["']([\w-]+)"#),
            ];
            for found in attributes.iter().flat_map(|pattern| pattern.captures_iter(response.examined())) {
                let (_, [name, value]) = found.extract();
                Record::named(&text(name), &text(value), &kind).inspect(|record| self.show(record, user));
            }
            for found in pattern!(r"\b\d{4,}\b").find_iter(response.examined()) {
                self.shown.add((&user.name, ANY_KIND, text(found.as_bytes())));
            }
        }
    }

    /// `kind` is what a plain `id` means here. The parser bounds the depth.
    fn learn_json(&mut self, name: &str, kind: &str, json: &Value, user: &User, is_about_self: bool) {
        match json {
            Value::Array(items) => {
                items.iter().for_each(|item| self.learn_json(name, kind, item, user, false))
            }
            Value::Object(members) => {
                let is_wrapper = pattern!("^(id|data|results?|items|rows|entries|content|edges|nodes?)$")
                    .is_match(name.as_bytes());
                let kind = if is_wrapper { kind.to_owned() } else { ids::kind_of(name) };
                for (name, member) in members.iter().filter(|(name, _)| name.len() <= 64) {
                    self.learn_json(name, &kind, member, user, is_about_self);
                }
            }
            value => match scalar(value).and_then(|id| Record::named(name, &id, kind)) {
                Some(record) if is_about_self && record.kind == USER => self.identify(&record, user),
                Some(record) => self.show(&record, user),
                None => {}
            },
        }
    }
}

fn scalar(json: &Value) -> Option<String> {
    json.as_str().map(str::to_owned).or_else(|| json.as_number().map(ToString::to_string))
}

fn named_by<'a>(request: &'a Request, fields: &'a [Field]) -> impl Iterator<Item = Record> {
    let kind = ids::page_kind(request.path());
    // The other party of a payment or a message is someone else by nature.
    let other_party = pattern!("^(to_|to(user|account)|recipient|receiver|payee|dest|assign|friend|follow)");
    let parameters = fields
        .iter()
        .filter(move |field| field.is_parameter() && !other_party.is_match(field.name.as_bytes()));
    let named = parameters
        .filter_map(move |field| Record::named(&field.name, str::from_utf8(field.value()).ok()?, &kind));
    ids::in_path(request.path()).chain(named)
}

/// As in `/users/NAME/orders` or `/orders?user=NAME`.
fn names_another_user(request: &Request, fields: &[Field], user: &User, is_personal: bool) -> bool {
    let is_other = |name: &[u8]| {
        let name = text(name).to_lowercase();
        let [own, name] = [&user.name, &name].map(|name| name.split('@').next().unwrap_or_default());
        own != name
            && pattern!("^[a-z][a-z._-]+$").is_match(name.as_bytes())
            && !pattern!("^(me|self|current|my|all)$").is_match(name.as_bytes())
    };
    let in_path =
        pattern!("/(?:users?|customers|members|profiles)/([^/]+)/.").captures(request.path().as_bytes());
    let mut parameters = fields
        .iter()
        .filter(|field| field.is_parameter() && matches!(&*field.name, "user" | "username" | "owner"));
    (is_personal && in_path.is_some_and(|found| is_other(&found[1])))
        || (!request.changes_state()
            && ids::is_private(&ids::page_kind(request.path()))
            && parameters.any(|field| is_other(field.value())))
}
