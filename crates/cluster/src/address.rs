//! Where a run lies in an S3-compatible store, and where that store is.

use std::env;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use url::Url;

use crate::ClusterError;

pub(crate) const KEY_VARIABLES: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
pub(crate) const TOKEN_VARIABLE: &str = "AWS_SESSION_TOKEN";
pub(crate) const ENDPOINT_VARIABLE: &str = "AWS_ENDPOINT_URL";
pub(crate) const REGION_VARIABLE: &str = "AWS_REGION";

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub(crate) bucket: String,
    pub(crate) prefix: String,
}

impl FromStr for Address {
    type Err = &'static str;

    /// The few characters keep it text in a manifest, where Kubernetes expands `$(NAME)`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_name = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let path = text
            .trim()
            .trim_end_matches('/')
            .split_once("://")
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("s3"));
        let parts =
            path.filter(|(_, path)| path.split('/').all(is_name)).and_then(|(_, path)| path.split_once('/'));
        let (bucket, prefix) =
            parts.ok_or("write s3://BUCKET/NAME, with letters, digits, `.`, `_`, `-` and `/` only")?;
        Ok(Self { bucket: bucket.to_owned(), prefix: prefix.to_owned() })
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.prefix)
    }
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// `None` for Amazon's own.
pub(crate) fn endpoint() -> Result<Option<Url>, ClusterError> {
    let named = ["AWS_ENDPOINT_URL_S3", ENDPOINT_VARIABLE, "AWS_ENDPOINT"].into_iter().find_map(variable);
    named.map(|text| text.parse().ok().filter(is_plain).ok_or(ClusterError::Endpoint)).transpose()
}

/// It goes into a manifest, so it may hold no secret.
pub(crate) fn is_plain(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
        && url.query().is_none()
}

pub(crate) fn region() -> Option<String> {
    variable(REGION_VARIABLE).or_else(|| variable("AWS_DEFAULT_REGION"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_a_bucket_and_a_place_in_it() {
        assert_eq!(" S3://runs/2027/a.1/ ".parse::<Address>().unwrap().to_string(), "s3://runs/2027/a.1");
        for text in
            ["s3://runs", "runs/a", "gs://runs/a", "s3://runs//a", "s3://runs/../a", "s3://runs/$(KEY)"]
        {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
