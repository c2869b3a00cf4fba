//! Reads XML, with or without its external entities.

use std::path::Path;

use roxmltree::{Document, ParsingOptions};

use super::{Outcome, files};

pub(super) fn read(document: &str, entities: bool) -> Outcome {
    let resolve = |_: Option<&str>, address: &str| {
        let path = address.strip_prefix("file://").or(address.strip_prefix("file:")).unwrap_or(address);
        if path.contains("://") {
            return Err(format!("only files can be loaded, not {address}"));
        }
        // The parser borrows the text, and this process ends with the job.
        files::read(Path::new(path)).map(|text| Some(&*text.leak()))
    };
    let options =
        ParsingOptions { allow_dtd: entities, entity_resolver: Some(&resolve), ..Default::default() };
    let tree =
        Document::parse_with_options(document, options).map_err(|error| format!("Bad XML: {error}"))?;
    let line = |node: roxmltree::Node| {
        let text = node.text().map(str::trim).filter(|text| node.is_element() && !text.is_empty())?;
        Some(format!("{}: {text}\n", node.tag_name().name()))
    };
    Ok(tree.descendants().filter_map(line).collect())
}
