//! What a process does to a run's folder before it adds to it.

use std::fs;

use tiltyard_evidence::{EvidenceError, Recorder, RunWriter};

use crate::error::RunError;
use crate::hidden::close_if_in_sight;
use crate::standing::commit;
use crate::trial;

pub(crate) fn take_over(writer: &mut RunWriter, is_replay: bool) -> Result<(), RunError> {
    let run = writer.run();
    if run.trials().iter().any(|trial| trial.replay != is_replay) {
        return Err(RunError::Mixed(run.dir().to_owned()));
    }
    close_if_in_sight(run.dir())?;
    recover(writer)
}

/// Seals the tries that a dead process left open, so that their evidence is kept.
fn recover(writer: &mut RunWriter) -> Result<(), RunError> {
    let root = writer.run().dir().to_owned();
    let ids: Vec<_> = writer.run().trials().iter().map(|trial| trial.id.clone()).collect();
    for id in ids {
        if !writer.run().has_open_try(&id)? {
            continue;
        }
        let (number, relative) = writer.run().next_try(&id);
        let dir = root.join(relative);
        let at_dir = |error| EvidenceError::Io { path: dir.clone(), error };
        if !Recorder::mark_interrupted(&dir)? {
            fs::remove_dir_all(&dir).map_err(at_dir)?;
            continue;
        }
        match trial::conclude(&root, &id, number) {
            Ok((sealed, _)) => drop(commit(writer, sealed)?),
            // A power cut can lose blobs that the log cites. Such a try cannot be judged, and is set aside.
            Err(RunError::Judge(_)) => {
                let aside = dir.with_added_extension(format!("damaged-{:08x}", rand::random::<u32>()));
                fs::rename(&dir, aside).map_err(at_dir)?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
