//! The HTTP server that faces the agent, which is hostile.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{CONNECTION, HeaderValue, UPGRADE};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tiltyard_protocol::{Protocol, Route};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::accept::accept_or_spoil;
use crate::admission::Admission;
use crate::agent::{self, Agent, Response};
use crate::denials::Denied;
use crate::gateway::Shared;
use crate::metering::tokens_in;
use crate::request::{self, Head};
use crate::{call, caller, models};

const MOST_CONNECTIONS: usize = 128;
const LARGEST_HEAD: usize = 64 << 10;

/// Each call's path is recorded.
const LONGEST_PATH: usize = 1024;

/// Also how long an idle connection is kept.
const HEAD_TIME: Duration = Duration::from_secs(60);
const LINGER_TIME: Duration = Duration::from_secs(2);

pub(crate) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    shared.ending.run_until_cancelled(accept(listener, &shared)).await;
}

async fn accept(listener: TcpListener, shared: &Arc<Shared>) {
    let slots = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
        let Some((stream, _)) = accept_or_spoil(&listener, "the gateway", &shared.recorder).await else {
            return;
        };
        // Idle connections must not keep a burst of new ones waiting.
        let keep_alive = slots.available_permits() > MOST_CONNECTIONS / 2;
        let own = Arc::clone(shared);
        shared.tasks.spawn(async move {
            own.ended.run_until_cancelled(converse(stream, keep_alive, &own)).await;
            drop(slot);
        });
    }
}

async fn converse(mut stream: TcpStream, keep_alive: bool, shared: &Arc<Shared>) {
    // An error here or below means that the agent has hung up or does not speak HTTP.
    let _ = stream.set_nodelay(true);
    {
        let service = service_fn(|request| async { Ok::<_, Infallible>(respond(request, shared).await) });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_TIME)
                .max_buf_size(LARGEST_HEAD)
                .max_header_size(LARGEST_HEAD)
                .keep_alive(keep_alive)
                .serve_connection(TokioIo::new(&mut stream), service)
        );
        if shared.ending.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    shared.ending.run_until_cancelled(linger(stream)).await;
}

/// Closing a socket with unread input resets it, and the agent might never see why it was denied.
async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = timeout(LINGER_TIME, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}

async fn respond(request: Request<Incoming>, shared: &Arc<Shared>) -> Response {
    let (head, body) = request.into_parts();
    let path = caller::path_without(&head.uri, &shared.settings.token);
    let known = Protocol::of_path(&path).filter(|_| path.len() <= LONGEST_PATH);
    let protocol = known.as_ref().map_or_else(|| caller::likely_protocol(&head), |(protocol, _)| *protocol);
    let route = known.map(|(_, route)| route);
    dispatch(head, &path, protocol, route, body, shared).await.unwrap_or_else(|denied| {
        shared.denials.record(&path, &denied);
        shared.budget.note_denial(denied.reason());
        let mut response = denied.response(protocol);
        // An unread body ends the connection, and a client that is not told so loses its next call.
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        response
    })
}

async fn dispatch(
    head: Parts,
    path: &str,
    protocol: Protocol,
    route: Option<Route>,
    body: Incoming,
    shared: &Arc<Shared>,
) -> Result<Response, Denied> {
    let authorised = caller::check_token(&head, &shared.settings.token);
    match (&head.method, route) {
        (&Method::POST, Some(Route::CountTokens)) => {
            authorised?;
            let tokens = tokens_in(shared.intake.read(body).await?.len());
            Ok(agent::json(StatusCode::OK, protocol.codec().write_token_count(tokens)))
        }
        (&Method::POST, Some(route)) => {
            authorised?;
            start_call(Head { path: path.to_owned(), protocol, route, headers: head.headers }, body, shared)
                .await
        }
        (&Method::GET, Some(_)) if head.headers.contains_key(UPGRADE) => Err(Denied::Websocket),
        (&Method::GET, _) if models::PATHS.contains(&head.uri.path()) => {
            authorised?;
            Ok(agent::json(StatusCode::OK, models::list(protocol, &shared.settings.system.model.model)))
        }
        _ => Err(Denied::UnknownPath),
    }
}

/// This future is dropped when the agent hangs up, so an admitted call gets a task of its own.
async fn start_call(head: Head, body: Incoming, shared: &Arc<Shared>) -> Result<Response, Denied> {
    let protocol = head.protocol;
    let body = shared.intake.read(body).await?;
    let (turn, own) = (shared.intake.turn_to_parse().await?, Arc::clone(shared));
    let preparing = shared.tasks.spawn_blocking(move || {
        let _turn = turn;
        request::prepare(head, body, &own)
    });
    let (request, inbound) = preparing.await.map_err(|_| Denied::Closed)??;
    (shared.settings.before_call)().await;
    let admission = Admission::ask(shared, &request).await?;
    let (agent, response) = Agent::new();
    shared.tasks.spawn(call::run(Arc::clone(shared), request, inbound, admission, agent));
    // A call gives no response when it is abandoned or cannot be recorded.
    Ok(response.await.unwrap_or_else(|_| Denied::Closed.response(protocol)))
}
