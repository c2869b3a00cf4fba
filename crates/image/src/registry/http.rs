//! Blocking requests, with the rules for redirects, proxies and plain HTTP.

use std::cell::OnceCell;
use std::error::Error;
use std::io::{self, Read};
use std::time::Duration;
use std::{iter, thread};

use bytes::Bytes;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use reqwest::{Client, Response};
use tokio::runtime::{Builder, Runtime};
use url::{Host, Url};

use crate::error::Cause;

const CONNECT_TIME: Duration = Duration::from_secs(30);
const LONGEST_SILENCE: Duration = Duration::from_secs(120);
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];
const MOST_REDIRECTS: usize = 10;
const ACCEPTED: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json, */*";

pub(super) struct Http {
    is_local: bool,
    /// For plain HTTP, for TLS on loopback, and for the rest. Each is built on first use, since the system's roots
    /// are slow to load and a machine may have none.
    clients: [OnceCell<Client>; 3],
    runtime: Runtime,
}

pub(super) struct Answer<'a> {
    runtime: &'a Runtime,
    response: Response,
    unread: Bytes,
}

impl Http {
    pub(super) fn new(registry: &Url) -> Result<Self, Cause> {
        // This fails only when the process has already chosen its cryptography.
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds with only a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = Builder::new_current_thread().enable_all().build().map_err(|error| failed(&error))?;
        Ok(Self { is_local: is_loopback(registry), clients: Default::default(), runtime })
    }

    /// Whether this is a registry on loopback that does not speak TLS.
    pub(super) fn is_plain(&self, registry: &Url) -> bool {
        self.is_local
            && self
                .send_once(registry, None, None)
                .is_err_and(|cause| !cause.to_string().contains("peer certificate"))
    }

    /// A GET, or a POST of a form. Neither the authorization nor the form goes to another origin.
    pub(super) fn send(
        &self,
        first: &Url,
        authorization: Option<&str>,
        form: Option<&str>,
    ) -> Result<Answer<'_>, Cause> {
        let mut url = first.clone();
        for _ in 0..=MOST_REDIRECTS {
            check(&url, self.is_local)?;
            let is_same = url.origin() == first.origin();
            let send = || self.send_once(&url, authorization.filter(|_| is_same), form.filter(|_| is_same));
            let mut sent = send();
            for pause in PAUSES {
                if sent.as_ref().is_ok_and(|answer| !matches!(answer.status(), 429 | 500..)) {
                    break;
                }
                thread::sleep(pause);
                sent = send();
            }
            let answer = sent?;
            match answer.header("location").filter(|_| answer.response.status().is_redirection()) {
                Some(location) => url = url.join(&location).map_err(|error| failed(&error))?,
                None => return Ok(answer),
            }
        }
        Err(Cause::Registry(format!("the registry redirects more than {MOST_REDIRECTS} times")))
    }

    fn send_once(
        &self,
        url: &Url,
        authorization: Option<&str>,
        form: Option<&str>,
    ) -> Result<Answer<'_>, Cause> {
        let _context = self.runtime.enter();
        let client = self.client(url).map_err(|error| failed(&error))?;
        let mut request = match form {
            Some(form) => client
                .post(url.clone())
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(form.to_owned()),
            None => client.get(url.clone()).header(ACCEPT, ACCEPTED),
        };
        if let Some(authorization) = authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        // A redirect's query often holds a signature, so only the origin is shown.
        let response = self.runtime.block_on(request.send()).map_err(|error| {
            Cause::Registry(format!(
                "{}: {}",
                url.origin().ascii_serialization(),
                failed(&error.without_url())
            ))
        })?;
        Ok(Answer { runtime: &self.runtime, response, unread: Bytes::new() })
    }

    fn client(&self, url: &Url) -> reqwest::Result<&Client> {
        let (cell, builder) = match (url.scheme(), is_loopback(url)) {
            ("http", _) => (&self.clients[0], Client::builder().no_proxy().tls_certs_only([])),
            (_, true) => (&self.clients[1], Client::builder().no_proxy()),
            (_, false) => (&self.clients[2], Client::builder()),
        };
        if let Some(client) = cell.get() {
            return Ok(client);
        }
        let client = builder
            .user_agent(concat!("tiltyard/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIME)
            .read_timeout(LONGEST_SILENCE)
            .build()?;
        Ok(cell.get_or_init(|| client))
    }
}

fn check(url: &Url, registry_is_local: bool) -> Result<(), Cause> {
    let problem = match (url.scheme(), is_loopback(url)) {
        (_, true) if !registry_is_local => "is on this machine",
        ("https", _) | ("http", true) => return Ok(()),
        _ => "is not HTTPS",
    };
    Err(Cause::Registry(format!(
        "the registry points to {}, which {problem}",
        url.origin().ascii_serialization()
    )))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

fn failed(error: &(dyn Error + 'static)) -> Cause {
    let causes: Vec<_> =
        iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
    Cause::Registry(causes.join(": "))
}

impl Answer<'_> {
    pub(super) fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    pub(super) fn header(&self, name: &str) -> Option<String> {
        Some(self.response.headers().get(name)?.to_str().ok()?.to_owned())
    }

    pub(super) fn is_from(&self, url: &Url) -> bool {
        self.response.url().origin() == url.origin()
    }
}

impl Read for Answer<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match self.runtime.block_on(self.response.chunk()) {
                Ok(Some(chunk)) => self.unread = chunk,
                Ok(None) => return Ok(0),
                Err(error) => return Err(io::Error::other(failed(&error.without_url()))),
            }
        }
        let taken = self.unread.split_to(buffer.len().min(self.unread.len()));
        buffer[..taken.len()].copy_from_slice(&taken);
        Ok(taken.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_and_loopback_are_only_for_a_registry_on_loopback() {
        for (url, from_local, from_elsewhere) in [
            ("https://store.test/a", true, true),
            ("http://store.test/a", false, false),
            ("http://localhost.test/a", false, false),
            ("http://127.0.0.1:5000/a", true, false),
            ("https://[::1]/a", true, false),
            ("file:///a", false, false),
        ] {
            let allowed = [true, false].map(|is_local| check(&url.parse().unwrap(), is_local).is_ok());
            assert_eq!(allowed, [from_local, from_elsewhere], "{url}");
        }
    }
}
