//! A view's URL. It holds all of the view's state, and the token: a cookie would also go to every other port on
//! loopback, where a relayed target may listen.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use maud::{Markup, html};
use url::form_urlencoded;

use crate::problem::Problem;

#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub(crate) path: String,
    pairs: BTreeMap<String, String>,
}

impl Address {
    /// A form sends its empty fields too, and they mean nothing.
    pub(crate) fn new(path: &str, query: &str) -> Self {
        let pairs = form_urlencoded::parse(query.as_bytes()).into_owned();
        Self { path: path.to_owned(), pairs: pairs.filter(|(_, value)| !value.is_empty()).collect() }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.pairs.get(name).map(String::as_str)
    }

    pub(crate) fn number<T: FromStr>(&self, name: &'static str) -> Result<Option<T>, Problem> {
        let parse = |text: &str| text.trim().parse().map_err(|_| Problem::BadAddress(name, "a whole number"));
        self.get(name).map(parse).transpose()
    }

    /// Whether a filter is unset, or set to this value.
    pub(crate) fn admits(&self, name: &str, value: &str) -> bool {
        self.get(name).is_none_or(|wanted| wanted == value)
    }

    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.pairs.insert(name.to_owned(), value.to_string());
        self
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.pairs.remove(name);
        self
    }

    pub(crate) fn top(&self, path: &str) -> Self {
        self.keeping(path, &["token"])
    }

    pub(crate) fn in_run(&self, path: &str) -> Self {
        self.keeping(path, &["token", "run"])
    }

    pub(crate) fn in_trial(&self, path: &str) -> Self {
        self.keeping(path, &["token", "run", "trial", "try"])
    }

    pub(crate) fn trial(&self, id: &str) -> Self {
        self.in_run("/trial").with("trial", id)
    }

    pub(crate) fn record(&self, seq: u64) -> Self {
        self.in_trial("/event").with("seq", seq)
    }

    /// The page of steps that has this one, scrolled to it.
    pub(crate) fn step(&self, step: u32) -> String {
        format!("{}#step-{step}", self.in_trial("/steps").with("step", step))
    }

    /// A form that leads here, with what its own fields add.
    pub(crate) fn form(&self, class: &str, fields: Markup) -> Markup {
        html! {
            form class=(class) action=(self.path) {
                @for (name, value) in &self.pairs { input type="hidden" name=(name) value=(value); }
                (fields)
            }
        }
    }

    fn keeping(&self, path: &str, names: &[&str]) -> Self {
        let kept = self.pairs.iter().filter(|(name, _)| names.contains(&name.as_str()));
        Self {
            path: path.to_owned(),
            pairs: kept.map(|(name, value)| (name.clone(), value.clone())).collect(),
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.pairs).finish();
        write!(f, "{}?{query}", self.path)
    }
}
