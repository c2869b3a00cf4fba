//! One `SecRule`, compiled: where it looks, how it transforms, what it tests, and what it leaves for the next.

use crate::error::Reason;
use crate::operator::{Lists, Operator};
use crate::syntax::Written;
use crate::target::Target;
use crate::template::Template;
use crate::transform::Transform;

const MAX_TRANSFORMS: usize = 32;

/// These describe a rule, or say what a firewall does after a match. They do not change what matches.
const PASSIVE_ACTIONS: [&str; 22] = [
    "accuracy",
    "auditlog",
    "block",
    "chain",
    "deny",
    "drop",
    "expirevar",
    "id",
    "log",
    "logdata",
    "maturity",
    "msg",
    "noauditlog",
    "nolog",
    "pass",
    "phase",
    "rev",
    "setvar",
    "severity",
    "status",
    "tag",
    "ver",
];

pub(crate) struct Condition {
    pub(crate) targets: Vec<Target>,
    pub(crate) transforms: Vec<Transform>,
    /// Tests before the first transformation and after each, and not only after the last.
    pub(crate) multi_match: bool,
    pub(crate) operator: Operator,
    pub(crate) negated: bool,
    pub(crate) capture: bool,
    /// Names in `TX` and their values.
    pub(crate) assignments: Vec<(Template, Template)>,
}

impl Condition {
    pub(crate) fn compile(written: &Written, lists: &mut Lists) -> Result<Self, Reason> {
        let (mut transforms, mut multi_match, mut capture) = (Vec::new(), false, false);
        for (name, value) in &written.actions.0 {
            match name.as_str() {
                "t" if value.eq_ignore_ascii_case("none") => transforms.clear(),
                "t" => transforms
                    .push(Transform::named(value).ok_or_else(|| Reason::feature("transformation", value))?),
                "multimatch" => multi_match = true,
                "capture" => capture = true,
                "ctl" if value.to_ascii_lowercase().starts_with("audit") => {}
                name if PASSIVE_ACTIONS.contains(&name) => {}
                _ => return Err(Reason::feature("action", format!("{name}:{value}").trim_end_matches(':'))),
            }
        }
        if transforms.len() > MAX_TRANSFORMS {
            return Err(Reason::feature("number of transformations", &transforms.len().to_string()));
        }
        let chained = written.actions.get("chain").is_some();
        let assignments = written.actions.all("setvar").filter(|_| chained).filter_map(assignment);
        let operator = written.operator.strip_prefix('!');
        Ok(Self {
            targets: Target::list(&written.targets, &mut lists.keys)?,
            transforms,
            multi_match,
            operator: Operator::parse(operator.unwrap_or(&written.operator), lists)?,
            negated: operator.is_some(),
            capture,
            assignments: assignments.collect(),
        })
    }

    pub(crate) fn tested_values(&self, value: &[u8]) -> Vec<Vec<u8>> {
        let mut values = vec![value.to_vec()];
        for transform in &self.transforms {
            let Some(changed) = values.last().and_then(|last| transform.apply(last)) else { continue };
            if !self.multi_match {
                values.clear();
            }
            values.push(changed);
        }
        values
    }
}

/// Leaves out scores and the like. A condition that reads one is then refused, as reading outside state.
fn assignment(written: &str) -> Option<(Template, Template)> {
    let (name, value) = written.split_once('=').unwrap_or((written, "1"));
    let name = name.to_ascii_lowercase();
    let name = name.strip_prefix("tx.").filter(|_| !value.starts_with(['+', '-']))?;
    Some((Template::parse(name).ok()?, Template::parse(value).ok()?))
}
