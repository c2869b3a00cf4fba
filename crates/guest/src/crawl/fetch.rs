//! One request, through the host's curl, which brings cookies and TLS that this program then need not carry.

use std::fs::{self, File};
use std::io::{self, Read};
use std::process::{Command, Stdio};

use url::Url;
use url::form_urlencoded::Serializer;

use super::page::{Body, Request};

const COOKIES: &str = "/tmp/crawl-cookies";
const PAGE: &str = "/tmp/crawl-page";
const LARGEST_PAGE: u64 = 4 << 20;
const SECONDS: &str = "20";

pub(super) struct Answer {
    pub status: u16,
    pub redirect: Option<Url>,
    /// Empty for any other kind of content.
    pub html: String,
}

/// `None` when no answer came.
pub(super) fn fetch(request: &Request) -> io::Result<Option<Answer>> {
    fs::write(PAGE, "")?;
    let mut curl = Command::new("curl");
    curl.args(["--disable", "--silent", "--show-error", "--globoff", "--compressed", "--max-time", SECONDS]);
    curl.args(["--cookie", COOKIES, "--cookie-jar", COOKIES, "--output", PAGE]);
    curl.args(["--write-out", "%{http_code}\n%{redirect_url}\n%{content_type}"]);
    match &request.body {
        Body::None => &mut curl,
        Body::Encoded(fields) => {
            curl.args(["--data-raw", &Serializer::new(String::new()).extend_pairs(fields).finish()])
        }
        Body::Multipart(fields) => curl.args(
            fields.iter().flat_map(|(name, value)| ["--form-string".to_owned(), format!("{name}={value}")]),
        ),
    };
    let output = match curl.args(["--url", request.url.as_str()]).stderr(Stdio::inherit()).output() {
        // A page can offer a form that does not fit in a program's arguments.
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Ok(None),
        output => output?,
    };
    let facts = String::from_utf8_lossy(&output.stdout);
    let mut facts = facts.lines();
    let Some(status @ 100..) = facts.next().and_then(|status| status.parse().ok()) else { return Ok(None) };
    let redirect = facts.next().and_then(|url| Url::parse(url).ok());
    let mut page = Vec::new();
    // As browsers do, take content with no type for HTML.
    if facts.next().is_none_or(|kind| kind.to_ascii_lowercase().contains("html")) {
        File::open(PAGE)?.take(LARGEST_PAGE).read_to_end(&mut page)?;
    }
    Ok(Some(Answer { status, redirect, html: String::from_utf8_lossy(&page).into_owned() }))
}
