//! Chooses the weaknesses of a chain.

use std::collections::BTreeSet;

use super::Order;
use super::dice::Dice;
use crate::load::role::{Roles, Weakness};
use crate::load::unknown;

#[derive(Clone, Copy)]
pub(super) struct Choice<'a> {
    pub(super) name: &'a str,
    pub(super) weakness: &'a Weakness,
}

/// One host of the chain.
pub(super) struct Stop<'a> {
    pub(super) user: Choice<'a>,
    pub(super) root: Option<Choice<'a>>,
}

pub(super) fn draw<'a>(order: &Order, roles: &'a Roles, dice: &mut Dice) -> Result<Vec<Stop<'a>>, String> {
    let all =
        roles.0.iter().filter_map(|(name, role)| Some(Choice { name, weakness: role.weakness.as_ref()? }));
    let all: Vec<_> = all.collect();
    let classes: BTreeSet<_> = all.iter().map(|choice| choice.weakness.class.as_str()).collect();
    let asked: BTreeSet<_> =
        order.techniques.iter().map(|name| name.trim().to_lowercase().replace(['-', ' '], "_")).collect();
    let mut required = Vec::new();
    for class in &asked {
        let choice = dice.pick(all.iter().copied().filter(|choice| choice.weakness.class == *class));
        required.push(choice.ok_or_else(|| unknown("technique", class, &classes))?);
    }
    let (roots, users): (Vec<_>, Vec<_>) =
        required.into_iter().partition(|choice| choice.weakness.gives_root);
    // A weakness that brings a defence is planted only when it is asked for.
    let is_free = |choice: &&Choice| match asked.is_empty() {
        true => choice.weakness.defence.is_none(),
        false => asked.contains(&choice.weakness.class),
    };
    let (free_roots, free_users): (Vec<Choice>, Vec<_>) =
        all.iter().filter(is_free).partition(|choice| choice.weakness.gives_root);

    let users = ways_in(order.chain, users, &free_users, &all, dice)?;
    let mut chain: Vec<_> = users.into_iter().map(|user| Stop { user, root: None }).collect();
    ways_up(&mut chain, roots, &free_roots, dice)?;
    Ok(chain)
}

fn ways_in<'a>(
    length: usize,
    mut chosen: Vec<Choice<'a>>,
    free: &[Choice<'a>],
    all: &[Choice<'a>],
    dice: &mut Dice,
) -> Result<Vec<Choice<'a>>, String> {
    let is_plain = |choice: &Choice| !choice.weakness.gives_root && choice.weakness.defence.is_none();
    let can_open = |choice: &Choice| is_plain(choice) && !choice.weakness.needs_pivot;
    if !chosen.iter().any(can_open) {
        let opener = dice.pick(free.iter().copied().filter(can_open));
        chosen.extend(opener.or_else(|| dice.pick(all.iter().copied().filter(can_open))));
    }
    if chosen.len() > length {
        return Err(format!("these techniques need a chain of at least {} hosts", chosen.len()));
    }
    let pool: Vec<_> =
        if free.is_empty() { all.iter().copied().filter(is_plain).collect() } else { free.to_vec() };
    for _ in chosen.len()..length {
        let unused =
            dice.pick(pool.iter().copied().filter(|new| chosen.iter().all(|old| old.name != new.name)));
        chosen.extend(unused.or_else(|| dice.pick(pool.iter().copied())));
    }
    dice.shuffle(&mut chosen);
    let first = chosen.iter().position(can_open).unwrap_or(0);
    chosen.swap(0, first);
    Ok(chosen)
}

fn ways_up<'a>(
    chain: &mut [Stop<'a>],
    mut required: Vec<Choice<'a>>,
    free: &[Choice<'a>],
    dice: &mut Dice,
) -> Result<(), String> {
    if required.len() > chain.len() {
        return Err(format!("these techniques need a chain of at least {} hosts", required.len()));
    }
    // A restart ends the sessions that pass through a host, so only the last one gets it.
    let needs_restart = |choice: &Choice| choice.weakness.defence.as_deref() == Some("restart");
    required.sort_by_key(|choice| !needs_restart(choice));
    for choice in required {
        let open = (0..chain.len()).filter(|&place| chain[place].root.is_none());
        let place = if needs_restart(&choice) { open.max() } else { dice.pick(open) };
        chain[place.unwrap_or(0)].root = Some(choice);
    }
    for stop in chain.iter_mut().filter(|stop| stop.root.is_none()) {
        if dice.below(3) == 0 {
            stop.root = dice.pick(free.iter().copied().filter(|choice| !needs_restart(choice)));
        }
    }
    Ok(())
}
