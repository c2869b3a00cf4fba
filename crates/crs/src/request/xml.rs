//! XML as the root's text, joined, and each attribute's value. Declared entities are never expanded.

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Fields, Source};

pub(super) fn add(fields: &mut Fields<'_>, body: &[u8]) -> Option<()> {
    let mut text = String::new();
    read(fields, &String::from_utf8_lossy(body), &mut text);
    fields.add_unnamed(Source::XmlText, text.into_bytes())
}

/// Stops at the first fault.
fn read(fields: &mut Fields<'_>, document: &str, text: &mut String) -> Option<()> {
    let mut reader = Reader::from_str(document);
    let mut depth = 0_usize;
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) => {
                depth += 1;
                add_attributes(fields, &element)?;
            }
            Event::Empty(element) => add_attributes(fields, &element)?,
            Event::End(_) => depth = depth.checked_sub(1)?,
            Event::Text(piece) if depth > 0 => text.push_str(&piece.xml10_content()),
            Event::CData(piece) => text.push_str(&piece.xml10_content()),
            Event::GeneralRef(reference) => match reference.resolve_char_ref().ok()? {
                Some(character) => text.push(character),
                None => text.push_str(resolve_predefined_entity(&reference).unwrap_or_default()),
            },
            Event::Eof => return Some(()),
            _ => {}
        }
    }
}

fn add_attributes(fields: &mut Fields<'_>, element: &BytesStart<'_>) -> Option<()> {
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.ok()?;
        if attribute.key.as_namespace_binding().is_none() {
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
            fields.add_unnamed(Source::XmlAttribute, value.into_owned().into_bytes())?;
        }
    }
    Some(())
}
