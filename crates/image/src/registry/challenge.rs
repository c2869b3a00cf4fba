//! How a registry asks for credentials: its `WWW-Authenticate` header.

use url::Url;

#[derive(Debug, PartialEq)]
pub(super) enum Challenge {
    Basic,
    Bearer { realm: Url, service: Option<String> },
}

impl Challenge {
    pub(super) fn parse(header: &str) -> Option<Self> {
        let (scheme, parameters) = header.split_once(' ').unwrap_or((header, ""));
        if scheme.eq_ignore_ascii_case("basic") {
            return Some(Self::Basic);
        }
        let value = |name: &str| {
            let mut is_quoted = false;
            let pairs = parameters.split(move |character| {
                is_quoted ^= character == '"';
                character == ',' && !is_quoted
            });
            let mut pairs = pairs.filter_map(|pair| pair.split_once('='));
            let (_, value) = pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
            Some(value.trim().trim_matches('"').to_owned())
        };
        let realm = value("realm")?.parse().ok()?;
        scheme.eq_ignore_ascii_case("bearer").then(|| Self::Bearer { realm, service: value("service") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_within_quotes_do_not_split() {
        let header = r#"bearer scope="a:pull,service=no", Realm="https://auth.test/t?a=1,2",service=hub"#;
        let realm = "https://auth.test/t?a=1,2".parse().unwrap();
        assert_eq!(Challenge::parse(header), Some(Challenge::Bearer { realm, service: Some("hub".into()) }));
        assert_eq!(Challenge::parse(r#"Basic realm="x""#), Some(Challenge::Basic));
        assert_eq!(Challenge::parse("Negotiate"), None);
    }
}
