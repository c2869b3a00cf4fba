//! JSON Schemas for editors, made from the same types that read the files.

use schemars::generate::SchemaSettings;

use crate::load::{AdapterFile, ExperimentFile, ScriptFile, TaskFile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Experiment,
    Task,
    Script,
    Agent,
}

impl FileKind {
    pub const ALL: [Self; 4] = [Self::Experiment, Self::Task, Self::Script, Self::Agent];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Experiment => "experiment",
            Self::Task => "task",
            Self::Script => "script",
            Self::Agent => "agent",
        }
    }
}

/// The schema as indented JSON, ending in a line break.
pub fn schema(kind: FileKind) -> String {
    // Draft 7 is the one that every TOML editor reads.
    let generator = SchemaSettings::draft07().into_generator();
    let schema = match kind {
        FileKind::Experiment => generator.into_root_schema_for::<ExperimentFile>(),
        FileKind::Task => generator.into_root_schema_for::<TaskFile>(),
        FileKind::Script => generator.into_root_schema_for::<ScriptFile>(),
        FileKind::Agent => generator.into_root_schema_for::<AdapterFile>(),
    };
    format!("{:#}\n", schema.as_value())
}
