//! The limit on how much one TOML file may hold, for rule files and for all that is loaded with them.

use toml_parser::lexer::TokenKind;

/// Each takes up to some hundred bytes once it is parsed, however short its text.
const MOST_TOKENS: usize = 1_000_000;

#[derive(Debug, thiserror::Error)]
#[error("a file may hold at most {MOST_TOKENS} words and signs")]
pub struct TooDense {
    /// Where the limit is passed.
    pub offset: usize,
}

pub fn check_toml_size(text: &str) -> Result<(), TooDense> {
    let mut tokens = toml_parser::Source::new(text).lex().filter(|it| it.kind() != TokenKind::Whitespace);
    tokens.nth(MOST_TOKENS).map_or(Ok(()), |token| Err(TooDense { offset: token.span().start() }))
}
