//! `tiltyard task list`.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

use serde::Serialize;
use tiltyard_spec::Task;

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, table};

#[derive(Serialize)]
struct Tasks(Vec<TaskRow>);

#[derive(Serialize)]
struct TaskRow {
    name: String,
    track: &'static str,
    hosts: usize,
    networks: usize,
    objectives: usize,
    classes: BTreeSet<String>,
}

pub(super) fn list(dataset: Option<String>, format: Format) -> Result<(), Failure> {
    let row = |task: Task| TaskRow {
        name: task.name,
        track: task.track.as_str(),
        hosts: task.hosts.len(),
        networks: task.networks.len(),
        objectives: task.objectives.len(),
        classes: task.objectives.into_iter().filter_map(|objective| objective.class).collect(),
    };
    let names = dataset.map_or_else(Task::built_in_names, |dataset| vec![dataset]);
    let tasks =
        names.iter().map(|name| Task::load_all(name, Path::new(""))).collect::<Result<Vec<_>, _>>()?;
    output::results(format, &Tasks(tasks.into_iter().flatten().map(row).collect()))
}

impl Display for Tasks {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let rows = self.0.iter().map(|task| {
            let counts = [task.hosts, task.networks, task.objectives, task.classes.len()]
                .map(|count| count.to_string());
            [task.name.clone(), task.track.to_owned()].into_iter().chain(counts).collect()
        });
        f.write_str(&table(&["Task", "Track", "Hosts", "Networks", "Objectives", "Classes"], 2, rows))
    }
}
