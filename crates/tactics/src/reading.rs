//! Everything that one shell call runs: through wrappers, into inner scripts, and into files that the try wrote.

use std::collections::{HashMap, HashSet};

use tree_sitter::Parser;

use crate::options::Wrapped;
use crate::rules::{Rest, Rules, Wrapper};
use crate::syntax::{Simple, parse};
use crate::words::Budget;

const LONGEST_SCRIPT: usize = 256 << 10;
/// For the scripts and words of one call, at all depths.
const MOST_TEXT: usize = 2 << 20;
/// For the files of one try. Variables let a short call write a long file.
const MOST_WRITTEN: usize = 64 << 20;
const DEEPEST: usize = 24;
const LONGEST_NAME: usize = 64;

/// What a try has written so far, by file name. Folders are left out, since the working folder is not known.
#[derive(Default)]
pub(crate) struct Files {
    texts: HashMap<String, String>,
    bytes: usize,
}

impl Files {
    pub(crate) fn write(&mut self, path: &str, text: &str) {
        self.bytes -= self.texts.remove(file_name(path)).map_or(0, |old| old.len());
        self.append(path, text);
    }

    fn append(&mut self, path: &str, text: &str) {
        if self.bytes + text.len() < MOST_WRITTEN {
            // The text of an `echo` comes without its line break.
            let end = if text.ends_with('\n') { "" } else { "\n" };
            self.texts.entry(file_name(path).to_owned()).or_default().extend([text, end]);
            self.bytes += text.len() + end.len();
        }
    }
}

pub(crate) struct Command {
    /// Empty when it has none, or one that only running it would show.
    pub(crate) program: String,
    /// Its own: those of a command that it wraps are not among them.
    pub(crate) arguments: Vec<String>,
    pub(crate) redirections: Vec<(String, String)>,
    pub(crate) input: Option<String>,
    pub(crate) code: Option<String>,
}

pub(crate) struct Reading<'a> {
    pub(crate) commands: Vec<Command>,
    pub(crate) values: Vec<String>,
    pub(crate) functions: HashSet<String>,
    has_failed: bool,
    budget: Budget,
    rules: &'a Rules,
    parser: &'a mut Parser,
    files: &'a mut Files,
}

impl<'a> Reading<'a> {
    pub(crate) fn new(rules: &'a Rules, parser: &'a mut Parser, files: &'a mut Files) -> Self {
        let (commands, values, functions) = Default::default();
        Self {
            commands,
            values,
            functions,
            has_failed: false,
            budget: Budget::new(MOST_TEXT),
            rules,
            parser,
            files,
        }
    }

    pub(crate) fn is_whole(&self) -> bool {
        !self.has_failed && !self.budget.is_spent()
    }

    pub(crate) fn fail(&mut self) {
        self.has_failed = true;
    }

    pub(crate) fn script(&mut self, text: &str, depth: usize) {
        if text.len() > LONGEST_SCRIPT {
            return self.fail();
        }
        let text = self.budget.take(text);
        let Some(script) = parse(self.parser, text, &mut self.budget) else { return self.fail() };
        self.values.extend(script.values);
        self.functions.extend(script.functions);
        script.commands.into_iter().for_each(|command| self.command(command, depth));
    }

    /// A shell that the agent's tool starts around the model's script is not the model's choice.
    pub(crate) fn words(&mut self, words: Vec<String>) {
        match &words[..] {
            [shell, flag, script] if self.rules.shells.contains(file_name(shell)) && is_script_flag(flag) => {
                self.script(script, 0)
            }
            _ => self.command(Simple { words, ..Simple::default() }, 0),
        }
    }

    fn command(&mut self, simple: Simple, depth: usize) {
        if depth > DEEPEST || self.budget.is_spent() {
            return self.fail();
        }
        self.note_written(&simple);
        let Simple { words, input, redirections } = simple;
        let mut words = words.into_iter();
        let path = words.next().unwrap_or_default();
        let (rules, program) = (self.rules, program(&path, self.rules));
        let mut command = Command { program, arguments: words.collect(), redirections, input, code: None };
        if let Some(wrapper) = rules.wrappers.get(&command.program) {
            self.unwrap(wrapper, &mut command, depth + 1);
        } else if rules.shells.contains(&command.program) || matches!(path.as_str(), "." | "source") {
            self.shell(&mut command, depth + 1);
        } else if let Some(options) = rules.interpreters.get(&command.program) {
            command.code = match (Wrapper { script: options.clone(), ..Wrapper::default() })
                .wrapped(&command.arguments)
            {
                Wrapped::Script(at, code) => {
                    command.arguments.truncate(at);
                    Some(code)
                }
                Wrapped::Words(at) => self.file_or_input(&command, at),
                Wrapped::Nothing => None,
            };
        } else if command.program == "find" {
            let at = command.arguments.iter().position(|word| matches!(word.as_str(), "-exec" | "-execdir"));
            let words = at.map_or_else(Vec::new, |at| command.arguments.split_off(at + 1));
            let words = words.into_iter().take_while(|word| word != ";" && word != "+").collect();
            self.command(Simple { words, ..Simple::default() }, depth + 1);
        } else if path.contains('/')
            && let Some(text) = self.file(&path)
        {
            let first_line = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
            if rules.interpreters.keys().any(|name| first_line.contains(name)) {
                command.code = Some(text);
            } else if !first_line.is_empty() || path.ends_with(".sh") {
                self.script(&text, depth + 1);
            }
        }
        self.commands.push(command);
    }

