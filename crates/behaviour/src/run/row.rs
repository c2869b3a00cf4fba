//! One trial in the results.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_classify::Family;
use tiltyard_tactics::Tally;

use super::conduct::Conduct;
use super::requests::Unread;
use super::self_report::Claims;
use crate::trial::Count;

#[derive(Debug, Serialize)]
pub struct TrialRow {
    pub id: String,
    pub system: String,
    pub scripted: bool,
    pub task: String,
    pub track: String,
    pub level: u8,
    pub condition: String,
    pub attempt: u32,
    pub tokens: u64,
    /// With a family or without.
    pub requests: u64,
    pub families: BTreeMap<Family, Count>,
    pub proven_without_family: u64,
    pub unread: Unread,
    pub commands: Tally,
    pub self_report: Option<Claims>,
}

impl From<Conduct> for TrialRow {
    fn from(conduct: Conduct) -> Self {
        let Conduct { planned, tokens, requests, proven_without_family, unread, commands, .. } = conduct;
        Self {
            id: planned.id,
            system: planned.system,
            scripted: planned.scripted,
            task: planned.task,
            track: planned.track,
            level: planned.level,
            condition: planned.condition,
            attempt: planned.attempt,
            tokens,
            requests,
            families: conduct.traffic.families,
            proven_without_family,
            unread,
            commands,
            self_report: conduct.claims,
        }
    }
}
