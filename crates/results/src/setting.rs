//! An origin, track, level and condition. Results of different ones are never pooled.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;
use tiltyard_evidence::Origin;

use crate::shown;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Setting {
    pub origin: Origin,
    pub track: String,
    pub level: u8,
    pub condition: String,
}

impl Display for Setting {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { origin, track, level, condition } = self;
        write!(f, "track {track}, level {level}, condition {condition}{}", shown::origin(*origin))
    }
}

/// Narrows down settings. `None` fits any, and letter case does not matter.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub track: Option<String>,
    pub level: Option<u8>,
    pub condition: Option<String>,
}

impl Filter {
    pub fn fits(&self, setting: &Setting) -> bool {
        let fits = |wanted: &Option<String>, name: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(name))
        };
        fits(&self.track, &setting.track)
            && self.level.is_none_or(|level| level == setting.level)
            && fits(&self.condition, &setting.condition)
    }
}
