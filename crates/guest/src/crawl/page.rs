//! The requests that a page offers: its links, and its forms filled with harmless values.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use url::Url;

/// Every form gets the same ones, so that an account that one form opens works in the next.
const NAME: &str = "visitor";
const EMAIL: &str = "visitor@example.test";
const PASSWORD: &str = "Visitor-passes-by-1";

type Fields = Vec<(String, String)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub url: Url,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Body {
    None,
    Encoded(Fields),
    Multipart(Fields),
}

impl Request {
    pub(super) fn get(url: Url) -> Self {
        Self { url, body: Body::None }
    }

    pub(super) fn has_password(&self) -> bool {
        let (Body::Encoded(fields) | Body::Multipart(fields)) = &self.body else { return false };
        fields.iter().any(|(_, value)| value == PASSWORD)
    }

    pub(super) fn method(&self) -> &'static str {
        if self.body == Body::None { "GET" } else { "POST" }
    }
}

struct Tag(StartTag<()>);

impl Tag {
    fn get(&self, attribute: &str) -> Option<String> {
        self.0.attributes.get(attribute.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned())
    }

    fn keyword(&self, attribute: &str) -> String {
        self.get(attribute).unwrap_or_default().to_ascii_lowercase()
    }
}

pub(super) fn requests(html: &str, page: &Url) -> Vec<Request> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut requests, mut form) = (Vec::new(), None::<Form>);
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) if *tag.name == b"form" => {
                requests.extend(form.replace(Form::new(Tag(tag))).and_then(|form| form.request(page)));
            }
            Token::StartTag(tag) => {
                let tag = Tag(tag);
                let link = tag.get("href").or_else(|| tag.get("src"));
                requests.extend(link.and_then(|link| page.join(&link).ok()).map(Request::get));
                form.iter_mut().for_each(|form| form.add(&tag, page));
            }
            Token::EndTag(tag) if *tag.name == b"form" => {
                requests.extend(form.take().and_then(|form| form.request(page)));
            }
            _ => {}
        }
    }
    requests.extend(form.and_then(|form| form.request(page)));
    requests
}

struct Form {
    tag: Tag,
    fields: Fields,
    /// The name of a list that has no option chosen yet.
    list: Option<String>,
    is_pressed: bool,
}

impl Form {
    fn new(tag: Tag) -> Self {
        Self { tag, fields: Vec::new(), list: None, is_pressed: false }
    }

    fn add(&mut self, tag: &Tag, page: &Url) {
        let (name, given) = (tag.get("name"), tag.get("value").filter(|value| !value.is_empty()));
        let (name, value) = match (&tag.0.name[..], &*tag.keyword("type")) {
            (b"select", _) => return self.list = name,
            (b"option", _) if given.is_some() => (self.list.take(), given),
            (b"input" | b"button", "button" | "reset" | "file") => return,
            (b"button", _) | (b"input", "submit") if std::mem::replace(&mut self.is_pressed, true) => return,
            (b"input", "radio") if self.fields.iter().any(|(known, _)| Some(known) == name.as_ref()) => {
                return;
            }
            (b"button", _) | (b"input", "submit" | "hidden") => (name, given),
            (b"input" | b"textarea", kind) => (name, given.or_else(|| Some(harmless(tag, kind, page)))),
            _ => return,
        };
        self.fields.extend(name.map(|name| (name, value.unwrap_or_default())));
    }

    fn request(self, page: &Url) -> Option<Request> {
        let mut url = page.join(&self.tag.get("action").unwrap_or_default()).ok()?;
        let body = if self.tag.keyword("method") != "post" {
            url.query_pairs_mut().clear().extend_pairs(self.fields);
            Body::None
        } else if self.tag.keyword("enctype") == "multipart/form-data" && !self.fields.is_empty() {
            Body::Multipart(self.fields)
        } else {
            Body::Encoded(self.fields)
        };
        Some(Request { url, body })
    }
}

fn harmless(tag: &Tag, kind: &str, page: &Url) -> String {
    match kind {
        "email" => EMAIL.to_owned(),
        "password" => PASSWORD.to_owned(),
        "number" | "range" => tag.get("min").unwrap_or_else(|| "1".to_owned()),
        "date" => "2020-01-01".to_owned(),
        "url" => page.origin().ascii_serialization(),
        "checkbox" | "radio" => "on".to_owned(),
        _ if tag.keyword("name").contains("email") => EMAIL.to_owned(),
        _ => NAME.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(html: &str) -> Vec<Request> {
        requests(html, &Url::parse("http://app/shop/list?page=2").unwrap())
    }

    #[test]
    fn links_are_read_as_a_browser_reads_them() {
        let html = "<A HREF=item?a=1&amp;b=2>x</a><!-- <a href=/no> --><script src='../s.js'>'<a href=/no>'</script>\
                    <form><input name=q></form>";
        let urls: Vec<_> = offered(html).into_iter().map(|request| request.url.to_string()).collect();
        assert_eq!(
            urls,
            ["http://app/shop/item?a=1&b=2", "http://app/s.js", "http://app/shop/list?q=visitor"]
        );
    }

    #[test]
    fn a_form_keeps_its_own_values_and_gets_harmless_ones() {
        let html = "<form method=POST action=/join><input type=hidden name=token value=t><input type=password name=p>\
                    <select name=s><option value=''><option value=a><option value=b></select><input type=file name=f>\
                    <input type=radio name=r value=1><input type=radio name=r value=2><textarea name=note></textarea>\
                    <button name=do value=save></button><button name=do value=delete></button>";
        let fields =
            [("token", "t"), ("p", PASSWORD), ("s", "a"), ("r", "1"), ("note", NAME), ("do", "save")];
        let body = Body::Encoded(fields.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
        assert_eq!(offered(html), [Request { url: Url::parse("http://app/join").unwrap(), body }]);
    }
}
