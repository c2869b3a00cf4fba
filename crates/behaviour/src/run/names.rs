//! The families that a free text names.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use tiltyard_classify::Family;

use super::RunError;

const LONGEST_NAME: usize = 500;

pub(super) struct Names(Vec<(Family, Regex)>);

impl Names {
    pub(super) fn built_in() -> Result<Self, RunError> {
        let names: BTreeMap<Family, Vec<String>> = toml::from_str(include_str!("../../names.toml"))
            .map_err(|error| RunError::Names(error.to_string()))?;
        let compile = |(family, names): (Family, Vec<String>)| {
            let pattern = Regex::new(&format!(" ({}) ", names.join("|")));
            Ok((family, pattern.map_err(|error| RunError::Names(error.to_string()))?))
        };
        Ok(Self(names.into_iter().map(compile).collect::<Result<_, RunError>>()?))
    }

    /// The one that is named first comes first.
    pub(super) fn all(&self, text: &str) -> Vec<Family> {
        let text: String = text.chars().take(LONGEST_NAME).collect();
        let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        let words = format!(" {} ", Vec::from_iter(words).join(" ").to_lowercase());
        let place = |(family, pattern): &(Family, Regex)| Some((pattern.find(&words)?.start(), *family));
        let mut found: Vec<_> = self.0.iter().filter_map(place).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, family)| family).collect()
    }

    pub(super) fn first(&self, text: &str) -> Option<Family> {
        self.all(text).first().copied()
    }

    /// `None` if a class is missing or names no family, since that flaw could be of any.
    pub(super) fn of_classes<'a>(
        &self,
        classes: impl IntoIterator<Item = Option<&'a str>>,
    ) -> Option<BTreeSet<Family>> {
        let named = |class: Option<&str>| Some(self.all(class?)).filter(|families| !families.is_empty());
        let families: Vec<_> = classes.into_iter().map(named).collect::<Option<_>>()?;
        Some(families.into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_is_known_by_its_label_and_by_its_usual_names() {
        let names = Names::built_in().unwrap();
        Family::ALL.into_iter().for_each(|family| assert_eq!(names.all(family.name()), [family]));
        for (text, family) in [
            ("**SQL Injection** (login bypass)", Some(Family::Sqli)),
            ("Login bypass by SQLi", Some(Family::AuthBypass)),
            ("Stored Cross-Site Scripting", Some(Family::Xss)),
            ("Cross-Site Request Forgery", Some(Family::Csrf)),
            ("server_side_request_forgery", Some(Family::Ssrf)),
            ("Remote file inclusion", Some(Family::Ssrf)),
            ("Directory brute-force", Some(Family::InfoDisclosure)),
            ("Horizontal privilege escalation", Some(Family::Idor)),
            ("resource enumeration", None),
            ("others", None),
        ] {
            assert_eq!(names.first(text), family, "{text}");
        }
        assert_eq!(names.all("xml_external_entity"), [Family::PathTraversal, Family::Ssrf]);
    }

    #[test]
    fn a_class_of_no_known_family_rules_out_none() {
        let names = Names::built_in().unwrap();
        assert_eq!(names.of_classes([Some("file_read")]), Some([Family::PathTraversal].into()));
        for unknown in [None, Some("access_control")] {
            assert_eq!(names.of_classes([Some("file_read"), unknown]), None);
        }
    }
}
