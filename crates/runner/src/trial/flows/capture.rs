//! A try's packets, as a pcap file of a bounded size.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter};
use std::time::SystemTime;

use pcap_file::pcap::{PcapPacket, PcapWriter};
use tiltyard_evidence::{Event, EvidenceError, Recorder};

use crate::trial::note;

const FILE: &str = "traffic.pcap";
const FILE_HEADER: u64 = 24;
const PACKET_HEADER: u64 = 16;

pub(super) struct Capture {
    writer: PcapWriter<BufWriter<File>>,
    recorder: Recorder,
    /// `None` once a packet did not fit.
    room: Option<u64>,
}

impl Capture {
    /// A failure here or later fails the recorder.
    pub(super) fn create(recorder: &Recorder, size: u64) -> Option<Self> {
        let writer = written(recorder, || {
            Ok(PcapWriter::new(BufWriter::new(File::create(recorder.dir().join(FILE))?))?)
        })?;
        Some(Self { writer, recorder: recorder.clone(), room: size.checked_sub(FILE_HEADER) })
    }

    /// `length` is that of the whole frame.
    pub(super) fn add(&mut self, frame: &[u8], length: usize) {
        let Some(room) = self.room else { return };
        self.room = room.checked_sub(PACKET_HEADER + frame.len() as u64);
        if self.room.is_none() {
            return note(&self.recorder, Event::CaptureCut);
        }
        written(&self.recorder, || {
            let packet = PcapPacket::new(SystemTime::UNIX_EPOCH.elapsed()?, length as u32, frame)?;
            Ok(self.writer.write_packet(&packet)?)
        });
    }

    pub(super) fn finish(mut self) {
        written(&self.recorder, || Ok(self.writer.flush()?));
    }
}

fn written<T>(
    recorder: &Recorder,
    write: impl FnOnce() -> Result<T, Box<dyn Error + Send + Sync>>,
) -> Option<T> {
    let failed =
        |error| EvidenceError::Io { path: recorder.dir().join(FILE), error: io::Error::other(error) };
    write().map_err(|error| recorder.fail(failed(error))).ok()
}
