//! One run with one fault, then a resume, with every check on the way.

use std::time::Duration;

use rand::RngExt;
use tiltyard_evidence::Event;

use super::cell::Role;
use super::checks::{self, Checked, TIME_TO_VANISH, Try};
use super::fault::{Dice, Fault, Kind, Lapse, Mishap};
use super::mishaps;
use super::provider::provider_for;
use super::scene::Scene;
use crate::support::{Answer, Lab};

pub(super) struct Aftermath {
    /// The fault really befell the run. If not, the checks were made all the same.
    pub(super) has_landed: bool,
    pub(super) tries: Vec<Try>,
}

/// A breach comes with what the harness said.
pub(super) fn play(lab: &Lab, fault: &Fault) -> Checked<Aftermath> {
    let (mut scene, mut said) = (Scene::new(lab), String::new());
    play_in(&mut scene, fault, &mut said).map_err(|(breach, details)| {
        let last = Some(scene.said()).filter(|last| *last != said).unwrap_or_default();
        (breach, format!("{details}\n{said}{last}"))
    })
}

fn play_in(scene: &mut Scene, fault: &Fault, said: &mut String) -> Checked<Aftermath> {
    let (kind, mut dice) = (fault.kind, fault.dice.clone());
    let mounts = checks::mount_points(&scene.cell);
    let provider = provider_for(fault);
    scene.use_provider(&provider, if kind == Kind::Provider(Lapse::Stall) { "stall = '300ms'" } else { "" });
    scene.start(fault.jobs);
    let is_due = !matches!(kind, Kind::Provider(_) | Kind::UseUp(_)) && scene.reach(fault.moment);
    let mut ledger = scene.ledger();
    let was_killed = is_due && strike(scene, kind, &mut dice);
    let stops_harness =
        matches!(kind, Kind::Kill(Role::Harness) | Kind::Interrupt | Kind::Machine(Mishap::PowerCut));
    let code = checks::harness_ends(scene, stops_harness)?;
    *said = scene.said();
    checks::nothing_is_left(&scene.cell, &mounts, TIME_TO_VANISH)?;
    checks::ledger_only_grew(scene, &ledger)?;
    let was_torn =
        kind == Kind::Machine(Mishap::PowerCut) && code == 137 && mishaps::tear_unsealed(scene, &mut dice);
    ledger = scene.ledger();
    if !ledger.is_empty() {
        checks::verify_passes(scene)?;
    }

    if kind == Kind::Machine(Mishap::FullDisk) {
        mishaps::free_disk(scene);
    }
    let was_called = provider.calls().len() > fault.call as usize;
    provider.answer_with(|_| Answer::text());
    scene.use_provider(&provider, "");
    checks::resume_finishes(scene)?;
    checks::nothing_is_left(&scene.cell, &mounts, Duration::ZERO)?;
    checks::ledger_only_grew(scene, &ledger)?;
    checks::verify_passes(scene)?;

    let tries = checks::tries(scene)?;
    let has_landed = match kind {
        Kind::Kill(Role::Harness) => code == 137,
        Kind::Kill(_) => was_killed,
        Kind::Interrupt => matches!(code, 130 | 143),
        Kind::Machine(Mishap::PowerCut) => was_torn,
        // Nothing else goes wrong, so any error that the harness reports is of this cause.
        Kind::Machine(_) => is_due && (code != 0 || tries.iter().flat_map(|it| &it.events).any(is_setback)),
        Kind::Provider(_) | Kind::UseUp(_) => was_called,
    };
    checks::blame_is_fair(&tries, has_landed.then_some(kind))?;
    Ok(Aftermath { has_landed, tries })
}

fn is_setback(event: &Event) -> bool {
    matches!(event, Event::ProviderFailed { .. })
}

/// Whether a process other than the harness was killed.
fn strike(scene: &mut Scene, kind: Kind, dice: &mut Dice) -> bool {
    match kind {
        Kind::Kill(Role::Harness) | Kind::Machine(Mishap::PowerCut) => scene.signal("KILL"),
        Kind::Interrupt => scene.signal(if dice.random() { "INT" } else { "TERM" }),
        Kind::Kill(role) => {
            let found = scene.look_for(|| Some(scene.cell.with_role(role)).filter(|ids| !ids.is_empty()));
            return found.is_some_and(|ids| scene.cell.kill(ids[dice.random::<u32>() as usize % ids.len()]));
        }
        Kind::Machine(Mishap::FullDisk) => mishaps::fill_disk(scene, dice),
        Kind::Machine(Mishap::ShortWrite) => mishaps::cut_writes_short(scene, dice),
        Kind::Machine(Mishap::NoDescriptors) => mishaps::take_descriptors(scene, dice),
        Kind::Provider(_) | Kind::UseUp(_) => {}
    }
    false
}
