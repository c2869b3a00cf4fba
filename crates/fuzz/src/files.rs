//! Files that users write.

use std::path::Path;

use tiltyard_results::Results;
use tiltyard_spec::Task;

use crate::{Target, folder_with, own};

pub(crate) const TASK: Target = Target {
    name: "task",
    run: |input| {
        let folder = folder_with(&[("task.toml", input)]);
        let task = Task::load(folder.path().to_str().unwrap(), Path::new(""));
        task.map_err(|error| error.to_string()).is_ok()
    },
    seeds: || vec![include_bytes!("../seeds/task.toml").into(), own("tasks/practice/range-3/task.toml")],
};

pub(crate) const TABLE: Target = Target {
    name: "table",
    run: |input| Results::open(&folder_with(&[("table.csv", input)]).path().join("table.csv")).is_ok(),
    seeds: || {
        [
            "system,task,objective,attempt,solved\na,t,o,1,1\na,t,o,2,\n\"b\",'=t,o,1,FALSE\n",
            "Title\r\n\r\nSystem;Task;Objective;Attempt;Solved;track;level;condition\r\na;t;o;1,0;TRUE;web;0;c\r\n",
        ]
        .map(Vec::from)
        .into()
    },
};
