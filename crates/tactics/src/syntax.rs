//! Parses a script into its simple commands. The parser and the walk over its tree both work without recursion.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::words::{Budget, Words};

/// The parser gets its text in pieces, so that reading it again and again shows as work.
const PIECE: usize = 64;
const WORK_PER_BYTE: usize = 4;
const WORK_TO_START: usize = 4096;
/// The parser reports once in this many of its operations.
const OPERATIONS: usize = 100;

#[derive(Default)]
pub(crate) struct Simple {
    pub(crate) words: Vec<String>,
    /// From a here-document, a here-string or a pipe.
    pub(crate) input: Option<String>,
    /// Each is an operator and a file.
    pub(crate) redirections: Vec<(String, String)>,
}

#[derive(Default)]
pub(crate) struct Script {
    pub(crate) commands: Vec<Simple>,
    /// What loops and arrays go through.
    pub(crate) values: Vec<String>,
    pub(crate) functions: Vec<String>,
}

impl Simple {
    /// What it prints, where that is written in the script.
    pub(crate) fn output(&self) -> Option<String> {
        match self.words.split_first()? {
            (program, words) if program == "echo" || program == "printf" => {
                let words = words.iter().skip_while(|word| word.starts_with(['-', '%']));
                Some(words.map(String::as_str).collect::<Vec<_>>().join(" ").replace("\\n", "\n"))
            }
            (program, _) if program == "cat" || program == "tee" => self.input.clone(),
            _ => None,
        }
    }
}

pub(crate) fn parse(parser: &mut Parser, text: &str, budget: &mut Budget) -> Option<Script> {
    let tree = tree(parser, text)?;
    let words = Words { script: text, variables: HashMap::new(), budget };
    let mut walk = Walk { words, script: Script::default(), redirected: HashMap::new(), is_piped: false };
    let mut cursor = tree.walk();
    loop {
        walk.visit(cursor.node());
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(walk.script);
                }
            }
        }
    }
}

/// Work is counted, not timed, so that every machine gives the same result.
fn tree(parser: &mut Parser, text: &str) -> Option<Tree> {
    let bytes = for_the_grammar(text);
    let left = Cell::new(WORK_TO_START + WORK_PER_BYTE * bytes.len());
    let spend = |work| {
        left.set(left.get().saturating_sub(work));
        left.get() > 0
    };
    let mut read = |at: usize, _| match bytes.get(at..) {
        Some(rest) if spend(1) => &rest[..rest.len().min(PIECE)],
        _ => &[],
    };
    let mut progress = |state: &ParseState| {
        if !state.has_error() && spend(OPERATIONS) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    parser.reset();
    let tree = parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut progress)),
    );
    tree.filter(|tree| left.get() > 0 && !tree.root_node().has_error())
}

/// A copy in which every byte keeps its place. Words are taken from the original.
fn for_the_grammar(text: &str) -> Vec<u8> {
    // The grammar lacks `<>`, and a redirection between a here-document and a pipe.
    let text =
        text.replace("<>", "> ").replace(" 2>&1 |", "      |").replace(" 2>/dev/null |", "             |");
    // Its scanner, in C, looks characters up in tables that end at 255.
    text.bytes().map(|byte| if matches!(byte, 1..=127) { byte } else { b'x' }).chain([b'\n']).collect()
}

struct Walk<'a, 'tree> {
    words: Words<'a>,
    script: Script,
    /// The grammar hangs redirections on a whole list or pipeline, but they are its last command's.
    redirected: HashMap<usize, Vec<Node<'tree>>>,
    is_piped: bool,
}

impl<'tree> Walk<'_, 'tree> {
    fn visit(&mut self, node: Node<'tree>) {
        let field = |name| node.children_by_field_name(name, &mut node.walk()).collect::<Vec<_>>();
        let named = || node.named_children(&mut node.walk()).collect::<Vec<_>>();
        match node.kind() {
            "|" | "|&" => self.is_piped = true,
            "command" => {
                let name = node.child_by_field_name("name").and_then(|name| name.child(0));
                let words = name.into_iter().chain(field("argument"));
                let words = words.flat_map(|word| self.words.split(word)).collect();
                self.command(node, words, field("redirect"));
            }
            "declaration_command" | "unset_command" => {
                let words = node.children(&mut node.walk()).collect::<Vec<_>>().into_iter();
                let words =
                    words.map(|word| self.words.word(word.child_by_field_name("name").unwrap_or(word)));
                let words = words.collect();
                self.command(node, words, Vec::new());
            }
            "redirected_statement" => {
                let mut last = node.child_by_field_name("body");
                while let Some(group) =
                    last.filter(|last| matches!(last.kind(), "list" | "pipeline" | "negated_command"))
                {
                    last = group.named_children(&mut group.walk()).last();
                }
                let redirections = named().into_iter().filter(|child| child.kind().ends_with("_redirect"));
                match last.filter(|last| last.kind() == "command") {
                    Some(command) => self.redirected.entry(command.id()).or_default().extend(redirections),
                    None => self.command(node, Vec::new(), redirections.collect()),
                }
            }
            "variable_assignment" => {
                if let ([name], [value]) = (&field("name")[..], &field("value")[..]) {
                    let (name, value) = (self.words.word(*name), self.words.word(*value));
                    self.words.variables.insert(name, value);
                }
            }
            "for_statement" => self.values(field("value")),
            "array" => self.values(named()),
            "function_definition" => {
                self.script.functions.extend(field("name").into_iter().map(|name| self.words.word(name)))
            }
            _ => {}
        }
    }

    fn values(&mut self, nodes: Vec<Node>) {
        self.script.values.extend(nodes.into_iter().map(|value| self.words.word(value)));
    }

    fn command(&mut self, node: Node<'tree>, words: Vec<String>, mut redirections: Vec<Node<'tree>>) {
        let piped = self.script.commands.last().filter(|_| self.is_piped && !self.words.budget.is_spent());
        let input = piped.and_then(Simple::output).map(|text| self.words.budget.take(&text).to_owned());
        let mut command = Simple { words, input, redirections: Vec::new() };
        redirections.extend(self.redirected.remove(&node.id()).unwrap_or_default());
        while let Some(redirection) = redirections.pop() {
            let field = |name| redirection.children_by_field_name(name, &mut node.walk()).collect::<Vec<_>>();
            let children: Vec<_> = redirection.children(&mut node.walk()).collect();
            if redirection.kind() == "heredoc_redirect" {
                let body = children.iter().find(|child| child.kind() == "heredoc_body");
                command.input = body.map(|body| self.words.budget.take(self.words.source(*body)).to_owned());
                command.words.extend(field("argument").into_iter().map(|word| self.words.word(word)));
                redirections.extend(field("redirect"));
            } else if redirection.kind() == "herestring_redirect" {
                command.input = children.last().map(|word| self.words.word(*word));
            } else if let Some(operator) = children.iter().find(|child| !child.is_named()) {
                // The grammar takes the arguments after a redirection for more of its files.
                let mut words = field("destination").into_iter().map(|word| self.words.word(word));
                command.redirections.extend(words.next().map(|file| (operator.kind().to_owned(), file)));
                command.words.extend(words);
            }
        }
        self.is_piped = false;
        self.script.commands.push(command);
    }
}
