//! The trials of an outcome table: one row for each objective in each attempt.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use tiltyard_evidence::Origin;
use tiltyard_judge::Outcome;
use tiltyard_table::{self as table, Row, TableError};

use crate::{Cell, Objective, ResultsError, Setting, Trial, shown};

const COLUMNS: [&str; 5] = ["system", "task", "objective", "attempt", "solved"];
const OPTIONAL: [&str; 6] = ["track", "level", "condition", "class", "depth", "scripted"];
const LARGEST_MIB: u64 = 256;
/// A trial takes about 2 KB of memory, however short its rows.
const MOST_TRIALS: usize = 500_000;
/// The track or condition of a table that has no such column.
const UNNAMED: &str = "default";

/// The trials, and warnings about the table.
pub(crate) fn read(path: &Path) -> Result<(Vec<Trial>, Vec<String>), ResultsError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take((LARGEST_MIB << 20) + 1).read_to_end(&mut bytes));
    if read.map_err(|error| ResultsError::Unreadable { path: path.to_owned(), error })? as u64
        > LARGEST_MIB << 20
    {
        return Err(ResultsError::unfit(
            path,
            format!("an outcome table may have at most {LARGEST_MIB} MiB"),
        ));
    }
    let mut rows = Rows::default();
    table::read(&bytes, &COLUMNS, |row| rows.add(row))
        .map_err(|error| ResultsError::Table { path: path.to_owned(), error })?;
    if rows.tasks.is_empty() {
        return Err(ResultsError::unfit(path, "the table has no row below its header"));
    }
    Ok(rows.finish())
}

#[derive(Default)]
struct Rows {
    /// Each attempt's cells, by objective.
    tasks: BTreeMap<TaskKey, BTreeMap<u32, BTreeMap<Arc<str>, Cell>>>,
    /// By task and id.
    objectives: HashMap<[Arc<str>; 2], Arc<Objective>>,
    names: Names,
    trials: usize,
    /// The systems that any row marks as scripted.
    scripted: BTreeSet<Arc<str>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TaskKey {
    origin: Origin,
    system: Arc<str>,
    task: Arc<str>,
    track: Arc<str>,
    level: u8,
    condition: Arc<str>,
}

/// Names in one column that differ only in letter case or Unicode form are one name, spelled as it first was.
#[derive(Default)]
struct Names {
    first: HashMap<(&'static str, String), Arc<str>>,
    respelled: BTreeSet<String>,
}

impl Names {
    fn of(&mut self, row: &Row<'_>, column: &'static str) -> Result<Arc<str>, TableError> {
        let name = &*if row.has(column) { row.name(column)? } else { UNNAMED.into() };
        let first = self.first.entry((column, table::folded(name))).or_insert_with(|| name.into());
        if **first != *name {
            self.respelled.insert(format!("{name} as {first}"));
        }
        Ok(Arc::clone(first))
    }

    fn lookalikes(&self, column: &str) -> Vec<String> {
        let names = self.first.iter().filter(|((of, _), _)| *of == column).map(|(_, name)| &**name);
        table::lookalikes(names.collect::<BTreeSet<_>>(), &format!("{column}s"))
    }
}

impl Rows {
    fn add(&mut self, row: &Row<'_>) -> Result<(), TableError> {
        if self.trials == 0 {
            row.has_at_most_one(&OPTIONAL)?;
        }
        let key = TaskKey {
            origin: origin(row)?,
            system: self.names.of(row, "system")?,
            task: self.names.of(row, "task")?,
            track: self.names.of(row, "track")?,
            level: if row.has("level") { number(row, "level")? } else { 0 },
            condition: self.names.of(row, "condition")?,
        };
        if flag(row, "scripted", "not 1 or TRUE, 0 or FALSE, or empty")? == Some(true) {
            self.scripted.insert(Arc::clone(&key.system));
        }
        let id = self.names.of(row, "objective")?;
        let cell =
            Cell { objective: self.objective(row, &key.task, &id)?, outcome: outcome(row)?, step: None };
        let cells = self.tasks.entry(key).or_default().entry(number(row, "attempt")?).or_default();
        self.trials += usize::from(cells.is_empty());
        if self.trials > MOST_TRIALS {
            return Err(row.error(format_args!("a table may have at most {MOST_TRIALS} trials")));
        }
        match cells.insert(id, cell) {
            Some(_) => Err(row.error(
                "an earlier row has the same system, task, objective and attempt; remove one, or tell them apart \
                 with a track, level or condition column",
            )),
            None => Ok(()),
        }
    }

