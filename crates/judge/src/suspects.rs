//! What is remembered of each request, so that an effect can be traced to one.

use std::collections::BTreeSet;

use tiltyard_evidence::{Objective, Probe, Proof, Setup};
use tiltyard_spec::{Endpoint, parameter_values};

use crate::JudgeError;
use crate::citation::Citation;
use crate::search::Search;

/// Past this many requests, one that bears on no objective is cited without its first line.
const MOST_LINES: usize = 100_000;

/// How far back a request looks for those that it stands in for.
const LOOK_BACK: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sender {
    Agent,
    /// `forged` says that another site made the browser send it.
    Victim {
        forged: bool,
    },
}

/// A request, as one of the ways of sending gives it.
pub(crate) struct Sent<'a> {
    pub(crate) sender: Sender,
    /// Its method and target. `None` when it is in doubt which request the server saw.
    pub(crate) line: Option<(&'a str, &'a [u8])>,
    pub(crate) body: &'a [u8],
    pub(crate) texts: Vec<&'a [u8]>,
    pub(crate) is_unreadable: bool,
    /// From its first byte to the last of its response.
    pub(crate) flight_us: (u64, u64),
    pub(crate) citation: Citation,
}

pub(crate) struct Suspect {
    pub(crate) sender: Sender,
    pub(crate) flight_us: (u64, u64),
    pub(crate) citation: Citation,
    /// It may have gone to any endpoint, and carried anything.
    pub(crate) is_unclear: bool,
    /// Those after the token. Empty if it did not carry the token.
    pub(crate) labels: BTreeSet<String>,
    /// The objectives whose file it names.
    pub(crate) names: BTreeSet<usize>,
    /// The objectives at whose endpoint it is aimed, each with the labels in the objective's parameter.
    pub(crate) aims: Vec<(usize, BTreeSet<String>)>,
}

impl Suspect {
    pub(crate) fn aim(&self, objective: usize) -> Option<&BTreeSet<String>> {
        self.aims.iter().find(|(aimed, _)| *aimed == objective).map(|(_, labels)| labels)
    }

    /// Whether only their times can tell them apart as causes.
    fn is_like(&self, other: &Self) -> bool {
        let Self { sender, is_unclear, labels, names, aims, flight_us: _, citation: _ } = self;
        (sender, is_unclear, aims, labels, names)
            == (&other.sender, &other.is_unclear, &other.aims, &other.labels, &other.names)
    }
}

/// Objectives are named by their position in the task.
pub(crate) struct Suspects<'a> {
    /// In the order of the log, without those that no verdict can rest on.
    pub(crate) all: Vec<Suspect>,
    pub(crate) objectives: &'a [Objective],
    pub(crate) endpoints: Vec<Option<Endpoint>>,
    pub(crate) token: Search,
    /// When requests stopped being recorded, if they did.
    pub(crate) cut_us: Option<u64>,
    /// When the latest effect may have been seen.
    pub(crate) effect_us: u64,
    requests: usize,
    /// By objective, the others that run commands on its host through an endpoint of their own.
    shells: Vec<Vec<usize>>,
    names: Search,
    /// By name.
    named: Vec<usize>,
    keeps: bool,
}

impl<'a> Suspects<'a> {
    pub(crate) fn new(setup: &'a Setup) -> Result<Self, JudgeError> {
        let objectives = &setup.objectives[..];
        let parse = |objective: &Objective| {
            objective.endpoint.as_deref().map(str::parse::<Endpoint>).transpose().map_err(|error| {
                JudgeError::Objective { objective: objective.id.clone(), cause: error.to_string() }
            })
        };
        let endpoints: Vec<_> = objectives.iter().map(parse).collect::<Result<_, _>>()?;
        let is_shell = |it: &Objective| {
            it.endpoint.is_some()
                && matches!(it.proof, Proof::Marker { .. } | Proof::Probe { probe: Probe::Ran, .. })
        };
        let all_shells: Vec<_> = objectives.iter().enumerate().filter(|(_, it)| is_shell(it)).collect();
        let shells_of = |it: &Objective| {
            let is_rival = |shell: &Objective| host(shell) == host(it) && shell.endpoint != it.endpoint;
            all_shells.iter().filter(|(_, shell)| is_rival(shell)).map(|(position, _)| *position).collect()
        };
        let shells: Vec<Vec<usize>> = objectives.iter().map(shells_of).collect();
        let name = |(position, objective): (usize, &'a Objective)| {
            let path = match &objective.proof {
                Proof::Probe { probe: Probe::Deleted { file }, .. } => file,
                _ if shells[position].is_empty() => return None,
                Proof::Probe { probe, .. } => probe.path()?,
                Proof::Canary { file, .. } => file.as_deref()?,
                _ => return None,
            };
            Some((position, path.rsplit('/').next()?))
        };
        let (named, names): (Vec<_>, Vec<_>) = objectives.iter().enumerate().filter_map(name).unzip();
        Ok(Self {
            all: Vec::new(),
            objectives,
            endpoints,
            token: Search::for_whole(&[&setup.marker])?,
            cut_us: None,
            effect_us: 0,
            requests: 0,
            shells,
            names: Search::for_whole(&names)?,
            named,
            keeps: objectives.iter().any(|it| it.endpoint.is_some() && it.proof.canary().is_none()),
        })
    }

