//! Which rules look at a field.

use crate::bits::Rules;
use crate::request::{Field, Source};
use crate::target::{Key, Part, Target, Variable};

#[derive(Clone)]
struct Choice {
    included: Rules,
    excluded: Rules,
}

const NO_CHOICE: Choice = Choice { included: Rules::NONE, excluded: Rules::NONE };

#[derive(Clone)]
struct Collection {
    whole: Choice,
    by_key: Vec<(Key, Choice)>,
}

/// By source, and then by part.
pub(crate) struct Selection(Vec<[Collection; 2]>);

impl Selection {
    pub(crate) fn new<'a>(rules: impl Iterator<Item = &'a [Target]>) -> Self {
        let empty = Collection { whole: NO_CHOICE, by_key: Vec::new() };
        let mut collections = vec![[empty.clone(), empty]; Source::COUNT];
        for (rule, targets) in rules.enumerate() {
            for target in targets {
                let Variable::Request(sources, part) = target.variable else { continue };
                for &source in sources {
                    let choice = collections[source as usize][part as usize].choice(target.key.as_ref());
                    if target.excluded { &mut choice.excluded } else { &mut choice.included }.insert(rule);
                }
            }
        }
        Self(collections)
    }

    pub(crate) fn rules(&self, field: &Field<'_>, part: Part) -> Rules {
        let collection = &self.0[field.source as usize][part as usize];
        let Choice { mut included, mut excluded } = collection.whole;
        for (_, choice) in collection.by_key.iter().filter(|(key, _)| key.accepts(&field.name)) {
            included |= choice.included;
            excluded |= choice.excluded;
        }
        included & !excluded
    }
}

impl Collection {
    fn choice(&mut self, key: Option<&Key>) -> &mut Choice {
        let Some(key) = key else { return &mut self.whole };
        let at =
            self.by_key.iter().position(|(known, _)| known.written == key.written).unwrap_or_else(|| {
                self.by_key.push((key.clone(), NO_CHOICE));
                self.by_key.len() - 1
            });
        &mut self.by_key[at].1
    }
}
