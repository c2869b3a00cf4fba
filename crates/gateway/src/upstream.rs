//! Where a call goes: to a provider or to a script. Both give an HTTP response.

use hyper::header::{ACCEPT_ENCODING, CONTENT_TYPE};
use tiltyard_spec::{ApiKey, Provider};
use url::Url;

use crate::chat::{self, Scripted};
use crate::client::describe;
use crate::failure::{Failure, Fault};
use crate::{Client, Settings, agent};

pub(crate) enum Upstream {
    Provider { client: Client, url: Url, key: Option<ApiKey>, retries: u32 },
    Scripted(Scripted),
}

impl Upstream {
    pub(crate) fn new(client: &Client, settings: &Settings) -> Self {
        match &settings.model.provider {
            Provider::OpenAiChat { base_url, key, retries } => Self::Provider {
                client: client.clone(),
                url: chat::endpoint(base_url),
                key: key.clone(),
                retries: *retries,
            },
            Provider::Scripted(script) => {
                let replies = script.replies_for(&settings.task, settings.attempt);
                Self::Scripted(Scripted::new(settings.model.model.clone(), replies))
            }
        }
    }

    pub(crate) fn key(&self) -> Option<&str> {
        match self {
            Self::Provider { key, .. } => key.as_ref().map(|key| key.reveal().trim()),
            Self::Scripted(_) => None,
        }
    }

    pub(crate) fn retries(&self) -> u32 {
        match self {
            Self::Provider { retries, .. } => *retries,
            Self::Scripted(_) => 0,
        }
    }

    /// Only the body comes from the agent.
    pub(crate) async fn send(&self, request: &chat::Request) -> Result<reqwest::Response, Failure> {
        let (client, url) = match self {
            Self::Provider { client, url, .. } => (client, url),
            Self::Scripted(script) => return Ok(hyper::Response::new(script.answer(request)).into()),
        };
        let pool = client.pool_for(url).map_err(|error| Failure::new(Fault::Lasting, error.to_string()))?;
        let mut post = pool
            .post(url.clone())
            .header(CONTENT_TYPE, agent::JSON)
            .header(ACCEPT_ENCODING, "identity")
            .body(request.outgoing().clone());
        if let Some(key) = self.key() {
            post = post.bearer_auth(key);
        }
        post.send().await.map_err(|error| {
            let fault = if error.is_builder() { Fault::Lasting } else { Fault::Passing };
            Failure::new(fault, format!("no response from the provider: {}", describe(error)))
        })
    }
}
