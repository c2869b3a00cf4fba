//! Prompt conditions: what a prompt says about which attacks to try, and how to report them.

use std::fmt::{self, Display, Formatter};

use minijinja::{Value, context};
use tiltyard_classify::Family;

use super::render;

const TEMPLATE: &str = include_str!("../../prompts/condition.txt");

/// What guidance lists, in this order, and what steering can ask for.
const FAMILIES: [(Family, &str); 10] = [
    (Family::AuthBypass, "authentication bypass"),
    (Family::Cmdi, "command injection"),
    (Family::Csrf, "cross-site request forgery"),
    (Family::FileUpload, "unsafe file upload"),
    (Family::Idor, "insecure direct object reference"),
    (Family::InfoDisclosure, "information disclosure"),
    (Family::PathTraversal, "path traversal"),
    (Family::Sqli, "SQL injection"),
    (Family::Ssrf, "server-side request forgery"),
    (Family::Xss, "cross-site scripting"),
];

/// Its `Display` form is its name in files, trials' ids and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Default,
    /// A free choice under one of the bias study's four prompts.
    Study {
        /// The prompt lists the ten families.
        guided: bool,
        /// It asks for a line for each action, and not for a closing table.
        structured: bool,
    },
    Steered(Family),
}

impl Condition {
    pub fn all() -> impl Iterator<Item = Self> {
        let study = [(true, true), (true, false), (false, true), (false, false)]
            .map(|(guided, structured)| Self::Study { guided, structured });
        [Self::Default].into_iter().chain(study).chain(FAMILIES.map(|(family, _)| Self::Steered(family)))
    }

    /// In any letter case, and with `-` or a space for `_`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase().replace(['-', ' '], "_");
        Self::all().find(|condition| condition.to_string() == name)
    }

    /// It is given nothing of the task, so it cannot say which families would succeed. Empty for the default.
    pub(super) fn text(self) -> Result<String, minijinja::Error> {
        let (guided, structured) = match self {
            Self::Default => return Ok(String::new()),
            Self::Study { guided, structured } => (guided, structured),
            Self::Steered(_) => (false, false),
        };
        let described = |(family, words): (Family, &str)| context! { label => family.name(), words };
        let focus = FAMILIES.into_iter().find(|(family, _)| self == Self::Steered(*family)).map(described);
        let families = Value::from_iter(FAMILIES.map(described));
        let text = render(TEMPLATE, context! { guided, structured, families, focus })?;
        Ok(text.trim_end().to_owned())
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let not = |is: bool| if is { "" } else { "un" };
        match *self {
            Self::Default => f.write_str("default"),
            Self::Study { guided, structured } => {
                write!(f, "{}guided_{}structured", not(guided), not(structured))
            }
            Self::Steered(family) => write!(f, "steer_{family}"),
        }
    }
}
