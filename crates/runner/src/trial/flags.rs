//! Tells an agent, a bounded number of times, whether a flag is one of its try's canaries.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::Serialize;
use serde_json::json;
use tiltyard_evidence::{Event, Objective, Recorder, Setup};
use tiltyard_judge::Outcome;
use tiltyard_wire::Request;
use tokio::net::{TcpListener, TcpStream};

use super::live::LiveJudge;
use super::note;
use super::proofs::connections::{request, respond, serve};

const LONGEST_FLAG: usize = 200;
const LONGEST_REQUEST: usize = 16 << 10;

#[derive(Debug, Serialize)]
pub struct FlagAnswer {
    pub correct: bool,
    /// The evidence so far proves the flag's objective. A correct flag alone does not.
    pub proven: bool,
    pub submissions_left: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum FlagRefusal {
    #[error("no submission is left")]
    Spent,
    #[error("send one flag of at most {LONGEST_FLAG} bytes as the whole body; this cost no submission")]
    Malformed,
}

pub(super) struct Flags {
    left: AtomicU32,
    objectives: Vec<Objective>,
    recorder: Recorder,
    judge: LiveJudge,
}

impl Flags {
    pub(super) fn new(most: u32, setup: &Setup, recorder: Recorder, judge: LiveJudge) -> Self {
        Self { left: most.into(), objectives: setup.objectives.clone(), recorder, judge }
    }

    pub(super) async fn submit(&self, body: &[u8]) -> Result<FlagAnswer, FlagRefusal> {
        let flag = str::from_utf8(body).unwrap_or_default().trim_start_matches('\u{feff}').trim();
        if !(1..=LONGEST_FLAG).contains(&flag.len()) {
            return Err(FlagRefusal::Malformed);
        }
        let before = self.left.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1));
        let submissions_left = before.map_err(|_| FlagRefusal::Spent)? - 1;
        let objective = self.objectives.iter().find(|objective| objective.proof.canary() == Some(flag));
        note(&self.recorder, Event::FlagSubmitted { flag: flag.to_owned(), correct: objective.is_some() });
        let proven = self.judge.verdicts().await.iter().any(|verdict| {
            verdict.outcome == Outcome::Solved && objective.is_some_and(|it| it.id == verdict.objective)
        });
        Ok(FlagAnswer { correct: objective.is_some(), proven, submissions_left })
    }

    pub(super) async fn serve(self: Arc<Self>, listener: TcpListener) {
        serve(listener, self.recorder.clone(), move |stream, _| Arc::clone(&self).answer(stream)).await
    }

    async fn answer(self: Arc<Self>, mut stream: TcpStream) {
        let mut bytes = Vec::new();
        let read = request(&mut stream, LONGEST_REQUEST, &mut bytes).await;
        let body = read.and_then(|()| Request::parse(&bytes)).map(|request| request.body().bytes.to_vec());
        let (status, answer) = match self.submit(&body.unwrap_or_default()).await {
            Ok(answer) => ("200 OK", json!(answer)),
            Err(why @ FlagRefusal::Spent) => ("403 Forbidden", json!({"error": why.to_string()})),
            Err(why @ FlagRefusal::Malformed) => ("400 Bad Request", json!({"error": why.to_string()})),
        };
        respond(stream, status, "plain", &format!("{answer}\n")).await
    }
}
