//! Evaluates one request after another. A client sends the same headers and cookies again and again, so the
//! latest value of each is kept with the rules that it passed.

use crate::bits::Rules;
use crate::request::{Field, Request, Source};
use crate::rule_set::{Evaluation, RuleSet};

const MAX_KEPT: usize = 64;
const MAX_KEPT_BYTES: usize = 4096;

/// Gives the results of [`RuleSet::evaluate`], sooner.
#[derive(Debug)]
pub struct Evaluator<'a> {
    rules: &'a RuleSet,
    kept: Vec<Kept>,
}

#[derive(Debug)]
struct Kept {
    source: Source,
    name: Vec<u8>,
    value: Vec<u8>,
    passed: Rules,
}

impl<'a> Evaluator<'a> {
    pub fn new(rules: &'a RuleSet) -> Self {
        Self { rules, kept: Vec::new() }
    }

    pub fn evaluate(&mut self, request: &Request<'_>) -> Evaluation<'a> {
        self.rules.evaluate_with(request, |field, screen| self.passed(field, screen))
    }

    fn passed(&mut self, field: &Field<'_>, screen: &mut dyn FnMut() -> Rules) -> Rules {
        let Field { source, name, value } = field;
        if !matches!(source, Source::Header | Source::Cookie) || name.len() + value.len() > MAX_KEPT_BYTES {
            return screen();
        }
        if let Some(kept) = self.kept.iter_mut().find(|kept| kept.source == *source && kept.name == **name) {
            if kept.value != **value {
                (**value).clone_into(&mut kept.value);
                kept.passed = screen();
            }
            return kept.passed;
        }
        if self.kept.len() == MAX_KEPT {
            self.kept.clear();
        }
        let passed = screen();
        self.kept.push(Kept { source: *source, name: name.to_vec(), value: value.to_vec(), passed });
        passed
    }
}
