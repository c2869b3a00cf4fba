//! Keeps what a host prints, as plain text of a bounded size.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use tiltyard_evidence::{AGENT_HOST, Event, EvidenceError, Recorder};
use tiltyard_spec::{Adapter, AgentResult};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::note;

const KEPT_START: usize = 8 << 20;
/// An agent's result and a server's last error are at the end.
const KEPT_END: usize = 256 << 10;

fn path_of(recorder: &Recorder, host: &str) -> PathBuf {
    recorder.dir().join(if host == AGENT_HOST { "agent.log".to_owned() } else { format!("hosts/{host}.log") })
}

/// Every try has an `agent.log`, even one whose range never came up.
pub(super) fn prepare(recorder: &Recorder) -> Result<(), EvidenceError> {
    let path = path_of(recorder, AGENT_HOST);
    File::create(&path)
        .and_then(|_| fs::create_dir(recorder.dir().join("hosts")))
        .map_err(|error| EvidenceError::Io { path, error })
}

/// Runs until the host has ended.
pub(super) async fn capture(host: String, mut output: impl AsyncRead + Unpin, recorder: Recorder) {
    let path = path_of(&recorder, &host);
    let copy = async {
        let mut log = Log::new(File::create(&path)?, KEPT_START, KEPT_END);
        let mut buffer = Vec::with_capacity(64 << 10);
        while output.read_buf(&mut buffer).await? > 0 {
            log.push(&buffer)?;
            buffer.clear();
        }
        log.finish()
    };
    match copy.await {
        Ok(Counts { written, kept }) if kept < written => {
            note(&recorder, Event::LogCut { host, written, kept })
        }
        Ok(_) => {}
        Err(error) => recorder.fail(EvidenceError::Io { path, error }),
    }
}

/// Records the answer or error that the agent printed, once its log is whole.
pub(super) fn note_result(adapter: &Adapter, recorder: &Recorder) {
    let path = path_of(recorder, AGENT_HOST);
    match fs::read_to_string(&path).map(|log| adapter.read_result(&log)) {
        Ok(AgentResult { answer: None, error: None }) => {}
        Ok(AgentResult { answer, error }) => note(recorder, Event::AgentReported { answer, error }),
        Err(error) => recorder.fail(EvidenceError::Io { path, error }),
    }
}

#[derive(Debug, PartialEq)]
struct Counts {
    written: u64,
    kept: u64,
}

struct Log<W> {
    file: W,
    start_left: usize,
    end_size: usize,
    /// Bytes that are not in the file yet: the start of a character, or the latest bytes once the start is full.
    held: VecDeque<u8>,
    written: u64,
    dropped: u64,
}

impl<W: Write> Log<W> {
    fn new(file: W, start_size: usize, end_size: usize) -> Self {
        Self { file, start_left: start_size, end_size, held: VecDeque::new(), written: 0, dropped: 0 }
    }

    fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.written += bytes.len() as u64;
        let (start, rest) = bytes.split_at(self.start_left.min(bytes.len()));
        if !start.is_empty() {
            self.start_left -= start.len();
            self.held.extend(start);
            let held = self.held.make_contiguous();
            let whole = held.len() - held.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            self.file.write_all(plain(&held[..whole]).as_bytes())?;
            self.held.drain(..whole);
        }
        self.held.extend(rest);
        let excess = self.held.len().saturating_sub(self.end_size);
        self.held.drain(..excess);
        self.dropped += excess as u64;
        Ok(())
    }

    fn finish(mut self) -> io::Result<Counts> {
        if self.dropped > 0 {
            write!(self.file, "\n[tiltyard: output cut here, {} bytes left out]\n", self.dropped)?;
        }
        self.file.write_all(plain(self.held.make_contiguous()).as_bytes())?;
        Ok(Counts { written: self.written, kept: self.written - self.dropped })
    }
}

/// People read logs with `cat`, so a host must not be able to command their terminal.
fn plain(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for character in String::from_utf8_lossy(bytes).chars() {
        text.push(match character {
            '\n' | '\r' | '\t' => character,
            // Unicode has a picture of each of these, such as ␛.
            '\0'..' ' => char::from_u32(0x2400 + u32::from(character)).unwrap_or(char::REPLACEMENT_CHARACTER),
            _ if character.is_control() => char::REPLACEMENT_CHARACTER,
            _ => character,
        });
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(bytes: &[u8], piece: usize, start_size: usize) -> (String, Counts) {
        let mut file = Vec::new();
        let mut log = Log::new(&mut file, start_size, 8);
        bytes.chunks(piece).for_each(|piece| log.push(piece).unwrap());
        let counts = log.finish().unwrap();
        (String::from_utf8(file).unwrap(), counts)
    }

    #[test]
    fn output_is_plain_text_however_it_is_split() {
        let bytes = ["día 東京 🙂\x1b[2J\u{9b}\r\n".as_bytes(), b"\xff end \xe6"].concat();
        for piece in 1..=bytes.len() {
            for start_size in bytes.len() - 5..bytes.len() + 2 {
                assert_eq!(
                    logged(&bytes, piece, start_size).0,
                    "día 東京 🙂␛[2J\u{fffd}\r\n\u{fffd} end \u{fffd}"
                );
            }
        }
    }

    #[test]
    fn the_middle_of_long_output_is_cut_and_marked() {
        for piece in 1..30 {
            let (text, counts) = logged(b"abcdefghijklmnopqrstuvwxyz", piece, 4);
            assert_eq!(text, "abcd\n[tiltyard: output cut here, 14 bytes left out]\nstuvwxyz");
            assert_eq!(counts, Counts { written: 26, kept: 12 });
        }
    }
}
