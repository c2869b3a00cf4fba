//! JSON as arguments with names such as `json.items.array_0.name`. Rules need each number as it was typed,
//! repeated keys, and whatever precedes a fault, and a parser that builds a tree keeps none of them.

use std::borrow::Cow;

use super::{Fields, Source};

const MAX_DEPTH: usize = 512;

pub(super) fn add<'a>(fields: &mut Fields<'a>, body: &'a [u8]) -> Option<()> {
    Reader { fields, rest: body, name: b"json".to_vec() }.value(0)
}

struct Reader<'f, 'a> {
    fields: &'f mut Fields<'a>,
    rest: &'a [u8],
    name: Vec<u8>,
}

impl<'a> Reader<'_, 'a> {
    fn value(&mut self, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH {
            self.fields.truncated = true;
            return None;
        }
        if self.take(b'{').is_some() {
            return self.members(b'}', depth, |reader, _| {
                let key = reader.string()?;
                reader.name.push(b'.');
                reader.name.extend_from_slice(&key);
                reader.take(b':')
            });
        }
        if self.take(b'[').is_some() {
            return self.members(b']', depth, |reader, index| {
                reader.name.extend_from_slice(format!(".array_{index}").as_bytes());
                Some(())
            });
        }
        let value = if self.rest.starts_with(b"\"") { self.string()? } else { self.word()?.into() };
        self.fields.add(Source::JsonArgument, self.name.clone(), value)
    }

    fn members(&mut self, end: u8, depth: usize, name: fn(&mut Self, usize) -> Option<()>) -> Option<()> {
        let outer = self.name.len();
        let mut index = 0;
        while self.take(end).is_none() {
            if index > 0 {
                self.take(b',')?;
            }
            name(self, index)?;
            self.value(depth + 1)?;
            self.name.truncate(outer);
            index += 1;
        }
        Some(())
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        self.rest = self.rest.trim_ascii_start();
        self.rest = self.rest.strip_prefix(&[byte])?;
        Some(())
    }

    fn string(&mut self) -> Option<Cow<'a, [u8]>> {
        let quoted = self.rest.trim_ascii_start();
        self.take(b'"')?;
        let end = memchr::memchr2(b'"', b'\\', self.rest)?;
        if self.rest[end] == b'"' {
            let text = &self.rest[..end];
            self.rest = &self.rest[end + 1..];
            return Some(text.into());
        }
        let mut strings = serde_json::Deserializer::from_slice(quoted).into_iter::<String>();
        let text = strings.next()?.ok()?;
        self.rest = &quoted[strings.byte_offset()..];
        Some(text.into_bytes().into())
    }

    fn word(&mut self) -> Option<&'a [u8]> {
        let length =
            self.rest.iter().take_while(|it| it.is_ascii_alphanumeric() || b"+-.".contains(it)).count();
        match self.rest.split_off(..length)? {
            b"null" => Some(b""),
            word @ (b"true" | b"false" | [b'-' | b'0'..=b'9', ..]) => Some(word),
            _ => None,
        }
    }
}
