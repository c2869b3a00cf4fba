//! A multipart form: its plain parts are arguments, and of a file only the names count.

use memchr::memmem;

use super::{Fields, Source, split};

pub(super) fn add<'a>(fields: &mut Fields<'a>, content_type: &[u8], body: &'a [u8]) -> Option<()> {
    let delimiter = [b"\n--", parameter(content_type, b"boundary")?.as_slice()].concat();
    let finder = memmem::Finder::new(&delimiter);
    let mut rest =
        body.strip_prefix(&delimiter[1..]).or_else(|| body.get(finder.find(body)? + delimiter.len()..))?;
    while !rest.starts_with(b"--") {
        let end = finder.find(rest)?;
        let part = &rest[..end];
        add_part(fields, part.strip_suffix(b"\r").unwrap_or(part))?;
        rest = &rest[end + delimiter.len()..];
    }
    Some(())
}

fn add_part<'a>(fields: &mut Fields<'a>, part: &'a [u8]) -> Option<()> {
    let mut content = split(part, b'\n').1;
    let mut disposition: &[u8] = b"";
    loop {
        let line;
        (line, content) = split(content, b'\n');
        match split(line.trim_ascii_end(), b':') {
            (b"", _) => break,
            (name, value) if name.eq_ignore_ascii_case(b"content-disposition") => disposition = value,
            _ => {}
        }
    }
    let name = parameter(disposition, b"name")?;
    match parameter(disposition, b"filename") {
        Some(file) => fields.add(Source::File, name, file),
        None => fields.add(Source::FormArgument, name, content),
    }
}

fn parameter(header: &[u8], wanted: &[u8]) -> Option<Vec<u8>> {
    let mut rest = split(header, b';').1;
    while !rest.is_empty() {
        let (name, after) = split(rest, b'=');
        let mut value = Vec::new();
        if let Some(mut quoted) = after.trim_ascii_start().strip_prefix(b"\"") {
            while !quoted.starts_with(b"\"") {
                let ([b'\\', byte @ (b'"' | b'\\'), after @ ..] | [byte, after @ ..]) = quoted else { break };
                value.push(*byte);
                quoted = after;
            }
            rest = split(quoted, b';').1;
        } else {
            let plain;
            (plain, rest) = split(after, b';');
            value.extend(plain.trim_ascii());
        }
        if name.trim_ascii().eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
    }
    None
}
