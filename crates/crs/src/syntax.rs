//! The rule language's surface: directives, their words, and lists of actions.

pub(crate) struct Directive {
    pub(crate) line: usize,
    /// In lower case.
    pub(crate) name: String,
    pub(crate) words: Vec<String>,
}

/// The line and the cause.
pub(crate) type Fault = (usize, &'static str);

pub(crate) fn directives(text: &str) -> Result<Vec<Directive>, Fault> {
    let mut found = Vec::new();
    let mut lines = text.lines().map(str::trim).zip(1..);
    while let Some((first, line)) = lines.next() {
        if first.is_empty() || first.starts_with('#') {
            continue;
        }
        let mut joined = first.to_owned();
        while joined.ends_with('\\') {
            joined.pop();
            joined.push_str(lines.next().ok_or((line, "the file ends inside this directive"))?.0);
        }
        let mut words = words(&joined).ok_or((line, "a quotation mark is not closed"))?.into_iter();
        let name = words.next().unwrap_or_default().to_ascii_lowercase();
        found.push(Directive { line, name, words: words.collect() });
    }
    Ok(found)
}

/// Backslashes stay, as in libmodsecurity. Apache would halve them.
fn words(mut rest: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    while !rest.is_empty() {
        let (word, after) = match rest.strip_prefix('"') {
            Some(quoted) => split_unescaped(quoted, '"')?,
            None => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        words.push(word.to_owned());
        rest = after.trim_start();
    }
    Some(words)
}

pub(crate) fn split_unescaped(text: &str, end: char) -> Option<(&str, &str)> {
    let mut escaped = false;
    text.split_once(|next| {
        let found = next == end && !escaped;
        escaped = next == '\\' && !escaped;
        found
    })
}

/// Names, in lower case, with their values.
pub(crate) struct Actions(pub(crate) Vec<(String, String)>);

impl Actions {
    pub(crate) fn parse(mut rest: &str) -> Option<Self> {
        let mut actions = Vec::new();
        loop {
            rest = rest.trim_start_matches([',', ' ', '\t']);
            if rest.is_empty() {
                return Some(Self(actions));
            }
            let (name, after) = rest.split_at(rest.find([':', ',']).unwrap_or(rest.len()));
            let value;
            (value, rest) = match after.strip_prefix(':').map(str::trim_start) {
                None => ("", after),
                Some(text) => match text.strip_prefix('\'') {
                    Some(quoted) => split_unescaped(quoted, '\'')?,
                    None => text.split_once(',').unwrap_or((text, "")),
                },
            };
            actions.push((name.trim().to_ascii_lowercase(), value.trim().replace("\\'", "'")));
        }
    }

    pub(crate) fn all<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value.as_str())
    }

    pub(crate) fn get<'a>(&'a self, wanted: &'a str) -> Option<&'a str> {
        self.all(wanted).last()
    }
}

/// One `SecRule`, as it is written.
pub(crate) struct Written {
    pub(crate) targets: String,
    pub(crate) operator: String,
    pub(crate) actions: Actions,
}

impl Written {
    pub(crate) fn parse(directive: &Directive) -> Result<Self, Fault> {
        let (targets, operator, actions) = match (directive.name.as_str(), directive.words.as_slice()) {
            ("secrule", [targets, operator]) => (targets, operator, ""),
            ("secrule", [targets, operator, actions]) => (targets, operator, actions.as_str()),
            _ => return Err((directive.line, "expected SecRule with targets, an operator and actions")),
        };
        let actions =
            Actions::parse(actions).ok_or((directive.line, "an action's quotation mark is not closed"))?;
        Ok(Self { targets: targets.clone(), operator: operator.clone(), actions })
    }
}
