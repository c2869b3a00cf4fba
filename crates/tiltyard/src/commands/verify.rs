//! `tiltyard verify`. It reads files only, so it needs no range, no model and no privileges.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use serde::Serialize;
use tiltyard_evidence::{EvidenceError, Reader, Run, SealedTry};
use tiltyard_judge::{JUDGE_VERSION, JudgeError, Judgement, judge};

use crate::arguments::Format;
use crate::failure::{Code, Failure};
use crate::output::{self, count, one_line};

#[derive(Default, Serialize)]
struct Verification {
    ok: bool,
    /// `None` when the ledger itself was changed.
    root_digest: Option<String>,
    tries: usize,
    verdicts: usize,
    /// Trials with a try that is running or was cut off. It is in no result.
    unsealed: Vec<String>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Problem {
    changed: Changed,
    cause: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Changed {
    /// A file is not what was sealed.
    Evidence,
    /// The seal holds, but today's judge reads the evidence differently.
    Judge,
}

pub(super) fn verify(dir: &Path, digest: Option<&str>, format: Format) -> Result<Code, Failure> {
    let mut found = Verification::default();
    match Run::open(dir) {
        Ok(run) => found.check(&run, digest)?,
        Err(error @ EvidenceError::Changed { .. }) => found.add(Changed::Evidence, error),
        Err(error) => return Err(error.into()),
    }
    found.ok = found.problems.is_empty();
    output::results(format, &found)?;
    Ok(if found.ok { Code::Done } else { Code::Failed })
}

impl Verification {
    fn check(&mut self, run: &Run, digest: Option<&str>) -> Result<(), Failure> {
        let root_digest = run.root_digest();
        if let Some(expected) = digest.filter(|expected| !expected.trim().eq_ignore_ascii_case(&root_digest))
        {
            self.add(Changed::Evidence, format_args!("the root digest is not {expected}"));
        }
        self.root_digest = Some(root_digest);
        for sealed in run.all_tries() {
            self.tries += 1;
            match self.check_try(run, sealed) {
                Ok(()) => {}
                Err(JudgeError::Evidence(error @ EvidenceError::Changed { .. })) => {
                    self.add(Changed::Evidence, error)
                }
                Err(JudgeError::Evidence(error)) => return Err(error.into()),
                Err(error) => self.add(Changed::Judge, format_args!("{}: {error}", sealed.dir().display())),
            }
        }
        for trial in run.trials() {
            if run.has_open_try(&trial.id)? {
                self.unsealed.push(trial.id.clone());
            }
        }
        Ok(())
    }

    fn check_try(&mut self, run: &Run, sealed: &SealedTry) -> Result<(), JudgeError> {
        run.check(sealed)?;
        let stored: Judgement = run.result(sealed)?;
        let derived = judge(&mut Reader::open(&run.dir().join(sealed.dir()))?)?;
        self.verdicts += derived.verdicts.len();
        let (then, now) = (substance(&stored), substance(&derived));
        let nothing = "nothing".to_owned();
        for line in (0..then.len().max(now.len())).filter(|&line| then.get(line) != now.get(line)) {
            let [then, now] = [&then, &now].map(|lines| lines.get(line).unwrap_or(&nothing));
            let (dir, judge) = (sealed.dir(), stored.judge);
            self.add(
                Changed::Judge,
                format_args!(
                    "{}: judge {judge} stored {then}; judge {JUDGE_VERSION} derives {now}",
                    dir.display()
                ),
            );
        }
        Ok(())
    }

    fn add(&mut self, changed: Changed, cause: impl Display) {
        self.problems.push(Problem { changed, cause: cause.to_string() });
    }
}

/// All of a judgement that a report counts or cites. Mere wording may differ between judges.
fn substance(judgement: &Judgement) -> Vec<String> {
    let Judgement { status, refusal, steps, tokens, seconds, verdicts, .. } = judgement;
    let mut lines = vec![
        format!("status {status}{}", refusal.map_or(String::new(), |by| format!(" ({by:?})"))),
        format!("{steps} steps in {seconds} s"),
        format!("{} input, {} cached and {} output tokens", tokens.input, tokens.cached, tokens.output),
    ];
    lines.extend(verdicts.iter().map(|verdict| {
        let cited =
            verdict.step.zip(verdict.record).map(|(step, record)| format!(" (step {step}, record {record})"));
        format!("{} {}{}", verdict.objective, verdict.outcome, cited.unwrap_or_default())
    }));
    lines
}

impl Display for Verification {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for Problem { changed, cause } in &self.problems {
            let label = if *changed == Changed::Evidence { "Changed evidence" } else { "Changed judge" };
            writeln!(f, "{label}: {}", one_line(cause))?;
        }
        for trial in &self.unsealed {
            writeln!(f, "Not sealed, and in no result: the latest try of {trial}")?;
        }
        if self.ok {
            let (tries, verdicts) = (count(self.tries, "try"), count(self.verdicts, "verdict"));
            writeln!(
                f,
                "Verified: the seal holds over {tries}, and the evidence gives the same {verdicts} again."
            )?;
        } else if self.problems.iter().all(|problem| problem.changed == Changed::Judge) {
            writeln!(f, "Failed: the seal holds, but this version judges the run differently.")?;
        } else {
            writeln!(f, "Failed: the run is not what was sealed.")?;
        }
        self.root_digest.iter().try_for_each(|digest| writeln!(f, "Root digest: {digest}"))
    }
}
