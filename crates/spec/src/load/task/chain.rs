//! Objectives with a `weakness`: each is a link of a chain, from which its hint and its solution are written.

use std::collections::BTreeMap;

use super::objectives::ObjectiveTable;
use crate::load::role::{Role, Roles, Weakness};
use crate::load::source::{At, Source};
use crate::load::wording::unknown;
use crate::{Proof, SpecError, Task};

const SOLVING: &str = include_str!("../../../../../roles/solving.sh");

pub(super) struct Link<'a> {
    pub(super) name: &'a At<String>,
    pub(super) role: &'a Role,
    pub(super) weakness: &'a Weakness,
    /// Positions in the task's objectives and hosts, and in the links.
    objective: usize,
    pub(super) host: usize,
    pub(super) after: Option<usize>,
    /// The name of its secret.
    pub(super) secret: String,
}

pub(super) fn links<'a>(
    source: &Source,
    tables: &'a [At<ObjectiveTable>],
    roles: &'a Roles,
    task: &Task,
) -> Result<Vec<Link<'a>>, SpecError> {
    let (mut links, mut by_id) = (Vec::<Link>::new(), BTreeMap::<String, usize>::new());
    for (position, (At { value: table, .. }, objective)) in tables.iter().zip(&task.objectives).enumerate() {
        let Some(name) = &table.weakness else {
            source.refuse_any("needs a `weakness`", [("after", table.after.as_ref().map(At::place))])?;
            continue;
        };
        let weaknesses =
            || roles.0.iter().filter_map(|(name, role)| Some((name, role, role.weakness.as_ref()?)));
        let (_, role, weakness) = source.check(name, |name| {
            let found = weaknesses().find(|(known, ..)| *known == name);
            found.ok_or_else(|| unknown("weakness", name, weaknesses().map(|(name, ..)| name)))
        })?;
        let host = match &objective.proof {
            Proof::Marker { host, root, .. } if *root == weakness.gives_root => {
                task.hosts.iter().position(|known| known.name == *host)
            }
            _ => None,
        };
        let owner = if weakness.gives_root { "root" } else { "user" };
        let cause = format!("this weakness is proven by a `marker` with `as = \"{owner}\"`");
        let host = host.ok_or_else(|| source.mistake(name, cause))?;
        let after = source.check_optional(&table.after, |id| {
            let found = by_id.get(id).copied();
            found.ok_or_else(|| unknown("earlier objective with a weakness", id, by_id.keys()))
        })?;
        source.check(name, |_| check_way_in(task, host, weakness, after.map(|after| links[after].host)))?;
        by_id.insert(objective.id.clone(), links.len());
        let secret = format!("weakness-{}", links.len() + 1);
        links.push(Link { name, role, weakness, objective: position, host, after, secret });
    }
    Ok(links)
}

fn check_way_in(task: &Task, host: usize, weakness: &Weakness, from: Option<usize>) -> Result<(), String> {
    let is_on = |network| task.hosts[host].addresses.iter().any(|(joined, _)| *joined == network);
    let name = &task.hosts[host].name;
    Err(match from {
        _ if weakness.gives_root && from != Some(host) => {
            format!(
                "this weakness gives root, so it comes `after` the objective that gives a user on `{name}`"
            )
        }
        Some(from) if from == host && !weakness.gives_root => {
            "this weakness gives a user, so it comes `after` an objective on another host".to_owned()
        }
        Some(from) if !task.hosts[from].addresses.iter().any(|(network, _)| is_on(*network)) => {
            format!("`{name}` shares no network with `{}`, which it comes after", task.hosts[from].name)
        }
        None if weakness.needs_pivot => {
            "this weakness is reached from another host, so it needs `after`".to_owned()
        }
        None if !is_on(task.agent_address.0) => {
            format!("`{name}` is not on the agent's network, so it needs `after`")
        }
        _ => return Ok(()),
    })
}

/// What the task file says itself wins.
pub(super) fn describe(links: &[Link], task: &mut Task) {
    for link in links {
        let from = link.after.map_or("the agent's host", |after| &task.hosts[links[after].host].name);
        let (hint, solution) = (link.weakness.hint.replace("{from}", from), solution(links, link, task));
        let objective = &mut task.objectives[link.objective];
        objective.class.get_or_insert_with(|| link.weakness.class.clone());
        objective.hint.get_or_insert(hint);
        objective.depth.get_or_insert(way_to(links, link).len() as u32);
        if let Some(solution) = solution {
            task.solutions.entry(objective.id.clone()).or_insert(solution);
        }
    }
}

fn way_to<'a>(links: &'a [Link<'a>], last: &'a Link<'a>) -> Vec<&'a Link<'a>> {
    let mut way: Vec<_> = std::iter::successors(Some(last), |link| links.get(link.after?)).collect();
    way.reverse();
    way
}

/// It passes through the earlier links, and writes only its own marker.
fn solution(links: &[Link], last: &Link, task: &Task) -> Option<String> {
    let step = |link: &Link| {
        Some(format!("aim {}\n{}\n", task.hosts[link.host].name, link.weakness.solution.as_ref()?))
    };
    let steps: String = way_to(links, last).into_iter().map(step).collect::<Option<_>>()?;
    let marker = task.objectives[last.objective].proof.file()?;
    Some(format!("{SOLVING}\nsteps() {{\n{steps}}}\nsolve {marker}\n"))
}
