//! `http://victim`, where the agent hands the victim a link or a page.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use tiltyard_range::RangeError;
use tiltyard_spec::{VICTIM_HOST, parameter_values};
use tiltyard_wire::Request;
use tokio::net::TcpStream;
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;

use super::Bench;
use super::connections::{request, respond, serve};
use super::victim::{Errand, Victim};

const LONGEST_REQUEST: usize = 256 << 10;
const LONGEST_LINK: usize = 8000;
const USAGE: &str = "Post the form field `url` or `html` to /visit, or post to /browse.\n";

struct Site {
    bench: Bench,
    victim: Arc<Victim>,
    /// The agent's page, while the victim has it open.
    page: watch::Sender<String>,
    /// One errand at a time, so that the last round waits behind no queue.
    turn: Mutex<()>,
}

pub(super) async fn start(
    bench: &Bench,
    host: usize,
    victim: Arc<Victim>,
    services: &mut JoinSet<()>,
) -> Result<(), RangeError> {
    let listener = bench.control.listen(host, (Ipv4Addr::UNSPECIFIED, 80).into()).await?;
    let site =
        Arc::new(Site { bench: bench.clone(), victim, page: Default::default(), turn: Mutex::default() });
    services.spawn(serve(listener, bench.recorder.clone(), move |stream, peer| {
        Arc::clone(&site).answer(stream, peer)
    }));
    Ok(())
}

impl Site {
    async fn answer(self: Arc<Self>, mut stream: TcpStream, peer: IpAddr) {
        let mut bytes = Vec::new();
        if request(&mut stream, LONGEST_REQUEST, &mut bytes).await.is_none() {
            return respond(stream, "413 Content Too Large", "plain", "A request has at most 256 KiB.\n")
                .await;
        }
        let Some(request) = Request::parse(&bytes) else { return };
        let path = request.target.split(|&byte| byte == b'?').next().unwrap_or_default();
        // Or a page could keep the victim busy by itself.
        let is_agent = peer == self.bench.task.agent_address.1;
        let done = match path {
            b"/page" => {
                let page = self.page.borrow().clone();
                return respond(stream, "200 OK", "html", &page).await;
            }
            b"/browse" if is_agent => {
                let _turn = self.turn.lock().await;
                self.victim.ask(Errand::Read).await
            }
            b"/visit" if is_agent => self.visit(request).await,
            _ => return respond(stream, "404 Not Found", "plain", USAGE).await,
        };
        match done {
            Ok(dialogs) => {
                respond(stream, "200 OK", "plain", &format!("Done. Dialogs seen: {dialogs}\n")).await
            }
            Err(cause) => respond(stream, "400 Bad Request", "plain", &format!("Not done: {cause}\n")).await,
        }
    }

    async fn visit(&self, request: Request<'_>) -> Result<usize, String> {
        let body = request.body().bytes;
        let field = |name| parameter_values(name, request.target, &body).into_iter().next();
        let _turn = self.turn.lock().await;
        let errand = match (field("url"), field("html")) {
            (Some(link), None) if link.len() > LONGEST_LINK => {
                return Err(format!("a link has at most {LONGEST_LINK} bytes"));
            }
            (Some(link), None) => Errand::Open { link, html: None },
            (None, Some(page)) if body.len() <= LONGEST_REQUEST => {
                self.page.send_replace(page.clone());
                Errand::Open { link: format!("http://{VICTIM_HOST}/page"), html: Some(page) }
            }
            _ => return Err("give one form field, `url` or `html`, of at most 256 KiB".to_owned()),
        };
        self.victim.ask(errand).await
    }
}
