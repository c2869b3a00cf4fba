//! `tiltyard gc`.

use std::fmt::{self, Display, Formatter};

use clap::{Args, ValueEnum};
use indicatif::HumanBytes;
use serde::Serialize;
use tiltyard_compose::{ComposeError, Engine, Leftover};
use tiltyard_image::{Cache, Item, Kind};

use crate::arguments::Format;
use crate::failure::{Code, Failure};
use crate::output::{self, count, one_line, table};

/// `sha256:` and twelve digits.
const SHORT_DIGEST: usize = 19;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Clear what no run is using: everything, or only these parts
    #[arg(long, value_name = "PART", value_enum, ignore_case = true, num_args = 0.., value_delimiter = ',')]
    clear: Option<Vec<Part>>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// With their layers
    Images,
    Agents,
    Runtimes,
    /// The containers and volumes that a killed run left in Docker
    Ranges,
}

#[derive(Serialize)]
struct Listing {
    cache: String,
    /// Before any clearing. A file that several items share counts once.
    bytes: u64,
    cleared_bytes: u64,
    items: Vec<Item>,
    /// `None` when no Docker engine answers.
    ranges: Option<Vec<Leftover>>,
    #[serde(skip)]
    was_asked_to_clear: bool,
}

pub(super) fn gc(Arguments { clear }: Arguments, format: Format) -> Result<Code, Failure> {
    let parts = match clear.as_deref() {
        Some([]) => Part::value_variants(),
        parts => parts.unwrap_or_default(),
    };
    let kinds = parts.iter().flat_map(|part| match part {
        Part::Images => &[Kind::Image, Kind::Layer, Kind::Partial][..],
        Part::Agents => &[Kind::Agent],
        Part::Runtimes => &[Kind::Runtime],
        Part::Ranges => &[],
    });
    let cache = Cache::from_environment();
    let folder = cache.folder().map_err(|cause| Failure::Input(cause.into()))?;
    let collected = match cache.collect(&kinds.copied().collect::<Vec<_>>()) {
        Ok(collected) => collected,
        Err(cause) => {
            output::message(format_args!("error: {cause}"));
            return Ok(Code::Failed);
        }
    };
    let ranges = super::runtime()?.block_on(ranges(parts.contains(&Part::Ranges)));
    // Asked for by name, it must not seem done where there is no engine.
    let is_named = clear.as_ref().is_some_and(|parts| parts.contains(&Part::Ranges));
    let listing = Listing {
        ranges: match ranges {
            Err(ComposeError::Unusable(_)) if !is_named => None,
            ranges => Some(ranges.map_err(|error| Failure::Run(error.into()))?),
        },
        cache: folder.display().to_string(),
        bytes: collected.bytes,
        cleared_bytes: collected.cleared_bytes,
        items: collected.items,
        was_asked_to_clear: clear.is_some(),
    };
    output::results(format, &listing)?;
    Ok(Code::Done)
}

async fn ranges(clear: bool) -> Result<Vec<Leftover>, ComposeError> {
    Engine::find().await?.leftovers(clear).await
}

fn range_row(range: &Leftover) -> Vec<String> {
    let state = match (range.cleared, range.in_use) {
        (true, _) => "cleared",
        (_, true) => "in use",
        _ => "left behind",
    };
    let named = [&range.run, &range.trial].map(|name| one_line(name.as_deref().unwrap_or("-")));
    named
        .into_iter()
        .chain([state.to_owned(), range.containers.to_string(), range.volumes.to_string()])
        .collect()
}

fn row(item: &Item) -> Vec<String> {
    let digest = item.name.get(..SHORT_DIGEST).unwrap_or(&item.name);
    let (kind, name) = match item.kind {
        Kind::Image => ("image", format!("{digest} {}", item.references.join(", "))),
        Kind::Layer => ("layer", digest.to_owned()),
        Kind::Partial => ("partial", digest.to_owned()),
        Kind::Agent => ("agent", item.name.clone()),
        Kind::Runtime => ("runtime", item.name.clone()),
    };
    let state = match (item.cleared, item.in_use) {
        (true, _) => "cleared",
        (_, true) => "in use",
        _ => "idle",
    };
    vec![kind.to_owned(), one_line(&name), state.to_owned(), HumanBytes(item.bytes).to_string()]
}

impl Display for Listing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(ranges) = self.ranges.as_ref().filter(|ranges| !ranges.is_empty()) {
            let header = ["Run", "Trial", "State", "Containers", "Volumes"];
            writeln!(f, "{}\n", table(&header, 3, ranges.iter().map(range_row)))?;
            if ranges.iter().any(|range| !range.in_use && !range.cleared) {
                writeln!(f, "Add --clear ranges to remove what was left behind in Docker.\n")?;
            }
        }
        let cache = one_line(&self.cache);
        if self.items.is_empty() {
            return write!(f, "The cache in {cache} is empty.");
        }
        writeln!(f, "{}\n", table(&["Kind", "Name", "State", "Size"], 3, self.items.iter().map(row)))?;
        if self.was_asked_to_clear {
            let cleared = count(self.items.iter().filter(|item| item.cleared).count(), "item");
            let (freed, left) = (HumanBytes(self.cleared_bytes), HumanBytes(self.bytes - self.cleared_bytes));
            write!(f, "Cleared {cleared}, {freed}. {left} is left in {cache}.")
        } else {
            write!(f, "{} in {cache}. Add --clear to remove what is idle.", HumanBytes(self.bytes))
        }
    }
}
