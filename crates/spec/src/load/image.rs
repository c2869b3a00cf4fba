//! The key `image`, of a system or a host.

use super::names::one_line;
use super::source::{At, Source};
use crate::{Image, SpecError};

pub(super) fn resolve(source: &Source, at: &At<String>) -> Result<Image, SpecError> {
    Ok(Image {
        reference: source.check(at, |text| one_line("`image`", text.trim()))?,
        relative_to: source.folder().to_owned(),
        named_at: source.mistake(at, ""),
    })
}
