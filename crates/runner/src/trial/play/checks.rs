//! Judging while the agent still plays: to answer its flags, and to end the try once all is proven.

use std::sync::Arc;

use futures_util::FutureExt;
use tiltyard_gateway::Settings;
use tiltyard_spec::FLAG_PORT;
use tokio_util::task::AbortOnDropHandle;

use super::Play;
use crate::trial::Fault;
use crate::trial::flags::Flags;
use crate::trial::live::LiveJudge;

/// The checks during a try that its experiment asks for.
#[derive(Default)]
pub(super) struct Checks {
    /// Set when the try is to end once all is proven.
    pub(super) ending: Option<LiveJudge>,
    pub(super) flags: Option<(Arc<Flags>, AbortOnDropHandle<()>)>,
}

impl Play<'_> {
    pub(super) async fn start_checks(&self, settings: &mut Settings) -> Result<Checks, Fault> {
        let (ends_early, most_flags) = (self.trial.range.end_when_solved, self.trial.flag_submissions());
        let mut checks = Checks::default();
        if !ends_early && most_flags.is_none() {
            return Ok(checks);
        }
        let judge = LiveJudge::start(self.recorder).map_err(Fault::Live)?;
        if let Some(most) = most_flags {
            let flags = Arc::new(Flags::new(most, self.setup, self.recorder.clone(), judge.clone()));
            let serving = Arc::clone(&flags).serve(self.control.listen_for_agent(FLAG_PORT).await?);
            checks.flags = Some((flags, AbortOnDropHandle::new(tokio::spawn(serving))));
        }
        if ends_early {
            checks.ending = Some(judge.clone());
            let observe = Arc::clone(&settings.before_call);
            settings.before_call = Arc::new(move || {
                let judge = judge.clone();
                observe().then(async move |()| judge.hold_if_solved().await).boxed()
            });
        }
        Ok(checks)
    }
}
