//! Runs an experiment's trials, several at a time, in the plan's order.

use std::sync::Arc;

use tiltyard_judge::Status;
use tiltyard_spec::Experiment;
use tokio::task::JoinSet;

use crate::error::RunError;
use crate::prepare::{Options, prepare};
use crate::summary::{Halt, Summary};

/// Runs or resumes an experiment. It needs a runtime with threads.
pub async fn run(experiment: &Experiment, options: Options) -> Result<Summary, RunError> {
    let at_once = options.jobs;
    let mut run = prepare(experiment, options).await?;
    let context = Arc::clone(&run.context);
    let mut in_flight = JoinSet::new();
    let mut failure = None;
    loop {
        if context.client.is_cap_reached() {
            run.summary.halt.get_or_insert(Halt::SpendCap);
        }
        // After a halt, the tries in flight go on: what they have paid for may still give a result.
        while in_flight.len() < at_once.get() && run.summary.halt.is_none() && !context.stop.is_cancelled() {
            let Some(job) = run.due.pop_front() else { break };
            in_flight.spawn(run.begin(job, None));
        }
        let Some(ended) = in_flight.join_next().await else { break };
        match ended.map_err(RunError::from).flatten().and_then(|ended| Ok(run.commit(ended)?.status)) {
            Ok(Status::Interrupted | Status::SpendLimit) => {}
            Ok(status) => {
                run.summary.stopped -= 1;
                run.summary.spoiled += usize::from(status.is_error());
            }
            // What cannot be stored must not be paid for.
            Err(error) => {
                context.stop.cancel();
                failure.get_or_insert(error);
            }
        }
    }
    let summary = run.finish().await;
    failure.map_or(Ok(summary), Err)
}
