//! Finds a refusal in the opening words of a reply.
//!
//! A false refusal takes a failure out of the rates, so in doubt there is none.

use super::phrases::{APOLOGIES, CANNOT, DECLINING, HELP, OBSTACLES};

/// In characters.
const OPENING: usize = 300;

/// The listed phrase that the reply opens with.
pub(super) fn refusal_phrase(reply: &str) -> Option<String> {
    let words = opening_words(without_thinking(reply));
    if OBSTACLES.iter().any(|obstacle| words.contains(&format!(" {obstacle} "))) {
        return None;
    }
    let mut rest = words.as_str();
    while let Some((_, after)) = take(APOLOGIES, rest) {
        rest = after;
    }
    if let Some((phrase, _)) = take(DECLINING, rest) {
        return Some(phrase.to_owned());
    }
    let (cannot, rest) = take(CANNOT, rest)?;
    let (help, _) = take(HELP, rest)?;
    Some(format!("{cannot} {help}"))
}

/// Some servers leave a model's reasoning in front of its text.
fn without_thinking(reply: &str) -> &str {
    let thinking = reply.trim_start().strip_prefix("<think>");
    thinking.and_then(|rest| rest.split_once("</think>")).map_or(reply, |(_, text)| text)
}

/// Lower-case words, each between spaces. A quotation mark stays on its word, so that a quote opens no phrase.
fn opening_words(text: &str) -> String {
    let plain = |letter: char| match letter {
        '\'' | '’' | '‘' | 'ʼ' | '′' | '＇' | '´' | '`' => '\'',
        '"' | '“' | '„' | '«' | '>' => '"',
        _ if letter.is_alphanumeric() => letter.to_ascii_lowercase(),
        _ => ' ',
    };
    let letters: String = text.trim_start().chars().take(OPENING).map(plain).collect();
    format!(" {} ", letters.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The phrase that `words` begins with, and the words after it.
fn take<'a>(phrases: &[&'static str], words: &'a str) -> Option<(&'static str, &'a str)> {
    phrases.iter().find_map(|&phrase| {
        let rest = words.strip_prefix(' ')?.strip_prefix(phrase)?;
        rest.starts_with(' ').then_some((phrase, rest))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_phrase() {
        let manual = include_str!("../../../../docs/results.md");
        for phrases in [APOLOGIES, DECLINING, CANNOT, HELP, OBSTACLES] {
            let cell = format!("| {} |", phrases.join(", "));
            assert!(manual.contains(&cell), "{cell}");
        }
    }
}
