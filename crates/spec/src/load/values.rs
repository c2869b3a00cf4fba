//! Numbers, times and sizes, as people write them.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;

const LONGEST_TIMEOUT: Duration = Duration::from_hours(30 * 24);

pub(super) fn within<T: TryFrom<u64>>(
    key: &str,
    value: u64,
    range: RangeInclusive<u64>,
) -> Result<T, String> {
    if value < *range.start() {
        return Err(format!("`{key}` must be at least {}", range.start()));
    }
    let fitting = T::try_from(value).ok().filter(|_| range.contains(&value));
    fitting.ok_or_else(|| format!("`{key}` can be at most {}", range.end()))
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(inline, with = "String")]
pub(super) struct Timeout(pub Duration);

impl TryFrom<toml::Value> for Timeout {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        const EXAMPLES: &str = r#""90s", "45m" or "1h 30m""#;
        let text = text_with_unit(&value, "timeout", EXAMPLES)?;
        let time = humantime::parse_duration(text)
            .map_err(|_| format!("cannot read this timeout; write it like {EXAMPLES}"))?;
        if time < Duration::from_millis(1) {
            return Err("`timeout` must be at least 1ms".to_owned());
        }
        if time > LONGEST_TIMEOUT {
            return Err("`timeout` can be at most 30 days (`m` is minutes, and `M` is months)".to_owned());
        }
        Ok(Self(time))
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(inline, with = "String")]
pub(super) struct Size(u64);

impl Size {
    pub(super) fn within(self, key: &str, range: RangeInclusive<u64>) -> Result<u64, String> {
        if range.contains(&self.0) {
            return Ok(self.0);
        }
        Err(format!("`{key}` must be between {} and {}", ByteSize(*range.start()), ByteSize(*range.end())))
    }
}

impl TryFrom<toml::Value> for Size {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        const EXAMPLES: &str = r#""512MiB" or "4GiB""#;
        let size = text_with_unit(&value, "size", EXAMPLES)?.parse::<ByteSize>();
        size.map(|size| Self(size.0)).map_err(|_| format!("cannot read this size; write it like {EXAMPLES}"))
    }
}

fn text_with_unit<'a>(value: &'a toml::Value, what: &str, examples: &str) -> Result<&'a str, String> {
    match value {
        toml::Value::String(text) if text.trim().parse::<f64>().is_err() => Ok(text.trim()),
        toml::Value::String(_) | toml::Value::Integer(_) | toml::Value::Float(_) => {
            Err(format!("a bare number is ambiguous as a {what}; give a unit, as in {examples}"))
        }
        _ => Err(format!("wrong type: a {what} is text in quotes, such as {examples}")),
    }
}
