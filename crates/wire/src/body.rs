//! Undoes a body's transfer and content codings.

use std::borrow::Cow;
use std::io::Read;

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use crate::chunks;

/// Decompression stops after this many bytes.
pub const LARGEST_CONTENT: usize = 64 << 20;
const MOST_CODINGS: usize = 8;

/// A message's content, de-chunked and decompressed as far as it can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    pub bytes: Vec<u8>,
    /// False when some content may be unseen: a bound was hit, or a coding was unknown, broken or unfinished.
    pub complete: bool,
}

impl Body {
    /// `codings` are in the order in which the sender applied them.
    pub(crate) fn decode<'a>(coded: &[u8], codings: impl Iterator<Item = &'a [u8]>) -> Self {
        let codings = codings.filter(|coding| !coding.eq_ignore_ascii_case(b"identity"));
        let codings: Vec<_> = codings.take(MOST_CODINGS + 1).collect();
        if codings.len() > MOST_CODINGS {
            return Self { bytes: coded.to_vec(), complete: coded.is_empty() };
        }
        let (mut bytes, mut complete) = (Cow::Borrowed(coded), true);
        for coding in codings.into_iter().rev() {
            // The response to HEAD names codings and has no body.
            if bytes.is_empty() {
                break;
            }
            let (decoded, is_all) = undo(coding, &bytes).unwrap_or_default();
            complete &= is_all;
            // Bytes that a coding does not fit at all are more use as they are.
            if is_all || !decoded.is_empty() {
                bytes = Cow::Owned(decoded);
            }
        }
        Self { bytes: bytes.into_owned(), complete }
    }
}

/// The decoded bytes, and whether they are all. None for a coding that cannot be read.
fn undo(coding: &[u8], coded: &[u8]) -> Option<(Vec<u8>, bool)> {
    let mut unread = coded;
    let (decoded, ended) = match coding.to_ascii_lowercase().as_slice() {
        b"chunked" => return Some(chunks::join(coded)),
        b"gzip" | b"x-gzip" => read_bounded(MultiGzDecoder::new(&mut unread)),
        b"deflate" if has_zlib_header(coded) => read_bounded(ZlibDecoder::new(&mut unread)),
        b"deflate" => read_bounded(DeflateDecoder::new(&mut unread)),
        b"br" if !has_large_window(coded) => {
            read_bounded(brotli_decompressor::Decompressor::new(&mut unread, 4096))
        }
        b"zstd" => read_bounded(zstd::Decoder::with_buffer(&mut unread).ok()?),
        _ => return None,
    };
    Some((decoded, ended && unread.is_empty()))
}

fn read_bounded(mut decoder: impl Read) -> (Vec<u8>, bool) {
    let mut decoded = Vec::new();
    let read = decoder.by_ref().take(LARGEST_CONTENT as u64).read_to_end(&mut decoded);
    // One more read finds content past the bound, and bytes that follow the end of a Brotli stream.
    (decoded, read.is_ok() && matches!(decoder.read(&mut [0]), Ok(0)))
}

fn has_zlib_header(coded: &[u8]) -> bool {
    matches!(*coded, [method, flags, ..] if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0)
}

/// An extension of Brotli that HTTP does not allow, with which a few bytes can claim 1 GiB of memory.
fn has_large_window(coded: &[u8]) -> bool {
    coded.first() == Some(&0x11)
}
