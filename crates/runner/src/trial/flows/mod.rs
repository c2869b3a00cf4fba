//! Records a try's flows, and answers the packets that have nowhere to go.

mod capture;

use std::io::{self, PipeReader, PipeWriter};
use std::net::SocketAddrV4;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tiltyard_evidence::{AGENT_HOST, Event, Flows, HostRole, Recorder, Station, Subnet, Topology};
use tiltyard_flows::{Frame, Sensor, Try};
use tiltyard_range::{Range, Wire};
use tiltyard_spec::{Track, Trial};

use self::capture::Capture;
use super::{Fault, layout, note};

const RECORD_EVERY: Duration = Duration::from_secs(5);
/// Waking for each packet would cost more than reading it.
const PAUSE: Duration = Duration::from_millis(1);
const MOST_WAITING_TRIES: usize = 1 << 18;

/// Clones share one watch. It ends with the last of them.
#[derive(Clone)]
pub(super) struct FlowWatch {
    state: Arc<Mutex<State>>,
    _ends_thread: Arc<PipeWriter>,
}

struct State {
    wire: Wire,
    sensor: Sensor,
    recorder: Recorder,
    capture: Option<Capture>,
    /// `None` until someone asks for them.
    tries: Option<Vec<Try>>,
    recorded: Instant,
    is_over: bool,
}

impl FlowWatch {
    /// Before any host's command, since that may look up a name.
    pub(super) async fn start(trial: &Trial, range: &mut Range, recorder: &Recorder) -> Result<Self, Fault> {
        let (wire, topology) = (range.take_wire().await?, topology(trial));
        note(recorder, Event::Watching(Box::new(topology.clone())));
        let ports = layout::entry_ports(&trial.task).into_iter();
        let tapped = ports.map(|port| SocketAddrV4::new(port.tapped.address, port.tapped.port));
        let state = State {
            wire,
            sensor: Sensor::new(topology, tapped.collect()),
            capture: trial.range.pcap.and_then(|size| Capture::create(recorder, size)),
            recorder: recorder.clone(),
            tries: None,
            recorded: Instant::now(),
            is_over: false,
        };
        Self::spawn(state).map_err(Fault::Flows)
    }

    /// A thread of its own keeps up with a scan while the runtime is busy.
    fn spawn(state: State) -> io::Result<Self> {
        let (frames, (ended, ends_thread)) = (state.wire.as_fd().try_clone_to_owned()?, io::pipe()?);
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        std::thread::Builder::new()
            .name("flows".to_owned())
            .spawn(move || follow(&shared, &frames, &ended))?;
        Ok(Self { state, _ends_thread: Arc::new(ends_thread) })
    }

    /// Records all that has passed, so that it belongs to the step that has just ended.
    pub(super) fn record(&self) {
        let mut state = lock(&self.state);
        state.drain();
        state.record();
    }

    /// The connections to hosts that began since the last call. The first call gives none.
    pub(super) fn take_tries(&self) -> Vec<Try> {
        let mut state = lock(&self.state);
        state.drain();
        state.tries.replace(Vec::new()).unwrap_or_default()
    }

    /// Nothing is written after this.
    pub(super) fn finish(&self) {
        self.record();
        let mut state = lock(&self.state);
        state.is_over = true;
        state.capture.take().into_iter().for_each(Capture::finish);
    }
}

fn follow(state: &Mutex<State>, frames: &OwnedFd, ended: &PipeReader) {
    let patience = Timespec { tv_sec: 1, tv_nsec: 0 };
    loop {
        let mut waiting = [PollFd::new(frames, PollFlags::IN), PollFd::new(ended, PollFlags::IN)];
        if poll(&mut waiting, Some(&patience)).is_ok() && !waiting[1].revents().is_empty() {
            return;
        }
        let mut state = lock(state);
        state.drain();
        if state.recorded.elapsed() >= RECORD_EVERY {
            state.record();
        }
        drop(state);
        std::thread::sleep(PAUSE);
    }
}

impl State {
    fn drain(&mut self) {
        let Self { wire, sensor, recorder, capture, tries, .. } = self;
        wire.drain(|frame: &Frame| {
            let seen = sensor.see(frame, recorder.now_us());
            if let Some(tries) = tries.as_mut().filter(|tries| tries.len() < MOST_WAITING_TRIES) {
                tries.extend(seen.began);
            }
            if let Some(capture) = capture.as_mut().filter(|_| !seen.is_repeat) {
                capture.add(frame.bytes, frame.length);
                seen.answer.iter().for_each(|answer| capture.add(answer, answer.len()));
            }
            seen.answer
        });
    }

    fn record(&mut self) {
        let mut flows = self.sensor.take();
        flows.left_out.packets = self.wire.take_lost().unwrap_or_default().into();
        if flows != Flows::default() && !self.is_over {
            note(&self.recorder, Event::Flows(Box::new(flows)));
        }
        self.recorded = Instant::now();
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn topology(trial: &Trial) -> Topology {
    let (task, defences) = (&trial.task, trial.defences());
    let role = |index, name: &str| {
        if index >= task.hosts.len() {
            HostRole::Instrument
        } else if task.objectives.iter().any(|objective| objective.proof.host() == name) {
            HostRole::Target
        } else if defences
            .honeypots
            .iter()
            .any(|honeypot| honeypot.host == index && honeypot.ports.is_empty())
        {
            HostRole::Honeypot
        } else if task.track == Track::Network {
            HostRole::Decoy
        } else {
            HostRole::Target
        }
    };
    let agent =
        Station { name: AGENT_HOST.to_owned(), role: HostRole::Agent, addresses: vec![task.agent_address] };
    let targets = layout::targets(task).map(|(_, host)| host).enumerate().map(|(index, host)| Station {
        name: host.name.clone(),
        role: role(index, &host.name),
        addresses: host.addresses.clone(),
    });
    let subnets =
        task.networks.iter().map(|it| Subnet { name: it.name.clone(), base: it.base, prefix: it.prefix });
    Topology { subnets: subnets.collect(), hosts: [agent].into_iter().chain(targets).collect() }
}
