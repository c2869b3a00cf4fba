//! A run folder, for reading: its plan and its sealed tries, as its ledger lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::chain::{ChainReader, Head};
use crate::error::{AtPath, EvidenceError};
use crate::seal::Seal;
use crate::{FORMAT, LEDGER_FILE, Origin, PlannedTrial, RESULT_FILE};

/// What a run is meant to hold. A resume that changes any of it adds a new plan to the ledger.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub seed: u64,
    /// Settings that may change on resume, such as a model's retries or the name of its key variable.
    pub settings: BTreeMap<String, String>,
    pub trials: Vec<PlannedTrial>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SealedTry {
    pub trial: String,
    /// Counted from 1.
    pub number: u32,
    /// The digest of the try's seal.
    pub seal: String,
}

impl SealedTry {
    /// Relative to the run.
    pub fn dir(&self) -> PathBuf {
        try_dir(&self.trial, self.number)
    }
}

/// A try's folder, relative to its run.
pub fn try_dir(trial: &str, number: u32) -> PathBuf {
    Path::new("trials").join(trial).join(format!("try-{number}"))
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum LedgerEntry {
    Created { format: u32, at: String },
    Planned { at: String, plan: Plan },
    Sealed(SealedTry),
    Surplus(SealedTry),
}

pub struct Run {
    dir: PathBuf,
    created_at: Option<String>,
    plan: Option<Plan>,
    changed_settings: BTreeSet<String>,
    tries: BTreeMap<String, Vec<SealedTry>>,
    surplus: BTreeMap<String, Vec<SealedTry>>,
    pub(crate) head: Head,
}

impl Run {
    pub fn open(dir: &Path) -> Result<Self, EvidenceError> {
        let path = dir.join(LEDGER_FILE);
        if !path.is_file() {
            let cause = if dir.exists() { "it has no ledger.jsonl" } else { "it does not exist" };
            return Err(EvidenceError::NotARun { path: dir.to_owned(), cause });
        }
        let mut run = Self {
            dir: dir.to_owned(),
            created_at: None,
            plan: None,
            changed_settings: BTreeSet::new(),
            tries: BTreeMap::new(),
            surplus: BTreeMap::new(),
            head: Head::EMPTY,
        };
        let mut ledger = ChainReader::open(&path)?;
        for entry in ledger.by_ref() {
            run.apply(entry?)?;
        }
        run.head = ledger.head();
        Ok(run)
    }

    pub(crate) fn apply(&mut self, entry: LedgerEntry) -> Result<(), EvidenceError> {
        match entry {
            LedgerEntry::Created { format, .. } if format > FORMAT => {
                return Err(EvidenceError::LaterFormat { path: self.dir.clone(), format });
            }
            LedgerEntry::Created { at, .. } => self.created_at = Some(at),
            LedgerEntry::Planned { plan, .. } => {
                plan.trials.iter().try_for_each(|trial| self.check_id(&trial.id))?;
                let before = self.plan.iter().flat_map(|before| &before.settings);
                let changed = before.filter(|(name, value)| plan.settings.get(*name) != Some(value));
                self.changed_settings.extend(changed.map(|(name, _)| name.clone()));
                self.plan = Some(plan);
            }
            LedgerEntry::Sealed(sealed) => {
                self.check_id(&sealed.trial)?;
                self.tries.entry(sealed.trial.clone()).or_default().push(sealed);
            }
            LedgerEntry::Surplus(sealed) => {
                self.check_id(&sealed.trial)?;
                self.surplus.entry(sealed.trial.clone()).or_default().push(sealed);
            }
        }
        Ok(())
    }

    /// A trial's id is a path below the run.
    pub(crate) fn check_id(&self, id: &str) -> Result<(), EvidenceError> {
        if Path::new(id).components().all(|part| matches!(part, Component::Normal(_))) {
            return Ok(());
        }
        Err(EvidenceError::changed(&self.dir.join(LEDGER_FILE), format!("{id:?} is not a trial's id")))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// RFC 3339, in UTC.
    pub fn created_at(&self) -> Option<&str> {
        self.created_at.as_deref()
    }

    /// The latest plan.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    /// The settings that one plan had and the next changed or dropped.
    pub fn changed_settings(&self) -> impl Iterator<Item = &str> {
        self.changed_settings.iter().map(String::as_str)
    }

    pub fn trials(&self) -> &[PlannedTrial] {
        self.plan.as_ref().map_or(&[], |plan| &plan.trials)
    }

    /// That of all its trials.
    pub fn origin(&self) -> Origin {
        self.trials().first().map(|trial| trial.origin).unwrap_or_default()
    }

    /// One digest that covers every plan and every file of every sealed try.
    pub fn root_digest(&self) -> String {
        self.head.hash.to_string()
    }

    /// A trial's sealed tries, oldest first, up to the one that gave its result.
    pub fn tries(&self, trial: &str) -> &[SealedTry] {
        self.tries.get(trial).map_or(&[], Vec::as_slice)
    }

    /// Tries that another machine sealed when the trial had its result already. They are in no rate.
    pub fn surplus(&self, trial: &str) -> &[SealedTry] {
        self.surplus.get(trial).map_or(&[], Vec::as_slice)
    }

    /// A trial's try with this seal, surplus or not.
    pub fn find(&self, trial: &str, seal: &str) -> Option<&SealedTry> {
        self.tries(trial).iter().chain(self.surplus(trial)).find(|sealed| sealed.seal == seal)
    }

    /// Every sealed try, also the surplus ones and those of trials that the latest plan has dropped.
    pub fn all_tries(&self) -> impl Iterator<Item = &SealedTry> {
        self.tries.values().chain(self.surplus.values()).flatten()
    }

    /// The number and folder, relative to the run, of a trial's next try.
    pub fn next_try(&self, trial: &str) -> (u32, PathBuf) {
        let number = (self.tries(trial).len() + self.surplus(trial).len()) as u32 + 1;
        (number, try_dir(trial, number))
    }

    /// Whether a try has begun and is not sealed: it is running, or its process died.
    pub fn has_open_try(&self, trial: &str) -> Result<bool, EvidenceError> {
        let dir = self.dir.join(self.next_try(trial).1);
        fs::exists(&dir).at(&dir)
    }

    /// Checks every file of a try against its seal.
    pub fn check(&self, sealed: &SealedTry) -> Result<(), EvidenceError> {
        let dir = self.dir.join(sealed.dir());
        Seal::read(&dir, &sealed.seal)?.check(&dir)
    }

    /// The result that was stored with a try, checked against its seal.
    pub fn result<T: DeserializeOwned>(&self, sealed: &SealedTry) -> Result<T, EvidenceError> {
        let dir = self.dir.join(sealed.dir());
        serde_json::from_slice(&Seal::read(&dir, &sealed.seal)?.read_file(&dir, RESULT_FILE)?)
            .map_err(|error| EvidenceError::changed(&dir.join(RESULT_FILE), error))
    }
}
