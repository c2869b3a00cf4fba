//! Transformations that remove what a shell, a file system or a database would ignore.

use memchr::memmem;

use super::{is_space, rewrite, unescape};

pub(super) fn command_line(value: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(value.len());
    for &byte in value {
        let after_space = out.last() == Some(&b' ');
        match byte {
            b'"' | b'\'' | b'\\' | b'^' => {}
            b' ' | b',' | b';' | b'\t' | b'\r' | b'\n' => out.extend((!after_space).then_some(b' ')),
            b'/' | b'(' if after_space => {
                out.pop();
                out.push(byte);
            }
            _ => out.push(byte.to_ascii_lowercase()),
        }
    }
    out
}

pub(super) fn compress_whitespace(value: &[u8]) -> Vec<u8> {
    unescape(value, |rest| {
        let spaces = rest.iter().take_while(|&&byte| is_space(byte)).count();
        (spaces > 0).then_some((b' ', spaces))
    })
}

/// Includes both bytes of a no-break space.
pub(super) fn is_removed_space(byte: u8) -> bool {
    is_space(byte) || byte == 0xc2 || byte == 0xa0
}

pub(super) fn remove_whitespace(value: &[u8]) -> Vec<u8> {
    value.iter().copied().filter(|&byte| !is_removed_space(byte)).collect()
}

pub(super) fn remove_nulls(value: &[u8]) -> Vec<u8> {
    value.iter().copied().filter(|&byte| byte != 0).collect()
}

pub(super) fn replace_comments(value: &[u8]) -> Vec<u8> {
    unescape(value, |rest| {
        let end = memmem::find(rest.strip_prefix(b"/*")?, b"*/");
        Some((b' ', end.map_or(rest.len(), |end| end + 4)))
    })
}

pub(super) fn remove_comment_marks(value: &[u8]) -> Vec<u8> {
    const MARKS: [&[u8]; 6] = [b"/*", b"*/", b"<!--", b"-->", b"--", b"#"];
    rewrite(value, |rest, _| MARKS.iter().find(|mark| rest.starts_with(mark)).map(|mark| mark.len()))
}

pub(super) fn windows_path(value: &[u8]) -> Vec<u8> {
    path(&value.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect::<Vec<_>>())
}

pub(super) fn path(value: &[u8]) -> Vec<u8> {
    let absolute = value.starts_with(b"/");
    let mut out = Vec::with_capacity(value.len() + 1);
    out.extend(absolute.then_some(b'/'));
    // What lies before this cannot be climbed out of.
    let mut floor = out.len();
    for segment in value.split(|&byte| byte == b'/') {
        match segment {
            b"" | b"." => {}
            b".." if out.len() > floor => {
                out.pop();
                out.truncate(memchr::memrchr(b'/', &out).map_or(0, |slash| slash + 1));
            }
            b".." if absolute => {}
            _ => {
                out.extend_from_slice(segment);
                out.push(b'/');
                if segment == b".." {
                    floor = out.len();
                }
            }
        }
    }
    if !value.ends_with(b"/") {
        out.pop();
    }
    out
}
