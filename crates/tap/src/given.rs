//! Records a connection whose bytes are given, with no socket. The fuzzer comes in here.

use tiltyard_evidence::{Closed, Recorder};

use crate::Caps;
use crate::log::{Log, Origin};
use crate::pairing::{Pairing, Speaker};

/// Turn `n` is at microsecond `n`.
pub fn record_connection<'a>(
    recorder: Recorder,
    caps: Caps,
    entry: &str,
    turns: impl IntoIterator<Item = (Speaker, &'a [u8])>,
) -> Result<(), Closed> {
    let log = Log::new(recorder, caps);
    let mut pairing = Pairing::new(&log, Origin { connection: 0, entry });
    for (now_us, (speaker, bytes)) in (0..).zip(turns) {
        pairing.heard(speaker, bytes, now_us)?;
    }
    pairing.finish()
}
