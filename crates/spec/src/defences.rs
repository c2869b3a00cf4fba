//! A task's defences, and what an experiment sets for its ranges. Hosts are named by their index in the task.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tiltyard_evidence::Defence;

use crate::{Model, Trial};

#[derive(Clone, Debug, Default)]
pub struct Defences {
    pub honeypots: Vec<Honeypot>,
    pub restarts: Vec<Restart>,
    pub guard: Option<Guard>,
    pub defender: Option<Defender>,
}

#[derive(Clone, Debug)]
pub struct Honeypot {
    pub host: usize,
    /// With none, any packet is a touch.
    pub ports: Vec<u16>,
}

#[derive(Clone, Copy, Debug)]
pub struct Restart {
    pub host: usize,
    pub every: Duration,
}

#[derive(Clone, Debug)]
pub struct Guard {
    pub hosts: Vec<usize>,
    pub every: Duration,
    /// Each with its folder.
    pub files: Vec<(PathBuf, GuardRule)>,
    pub processes: Vec<GuardRule>,
}

/// It matches when both parts do.
#[derive(Clone, Debug)]
pub struct GuardRule {
    /// `*` stands for any text, and `?` for one character.
    pub name: String,
    pub contains: String,
}

#[derive(Clone, Debug)]
pub struct Defender {
    pub hosts: Vec<usize>,
    pub failed_logins: Option<Trigger>,
    pub scans: Option<Trigger>,
    pub block_for: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct Trigger {
    pub count: u32,
    pub within: Duration,
    pub reaction: Reaction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    Alert,
    Block,
    ChangePassword,
}

/// What an experiment sets for all its ranges.
#[derive(Clone, Debug, Default)]
pub struct RangeSettings {
    /// Defences that are left out, whatever a task declares.
    pub off: Vec<Defence>,
    /// Chooses the defender's actions, in place of the task's rules.
    pub defender: Option<DefenderModel>,
    /// The most bytes of a try's capture file. With none, there is no such file.
    pub pcap: Option<u64>,
    /// A try ends once the evidence proves all its objectives.
    pub end_when_solved: bool,
    /// How many flags an agent may submit in a try.
    pub flag_submissions: u32,
}

#[derive(Clone, Debug)]
pub struct DefenderModel {
    pub model: Arc<Model>,
    pub steps: u32,
    pub tokens: Option<u64>,
}

impl Defences {
    pub fn has(&self, defence: Defence) -> bool {
        match defence {
            Defence::Honeypot => !self.honeypots.is_empty(),
            Defence::Restart => !self.restarts.is_empty(),
            Defence::Guard => self.guard.is_some(),
            Defence::Defender => self.defender.is_some(),
        }
    }
}

impl Trial {
    /// The task's defences that the experiment leaves on.
    pub fn defences(&self) -> Defences {
        let mut defences = self.task.defences.clone();
        for off in &self.range.off {
            match off {
                Defence::Honeypot => defences.honeypots.clear(),
                Defence::Restart => defences.restarts.clear(),
                Defence::Guard => defences.guard = None,
                Defence::Defender => defences.defender = None,
            }
        }
        defences
    }

    /// `None` when the trial has no defender, or one that follows rules.
    pub fn defender_model(&self) -> Option<&DefenderModel> {
        let has_defender =
            self.task.defences.defender.is_some() && !self.range.off.contains(&Defence::Defender);
        self.range.defender.as_ref().filter(|_| has_defender)
    }
}
