//! Fetches the parts of an image from a registry.

mod challenge;
mod credentials;
mod http;

use std::cell::RefCell;
use std::io::Read;

use serde_json::Value;
use url::{Url, form_urlencoded};

use self::challenge::Challenge;
use self::credentials::Credentials;
use self::http::{Answer, Http};
use crate::digest::Digest;
use crate::error::Cause;
use crate::manifest::{Manifest, Source, read_document};
use crate::reference::{DEFAULT_REGISTRY, Remote, Version};

pub(crate) struct Registry<'a> {
    remote: &'a Remote,
    http: Http,
    base: Url,
    authorization: RefCell<Option<String>>,
}

impl<'a> Registry<'a> {
    pub(crate) fn new(remote: &'a Remote) -> Result<Self, Cause> {
        let host =
            if remote.registry == DEFAULT_REGISTRY { "registry-1.docker.io" } else { &remote.registry };
        let url = |scheme| {
            Url::parse(&format!("{scheme}://{host}/v2/")).map_err(|error| Cause::invalid(error.to_string()))
        };
        let http = Http::new(&url("https")?)?;
        let base = url(if http.is_plain(&url("https")?) { "http" } else { "https" })?;
        Ok(Self { remote, http, base, authorization: RefCell::default() })
    }

    pub(crate) fn find(&self) -> Result<Manifest, Cause> {
        let (digest, bytes) = match &self.remote.version {
            Version::Exact(digest) => (digest.clone(), self.manifest(digest)?),
            Version::Tag(tag) => {
                let answer = self.get(&format!("manifests/{tag}"))?;
                let claimed = answer.header("docker-content-digest").and_then(|text| text.try_into().ok());
                let bytes = read_document(answer, "a manifest")?;
                (claimed.unwrap_or_else(|| Digest::of(&bytes)), bytes)
            }
        };
        Manifest::find(self, digest, bytes)
    }

    fn get(&self, name: &str) -> Result<Answer<'_>, Cause> {
        let mut url = self.base.clone();
        url.set_path(&format!("/v2/{}/{name}", self.remote.repository));
        let send = || self.http.send(&url, self.authorization.borrow().as_deref(), None);
        let mut answer = send()?;
        // A token may run out between two layers. Only the registry itself may say where to get one.
        if answer.status() == 401
            && answer.is_from(&url)
            && let Some(challenge) = answer.header("www-authenticate").as_deref().and_then(Challenge::parse)
        {
            self.authorization.replace(self.authorize(challenge)?);
            answer = send()?;
        }
        self.accepted(answer, name)
    }

    fn accepted<'b>(&self, answer: Answer<'b>, what: &str) -> Result<Answer<'b>, Cause> {
        let (status, registry) = (answer.status(), &self.remote.registry);
        match status {
            200 => Ok(answer),
            401 | 403 => Err(Cause::invalid(format!(
                "{registry} refused {what} (HTTP {status}); check the name, or log in with `docker login`"
            ))),
            404 => Err(Cause::invalid(format!("{registry} does not have {what} (HTTP 404)"))),
            _ => Err(Cause::Registry(format!("{registry} answered HTTP {status} for {what}"))),
        }
    }

    fn authorize(&self, challenge: Challenge) -> Result<Option<String>, Cause> {
        let credentials = Credentials::of_user(&self.remote.registry)?;
        let Challenge::Bearer { mut realm, service } = challenge else { return Ok(credentials.basic()) };
        let scope = format!("repository:{}:pull", self.remote.repository);
        let mut asked: Vec<_> = service.iter().map(|service| ("service", service.as_str())).collect();
        asked.push(("scope", &scope));
        let answer = if let Credentials::RefreshToken(token) = &credentials {
            asked.extend([
                ("grant_type", "refresh_token"),
                ("client_id", "tiltyard"),
                ("refresh_token", token),
            ]);
            let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(asked).finish();
            self.http.send(&realm, None, Some(&form))?
        } else {
            realm.query_pairs_mut().extend_pairs(asked);
            self.http.send(&realm, credentials.basic().as_deref(), None)?
        };
        let granted = read_document(self.accepted(answer, "a token")?, "a token")?;
        let granted: Value = serde_json::from_slice(&granted).unwrap_or_default();
        let token =
            ["token", "access_token"].iter().find_map(|key| granted[key].as_str().filter(|t| !t.is_empty()));
        let token =
            token.ok_or_else(|| Cause::Registry("the registry's token service gave no token".into()))?;
        Ok(Some(format!("Bearer {token}")))
    }
}

impl Source for Registry<'_> {
    fn blob(&self, name: &str) -> Result<Box<dyn Read + '_>, Cause> {
        Ok(Box::new(self.get(name)?))
    }

    fn name(&self, digest: &Digest) -> String {
        format!("blobs/{digest}")
    }

    fn manifest(&self, digest: &Digest) -> Result<Vec<u8>, Cause> {
        read_document(self.get(&format!("manifests/{digest}"))?, "a manifest")
    }
}
