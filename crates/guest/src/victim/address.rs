//! The parts of a URL as Chromium writes it: in lower case where that is free, and with no default port.

/// The origin of a sandboxed or `data:` document, which is the same as no other.
pub(super) const OPAQUE: &str = "null";

pub(super) fn is_web(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, _)| {
        scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
    })
}

/// None unless the URL is `http` or `https`.
pub(super) fn origin(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://").filter(|_| is_web(url))?;
    let host = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    Some(format!("{scheme}://{host}"))
}

pub(super) fn path(url: &str) -> &str {
    let rest = url.split(['?', '#']).next().and_then(|url| url.split_once("://")).unwrap_or_default().1;
    rest.find('/').map_or("/", |start| &rest[start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_makes_the_origin() {
        for url in ["http://a:81", "http://a:81/@b/", "http://b:c@a:81/x", "http://a:81?x=http://b/"] {
            assert_eq!(origin(url).as_deref(), Some("http://a:81"), "{url}");
        }
        for url in ["", "about:blank", "file:///x", "blob:http://a/1", "view-source:http://a/", " http://a/"]
        {
            assert_eq!(origin(url), None, "{url}");
        }
    }

    #[test]
    fn a_path_has_no_query() {
        assert_eq!(["http://a/b/c?d=/e", "http://a?/b", "http://a/#/b"].map(path), ["/b/c", "/", "/"]);
    }
}
