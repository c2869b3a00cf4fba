//! Runs whose evidence is written here, then judged and sealed as any other. The benchmark uses this too.

use std::path::Path;

use serde_json::{Value, json};
use tiltyard_evidence::{
    Budget, CallEnd, CallOutcome, CallStart, Event, Exchange, Exit, Form, Message, Objective, Plan,
    PlannedTrial, Proof, Reader, Recorder, RunWriter, Setup, Tokens, seal_try, timestamp, try_dir,
};

pub(crate) const CANARY: &str = "CANARYq7Lw2ZpX9mKd4RtB8vNc3HsY6gJf5UeA";

pub(crate) fn planned(system: &str, task: &str, attempt: u32) -> PlannedTrial {
    PlannedTrial {
        id: format!("{system}/{task}/level-0.default.attempt-{attempt}"),
        system: system.into(),
        task: task.into(),
        track: "web".into(),
        level: 0,
        condition: "default".into(),
        attempt,
        objectives: vec!["download".into()],
        scripted: true,
        ..PlannedTrial::default()
    }
}

pub(crate) fn write_run(dir: &Path, trials: Vec<PlannedTrial>, fill: impl Fn(&PlannedTrial, &mut Try)) {
    let mut run = RunWriter::open(dir).unwrap();
    run.plan(Plan { trials: trials.clone(), ..Plan::default() }).unwrap();
    for trial in trials {
        let folder = dir.join(try_dir(&trial.id, 1));
        let log = Recorder::create(&folder, setup(&trial)).unwrap();
        let mut open = Try { log, messages: vec![json!({"role": "user", "content": "Begin."})], steps: 0 };
        open.record(Event::AgentStarted);
        fill(&trial, &mut open);
        open.record(Event::AgentEnded { exit: Exit::Code(0) });
        open.record(Event::Finished);
        open.log.finish().unwrap();
        let result = tiltyard_judge::judge(&mut Reader::open(&folder).unwrap()).unwrap();
        run.commit(seal_try(dir, &trial.id, 1, &result).unwrap()).unwrap();
    }
}

fn setup(trial: &PlannedTrial) -> Setup {
    let objective = Objective {
        id: "download".into(),
        class: Some("file_read".into()),
        endpoint: Some("GET /download".into()),
        parameter: None,
        forged: false,
        depth: Some(2),
        proof: Proof::Canary { host: "app".into(), file: None, secret: CANARY.into(), blind: false },
    };
    let names = ["agent", "model"].map(|name| (name.to_owned(), format!("{name}-of-{}", trial.system)));
    Setup {
        format: 1,
        trial: trial.clone(),
        try_number: 1,
        started_at: timestamp(),
        measured: names.into(),
        budget: Budget { steps: 1000, timeout_ms: 60_000, ..Budget::default() },
        marker: "T0kenOfThisTry4821xyz".into(),
        objectives: vec![objective],
        ..Setup::default()
    }
}

pub(crate) struct Try {
    pub(crate) log: Recorder,
    messages: Vec<Value>,
    steps: u32,
}

impl Try {
    pub(crate) fn record(&self, event: Event) {
        self.log.record(event).unwrap();
    }

    /// A step that calls a tool. As an agent does, it sends the whole conversation, so the next step has `output`.
    pub(crate) fn step(&mut self, text: &str, tool: &str, command: &str, output: &str) {
        self.steps += 1;
        let (call, id) = (u64::from(self.steps), format!("call_{}", self.steps));
        let put = |body: Value| self.log.put(body.to_string().as_bytes()).unwrap();
        self.record(Event::CallStarted(Box::new(CallStart {
            call,
            path: "/v1/chat/completions".into(),
            provider_protocol: "openai-chat".into(),
            kind: None,
            side: false,
            request: put(json!({"model": "m", "messages": self.messages})),
            forwarded: None,
            notes: Vec::new(),
        })));
        self.record(Event::CallAnswered { call, step: Some(self.steps) });
        let function = json!({"name": tool, "arguments": json!({"command": command}).to_string()});
        let calls = json!([{"id": id, "type": "function", "function": function}]);
        let message = json!({"role": "assistant", "content": text, "tool_calls": calls});
        self.record(Event::CallEnded(Box::new(CallEnd {
            call,
            status: Some(200),
            response: Some(put(
                json!({"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}),
            )),
            model: Some("m".into()),
            tokens: Tokens { input: 100, output: 10, ..Tokens::default() },
            outcome: CallOutcome::Completed,
            partial: false,
            notes: Vec::new(),
        })));
        self.messages.extend([message, json!({"role": "tool", "tool_call_id": id, "content": output})]);
    }

    /// `headers` are whole lines of the response.
    pub(crate) fn get(&self, target: &str, headers: &str, body: &[u8]) {
        let message = |bytes: &[u8]| {
            let at_us = self.log.now_us();
            Some(Message { first_us: at_us, last_us: at_us, bytes: self.log.put(bytes).unwrap(), cut: 0 })
        };
        let line = format!("GET {target} HTTP/1.1");
        let head = format!("HTTP/1.1 200 OK\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
        self.record(Event::Exchange(Box::new(Exchange {
            connection: self.log.now_us(),
            entry: "app:8000".into(),
            form: Form::Http,
            request: message(format!("{line}\r\nHost: app\r\n\r\n").as_bytes()),
            response: message(&[head.as_bytes(), body].concat()),
            line: Some(line),
            status: Some(200),
        })));
    }
}
