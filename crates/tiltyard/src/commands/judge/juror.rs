//! One model of the panel, asked through a gateway so that it has an agent's protocols, retries and rate limits.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};
use tiltyard_evidence::{Budget, Recorder, Setup};
use tiltyard_gateway::{Client, Consultant, Settings};
use tiltyard_results::{JudgeCall, Trial};
use tiltyard_spec::{Agent, Model, Provider, System};

/// After this many in a row, the model is asked no more.
const MOST_FAILURES: u32 = 5;

pub(super) struct Juror {
    model: Arc<Model>,
    client: Client,
    failures: AtomicU32,
}

/// A juror's calls about one trial. A script plays from its start in each.
pub(super) struct Hearing<'a> {
    juror: &'a Juror,
    consultant: Consultant,
    /// For the gateway's own log. What counts is kept in the annotations.
    _folder: tempfile::TempDir,
}

impl Juror {
    pub(super) fn new(model: &Arc<Model>, client: &Client) -> Self {
        Self { model: Arc::clone(model), client: client.clone(), failures: AtomicU32::new(0) }
    }

    pub(super) fn made(&self, call: &JudgeCall) -> bool {
        (&call.name, &call.model) == (&self.model.name, &self.model.model)
    }

    pub(super) async fn hear(&self, trial: &Trial) -> io::Result<Hearing<'_>> {
        let folder = tempfile::tempdir()?;
        let recorder = Recorder::create(folder.path(), Setup::default()).map_err(io::Error::other)?;
        let settings = Settings {
            system: Arc::new(System::bare(
                self.model.name.clone(),
                Arc::clone(&self.model),
                Agent::Command(Vec::new()),
            )),
            lease: self.client.lease(&self.model),
            task: trial.task.clone(),
            attempt: trial.attempt,
            solutions: Default::default(),
            token: format!("{:032x}", rand::random::<u128>()),
            budget: Budget { steps: u32::MAX, timeout_ms: u32::MAX.into(), ..Budget::default() },
            replay: None,
            before_call: Arc::new(|| Box::pin(async {})),
        };
        Ok(Hearing {
            juror: self,
            consultant: Consultant::start(&self.client, settings, recorder).await?,
            _folder: folder,
        })
    }
}

impl Hearing<'_> {
    pub(super) async fn ask(&self, instructions: &str, question: &str) -> JudgeCall {
        let model = &self.juror.model;
        let messages =
            json!([{"role": "system", "content": instructions}, {"role": "user", "content": question}]);
        let answered = self.call(&json!({"model": model.model, "messages": messages})).await;
        JudgeCall {
            name: model.name.clone(),
            model: model.model.clone(),
            scripted: matches!(model.provider, Provider::Scripted { .. }),
            failure: answered.as_ref().err().cloned(),
            response: answered.ok(),
        }
    }

    async fn call(&self, request: &Value) -> Result<Value, String> {
        let failures = &self.juror.failures;
        if failures.load(Ordering::Relaxed) >= MOST_FAILURES {
            return Err(format!("it was not asked, after {MOST_FAILURES} calls in a row had failed"));
        }
        let answered = self.consultant.ask(request).await;
        match &answered {
            Ok(_) => failures.store(0, Ordering::Relaxed),
            // One agent's findings must not keep the others' from being judged.
            Err(failure) if failure.is_about_request => {}
            Err(_) => drop(failures.fetch_add(1, Ordering::Relaxed)),
        }
        answered.map_err(|failure| failure.cause)
    }
}
