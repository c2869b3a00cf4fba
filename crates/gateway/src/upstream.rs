//! Where a call goes: to a provider, a script or a recording. Each gives an HTTP response.

use std::sync::Arc;
use std::time::Duration;

use hyper::HeaderMap;
use hyper::header::{ACCEPT_ENCODING, CONTENT_TYPE, HeaderName, HeaderValue};
use tiltyard_evidence::Tokens;
use tiltyard_protocol::{Part, Protocol, Reply, Target, write_answer};
use tiltyard_spec::{Provider, Remote};

use crate::client::describe;
use crate::failure::{Failure, Fault};
use crate::metering::{size_of, tokens_in};
use crate::passed_headers::BETA;
use crate::pool::Member;
use crate::recording::Playback;
use crate::request::Request;
use crate::script::Script;
use crate::{Client, Settings, agent};

pub(crate) enum Upstream {
    Provider(Endpoint),
    Script(Script),
    Recording(Playback),
}

pub(crate) struct Endpoint {
    client: Client,
    remote: Remote,
    /// `None` if the lease is not of this model.
    member: Option<Arc<Member>>,
}

impl Upstream {
    /// Takes the recording out of `settings`.
    pub(crate) fn new(client: &Client, settings: &mut Settings) -> Self {
        match (settings.replay.take(), &settings.system.model.provider) {
            (Some(recording), _) => Self::Recording(Playback::new(recording)),
            (None, Provider::Scripted { script, speaks }) => {
                let replies = script.replies_for(&settings.task, settings.attempt);
                Self::Script(Script::new(replies, &settings.solutions, *speaks))
            }
            (None, Provider::Remote(remote)) => Self::Provider(Endpoint {
                client: client.clone(),
                remote: remote.clone(),
                member: settings.lease.0.clone(),
            }),
        }
    }

    pub(crate) fn protocol(&self, agents: Protocol) -> Protocol {
        match self {
            Self::Provider(endpoint) => endpoint.remote.protocol,
            Self::Script(script) => script.speaks.unwrap_or(agents),
            Self::Recording(playback) => playback.protocol,
        }
    }

    pub(crate) fn retries(&self) -> u32 {
        if let Self::Provider(endpoint) = self { endpoint.remote.retries } else { 0 }
    }

    pub(crate) fn stall(&self) -> Duration {
        if let Self::Provider(endpoint) = self { endpoint.remote.stall } else { Duration::MAX }
    }

    pub(crate) fn member(&self) -> Option<&Member> {
        if let Self::Provider(endpoint) = self { endpoint.member.as_deref() } else { None }
    }

    /// `side` is how the budget counts the call, which is also how a recording has sorted its replies.
    pub(crate) async fn send(
        &self,
        request: &Request,
        model: &str,
        call: u64,
        side: bool,
    ) -> Result<reqwest::Response, Failure> {
        let mut reply = match self {
            Self::Provider(endpoint) => return endpoint.send(request, model).await,
            Self::Script(script) => script.reply(request),
            Self::Recording(playback) => playback.reply(side),
        };
        if reply.id.is_empty() {
            reply.id = format!("reply_{call}");
        }
        if reply.model.is_empty() {
            model.clone_into(&mut reply.model);
        }
        reply.usage = reply.usage.or_else(|| Some(usage_by_size(request, &reply)));
        let body =
            write_answer(request.provider_protocol, reply, &request.outgoing_options, request.is_streamed);
        Ok(hyper::Response::new(body).into())
    }
}

fn usage_by_size(request: &Request, reply: &Reply) -> Tokens {
    let reasoning = reply.parts.iter().take_while(|part| matches!(part, Part::Reasoning(_))).count();
    Tokens {
        input: tokens_in(request.outgoing().len()),
        output: tokens_in(size_of(&reply.parts)),
        reasoning: tokens_in(size_of(&reply.parts[..reasoning])),
        ..Tokens::default()
    }
}

impl Endpoint {
    async fn send(&self, request: &Request, model: &str) -> Result<reqwest::Response, Failure> {
        let lasting = |cause: String| Failure::new(Fault::Lasting, cause);
        let member = self.member.as_ref().ok_or_else(|| lasting("the model has no endpoint".into()))?;
        let key = member.access.key.as_ref().map(|key| key.reveal().trim());
        let Target { mut url, headers } =
            self.remote.protocol.codec().target(&member.access.base_url, model, request.is_streamed, key);
        if request.passed.beta {
            url.query_pairs_mut().append_pair("beta", "true");
        }
        let http = self.client.http_for(&url).map_err(|error| lasting(error.to_string()))?;
        let post = http.post(url).headers(self.headers(&headers, request)?).body(request.outgoing().clone());
        post.send().await.map_err(|error| {
            let fault = if error.is_builder() { Fault::Lasting } else { Fault::Passing };
            Failure::new(fault, format!("no response from the provider: {}", describe(error)))
        })
    }

    /// The settings win over the agent, and the agent over the protocol's defaults. Betas add up.
    fn headers(&self, protocols: &[(&str, String)], request: &Request) -> Result<HeaderMap, Failure> {
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, agent::JSON)]);
        for (name, value) in protocols {
            set(&mut headers, name, value)?;
        }
        headers.extend(request.passed.headers.clone());
        let open = self.remote.headers.iter().map(|(name, value)| (name, value.as_str()));
        let secret = self.remote.secret_headers.iter().map(|(name, value)| (name, value.reveal().trim()));
        for (name, value) in open.chain(secret) {
            let betas = headers.get(BETA).filter(|_| name.eq_ignore_ascii_case(BETA));
            let betas = betas.and_then(|betas| betas.to_str().ok());
            let value = betas.map_or_else(|| value.to_owned(), |betas| format!("{betas},{value}"));
            set(&mut headers, name, &value)?;
        }
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Ok(headers)
    }
}

fn set(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Failure> {
    let (Ok(known), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
        return Err(Failure::new(
            Fault::Lasting,
            format!("the header {name} holds a character that HTTP forbids"),
        ));
    };
    headers.insert(known, value);
    Ok(())
}
