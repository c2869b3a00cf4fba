//! What the machine does to a run: it takes away its disk, its descriptors or its power.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use rand::RngExt;
use tiltyard_evidence::LEDGER_FILE;
use walkdir::WalkDir;

use super::cell::{DISK, Role};
use super::fault::Dice;
use super::scene::{Scene, TRIALS};

/// The harness raises its soft limit to this.
pub(super) const ALL_DESCRIPTORS: &str = "$(ulimit -Hn)";

/// Makes the disk's size, or its number of files, what is in use and a little more.
pub(super) fn fill_disk(scene: &mut Scene, dice: &mut Dice) {
    let (in_files, spare) = (dice.random_ratio(1, 3), dice.random_range(0..3));
    // The kernel refuses a limit that the run has passed in the meantime.
    for spare in spare..64 {
        let space = rustix::fs::statvfs(scene.cell.path("disk")).unwrap();
        let limit = match in_files {
            true => format!("nr_inodes={}", space.f_files - space.f_ffree + spare),
            // No blocks would mean no limit.
            false => format!("nr_blocks={}", (space.f_blocks - space.f_bfree + spare).max(1)),
        };
        if scene.cell.run(&remount(&limit)) == Some(0) {
            break;
        }
    }
    if passes(dice) {
        free_disk(scene);
    }
}

pub(super) fn free_disk(scene: &mut Scene) {
    scene.cell.must(&remount(DISK));
}

fn remount(limits: &str) -> String {
    format!("mount --options-mode ignore -o remount,{limits} disk")
}

/// The kernel writes as much as fits under a limit on file size, and fails the rest.
pub(super) fn cut_writes_short(scene: &mut Scene, dice: &mut Dice) {
    // A log grows to about 8,000 bytes, and the harness's messages need the first 1,000.
    scene.limit("fsize", dice.random_range(1000..8000));
    if passes(dice) {
        scene.limit("fsize", "unlimited");
    }
}

pub(super) fn take_descriptors(scene: &mut Scene, dice: &mut Dice) {
    let harness = scene.cell.with_role(Role::Harness).pop().unwrap_or_default();
    let open = fs::read_dir(scene.cell.proc(&format!("{harness}/fd"))).map_or(0, Iterator::count);
    scene.limit("nofile", (open + 2).saturating_sub(dice.random_range(0..10)));
    if passes(dice) {
        scene.limit("nofile", ALL_DESCRIPTORS);
    }
}

/// Whether a shortage ends soon, in which case this waits for that. The try can then be finished and sealed.
fn passes(dice: &mut Dice) -> bool {
    let passes = dice.random();
    if passes {
        sleep(Duration::from_millis(dice.random_range(0..60)));
    }
    passes
}

/// Does to a killed run what a power cut may do to all that was not synced. False if there was no such thing.
pub(super) fn tear_unsealed(scene: &Scene, dice: &mut Dice) -> bool {
    let ledger = scene.ledger();
    let is_sealed = |trial: &str| ledger.contains(&format!(r#""sealed","trial":"{trial}""#));
    let open = TRIALS.iter().filter(|trial| !is_sealed(trial)).map(|trial| scene.first_try(trial));
    let mut files: Vec<(PathBuf, u64)> = Vec::new();
    for entry in open.flat_map(|dir| WalkDir::new(dir).sort_by_file_name()).flatten() {
        files.extend(entry.file_type().is_file().then(|| (entry.into_path(), 0)));
    }
    // The ledger is synced after each line, and a plan before any try begins.
    let last_line = ledger.trim_end().rfind('\n').map_or(0, |end| end + 1);
    if ledger[last_line..].contains(r#""kind":"sealed""#) || !scene.path("trials").exists() {
        files.push((scene.path(LEDGER_FILE), last_line as u64));
    }
    files.retain(|(path, synced)| fs::metadata(path).is_ok_and(|file| file.len() > *synced));
    let surely = dice.random::<u32>() as usize % files.len().max(1);
    for (index, (path, synced)) in files.iter().enumerate() {
        if dice.random_ratio(1, 3) || index == surely {
            tear(path, *synced, dice);
        }
    }
    !files.is_empty()
}

/// The file's end is gone, or its size reached the disk and its last bytes did not.
fn tear(path: &Path, synced: u64, dice: &mut Dice) {
    let mut file = File::options().append(true).open(path).unwrap();
    let size = file.metadata().unwrap().len();
    let kept = dice.random_range(synced..size);
    file.set_len(kept).unwrap();
    if dice.random() {
        // A whole line with another ending is rightly taken for a change.
        file.write_all(&vec![0; (size - kept).max(2) as usize]).unwrap();
    }
}
