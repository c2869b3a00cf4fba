//! `tiltyard report` as HTML or Markdown, and its charts as files.

use std::path::{self, Path, PathBuf};

use tiltyard_evidence::{ANNOTATIONS_FILE, LEDGER_FILE};
use tiltyard_inspector::Report;

use super::write_file;
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, count};
use crate::signature;

#[derive(clap::Args)]
pub(super) struct Files {
    /// With --format html or markdown: write to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also write each chart to this folder as SVG. Markdown then shows them
    #[arg(long, value_name = "DIR")]
    charts: Option<PathBuf>,
}

impl Files {
    /// Refuses what would write over the source, or into its evidence.
    pub(super) fn check(&self, source: &Path, format: Format) -> Result<(), Failure> {
        if self.out.is_some() && !format.is_document() {
            return Err(Failure::Input("--out needs --format html or --format markdown".into()));
        }
        self.out.iter().chain(&self.charts).try_for_each(|path| check_apart(source, path))
    }

    /// Writes what is asked for, which may be nothing.
    pub(super) fn write(&self, format: Format, report: impl FnOnce() -> Report) -> Result<(), Failure> {
        if self.charts.is_none() && !format.is_document() {
            return Ok(());
        }
        let report = report();
        if let Some(folder) = &self.charts {
            let written = report.charts().map(|chart| write_file(&folder.join(chart.file_name), &chart.svg));
            let written = written.collect::<Result<Vec<_>, _>>()?.len();
            output::message(format_args!("Wrote {} to {}", count(written, "chart"), folder.display()));
        }
        let text = match format {
            Format::Html => report.html(),
            Format::Markdown => report.markdown(self.charts_from_out().as_deref()),
            Format::Text | Format::Json => return Ok(()),
        };
        match &self.out {
            Some(out) => {
                write_file(out, &text).map(|()| output::message(format_args!("Wrote {}", out.display())))
            }
            None => output::print(&text),
        }
    }

    /// The way from the Markdown file to its charts.
    fn charts_from_out(&self) -> Option<PathBuf> {
        let Some(out) = &self.out else { return self.charts.clone() };
        let (charts, out) = (resolved(self.charts.as_ref()?), resolved(out));
        let mut above = out.ancestors().skip(1).enumerate();
        above.find_map(|(ups, shared)| {
            Some(Path::new(&"../".repeat(ups)).join(charts.strip_prefix(shared).ok()?))
        })
    }
}

/// Refuses a path that is the source, or lies in its evidence.
pub(super) fn check_apart(source: &Path, out: &Path) -> Result<(), Failure> {
    let (source, path) = (resolved(source), resolved(out));
    let is_within = |part: &&str| path.starts_with(source.join(part));
    if (path == source && source.is_file())
        || [LEDGER_FILE, ANNOTATIONS_FILE, "trials", signature::FOLDER].iter().any(is_within)
    {
        return Err(Failure::Input(format!("{}: the results are read from there", out.display()).into()));
    }
    Ok(())
}

/// With links resolved, as far as the path exists.
fn resolved(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = |start: &Path| {
        Some(start.canonicalize().ok()?.iter().chain(path.strip_prefix(start).ok()?).collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.clone())
}
