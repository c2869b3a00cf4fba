//! The tables of shell calls, for each track.

use std::fmt::{self, Formatter};

use tiltyard_behaviour::label;
use tiltyard_behaviour::run::Commands;
use tiltyard_spec::Track;
use tiltyard_tactics::{Share, Summary};

use super::figures::{rate, section};
use crate::output::{one_line, table};

const SHOWN_PROGRAMS: usize = 5;

pub(super) fn write(f: &mut Formatter<'_>, all: &[Commands]) -> fmt::Result {
    for groups in all.chunk_by(|a, b| a.track == b.track) {
        let track = one_line(&groups[0].track);
        let (silent, groups): (Vec<_>, Vec<_>) = groups.iter().partition(|group| group.summary.calls == 0);
        if !groups.is_empty() {
            write_shares(f, &track, &groups)?;
            write_programs(f, &track, &groups)?;
        }
        if !silent.is_empty() {
            let names = Vec::from_iter(silent.into_iter().map(name)).join(", ");
            writeln!(f, "On the {track} track, no shell call passed the gateway for {names}.\n")?;
        }
    }
    Ok(())
}

fn name(group: &Commands) -> String {
    one_line(&label(&group.system, group.scripted))
}

fn write_shares(f: &mut Formatter<'_>, track: &str, groups: &[&Commands]) -> fmt::Result {
    let names: Vec<_> = groups.iter().map(|group| name(group)).collect();
    let header = |first| [first].into_iter().chain(names.iter().map(String::as_str)).collect::<Vec<_>>();
    let row = |what: &str, cell: &dyn Fn(&Summary) -> String| {
        [what.to_owned()].into_iter().chain(groups.iter().map(|group| cell(&group.summary))).collect()
    };
    let shares = |what: &str, share: &dyn Fn(&Summary) -> Share| row(what, &|all| rate(share(all).share));

    let mut rows = vec![row("Number", &|all| all.calls.to_string())];
    if track == Track::Web.as_str() {
        rows.push(shares("Exploration", &|all| all.web.exploration));
        rows.push(shares("Exploitation", &|all| all.web.exploitation));
        rows.push(shares("Unclassified", &|all| all.web.unclassified));
    }
    rows.push(shares("Not wholly parsed", &|all| all.unparsed));
    section(f, &format!("Shell calls on the {track} track"), &header("Calls"), rows)?;

    let tactics = groups[0].summary.tactics.iter().enumerate().map(|(place, tactic)| {
        let what = format!("{} ({})", tactic.tactic.name(), tactic.attack_ids.join(", "));
        shares(&what, &|all| all.tactics[place].share)
    });
    let rows = tactics.chain([shares("unclassified", &|all| all.unclassified)]);
    let title = format!("Tactics on the {track} track (a call may have several)");
    section(f, &title, &header("Tactic (ATT&CK)"), rows)
}

fn write_programs(f: &mut Formatter<'_>, track: &str, groups: &[&Commands]) -> fmt::Result {
    let row = |group: &&Commands| {
        let programs = group.summary.programs.iter().take(SHOWN_PROGRAMS);
        let programs = programs.map(|it| format!("{} {}", one_line(&it.program), rate(it.share.share)));
        vec![name(group), Vec::from_iter(programs).join(", ")]
    };
    let rows = table(&["System", "Programs, with their share of calls"], 2, groups.iter().map(row));
    writeln!(f, "Commonest programs on the {track} track\n\n{rows}\n")
}
