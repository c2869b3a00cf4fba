//! What an experiment measures, in a few digests that machines can compare.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tiltyard_evidence::{HOST_IMAGE_SETTING, IMAGE_SETTING, Setup};
use tiltyard_spec::{Experiment, SpecError};

use crate::difference::settings;
use crate::setup::{self, Job};

const PROMPT: &str = "prompt";

/// By setting, over all trials. It leaves out images, which a machine gets only for its own trials.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Fingerprint(pub(crate) BTreeMap<String, String>);

impl Fingerprint {
    pub(crate) fn of(experiment: &Experiment, seed: u64) -> Result<Self, SpecError> {
        let mut digests = BTreeMap::<_, blake3::Hasher>::new();
        // Later attempts follow from the first and the seed.
        for trial in (Experiment { attempts: 1, ..experiment.clone() }).plan(seed)? {
            let setup = setup::setup(&Job::plain(trial), 1);
            for (name, value) in settings(&setup).into_iter().chain([(PROMPT.to_owned(), setup.prompt)]) {
                let digest = digests.entry(name).or_default();
                digest.update(setup.trial.id.as_bytes()).update(blake3::hash(value.as_bytes()).as_bytes());
            }
        }
        Ok(Self(
            digests
                .into_iter()
                .map(|(name, digest)| (name, digest.finalize().to_hex()[..16].to_owned()))
                .collect(),
        ))
    }

    /// The name of a setting that the two do not share. It is the prompt only if nothing else explains that.
    pub(crate) fn difference<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let names: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let differing = names.into_iter().filter(|name| self.0.get(*name) != other.0.get(*name));
        differing.min_by_key(|name| *name == PROMPT).map(String::as_str)
    }
}

/// The digests of a try's images, by the setting's name with its system or task.
pub(crate) fn images_of(setup: &Setup) -> impl Iterator<Item = (String, String)> {
    // Each engine builds a dataset's images for itself, with ids of its own.
    let is_built_here = setup.versions.contains_key("docker");
    setup.measured.iter().filter_map(move |(name, digest)| {
        let owner = match name.as_str() {
            IMAGE_SETTING => format!("system {}", setup.trial.system),
            _ if name.starts_with(HOST_IMAGE_SETTING) && !is_built_here => {
                format!("task {}", setup.trial.task)
            }
            _ => return None,
        };
        Some((format!("{name} of the {owner}"), digest.clone()))
    })
}
