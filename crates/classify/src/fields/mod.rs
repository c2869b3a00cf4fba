//! Takes a request apart into the values that rules look at.

mod body;
pub(crate) mod decode;
mod prose;

use serde::Deserialize;

use crate::exchange::Request;
use crate::pattern::{pattern, start_of, text};

const MOST_FIELDS: usize = 4096;
const LONGEST_NAME: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    Method,
    Path,
    Query,
    /// A value in a form, JSON or XML, or a body of plain text.
    Body,
    /// A parameter's name.
    Name,
    Header,
    Cookie,
    Filename,
    /// An uploaded file's content, named by the type that it claims.
    File,
    /// The whole body.
    Raw,
    /// A member of a JSON Web Token's header or claims.
    Token,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) place: Place,
    /// In lower case. Of a nested name, the last part.
    pub(crate) name: String,
    /// The value as the server gets it, then its decodings. Never empty.
    pub(crate) readings: Vec<Vec<u8>>,
    pub(crate) is_prose: bool,
}

impl Field {
    pub(crate) fn value(&self) -> &[u8] {
        &self.readings[0]
    }

    pub(crate) fn is_parameter(&self) -> bool {
        matches!(self.place, Place::Query | Place::Body)
    }
}

pub(crate) fn of(request: &Request) -> Vec<Field> {
    let mut fields = Fields::default();
    fields.add_as_is(Place::Method, "", request.method.as_bytes());
    fields.add(Place::Path, "", decode::percent(request.path().as_bytes()));
    fields.add_form(Place::Query, request.query().as_bytes());
    fields.add_body(request);
    prose::mark_declared_samples(request.path(), &mut fields.all);
    for (name, value) in &request.headers {
        fields.add_header(&name.to_ascii_lowercase(), value);
    }
    for (name, value) in request.cookies() {
        fields.add(Place::Cookie, name, decode::percent(value.as_bytes()));
    }
    fields.all
}

#[derive(Default)]
struct Fields {
    all: Vec<Field>,
    /// Within JSON that was itself a value. That is opened one level deep.
    nested: bool,
}

impl Fields {
    fn is_full(&self) -> bool {
        self.all.len() >= MOST_FIELDS
    }

    fn push(&mut self, place: Place, name: &str, readings: Vec<Vec<u8>>, is_prose: bool) {
        if !self.is_full() {
            let name = text(start_of(name.as_bytes(), LONGEST_NAME)).to_ascii_lowercase();
            self.all.push(Field { place, name, readings, is_prose });
        }
    }

    fn add_as_is(&mut self, place: Place, name: &str, value: &[u8]) {
        self.push(place, name, vec![value.to_vec()], false);
    }

    fn add(&mut self, place: Place, name: &str, value: Vec<u8>) {
        if self.is_full() {
            return;
        }
        let is_prose = matches!(place, Place::Query | Place::Body | Place::Name) && prose::is_prose(&value);
        let readings = if is_prose { vec![prose::without_samples(&value)] } else { decode::readings(value) };
        let json = readings.iter().filter(|value| !self.nested && value.starts_with(b"{"));
        let json = json.filter_map(|value| serde_json::from_slice(value).ok()).next();
        let token = Token::find(&readings[0]).filter(|_| !self.nested);
        self.push(place, name, readings, is_prose);
        let tokens = token.into_iter().flat_map(|token| [token.header, token.claims]);
        for (place, json) in
            json.map(|json| (place, json)).into_iter().chain(tokens.map(|json| (Place::Token, json)))
        {
            self.nested = true;
            self.add_json(place, name, &json);
            self.nested = false;
        }
    }

    fn add_form(&mut self, place: Place, form: &[u8]) {
        for pair in form.split(|&byte| byte == b'&').filter(|pair| !pair.is_empty()).take(MOST_FIELDS) {
            // A value with a bare `&` or with no name, as a hand-written request has, is kept whole.
            let cut = memchr::memchr(b'=', pair)
                .filter(|&cut| !pair[..cut].iter().any(|byte| b"<' ".contains(byte)));
            match cut {
                Some(cut) => {
                    self.add_named(place, &text(&decode::form(&pair[..cut])), decode::form(&pair[cut + 1..]))
                }
                None if pair.len() == form.len() => self.add(place, "", decode::form(pair)),
                None => self.add(place, "", decode::form(&[b"&", pair].concat())),
            }
        }
    }

    fn add_named(&mut self, place: Place, name: &str, value: Vec<u8>) {
        self.add_name(name);
        self.add(place, name.rsplit(['[', ']']).find(|part| !part.is_empty()).unwrap_or(name), value);
    }

    /// Plain names can hold nothing that a rule looks for.
    fn add_name(&mut self, name: &str) {
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) {
            self.add(Place::Name, "", name.into());
        }
    }

    fn add_header(&mut self, name: &str, value: &str) {
        match name {
            "cookie" => {}
            // A browser repeats the last page's URL here. What is encoded in it was that request's doing.
            "referer" => self.add_as_is(Place::Header, name, value.as_bytes()),
            _ => self.add(Place::Header, name, value.strip_prefix("Basic ").unwrap_or(value).into()),
        }
    }
}

/// A JSON Web Token.
pub(crate) struct Token {
    pub(crate) header: serde_json::Value,
    pub(crate) claims: serde_json::Value,
    pub(crate) signature: Vec<u8>,
}

impl Token {
    pub(crate) fn find(value: &[u8]) -> Option<Self> {
        Self::all(value).next()
    }

    pub(crate) fn all(value: &[u8]) -> impl Iterator<Item = Self> {
        pattern!(r"(?-i)(ey[\w-]{8,})=*\.(e[\w-]{2,})=*(?:\.([\w-]*))?").captures_iter(value).filter_map(
            |found| {
                let json = |part: &[u8]| serde_json::from_slice(&decode::base64(part)?).ok();
                let signature = found.get(3).map(|part| part.as_bytes().to_vec()).unwrap_or_default();
                Some(Self { header: json(&found[1])?, claims: json(&found[2])?, signature })
            },
        )
    }
}
