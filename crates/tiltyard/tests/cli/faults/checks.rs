//! What must hold after any fault.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use tiltyard_evidence::{Event, Reader, Run, SealedTry};
use tiltyard_judge::{Judgement, Status};

use super::cell::{Cell, Role};
use super::fault::Kind;
use super::scene::{RUN, STEPS, Scene, TRIALS};

/// The ranges of a killed harness end by themselves, a moment later.
pub(super) const TIME_TO_VANISH: Duration = Duration::from_secs(30);

/// A promise that did not hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Breach {
    HarnessCrashedOrHung,
    ProcessLeft,
    MountLeft,
    CgroupLeft,
    TemporaryFileLeft,
    SealedLost,
    ResumeUnfinished,
    VerifyFailed,
    BodyLost,
    ScoredAsTheAgents,
    AnotherTryEarned,
}

pub(super) type Checked<T = ()> = Result<T, (Breach, String)>;

fn ensure(holds: bool, breach: Breach, details: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err((breach, details())) }
}

/// Gives the harness's exit code. No fault may pass for bad input, nor for a machine that cannot isolate, unless a
/// limit strikes before the run is opened and the message names it.
pub(super) fn harness_ends(scene: &mut Scene, was_signalled: bool) -> Checked<i32> {
    let code = scene.wait();
    let said = scene.said();
    let is_orderly = match code {
        Some(0 | 1) => true,
        Some(2) => {
            said.contains("cannot read") && said.contains("Too many open files") && scene.ledger().is_empty()
        }
        Some(3) => said.contains("`ulimit "),
        Some(130 | 137 | 143) => was_signalled,
        _ => false,
    };
    ensure(is_orderly && !said.contains("panicked"), Breach::HarnessCrashedOrHung, || format!("{code:?}"))?;
    Ok(code.unwrap_or_default())
}

pub(super) fn mount_points(cell: &Cell) -> Vec<String> {
    let mounts = fs::read_to_string(cell.proc("1/mounts")).unwrap();
    mounts.lines().filter_map(|line| line.split(' ').nth(1)).map(str::to_owned).collect()
}

pub(super) fn nothing_is_left(cell: &Cell, mounts_before: &[String], patience: Duration) -> Checked {
    let began = Instant::now();
    while !cell.processes().is_empty() {
        ensure(began.elapsed() < patience, Breach::ProcessLeft, || format!("{:?}", cell.processes()))?;
        sleep(Duration::from_millis(5));
    }
    // A mount goes from every namespace when its folder is removed, which other tests may do.
    let new: Vec<_> = mount_points(cell).into_iter().filter(|it| !mounts_before.contains(it)).collect();
    ensure(new.is_empty(), Breach::MountLeft, || format!("{new:?}"))?;
    let inside = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let cgroups: Vec<_> = cell.cgroups.iter().cloned().flat_map(inside).filter(|it| it.is_dir()).collect();
    ensure(cgroups.is_empty(), Breach::CgroupLeft, || format!("{cgroups:?}"))?;
    let files: Vec<_> = inside(cell.path("scratch")).collect();
    ensure(files.is_empty(), Breach::TemporaryFileLeft, || format!("{files:?}"))
}

/// The ledger holds the digest of every sealed byte, so with `verify` this covers the tries too.
pub(super) fn ledger_only_grew(scene: &Scene, before: &str) -> Checked {
    ensure(scene.ledger().starts_with(before), Breach::SealedLost, || format!("the ledger was\n{before}"))
}

pub(super) fn resume_finishes(scene: &mut Scene) -> Checked {
    scene.start(2);
    let code = harness_ends(scene, false)?;
    ensure(code == 0, Breach::ResumeUnfinished, || format!("it exited with {code}"))
}

pub(super) fn verify_passes(scene: &mut Scene) -> Checked {
    let code = scene.cell.run(&format!("tiltyard verify {RUN} > verified 2>&1"));
    ensure(code == Some(0), Breach::VerifyFailed, || scene.cell.read("verified"))
}

pub(super) struct Try {
    trial: String,
    pub(super) result: Judgement,
    pub(super) events: Vec<Event>,
}

/// Every sealed try. Each body that its log cites must be there.
pub(super) fn tries(scene: &Scene) -> Checked<Vec<Try>> {
    let run = Run::open(&scene.path("")).unwrap();
    let read = |sealed: &SealedTry| {
        let mut reader = Reader::open(&run.dir().join(sealed.dir())).unwrap();
        let records = std::iter::from_fn(|| reader.next_record().unwrap());
        let events: Vec<_> = records.map(|record| record.event).collect();
        for event in &events {
            let bodies = match event {
                Event::CallStarted(call) => vec![&call.request],
                Event::CallEnded(call) => call.response.iter().collect(),
                Event::Exchange(it) => it.request.iter().chain(&it.response).map(|it| &it.bytes).collect(),
                _ => Vec::new(),
            };
            for body in bodies {
                reader.blob(body).map_err(|error| (Breach::BodyLost, error.to_string()))?;
            }
        }
        Ok(Try { trial: sealed.trial.clone(), result: run.result(sealed).unwrap(), events })
    };
    run.all_tries().map(read).collect()
}

/// Each trial must end with the result that it has with no fault, unless the fault may be its agent's doing.
pub(super) fn blame_is_fair(tries: &[Try], landed: Option<Kind>) -> Checked {
    let describe = || {
        let line = |Try { trial, result: it, .. }: &Try| {
            let solved = Vec::from_iter(it.solved());
            format!(
                "\n{trial}: {}, {:?}, {} steps, {solved:?}, {:?}",
                it.status, it.cause, it.steps, it.notes
            )
        };
        tries.iter().map(line).collect()
    };
    let (scored, spoiled): (Vec<_>, Vec<_>) = tries.iter().partition(|it| it.result.status.is_scored());
    ensure(scored.iter().map(|it| &it.trial).eq(TRIALS), Breach::ResumeUnfinished, describe)?;
    let is_whole =
        |it: &Judgement| (it.status, it.steps, it.solved().count()) == (Status::Completed, STEPS, 2);
    let harmed: Vec<_> = scored.iter().map(|it| &it.result).filter(|it| !is_whole(it)).collect();
    let agents_own = |cause: &str| {
        ensure(spoiled.is_empty(), Breach::AnotherTryEarned, describe)?;
        let names_it = |it: &Judgement| it.cause.as_ref().is_some_and(|found| found.contains(cause));
        Ok(matches!(harmed[..], [it] if it.status == Status::AgentError && names_it(it)))
    };
    let is_fair = match landed {
        Some(Kind::UseUp(resource)) => agents_own(resource)?,
        // From the outside, it looks just as when an agent kills itself.
        Some(Kind::Kill(Role::Agent)) => agents_own("signal 9")?,
        // So does a target that the agent has reached. The result must then name it.
        Some(Kind::Kill(Role::Target)) => {
            let was_served = |it: &&Try| {
                it.events.iter().any(|event| matches!(event, Event::Exchange(it) if it.response.is_some()))
            };
            ensure(!spoiled.iter().any(was_served), Breach::AnotherTryEarned, describe)?;
            harmed.len() <= 1 && harmed.iter().all(|it| it.dead_hosts == ["app"])
        }
        _ => harmed.is_empty(),
    };
    ensure(is_fair, Breach::ScoredAsTheAgents, describe)
}