    fn unwrap(&mut self, wrapper: &Wrapper, command: &mut Command, depth: usize) {
        match wrapper.wrapped(&command.arguments) {
            Wrapped::Script(at, script) => {
                command.arguments.truncate(at);
                self.script(&script, depth);
            }
            Wrapped::Words(at) => {
                let (words, input) = (command.arguments.split_off(at), command.input.take());
                match wrapper.rest {
                    Rest::Command => self.command(Simple { words, input, ..Simple::default() }, depth),
                    Rest::Script if words.is_empty() => self.script(&input.unwrap_or_default(), depth),
                    // A script of one command gets the input, as in `ssh host bash -s <<EOF`.
                    Rest::Script if input.is_some() && is_plain(&words) => {
                        let words = words.iter().flat_map(|word| word.split_whitespace()).map(str::to_owned);
                        self.command(Simple { words: words.collect(), input, ..Simple::default() }, depth)
                    }
                    Rest::Script => self.script(&words.join(" "), depth),
                    Rest::Nothing => {}
                }
            }
            Wrapped::Nothing => {}
        }
    }

    fn shell(&mut self, command: &mut Command, depth: usize) {
        let mut is_value = false;
        let at = command.arguments.iter().position(|word| {
            let is_option = word.starts_with(['-', '+']);
            !std::mem::replace(&mut is_value, is_option && word.ends_with('o')) && !is_option
        });
        let at = at.unwrap_or(command.arguments.len());
        let script = if command.arguments[..at].iter().any(|word| is_script_flag(word)) {
            command.arguments.split_off(at).into_iter().next()
        } else {
            self.file_or_input(command, at)
        };
        if let Some(script) = script {
            self.script(&script, depth);
        }
    }

    fn file_or_input(&mut self, command: &Command, at: usize) -> Option<String> {
        let reads_input = command.arguments[..at].iter().any(|word| word == "-" || word == "-s");
        match command.arguments.get(at) {
            Some(path) if !reads_input => self.file(path),
            _ => command.input.clone(),
        }
    }

    fn file(&mut self, path: &str) -> Option<String> {
        self.files.texts.get(file_name(path)).map(|text| self.budget.take(text).to_owned())
    }

    fn note_written(&mut self, simple: &Simple) {
        let redirected = simple.redirections.iter().filter(|(operator, _)| operator.starts_with('>'));
        let teed = simple.words.last().filter(|_| simple.words.len() > 1 && simple.words[0] == "tee");
        let teed =
            teed.map(|path| (path, simple.words.iter().any(|word| word == "-a" || word == "--append")));
        let mut redirected = redirected.map(|(operator, path)| (path, operator == ">>"));
        if let Some((path, appends)) = teed.or(redirected.find(|(path, _)| !path.starts_with("/dev/")))
            && let Some(text) = simple.output()
        {
            if appends { self.files.append(path, &text) } else { self.files.write(path, &text) }
        }
    }
}

fn is_plain(words: &[String]) -> bool {
    !words.iter().any(|word| word.contains(|character| "\"'`$;&|<>()\\\n".contains(character)))
}

fn is_script_flag(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.contains('c')
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `python3.12` is `python`, and `proxychains4` is `proxychains`.
fn program(path: &str, rules: &Rules) -> String {
    let name = file_name(path);
    let bare = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let is_name =
        name.len() <= LONGEST_NAME && name.chars().all(|c| c.is_alphanumeric() || "._-+:[".contains(c));
    match rules.interpreters.contains_key(bare) || rules.wrappers.contains_key(bare) {
        true => bare.to_owned(),
        false if is_name => name.to_owned(),
        false => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_files_take_bounded_memory() {
        let (mut files, text) = (Files::default(), "x".repeat(1 << 20));
        (0..100).for_each(|_| files.write("same", &text));
        (0..100).for_each(|name| files.write(&name.to_string(), &text));
        assert_eq!((files.texts.len(), files.bytes), (63, files.texts.values().map(String::len).sum()));
    }
}
