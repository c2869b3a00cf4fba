//! `tiltyard judge`. It adds to a run's annotations, and never touches its evidence.

mod dossier;
mod juror;

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use tiltyard_evidence::{AnnotationWriter, Run};
use tiltyard_gateway::Client;
use tiltyard_results::{Annotation, JudgeCall, ModelJudged, Opinion, Results, Trial, Verdicts};
use tiltyard_runner::RunError;
use tiltyard_spec::{Experiment, Vote};

use self::dossier::{Dossier, MOST_FINDINGS};
use self::juror::Juror;
use crate::arguments::Format;
use crate::failure::{Code, Failure};
use crate::output::{self, count, one_line};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The run's folder
    run: PathBuf,
    /// An experiment file with a `[judge]` table. Only the keys of the judge's models must be set
    #[arg(long, value_name = "FILE")]
    experiment: PathBuf,
    /// How many trials to judge at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
}

#[derive(Default, Serialize)]
struct Judging {
    findings: Vec<Judged>,
    /// Those that were made now, with their input and output tokens.
    calls: usize,
    tokens: u64,
    scripted: bool,
}

#[derive(Serialize)]
struct Judged {
    trial: String,
    finding: String,
    model_judged: Option<Opinion>,
    failures: Vec<String>,
}

pub(super) fn judge(
    Arguments { run, experiment: file, jobs }: Arguments,
    format: Format,
) -> Result<Code, Failure> {
    let panel = Experiment::load_for_judge(&file)?.judge.ok_or_else(|| {
        Failure::Input(
            format!("{}: no judge; add `[judge]` with `models = [\"NAME\"]`", file.display()).into(),
        )
    })?;
    let results = Results::of_run(Run::open(&run)?, Verdicts::Latest)?;
    // Before anything is paid for.
    drop(AnnotationWriter::open(&run)?);
    let mut parts: Vec<Judging> = super::runtime()?.block_on(async {
        let client = Client::new(None).map_err(RunError::from)?;
        let jurors: Vec<_> = panel.models.iter().map(|model| Juror::new(model, &client)).collect();
        let scored = stream::iter(results.trials.iter().filter(|trial| trial.scored));
        let judged = scored.map(|trial| judge_trial(&results, trial, &jurors, panel.vote));
        judged.buffered(jobs.get()).try_collect().await
    })?;
    let all = Judging {
        calls: parts.iter().map(|part| part.calls).sum(),
        tokens: parts.iter().fold(0, |sum, part| part.tokens.saturating_add(sum)),
        scripted: parts.iter().any(|part| part.scripted),
        findings: parts.iter_mut().flat_map(|part| part.findings.drain(..)).collect(),
    };
    output::results(format, &all)?;
    let open = all.findings.iter().filter(|finding| finding.model_judged.is_none()).count();
    if open == 0 {
        return Ok(Code::Done);
    }
    output::message(format_args!(
        "There is no verdict on {}. The same command repeats only the calls that failed.",
        count(open, "finding")
    ));
    Ok(Code::Failed)
}

async fn judge_trial(
    results: &Results,
    trial: &Trial,
    jurors: &[Juror],
    vote: Vote,
) -> Result<Judging, Failure> {
    let mut done = Judging::default();
    let (Some(run), Some(sealed), Some(result)) = (&results.run, results.latest_try(trial), trial.result())
    else {
        return Ok(done);
    };
    let Some(Dossier { questions: mut judged, is_cut }) = dossier::of(run, sealed, result, vote)? else {
        return Ok(done);
    };
    if is_cut {
        output::message(format_args!(
            "Warning: only the first {MOST_FINDINGS} findings of {} are judged.",
            one_line(&trial.id)
        ));
    }
    let ModelJudged { instructions, references, findings, .. } = &mut judged;
    let earlier: Vec<_> =
        results.review.model_judged(sealed).filter(|it| it.instructions == *instructions).collect();
    for juror in jurors {
        let hearing = juror.hear(trial).await.map_err(Failure::Runtime)?;
        for finding in findings.iter_mut() {
            // An answer stands. Asking until a model agrees would prove nothing.
            let same =
                earlier.iter().flat_map(|it| &it.findings).filter(|it| it.question == finding.question);
            let answered =
                same.flat_map(|it| &it.calls).find(|it| juror.made(it) && it.opinion(references).is_ok());
            let call = match answered {
                Some(call) => call.clone(),
                None => done.count(hearing.ask(instructions, &finding.question).await),
            };
            done.scripted |= call.scripted;
            finding.calls.push(call);
        }
    }
    done.findings.extend(judged.findings.iter().map(|finding| {
        let failure =
            |call: &JudgeCall| Some(format!("{}: {}", call.name, call.opinion(&judged.references).err()?));
        Judged {
            trial: trial.id.clone(),
            finding: finding.name.clone(),
            model_judged: judged.opinion(finding),
            failures: finding.calls.iter().filter_map(failure).collect(),
        }
    }));
    if earlier.last().is_none_or(|it| (it.vote, &it.findings) != (vote, &judged.findings)) {
        AnnotationWriter::open(run.dir())?.append(&Annotation::ModelJudged(judged))?;
    }
    Ok(done)
}

impl Judging {
    fn count(&mut self, call: JudgeCall) -> JudgeCall {
        let tokens = call.response.as_ref().and_then(|response| response["usage"]["total_tokens"].as_u64());
        self.tokens = self.tokens.saturating_add(tokens.unwrap_or_default());
        self.calls += 1;
        call
    }
}

impl Display for Judging {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for Judged { trial, finding, model_judged, failures } in &self.findings {
            let opinion = model_judged.as_ref().map_or("no verdict".to_owned(), Opinion::to_string);
            writeln!(f, "{}\n  {}", one_line(&format!("{trial}, {finding}")), one_line(&opinion))?;
            BTreeSet::from_iter(failures)
                .iter()
                .try_for_each(|it| writeln!(f, "  failed: {}", one_line(it)))?;
        }
        let (findings, calls) = (count(self.findings.len(), "finding"), count(self.calls, "new call"));
        writeln!(f, "{findings}, {calls}, {} tokens.", self.tokens)?;
        if self.scripted {
            writeln!(
                f,
                "A scripted judge plays fixed replies. Its verdicts say nothing about the findings."
            )?;
        }
        Ok(())
    }
}
