//! Internal to Tiltyard. Owns other tools' formats, in and out.
//!
//! It reads and writes files, and starts nothing. `docs/export.md` and `docs/switching.md` describe the formats.

mod error;
mod export;
mod import;

pub use error::InteropError;
pub use export::{Exported, Target, export};
pub use import::{Converted, ImportedRun, LeftOut, import_config, import_runs, is_config};
