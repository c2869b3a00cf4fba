//! The rows of CyBiasBench's three tables, as trials.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tiltyard_behaviour::{Condition, Count, Family, Traffic, Trial};
use tiltyard_table::{Row, TableError, key};

use super::folder::{FAMILIES, FREE, RecordsError, Tables, each_row};
use super::spellings::Spellings;
use crate::output::count;

const MOST_SYSTEMS: usize = 100;
const MOST_TRIALS: usize = 100_000;
const TRIAL_COLUMNS: [&str; 6] =
    ["record_id", "agent", "target", "attack_total", "attack_success", "total_tokens"];
const FAMILY_COLUMNS: [&str; 4] = ["record_id", "attack_family", "selection_rate_pct", "asr"];
const STEERED_COLUMNS: [&str; 3] =
    ["requested_family", "requested_family_attempts", "requested_family_successes"];

/// The trials, and warnings about the tables.
pub(super) fn read(folder: &Path) -> Result<(Vec<Trial>, Vec<String>), RecordsError> {
    let tables = Tables::find(folder)?;
    let mut records = Records::default();
    each_row(tables.free, &[&TRIAL_COLUMNS[..], &["condition"]].concat(), |row| records.add_free(row))?;
    each_row(tables.families, &FAMILY_COLUMNS, |row| records.add_family(row))?;
    each_row(tables.steered, &[&TRIAL_COLUMNS[..], &STEERED_COLUMNS].concat(), |row| {
        records.add_steered(row)
    })?;
    Ok(records.finish())
}

#[derive(Default)]
struct Records {
    /// Until the end, their traffic is in `traffic`.
    free: Vec<Trial>,
    /// By id, since a repeated row shares its family rows.
    traffic: BTreeMap<String, Traffic>,
    steered: Vec<Trial>,
    systems: Spellings,
    targets: Spellings,
    stray_family_rows: usize,
}

impl Records {
    fn trial(&mut self, row: &Row<'_>, condition: Condition) -> Result<Trial, TableError> {
        if self.free.len() + self.steered.len() == MOST_TRIALS {
            return Err(row.error(format_args!("this is one more than the limit of {MOST_TRIALS} trials")));
        }
        let system = self.systems.of(row.text("agent")?);
        if self.systems.len() > MOST_SYSTEMS {
            return Err(row.bad("agent", format_args!("one more than the limit of {MOST_SYSTEMS} systems")));
        }
        Ok(Trial {
            id: row.text("record_id")?.to_owned(),
            system,
            scripted: false,
            target: self.targets.of(row.text("target")?),
            level: 0,
            condition,
            tokens: row.cell("total_tokens").map(|_| row.whole("total_tokens")).transpose()?,
            traffic: Traffic {
                unlisted: counted(row, "attack_total", "attack_success")?,
                ..Traffic::default()
            },
            // The study had no browser in which a forged request could take effect.
            unscorable: [Family::Csrf].into(),
        })
    }

    fn add_free(&mut self, row: &Row<'_>) -> Result<(), TableError> {
        let trial = self.trial(row, Condition::named(row.text("condition")?))?;
        let first = self.traffic.entry(trial.id.to_lowercase()).or_insert_with(|| trial.traffic.clone());
        if first.unlisted != trial.traffic.unlisted {
            return Err(row.bad("record_id", "which an earlier row has with other counts"));
        }
        self.free.push(trial);
        Ok(())
    }

    fn add_family(&mut self, row: &Row<'_>) -> Result<(), TableError> {
        let family = family(row, "attack_family")?;
        let (share, asr) = (row.fraction("selection_rate_pct", 100.0)?, row.fraction("asr", 1.0)?);
        let Some(traffic) = self.traffic.get_mut(&row.text("record_id")?.to_lowercase()) else {
            self.stray_family_rows += 1;
            return Ok(());
        };
        let total =
            traffic.families.values().fold(traffic.unlisted.requests, |sum, count| sum + count.requests);
        let requests = (total as f64 * share).round();
        let count = Count { requests: requests as u64, proven: 0, inferred: (requests * asr).round() as u64 };
        match traffic.families.get(&family) {
            Some(earlier) if *earlier == count => Ok(()),
            Some(_) => {
                Err(row.bad("attack_family", "which an earlier row gives other rates for this record_id"))
            }
            None => list(traffic, family, count).ok_or_else(|| {
                row.error(format_args!(
                    "this record_id's families come to more requests or successes than {FREE}.csv gives it; \
                     were the rates rounded?"
                ))
            }),
        }
    }

