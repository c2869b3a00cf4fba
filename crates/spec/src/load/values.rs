//! Numbers, times, sizes and JSON values, as people write them.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Number, Value};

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
            return Err("a timeout must be at least 1ms".to_owned());
        }
        if time > LONGEST_TIMEOUT {
            return Err("a timeout can be at most 30 days (`m` is minutes, and `M` is months)".to_owned());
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

pub(super) fn object(table: &toml::Table) -> Result<Value, String> {
    table.iter().map(|(key, value)| Ok((key.clone(), json(value)?))).collect()
}

/// Serde's own conversion would turn a date into a private table, and `nan` into `null`.
pub(super) fn json(value: &toml::Value) -> Result<Value, String> {
    Ok(match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) => Number::from_f64(*number).ok_or("JSON has no `nan` or `inf`")?.into(),
        toml::Value::Boolean(truth) => (*truth).into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.iter().map(json).collect::<Result<_, _>>()?,
        toml::Value::Table(table) => object(table)?,
    })
}

pub(super) fn price(&price: &f64) -> Result<f64, String> {
    if price.is_finite() && price >= 0.0 { Ok(price) } else { Err("a price must be 0 or more".to_owned()) }
}

pub(super) fn amount(key: &str, amount: f64) -> Result<f64, String> {
    if amount.is_finite() && amount > 0.0 { Ok(amount) } else { Err(format!("`{key}` must be more than 0")) }
}
