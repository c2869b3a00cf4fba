//! `tiltyard verify`. It reads files only, so it needs no range, no model and no privileges.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_evidence::{EvidenceError, Run, SealedTry};
use tiltyard_judge::{JUDGE_VERSION, JudgeError};
use tiltyard_results::Review;

use super::rejudged::{Change, Rejudged};
use crate::arguments::Format;
use crate::failure::{Code, Failure};
use crate::output::{self, count, one_line};
use crate::signature::{self, SignatureError, Statement};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The run's folder
    run: PathBuf,
    /// Fail unless the run has this root digest
    #[arg(long, value_name = "HEX")]
    digest: Option<String>,
    /// Fail unless this key signed the run as it is now: a fingerprint, or a file of SSH public keys
    #[arg(long, value_name = "KEY")]
    signer: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Verification {
    pub(super) ok: bool,
    /// `None` when the ledger itself was changed.
    root_digest: Option<String>,
    annotations_digest: Option<String>,
    tries: usize,
    verdicts: usize,
    /// Trials with a try that is running or was cut off. It is in no result.
    unsealed: Vec<String>,
    signatures: Vec<Signature>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Signature {
    signer: String,
    /// Nothing was added to the run or its annotations since.
    current: bool,
    /// It is the key that was asked for.
    expected: bool,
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
    /// Their chain is broken, or a rescore holds what its judge does not derive.
    Annotations,
    Signature,
}

pub(super) fn verify(Arguments { run, digest, signer }: Arguments, format: Format) -> Result<Code, Failure> {
    let expected = signer.as_deref().map(signature::fingerprints).transpose()?;
    let mut found = Verification::default();
    if let Some(run) = found.unless_changed(Changed::Evidence, Run::open(&run))? {
        let review = found.unless_changed(Changed::Annotations, Review::read(&run))?;
        found.check(&run, review.as_ref().unwrap_or(&Review::default()))?;
        if let Some(digest) = digest.filter(|digest| !digest.trim().eq_ignore_ascii_case(&run.root_digest()))
        {
            found.add(Changed::Evidence, format_args!("the root digest is not {digest}"));
        }
        if let Some(review) = review {
            let now = Statement { root_digest: run.root_digest(), annotations_digest: review.digest };
            found.check_signatures(run.dir(), &now, expected.as_deref())?;
        }
    }
    found.ok = found.problems.is_empty();
    output::results(format, &found)?;
    Ok(if found.ok { Code::Done } else { Code::Failed })
}

impl Verification {
    /// Of all but the signatures.
    pub(super) fn of_contents(run: &Run, review: &Review) -> Result<Self, Failure> {
        let mut found = Self::default();
        found.check(run, review)?;
        Ok(Self { ok: found.problems.is_empty(), ..found })
    }

    fn check(&mut self, run: &Run, review: &Review) -> Result<(), Failure> {
        (self.root_digest, self.annotations_digest) = (Some(run.root_digest()), review.digest.clone());
        for sealed in run.all_tries() {
            self.tries += 1;
            match Rejudged::of(run, sealed) {
                Ok(rejudged) => self.check_result(sealed, &rejudged, review),
                Err(JudgeError::Evidence(error)) => {
                    self.unless_changed::<()>(Changed::Evidence, Err(error))?;
                }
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

    /// Checks the result that reports use.
    fn check_result(&mut self, sealed: &SealedTry, Rejudged { stored, today }: &Rejudged, review: &Review) {
        self.verdicts += today.verdicts.len();
        let (dir, rescored) = (sealed.dir(), review.rescored(sealed));
        if rescored.is_some_and(|rescored| rescored.judge == JUDGE_VERSION && rescored != today) {
            let cause = "its rescored result is not what that judge derives";
            return self.add(Changed::Annotations, format_args!("{}: {cause}", dir.display()));
        }
        let used = rescored.unwrap_or(stored);
        let judge = used.judge;
        for Change { what, before, after } in Change::between(used, today) {
            let what = what.strip_prefix("objective ").unwrap_or(&what);
            let cause =
                format!("judge {judge} stored {what} {before}; judge {JUDGE_VERSION} derives {after}");
            self.add(Changed::Judge, format_args!("{}: {cause}", dir.display()));
        }
    }

    fn check_signatures(
        &mut self,
        run: &Path,
        now: &Statement,
        expected: Option<&[String]>,
    ) -> Result<(), Failure> {
        for file in self.unless_broken(signature::files(run))?.unwrap_or_default() {
            let Some((signer, signed)) = self.unless_broken(signature::check(&file))? else { continue };
            if signed == *now || signed.once_held(run)? {
                let expected = expected.is_some_and(|expected| expected.contains(&signer));
                self.signatures.push(Signature { signer, current: signed == *now, expected });
            } else {
                let cause = "it signs another run, or this one before something was removed or rewritten";
                self.add(Changed::Signature, format_args!("{}: {cause}", file.display()));
            }
        }
        let by_expected = self.signatures.iter().filter(|signature| signature.expected);
        match by_expected.map(|signature| signature.current).max() {
            None if expected.is_some() => {
                self.add(Changed::Signature, "the key that you named has not signed this run")
            }
            Some(false) => {
                self.add(Changed::Signature, "the run has changed since the key that you named signed it")
            }
            _ => {}
        }
        Ok(())
    }

    fn unless_changed<T>(
        &mut self,
        changed: Changed,
        result: Result<T, EvidenceError>,
    ) -> Result<Option<T>, Failure> {
        if let Err(error @ EvidenceError::Changed { .. }) = result {
            self.add(changed, error);
            return Ok(None);
        }
        Ok(Some(result?))
    }

    fn unless_broken<T>(&mut self, result: Result<T, SignatureError>) -> Result<Option<T>, Failure> {
        if let Err(error @ (SignatureError::Broken { .. } | SignatureError::NoProgram(_))) = result {
            self.add(Changed::Signature, error);
            return Ok(None);
        }
        Ok(Some(result?))
    }

    fn add(&mut self, changed: Changed, cause: impl Display) {
        self.problems.push(Problem { changed, cause: cause.to_string() });
    }

    fn write_conclusion(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let has = |changed| self.problems.iter().any(|problem| problem.changed == changed);
        if self.ok {
            let (tries, verdicts) = (count(self.tries, "try"), count(self.verdicts, "verdict"));
            writeln!(
                f,
                "Verified: the seal holds over {tries}, and the evidence gives the same {verdicts} again."
            )
        } else if has(Changed::Evidence) {
            writeln!(f, "Failed: the run is not what was sealed.")
        } else if has(Changed::Annotations) {
            writeln!(f, "Failed: the seal holds, but the annotations are not what was recorded.")
        } else if has(Changed::Signature) {
            writeln!(f, "Failed: the seal holds, but the check of the signatures does not pass.")
        } else {
            writeln!(
                f,
                "Failed: the seal holds, but this version judges the run differently. `rescore` stores its verdicts."
            )
        }
    }
}

impl Display for Verification {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for Problem { changed, cause } in &self.problems {
            let label = match changed {
                Changed::Evidence => "Changed evidence",
                Changed::Judge => "Changed judge",
                Changed::Annotations => "Changed annotations",
                Changed::Signature => "Signature",
            };
            writeln!(f, "{label}: {}", one_line(cause))?;
        }
        for trial in &self.unsealed {
            writeln!(f, "Not sealed, and in no result: the latest try of {trial}")?;
        }
        for Signature { signer, current, expected } in &self.signatures {
            let when = if *current { "Signed" } else { "Signed before later trials or annotations" };
            let whose = if *expected { "the key that you named" } else { "a key that --signer did not name" };
            writeln!(f, "{when}: {signer}, {whose}")?;
        }
        self.write_conclusion(f)?;
        self.root_digest.iter().try_for_each(|digest| writeln!(f, "Root digest: {digest}"))?;
        self.annotations_digest
            .iter()
            .try_for_each(|digest| writeln!(f, "Digest of the annotations: {digest}"))
    }
}