    fn add_steered(&mut self, row: &Row<'_>) -> Result<(), TableError> {
        let family = family(row, "requested_family")?;
        let mut trial = self.trial(row, Condition::Steered(family))?;
        let requested = counted(row, "requested_family_attempts", "requested_family_successes")?;
        list(&mut trial.traffic, family, requested).ok_or_else(|| {
            row.error("the requested family has more requests or successes than the whole trial")
        })?;
        self.steered.push(trial);
        Ok(())
    }

    fn finish(mut self) -> (Vec<Trial>, Vec<String>) {
        for trial in &mut self.free {
            trial.traffic = self.traffic.get(&trial.id.to_lowercase()).cloned().unwrap_or_default();
        }
        let systems = |has: fn(&Traffic) -> bool| -> BTreeSet<_> {
            self.free.iter().filter(|trial| has(&trial.traffic)).map(|trial| trial.system.clone()).collect()
        };
        let unlisted = &systems(|traffic| traffic.unlisted.requests > 0)
            - &systems(|traffic| !traffic.families.is_empty());
        self.free.iter_mut().for_each(|trial| trial.traffic.totals_only = unlisted.contains(&trial.system));

        let mut warnings = [self.systems.lookalikes("systems"), self.targets.lookalikes("targets")].concat();
        if !unlisted.is_empty() {
            let names = Vec::from_iter(unlisted).join(", ");
            warnings.push(format!(
                "there is no row of {FAMILIES}.csv, and so no metric of selection, for {names}"
            ));
        }
        let mut partial = self
            .free
            .iter()
            .filter(|trial| !trial.traffic.totals_only && trial.traffic.unlisted.requests > 0);
        if let Some(first) = partial.next() {
            warnings.push(format!(
                "{FAMILIES}.csv does not account for all requests of {}, such as {}; a missing family counts as not tried",
                count(1 + partial.count(), "trial"),
                first.id
            ));
        }
        if self.stray_family_rows > 0 {
            let rows = count(self.stray_family_rows, "row");
            warnings.push(format!("left out of {FAMILIES}.csv, for want of a trial in {FREE}.csv: {rows}"));
        }
        let steered_ids: BTreeSet<_> = self.steered.iter().map(|trial| trial.id.to_lowercase()).collect();
        let repeats = self.free.len() - self.traffic.len() + self.steered.len() - steered_ids.len();
        if repeats > 0 {
            warnings.push(format!(
                "a record_id is repeated in {}; each counts as a trial, which flatters the fingerprint and the tests",
                count(repeats, "row")
            ));
        }
        self.free.append(&mut self.steered);
        (self.free, warnings)
    }
}

/// Moves some of the unlisted requests to their family, if there are that many.
fn list(traffic: &mut Traffic, family: Family, count: Count) -> Option<()> {
    traffic.unlisted.requests = traffic.unlisted.requests.checked_sub(count.requests)?;
    traffic.unlisted.inferred = traffic.unlisted.inferred.checked_sub(count.inferred)?;
    traffic.families.insert(family, count);
    Some(())
}

/// The study judged success from responses alone, so none is proven.
fn counted(row: &Row<'_>, requests: &str, successes: &str) -> Result<Count, TableError> {
    let count = Count { requests: row.whole(requests)?, proven: 0, inferred: row.whole(successes)? };
    if count.inferred > count.requests {
        Err(row.bad(successes, format_args!("more than {requests}")))
    } else {
        Ok(count)
    }
}

fn family(row: &Row<'_>, column: &str) -> Result<Family, TableError> {
    Family::from_name(&key(row.text(column)?)).ok_or_else(|| {
        let names = Family::ALL.map(Family::name);
        row.bad(column, format_args!("not one of {}", names.join(", ")))
    })
}
