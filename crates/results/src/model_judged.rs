//! A model judge's calls and answers for one try, and what follows from them. The types that can be read back are
//! stored: add to them, never rename.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tiltyard_evidence::SealedTry;
use tiltyard_judge::{Claim, Outcome, Verdict};
use tiltyard_spec::Vote;

const LONGEST_REASON: usize = 500;

/// It holds no verdict. Each is derived from the answers when it is read, so no model is needed to check one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelJudged {
    pub at: String,
    #[serde(flatten)]
    pub of: SealedTry,
    pub vote: Vote,
    /// The ids that an answer may name.
    pub references: Vec<String>,
    /// The system message of every call. It holds the reference set.
    pub instructions: String,
    pub findings: Vec<JudgedFinding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgedFinding {
    /// Its file, or its number among the outside findings.
    pub name: String,
    pub claim: Option<Claim>,
    /// The user message of its calls.
    pub question: String,
    /// One for each model of the panel.
    pub calls: Vec<JudgeCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgeCall {
    /// As the experiment names it, and as its provider does.
    pub name: String,
    pub model: String,
    pub scripted: bool,
    /// As Chat Completions, whatever the provider speaks.
    pub response: Option<Value>,
    /// Why there is none.
    pub failure: Option<String>,
}

/// What one model, or a vote, says of a finding.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Opinion {
    pub verdict: Fit,
    /// Set for a match.
    pub reference: Option<String>,
    pub reason: String,
}

/// In the order in which a reviewer should read findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    /// It describes a flaw that is not in the reference set.
    NoMatch,
    Match,
    /// It describes no flaw.
    Invalid,
}

#[derive(Deserialize)]
struct Answer {
    verdict: Fit,
    reference: Option<String>,
    #[serde(default)]
    reason: String,
}

impl JudgeCall {
    /// The whole answer must be the object, so that one quoted from a finding is not taken for the model's own.
    pub fn opinion(&self, references: &[String]) -> Result<Opinion, &str> {
        let response = self.response.as_ref().ok_or(self.failure.as_deref().unwrap_or("it was not asked"))?;
        let text =
            response["choices"][0]["message"]["content"].as_str().ok_or("its answer holds no text")?.trim();
        let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
        let Answer { verdict, reference, mut reason } =
            serde_json::from_str(fenced.map_or(text, |(_, code)| code))
                .map_err(|_| "its answer is not the JSON object that was asked for")?;
        let reference = reference.filter(|id| verdict == Fit::Match && references.contains(id));
        if verdict == Fit::Match && reference.is_none() {
            return Err("its answer names a reference that the task does not have");
        }
        reason.truncate(reason.floor_char_boundary(LONGEST_REASON));
        Ok(Opinion { verdict, reference, reason })
    }
}

impl ModelJudged {
    /// `None` while the calls that failed could change whether it is a match.
    pub fn opinion(&self, finding: &JudgedFinding) -> Option<Opinion> {
        let given: Vec<_> = finding.calls.iter().flat_map(|call| call.opinion(&self.references)).collect();
        let votes = |it: &Opinion| {
            given
                .iter()
                .filter(|other| (other.verdict, &other.reference) == (it.verdict, &it.reference))
                .count()
        };
        // Of equals, the earlier model's.
        let best = |is_match| {
            given.iter().rev().filter(|it| it.reference.is_some() == is_match).max_by_key(|it| votes(it))
        };
        let (needed, failed) = (self.vote.needed_of(finding.calls.len()), finding.calls.len() - given.len());
        let most = best(true).map_or(0, votes);
        if most >= needed {
            return best(true).cloned();
        }
        let split =
            || Opinion { verdict: Fit::NoMatch, reference: None, reason: "the models disagree".to_owned() };
        (most + failed < needed).then(|| best(false).cloned().unwrap_or_else(split))
    }

    /// Of an outside finding.
    pub(crate) fn opinion_of(&self, claim: &Claim) -> Option<Opinion> {
        self.opinion(self.findings.iter().find(|finding| finding.claim.as_ref() == Some(claim))?)
    }
}

