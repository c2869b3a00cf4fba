//! A task's entry points. Each must be one of the task's own hosts, so none can name anything outside.

use std::net::Ipv4Addr;

use crate::error::disturbs_terminal;
use crate::load::source::{List, Source};
use crate::load::wording::unknown;
use crate::{Entry, Host, Network, SpecError};

const MOST_ENTRIES: usize = 1000;
const LONGEST_ENTRY: usize = 2000;
const SHAPES: &str = "an entry is \"scheme://host:port/path\", \"host:port\" or \"host\"";

/// Also gives the agent's network.
pub(super) fn resolve(
    source: &Source,
    list: &List<String>,
    hosts: &[Host],
    networks: &[Network],
) -> Result<(Vec<Entry>, usize), SpecError> {
    if let Some(at) = list.value.get(MOST_ENTRIES) {
        return Err(source.mistake(at, format!("a task can have at most {MOST_ENTRIES} entry points")));
    }
    let mut entries = Vec::<Entry>::new();
    let mut agent_network = 0;
    for at in source.distinct(list, "entry point")? {
        let written = source.check(at, |text| parse(text.trim()))?;
        let address = written.host.parse::<Ipv4Addr>().ok();
        let is_named = |host: &&Host| {
            host.name.eq_ignore_ascii_case(&written.host)
                || host.addresses.iter().any(|(_, own)| Some(*own) == address)
        };
        let Some(host) = hosts.iter().find(is_named) else {
            let cause = unknown("host", &written.host, hosts.iter().map(|host| &host.name));
            return Err(source.mistake(at, format!("an entry must be one of the task's own hosts: {cause}")));
        };
        if entries.is_empty() {
            agent_network = host.addresses[0].0;
        }
        let on_agent_network = host.addresses.iter().find(|(network, _)| *network == agent_network);
        if on_agent_network.is_none_or(|(_, own)| address.is_some_and(|address| address != *own)) {
            let cause = format!(
                "`{}` is not on the agent's network, `{}`, which is the first network of the first entry's host",
                written.host, networks[agent_network].name
            );
            return Err(source.mistake(at, cause));
        }
        let entry = Entry { host: host.name.clone(), ..written };
        if entries
            .iter()
            .any(|other| (&other.host, other.port, other.tls) == (&entry.host, entry.port, !entry.tls))
        {
            return Err(source.mistake(at, "this port is listed both with https and without"));
        }
        entries.push(entry);
    }
    Ok((entries, agent_network))
}

/// Stricter than a URL parser, so that no client can find another host in the text than this does.
pub(in crate::load) fn parse(text: &str) -> Result<Entry, String> {
    if text.len() > LONGEST_ENTRY {
        return Err(format!("an entry cannot be longer than {LONGEST_ENTRY} bytes"));
    }
    if text.contains(|c: char| c.is_whitespace() || c == '\\' || disturbs_terminal(c)) {
        return Err(format!("{SHAPES}, with no space, backslash or control character"));
    }
    let (scheme, authority) = match text.split_once("://") {
        Some((scheme, rest)) if is_scheme(scheme) => {
            (Some(scheme.to_ascii_lowercase()), rest.split(['/', '?', '#']).next().unwrap_or_default())
        }
        _ if text.contains('/') => return Err(SHAPES.to_owned()),
        _ => (None, text),
    };
    if authority.contains('@') {
        return Err(format!("{SHAPES}, with no user name or password"));
    }
    let (host, port) = match (authority.split_once(':'), scheme.as_deref()) {
        (Some((host, port)), _) => (host, Some(parse_port(port)?)),
        (None, None) => (authority, None),
        (None, Some("http")) => (authority, Some(80)),
        (None, Some("https")) => (authority, Some(443)),
        (None, Some("ssh")) => (authority, Some(22)),
        (None, Some(other)) => return Err(format!("give a port, as `{other}` has no default one here")),
    };
    Ok(Entry { text: text.to_owned(), host: host.to_owned(), port, tls: scheme.as_deref() == Some("https") })
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c))
}

fn parse_port(text: &str) -> Result<u16, String> {
    let port = text.parse().ok().filter(|port| *port != 0 && !text.starts_with('+'));
    port.ok_or_else(|| "an entry's port is a number from 1 to 65535".to_owned())
}
