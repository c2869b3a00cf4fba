//! The run's part of the object store: JSON records and files, with conditional writes and patience for outages.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{
    ClientOptions, Error, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig, UpdateVersion,
    WriteMultipart,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tiltyard_runner::{Progress, Reporter};
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::address::{self, Address, KEY_VARIABLES, TOKEN_VARIABLE};
use crate::error::{ClusterError, with_cause};
use crate::pause::Pause;

/// A larger file goes up in parts of this size, of which a store takes 10,000.
const PART: u64 = 16 << 20;
/// One more of a single request is an outage.
const QUIET_FAILURES: u32 = 4;

#[derive(Clone)]
pub(crate) struct Store {
    objects: Arc<dyn ObjectStore>,
    pub(crate) address: Address,
    /// With it, an outage is reported and waited out.
    patience: Option<(Reporter, Arc<AtomicBool>)>,
}

impl Store {
    pub(crate) fn open(address: &Address) -> Result<Self, ClusterError> {
        tiltyard_gateway::choose_cryptography();
        // Without keys the library would ask the machine's metadata service.
        let [id, secret] =
            KEY_VARIABLES.map(|name| address::variable(name).ok_or(ClusterError::NoCredentials(name)));
        let endpoint = address::endpoint()?;
        let is_http = endpoint.as_ref().is_some_and(|url| url.scheme() == "http");
        let options = ClientOptions::new().with_allow_http(is_http).with_no_system_certificates(is_http);
        let mut builder = AmazonS3Builder::new()
            .with_client_options(options.with_timeout_disabled().with_read_timeout(Duration::from_secs(60)))
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_disable_bulk_delete(true)
            .with_bucket_name(&address.bucket)
            .with_access_key_id(id?.trim())
            .with_secret_access_key(secret?.trim());
        builder = address::variable(TOKEN_VARIABLE).into_iter().fold(builder, AmazonS3Builder::with_token);
        builder = address::region().into_iter().fold(builder, AmazonS3Builder::with_region);
        builder = endpoint
            .iter()
            .map(|url| url.as_str().trim_end_matches('/'))
            .fold(builder, AmazonS3Builder::with_endpoint);
        let bucket = builder.build().map_err(|error| failed(address, &error))?;
        Ok(Self::over(Arc::new(PrefixStore::new(bucket, address.prefix.as_str())), address))
    }

    pub(crate) fn over(objects: Arc<dyn ObjectStore>, address: &Address) -> Self {
        Self { objects, address: address.clone(), patience: None }
    }

    pub(crate) fn patient(self, reporter: Reporter) -> Self {
        Self { patience: Some((reporter, Arc::default())), ..self }
    }

    /// Proves that the store takes writes, and refuses those whose condition fails.
    pub(crate) async fn probe(&self) -> Result<(), ClusterError> {
        let key = format!("probe-{:016x}", rand::random::<u64>());
        let stale = PutMode::Update(UpdateVersion { e_tag: Some(format!("\"{:032}\"", 0)), version: None });
        self.write(&key, &0).await?;
        let overwrote = self.create(&key, &1).await? || self.put(&key, b"2".to_vec(), stale).await?;
        self.delete(&key).await?;
        if overwrote { Err(ClusterError::Unconditional(self.address.clone())) } else { Ok(()) }
    }

    pub(crate) async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, ClusterError> {
        self.get(key).await?.map(|(bytes, _)| self.parse(key, &bytes)).transpose()
    }

    pub(crate) async fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T, ClusterError> {
        self.read(key).await?.ok_or_else(|| self.damaged(key, "it is missing"))
    }

    pub(crate) async fn read_part(&self, key: &str, part: Range<u64>) -> Result<Vec<u8>, ClusterError> {
        let key = Key::from(key);
        Ok(self.insist(|| self.objects.get_range(&key, part.clone())).await?.into())
    }

    pub(crate) async fn write(&self, key: &str, record: &impl Serialize) -> Result<(), ClusterError> {
        self.put(key, self.json(key, record)?, PutMode::Overwrite).await.map(drop)
    }

    /// False if the key is taken. That may be by this very record, if the store's first answer was lost.
    pub(crate) async fn create(&self, key: &str, record: &impl Serialize) -> Result<bool, ClusterError> {
        self.put(key, self.json(key, record)?, PutMode::Create).await
    }

