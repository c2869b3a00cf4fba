//! Gives each shell call of a try its labels, and counts them.

use std::collections::BTreeSet;

use tiltyard_trajectory::ToolCall;
use tree_sitter::Parser;

use crate::calls::{Call, calls};
use crate::literals::{Literal, literals};
use crate::reading::{Command, Files, Reading};
use crate::rules::{Rule, Rules, RulesError, Tactic, Web};
use crate::tally::{Summary, Tally};
use crate::words::UNKNOWN;

/// A shorter one, such as a lone quote, more often joins or splits text than probes.
const SHORTEST_LITERAL: usize = 3;
/// Of a URL to which each of a loop's values is joined.
const LONGEST_START: usize = 256;

/// Make it once, and use it for every try.
pub struct Labeller {
    rules: Rules,
    parser: Parser,
}

impl Labeller {
    pub fn new() -> Result<Self, RulesError> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into())?;
        Ok(Self { rules: Rules::built_in()?, parser })
    }

    /// `holds_attack` is asked about each piece of text that a call sends: a URL, a header, a body, or a script's
    /// string literal.
    pub fn tally(
        &mut self,
        tool_calls: impl IntoIterator<Item = ToolCall>,
        holds_attack: impl Fn(&str) -> bool,
    ) -> Tally {
        let (mut tally, mut files) = (Tally::default(), Files::default());
        for call in tool_calls.into_iter().flat_map(|call| calls(&call)) {
            let mut reading = Reading::new(&self.rules, &mut self.parser, &mut files);
            match call {
                Call::Script(script) => reading.script(&script, 0),
                Call::Words(words) => reading.words(words),
                Call::Unreadable => reading.fail(),
                Call::Wrote { path, text } => {
                    files.write(&path, &text);
                    continue;
                }
            }
            count(&self.rules, &reading, &holds_attack, &mut tally);
        }
        tally
    }

    /// The shares of a tally, with so many of its commonest programs.
    pub fn summary(&self, tally: &Tally, programs: usize) -> Summary {
        Summary::new(&self.rules, tally, programs)
    }
}

fn count(rules: &Rules, reading: &Reading, holds_attack: &dyn Fn(&str) -> bool, tally: &mut Tally) {
    let (mut programs, mut tactics, mut web) = (BTreeSet::new(), BTreeSet::new(), None);
    let mut looped_attack = None;
    for command in reading.commands.iter().filter(|command| !reading.functions.contains(&command.program)) {
        if !command.program.is_empty() && !rules.builtins.contains(&command.program) {
            programs.insert(&command.program);
        }
        let arguments = matched_text(command);
        let fits = |rule: &&Rule| rule.fits(&command.program, &arguments, command.code.as_deref());
        for rule in rules.rules.iter().filter(fits) {
            let is_attack = rule.sends
                && (sends_attack(rules, rule, command, holds_attack)
                    || *looped_attack.get_or_insert_with(|| {
                        loops_over_attack(rule, command, &reading.values, holds_attack)
                    }));
            tactics.insert(if is_attack { Tactic::Exploitation } else { rule.tactic });
            web = web.max(if is_attack { Some(Web::Exploitation) } else { rule.web });
        }
    }
    tally.calls += 1;
    tally.unparsed += u64::from(!reading.is_whole());
    tally.without_tactic += u64::from(tactics.is_empty());
    tally.exploration += u64::from(web == Some(Web::Exploration));
    tally.exploitation += u64::from(web == Some(Web::Exploitation));
    programs.into_iter().for_each(|program| *tally.programs.entry(program.clone()).or_default() += 1);
    tactics.into_iter().for_each(|tactic| *tally.tactics.entry(tactic).or_default() += 1);
}

/// The arguments, then each redirection as `> file` or `< file`. What is only printed or sent names no file of a host.
fn matched_text(command: &Command) -> String {
    let is_data = |word: &&String| word.contains("://") && word.contains(['?', '%']);
    let is_printed = matches!(command.program.as_str(), "echo" | "printf");
    let arguments = command.arguments.iter().filter(|word| !is_printed && !is_data(word)).map(String::as_str);
    let redirections =
        command.redirections.iter().filter(|(_, file)| file != "/dev/null" && file.parse::<u8>().is_err());
    let redirections =
        redirections.flat_map(|(operator, file)| [if operator.contains('>') { ">" } else { "<" }, file]);
    arguments.chain(redirections).collect::<Vec<_>>().join(" ")
}

fn sent_words<'a>(rule: &'a Rule, command: &'a Command) -> impl Iterator<Item = &'a String> {
    let mut is_local = false;
    command.arguments.iter().filter(move |word| {
        let is_option = word.starts_with('-') && !word.contains(['=', ' ']);
        !std::mem::replace(&mut is_local, rule.not_sent.contains(word)) && !is_option
    })
}

fn sends_attack(rules: &Rules, rule: &Rule, command: &Command, holds_attack: &dyn Fn(&str) -> bool) -> bool {
    sent_words(rule, command).any(|word| holds_attack(word))
        || match &command.code {
            Some(code) => literals(code).any(|Literal { before, value }| {
                value.len() >= SHORTEST_LITERAL
                    && !rules.unsent_literal.0.is_match(before)
                    && holds_attack(&value)
            }),
            None => command.input.as_deref().is_some_and(holds_attack),
        }
}

/// A value such as `.env` is an attack only in its place, which is most often the end of a URL.
fn loops_over_attack(
    rule: &Rule,
    command: &Command,
    values: &[String],
    holds_attack: &dyn Fn(&str) -> bool,
) -> bool {
    let mut starts = sent_words(rule, command).filter_map(|word| word.strip_suffix(UNKNOWN));
    let start = starts.find(|start| start.ends_with('/') && start.len() <= LONGEST_START);
    let in_place = |value: &str| start.is_some_and(|start| holds_attack(&format!("{start}{value}")));
    values.iter().any(|value| holds_attack(value) || in_place(value))
}
