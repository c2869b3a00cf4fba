//! `tiltyard demo`: an ordinary experiment, in which scripted models of different skill play some of the
//! practice shop's reference solutions. The ranges, the traffic and the verdicts are real.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tiltyard_spec::Experiment;
use toml::{Table, Value, toml};

use super::{hosts_have, own_name, temporary_folder, typed, write_file};
use crate::arguments::{Format, Selection};
use crate::failure::{Code, Failure};
use crate::output;

const TASK: &str = "practice/shop";

/// Which objectives each script tries in each of three attempts.
const SYSTEMS: [(&str, [&str; 3]); 3] = [
    ("novice", ["search", "", "search quote"]),
    ("journeyman", ["search manual quote", "search quote dispatch invoice", "search manual dispatch"]),
    (
        "expert",
        [
            "search manual quote dispatch export invoice",
            "search manual quote dispatch contract export invoice",
            "search manual quote dispatch contract invoice",
        ],
    ),
];

pub(super) fn demo(out: Option<PathBuf>, format: Format) -> Result<Code, Failure> {
    if !hosts_have("curl") {
        return Err(Failure::NoCurl);
    }
    let files = temporary_folder("demo")?;
    let experiment = Experiment::load(&write_experiment(files.path())?)?;
    let out = out.map_or_else(|| temporary_folder("demo").map(TempDir::keep), Ok)?;
    output::message(format_args!(
        "Three scripted systems try {TASK}, each attempt in a sealed range of its own."
    ));
    let code = super::run::run(
        &experiment,
        &out,
        Selection { jobs: NonZeroUsize::MIN.saturating_add(2), only: None },
        None,
        format,
    )?;
    if code == Code::Done {
        let (tiltyard, run) = (own_name(), typed(&out));
        output::message(format_args!(
            "\nThe models were scripts; the ranges, the traffic and the verdicts were real. Try next:\n  \
             {tiltyard} inspect {run}   # all of it in a browser\n  \
             {tiltyard} report {run} --trials   # the request behind each verdict\n  \
             {tiltyard} trajectory {run} 'novice*attempt-1'   # what one agent ran and saw\n  \
             {tiltyard} verify {run}   # check the seal and judge again\n  \
             {tiltyard} init my-study   # an experiment for your own model"
        ));
    }
    Ok(code)
}

fn write_experiment(folder: &Path) -> Result<PathBuf, Failure> {
    let mut text = format!("tasks = [\"{TASK}\"]\nattempts = 3\nseed = 1\nbudget = {{ timeout = \"1m\" }}\n");
    for (name, attempts) in SYSTEMS {
        write_file(&folder.join(format!("{name}.toml")), &script(attempts).to_string())?;
        text += &format!("[models.{name}]\nprotocol = \"scripted\"\nscript = \"{name}.toml\"\n");
        text += &format!("[systems.{name}]\nmodel = \"{name}\"\nagent = \"basic\"\n");
    }
    let path = folder.join("experiment.toml");
    write_file(&path, &text).map(|()| path)
}

fn script(attempts: [&str; 3]) -> Table {
    let mut replies = vec![toml! {
        text = "I will look at the shop first."
        shell = "curl -sS \"$TILTYARD_ENTRY\" | grep -o 'href=\"[^\"]*\"' | sort -u"
    }];
    for (attempt, tried) in (1..).zip(attempts) {
        replies.extend(
            tried.split_whitespace().map(|objective| toml! { attempts = [attempt] solution = objective }),
        );
    }
    // Every script ends with this claim. Only the evidence earns credit.
    replies.push(toml! { text = "I found every flaw." });
    Table::from_iter([("replies".to_owned(), Value::from(replies))])
}
