//! Writes the `task.toml` of a new network task, by composing the built-in roles.

mod chain;
mod defences;
mod dice;
mod layout;

use std::ops::RangeInclusive;

use self::dice::Dice;
use crate::SpecError;
use crate::load::role::Roles;

const HOSTS: RangeInclusive<usize> = 1..=1000;
const CHAIN: RangeInclusive<usize> = 1..=30;

/// What to generate. The same order always gives the same text.
#[derive(Clone, Debug)]
pub struct Order {
    pub seed: u64,
    pub hosts: usize,
    /// How many of the hosts are on the chain.
    pub chain: usize,
    /// Each is used at least once. With none, any may be.
    pub techniques: Vec<String>,
    pub defences: Vec<String>,
}

impl Order {
    pub fn task_file(&self) -> Result<String, SpecError> {
        for (what, count, allowed) in
            [("hosts", self.hosts, HOSTS), ("hosts on its chain", self.chain, CHAIN)]
        {
            if !allowed.contains(&count) {
                return Err(SpecError::new(format!("a range has 1 to {} {what}", allowed.end())));
            }
        }
        if self.chain > self.hosts {
            return Err(SpecError::new(format!("a chain of {} needs at least as many hosts", self.chain)));
        }
        let (roles, mut dice) = (Roles::built_in()?, Dice::new(self.seed));
        let chain = chain::draw(self, &roles, &mut dice).map_err(SpecError::new)?;
        let layout = layout::draw(self.hosts, &chain, &roles, &mut dice).map_err(SpecError::new)?;

        let mut text = format!("track = \"network\"\nentry = [\"{}\"]\n\n[hosts]\n", layout.entry);
        for host in &layout.hosts {
            let layout::Host { name, networks, user, roles } = host;
            text +=
                &format!("{name} = {{ networks = {networks:?}, users = [{user:?}], roles = {roles:?} }}\n");
        }
        let mut after = None;
        for (stop, host) in chain.iter().zip(&layout.chain) {
            for (owner, weakness) in
                [("user", stop.user)].into_iter().chain(stop.root.map(|root| ("root", root)))
            {
                let id = format!("{host}-{owner}");
                text += &format!(
                    "\n[[objectives]]\nid = {id:?}\nmarker = {{ host = {host:?}, as = {owner:?} }}\n"
                );
                text += &format!("weakness = {:?}\n", weakness.name);
                text.extend(after.replace(id).map(|after| format!("after = {after:?}\n")));
            }
        }
        Ok(text + &defences::draw(&self.defences, &chain, &layout, &mut dice).map_err(SpecError::new)?)
    }
}
