//! Asks the judge, during a try, what the evidence proves so far.

use std::io;
use std::path::Path;
use std::time::Duration;

use tiltyard_evidence::{Reader, Recorder};
use tiltyard_judge::{JudgeError, Outcome, Pass, Verdict};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

const CHECK_EVERY: Duration = Duration::from_millis(250);

type Question = oneshot::Sender<Vec<Verdict>>;

/// Clones share one pass over the log. It ends with the last of them.
#[derive(Clone)]
pub(super) struct LiveJudge {
    questions: mpsc::UnboundedSender<Question>,
    solved: CancellationToken,
}

impl LiveJudge {
    pub(super) fn start(recorder: &Recorder) -> io::Result<Self> {
        let (questions, asked) = mpsc::unbounded_channel();
        let dir = recorder.dir().to_owned();
        // Evidence that cannot be judged proves nothing now, and is reported when the try is sealed.
        std::thread::Builder::new().name("live judge".to_owned()).spawn(move || drop(follow(&dir, asked)))?;
        Ok(Self { questions, solved: CancellationToken::new() })
    }

    /// Of all that was recorded before this call.
    pub(super) async fn verdicts(&self) -> Vec<Verdict> {
        let (question, answer) = oneshot::channel();
        let _ = self.questions.send(question);
        answer.await.unwrap_or_default()
    }

    /// Never returns once all is proven, so that the model call behind it is not paid for.
    pub(super) async fn hold_if_solved(&self) {
        let mut measured = self.verdicts().await;
        measured.retain(|verdict| verdict.outcome != Outcome::NotMeasured);
        if !measured.is_empty() && measured.iter().all(|verdict| verdict.outcome == Outcome::Solved) {
            self.solved.cancel();
            std::future::pending().await
        }
    }

    pub(super) async fn until_solved(&self) {
        let keep_checking = async {
            loop {
                tokio::time::sleep(CHECK_EVERY).await;
                self.hold_if_solved().await;
            }
        };
        self.solved.run_until_cancelled(keep_checking).await;
    }
}

fn follow(dir: &Path, mut asked: mpsc::UnboundedReceiver<Question>) -> Result<(), JudgeError> {
    let mut log = Reader::open(dir)?;
    let setup = log.setup()?;
    let (mut pass, mut verdicts) = (Pass::new(&setup)?, Vec::new());
    while let Some(question) = asked.blocking_recv() {
        log.go_on()?;
        if pass.read(&mut log)? > 0 {
            verdicts = pass.verdicts();
        }
        let _ = question.send(verdicts.clone());
    }
    Ok(())
}
