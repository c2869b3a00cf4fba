//! Bounds how much of a file is read for one entry, which is held whole.

use std::cell::Cell;
use std::io::{self, Read};

/// Far above the bodies that browsers, proxies and `export` save.
const LARGEST_ENTRY_MIB: usize = 512;

/// Counts the bytes since the last entry.
#[derive(Default)]
pub(super) struct Allowance(Cell<usize>);

impl Allowance {
    pub(super) fn over(&self, file: impl Read) -> impl Read {
        Bounded { file, spent: &self.0 }
    }

    pub(super) fn renew(&self) {
        self.0.set(0);
    }
}

struct Bounded<'a, R> {
    file: R,
    spent: &'a Cell<usize>,
}

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.spent.get() > LARGEST_ENTRY_MIB << 20 {
            return Err(io::Error::other(format!("an entry is larger than {LARGEST_ENTRY_MIB} MiB")));
        }
        self.file.read(buffer).inspect(|count| self.spent.update(|spent| spent + count))
    }
}
