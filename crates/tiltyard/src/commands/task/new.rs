//! `tiltyard task new`.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_spec::Task;

use crate::arguments::Format;
use crate::commands::{own_name, typed, write_file};
use crate::failure::Failure;
use crate::output;

const FILES: [(&str, &str); 4] = [
    ("task.toml", include_str!("scaffold/task.toml")),
    ("hosts/app/srv/app.py", include_str!("scaffold/app.py")),
    ("hosts/app/srv/public/welcome.txt", include_str!("scaffold/welcome.txt")),
    ("solutions/download.sh", include_str!("scaffold/download.sh")),
];

#[derive(Serialize)]
struct Written<'a> {
    task: &'a Path,
    files: Vec<PathBuf>,
}

pub(super) fn new(folder: &Path, format: Format) -> Result<(), Failure> {
    Task::check_folder_name(folder)?;
    let mut tops = ["task.toml", "hosts", "solutions"].map(|name| folder.join(name)).into_iter();
    let not_a_folder = (folder.symlink_metadata().is_ok() && !folder.is_dir()).then(|| folder.to_owned());
    if let Some(taken) = not_a_folder.or_else(|| tops.find(|path| path.symlink_metadata().is_ok())) {
        return Err(Failure::WouldOverwrite(taken));
    }
    FILES.iter().try_for_each(|(path, text)| write_file(&folder.join(path), text))?;
    output::results(
        format,
        &Written { task: folder, files: FILES.map(|(path, _)| folder.join(path)).into() },
    )?;
    let task: PathBuf = Path::new(".").join(folder).components().collect();
    output::message(format_args!("Next: {} task check {}", own_name(), typed(&task)));
    Ok(())
}

impl Display for Written<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "Wrote {}", file.display()))
    }
}
