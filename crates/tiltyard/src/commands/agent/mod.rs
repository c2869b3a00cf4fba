//! `tiltyard agent`.

mod check;
mod stages;

use std::fmt::{self, Display, Formatter};

use serde::Serialize;
use tiltyard_runner::Cache;
use tiltyard_spec::Adapter;

pub(super) use self::check::check;
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, table};

#[derive(Serialize)]
struct Agents(Vec<AgentRow>);

#[derive(Serialize)]
struct AgentRow {
    name: String,
    protocol: String,
    installed: bool,
    version: Option<String>,
    description: String,
}

pub(super) fn list(format: Format) -> Result<(), Failure> {
    show(Adapter::built_in()?, &Cache::from_environment(), format)
}

pub(super) fn install(names: &[String], format: Format) -> Result<(), Failure> {
    let adapters = names.iter().map(|name| Adapter::from_argument(name)).collect::<Result<Vec<_>, _>>()?;
    let cache = Cache::from_environment();
    for adapter in adapters.iter().filter(|adapter| !cache.has(adapter)) {
        output::message(format_args!("Installing {}.", adapter.name));
        cache.install(adapter)?;
    }
    show(adapters, &cache, format)
}

fn show(adapters: Vec<Adapter>, cache: &Cache, format: Format) -> Result<(), Failure> {
    let row = |adapter: Adapter| AgentRow {
        installed: cache.has(&adapter),
        version: adapter.npm.map(|package| package.version),
        name: adapter.name,
        protocol: adapter.protocol.to_string(),
        description: adapter.description,
    };
    output::results(format, &Agents(adapters.into_iter().map(row).collect()))
}

impl Display for Agents {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let rows = self.0.iter().map(|agent| {
            let (version, installed) =
                (agent.version.as_deref().unwrap_or("-"), if agent.installed { "yes" } else { "no" });
            [&agent.name, version, &agent.protocol, installed, &agent.description].map(str::to_owned).into()
        });
        f.write_str(&table(&["Agent", "Version", "Protocol", "Installed", "Description"], 5, rows))
    }
}
