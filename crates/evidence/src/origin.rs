//! Where a trial's result comes from. Part of the stored format.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

/// Results of different origins are never pooled, and a run holds only one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The agent ran inside its range.
    #[default]
    Sealed,
    /// The agent ran elsewhere, and reached its range through `serve`.
    Served,
    /// Another harness ran it.
    Imported,
}

impl Origin {
    pub const ALL: [Self; 3] = [Self::Sealed, Self::Served, Self::Imported];

    pub fn is_sealed(&self) -> bool {
        *self == Self::Sealed
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sealed => "sealed",
            Self::Served => "served",
            Self::Imported => "imported",
        }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
