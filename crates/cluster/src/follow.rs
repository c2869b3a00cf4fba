//! Follows a Job to its end: gathers its tries, shows its progress, and says what holds it up.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use tiltyard_evidence::Run;
use tiltyard_judge::Judgement;
use tiltyard_runner::{Joined, Progress, Remaining, Standing, Summary, finished_try};
use tokio::time::{Instant, sleep};

use crate::jobs::JobState;
use crate::live::Live;
use crate::mirror::Mirror;
use crate::records::{Halted, Submission};
use crate::troubles::Troubles;
use crate::{ClusterError, Session};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A look lists every try, so a large run is looked at less often.
const PAUSE_PER_LOOK: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

pub enum Ending {
    Over(Summary),
    /// The Job goes on, if there is one.
    Detached,
}

/// What the watcher has been told.
#[derive(Default)]
pub(crate) struct Told {
    live: HashSet<String>,
    warnings: HashSet<String>,
    /// Since when something has held up every pod.
    stuck_since: Option<Instant>,
}

impl Session {
    /// Gathers the run into `out`, and follows its Job if that is still at work.
    pub async fn attach(mut self, out: &Path) -> Result<Ending, ClusterError> {
        self.submission()?;
        let mut mirror = self.mirror(out).await?;
        mirror.gathering.await_tries(&self.store.address.to_string())?;
        let ending = self.watcher.stop.run_until_cancelled(self.follow(&mut mirror)).await;
        mirror.gathering.finish().await?;
        ending.unwrap_or(Ok(Ending::Detached))
    }

    pub(crate) async fn follow(&self, mirror: &mut Mirror) -> Result<Ending, ClusterError> {
        let submission = self.submission()?;
        let mut state = self.job(submission).state().await?;
        let trials = submission.due(&self.store, 0..submission.indexes()).await?;
        mirror.fetch(&self.store, |_, _, _| Ok(())).await?;
        let Remaining { due, finished, capped } =
            Remaining::of(&trials, |id| id, mirror.gathering.run(), submission.max_tries)?;
        let (finished, capped) = (submission.finished + finished, submission.capped + capped);
        (self.watcher.reporter)(Progress::Scheduled { to_run: due.len(), finished, capped });

        let mut told = Told::default();
        // The state is always from before the look at the store, so that no last try is missed.
        loop {
            let live = Live::list(&self.store, None).await?;
            let is_over = state != JobState::Active && !live.iter().any(Live::is_heard);
            if is_over {
                mirror.give_up(&self.store, &live).await?;
            }
            self.show_live(&live, &mut told);
            let began = Instant::now();
            mirror
                .fetch(&self.store, |run, trial, joined| self.show_try(submission, run, trial, &joined))
                .await?;
            let pause = (began.elapsed() * PAUSE_PER_LOOK).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            self.show_troubles(submission, &live, &mut told).await?;
            if is_over {
                mirror.gathering.all_arrived()?;
                return self
                    .conclude(submission, mirror.gathering.run(), &trials, state)
                    .await
                    .map(Ending::Over);
            }
            sleep(if state == JobState::Active { pause } else { SHORTEST_PAUSE }).await;
            match self.job(submission).state().await {
                Ok(now) => state = now,
                Err(error) => self.warn_once(format!("waiting, since {error}"), &mut told),
            }
        }
    }

    fn show_live(&self, live: &[Live], told: &mut Told) {
        for live in live.iter().filter(|live| live.is_heard()) {
            if told.live.insert(live.id.clone()) {
                (self.watcher.reporter)(Progress::Began { trial: live.trial() });
            }
            (self.watcher.reporter)(Progress::Stepped { trial: live.trial(), steps: live.steps });
        }
    }

    fn show_try(
        &self,
        submission: &Submission,
        run: &Run,
        trial: &str,
        joined: &Joined,
    ) -> Result<(), ClusterError> {
        let Joined { judgement, is_surplus } = joined;
        let is_last = !is_surplus && Standing::of(run, trial, submission.max_tries)? != Standing::Due;
        (self.watcher.reporter)(match is_last {
            true => Progress::Ended { trial, judgement },
            false => Progress::Aside { trial, judgement, is_surplus: *is_surplus },
        });
        Ok(())
    }

    /// Fails once something has held up every pod for too long.
    async fn show_troubles(
        &self,
        submission: &Submission,
        live: &[Live],
        told: &mut Told,
    ) -> Result<(), ClusterError> {
        let Troubles { present, past } = match Troubles::of(&self.job(submission), live).await {
            Ok(troubles) => troubles,
            Err(error) => Troubles { past: vec![format!("waiting, since {error}")], ..Troubles::default() },
        };
        past.into_iter().chain(present.iter().cloned()).for_each(|text| self.warn_once(text, told));
        let cause = present.into_iter().next().filter(|_| !live.iter().any(Live::is_heard));
        told.stuck_since = cause.as_ref().map(|_| told.stuck_since.unwrap_or_else(Instant::now));
        match cause.zip(told.stuck_since) {
            Some((cause, since)) if since.elapsed() >= self.watcher.start_timeout => {
                Err(ClusterError::Stuck { job: submission.job.clone(), cause })
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn warn_once(&self, text: String, told: &mut Told) {
        if !told.warnings.contains(&text) {
            (self.watcher.reporter)(Progress::Warned { text: &text });
            told.warnings.insert(text);
        }
    }

    async fn conclude(
        &self,
        submission: &Submission,
        run: &Run,
        trials: &[String],
        state: JobState,
    ) -> Result<Summary, ClusterError> {
        let mut summary = Summary { spoiled: submission.capped, ..Summary::default() };
        for trial in trials {
            if finished_try(run, trial)?.is_none() {
                let last =
                    run.tries(trial).last().map(|sealed| run.result::<Judgement>(sealed)).transpose()?;
                if last.is_some_and(|last| last.status.is_error()) {
                    summary.spoiled += 1;
                } else {
                    summary.stopped += 1;
                }
            }
        }
        match (self.store.read(&submission.halt_key()).await?, state) {
            (Some(Halted::Run(halt)), _) => Ok(Summary { halt: Some(halt), ..summary }),
            (Some(Halted::CannotIsolate(cause)), _) => Err(ClusterError::CannotIsolate(cause)),
            (Some(Halted::Failed(cause)), _) => Err(ClusterError::PodFailed(cause)),
            (None, JobState::Failed(cause)) if summary.stopped > 0 => {
                Err(ClusterError::JobFailed { job: submission.job.clone(), cause })
            }
            (None, _) => Ok(summary),
        }
    }
}
