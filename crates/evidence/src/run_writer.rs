//! A run folder, for the one process that may add to it.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::path::Path;
use std::time::SystemTime;

use serde::Serialize;

use crate::chain::ChainWriter;
use crate::error::{AtPath, EvidenceError};
use crate::run::{LedgerEntry, try_dir};
use crate::seal::{Arrived, Seal};
use crate::{FORMAT, LEDGER_FILE, Plan, RESULT_FILE, Run, SealedTry};

pub struct RunWriter {
    run: Run,
    ledger: ChainWriter,
    /// The kernel drops this lock with the process, however that ends.
    _lock: File,
}

impl RunWriter {
    /// Opens a run, or makes one in a folder that is missing or empty.
    pub fn open(dir: &Path) -> Result<Self, EvidenceError> {
        Self::open_copy(dir, timestamp())
    }

    /// The same, but a new run says that it was created when the run that it copies was.
    pub fn open_copy(dir: &Path, created_at: String) -> Result<Self, EvidenceError> {
        let unusable = |error| EvidenceError::of_opening(dir, error);
        fs::create_dir_all(dir).map_err(unusable)?;
        let path = dir.join(LEDGER_FILE);
        // A file system's own top folder counts as empty.
        let is_content = |entry: fs::DirEntry| entry.file_name() != "lost+found";
        if fs::read_dir(dir).map_err(unusable)?.flatten().any(is_content) && !path.exists() {
            return Err(EvidenceError::NotARun { path: dir.to_owned(), cause: "it holds other files" });
        }
        let lock = OpenOptions::new().create(true).append(true).open(&path).map_err(unusable)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(EvidenceError::Locked { path: dir.to_owned() }),
            other => other.at(&path)?,
        }
        let run = Run::open(dir)?;
        let mut writer = Self { ledger: ChainWriter::open(&path, run.head)?, run, _lock: lock };
        if writer.run.head.lines == 0 {
            writer.append(LedgerEntry::Created { format: FORMAT, at: created_at })?;
        }
        Ok(writer)
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Records the plan, unless it is the latest one already.
    pub fn plan(&mut self, plan: Plan) -> Result<(), EvidenceError> {
        if self.run.plan() == Some(&plan) {
            return Ok(());
        }
        self.check_origins(&plan)?;
        self.append(LedgerEntry::Planned { at: timestamp(), plan })
    }

    pub fn check_origins(&self, plan: &Plan) -> Result<(), EvidenceError> {
        let mut origins = self.run.trials().iter().chain(&plan.trials).map(|trial| trial.origin);
        let held = origins.next().unwrap_or_default();
        match origins.find(|origin| *origin != held) {
            Some(new) => Err(EvidenceError::OtherOrigin { path: self.run.dir().to_owned(), held, new }),
            None => Ok(()),
        }
    }

    /// Makes a try count. Until then it is open, and a resume treats it as interrupted.
    pub fn commit(&mut self, sealed: SealedTry) -> Result<(), EvidenceError> {
        self.append(LedgerEntry::Sealed(sealed))
    }

    /// Keeps a try of a trial that has its result already.
    pub fn commit_surplus(&mut self, sealed: SealedTry) -> Result<(), EvidenceError> {
        self.append(LedgerEntry::Surplus(sealed))
    }

    /// Moves a try that was sealed elsewhere to its trial's next folder. It is open there until it is committed.
    pub fn take_in(&self, trial: &str, arrived: Arrived) -> Result<SealedTry, EvidenceError> {
        self.run.check_id(trial)?;
        let (number, relative) = self.run.next_try(trial);
        let dir = self.run.dir().join(&relative);
        dir.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::rename(arrived.dir, &dir))
            .at(&dir)?;
        sync_parents(self.run.dir(), &relative)?;
        Ok(SealedTry { trial: trial.to_owned(), number, seal: arrived.seal })
    }

    fn append(&mut self, entry: LedgerEntry) -> Result<(), EvidenceError> {
        self.ledger.append(&entry)?;
        self.run.head = self.ledger.head();
        self.run.apply(entry)?;
        self.ledger.sync()
    }
}

/// Stores a try's result and seals its folder. Tries can be sealed side by side, then committed in turn.
pub fn seal_try(
    run: &Path,
    trial: &str,
    number: u32,
    result: &impl Serialize,
) -> Result<SealedTry, EvidenceError> {
    let relative = try_dir(trial, number);
    let dir = run.join(&relative);
    let path = dir.join(RESULT_FILE);
    fs::write(&path, serde_json::to_vec_pretty(result).at(&path)?).at(&path)?;
    let seal = Seal::write(&dir)?;
    sync_parents(run, &relative)?;
    Ok(SealedTry { trial: trial.to_owned(), number, seal })
}

fn sync_parents(run: &Path, relative: &Path) -> Result<(), EvidenceError> {
    let mut parents = relative.ancestors().skip(1).map(|parent| run.join(parent));
    parents.try_for_each(|parent| File::open(&parent).and_then(|folder| folder.sync_all()).at(&parent))
}

/// The present time in RFC 3339.
pub fn timestamp() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}