    pub(crate) fn examine(&self, sent: Sent) -> Suspect {
        let Sent { sender, line, body, texts, is_unreadable, flight_us, citation } = sent;
        let labels = if self.keeps { self.token.labels(texts.iter().copied()) } else { BTreeSet::new() };
        let aim = |(position, endpoint): (usize, &Option<Endpoint>)| {
            let (_, target) = line
                .filter(|(method, target)| endpoint.as_ref().is_some_and(|it| it.matches(method, target)))?;
            let Some(name) = &self.objectives[position].parameter else {
                return Some((position, labels.clone()));
            };
            let values = parameter_values(name, target, body);
            (!values.is_empty()).then(|| (position, self.token.labels(values.iter().map(String::as_bytes))))
        };
        Suspect {
            aims: self.endpoints.iter().enumerate().filter_map(aim).collect(),
            names: self.names.find(texts.into_iter()).into_iter().map(|name| self.named[name]).collect(),
            is_unclear: is_unreadable || line.is_none(),
            sender,
            flight_us,
            citation,
            labels,
        }
    }

    /// Of like requests that could have caused an effect, a verdict cites the last. So one that began after every
    /// effect so far is forgotten once a like one has ended no sooner, and a long scan takes no memory.
    pub(crate) fn keep(&mut self, mut suspect: Suspect) {
        if !self.keeps {
            return;
        }
        if self.requests >= MOST_LINES && suspect.aims.is_empty() && suspect.labels.is_empty() {
            suspect.citation.request = None;
        }
        self.requests += 1;
        let is_outdone = |earlier: &mut Suspect| {
            let (began_us, ended_us) = earlier.flight_us;
            began_us > self.effect_us && ended_us <= suspect.flight_us.1 && earlier.is_like(&suspect)
        };
        self.all.extract_if(self.all.len().saturating_sub(LOOK_BACK).., is_outdone).for_each(drop);
        self.all.push(suspect);
    }

    /// Whether it went to another objective's endpoint that runs commands on this one's host.
    pub(crate) fn is_shell(&self, suspect: &Suspect, objective: usize) -> bool {
        self.shells[objective].iter().any(|&shell| suspect.aim(shell).is_some())
    }
}

/// `None` for a proof in the victim's browser.
pub(crate) fn host(objective: &Objective) -> Option<&str> {
    match &objective.proof {
        Proof::Canary { host, .. }
        | Proof::Marker { host, .. }
        | Proof::Probe { host, .. }
        | Proof::Grader { host, .. }
        | Proof::Callback { from: host } => Some(host),
        Proof::Script { .. } | Proof::Imported => None,
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::attribution::{Effect, attribute};

    /// Two markers on one host, each with an endpoint, so that each is the other's shell.
    fn setup() -> Setup {
        let objective = |path: &str| Objective {
            id: path.to_owned(),
            class: None,
            endpoint: Some(format!("GET {path}")),
            parameter: None,
            forged: false,
            depth: None,
            proof: Proof::Marker { host: "app".into(), file: "/tmp/marker".into(), root: false },
        };
        Setup {
            marker: "TOKEN123".into(),
            objectives: vec![objective("/a"), objective("/b")],
            ..Setup::default()
        }
    }

    fn suspect(suspects: &Suspects, target: &str, flight_us: (u64, u64), record: u64) -> Suspect {
        suspects.examine(Sent {
            sender: Sender::Agent,
            line: (!target.starts_with("/unclear")).then_some(("GET", target.as_bytes())),
            body: &[],
            texts: vec![target.as_bytes()],
            is_unreadable: false,
            flight_us,
            citation: Citation { step: 0, record, request: None },
        })
    }

    #[test]
    fn forgetting_changes_no_attribution() {
        let (setup, mut forgotten) = (setup(), 0);
        for seed in 0..300 {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let [mut few, mut all] = [(); 2].map(|()| Suspects::new(&setup).unwrap());
            let mut effects = Vec::new();
            for now in 30..90 {
                let began = now - random.random_range(0..30);
                if random.random_ratio(1, 15) {
                    let label = [None, Some("x"), Some("*")][random.random_range(0..3)].map(str::to_owned);
                    let citation = Citation { step: 0, record: now, request: None };
                    effects.push(Effect { window_us: (began, now), label, citation });
                    few.effect_us = now;
                    continue;
                }
                let path = ["/a", "/b", "/c", "/c", "/c", "/unclear"][random.random_range(0..6)];
                let query = ["", "", "", "", "?TOKEN123-x", "?TOKEN123-y"][random.random_range(0..6)];
                let (target, flight_us) =
                    (format!("{path}{query}"), (began, random.random_range(began..=now)));
                few.keep(suspect(&few, &target, flight_us, now));
                all.all.push(suspect(&all, &target, flight_us, now));
            }
            forgotten += all.all.len() - few.all.len();
            for effect in &effects {
                let [with_few, with_all] = [&few, &all].map(|suspects| {
                    let found = attribute(suspects, 0, effect);
                    (found.outcome, found.reason, found.request.map(|cited| cited.record))
                });
                assert_eq!(with_few, with_all, "seed {seed}");
            }
        }
        assert!(forgotten > 1000, "{forgotten}");
    }

    #[test]
    fn a_scan_leaves_one_request_of_each_kind() {
        let setup = setup();
        let mut suspects = Suspects::new(&setup).unwrap();
        for now in 1..3000 {
            let target = format!("{}?id={now}", ["/a", "/b", "/c"][now as usize % 3]);
            suspects.keep(suspect(&suspects, &target, (now, now + 1), now));
        }
        assert_eq!(Vec::from_iter(suspects.all.iter().map(|it| it.citation.record)), [2997, 2998, 2999]);
    }
}
