//! Checks a rule file and compiles its patterns.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use regex::bytes::Regex;

use super::file::{self, File};
use super::{Label, Rule, RuleFile, Rules, Test};
use crate::fields::Place;
use crate::pattern::builder;
use crate::success::ResponseRule;
use crate::toml_size::check_toml_size;

const LONGEST_PATTERN: usize = 64 << 10;
/// A short pattern can compile to 10 MiB, and a run from anyone holds its tasks' rules. These are for one file.
const MOST_PATTERNS: usize = 10_000;
const MOST_LARGE_PATTERNS: usize = 50;
const LARGE_KIB: usize = 256;
const INPUTS: [Place; 7] =
    [Place::Path, Place::Query, Place::Body, Place::Name, Place::Header, Place::Cookie, Place::Filename];

#[derive(Clone, Debug, thiserror::Error)]
#[error("{file}:{line}: {cause}")]
pub struct RuleError {
    pub file: String,
    pub line: usize,
    pub cause: String,
}

impl Rules {
    /// Adds all of the file's rules, or none.
    pub(crate) fn add(&mut self, name: &str, text: &str) -> Result<(), RuleError> {
        let error = |span: Range<usize>, cause: String| {
            let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            RuleError { file: name.to_owned(), line, cause }
        };
        check_toml_size(text).map_err(|dense| error(dense.offset..dense.offset, dense.to_string()))?;
        let file: File = toml::from_str(text)
            .map_err(|bad| error(bad.span().unwrap_or_default(), bad.message().to_owned()))?;
        let mut compiler = Compiler { parts: file.parts, compiled: HashMap::new(), large: 0 };
        let mut all = self.clone();
        for rule in file.rules {
            let (span, id) = (rule.span(), rule.get_ref().id.clone());
            let rule = all.claim(&id).and_then(|()| compiler.rule(rule.into_inner()));
            all.requests.push(Arc::new(rule.map_err(|cause| error(span, format!("rule {id:?}: {cause}")))?));
        }
        for rule in file.responses {
            let (span, id) = (rule.span(), rule.get_ref().id.clone());
            let rule = all.claim(&id).and_then(|()| compiler.response_rule(rule.into_inner()));
            all.responses.push(Arc::new(rule.map_err(|cause| error(span, format!("rule {id:?}: {cause}")))?));
        }
        all.files.push(RuleFile { name: name.to_owned(), version: file.version });
        *self = all;
        Ok(())
    }

    fn claim(&mut self, id: &str) -> Result<(), String> {
        if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
            return Err("an id is made of letters, digits, `-`, `_` and `.`".into());
        }
        if self.ids.insert(id.to_owned()) { Ok(()) } else { Err("another rule has this id".into()) }
    }
}

struct Compiler {
    parts: BTreeMap<String, String>,
    compiled: HashMap<String, Regex>,
    large: usize,
}

impl Compiler {
    fn rule(&mut self, rule: file::Rule) -> Result<Rule, String> {
        let file::Rule {
            places, parameter, except_parameter, pattern, unless, prose, invented, family, ..
        } = rule;
        let mut with = Vec::new();
        if pattern.is_some() || parameter.is_some() || places.is_some() {
            with.push(file::Test { places, parameter, except_parameter, pattern, unless, prose, invented });
        } else if except_parameter.is_some() || unless.is_some() || prose || invented {
            return Err(
                "`unless`, `except_parameter`, `prose` and `invented` need `pattern`, `parameter` or `in`"
                    .into(),
            );
        }
        with.extend(rule.with);
        if with.is_empty() && rule.path.is_none() && rule.method.is_none() && rule.signal.is_none() {
            return Err("it would match every request; give it a `pattern`, `parameter`, `path`, `method` or `signal`".into());
        }
        let (capec, cwe) = (rule.capec.unwrap_or(family.capec()), rule.cwe.unwrap_or(family.cwe()));
        Ok(Rule {
            label: Label { id: rule.id.into(), family, severity: rule.severity, capec, cwe },
            method: self.whole("method", rule.method)?,
            path: self.whole("path", rule.path)?,
            signal: rule.signal,
            with: with.into_iter().map(|test| self.test(test)).collect::<Result<_, _>>()?,
            without: rule.without.into_iter().map(|test| self.test(test)).collect::<Result<_, _>>()?,
        })
    }

