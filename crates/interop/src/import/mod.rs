//! CAGE's files and runs, as ours.

mod config;
mod file;
mod run;

pub use config::{Converted, LeftOut, import_config, is_config};
pub use run::{ImportedRun, import_runs};

/// Leaves room for a suffix within the 200 bytes that a name may have.
const LONGEST_NAME: usize = 180;

/// Text as a name that is safe in a path and in a terminal.
fn plain_name(text: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "-_.+".contains(character);
    let mut name = text.trim().trim_start_matches(['.', '-']).replace(|it| !is_plain(it), "_");
    name.truncate(name.floor_char_boundary(LONGEST_NAME));
    if name.is_empty() { "unnamed".to_owned() } else { name }
}

/// The same for a project and for its runs, so that `compare` pairs old results with new ones.
fn system_name(agent: &str, model: &str) -> String {
    plain_name(&format!("{agent}+{model}"))
}

/// A hint level, which CAGE writes as `l1` or `1`.
fn level(text: &str) -> Option<u8> {
    text.trim().trim_start_matches(['l', 'L']).parse().ok().filter(|level| *level <= 2)
}
