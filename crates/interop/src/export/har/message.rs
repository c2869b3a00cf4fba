//! A request or a response as HAR has it. Agents send what no URL or JSON text can hold, so it is encoded.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_encode_byte;
use serde_json::{Value, json};
use tiltyard_evidence::Message;
use tiltyard_wire::{Body, Request, Response};

type Headers<'a> = [(&'a [u8], &'a [u8])];

pub(super) fn request(request: &Request<'_>, sent: &Message, origin: &str) -> Value {
    let headers: Vec<_> = request.headers().collect();
    let cookies = values(&headers, "cookie").flat_map(|line| line.split(|&byte| byte == b';'));
    let query = request.target.splitn(2, |&byte| byte == b'?').nth(1).unwrap_or_default();
    let query =
        url::form_urlencoded::parse(query).map(|(name, value)| json!({ "name": name, "value": value }));
    let line = text(request.line);
    let version = line.split_whitespace().next_back().filter(|word| word.starts_with("HTTP/"));
    let mut saved = json!({
        "method": request.method,
        "url": format!("{origin}{}", path_and_query(request.target)),
        "httpVersion": version.unwrap_or_default(),
        "cookies": Value::from_iter(cookies.filter_map(cookie)),
        "headers": pairs(&headers),
        "queryString": Value::from_iter(query),
        "_target": text(request.target),
    });
    add_sizes(&mut saved, sent, request.after_head());
    let body = request.body();
    if !body.bytes.is_empty() {
        // The format gives only a response's content an encoding.
        saved["postData"] = content(&headers, body, sent, "_encoding");
    }
    saved
}

pub(super) fn response(response: &Response<'_>, got: &Message) -> Value {
    let headers: Vec<_> = response.headers().collect();
    let cookies = values(&headers, "set-cookie").filter_map(|line| line.split(|&byte| byte == b';').next());
    let (line, body) = (text(response.line), response.body());
    let mut words = line.split_whitespace();
    let size = body.bytes.len();
    let mut saved = json!({
        "status": response.status,
        "httpVersion": words.next(),
        "statusText": Vec::from_iter(words.skip(1)).join(" "),
        "cookies": Value::from_iter(cookies.filter_map(cookie)),
        "headers": pairs(&headers),
        "content": content(&headers, body, got, "encoding"),
        "redirectURL": first(&headers, "location"),
    });
    saved["content"]["size"] = size.into();
    add_sizes(&mut saved, got, response.after_head());
    saved
}

/// As browsers save it.
pub(super) fn no_response() -> Value {
    json!({
        "status": 0,
        "httpVersion": "",
        "statusText": "",
        "cookies": [],
        "headers": [],
        "content": { "size": 0, "mimeType": "" },
        "redirectURL": "",
        "headersSize": -1,
        "bodySize": -1,
    })
}

fn add_sizes(saved: &mut Value, message: &Message, after_head: &[u8]) {
    saved["headersSize"] = message.bytes.size.saturating_sub(after_head.len() as u64).into();
    saved["bodySize"] = message.cut.saturating_add(after_head.len() as u64).into();
}

fn content(headers: &Headers<'_>, body: Body, message: &Message, encoding_key: &str) -> Value {
    let mut content = json!({ "mimeType": first(headers, "content-type") });
    content["text"] = String::from_utf8(body.bytes)
        .unwrap_or_else(|binary| {
            content[encoding_key] = "base64".into();
            STANDARD.encode(binary.as_bytes())
        })
        .into();
    if message.cut > 0 || !body.complete {
        content["comment"] = "Incomplete: it was cut, or could not be decoded to its end.".into();
    }
    content
}

/// A target that names a host loses it, so that every URL leads to the port that the request went to.
fn path_and_query(target: &[u8]) -> String {
    let mut schemes = [&b"http://"[..], b"https://"].into_iter();
    let target = match schemes.find_map(|scheme| target.strip_prefix(scheme)) {
        Some(rest) => &rest[rest.iter().position(|byte| b"/?".contains(byte)).unwrap_or(rest.len())..],
        None => target,
    };
    let mut encoded = String::from(if target.starts_with(b"/") { "" } else { "/" });
    for (place, &byte) in target.iter().enumerate() {
        let is_escape = byte == b'%'
            && target.get(place + 1..place + 3).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit));
        if is_escape || byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:@/?".contains(&byte) {
            encoded.push(byte.into());
        } else {
            encoded += percent_encode_byte(byte);
        }
    }
    encoded
}

fn values<'a>(headers: &Headers<'a>, name: &str) -> impl Iterator<Item = &'a [u8]> {
    headers.iter().filter(move |(it, _)| it.eq_ignore_ascii_case(name.as_bytes())).map(|(_, value)| *value)
}

fn first(headers: &Headers<'_>, name: &str) -> String {
    text(values(headers, name).next().unwrap_or_default())
}

fn pairs(headers: &Headers<'_>) -> Value {
    headers.iter().map(|(name, value)| json!({ "name": text(name), "value": text(value) })).collect()
}

fn cookie(pair: &[u8]) -> Option<Value> {
    let pair = text(pair);
    pair.split_once('=').map(|(name, value)| json!({ "name": name.trim(), "value": value.trim() }))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_target_becomes_a_path_on_the_entry_port() {
        for (target, expected) in [
            (&b"/a/../b?c=%41&d=1+2"[..], "/a/../b?c=%41&d=1+2"),
            (b"/a b#[\xff]%zz%4", "/a%20b%23%5B%FF%5D%25zz%254"),
            (b"http://other/x?y", "/x?y"),
            (b"https://other?y", "/?y"),
            (b"@other:443", "/@other:443"),
            (b"*", "/*"),
        ] {
            assert_eq!(path_and_query(target), expected);
        }
    }
}
