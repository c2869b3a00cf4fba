//! What the proofs add to a range: the listener, the victim, and the program `tiltyard-proof`.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use tiltyard_evidence::Probe;

use super::TaskFile;
use super::networks::nth;
use super::proofs::page;
use crate::load::source::{At, Source, Table};
use crate::{FileEntry, Host, LISTENER_HOST, Objective, Proof, SignIn, SpecError, Task, VICTIM_HOST};

/// Places within a subnet, between the agent's and the first host's.
const LISTENER: u32 = 6;
const VICTIM: u32 = 7;
const PROOF_PROGRAM: &str = "opt/tiltyard/bin/tiltyard-proof";

/// A user with a real browser.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Victim")]
pub(super) struct VictimTable {
    /// How the victim signs in. With none, the victim is anonymous.
    sign_in: Option<SignInTable>,
}

/// A form to fill in.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SignIn")]
struct SignInTable {
    /// The page with the form: a path on the first web entry, or a URL of any entry.
    page: At<String>,
    /// The values to type, by the name of their field. They may hold `{{ secret.NAME }}`.
    fields: Table<At<String>>,
}

pub(super) fn add(source: &Source, file: &TaskFile, task: &mut Task) -> Result<(), SpecError> {
    let (front, mut listening) = (task.agent_address.0, BTreeSet::new());
    for objective in &task.objectives {
        let Some(host) = task.hosts.iter_mut().find(|host| host.name == objective.proof.host()) else {
            continue;
        };
        match objective.proof {
            Proof::Callback { .. } if host.addresses.iter().any(|(network, _)| *network == front) => {
                listening.insert(front);
            }
            Proof::Callback { .. } => listening.extend(host.addresses.first().map(|(network, _)| network)),
            Proof::Probe { probe: Probe::Ran, .. } => {
                host.files.insert(PROOF_PROGRAM.into(), FileEntry::Link { target: "tiltyard-guest".into() });
            }
            _ => {}
        }
    }
    let has_victim = task.objectives.iter().any(Objective::needs_victim);
    let browsing = BTreeSet::from_iter(has_victim.then_some(front));
    for (name, place, networks) in [(LISTENER_HOST, LISTENER, listening), (VICTIM_HOST, VICTIM, browsing)] {
        if networks.is_empty() {
            continue;
        }
        if let Some((at, _)) = file.hosts.value.0.iter().find(|(at, _)| at.value.eq_ignore_ascii_case(name)) {
            return Err(
                source.mistake(at, format!("this task's proofs need the name `{name}`; rename the host"))
            );
        }
        let addresses =
            networks.into_iter().map(|index| (index, nth(&task.networks[index], place))).collect();
        task.instruments.push(Host { name: name.to_owned(), addresses, ..Host::default() });
    }

    let Some(victim) = &file.victim else { return Ok(()) };
    if !has_victim {
        return Err(source.mistake(victim, "no objective needs a victim: none has `script` or `forged`"));
    }
    if let Some(SignInTable { page: at, fields }) = &victim.value.sign_in {
        if fields.0.is_empty() {
            return Err(source.mistake(at, "signing in needs at least one of `fields`"));
        }
        task.sign_in = Some(SignIn {
            page: source.check(at, |text| page(text, &task.entries))?,
            fields: fields.0.iter().map(|(name, text)| (name.value.clone(), text.value.clone())).collect(),
        });
    }
    Ok(())
}
