//! The loaded rules, and their evaluation on a request.

use std::fmt;
use std::path::Path;

use crate::bits::Rules;
use crate::chain::Chain;
use crate::condition::Condition;
use crate::error::{Error, Unsupported};
use crate::load;
use crate::operator::Operator;
use crate::phrases::Phrases;
use crate::prefilter::Prefilter;
use crate::request::{Field, Fields, Request};
use crate::rule::Rule;
use crate::selection::Selection;
use crate::target::Part;
use crate::variants::{Tree, Variant, Variants};

/// The rule set's own default.
pub const DEFAULT_PARANOIA: u8 = 1;

pub struct RuleSet {
    rules: Vec<Rule>,
    unsupported: Vec<Unsupported>,
    chains: Vec<Chain>,
    selection: Selection,
    transforms: Tree,
    prefilter: Prefilter,
    phrases: Phrases,
    rule_of_list: Vec<Option<usize>>,
    /// The rules whose first condition is a plain pattern or a detector, and those where it is a list of phrases.
    by_pattern: Rules,
    by_phrases: Rules,
}

#[derive(Debug)]
pub struct Evaluation<'a> {
    /// In the order of the files.
    pub matched: Vec<&'a Rule>,
    /// The request passed a limit of size or nesting, and what lay beyond it was not looked at.
    pub truncated: bool,
}

impl RuleSet {
    /// Loads the rules up to a paranoia level (1 to 4) from the rule set's root or its `rules` folder.
    pub fn load(folder: &Path, paranoia: u8) -> Result<Self, Error> {
        if !(1..=4).contains(&paranoia) {
            return Err(Error::Paranoia(paranoia));
        }
        let load::Loaded { rules, chains, unsupported, lists, .. } = load::load(folder, paranoia)?;
        let phrases = Phrases::new(&lists.phrases)
            .map_err(|error| Error::TooLarge { path: folder.to_owned(), cause: error.to_string() })?;
        let firsts = || chains.iter().map(|chain| &chain.first);
        let (mut by_pattern, mut by_phrases) = (Rules::NONE, Rules::NONE);
        let mut rule_of_list = vec![None; lists.phrases.len()];
        for (rule, first) in firsts().enumerate().filter(|(_, first)| !first.negated) {
            match first.operator {
                Operator::Pattern(_) | Operator::Detector(_) => by_pattern.insert(rule),
                Operator::Phrases(list) => {
                    by_phrases.insert(rule);
                    rule_of_list[list] = Some(rule);
                }
                Operator::AnyByteOf(_) | Operator::Compare(..) => {}
            }
        }
        Ok(Self {
            selection: Selection::new(firsts().map(|first| first.targets.as_slice())),
            transforms: Tree::new(firsts()),
            prefilter: Prefilter::new(firsts().map(|first: &Condition| match &first.operator {
                Operator::Pattern(pattern) => pattern.needs.as_slice(),
                Operator::Detector(detector) => &detector.needs,
                _ => &[],
            })),
            rules,
            unsupported,
            chains,
            phrases,
            rule_of_list,
            by_pattern,
            by_phrases,
        })
    }

    /// The rules that are evaluated.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Every other rule of the files that were read, up to the paranoia level.
    pub fn unsupported(&self) -> &[Unsupported] {
        &self.unsupported
    }

    pub fn evaluate(&self, request: &Request<'_>) -> Evaluation<'_> {
        self.evaluate_with(request, |_, screen| screen())
    }

    /// `passed_by` says which rules a field passes, and is given the means to find out.
    pub(crate) fn evaluate_with(
        &self,
        request: &Request<'_>,
        mut passed_by: impl FnMut(&Field<'_>, &mut dyn FnMut() -> Rules) -> Rules,
    ) -> Evaluation<'_> {
        let fields = Fields::of(request);
        let screened = self.by_pattern | self.by_phrases;
        let (mut passed, mut variants) = (Rules::NONE, Variants::default());
        for field in &fields.all {
            passed |= passed_by(field, &mut || self.screen(field, &mut variants));
        }
        let matched =
            (passed | !screened).iter().take_while(|&rule| rule < self.rules.len()).filter(|&rule| {
                let chain = &self.chains[rule];
                (passed.contains(rule) && chain.is_single()) || chain.matches(&fields.all, &self.phrases)
            });
        Evaluation { matched: matched.map(|rule| &self.rules[rule]).collect(), truncated: fields.truncated }
    }

    /// The rules whose first condition holds for this field, of those that can be tested all at once.
    fn screen<'a>(&self, field: &'a Field<'_>, variants: &mut Variants<'a>) -> Rules {
        let mut passed = Rules::NONE;
        for (part, value) in [(Part::Name, &field.name), (Part::Value, &field.value)] {
            let looking = self.selection.rules(field, part) & (self.by_pattern | self.by_phrases);
            if looking.is_empty() {
                continue;
            }
            self.transforms.expand(value, looking, variants);
            for variant in &variants.all {
                passed |= self.test(variant, variant.rules & !passed);
            }
        }
        passed
    }

    fn test(&self, variant: &Variant<'_>, rules: Rules) -> Rules {
        let mut passed = Rules::NONE;
        if rules.meets(&self.by_phrases) {
            let found = self.phrases.find(&variant.value);
            found.filter_map(|(list, _)| self.rule_of_list[list]).for_each(|rule| passed.insert(rule));
        }
        if rules.meets(&self.by_pattern) {
            for rule in (rules & self.by_pattern & self.prefilter.candidates(variant.held)).iter() {
                if self.chains[rule].first.operator.test(&variant.value, &[], &self.phrases) {
                    passed.insert(rule);
                }
            }
        }
        passed & rules
    }
}

impl fmt::Debug for RuleSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuleSet").field("rules", &self.rules.len()).finish_non_exhaustive()
    }
}
