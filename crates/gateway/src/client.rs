//! What a run's trials share: connections, the providers' limits and the spend cap.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tiltyard_spec::Model;
use url::{Host, Url};

use crate::pool::{Lease, Pools};
use crate::sharing::Sharing;
use crate::spend::{Reservation, Spend, SpendCap};

const CONNECT_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot set up connections to the provider: {0}")]
pub struct GatewayError(String);

/// One for each run. Clones share everything.
#[derive(Clone)]
pub struct Client(Arc<Run>);

struct Run {
    direct: Connections,
    proxied: Connections,
    pools: Pools,
    spend: Option<Spend>,
    sharing: Sharing,
}

struct Connections {
    proxied: bool,
    http: reqwest::Client,
    /// Built on first use: the system's roots are slow to load, and a machine may have none.
    https: OnceLock<Result<reqwest::Client, GatewayError>>,
}

impl Client {
    pub fn new(spend: Option<SpendCap>) -> Result<Self, GatewayError> {
        Self::shared(spend, Sharing::ALONE)
    }

    /// For one of several processes. `spent` is this one's own.
    pub fn shared(spend: Option<SpendCap>, sharing: Sharing) -> Result<Self, GatewayError> {
        choose_cryptography();
        let spend =
            spend.map(|whole| Spend::new(SpendCap { cap: whole.cap / f64::from(sharing.parts()), ..whole }));
        let (direct, proxied) = (Connections::new(false)?, Connections::new(true)?);
        Ok(Self(Arc::new(Run { direct, proxied, pools: Pools::default(), spend, sharing })))
    }

    /// The least busy member of the model's pool, for one try to keep.
    pub fn lease(&self, model: &Arc<Model>) -> Lease {
        self.0.pools.lease(model, &self.0.sharing)
    }

    pub fn is_cap_reached(&self) -> bool {
        self.0.spend.as_ref().is_some_and(Spend::is_reached)
    }

    pub(crate) fn has_cap(&self) -> bool {
        self.0.spend.is_some()
    }

    /// `None` once the cap is spent.
    pub(crate) async fn reserve(&self, model: &str, most: u64) -> Option<Reservation> {
        match self.0.sharing.arbiter() {
            Some(arbiter) => arbiter.reserve(model, most).await,
            None => self.0.spend.as_ref()?.reserve(model, most).await,
        }
    }

    pub(crate) fn http_for(&self, url: &Url) -> Result<&reqwest::Client, GatewayError> {
        let way = if is_loopback(url) { &self.0.direct } else { &self.0.proxied };
        if url.scheme() != "https" {
            return Ok(&way.http);
        }
        way.https
            .get_or_init(|| build(reqwest::Client::builder(), way.proxied))
            .as_ref()
            .map_err(Clone::clone)
    }
}

impl Connections {
    fn new(proxied: bool) -> Result<Self, GatewayError> {
        let http = build(reqwest::Client::builder().tls_certs_only([]), proxied)?;
        Ok(Self { proxied, http, https: OnceLock::new() })
    }
}

/// Before the first connection of any kind.
pub fn choose_cryptography() {
    // This fails only when the process has already chosen its cryptography.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with only a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn build(builder: reqwest::ClientBuilder, proxied: bool) -> Result<reqwest::Client, GatewayError> {
    let builder = if proxied { builder } else { builder.no_proxy() };
    builder
        .user_agent(concat!("tiltyard/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIME)
        .build()
        .map_err(|error| GatewayError(describe(error)))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// The chain of causes, without the URL, which may hold a secret.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_bypasses_the_proxy() {
        let direct = |host: &str| is_loopback(&format!("http://{host}/v1").parse().unwrap());
        assert!(["127.0.0.1:80", "127.9.9.9", "LOCALHOST", "[::1]", "0.0.0.0"].into_iter().all(direct));
        assert!(!["localhost.example", "192.0.2.1", "127.0.0.1.example"].into_iter().any(direct));
    }

    #[test]
    fn plain_http_loads_no_roots() {
        let client = Client::new(None).unwrap();
        client.http_for(&"http://localhost/v1".parse().unwrap()).unwrap();
        assert!(client.0.direct.https.get().is_none());
        let _ = client.http_for(&"https://localhost/v1".parse().unwrap());
        assert!(client.0.direct.https.get().is_some());
    }
}
