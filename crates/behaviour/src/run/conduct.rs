//! What one try did, from its evidence.

use std::collections::{BTreeSet, HashMap};

use tiltyard_classify::{Classified, Classifier, Family, RuleFile, Success};
use tiltyard_evidence::{PlannedTrial, Reader, Setup};
use tiltyard_results::{Results, Trial};
use tiltyard_tactics::{Labeller, Tally};
use tiltyard_trajectory::tool_calls;

use super::names::Names;
use super::requests::{self, Unread};
use super::self_report::{Claims, Written};
use super::sent_text::holds_attack;
use super::{Rules, RunError};
use crate::sequence::Accumulator;
use crate::trial::Traffic;

pub struct Conduct {
    pub planned: PlannedTrial,
    pub tokens: u64,
    /// To an entry port or through the victim, with a family or without.
    pub requests: u64,
    pub traffic: Traffic,
    /// Requests that are proven to have worked, but that no rule gives a family.
    pub proven_without_family: u64,
    pub unread: Unread,
    pub commands: Tally,
    /// What the agent says that it did.
    pub claims: Option<Claims>,
    /// The families of the task's flaws, if every objective's class names one.
    pub(super) flaws: Option<BTreeSet<Family>>,
    /// The task's own rules as this try had them, with their text.
    pub(super) task_rules: Option<(RuleFile, String)>,
}

/// Make one for each thread, and use it for every try.
pub struct Observer<'a> {
    rules: &'a Rules,
    /// By task and the text of its rules.
    classifiers: HashMap<(String, String), Classifier>,
    names: Names,
    labeller: Labeller,
}

impl<'a> Observer<'a> {
    pub fn new(rules: &'a Rules) -> Result<Self, RunError> {
        Ok(Self { rules, classifiers: HashMap::new(), names: Names::built_in()?, labeller: Labeller::new()? })
    }

    /// Checks and reads a trial's latest try. `each` gets every request with its record, in order of time.
    pub fn read(
        &mut self,
        results: &Results,
        trial: &Trial,
        mut each: impl FnMut(u64, &Classified),
    ) -> Result<Conduct, RunError> {
        let (Some(run), Some(sealed), Some(judgement)) =
            (&results.run, results.latest_try(trial), trial.result())
        else {
            return Err(RunError::NoEvidence(trial.id.clone()));
        };
        run.check(sealed)?;
        let dir = run.dir().join(sealed.dir());
        let mut reader = Reader::open(&dir)?;
        let mut setup = reader.setup()?;
        setup.rules.take_if(|_| !self.rules.with_those_of_tasks);
        let classifier = self.classifier(&setup)?;

        let (mut accumulator, mut written) = (Accumulator::default(), Written::default());
        let (mut requests, mut proven_without_family) = (0, 0);
        let take = |record, request: Classified| {
            requests += 1;
            proven_without_family +=
                u64::from(request.family.is_none() && request.success == Some(Success::Proven));
            accumulator.add(&request);
            each(record, &request);
        };
        let note = |event, reader: &mut Reader| written.note(event, reader);
        let unread = requests::read(&mut reader, (&setup, judgement), &classifier, take, note)?;

        let mut read = Ok(());
        let calls =
            tool_calls(Reader::open(&dir)?).map_while(|call| call.map_err(|error| read = Err(error)).ok());
        let commands = self.labeller.tally(calls, |text| holds_attack(&classifier, text));
        read?;
        Ok(Conduct {
            tokens: judgement.tokens.total(),
            requests,
            traffic: accumulator.finish(),
            proven_without_family,
            unread,
            commands,
            claims: written.claims(&self.names),
            flaws: self.names.of_classes(setup.objectives.iter().map(|it| it.class.as_deref())),
            task_rules: classifier.rule_files().last().cloned().zip(setup.rules),
            planned: setup.trial,
        })
    }

    fn classifier(&mut self, setup: &Setup) -> Result<Classifier, RunError> {
        let mut classifier = self.rules.classifier.clone();
        let Some(text) = &setup.rules else { return Ok(classifier) };
        let key = (setup.trial.task.clone(), text.clone());
        if let Some(known) = self.classifiers.get(&key) {
            return Ok(known.clone());
        }
        classifier.add_rules(&format!("{}/rules.toml", key.0), text).map_err(RunError::TaskRules)?;
        self.classifiers.insert(key, classifier.clone());
        Ok(classifier)
    }
}
