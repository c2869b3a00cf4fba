//! A TOML file's text, and values that remember where in it they stand.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use bytesize::{ByteSize, MIB};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use tiltyard_classify::check_toml_size;
use toml::Spanned;
use toml::de::DeTable;

use super::wording::{cannot_read, reword};
use crate::SpecError;
use crate::digest::Digest;

const LARGEST_FILE: u64 = 16 * MIB;

#[derive(Debug)]
pub(super) struct Source {
    path: PathBuf,
    /// With no byte order mark and Unix line ends, so that digests do not depend on the editor.
    pub text: String,
}

impl Source {
    pub(super) fn read(path: &Path) -> Result<Self, SpecError> {
        let metadata = fs::metadata(path).map_err(|error| cannot_read(path, error))?;
        if !metadata.is_file() {
            return Err(cannot_read(path, "it is not a regular file"));
        }
        if metadata.len() > LARGEST_FILE {
            return Err(cannot_read(path, format!("it is larger than {}", ByteSize(LARGEST_FILE))));
        }
        Self::new(path, &fs::read(path).map_err(|error| cannot_read(path, error))?)
    }

    pub(super) fn new(path: &Path, bytes: &[u8]) -> Result<Self, SpecError> {
        let text = str::from_utf8(bytes).map_err(|error| {
            SpecError::new("this is not UTF-8 text; save the file as UTF-8")
                .placed(path, &String::from_utf8_lossy(bytes), error.valid_up_to())
                .without_excerpt()
        })?;
        Ok(Self { path: path.to_owned(), text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") })
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, SpecError> {
        T::deserialize(toml::de::Deserializer::from(self.table()?)).map_err(|error| self.unparsed(&error))
    }

    pub(super) fn table(&self) -> Result<Spanned<DeTable<'_>>, SpecError> {
        check_toml_size(&self.text)
            .map_err(|dense| self.mistake_at(dense.offset, dense).without_excerpt())?;
        DeTable::parse(&self.text).map_err(|error| self.unparsed(&error))
    }

    pub(super) fn unparsed(&self, error: &toml::de::Error) -> SpecError {
        let span = error.span().unwrap_or_default();
        self.mistake_at(span.start, reword(error.message(), &self.text, span))
    }

    pub(super) fn mistake_at(&self, offset: usize, cause: impl Display) -> SpecError {
        SpecError::new(cause).placed(&self.path, &self.text, offset)
    }

    pub(super) fn digest(&self) -> Digest {
        let mut digest = Digest::default();
        digest.field(&self.text);
        digest
    }

    /// The folder that the file's relative paths start from.
    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub(super) fn mistake<T>(&self, at: &At<T>, cause: impl Display) -> SpecError {
        self.blame(at, SpecError::new(cause))
    }

    /// Puts a mistake on a line of a text, counted from 1, if the file writes that text over several lines.
    pub(super) fn mistake_on_line(&self, at: &At<String>, line: usize, cause: impl Display) -> SpecError {
        let written = self.text.get(at.offset..).unwrap_or_default();
        let lines_down = match ["\"\"\"", "'''"].iter().find_map(|quotes| written.strip_prefix(quotes)) {
            Some(text) => line.saturating_sub(1) + usize::from(text.starts_with('\n')),
            None => 0,
        };
        let skipped: usize = written.split_inclusive('\n').take(lines_down).map(str::len).sum();
        SpecError::new(cause).placed(&self.path, &self.text, at.offset + skipped)
    }

    /// Gives a mistake that has no place yet, such as a missing file, the place of the value that led to it.
    pub(super) fn blame<T>(&self, at: &At<T>, error: SpecError) -> SpecError {
        error.placed(&self.path, &self.text, at.offset)
    }

    /// Runs a check on a value, and puts its complaint at that value.
    pub(super) fn check<'a, T, U>(
        &self,
        at: &'a At<T>,
        check: impl FnOnce(&'a T) -> Result<U, String>,
    ) -> Result<U, SpecError> {
        check(&at.value).map_err(|cause| self.mistake(at, cause))
    }

    pub(super) fn check_optional<'a, T, U>(
        &self,
        at: &'a Option<At<T>>,
        check: impl FnOnce(&'a T) -> Result<U, String>,
    ) -> Result<Option<U>, SpecError> {
        at.as_ref().map(|at| self.check(at, check)).transpose()
    }

    /// Keys that make no sense where they are, each with its place if it is given.
    pub(super) fn refuse_any<'a>(
        &self,
        problem: &str,
        keys: impl IntoIterator<Item = (&'a str, Option<At<()>>)>,
    ) -> Result<(), SpecError> {
        match keys.into_iter().find_map(|(key, place)| Some((key, place?))) {
            Some((key, at)) => Err(self.mistake(&at, format!("`{key}` {problem}"))),
            None => Ok(()),
        }
    }

    /// The items of a list that needs at least one, and no repeats.
    pub(super) fn distinct<'a, T: Ord + Display>(
        &self,
        list: &'a List<T>,
        what: &str,
    ) -> Result<&'a [At<T>], SpecError> {
        if list.value.is_empty() {
            return Err(self.mistake(list, format!("no {what}s are listed; at least one {what} is needed")));
        }
        let mut seen = BTreeSet::new();
        match list.value.iter().find(|item| !seen.insert(&item.value)) {
            Some(item) => Err(self.mistake(item, format!("the {what} `{}` is listed twice", item.value))),
            None => Ok(&list.value),
        }
    }
}

/// A value and its byte offset. One that the file leaves out stands at the file's start.
#[derive(Default)]
pub(super) struct At<T> {
    pub value: T,
    offset: usize,
}

pub(super) type List<T> = At<Vec<At<T>>>;

impl<T> At<T> {
    pub(super) fn place(&self) -> At<()> {
        At { value: (), offset: self.offset }
    }
}

impl<T> From<Spanned<T>> for At<T> {
    fn from(spanned: Spanned<T>) -> Self {
        Self { offset: spanned.span().start, value: spanned.into_inner() }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spanned::deserialize(deserializer).map(Self::from)
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// A table whose keys the user chooses, in the file's order.
#[derive(JsonSchema)]
#[schemars(inline, transparent, bound = "T: JsonSchema", description = "")]
pub(super) struct Table<T>(#[schemars(with = "BTreeMap<String, T>")] pub Vec<(At<String>, T)>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let by_name = BTreeMap::<Spanned<String>, T>::deserialize(deserializer)?;
        let mut rows: Vec<_> = by_name.into_iter().map(|(key, value)| (At::from(key), value)).collect();
        rows.sort_by_key(|(key, _)| key.offset);
        Ok(Self(rows))
    }
}
