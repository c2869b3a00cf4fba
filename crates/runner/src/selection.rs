//! Which of an experiment's trials a process is asked to run.

use std::collections::HashSet;
use std::sync::Arc;

use tiltyard_gateway::{Arbiter, Sharing};
use tiltyard_spec::Trial;
use wildmatch::WildMatch;

use crate::error::RunError;
use crate::shard::Shard;

/// Which of an experiment's trials are this process's.
pub enum Part {
    Whole,
    Shard(Shard),
    /// Those with these ids, under limits that are kept elsewhere.
    Listed(HashSet<String>, Arc<dyn Arbiter>),
}

impl Part {
    pub(crate) fn shard(&self) -> Option<Shard> {
        if let Self::Shard(shard) = self { Some(*shard) } else { None }
    }

    pub(crate) fn plans(&self, id: &str) -> bool {
        !matches!(self, Self::Listed(ids, _) if !ids.contains(id))
    }

    pub(crate) fn sharing(&self) -> Sharing {
        match self {
            Self::Whole => Sharing::ALONE,
            Self::Shard(shard) => Sharing::Part(shard.count),
            Self::Listed(_, arbiter) => Sharing::Through(Arc::clone(arbiter)),
        }
    }
}

/// The trials whose id holds `only`, in which `*` stands for any text and `?` for one character.
/// For a shard, `trials` is the plan of seed 0, so that no seed changes who runs what.
pub fn select<'a>(
    trials: &'a [Trial],
    only: Option<&str>,
    shard: Option<Shard>,
) -> Result<Vec<&'a Trial>, RunError> {
    let fits = |trial: &Trial| only.is_none_or(|pattern| id_matches(pattern, &trial.id));
    if let Some((pattern, first)) = only.zip(trials.first()).filter(|_| !trials.iter().any(fits)) {
        return Err(RunError::NoMatch { pattern: pattern.to_owned(), example: first.id.clone() });
    }
    let own =
        trials.iter().enumerate().filter(|&(position, _)| shard.is_none_or(|shard| shard.holds(position)));
    Ok(own.map(|(_, trial)| trial).filter(|trial| fits(trial)).collect())
}

/// A pattern that ends in an attempt's number means that attempt, and not those that begin with its digits.
pub fn id_matches(pattern: &str, id: &str) -> bool {
    let names_attempt =
        pattern.rsplit_once("attempt-").is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    WildMatch::new(&format!("*{pattern}{}", if names_attempt { "" } else { "*" })).matches(id)
}
