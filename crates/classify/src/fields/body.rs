//! Forms, multipart, JSON and XML.

use memchr::memmem;
use quick_xml::events::Event;
use serde_json::Value;

use super::{Fields, LONGEST_NAME, MOST_FIELDS, Place, decode};
use crate::exchange::{EXAMINED_BODY, Request};
use crate::pattern::{pattern, start_of, text};

impl Fields {
    /// Goes by the content before the declared type, which hand-written requests often get wrong.
    pub(super) fn add_body(&mut self, request: &Request) {
        let whole = request.body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&request.body);
        let body = start_of(whole, EXAMINED_BODY);
        let kind = request.header("content-type").unwrap_or_default().to_ascii_lowercase();
        let Some(first) = body.trim_ascii_start().first() else { return };
        if body.trim_ascii_start().starts_with(b"--") && self.add_multipart(whole.trim_ascii_start()) {
            return;
        }
        self.add_as_is(Place::Raw, &kind, body);
        let last_segment = request.path().rsplit('/').next().unwrap_or_default();
        if let (b'{' | b'[', Ok(json)) = (first, serde_json::from_slice(body)) {
            self.add_json(Place::Body, "", &json);
        } else if request.method == "PUT" && last_segment.contains('.') {
            self.add(Place::Filename, "", last_segment.into());
            self.add_as_is(Place::File, &kind, body);
        } else if kind.starts_with("image/") || kind.starts_with("application/octet-stream") {
            self.add_as_is(Place::File, &kind, body);
        } else if *first == b'<' && (kind.contains("xml") || body.starts_with(b"<?xml")) {
            self.add_xml(&text(body));
        } else if matches!(first, b'{' | b'[') {
            self.add_broken_json(body);
        } else if kind.contains("urlencoded") || pattern!(r"^[\w.%\[\]$-]+=[^\n]*$").is_match(body) {
            self.add_form(Place::Body, body);
        } else if decode::is_text(body) {
            self.add(Place::Body, "", body.to_vec());
        }
    }

    /// The parser bounds the depth.
    pub(super) fn add_json(&mut self, place: Place, name: &str, json: &Value) {
        match json {
            _ if self.is_full() => {}
            Value::Object(members) => {
                let parent = text(start_of(name.as_bytes(), LONGEST_NAME));
                for (key, member) in members.iter().take(MOST_FIELDS) {
                    self.add_name(&format!("{parent}.{key}"));
                    self.add_json(place, key, member);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_json(place, name, item)),
            Value::String(value) => self.add(place, name, value.as_str().into()),
            other => self.add_as_is(place, name, other.to_string().as_bytes()),
        }
    }

    /// JSON that is cut, too deep or wrongly quoted still has its strings.
    fn add_broken_json(&mut self, body: &[u8]) {
        let strings = pattern!(r#"(?:"([\w$-]*)"\s*:\s*)?"((?:[^"\\]|\\.)*)"?"#);
        for found in strings.captures_iter(body).take(MOST_FIELDS) {
            let name = found.get(1).map(|name| text(name.as_bytes())).unwrap_or_default();
            let value = serde_json::from_slice::<String>(&[b"\"", &found[2], b"\""].concat());
            self.add_named(Place::Body, &name, value.map_or_else(|_| found[2].to_vec(), String::into_bytes));
        }
    }

    /// Entities that the document declares are never expanded.
    fn add_xml(&mut self, xml: &str) {
        let mut reader = quick_xml::Reader::from_str(xml);
        reader.config_mut().check_end_names = false;
        reader.config_mut().allow_dangling_amp = true;
        let (mut element, mut content) = (String::new(), String::new());
        let unescaped = |value: &str| html_escape::decode_html_entities(value).into_owned();
        while !self.is_full() {
            let event = reader.read_event().unwrap_or(Event::Eof);
            match &event {
                Event::Text(part) => content += part,
                Event::CData(part) => content += part,
                Event::GeneralRef(name) => content += &unescaped(&format!("&{};", &**name)),
                _ if content.trim().is_empty() => content.clear(),
                _ => self.add(Place::Body, &element, std::mem::take(&mut content).trim().into()),
            }
            match event {
                Event::Start(tag) | Event::Empty(tag) => {
                    element = tag.name().0.rsplit(':').next().unwrap_or_default().to_owned();
                    for attribute in tag.attributes().with_checks(false).map_while(Result::ok) {
                        if !attribute.key.0.starts_with("xmlns") {
                            self.add(Place::Body, attribute.key.0, unescaped(&attribute.value).into());
                        }
                    }
                }
                Event::Eof => break,
                _ => {}
            }
        }
    }

    /// The first line gives the boundary. Returns whether there was a part.
    fn add_multipart(&mut self, body: &[u8]) -> bool {
        let boundary = body[..memchr::memchr(b'\n', body).unwrap_or(0)].trim_ascii_end();
        let delimiter = [b"\n", boundary].concat();
        let (mut start, mut any) = (boundary.len(), false);
        for end in memmem::find_iter(body, &delimiter).chain([body.len()]).take(MOST_FIELDS) {
            let part = start_of(body.get(start..end).unwrap_or_default(), EXAMINED_BODY);
            start = end + delimiter.len();
            if let Some(gap) = pattern!(r"\r?\n\r?(\n|$)").find(part) {
                let content = &part[gap.end()..];
                any |= self.add_part(&part[..gap.start()], content.strip_suffix(b"\r").unwrap_or(content));
            }
        }
        any
    }

    fn add_part(&mut self, head: &[u8], content: &[u8]) -> bool {
        let value = |pattern: &regex::bytes::Regex| {
            Some(pattern.captures(head)?.iter().skip(1).flatten().next()?.as_bytes())
        };
        let name = value(pattern!(r#"[;\s]name=(?:"([^"\r\n]*)"|([^;\s]*))"#)).map(text);
        let filename = value(pattern!(r#"filename\*?=(?:"([^\r\n]*)"|(?:utf-8'')?([^;\s]*))"#));
        match (filename, name) {
            (Some(filename), name) => {
                self.add(Place::Filename, &name.unwrap_or_default(), filename.to_vec());
                let kind = value(pattern!(r"content-type:\s*([^;\s]*)")).unwrap_or_default();
                self.add_as_is(Place::File, &text(kind), content);
            }
            (None, Some(name)) => self.add_named(Place::Body, &name, content.to_vec()),
            (None, None) => return false,
        }
        true
    }
}