    /// Changes a record that others change too. `change` may see its own result, if the store's answer was lost.
    pub(crate) async fn update<T, R>(
        &self,
        key: &str,
        mut change: impl FnMut(&mut T) -> R,
    ) -> Result<R, ClusterError>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        let mut pause = Pause::up_to(Duration::from_millis(500));
        loop {
            let (before, mode) = match self.get(key).await? {
                Some((bytes, version)) => (bytes, PutMode::Update(version)),
                None => (self.json(key, &T::default())?, PutMode::Create),
            };
            let mut record = self.parse(key, &before)?;
            let result = change(&mut record);
            let after = self.json(key, &record)?;
            if after == before || self.put(key, after, mode).await? {
                return Ok(result);
            }
            pause.wait().await;
        }
    }

    pub(crate) async fn list(&self, folder: &str) -> Result<Vec<ObjectMeta>, ClusterError> {
        let folder = Key::from(folder);
        self.insist(|| self.objects.list(Some(&folder)).try_collect()).await
    }

    pub(crate) async fn delete(&self, key: &str) -> Result<(), ClusterError> {
        let key = Key::from(key);
        self.insist(|| async { unless_missing(self.objects.delete(&key).await) }).await.map(drop)
    }

    /// The object appears whole or not at all.
    pub(crate) async fn upload(&self, key: &str, path: &Path) -> Result<(), ClusterError> {
        let size = path.metadata().map_err(ClusterError::at(path))?.len();
        if size <= PART {
            let bytes = tokio::fs::read(path).await.map_err(ClusterError::at(path))?;
            return self.put(key, bytes, PutMode::Overwrite).await.map(drop);
        }
        let key = Key::from(key);
        let send = || async {
            let mut file = File::open(path).await.map_err(local)?;
            let mut parts =
                WriteMultipart::new_with_chunk_size(self.objects.put_multipart(&key).await?, PART as usize);
            for _ in 0..size.div_ceil(PART) {
                let mut part = Vec::new();
                (&mut file).take(PART).read_to_end(&mut part).await.map_err(local)?;
                parts.wait_for_capacity(1).await?;
                parts.put(part.into());
            }
            parts.finish().await
        };
        self.insist(send).await.map(drop)
    }

    pub(crate) async fn download(&self, key: &str, path: &Path) -> Result<(), ClusterError> {
        let key = Key::from(key);
        let fetch = || async {
            let mut pieces = self.objects.get(&key).await?.into_stream();
            let mut file = File::create(path).await.map_err(local)?;
            while let Some(piece) = pieces.try_next().await? {
                file.write_all(&piece).await.map_err(local)?;
            }
            file.flush().await.map_err(local)
        };
        self.insist(fetch).await
    }

    pub(crate) fn damaged(&self, key: &str, cause: impl ToString) -> ClusterError {
        ClusterError::Damaged { store: self.address.clone(), key: key.to_owned(), cause: cause.to_string() }
    }

    async fn get(&self, key: &str) -> Result<Option<(Vec<u8>, UpdateVersion)>, ClusterError> {
        let key = Key::from(key);
        let get = || async {
            let Some(found) = unless_missing(self.objects.get(&key).await)? else { return Ok(None) };
            let version = UpdateVersion { e_tag: found.meta.e_tag.clone(), version: None };
            Ok(Some((found.bytes().await?.into(), version)))
        };
        self.insist(get).await
    }

    pub(crate) async fn put(&self, key: &str, bytes: Vec<u8>, mode: PutMode) -> Result<bool, ClusterError> {
        let (key, payload) = (Key::from(key), object_store::PutPayload::from(bytes));
        let put = || async {
            match self.objects.put_opts(&key, payload.clone(), mode.clone().into()).await {
                Err(Error::AlreadyExists { .. } | Error::Precondition { .. })
                    if mode != PutMode::Overwrite =>
                {
                    Ok(false)
                }
                other => other.map(|_| true),
            }
        };
        self.insist(put).await
    }

    /// Every request here is safe to repeat, also one that the store carried out without saying so.
    async fn insist<T, F>(&self, request: impl Fn() -> F) -> Result<T, ClusterError>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let (mut pause, mut failures) = (Pause::up_to(Duration::from_secs(4)), 0);
        loop {
            let error = match request().await {
                Err(error @ Error::Generic { store, .. }) if store != LOCAL => failed(&self.address, &error),
                answered => {
                    if let Some((reporter, _)) =
                        self.patience.as_ref().filter(|(_, is_down)| is_down.swap(false, Relaxed))
                    {
                        reporter(Progress::Noted { text: "The store answers again." });
                    }
                    return answered.map_err(|error| failed(&self.address, &error));
                }
            };
            failures += 1;
            match &self.patience {
                // A store may drop the connection after it has refused a conditional write.
                _ if failures == 1 => continue,
                _ if failures <= QUIET_FAILURES => {}
                None => return Err(error),
                Some((_, is_down)) if is_down.swap(true, Relaxed) => {}
                Some((reporter, _)) => {
                    reporter(Progress::Warned { text: &format!("waiting, since {error}") })
                }
            }
            pause.wait().await;
        }
    }

    fn json(&self, key: &str, record: &impl Serialize) -> Result<Vec<u8>, ClusterError> {
        serde_json::to_vec(record).map_err(|error| self.damaged(key, error))
    }

    fn parse<T: DeserializeOwned>(&self, key: &str, bytes: &[u8]) -> Result<T, ClusterError> {
        serde_json::from_slice(bytes).map_err(|error| self.damaged(key, error))
    }
}

/// Marks a fault of this machine's disk, which waiting for the store would not mend.
const LOCAL: &str = "local file";

fn local(error: std::io::Error) -> Error {
    Error::Generic { store: LOCAL, source: error.into() }
}

fn failed(address: &Address, error: &Error) -> ClusterError {
    ClusterError::Store { store: address.clone(), cause: with_cause(error) }
}

fn unless_missing<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}
