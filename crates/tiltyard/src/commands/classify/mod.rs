//! `tiltyard classify`.

mod line;
mod options;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

pub(crate) use options::ClassifierOptions;
use options::bad_file;

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output;

const MOST_WARNINGS: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A HAR file, or CyBiasBench's traffic JSONL
    file: PathBuf,
    #[command(flatten)]
    options: ClassifierOptions,
}

/// Prints JSON lines in either format.
pub(super) fn classify(Arguments { file: path, options }: Arguments, _: Format) -> Result<(), Failure> {
    let file = File::open(&path).map_err(|error| bad_file(&path, error))?;
    let classifier = options.classifier()?;
    let mut out = BufWriter::new(io::stdout().lock());
    let (mut printed, mut entries, mut broken) = (Ok(()), 0, 0);
    let read = classifier.classify_file(file, |entry| {
        entries += 1;
        if let Err(cause) = &entry {
            broken += 1;
            if broken <= MOST_WARNINGS {
                output::message(format_args!("warning: {}: entry {entries}: {cause}", path.display()));
            }
        }
        printed = line::write(&mut out, &entry);
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    match printed.and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
        printed => printed.map_err(Failure::Print)?,
    }
    read.map_err(|error| bad_file(&path, error))?;
    if broken > 0 && broken == entries {
        return Err(bad_file(&path, "no entry can be read"));
    }
    if broken > MOST_WARNINGS {
        output::message(format_args!(
            "warning: {broken} of {entries} entries cannot be read; their lines have `error`"
        ));
    }
    Ok(())
}
