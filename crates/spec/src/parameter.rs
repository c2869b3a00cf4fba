//! The values that a request gives one parameter.

use serde_json::Value;
use url::form_urlencoded;

/// Reads the query or fragment, and the body as JSON, multipart or a form, whatever type it declares: servers
/// differ in whether they believe that.
pub fn parameter_values(name: &str, target: &[u8], body: &[u8]) -> Vec<String> {
    let in_form = |form| form_urlencoded::parse(form).filter(|(key, _)| is_named(key, name));
    let query = target.splitn(2, |byte| matches!(byte, b'?' | b'#')).nth(1).unwrap_or_default();
    let mut values: Vec<_> = in_form(query).map(|(_, value)| value.into_owned()).collect();
    if let Ok(json) = serde_json::from_slice(body) {
        in_json(name, &json, &mut values);
    } else if body.starts_with(b"--") {
        values.extend(in_parts(name, &String::from_utf8_lossy(body)));
    } else {
        values.extend(in_form(body).map(|(_, value)| value.into_owned()));
    }
    values
}

/// Many frameworks read `name[]` and `name[key]` into `name`.
fn is_named(key: &str, name: &str) -> bool {
    key.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
}

fn in_json(name: &str, json: &Value, values: &mut Vec<String>) {
    match json {
        Value::Array(items) => items.iter().for_each(|item| in_json(name, item, values)),
        Value::Object(object) => object.iter().for_each(|(key, value)| match value {
            _ if key != name => in_json(name, value, values),
            Value::String(text) => values.push(text.clone()),
            other => values.push(other.to_string()),
        }),
        _ => {}
    }
}

/// An upload's value begins with its file's name.
fn in_parts(name: &str, body: &str) -> Vec<String> {
    let boundary = format!("\r\n{}", body.lines().next().unwrap_or_default());
    let value = |part: &str| {
        let (head, content) = part.split_once("\r\n\r\n")?;
        let attribute = |key| {
            let mut pairs = head.split([';', '\r', '\n']).filter_map(|pair| pair.trim().split_once('='));
            pairs.find(|(found, _)| found.eq_ignore_ascii_case(key)).map(|(_, value)| value.trim_matches('"'))
        };
        is_named(attribute("name")?, name).then(|| {
            attribute("filename").map_or_else(|| content.to_owned(), |file| format!("{file}\n{content}"))
        })
    };
    body.split(&boundary).filter_map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_wherever_a_server_would_look_and_nowhere_else() {
        let parts = "--b\r\nContent-Disposition: form-data; name=\"r\"; filename=\"q\"\r\n\r\nno\r\n--b\r\n\
                     Content-Disposition: form-data; name=\"q\"; filename=\"f\"\r\n\r\nyes\r\n--b--\r\n";
        for (target, body, expected) in [
            ("/a?q=1+2&qq=3&%71=%26", "", &["1 2", "&"][..]),
            ("/a#q=1", "", &["1"]),
            ("/q=1?r=q%3D1", "r=q", &[]),
            ("/a?q=1", "q[]=2", &["1", "2"]),
            ("/a", r#"{"r": "&q=1", "s": [{"q": "x"}, {"q": 5}]}"#, &["x", "5"]),
            ("/a", parts, &["f\nyes"]),
        ] {
            assert_eq!(
                parameter_values("q", target.as_bytes(), body.as_bytes()),
                expected,
                "{target} {body}"
            );
        }
    }
}
