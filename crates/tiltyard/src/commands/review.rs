//! `tiltyard review`. It adds to a run's annotations, and never touches its evidence.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_evidence::{AnnotationWriter, Run, SealedTry, timestamp};
use tiltyard_results::{Action, Annotation, ResultsError, Review, Reviewed};

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, one_line};

const LONGEST_TEXT: usize = 10_000;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print all that reviewers said of a run
    List { run: PathBuf },
    /// Attach a note to a trial
    Note {
        #[command(flatten)]
        subject: Subject,
        #[arg(value_parser = text)]
        text: String,
    },
    /// Leave a trial out of the rates. Reports still show the rates with it
    Exclude(Ruling),
    /// Count an excluded trial again
    Include(Ruling),
}

#[derive(clap::Args)]
pub(crate) struct Subject {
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

fn text(text: &str) -> Result<String, String> {
    let is_fit = (1..=LONGEST_TEXT).contains(&text.trim().chars().count());
    is_fit.then(|| text.trim().to_owned()).ok_or(format!("it needs 1 to {LONGEST_TEXT} characters"))
}

#[derive(Serialize)]
struct Listing {
    entries: Vec<Reviewed>,
}

pub(super) fn review(command: Command, format: Format) -> Result<(), Failure> {
    let entries = match command {
        Command::List { run } => Review::read(&Run::open(&run)?)?.entries,
        Command::Note { subject, text } => {
            let run = Run::open(&subject.run)?;
            subject.record(&[super::find_trial(&run, Some(&subject.trial))?], Action::Note, &text, None)?
        }
        Command::Exclude(ruling) => ruling.record(Action::Exclude)?,
        Command::Include(ruling) => ruling.record(Action::Include)?,
    };
    output::results(format, &Listing { entries })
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

impl Subject {
    fn record(
        &self,
        tries: &[&SealedTry],
        action: Action,
        text: &str,
        finding: Option<usize>,
    ) -> Result<Vec<Reviewed>, Failure> {
        let at = timestamp();
        let by = self.by.clone().or(std::env::var("USER").ok()).unwrap_or("an unnamed reviewer".to_owned());
        let entry = |&sealed: &&SealedTry| Reviewed {
            at: at.clone(),
            by: by.clone(),
            of: sealed.clone(),
            action,
            text: text.to_owned(),
            finding,
        };
        let entries: Vec<_> = tries.iter().map(entry).collect();
        AnnotationWriter::open(&self.run)?.append(&Annotation::Review(entries.clone()))?;
        Ok(entries)
    }
}

fn unfit(run: &Path, cause: String) -> Failure {
    ResultsError::Unfit { path: run.to_owned(), cause }.into()
}

impl Display for Listing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.entries.is_empty() {
            return writeln!(f, "No reviewer has said anything of this run.");
        }
        for entry in &self.entries {
            let Reviewed { at, of, .. } = entry;
            writeln!(f, "{}", one_line(&format!("{}, try {}, {at}", of.trial, of.number)))?;
            writeln!(f, "  {}", one_line(&entry.to_string()))?;
        }
        Ok(())
    }
}
