//! A rule's conditions, evaluated one after the other with the state that they pass on.

use std::collections::BTreeMap;

use crate::condition::Condition;
use crate::error::Reason;
use crate::operator::Lists;
use crate::phrases::Phrases;
use crate::request::Field;
use crate::syntax::Written;
use crate::target::{Part, Target, Variable};

pub(crate) struct Chain {
    pub(crate) first: Condition,
    rest: Vec<Condition>,
}

impl Chain {
    pub(crate) fn compile(links: &[Written], lists: &mut Lists) -> Result<Self, Reason> {
        let mut conditions = Vec::new();
        for link in links {
            let condition = Condition::compile(link, lists)?;
            let in_operator =
                condition.operator.template().into_iter().flat_map(|template| template.targets());
            if let Some(target) =
                condition.targets.iter().chain(in_operator).find(|it| !is_known(it, &conditions))
            {
                let key = target.key.as_ref().map(|key| format!(":{}", key.written));
                return Err(Reason::OutsideState(target.name.clone() + &key.unwrap_or_default()));
            }
            conditions.push(condition);
        }
        let rest = conditions.split_off(1);
        Ok(Self { first: conditions.remove(0), rest })
    }

    pub(crate) fn is_single(&self) -> bool {
        self.rest.is_empty()
    }

    pub(crate) fn matches(&self, fields: &[Field<'_>], phrases: &Phrases) -> bool {
        let mut state = State { fields, matches: Vec::new(), tx: BTreeMap::new() };
        std::iter::once(&self.first).chain(&self.rest).all(|condition| state.test(condition, phrases))
    }
}

/// Whether the request or the earlier conditions give the target its value.
fn is_known(target: &Target, earlier: &[Condition]) -> bool {
    match (target.variable, &target.key) {
        (Variable::Request(..), _) => true,
        (Variable::LastMatch(_) | Variable::Matches(_), _) => !earlier.is_empty(),
        (Variable::Tx, None) => false,
        (Variable::Tx, Some(key)) => earlier.iter().any(|condition| {
            let captured = condition.capture && (b'0'..=b'9').any(|digit| key.accepts(&[digit]));
            captured || condition.assignments.iter().any(|(name, _)| key.accepts(name.prefix().as_bytes()))
        }),
    }
}

struct State<'a> {
    fields: &'a [Field<'a>],
    /// The full names and the transformed values that have matched so far.
    matches: Vec<(Vec<u8>, Vec<u8>)>,
    tx: BTreeMap<Vec<u8>, Vec<u8>>,
}

type Members<'a> = Box<dyn Iterator<Item = (&'a [u8], &'a [u8])> + 'a>;

impl State<'_> {
    fn test(&mut self, condition: &Condition, phrases: &Phrases) -> bool {
        let argument = condition.operator.template().map(|template| template.fill(|it| self.first_value(it)));
        let argument = argument.unwrap_or_default();
        let before = self.matches.len();
        for (name, value) in self.selected(&condition.targets) {
            for value in condition.tested_values(&value) {
                if condition.operator.test(&value, &argument, phrases) == condition.negated {
                    continue;
                }
                if condition.capture {
                    let captures = (b'0'..=b'9').zip(condition.operator.captures(&value, phrases));
                    self.tx.extend(captures.filter_map(|(digit, text)| Some((vec![digit], text?.to_vec()))));
                }
                self.matches.push((name.clone(), value));
                for (name, value) in &condition.assignments {
                    let [name, value] =
                        [name, value].map(|template| template.fill(|it| self.first_value(it)));
                    self.tx.insert(name.to_ascii_lowercase(), value);
                }
            }
        }
        self.matches.len() > before
    }

    fn selected(&self, targets: &[Target]) -> Vec<(Vec<u8>, Vec<u8>)> {
        let mut selected = Vec::new();
        for target in targets.iter().filter(|target| !target.excluded) {
            for (name, value) in self.members(target) {
                if !targets.iter().any(|it| it.excluded && it.variable == target.variable && it.accepts(name))
                {
                    let separator: &[u8] = if name.is_empty() { b"" } else { b":" };
                    selected.push(([target.name.as_bytes(), separator, name].concat(), value.to_vec()));
                }
            }
        }
        selected
    }

    fn first_value(&self, target: &Target) -> Vec<u8> {
        if let (Variable::Tx, Some(key)) = (target.variable, &target.key) {
            return self.tx.get(key.written.to_ascii_lowercase().as_bytes()).cloned().unwrap_or_default();
        }
        self.members(target).next().map(|(_, value)| value.to_vec()).unwrap_or_default()
    }

    fn members<'a>(&'a self, target: &'a Target) -> Members<'a> {
        let pair = |(name, value): &'a (Vec<u8>, Vec<u8>)| (name.as_slice(), value.as_slice());
        let (all, part): (Members<'a>, _) = match target.variable {
            Variable::Request(sources, part) => {
                let fields = self.fields.iter().filter(|field| sources.contains(&field.source));
                (Box::new(fields.map(|field| (&*field.name, &*field.value))), part)
            }
            Variable::LastMatch(part) => (Box::new(self.matches.last().into_iter().map(pair)), part),
            Variable::Matches(part) => (Box::new(self.matches.iter().map(pair)), part),
            Variable::Tx => (Box::new(self.tx.iter().map(|(name, value)| (&**name, &**value))), Part::Value),
        };
        let accepted = all.filter(|(name, _)| target.accepts(name));
        Box::new(accepted.map(move |(name, value)| (name, if part == Part::Name { name } else { value })))
    }
}
