//! PCRE patterns, on an engine that takes linear time.

use regex_automata::meta::Regex;
use regex_syntax::ParserBuilder;

use crate::error::Reason;
use crate::prefilter::{self, Needs};

#[derive(Clone)]
pub(crate) struct Pattern {
    regex: Regex,
    pub(crate) needs: Needs,
}

impl Pattern {
    pub(crate) fn compile(pcre: &str) -> Result<Self, Reason> {
        // libmodsecurity matches bytes, with these two flags.
        let mut parser = ParserBuilder::new();
        parser.unicode(false).utf8(false).dot_matches_new_line(true).multi_line(true);
        let tree = parser.build().parse(&translate(pcre.as_bytes())?).map_err(|error| {
            Reason::Pattern(error.to_string().rsplit("error: ").next().unwrap_or_default().to_owned())
        })?;
        // Values are short and have passed our own prefilter, so the engine's would only slow loading.
        let config = Regex::config().utf8_empty(false).auto_prefilter(false);
        let regex = Regex::builder().configure(config).build_from_hir(&tree);
        let regex = regex.map_err(|error| Reason::Pattern(error.to_string()))?;
        Ok(Self { regex, needs: prefilter::needs(&tree) })
    }

    pub(crate) fn is_match(&self, value: &[u8]) -> bool {
        self.regex.is_match(value)
    }

    /// The whole match, and then each group, if it took part.
    pub(crate) fn captures<'v>(&self, value: &'v [u8]) -> Vec<Option<&'v [u8]>> {
        let mut captures = self.regex.create_captures();
        self.regex.captures(value, &mut captures);
        captures.iter().map(|span| Some(&value[span?.range()])).collect()
    }
}

fn translate(mut rest: &[u8]) -> Result<String, Reason> {
    let mut out = String::new();
    while let Some((&byte, after)) = rest.split_first() {
        let counted = if byte == b'{' { counted_repetition(rest) } else { None };
        if let Some(length) = counted.or(b"*+?".contains(&byte).then_some(1)) {
            if rest.get(length) == Some(&b'+') {
                return Err(Reason::Backtracking("a possessive quantifier"));
            }
            out.extend(rest[..length].iter().copied().map(char::from));
            rest = &rest[length..];
            continue;
        }
        rest = after;
        match (byte, after) {
            (b'(', [b'?', b'=' | b'!', ..] | [b'?', b'<', b'=' | b'!', ..]) => {
                return Err(Reason::Backtracking("a look-around"));
            }
            (b'(', [b'?', b'>', ..]) => return Err(Reason::Backtracking("an atomic group")),
            (b'\\', [b'1'..=b'9' | b'g' | b'k', ..]) => return Err(Reason::Backtracking("a back-reference")),
            (b'\\', [letter @ (b'b' | b'B' | b'A' | b'z'), after @ ..]) => {
                out.extend(['\\', char::from(*letter)]);
                rest = after;
            }
            (b'\\', _) => out.push_str(&escape(&mut rest)?.written()),
            (b'[', _) => class(&mut rest, &mut out)?,
            (b'{' | b'}' | 0x80.., _) => out.push_str(&Item::Byte(byte).written()),
            _ => out.push(byte.into()),
        }
    }
    Ok(out)
}

/// The length of a leading `{2}`, `{2,}` or `{2,5}`. Any other brace stands for itself.
fn counted_repetition(text: &[u8]) -> Option<usize> {
    let digits = |from: usize| text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = 1 + Some(digits(1)).filter(|&count| count > 0)?;
    if text.get(end) == Some(&b',') {
        end += 1 + digits(end + 1);
    }
    (text.get(end) == Some(&b'}')).then_some(end + 1)
}

enum Item {
    Byte(u8),
    Class(String),
}

impl Item {
    fn written(self) -> String {
        match self {
            Self::Byte(byte) if byte.is_ascii_alphanumeric() => char::from(byte).into(),
            Self::Byte(byte) => format!("\\x{byte:02x}"),
            Self::Class(class) => class,
        }
    }
}

fn next(rest: &mut &[u8]) -> Result<u8, Reason> {
    rest.split_off_first().copied().ok_or_else(|| Reason::Pattern("it ends too soon".into()))
}

fn number(rest: &mut &[u8], radix: u32, most: usize) -> Result<u8, Reason> {
    let digits: Vec<_> = rest.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix)).collect();
    *rest = &rest[digits.len()..];
    u8::try_from(digits.iter().fold(0, |sum, digit| sum * radix + digit))
        .map_err(|_| Reason::Pattern("a character is larger than a byte".into()))
}

/// What follows a backslash.
fn escape(rest: &mut &[u8]) -> Result<Item, Reason> {
    Ok(match next(rest)? {
        b'x' if rest.first() == Some(&b'{') => {
            next(rest)?;
            let byte = number(rest, 16, 6)?;
            next(rest)?;
            Item::Byte(byte)
        }
        b'x' => Item::Byte(number(rest, 16, 2)?),
        b'0' => Item::Byte(number(rest, 8, 2)?),
        b'a' => Item::Byte(7),
        b'b' => Item::Byte(8),
        b'e' => Item::Byte(0x1b),
        b'f' => Item::Byte(0x0c),
        b'n' => Item::Byte(b'\n'),
        b'r' => Item::Byte(b'\r'),
        b't' => Item::Byte(b'\t'),
        b'h' => Item::Class(r"[\t \xa0]".into()),
        b'v' => Item::Class(r"[\n-\r\x85]".into()),
        letter @ (b'd' | b'D' | b's' | b'S' | b'w' | b'W') => {
            Item::Class(format!("\\{}", char::from(letter)))
        }
        other if other.is_ascii_alphanumeric() => {
            return Err(Reason::feature("escape", &format!("\\{}", char::from(other))));
        }
        other => Item::Byte(other),
    })
}

/// Writes each member as an escape, since `[`, `&&`, `--` and `~~` are plain in a PCRE class.
fn class(rest: &mut &[u8], out: &mut String) -> Result<(), Reason> {
    out.push('[');
    if let Some(after) = rest.strip_prefix(b"^") {
        out.push('^');
        *rest = after;
    }
    loop {
        let item = member(rest)?;
        let starts_range = matches!((&item, *rest), (Item::Byte(_), [b'-', end, ..]) if *end != b']');
        out.push_str(&item.written());
        if starts_range {
            next(rest)?;
            let end = member(rest)?;
            out.push_str(if matches!(end, Item::Byte(_)) { "-" } else { r"\-" });
            out.push_str(&end.written());
        }
        if let Some(after) = rest.strip_prefix(b"]") {
            out.push(']');
            *rest = after;
            return Ok(());
        }
    }
}

fn member(rest: &mut &[u8]) -> Result<Item, Reason> {
    if let Some(after) = rest.strip_prefix(b"[:") {
        let length = after.iter().take_while(|byte| byte.is_ascii_lowercase() || **byte == b'^').count();
        if let Some(after) = after[length..].strip_prefix(b":]") {
            let name = String::from_utf8_lossy(&rest[..length + 4]).into_owned();
            *rest = after;
            return Ok(Item::Class(name));
        }
    }
    match next(rest)? {
        b'\\' => escape(rest),
        byte => Ok(Item::Byte(byte)),
    }
}
