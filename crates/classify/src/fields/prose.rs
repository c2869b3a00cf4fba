//! Tells what a person wrote to be read, where code may be quoted, from a value meant for a program.

use super::{Field, Place};
use crate::pattern::{pattern, start_of};

const EXAMINED: usize = 4096;

/// Whether a value is sentences, a fenced sample, or several lines of code.
pub(super) fn is_prose(value: &[u8]) -> bool {
    if value.len() < 16 {
        return false;
    }
    let text = String::from_utf8_lossy(start_of(value, EXAMINED));
    let words = text.split_whitespace().map(|word| word.trim_end_matches(['.', ',', '?', '!', ':']));
    let is_plain = |word: &&str| {
        word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphabetic() || "'’".contains(c))
    };
    let (plain, common) = words
        .filter(is_plain)
        .fold((0, 0), |(plain, common), word| (plain + 1, common + usize::from(is_common(word))));
    let other_scripts = text.chars().filter(|c| *c > '\u{36f}' && c.is_alphabetic()).count();
    let lines = text.lines().filter(|line| !line.trim().is_empty()).count();
    (common >= 2 && plain >= 4) || other_scripts >= 10 || lines >= 3 || text.contains("```")
}

/// Code that is posted to be shown, with its language or to a page for samples, is prose however short it is.
pub(super) fn mark_declared_samples(path: &str, fields: &mut [Field]) {
    let names_language = |field: &Field| {
        matches!(&*field.name, "language" | "lang" | "syntax" | "lexer")
            && pattern!(
                r"^(\w*sql\w*|(ba|z|power)?sh(ell)?|console|html|xml|css|js|jsx|ts|(java|type)script|json|ya?ml",
                r"|php|py(thon)?|ruby|perl|java|c|cpp|c\+\+|c#|csharp|go|rust|dockerfile|makefile)$"
            )
            .is_match(field.value())
    };
    let is_declared = pattern!("/(paste|snippet|gist)s?(/|$)").is_match(path.as_bytes())
        || (fields.iter().any(names_language) && !pattern!("run|exec|eval|render").is_match(path.as_bytes()));
    for field in fields.iter_mut().filter(|field| is_declared && field.place == Place::Body) {
        field.is_prose |= matches!(&*field.name, "code" | "snippet" | "source" | "content" | "body" | "text");
    }
}

/// Frequent words of sentences, but for those that SQL or a shell also uses.
fn is_common(word: &str) -> bool {
    pattern!(
        "^(a|an|the|i|i'm|i've|my|me|we|our|you|your|it|its|it's|this|that|these|they|their|there|here|to|of|for",
        "|is|are|was|were|be|been|has|have|had|does|did|can|can't|could|should|would|will|don't|doesn't|won't",
        "|how|why|what|but|so|about|after|before|with|without|please|thanks|just|also|still|use|using|try|tried",
        "|get|got|need|want|works?|means?|vs|example|explained|tutorial|difference|instead|because",
        "|der|die|das|und|ich|ist|nicht|mit|ein|eine|le|la|les|des|une|je|est|pas|que|pour|el|los|una|por|con|para",
        "|de|en|il|che|non|uma|het|een)$"
    )
    .is_match(word.as_bytes())
}

/// The text without its quoted code.
pub(super) fn without_samples(value: &[u8]) -> Vec<u8> {
    let sample =
        pattern!(r"```.*?(```|$)|`[^`\n]+`|<code\b.*?(</code>|$)|<pre\b.*?(</pre>|$)|\[code.*?(\[/code\]|$)");
    sample.replace_all(value, &b" "[..]).into_owned()
}
