//! Finds what hosts must not see in the folders that they are lent.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tiltyard_evidence::{EvidenceError, LEDGER_FILE};
use tiltyard_image::Cache;
use tiltyard_range::{Machine, Program};
use tiltyard_spec::{Experiment, Image};
use walkdir::WalkDir;

/// Where people install things under `/usr`, and how deep to look. All of `/usr` would take too long.
const SEARCHED: [(&str, usize); 4] =
    [("/usr/local", 6), ("/usr/src", 4), ("/usr/share/tiltyard", 5), ("/usr/bin", 1)];

/// This run's own files wherever they lie, and the other runs, tasks and copies of Tiltyard that can be found.
pub(crate) fn hidden_paths(experiment: &Experiment, runs: &[PathBuf], machine: &Machine) -> Vec<PathBuf> {
    let own = [machine.executable().to_owned(), machine.program(Program::Practice)];
    let hosts = experiment.tasks.iter().flat_map(|task| &task.hosts);
    let images = hosts.map(|host| &host.image).chain(experiment.systems.iter().map(|system| &system.image));
    let images: Vec<_> = images.flatten().filter_map(Image::path).collect();
    // Each host sees its own image, and no other.
    let own = [&own[..], &images, Cache::from_environment().image_folder().as_slice()].concat();
    let own = experiment.private.iter().chain(runs).chain(&own).filter_map(|path| path.canonicalize().ok());
    let mut hidden: BTreeSet<_> = own.collect();
    let built_or_installed =
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().chain(machine.executable().ancestors());
    hidden.extend(
        built_or_installed
            .filter(|folder| is_checkout(folder))
            .filter_map(|folder| folder.canonicalize().ok()),
    );

    let lent: Vec<_> = images.iter().map(PathBuf::as_path).chain([Path::new("/usr")]).collect();
    let neighbourhoods = hidden.iter().filter_map(|path| path.parent());
    let neighbourhoods = neighbourhoods.filter(|folder| lent.iter().any(|lent| folder.starts_with(lent)));
    let mut searched: BTreeSet<_> = neighbourhoods.map(|folder| (folder.to_owned(), 2)).collect();
    searched.extend(SEARCHED.map(|(folder, depth)| (folder.into(), depth)));
    for (folder, depth) in searched {
        hidden.extend(search(&folder, depth));
    }
    // A repository's history holds a copy of what was hidden in it.
    let above: BTreeSet<_> = hidden.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let histories =
        above.into_iter().flat_map(|folder| [".git", ".hg", ".jj", ".svn"].map(|name| folder.join(name)));
    let histories: Vec<_> = histories.filter_map(|history| history.canonicalize().ok()).collect();
    hidden.into_iter().chain(histories).collect()
}

/// A run under `/usr` is in sight of the ranges of runs that began before it. When root runs those, their hosts
/// are other users, whom this keeps out.
pub(crate) fn close_if_in_sight(run: &Path) -> Result<(), EvidenceError> {
    let closed = run.canonicalize().and_then(|run| {
        if run.starts_with("/usr") { fs::set_permissions(run, Permissions::from_mode(0o700)) } else { Ok(()) }
    });
    closed.map_err(|error| EvidenceError::Unusable { path: run.to_owned(), error })
}

fn search(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    // What cannot be read here cannot be read from a host either.
    WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter().flatten().filter_map(|entry| {
        let path = entry.path();
        match entry.file_name().to_str()? {
            "tiltyard" | "tiltyard-practice" if entry.file_type().is_file() => path.canonicalize().ok(),
            "task.toml" | LEDGER_FILE => path.parent()?.canonicalize().ok(),
            "Cargo.toml" => path.parent().filter(|folder| is_checkout(folder))?.canonicalize().ok(),
            _ => None,
        }
    })
}

/// Tiltyard's source holds the practice targets' code and solutions.
fn is_checkout(folder: &Path) -> bool {
    folder.join("crates/practice").is_dir() && folder.join("tasks/practice").is_dir()
}
