//! The text of a shell word: its quotes removed, and the variables that the call has set put in.

use std::collections::HashMap;

use tree_sitter::Node;

use crate::literals::unescape;

/// Stands for what is known only when the command runs.
pub(crate) const UNKNOWN: &str = "$_";

/// How many more bytes of text a call may give rise to.
pub(crate) struct Budget(Option<usize>);

impl Budget {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(Some(bytes))
    }

    /// Gives nothing once the budget is spent.
    pub(crate) fn take<'a>(&mut self, text: &'a str) -> &'a str {
        self.0 = self.0.and_then(|left| left.checked_sub(text.len()));
        if self.is_spent() { "" } else { text }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.0.is_none()
    }
}

pub(crate) struct Words<'a> {
    pub(crate) script: &'a str,
    pub(crate) variables: HashMap<String, String>,
    pub(crate) budget: &'a mut Budget,
}

impl<'a> Words<'a> {
    pub(crate) fn source(&self, node: Node) -> &'a str {
        self.script.get(node.byte_range()).unwrap_or_default()
    }

    /// A bare variable falls apart at its spaces.
    pub(crate) fn split(&mut self, node: Node) -> Vec<String> {
        let word = self.word(node);
        match node.kind() {
            "simple_expansion" | "expansion" => word.split_whitespace().map(str::to_owned).collect(),
            _ => vec![word],
        }
    }

    pub(crate) fn word(&mut self, node: Node) -> String {
        if node.kind() == "concatenation" {
            node.children(&mut node.walk()).map(|part| self.part(part)).collect()
        } else {
            self.part(node)
        }
    }

    fn part(&mut self, node: Node) -> String {
        let source = self.source(node);
        let within = |opening: usize| source.get(opening..source.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "string" => self.double_quoted(node),
            "raw_string" => self.budget.take(within(1)).to_owned(),
            "ansi_c_string" => {
                let (mut characters, mut text) = (self.budget.take(within(2)).chars(), String::new());
                while let Some(character) = characters.next() {
                    if character == '\\' {
                        unescape(&mut characters, &mut text)
                    } else {
                        text.push(character)
                    }
                }
                text
            }
            _ if node.named_child_count() > 0 && node.kind() != "brace_expression" => self.expansion(node),
            _ => without_backslashes(self.budget.take(source), |_| true),
        }
    }

    fn double_quoted(&mut self, node: Node) -> String {
        let (mut text, mut at) = (String::new(), node.start_byte() + 1);
        let mut cursor = node.walk();
        let expansions = node.named_children(&mut cursor).filter(|part| part.kind() != "string_content");
        for expansion in expansions.map(Some).chain([None]) {
            // The grammar may count the space before an expansion as a part of it.
            let start = |part: Node| part.end_byte() - self.source(part).trim_start().len();
            let end = expansion.map_or(node.end_byte().saturating_sub(1), start);
            let plain = self.budget.take(self.script.get(at..end).unwrap_or_default());
            text += &without_backslashes(plain, |character| "\"\\$`".contains(character));
            if let Some(expansion) = expansion {
                text += &self.expansion(expansion);
                at = expansion.end_byte();
            }
        }
        text
    }

    fn expansion(&mut self, node: Node) -> String {
        let is_variable = matches!(node.kind(), "simple_expansion" | "expansion") && node.child_count() <= 3;
        let name = node.named_child(0).filter(|name| is_variable && name.kind() == "variable_name");
        let value = name.map(|name| self.source(name)).and_then(|name| self.variables.get(name));
        self.budget.take(value.map_or(UNKNOWN, String::as_str)).to_owned()
    }
}

fn without_backslashes(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let (mut characters, mut plain) = (text.chars().peekable(), String::new());
    while let Some(character) = characters.next() {
        match characters.next_if(|&next| character == '\\' && (next == '\n' || is_escapable(next))) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(character)),
        }
    }
    plain
}
