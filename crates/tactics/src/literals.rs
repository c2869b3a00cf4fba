//! The string literals of a program in Python, JavaScript or the like, found without parsing it.

/// A literal's value, with the code between it and the one before.
pub(crate) struct Literal<'a> {
    pub(crate) before: &'a str,
    pub(crate) value: String,
}

pub(crate) fn literals(mut code: &str) -> impl Iterator<Item = Literal<'_>> {
    std::iter::from_fn(move || {
        let (before, rest) = code.split_at(opening(code)?);
        let quote = ["\"\"\"", "'''"].into_iter().find(|quote| rest.starts_with(quote)).unwrap_or(&rest[..1]);
        let (is_raw, has_lines) = (before.ends_with("String.raw"), !matches!(quote, "'" | "\""));
        let (mut characters, mut value) = (rest[quote.len()..].chars(), String::new());
        while !characters.as_str().starts_with(quote) {
            match characters.next() {
                None => break,
                Some('\n') if !has_lines => break,
                Some('\\') if is_raw => value.extend(['\\'].into_iter().chain(characters.next())),
                Some('\\') => unescape(&mut characters, &mut value),
                Some(character) => value.push(character),
            }
        }
        code = characters.as_str().strip_prefix(quote).unwrap_or(characters.as_str());
        Some(Literal { before, value })
    })
}

/// The first quote that is not in a comment.
fn opening(code: &str) -> Option<usize> {
    let mut in_comment = false;
    code.char_indices().find_map(|(at, character)| {
        in_comment = character != '\n' && (in_comment || character == '#' || code[at..].starts_with("//"));
        (!in_comment && matches!(character, '"' | '\'' | '`')).then_some(at)
    })
}

/// Reads what follows a backslash.
pub(crate) fn unescape(characters: &mut std::str::Chars, value: &mut String) {
    match characters.next() {
        Some('n') => value.push('\n'),
        Some('r') => value.push('\r'),
        Some('t') => value.push('\t'),
        Some(kind @ ('x' | 'u')) => {
            let digits = characters.as_str().split_at_checked(if kind == 'x' { 2 } else { 4 });
            let decode = |digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
            match digits.and_then(|(digits, rest)| Some((decode(digits)?, rest))) {
                Some((character, rest)) => {
                    value.push(character);
                    *characters = rest.chars();
                }
                None => value.extend(['\\', kind]),
            }
        }
        Some(character @ ('\\' | '\'' | '"' | '`' | '$' | '/')) => value.push(character),
        Some('\n') | None => {}
        Some(other) => value.extend(['\\', other]),
    }
}
