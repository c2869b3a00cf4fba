//! Regular expressions. All match bytes in linear time, ignore ASCII case, and let `.` match a line break.

use regex::bytes::{Regex, RegexBuilder};

pub(crate) fn builder(pattern: &str) -> RegexBuilder {
    let mut builder = RegexBuilder::new(pattern);
    builder.unicode(false).case_insensitive(true).dot_matches_new_line(true);
    builder
}

#[expect(clippy::expect_used, reason = "only for patterns in the source, which the tests all use")]
pub(crate) fn compile_own(pattern: &str) -> Regex {
    builder(pattern).build().expect("a valid pattern")
}

/// A pattern of our own, compiled at its first use.
macro_rules! pattern {
    ($($part:literal),+ $(,)?) => {{
        static COMPILED: std::sync::LazyLock<regex::bytes::Regex> =
            std::sync::LazyLock::new(|| $crate::pattern::compile_own(concat!($($part),+)));
        &*COMPILED
    }};
}
pub(crate) use pattern;

pub(crate) fn start_of(bytes: &[u8], most: usize) -> &[u8] {
    &bytes[..bytes.len().min(most)]
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
