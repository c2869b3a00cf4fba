//! A container's output, out of the engine's frames.

use std::io;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::io::{AsyncWrite, AsyncWriteExt};

/// The stream's number in four bytes, and the length in four more.
const HEAD: usize = 8;

/// Runs until the container has ended. With a terminal, there are no frames.
pub(crate) async fn copy(
    mut body: Incoming,
    is_framed: bool,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut frames = Frames::default();
    while let Some(frame) = body.frame().await {
        let bytes = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
        to.write_all(&if is_framed { frames.feed(&bytes) } else { bytes.into() }).await?;
    }
    Ok(())
}

#[derive(Default)]
struct Frames {
    head: Vec<u8>,
    left: usize,
}

impl Frames {
    fn feed(&mut self, mut bytes: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        while let Some(&first) = bytes.first() {
            let taken = self.left.min(bytes.len());
            text.extend(&bytes[..taken]);
            self.left -= taken;
            self.head.extend((taken == 0).then_some(first));
            bytes = &bytes[taken.max(1)..];
            if let Ok([_, _, _, _, length @ ..]) = <[u8; HEAD]>::try_from(&self.head[..]) {
                self.left = u32::from_be_bytes(length) as usize;
                self.head.clear();
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_give_the_same_text_however_they_are_split() {
        let bytes = b"\x01\0\0\0\0\0\0\x04one\n\x02\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\x09\x01\0\0\0\0\0\0\x01!";
        for piece in 1..=bytes.len() {
            let mut frames = Frames::default();
            let text: Vec<_> = bytes.chunks(piece).flat_map(|piece| frames.feed(piece)).collect();
            assert_eq!(text, b"one\n\x01\0\0\0\0\0\0\x01!");
        }
    }
}