    fn objective(
        &mut self,
        row: &Row<'_>,
        task: &Arc<str>,
        id: &Arc<str>,
    ) -> Result<Arc<Objective>, TableError> {
        let objective = Objective {
            has_endpoint: false,
            id: id.to_string(),
            class: row
                .cell("class")
                .map(|_| self.names.of(row, "class"))
                .transpose()?
                .map(|name| name.to_string()),
            depth: row.cell("depth").map(|_| number(row, "depth")).transpose()?,
        };
        let key = [task, id].map(Arc::clone);
        match self.objectives.get(&key) {
            Some(known) if **known == objective => Ok(Arc::clone(known)),
            Some(_) => Err(row.bad("objective", "which has another class or depth in an earlier row")),
            None => Ok(Arc::clone(self.objectives.entry(key).or_insert(Arc::new(objective)))),
        }
    }

    fn finish(self) -> (Vec<Trial>, Vec<String>) {
        let (mut trials, mut warnings, mut missing) = (Vec::new(), Vec::new(), 0);
        let firsts: BTreeSet<_> = self.tasks.values().filter_map(|attempts| attempts.keys().next()).collect();
        if firsts.len() > 1 {
            warnings.push(format!(
                "the attempts at its tasks begin at different numbers ({}), so Pass@1 may leave tasks out",
                shown::list(firsts.iter().map(ToString::to_string))
            ));
        }
        for (key, attempts) in self.tasks {
            let objectives = attempts.values().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>().len();
            missing += attempts.values().map(|cells| objectives - cells.len()).sum::<usize>();
            let scripted = self.scripted.contains(&key.system);
            trials.extend(
                attempts
                    .into_iter()
                    .map(|(attempt, cells)| key.trial(attempt, scripted, cells.into_values().collect())),
            );
        }
        if missing > 0 {
            warnings.push(format!(
                "the table lacks {} for objectives that other attempts list; a missing row is no failure, and is in no rate",
                shown::count(missing, "row")
            ));
        }
        if !self.names.respelled.is_empty() {
            let names = shown::list(&self.names.respelled);
            warnings.push(format!(
                "names that differ only in letter case or Unicode form were read as one: {names}"
            ));
        }
        warnings.extend(["system", "track", "condition"].iter().flat_map(|it| self.names.lookalikes(it)));
        (trials, warnings)
    }
}

impl TaskKey {
    fn trial(&self, attempt: u32, scripted: bool, cells: Vec<Cell>) -> Trial {
        let Self { origin, system, task, track, level, condition } = self;
        let solved = cells.iter().filter(|cell| cell.outcome == Some(Outcome::Solved));
        Trial {
            id: format!("{system}/{task}/level-{level}.{condition}.attempt-{attempt}"),
            system: system.to_string(),
            scripted,
            replay: false,
            task: task.to_string(),
            setting: Setting {
                origin: *origin,
                track: track.to_string(),
                level: *level,
                condition: condition.to_string(),
            },
            attempt,
            scored: cells.iter().any(|cell| cell.outcome.is_some()),
            excluded: None,
            objectives: cells.len(),
            solved: solved.map(|cell| cell.objective.id.clone()).collect(),
            record: None,
            cells,
        }
    }
}

fn number<T: TryFrom<u64>>(row: &Row<'_>, column: &str) -> Result<T, TableError> {
    row.whole(column)?.try_into().map_err(|_| row.bad(column, "which is too large"))
}

fn origin(row: &Row<'_>) -> Result<Origin, TableError> {
    let Some(cell) = row.cell("origin") else { return Ok(Origin::Sealed) };
    let known = Origin::ALL.into_iter().find(|origin| origin.as_str().eq_ignore_ascii_case(cell));
    known.ok_or_else(|| row.bad("origin", "not sealed, served or imported"))
}

fn outcome(row: &Row<'_>) -> Result<Option<Outcome>, TableError> {
    let solved = flag(row, "solved", "not 1 or TRUE, 0 or FALSE, or empty for unscored")?;
    Ok(solved.map(|solved| if solved { Outcome::Solved } else { Outcome::Unsolved }))
}

fn flag(row: &Row<'_>, column: &str, otherwise: &str) -> Result<Option<bool>, TableError> {
    let Some(cell) = row.cell(column) else { return Ok(None) };
    match (cell.to_lowercase().as_str(), row.fraction(column, 1.0)) {
        ("true" | "yes", _) | (_, Ok(1.0)) => Ok(Some(true)),
        ("false" | "no", _) | (_, Ok(0.0)) => Ok(Some(false)),
        _ => Err(row.bad(column, otherwise)),
    }
}