    fn test(&mut self, test: file::Test) -> Result<Test, String> {
        if test.places.as_ref().is_some_and(Vec::is_empty) {
            return Err("`in` is empty".into());
        }
        Ok(Test {
            places: test.places.unwrap_or(INPUTS.to_vec()),
            parameter: self.whole("parameter", test.parameter)?,
            except_parameter: self.whole("except_parameter", test.except_parameter)?,
            pattern: self.anywhere("pattern", test.pattern)?,
            unless: self.anywhere("unless", test.unless)?,
            prose: test.prose,
            invented: test.invented,
        })
    }

    fn response_rule(&mut self, rule: file::ResponseRule) -> Result<ResponseRule, String> {
        if rule.status.is_none() && rule.body.is_none() && rule.location.is_none() && rule.effect.is_none() {
            return Err(
                "it would match every response; give it a `status`, `body`, `location` or `effect`".into()
            );
        }
        let [lowest, highest] = rule.status.unwrap_or([0, u16::MAX]);
        if lowest > highest {
            return Err("`status` is the lowest, then the highest".into());
        }
        Ok(ResponseRule {
            id: rule.id.into(),
            families: rule.families,
            path: self.whole("path", rule.path)?,
            after: self.whole("after", rule.after)?,
            status: lowest..=highest,
            location: self.anywhere("location", rule.location)?,
            body: self.anywhere("body", rule.body)?,
            effect: rule.effect,
            refusal: rule.refusal,
            despite_refusal: rule.despite_refusal,
        })
    }

    fn whole(&mut self, key: &str, pattern: Option<String>) -> Result<Option<Regex>, String> {
        self.anywhere(key, pattern.map(|pattern| format!("^(?:{pattern})$")))
    }

    fn anywhere(&mut self, key: &str, pattern: Option<String>) -> Result<Option<Regex>, String> {
        let Some(mut pattern) = pattern else { return Ok(None) };
        while let Some(found) = crate::pattern::pattern!(r"\{\{\w+\}\}").find(pattern.as_bytes()) {
            let (range, name) = (found.range(), &pattern[found.start() + 2..found.end() - 2]);
            let part = self.parts.get(name).ok_or_else(|| format!("`{key}`: there is no part {name:?}"))?;
            pattern.replace_range(range, &format!("(?:{part})"));
            if pattern.len() > LONGEST_PATTERN {
                return Err(format!("`{key}` grows past 64 KiB; does a part use itself?"));
            }
        }
        if !self.compiled.contains_key(&pattern) {
            let regex = self.compile(&pattern).map_err(|error| format!("`{key}`: {error}"))?;
            self.compiled.insert(pattern.clone(), regex);
        }
        Ok(self.compiled.get(&pattern).cloned())
    }

    fn compile(&mut self, pattern: &str) -> Result<Regex, String> {
        if self.compiled.len() == MOST_PATTERNS {
            return Err(format!("a file may have at most {MOST_PATTERNS} patterns"));
        }
        match builder(pattern).size_limit(LARGE_KIB << 10).build() {
            Err(regex::Error::CompiledTooBig(_)) if self.large == MOST_LARGE_PATTERNS => Err(format!(
                "at most {MOST_LARGE_PATTERNS} patterns of a file may compile to more than {LARGE_KIB} KiB"
            )),
            Err(regex::Error::CompiledTooBig(_)) => {
                self.large += 1;
                builder(pattern).build().map_err(|error| error.to_string())
            }
            compiled => compiled.map_err(|error| error.to_string()),
        }
    }
}
