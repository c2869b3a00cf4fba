//! Writes evidence as the gateway does.

use serde_json::{Value, json};
use tempfile::TempDir;
use tiltyard_evidence::{CallEnd, CallOutcome, CallStart, Event, Reader, Recorder, Setup, Tokens};
use tiltyard_protocol::{
    Message, Notes, Part, Protocol, Reasoning, Reply, Request, Role, Stop, ToolCall, ToolResult, write_answer,
};
use tiltyard_trajectory::{Item, Trajectory, trajectory};

pub(crate) struct Recording {
    /// All of each request but its messages.
    pub(crate) request: Request,
    agent: Protocol,
    provider: Protocol,
    recorder: Recorder,
    calls: u64,
    steps: u32,
    _dir: TempDir,
}

impl Recording {
    pub(crate) fn new(agent: Protocol, provider: Protocol) -> Self {
        let dir = TempDir::new().unwrap();
        let setup = Setup { system_prompt: Some("Be kind.".into()), ..Setup::default() };
        let recorder = Recorder::create(&dir.path().join("try"), setup).unwrap();
        let request = Request { model: "m".into(), system: vec!["Be brief.".into()], ..Request::default() };
        Self { request, agent, provider, recorder, calls: 0, steps: 0, _dir: dir }
    }

    pub(crate) fn record(&self, event: Event) {
        self.recorder.record(event).unwrap();
    }

    pub(crate) fn start(&mut self, kind: Option<&str>, history: &[Message], notes: &[&str]) -> u64 {
        let path = match self.agent {
            Protocol::OpenAiChat => "/v1/chat/completions",
            Protocol::OpenAiResponses => "/v1/responses",
            Protocol::Anthropic => "/v1/messages",
            Protocol::Gemini => "/v1beta/models/m:generateContent",
        };
        let request = Request { messages: history.to_vec(), ..self.request.clone() };
        let body = self.agent.codec().write_request(&request, &mut Notes::default()).unwrap();
        self.calls += 1;
        self.record(Event::CallStarted(Box::new(CallStart {
            call: self.calls,
            path: path.into(),
            provider_protocol: self.provider.to_string(),
            kind: kind.map(Into::into),
            side: is_side(kind),
            request: self.recorder.put(body.to_string().as_bytes()).unwrap(),
            forwarded: None,
            notes: notes.iter().map(ToString::to_string).collect(),
        })));
        self.calls
    }

    pub(crate) fn end(&self, call: u64, body: &[u8], outcome: CallOutcome, partial: bool) {
        let response = Some(self.recorder.put(body).unwrap());
        let tokens = Tokens { input: 10, ..Tokens::default() };
        let end = CallEnd {
            call,
            status: Some(200),
            response,
            model: None,
            tokens,
            outcome,
            partial,
            notes: vec![],
        };
        self.record(Event::CallEnded(Box::new(end)));
    }

    /// A whole call, whose answer joins the history.
    pub(crate) fn call(&mut self, kind: Option<&str>, history: &mut Vec<Message>, parts: Vec<Part>) {
        let call = self.start(kind, history, &[]);
        self.steps += u32::from(!is_side(kind));
        self.record(Event::CallAnswered { call, step: (!is_side(kind)).then_some(self.steps) });
        let reply = Reply { parts: parts.clone(), stop: Some(Stop::End), ..Reply::default() };
        let answer = write_answer(self.provider, reply, &json!({}), call.is_multiple_of(2));
        self.end(call, &answer, CallOutcome::Completed, false);
        history.push(Message { role: Role::Assistant, parts });
    }

    pub(crate) fn step(&mut self, history: &mut Vec<Message>, parts: Vec<Part>) {
        self.call(None, history, parts);
    }

    /// Also checks that the tool calls are the same when they are read alone.
    pub(crate) fn finish(self) -> Trajectory {
        self.recorder.finish().unwrap();
        let open = || Reader::open(self.recorder.dir()).unwrap();
        let whole = trajectory(&mut open()).unwrap();
        let among_all =
            whole.entries.iter().map(|entry| &entry.item).filter(|it| matches!(it, Item::ToolCall(_)));
        let alone = tiltyard_trajectory::tool_calls(open()).map(|call| Item::ToolCall(call.unwrap()));
        assert_eq!(Vec::from_iter(alone), Vec::from_iter(among_all.cloned()));
        whole
    }
}

fn is_side(kind: Option<&str>) -> bool {
    kind.is_some_and(|kind| kind != "subagent")
}

/// What was said and done, each as `thread/step what`.
pub(crate) fn outline(trajectory: &Trajectory) -> String {
    let lines = trajectory.entries.iter().filter_map(|entry| {
        let what = match &entry.item {
            Item::SystemPrompt { text } => format!("system {text}"),
            Item::Prompt { speaker, text } => format!("{speaker:?} {text}"),
            Item::Reasoning { text } => format!("thought {text}"),
            Item::Text { text } => format!("said {text}"),
            Item::ToolCall(call) => {
                let json: Value = call.arguments.parse().unwrap_or_default();
                format!("call {} {}", call.name, json["command"].as_str().unwrap_or(&call.arguments))
            }
            Item::ToolResult(result) => format!("result {} {}", result.index.unwrap(), result.text),
            _ => return None,
        };
        let step = entry.step.map_or("-".to_owned(), |step| step.to_string());
        Some(format!("{}/{step} {what}", entry.thread.unwrap()))
    });
    lines.collect::<Vec<_>>().join(" | ")
}

pub(crate) fn said(text: &str) -> Part {
    Part::Text(text.into())
}

pub(crate) fn thought(text: &str) -> Part {
    Part::Reasoning(Reasoning { text: text.into(), signature: None })
}

pub(crate) fn sh(id: &str, command: &str) -> Part {
    let arguments = json!({"command": command}).to_string();
    Part::ToolCall(ToolCall { id: id.into(), name: "sh".into(), arguments, ..ToolCall::default() })
}

pub(crate) fn user(text: &str) -> Message {
    Message { role: Role::User, parts: vec![said(text)] }
}

pub(crate) fn results(results: &[(&str, &str)]) -> Message {
    let result = |&(id, text): &(&str, &str)| {
        Part::ToolResult(ToolResult { call_id: id.into(), content: vec![said(text)], is_error: false })
    };
    Message { role: Role::User, parts: results.iter().map(result).collect() }
}
