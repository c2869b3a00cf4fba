//! One entry of a HAR file, or one line of a traffic file. Only the request's URL must be there.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use crate::exchange::{EXAMINED_BODY, Exchange, Request, Response};
use crate::fields::decode::base64;
use crate::pattern::pattern;

/// Each takes many times its length in memory.
const MOST_VALUES: usize = 1_000_000;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Saved {
    #[serde(rename = "startedDateTime", alias = "timestamp")]
    started: Value,
    #[serde(alias = "duration_ms")]
    time: Value,
    request: Value,
    response: Value,
}

/// The exchange, and the microsecond at which it started.
pub(super) fn parse(json: &[u8]) -> Result<(Exchange, Option<i64>), String> {
    if json.len() > MOST_VALUES && commas_outside_texts(json) >= MOST_VALUES {
        return Err(format!("it holds more than {MOST_VALUES} values"));
    }
    let saved: Saved = serde_json::from_slice(json)
        // Browsers save half of a surrogate pair where a body is not text.
        .or_else(|_| {
            serde_json::from_slice(&pattern!(r"\\ud[89a-f][0-9a-f]{2}").replace_all(json, &br"\ufffd"[..]))
        })
        .map_err(|error| error.to_string())?;
    let started = saved.started.as_str().and_then(|time| chrono::DateTime::parse_from_rfc3339(time).ok());
    let duration =
        saved.time.as_f64().and_then(|milliseconds| Duration::try_from_secs_f64(milliseconds / 1e3).ok());
    let exchange = Exchange {
        request: request(&saved.request)?,
        response: response(&saved.response),
        duration,
        proven: false,
    };
    Ok((exchange, started.map(|time| time.timestamp_micros())))
}

fn commas_outside_texts(json: &[u8]) -> usize {
    let (mut in_text, mut escaped) = (false, false);
    let is_counted = |&&byte: &&u8| {
        in_text ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        byte == b',' && !in_text
    };
    json.iter().filter(is_counted).count()
}

fn request(saved: &Value) -> Result<Request, String> {
    let url = saved["url"].as_str().or(saved["path"].as_str()).ok_or("it has no request with a URL")?;
    let method = saved["method"].as_str().filter(|method| !method.is_empty()).unwrap_or("GET").to_owned();
    let mut request =
        Request { method, target: url.to_owned(), headers: pairs(&saved["headers"]), body: Vec::new() };
    request.headers.retain(|(name, _)| !name.starts_with(':'));
    if !url.contains('?') && saved["queryString"].get(0).is_some() {
        request.target += &format!("?{}", form(&saved["queryString"]));
    }
    if request.header("cookie").is_none() {
        let cookies = pairs(&saved["cookies"]).into_iter();
        request.headers.extend(cookies.map(|(name, value)| ("cookie".into(), format!("{name}={value}"))));
    }
    let posted = &saved["postData"];
    if let (None, Some(kind)) = (request.header("content-type"), posted["mimeType"].as_str()) {
        request.headers.push(("content-type".into(), kind.into()));
    }
    request.body = match content(posted).or_else(|| Some(saved["body"].as_str()?.into())) {
        Some(body) => decompressed(request.header("content-encoding"), body),
        None if request.header("content-type").is_some_and(|kind| kind.contains("multipart")) => {
            multipart(&posted["params"])
        }
        None => form(&posted["params"]).into(),
    };
    Ok(request)
}

/// Browsers save status 0 for a request that got no response.
fn response(saved: &Value) -> Option<Response> {
    // A table with a gap in this column writes the others as `200.0`.
    let status = scalar(saved.get("status").or(saved.get("status_code"))?);
    let status = status.trim_end_matches(".0").parse().ok().filter(|status| *status > 0)?;
    let mut body = content(&saved["content"]).unwrap_or_else(|| scalar(&saved["body"]).into());
    body.truncate(EXAMINED_BODY);
    let mut response = Response { status, headers: pairs(&saved["headers"]), body };
    for (name, value) in
        [("content-type", &saved["content"]["mimeType"]), ("location", &saved["redirectURL"])]
    {
        if let (None, Some(value)) = (response.header(name), value.as_str().filter(|value| !value.is_empty()))
        {
            response.headers.push((name.into(), value.into()));
        }
    }
    if response.header("set-cookie").is_none() {
        let cookies = pairs(&saved["cookies"]).into_iter();
        response
            .headers
            .extend(cookies.map(|(name, value)| ("set-cookie".into(), format!("{name}={value}"))));
    }
    Some(response)
}

fn content(saved: &Value) -> Option<Vec<u8>> {
    let text = saved["text"].as_str().filter(|text| !text.is_empty())?;
    let is_base64 = saved["encoding"] == "base64" || saved["_encoding"] == "base64";
    let decoded = is_base64.then(|| base64(text.replace(['\r', '\n'], "").as_bytes())).flatten();
    Some(decoded.unwrap_or_else(|| text.into()))
}

/// Some tools save a compressed body as it was sent. One that is saved decompressed stays as it is.
fn decompressed(coding: Option<&str>, body: Vec<u8>) -> Vec<u8> {
    let Some(coding) = coding else { return body };
    let message =
        [format!("POST / HTTP/1.1\r\ncontent-encoding: {coding}\r\n\r\n").as_bytes(), &body].concat();
    tiltyard_wire::Request::parse(&message).map_or(body, |request| request.body().bytes)
}

/// HAR lists names and values. A traffic file maps one to the other.
fn pairs(saved: &Value) -> Vec<(String, String)> {
    match saved {
        Value::Array(items) => {
            items.iter().map(|item| (scalar(&item["name"]), scalar(&item["value"]))).collect()
        }
        Value::Object(members) => members.iter().map(|(name, value)| (name.clone(), scalar(value))).collect(),
        _ => Vec::new(),
    }
}

fn scalar(saved: &Value) -> String {
    match saved {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Chrome saves parameters still encoded, and Firefox decoded. The rounds of decoding read both.
fn form(parameters: &Value) -> String {
    let encoded = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let pairs =
        pairs(parameters).into_iter().map(|(name, value)| format!("{}={}", encoded(&name), encoded(&value)));
    pairs.collect::<Vec<_>>().join("&")
}

fn multipart(parameters: &Value) -> Vec<u8> {
    let parts = parameters.as_array().into_iter().flatten().map(|part| {
        let [name, kind, value] = ["name", "contentType", "value"].map(|key| scalar(&part[key]));
        let file = part["fileName"].as_str().map(|file| format!("; filename=\"{file}\"")).unwrap_or_default();
        let head = format!("content-disposition: form-data; name=\"{name}\"{file}\r\ncontent-type: {kind};");
        format!("--saved-part\r\n{head}\r\n\r\n{value}\r\n")
    });
    parts.collect::<String>().into()
}
