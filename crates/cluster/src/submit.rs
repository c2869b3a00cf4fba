//! Turns the trials that are due into a submission and its Job.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use object_store::PutMode;
use serde_json::Value;
use tiltyard_runner::{Commission, Progress, Remaining, RunError, Summary, select};
use tiltyard_spec::{Experiment, Portable};
use tokio::task::block_in_place;

use crate::manifest::Manifest;
use crate::mirror::Mirror;
use crate::needs::Needs;
use crate::records::Submission;
use crate::{Address, ClusterError, Ending, PodSettings, Session, archive, limits, obstacles};

pub(crate) const EXPERIMENT_FILE: &str = "experiment.toml";
/// Finished pods stay as long as their Job does. So past this many trials, each pod takes several in a row.
const MOST_INDEXES: usize = 5000;

/// What `run --on kubernetes` asks for.
pub struct Order<'a> {
    /// Loaded from `file`, to be sent.
    pub experiment: &'a Experiment,
    pub file: &'a Path,
    pub only: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub pods: &'a PodSettings,
}

impl Order<'_> {
    /// Refuses what no pod could run, before anything is written.
    pub fn check(&self) -> Result<Portable, ClusterError> {
        let found = obstacles(self.experiment, self.pods.endpoint.as_ref());
        if found.is_empty() {
            Ok(Portable::of(self.experiment, self.file)?)
        } else {
            Err(ClusterError::Unfit(found))
        }
    }
}

fn trials_per_index(trials: usize) -> usize {
    trials.div_ceil(MOST_INDEXES).max(1)
}

/// The Job of a new run, with placeholders for what only a submission settles. It asks no cluster and no store.
pub fn preview(order: &Order, store: Option<&Address>) -> Result<Value, RunError> {
    let trials = order.experiment.plan_drawing(order.experiment.seed.unwrap_or_default(), |_| false)?;
    let selected = select(&trials, order.only, None)?;
    let manifest = Manifest {
        name: "tiltyard-preview",
        namespace: order.namespace,
        store: &store.map_or("s3://BUCKET/NAME".to_owned(), Address::to_string),
        submission: 1,
        indexes: selected.len().div_ceil(trials_per_index(selected.len())),
        max_tries: order.experiment.max_tries,
        needs: &Needs::of(order.experiment, selected),
        pods: order.pods,
    };
    Ok(manifest.job())
}

impl Session {
    /// Submits what is due, unless a Job of this run is still at work. Then follows the Job, unless `detach`.
    pub async fn run(
        mut self,
        order: &Order<'_>,
        inputs: &Portable,
        out: &Path,
        detach: bool,
    ) -> Result<Ending, ClusterError> {
        self.store.probe().await?;
        let mut mirror = self.mirror(out).await?;
        let (reporter, stop) = (Arc::clone(&self.watcher.reporter), self.watcher.stop.clone());
        order
            .experiment
            .after_trial
            .iter()
            .for_each(|hook| mirror.gathering.start_hook(hook.clone(), Arc::clone(&reporter)));
        let ending = stop.run_until_cancelled(async {
            if let Some(job) = self.job_at_work(&mut mirror).await? {
                let text = format!("The Job {job} is still at work, so nothing is submitted. Cancel it first to change anything.");
                reporter(Progress::Noted { text: &text });
            } else if let Some(summary) = self.submit(order, inputs, &mut mirror).await? {
                return Ok(Ending::Over(summary));
            }
            if detach { Ok(Ending::Detached) } else { self.follow(&mut mirror).await }
        });
        let ending = ending.await.unwrap_or(Ok(Ending::Detached));
        mirror.gathering.finish().await?;
        ending
    }

    /// If there is none, the folder is brought up to date with all that pods have left.
    async fn job_at_work(&self, mirror: &mut Mirror) -> Result<Option<&str>, ClusterError> {
        if let Some(submission) = &self.latest {
            let Some(lost) = self.lost_if_over(submission).await? else {
                mirror.gathering.await_tries(&self.store.address.to_string())?;
                return Ok(Some(&submission.job));
            };
            mirror.give_up(&self.store, &lost).await?;
        }
        mirror.fetch(&self.store, |_, _, _| Ok(())).await?;
        mirror.gathering.all_arrived()?;
        Ok(None)
    }

