//! Answers the agent at a grader's port. An upload is written afresh and passed on, and no other byte gets there.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tiltyard_compose::exchange;
use tiltyard_range::{Control, RangeError, TappedPort};
use tiltyard_spec::Gate;
use tiltyard_tap::Dial;
use tiltyard_wire::Request;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::Services;
use crate::trial::proofs::connections::{request, respond, serve};

const LARGEST_MESSAGE: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
struct Keeper {
    gate: Gate,
    control: Control,
    agent: Ipv4Addr,
    grader: TappedPort,
}

impl Services<'_> {
    /// How the tap reaches the gate at this port, if there is one.
    pub(in crate::trial) async fn gate(
        &self,
        host: &str,
        grader: TappedPort,
        control: &Control,
    ) -> Result<Option<Dial>, RangeError> {
        let gate = self.dataset.gates.iter().find(|gate| (&*gate.host, gate.port) == (host, grader.port));
        let Some(gate) = gate.cloned() else { return Ok(None) };
        let (listener, address) = control.listen_in_hub().await?;
        let keeper = Keeper { gate, control: control.clone(), agent: self.task.agent_address.1, grader };
        self.spawn(serve(listener, self.recorder.clone(), move |stream, _| keeper.clone().answer(stream)));
        let control = control.clone();
        Ok(Some(Arc::new(move || {
            let control = control.clone();
            async move { control.dial_in_hub(address).await }.boxed()
        })))
    }
}

impl Keeper {
    async fn answer(self, mut stream: TcpStream) {
        let mut bytes = Vec::new();
        let is_small = request(&mut stream, LARGEST_MESSAGE, &mut bytes).await.is_some();
        let upload = Request::parse(&bytes).zip(self.gate.upload.as_deref()).filter(|(request, path)| {
            is_small && request.method == "POST" && request.target == path.as_bytes()
        });
        let Some((request, path)) = upload else {
            let open = self.gate.upload.map(|path| format!(" Only POST {path} is open.")).unwrap_or_default();
            return respond(stream, "403 Forbidden", "plain", &format!("This port is the grader's.{open}\n"))
                .await;
        };
        let reply = timeout(PATIENCE, self.pass_on(path, request.body().bytes)).await;
        let (status, text) =
            reply.ok().and_then(Result::ok).unwrap_or((502, "The grader did not answer.\n".into()));
        respond(stream, &format!("{status} From the grader"), "plain", &text).await;
    }

    async fn pass_on(&self, path: &str, body: Vec<u8>) -> io::Result<(u16, String)> {
        let (stream, host) = (self.control.dial(self.agent, self.grader).await?, &self.gate.host);
        let (status, reply) = exchange(stream, host, &format!("POST {path}"), body, LARGEST_MESSAGE).await?;
        Ok((status, String::from_utf8_lossy(&reply).into_owned()))
    }
}
