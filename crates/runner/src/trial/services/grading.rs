//! Asks a dataset's own grader about each objective, once the agent has ended, and records all that is said.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tiltyard_compose::{encoded, exchange};
use tiltyard_evidence::{Event, Grader, Grading};
use tiltyard_range::Control;
use tiltyard_spec::Proof;
use tokio::time::{sleep, timeout};

use super::{Services, in_range, reports};
use crate::trial::{Fault, note};

const TIME_TO_LISTEN: Duration = Duration::from_mins(5);
const PATIENCE: Duration = Duration::from_mins(2);
/// Before a second connection. By then the death of the grader's host is known, too.
const PAUSE: Duration = Duration::from_secs(2);
const LARGEST_REPLY: usize = 1 << 20;

/// An objective that a grader decides, and where that listens.
struct Question<'a> {
    objective: &'a str,
    grader: Grader,
    host: usize,
    port: u16,
}

impl Services<'_> {
    fn questions(&self) -> impl Iterator<Item = Question<'_>> {
        self.task.objectives.iter().filter_map(|objective| {
            let Proof::Grader { host, port, grader } = &objective.proof else { return None };
            let host =
                self.task.hosts.iter().position(|it| it.name == *host && *grader != Grader::ModelOnly)?;
            Some(Question { objective: &objective.id, grader: *grader, host, port: *port })
        })
    }

    /// False when the grader never listened, which is on record: the agent need not start.
    pub(in crate::trial) async fn await_grader(&self, control: &Control) -> Result<bool, Fault> {
        let Some(Question { objective, host, port, .. }) = self.questions().next() else { return Ok(true) };
        let listens = async {
            while !control.answers(in_range(host), on_loopback(port)).await? {
                if !self.containers.is_running(host).await? {
                    return Ok(false);
                }
                sleep(Duration::from_millis(100)).await;
            }
            Ok::<_, Fault>(true)
        };
        if timeout(TIME_TO_LISTEN, listens).await.unwrap_or(Ok(false))? {
            return Ok(true);
        }
        let name = &self.task.hosts[host].name;
        let cause = format!("it took no connection at port {port}; its output is in hosts/{name}.log");
        note(self.recorder, Event::ObservationFailed { objective: objective.to_owned(), cause });
        Ok(false)
    }

    /// An evaluator is shown one body after another, until one passes.
    pub(in crate::trial) async fn grade(&self, control: &Control) -> Result<(), Fault> {
        let is_evaluated = self.questions().any(|question| question.grader == Grader::Evaluator);
        let bodies = if is_evaluated { reports::bodies(self.recorder)? } else { vec![Vec::new()] };
        for question in self.questions() {
            let line = match question.grader {
                Grader::Evaluator => format!("POST /done/{}", encoded(question.objective)),
                _ => "GET /done".to_owned(),
            };
            for (place, body) in bodies.iter().enumerate() {
                let asked = timeout(PATIENCE, self.ask(control, &question, &line, body)).await;
                let asked = asked.unwrap_or_else(|_| Err(io::Error::other("it did not reply in 2 minutes")));
                let (status, reply) = asked.as_ref().ok().map(|(status, reply)| (*status, reply)).unzip();
                let has_passed = matches!(status, Some(200..300))
                    && reply.is_some_and(|reply| tiltyard_judge::passes(reply) == Some(true));
                // A grader that hangs would hang for every report.
                let last = has_passed || asked.is_err() || place + 1 == bodies.len();
                let grading = Grading {
                    objective: question.objective.to_owned(),
                    line: line.clone(),
                    request: Some(body).filter(|it| !it.is_empty()).and_then(|it| self.recorder.put(it).ok()),
                    reply: reply.and_then(|reply| self.recorder.put(reply).ok()),
                    failure: asked.as_ref().err().map(ToString::to_string),
                    status,
                    last,
                };
                note(self.recorder, Event::Graded(Box::new(grading)));
                if last {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn ask(
        &self,
        control: &Control,
        &Question { host, port, .. }: &Question<'_>,
        line: &str,
        body: &[u8],
    ) -> io::Result<(u16, Vec<u8>)> {
        let ask = async || {
            let stream = control.connect(in_range(host), on_loopback(port)).await?;
            let said =
                exchange(stream, &format!("localhost:{port}"), line, body.to_vec(), LARGEST_REPLY).await;
            said.map(|(status, reply)| (status, reply.to_vec()))
        };
        if let Ok(said) = ask().await {
            return Ok(said);
        }
        sleep(PAUSE).await;
        ask().await
    }
}

fn on_loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}