    /// Gives the summary at once if nothing is due.
    async fn submit(
        &mut self,
        order: &Order<'_>,
        inputs: &Portable,
        mirror: &mut Mirror,
    ) -> Result<Option<Summary>, ClusterError> {
        let (reporter, stop) = (Arc::clone(&self.watcher.reporter), self.watcher.stop.clone());
        let commission =
            || Commission::of(order.experiment, mirror.gathering.run(), order.only, reporter, stop);
        let Commission { mut plan, remaining, spend, expected } = block_in_place(commission)?;
        let Remaining { due, finished, capped } = remaining;
        plan.settings.insert("image of the pods".to_owned(), order.pods.image.clone());
        if due.is_empty() {
            (self.watcher.reporter)(Progress::Scheduled { to_run: 0, finished, capped });
            mirror.gathering.plan(plan)?;
            return Ok(Some(Summary { spoiled: capped, ..Summary::default() }));
        }
        let (mut lines, mut offsets) = (String::new(), vec![0]);
        for trials in due.chunks(trials_per_index(due.len())) {
            lines.extend(trials.iter().flat_map(|trial| [&trial.id, "\n"]));
            offsets.push(lines.len() as u64);
        }
        let earlier = self.latest.as_ref();
        let submission = Submission {
            number: earlier.map_or(1, |earlier| earlier.number + 1),
            job: format!("tiltyard-{:08x}", rand::random::<u32>()),
            namespace: order
                .namespace
                .or(earlier.map(|it| &*it.namespace))
                .unwrap_or(&self.jobs.default_namespace)
                .to_owned(),
            seed: plan.seed,
            max_tries: order.experiment.max_tries,
            hidden: inputs.hidden.clone(),
            finished,
            capped,
            offsets,
            expected,
        };
        let manifest = Manifest {
            name: &submission.job,
            namespace: Some(&submission.namespace),
            store: &self.store.address.to_string(),
            submission: submission.number,
            indexes: submission.indexes(),
            max_tries: submission.max_tries,
            needs: &Needs::of(order.experiment, &due),
            pods: order.pods,
        };
        let (manifest, job, store) = (manifest.job(), self.job(&submission), &self.store);
        job.create(&manifest, true).await?;
        store.write(&submission.plan_key(), &plan).await?;
        mirror.gathering.plan(plan)?;
        mirror.publish_own(store).await?;
        store.put(&submission.due_key(), lines.into(), PutMode::Overwrite).await?;
        self.send_inputs(&submission, inputs, &mirror.gathering.incoming()?).await?;
        let key = Submission::key(submission.number);
        if !store.create(&key, &submission).await?
            && store.require::<Submission>(&key).await?.job != submission.job
        {
            return Err(ClusterError::Raced);
        }
        if let Some(cap) = spend {
            limits::open_account(store, cap).await?;
        }
        mirror.gathering.await_tries(&store.address.to_string())?;
        job.create(&manifest, false).await?;
        let text = format!("Submitted the Job {} in the namespace {}.", submission.job, submission.namespace);
        (self.watcher.reporter)(Progress::Noted { text: &text });
        self.latest = Some(submission);
        Ok(None)
    }

    async fn send_inputs(
        &self,
        submission: &Submission,
        inputs: &Portable,
        scratch: &Path,
    ) -> Result<(), ClusterError> {
        let file = scratch.join(EXPERIMENT_FILE);
        fs::write(&file, &inputs.text).map_err(ClusterError::at(&file))?;
        let files = inputs.files.iter().map(|(place, path)| (place.as_path(), path.as_path()));
        archive::send(
            &self.store,
            &submission.inputs_key(),
            files.chain([(Path::new(EXPERIMENT_FILE), &*file)]),
            scratch,
        )
        .await
    }
}
