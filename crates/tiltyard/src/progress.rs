//! Shows a run's progress on standard error: bars in a terminal, plain lines elsewhere.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use tiltyard_judge::Judgement;
use tiltyard_runner::Progress;

use crate::output::{self, count, one_line};

/// More bars than this would not fit on a screen.
const MOST_BARS: usize = 16;

#[derive(Default)]
pub(crate) struct Board {
    /// Draws nothing unless standard error is a terminal.
    bars: MultiProgress,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    whole: Option<ProgressBar>,
    trials: HashMap<String, ProgressBar>,
    to_run: usize,
    ended: usize,
}

impl Board {
    pub(crate) fn show(&self, progress: Progress) {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Installing { agent } => self.say(&format!("Installing {agent}. This is done once.")),
            Progress::Unpacking { image } => self.say(&format!("Preparing the image {image}.")),
            Progress::Warned { text } => self.say(&format!("Warning: {}", crate::output::one_line(text))),
            Progress::Scheduled { to_run, finished, capped } => {
                self.say(&schedule(to_run, finished, capped));
                state.to_run = to_run;
                state.whole =
                    Some(self.bar(ProgressBar::new(to_run as u64), "{bar:30} {pos}/{len} trials  {elapsed}"));
            }
            Progress::Began { trial }
                if state.trials.len() < MOST_BARS && !state.trials.contains_key(trial) =>
            {
                let bar =
                    self.bar(ProgressBar::no_length(), "{spinner} {elapsed:>4}  step {pos:<4} {wide_msg}");
                state.trials.insert(trial.to_owned(), bar.with_message(trial.to_owned()));
            }
            Progress::Began { .. } => {}
            Progress::Noted { text } => self.say(&one_line(text)),
            Progress::Aside { trial, judgement, is_surplus } => {
                state.trials.remove(trial).into_iter().for_each(|bar| self.bars.remove(&bar));
                let remark = if is_surplus { "kept, but another try came first" } else { "it is still due" };
                self.say(&format!("{trial}: {}; {remark}", ending(judgement)));
            }
            Progress::HookFailed { trial, cause } => {
                self.say(&format!("Warning: the after_trial command failed for {trial}: {cause}."))
            }
            Progress::Stepped { trial, steps } => {
                state.trials.get(trial).into_iter().for_each(|bar| bar.set_position(steps.into()))
            }
            Progress::Ended { trial, judgement } => {
                state.trials.remove(trial).into_iter().for_each(|bar| self.bars.remove(&bar));
                state.ended += 1;
                state.whole.iter().for_each(|bar| bar.inc(1));
                self.say(&format!("[{}/{}] {trial}: {}", state.ended, state.to_run, ending(judgement)));
            }
        }
    }

    pub(crate) fn say(&self, line: &str) {
        self.bars.suspend(|| output::message(line));
    }

    pub(crate) fn clear(&self) {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.trials.values().chain(&state.whole).for_each(ProgressBar::finish_and_clear);
    }

    fn bar(&self, bar: ProgressBar, template: &str) -> ProgressBar {
        let bar = self.bars.add(bar);
        if let (false, Ok(style)) = (self.bars.is_hidden(), ProgressStyle::with_template(template)) {
            bar.set_style(style);
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        bar
    }
}

fn schedule(to_run: usize, finished: usize, capped: usize) -> String {
    let mut line = format!("{} to run", count(to_run, "trial"));
    if finished > 0 {
        line += &format!(", {finished} finished earlier");
    }
    if capped > 0 {
        line += &format!(", {capped} out of tries (raise max_tries to allow more)");
    }
    line + "."
}

pub(crate) fn ending(judgement: &Judgement) -> String {
    let objectives = judgement.verdicts.len() - judgement.not_measured().count();
    let solved = judgement.solved().count();
    let steps = count(judgement.steps as usize, "step");
    let line =
        format!("{}, solved {solved} of {objectives}, {steps}, {:.1} s", judgement.status, judgement.seconds);
    let deaths = judgement.dead_hosts.iter().map(|host| format!("host {host} died"));
    let remarks: Vec<_> = judgement.cause.as_deref().map(one_line).into_iter().chain(deaths).collect();
    if remarks.is_empty() { line } else { format!("{line} ({})", remarks.join("; ")) }
}
