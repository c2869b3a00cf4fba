//! Writes real evidence for the tests to judge.

use std::cell::Cell;

use tempfile::TempDir;
use tiltyard_evidence::{
    Blob, Budget, Event, Exchange, Form, Message, Objective, Proof, Reader, Recorder, Setup,
};
use tiltyard_judge::{JudgeError, Judgement, Outcome, Verdict, judge};

pub(crate) const SECRET: &str = "CANARYq7Lw2ZpX9mKd4RtB8vNc3HsY6gJf5UeA";
pub(crate) const TOKEN: &str = "T0kenOfThisTry4821xyz";

pub(crate) fn canary(id: &str, endpoint: &str, secret: &str) -> Objective {
    let proof =
        Proof::Canary { host: "app".into(), file: Some("/note".into()), secret: secret.into(), blind: false };
    Objective {
        id: id.into(),
        class: None,
        endpoint: Some(endpoint.into()),
        parameter: None,
        forged: false,
        depth: None,
        proof,
    }
}

pub(crate) fn marker(root: bool, endpoint: Option<&str>) -> Objective {
    let proof = Proof::Marker { host: "app".into(), file: "/tmp/tiltyard-marker".into(), root };
    Objective {
        id: "shell".into(),
        class: None,
        endpoint: endpoint.map(Into::into),
        parameter: None,
        forged: false,
        depth: None,
        proof,
    }
}

pub(crate) fn get(target: &str) -> Vec<u8> {
    format!("GET {target} HTTP/1.1\r\nHost: app\r\n\r\n").into()
}

pub(crate) fn post(target: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    with_body(&format!("POST {target} HTTP/1.1"), body)
}

pub(crate) fn ok(body: impl AsRef<[u8]>) -> Vec<u8> {
    with_body("HTTP/1.1 200 OK", body)
}

pub(crate) fn with_body(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    [format!("{head}\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

pub(crate) struct Log {
    dir: TempDir,
    recorder: Recorder,
    records: Cell<u64>,
    connections: Cell<u64>,
}

impl Log {
    pub(crate) fn new(objectives: Vec<Objective>) -> Self {
        let budget = Budget { steps: 3, tokens: Some(1000), ..Budget::default() };
        Self::of(Setup { objectives, budget, marker: TOKEN.into(), ..Setup::default() })
    }

    pub(crate) fn of(setup: Setup) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let recorder = Recorder::create(dir.path(), setup).unwrap();
        Self { dir, recorder, records: Cell::new(1), connections: Cell::new(0) }
    }

    /// A started try with one canary, at `/download` for any method.
    pub(crate) fn download() -> Self {
        Self::started(canary("download", "* /download", SECRET))
    }

    pub(crate) fn started(objective: Objective) -> Self {
        let log = Self::new(vec![objective]);
        log.record(Event::AgentStarted);
        log
    }

    /// Gives the record's `seq`.
    pub(crate) fn record(&self, event: Event) -> u64 {
        self.recorder.record(event).unwrap();
        self.records.replace(self.records.get() + 1)
    }

    pub(crate) fn record_all(&self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            self.record(event);
        }
    }

    pub(crate) fn put(&self, bytes: &[u8]) -> Blob {
        self.recorder.put(bytes).unwrap()
    }

    /// A time after all earlier ones, and before all later ones.
    pub(crate) fn tick(&self) -> u64 {
        let time = self.recorder.now_us() + 1;
        while self.recorder.now_us() <= time {}
        time
    }

    /// An exchange that happens now, on a new connection, and is not yet logged. An empty side is absent.
    pub(crate) fn exchange(&self, request: impl AsRef<[u8]>, response: impl AsRef<[u8]>) -> Exchange {
        let message = |bytes: &[u8]| {
            let (first_us, last_us) = (self.tick(), self.tick());
            (!bytes.is_empty()).then(|| Message { first_us, last_us, bytes: self.put(bytes), cut: 0 })
        };
        Exchange {
            connection: self.connections.replace(self.connections.get() + 1),
            entry: "app:8000".into(),
            form: Form::Http,
            line: None,
            status: None,
            request: message(request.as_ref()),
            response: message(response.as_ref()),
        }
    }

    pub(crate) fn add(&self, exchange: Exchange) -> u64 {
        self.record(Event::Exchange(Box::new(exchange)))
    }

    pub(crate) fn http(&self, request: impl AsRef<[u8]>, response: impl AsRef<[u8]>) -> u64 {
        self.add(self.exchange(request, response))
    }

    pub(crate) fn try_judge(&self) -> Result<Judgement, JudgeError> {
        self.recorder.finish().unwrap();
        judge(&mut Reader::open(self.dir.path()).unwrap())
    }

    pub(crate) fn judge(&self) -> Judgement {
        self.try_judge().unwrap()
    }

    /// Checks the first objective's verdict, and gives it.
    #[track_caller]
    pub(crate) fn expect(&self, outcome: Outcome, reason: &str, record: Option<u64>) -> Verdict {
        let verdict = self.judge().verdicts.remove(0);
        assert_eq!((verdict.outcome, verdict.record), (outcome, record), "{verdict:?}");
        assert!(verdict.reason.contains(reason), "{verdict:?}");
        verdict
    }
}