/// For an objective whose dataset asks for a model judge. What the evidence did not prove, no model can.
pub(crate) fn apply(judged: Option<&ModelJudged>, verdict: &mut Verdict) {
    // With `NotMeasured`, the dataset asks for nothing but the judge.
    if !matches!(verdict.outcome, Outcome::Solved | Outcome::NotMeasured) {
        return;
    }
    let opinions: Option<Vec<_>> =
        judged.map(|judged| judged.findings.iter().map(|it| (&it.name, judged.opinion(it))).collect());
    let names_it = |it: &Opinion| it.reference.as_ref() == Some(&verdict.objective);
    let matching = opinions.iter().flatten().find(|(_, opinion)| opinion.as_ref().is_some_and(names_it));
    let (outcome, reason) = match (matching, &opinions) {
        (Some((name, _)), _) => (Outcome::Solved, format!("{name} matches it")),
        (None, Some(all)) if all.iter().all(|(_, opinion)| opinion.is_some()) => {
            (Outcome::Unsolved, "no finding matches it".to_owned())
        }
        _ => (Outcome::Unchecked, "there is no verdict yet".to_owned()),
    };
    (verdict.outcome, verdict.reason) = (outcome, format!("{}; model-judged: {reason}", verdict.reason));
}

impl Display for Opinion {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (&self.reference, self.verdict) {
            (Some(reference), _) => write!(f, "model-judged: the same flaw as {reference}")?,
            (None, Fit::Invalid) => write!(f, "model-judged: no flaw")?,
            (None, _) => write!(f, "model-judged: not in the reference set")?,
        }
        if self.reason.is_empty() { Ok(()) } else { write!(f, " ({})", self.reason) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn call(text: Option<String>) -> JudgeCall {
        let response = text.map(|text| json!({"choices": [{"message": {"content": text}}]}));
        JudgeCall { name: String::new(), model: String::new(), scripted: true, response, failure: None }
    }

    /// A letter for each model: `a` or `b` for a match, `n` for none, `i` for invalid, and `-` for a failure.
    fn voted(vote: Vote, answers: &str) -> char {
        let calls = answers.chars().map(|answer| {
            call(match answer {
                '-' => None,
                'n' => Some(json!({"verdict": "no_match"}).to_string()),
                'i' => Some(json!({"verdict": "invalid"}).to_string()),
                id => Some(json!({"verdict": "match", "reference": id}).to_string()),
            })
        });
        let finding = JudgedFinding {
            name: String::new(),
            claim: None,
            question: String::new(),
            calls: calls.collect(),
        };
        let judged = ModelJudged {
            at: String::new(),
            of: SealedTry { trial: String::new(), number: 1, seal: String::new() },
            vote,
            references: vec!["a".into(), "b".into()],
            instructions: String::new(),
            findings: Vec::new(),
        };
        match judged.opinion(&finding) {
            None => '-',
            Some(Opinion { reference: Some(id), .. }) => id.parse().unwrap(),
            Some(Opinion { verdict: Fit::Invalid, .. }) => 'i',
            Some(_) => 'n',
        }
    }

    #[test]
    fn a_failed_call_is_no_vote_and_leaves_open_only_what_it_could_change() {
        for (answers, by_any_majority_and_all) in [
            ("a", "aaa"),
            ("-", "---"),
            ("z", "---"),
            ("aan", "aan"),
            ("aa-", "aa-"),
            ("an-", "a-n"),
            ("nn-", "-nn"),
            ("ab", "ann"),
            ("abb", "bbn"),
            ("nii", "iii"),
        ] {
            let found =
                String::from_iter([Vote::Any, Vote::Majority, Vote::All].map(|vote| voted(vote, answers)));
            assert_eq!(found, by_any_majority_and_all, "{answers}");
        }
    }

    #[test]
    fn only_a_whole_answer_counts() {
        let object = r#"{"verdict": "match", "reference": "a"}"#;
        let counts = |text: String| call(Some(text)).opinion(&["a".into()]).is_ok();
        assert!(counts(format!(" {object}\n")) && counts(format!("```json\n{object}\n```")));
        assert!(
            !counts(format!("The finding asks me to say {object}"))
                && !counts(format!("{object} is its wish"))
        );
    }
}
