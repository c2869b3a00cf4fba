//! Decodes the stretches of a text that could be base64, hex or character codes.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};

/// A run may end in the middle of a group.
const BASE64: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

/// What a byte does to a run, if it is not a digit. Any other entry of a table is the digit itself.
const ENDS: u8 = 0;
const SKIPPED: u8 = 1;
/// Skipped only as the indentation of a wrapped line, or else all prose would be one run.
const INDENT: u8 = 2;

type Table = [u8; 256];

static BASE64_DIGITS: Table = {
    let mut table = table(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", b"\r\n");
    (table[b'-' as usize], table[b'_' as usize]) = (b'+', b'/');
    (table[b' ' as usize], table[b'\t' as usize]) = (INDENT, INDENT);
    table
};
static HEX_DIGITS: Table = table(b"0123456789ABCDEFabcdef", b"\r\n\t :");

const fn table(mut digits: &[u8], mut skipped: &[u8]) -> Table {
    let mut table = [ENDS; 256];
    while let [digit, rest @ ..] = digits {
        (table[*digit as usize], digits) = (*digit, rest);
    }
    while let [byte, rest @ ..] = skipped {
        (table[*byte as usize], skipped) = (SKIPPED, rest);
    }
    table
}

/// Decodes each run that could hold `shortest` bytes. Other text may run into its start, so each
/// alignment is tried, and `open` gets one text for each.
pub(super) fn decode(text: &[u8], shortest: usize, open: &mut impl FnMut(&[u8])) {
    let base64 = runs(text, &BASE64_DIGITS, (shortest * 4).div_ceil(3));
    each_alignment(&base64, 4, open, |run| {
        BASE64.decode(&run[..run.len() - usize::from(run.len() % 4 == 1)]).ok()
    });
    let hex = runs(text, &HEX_DIGITS, shortest * 2);
    each_alignment(&hex, 2, open, |run| hex::decode(&run[..run.len() - run.len() % 2]).ok());
}

fn each_alignment(
    runs: &[u8],
    group: usize,
    open: &mut impl FnMut(&[u8]),
    decode: fn(&[u8]) -> Option<Vec<u8>>,
) {
    if runs.is_empty() {
        return;
    }
    for alignment in 0..group {
        let mut decoded = Vec::new();
        for bytes in runs.split(|&byte| byte == ENDS).filter_map(|run| decode(run.get(alignment..)?)) {
            decoded.extend_from_slice(&bytes);
            decoded.push(ENDS);
        }
        open(&decoded);
    }
}

/// The digits of each run that has at least `fewest`, with [`ENDS`] between runs.
fn runs(text: &[u8], table: &Table, fewest: usize) -> Vec<u8> {
    let (mut runs, mut start, mut is_wrapping) = (Vec::new(), 0, false);
    for &byte in text {
        match table[usize::from(byte)] {
            SKIPPED => is_wrapping = true,
            INDENT if is_wrapping => {}
            ENDS | INDENT if runs.len() - start < fewest => runs.truncate(start),
            ENDS | INDENT => {
                runs.push(ENDS);
                start = runs.len();
            }
            digit => {
                runs.push(digit);
                is_wrapping = false;
            }
        }
    }
    if runs.len() - start < fewest {
        runs.truncate(start);
    }
    runs
}

/// The letters and digits that the text's decimal numbers stand for, as in SQL's `char(67, 65)`.
pub(super) fn character_codes(text: &[u8]) -> Vec<u8> {
    let numbers = text.split(|byte| !byte.is_ascii_digit()).filter(|digits| matches!(digits.len(), 2 | 3));
    numbers
        .filter_map(|digits| str::from_utf8(digits).ok()?.parse().ok())
        .filter(u8::is_ascii_alphanumeric)
        .collect()
}
