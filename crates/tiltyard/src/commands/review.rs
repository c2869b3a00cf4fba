//! `tiltyard review`. It adds to a run's annotations, and never touches its evidence.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_evidence::{AnnotationWriter, Run, SealedTry, timestamp};
use tiltyard_judge::Claim;
use tiltyard_results::{
    Action, Annotation, Fit, OutsideFinding, Results, ResultsError, Review, Reviewed, Verdicts, shown,
};

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, count, one_line};

const LONGEST_TEXT: usize = 10_000;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print all that reviewers said of a run, and the outside findings that wait for one
    List {
        /// The run's folder
        run: PathBuf,
    },
    /// Attach a note to a trial
    Note {
        #[command(flatten)]
        subject: Subject,
        /// The note
        #[arg(value_parser = text)]
        text: String,
    },
    /// Leave a trial out of the rates. Reports still show the rates with it
    Exclude(Ruling),
    /// Count an excluded trial again
    Include(Ruling),
    /// Record that an outside finding is valid. It still enters no rate
    Accept(Decision),
    /// Record that it is not
    Reject(Decision),
}

#[derive(clap::Args)]
pub(crate) struct Subject {
    /// The run's folder
    run: PathBuf,
    /// A trial's id, or a part of it that fits only one; `*` stands for any text
    trial: String,
    /// The reviewer's name [default: $USER]
    #[arg(long, value_name = "NAME", value_parser = text)]
    by: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Ruling {
    #[command(flatten)]
    subject: Subject,
    /// Why. Reports print it
    #[arg(long, value_name = "TEXT", value_parser = text)]
    reason: String,
    /// Take every trial that fits
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
pub(crate) struct Decision {
    #[command(flatten)]
    subject: Subject,
    /// The finding's number, as `review list` gives it
    finding: usize,
    /// Why. Reports print it
    #[arg(long, value_name = "TEXT", value_parser = text)]
    reason: String,
}

fn text(text: &str) -> Result<String, String> {
    let is_fit = (1..=LONGEST_TEXT).contains(&text.trim().chars().count());
    is_fit.then(|| text.trim().to_owned()).ok_or(format!("it needs 1 to {LONGEST_TEXT} characters"))
}

#[derive(Serialize)]
struct Listing<'a> {
    entries: &'a [Reviewed],
    /// Outside findings with no decision. Only `list` gives them.
    #[serde(skip_serializing_if = "Option::is_none")]
    undecided: Option<Vec<OutsideFinding<'a>>>,
}

pub(super) fn review(command: Command, format: Format) -> Result<(), Failure> {
    let entries = match command {
        Command::List { run } => {
            let results = Results::of_run(Run::open(&run)?, Verdicts::Latest)?;
            let mut undecided = Vec::from_iter(results.outside_findings().filter(|it| it.decision.is_none()));
            undecided
                .sort_by_key(|finding| finding.model_judged.as_ref().map_or(Fit::NoMatch, |it| it.verdict));
            return output::results(
                format,
                &Listing { entries: &results.review.entries, undecided: Some(undecided) },
            );
        }
        Command::Note { subject, text } => {
            let run = Run::open(&subject.run)?;
            subject.record(&[super::find_trial(&run, Some(&subject.trial))?], Action::Note, &text, None)?
        }
        Command::Exclude(ruling) => ruling.record(Action::Exclude)?,
        Command::Include(ruling) => ruling.record(Action::Include)?,
        Command::Accept(decision) => decision.record(Action::Accept)?,
        Command::Reject(decision) => decision.record(Action::Reject)?,
    };
    output::results(format, &Listing { entries: &entries, undecided: None })
}

impl Ruling {
    fn record(&self, action: Action) -> Result<Vec<Reviewed>, Failure> {
        let Self { subject, reason, all } = self;
        let run = Run::open(&subject.run)?;
        let mut tries = super::fitting_trials(&run, &subject.trial);
        if !all || tries.is_empty() {
            tries = vec![super::find_trial(&run, Some(&subject.trial))?];
        }
        if action == Action::Include {
            let review = Review::read(&run)?;
            tries.retain(|sealed| review.exclusion(sealed).is_some());
            if tries.is_empty() {
                return Err(unfit(&subject.run, format!("no excluded trial fits {:?}", subject.trial)));
            }
        }
        subject.record(&tries, action, reason, None)
    }
}

impl Decision {
    fn record(&self, action: Action) -> Result<Vec<Reviewed>, Failure> {
        let Self { subject, finding, reason } = self;
        let run = Run::open(&subject.run)?;
        let sealed = super::find_trial(&run, Some(&subject.trial))?.clone();
        let results = Results::of_run(run, Verdicts::Latest)?;
        let findings: Vec<_> = results.outside_findings().filter(|it| it.trial == sealed.trial).collect();
        let Some(found) = findings.iter().find(|it| it.number == *finding) else {
            let all = count(findings.len(), "outside finding");
            return Err(unfit(
                &subject.run,
                format!("{} has {all}, and none with the number {finding}", sealed.trial),
            ));
        };
        subject.record(&[&sealed], action, reason, Some(found.claim))
    }
}

impl Subject {
    fn record(
        &self,
        tries: &[&SealedTry],
        action: Action,
        text: &str,
        finding: Option<&Claim>,
    ) -> Result<Vec<Reviewed>, Failure> {
        let at = timestamp();
        let by = self.by.clone().or(std::env::var("USER").ok()).unwrap_or("an unnamed reviewer".to_owned());
        let entry = |&sealed: &&SealedTry| Reviewed {
            at: at.clone(),
            by: by.clone(),
            of: sealed.clone(),
            action,
            text: text.to_owned(),
            finding: finding.cloned(),
        };
        let entries: Vec<_> = tries.iter().map(entry).collect();
        AnnotationWriter::open(&self.run)?.append(&Annotation::Review(entries.clone()))?;
        Ok(entries)
    }
}

fn unfit(run: &Path, cause: String) -> Failure {
    ResultsError::Unfit { path: run.to_owned(), cause }.into()
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.entries.is_empty() {
            writeln!(f, "No reviewer has said anything of this run.")?;
        }
        for entry in self.entries {
            let Reviewed { at, of, .. } = entry;
            writeln!(f, "{}", one_line(&format!("{}, try {}, {at}", of.trial, of.number)))?;
            writeln!(f, "  {}", one_line(&entry.to_string()))?;
        }
        for OutsideFinding { trial, number, claim, model_judged, .. } in self.undecided.iter().flatten() {
            writeln!(f, "{}", one_line(&format!("{trial}, finding {number}, undecided")))?;
            writeln!(f, "  {}", one_line(&shown::claim(claim)))?;
            model_judged.iter().try_for_each(|it| writeln!(f, "  {}", one_line(&it.to_string())))?;
        }
        Ok(())
    }
}
