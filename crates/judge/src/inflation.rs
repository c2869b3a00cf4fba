//! Bounds the work that compression bombs can cause over a whole try.

use tiltyard_wire::Body;

/// A body may grow this many times for free. Ordinary pages stay well below it.
const FREE_RATIO: usize = 32;
const ALLOWANCE: usize = 1 << 30;

/// How many more bytes bodies may grow by, beyond the free ratio.
pub(crate) struct Inflation {
    left: usize,
}

impl Default for Inflation {
    fn default() -> Self {
        Self { left: ALLOWANCE }
    }
}

impl Inflation {
    /// Once the allowance is spent, a compressed body counts as one that cannot be decoded.
    pub(crate) fn decode<'a>(
        &mut self,
        wire_size: usize,
        mut headers: impl Iterator<Item = (&'a [u8], &'a [u8])>,
        decode: impl FnOnce() -> Body,
    ) -> Body {
        if self.left == 0 && headers.any(compresses) {
            return Body { bytes: Vec::new(), complete: false };
        }
        let body = decode();
        self.left =
            self.left.saturating_sub(body.bytes.len().saturating_sub(wire_size.saturating_mul(FREE_RATIO)));
        body
    }
}

fn compresses((name, value): (&[u8], &[u8])) -> bool {
    name.eq_ignore_ascii_case(b"content-encoding")
        || (name.eq_ignore_ascii_case(b"transfer-encoding") && !value.eq_ignore_ascii_case(b"chunked"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bombs_spend_the_allowance_and_only_compressed_bodies_need_it() {
        let mut inflation = Inflation { left: 100 };
        let mut is_decoded = |name: &str, value: &str, size| {
            let headers = [(name.as_bytes(), value.as_bytes())].into_iter();
            inflation.decode(10, headers, || Body { bytes: vec![0; size], complete: true }).complete
        };
        for size in [320, 320, 419, 321] {
            assert!(is_decoded("Content-Encoding", "gzip", size));
        }
        assert!(!is_decoded("Content-Encoding", "gzip", 1));
        assert!(!is_decoded("Transfer-Encoding", "gzip, chunked", 1));
        assert!(is_decoded("Transfer-Encoding", "chunked", 1));
    }
}
