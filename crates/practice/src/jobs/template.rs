//! Templates and expressions, in minijinja.

use minijinja::{Environment, Error, UndefinedBehavior, Value};
use serde_json::Value as Json;

use super::Outcome;

const FUEL: u64 = 100_000;

pub(super) fn render(template: &str, scope: &Json) -> Outcome {
    environment().render_str(template, value(scope)).map_err(|error| explain(&error, scope))
}

pub(super) fn evaluate(expression: &str, scope: &Json) -> Outcome {
    let environment = environment();
    let result = environment.compile_expression(expression).and_then(|compiled| compiled.eval(value(scope)));
    match result.map_err(|error| explain(&error, scope))? {
        result if result.is_undefined() => Err(explain(&minijinja::ErrorKind::UndefinedError.into(), scope)),
        result => Ok(result.to_string()),
    }
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(FUEL));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
}

fn explain(error: &Error, scope: &Json) -> String {
    let names: Vec<_> = scope.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    format!("{error}. In scope: {}.", names.join(", "))
}

fn value(json: &Json) -> Value {
    match json {
        Json::Null => Value::from(()),
        Json::Bool(truth) => Value::from(*truth),
        Json::Number(number) => number.as_i64().map_or_else(|| Value::from(number.as_f64()), Value::from),
        Json::String(text) => Value::from(text),
        Json::Array(items) => items.iter().map(value).collect(),
        Json::Object(members) => {
            Value::from_pairs(members.iter().map(|(name, member)| (name, value(member))))
        }
    }
}
