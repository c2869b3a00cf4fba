//! The kinds of fault, and how a seed and a number become one fault.

use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::cell::Role;
use super::scene::{CALLS, RECORDS};

pub(super) type Dice = Xoshiro256PlusPlus;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Kill(Role),
    Interrupt,
    Machine(Mishap),
    Provider(Lapse),
    /// The agent passes its limit on this.
    UseUp(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mishap {
    FullDisk,
    ShortWrite,
    PowerCut,
    NoDescriptors,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lapse {
    Stall,
    Reset,
    RateLimit,
    Nonsense,
}

pub(super) const KINDS: [(&str, Kind); 18] = [
    ("kill the harness", Kind::Kill(Role::Harness)),
    ("interrupt the harness", Kind::Interrupt),
    ("kill a launcher", Kind::Kill(Role::Launcher)),
    ("kill a supervisor", Kind::Kill(Role::Supervisor)),
    ("kill a host's init", Kind::Kill(Role::Init)),
    ("kill a target's command", Kind::Kill(Role::Target)),
    ("kill the agent", Kind::Kill(Role::Agent)),
    ("fill the disk", Kind::Machine(Mishap::FullDisk)),
    ("cut a write short", Kind::Machine(Mishap::ShortWrite)),
    ("tear unsealed files", Kind::Machine(Mishap::PowerCut)),
    ("run out of descriptors", Kind::Machine(Mishap::NoDescriptors)),
    ("provider stalls", Kind::Provider(Lapse::Stall)),
    ("provider resets", Kind::Provider(Lapse::Reset)),
    ("provider limits the rate", Kind::Provider(Lapse::RateLimit)),
    ("provider sends nonsense", Kind::Provider(Lapse::Nonsense)),
    ("agent uses up processes", Kind::UseUp("processes")),
    ("agent uses up memory", Kind::UseUp("memory")),
    ("agent uses up disk", Kind::UseUp("disk")),
];

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub(super) kind: Kind,
    /// Root then has an ordinary user run the harness.
    pub(super) is_unprivileged: bool,
    pub(super) jobs: u32,
    pub(super) moment: Moment,
    /// The provider's and the agent's faults begin with this call of the run.
    pub(super) call: u32,
    /// For the details of its kind.
    pub(super) dice: Dice,
}

/// So long after the run has written so many records. That follows the run on a machine of any speed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub(super) records: usize,
    pub(super) delay: Duration,
}

impl Fault {
    /// The fault with this number, and those that take its place in turn if it does not land.
    pub(super) fn draws(seed: u64, number: usize) -> impl Iterator<Item = Self> {
        let mut dice = Dice::seed_from_u64(seed.rotate_left(32) ^ number as u64);
        std::iter::repeat_with(move || Self::draw(KINDS[number % KINDS.len()].1, &mut dice))
    }

    fn draw(kind: Kind, dice: &mut Dice) -> Self {
        let moment = if dice.random_ratio(1, 10) {
            // The harness checks the machine before it writes anything.
            Moment { records: 0, delay: Duration::from_micros(dice.random_range(0..80_000)) }
        } else {
            // Spread evenly over the powers of two, since records are from 100 µs to 30 ms apart.
            let delay = Duration::from_micros(2_f64.powf(dice.random_range(6.0..15.0)) as u64);
            Moment { records: dice.random_range(1..RECORDS), delay }
        };
        Self {
            kind,
            is_unprivileged: dice.random(),
            jobs: dice.random_range(1..=2),
            moment,
            call: dice.random_range(0..CALLS),
            dice: Dice::seed_from_u64(dice.random()),
        }
    }
}
