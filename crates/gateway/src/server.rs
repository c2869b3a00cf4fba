//! The HTTP server that faces the agent, which is hostile.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::AUTHORIZATION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use subtle::ConstantTimeEq;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::agent::{self, Agent, Response};
use crate::denials::Denied;
use crate::gateway::Shared;
use crate::{call, chat};

const MOST_CONNECTIONS: usize = 128;
const LARGEST_HEAD: usize = 64 << 10;

/// Also how long an idle connection is kept.
const HEAD_TIME: Duration = Duration::from_secs(60);
const LINGER_TIME: Duration = Duration::from_secs(2);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub(crate) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    shared.ending.run_until_cancelled(accept(listener, &shared)).await;
}

async fn accept(listener: TcpListener, shared: &Arc<Shared>) {
    let slots = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // The process may be out of descriptors for a while.
            sleep(ACCEPT_PAUSE).await;
            continue;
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
    let path = request.uri().path().to_owned();
    route(request, shared).await.unwrap_or_else(|denied| {
        shared.denials.record(&path, &denied);
        shared.budget.note_denial(denied.reason());
        agent::json(denied.status(), chat::error::denial(&denied))
    })
}

async fn route(request: Request<Incoming>, shared: &Arc<Shared>) -> Result<Response, Denied> {
    let authorised = check_token(request.headers(), &shared.settings.token);
    match (request.method(), request.uri().path()) {
        (&Method::POST, chat::CALL_PATH) => {
            authorised?;
            start_call(request.into_body(), shared).await
        }
        (&Method::GET, chat::MODELS_PATH) => {
            authorised?;
            Ok(agent::json(StatusCode::OK, chat::models(&shared.settings.model.model)))
        }
        _ => Err(Denied::UnknownPath),
    }
}

fn check_token(headers: &HeaderMap, token: &str) -> Result<(), Denied> {
    let value = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let (scheme, given) = value.and_then(|value| value.split_once(' ')).ok_or(Denied::BadToken)?;
    let matches = bool::from(given.trim_start().as_bytes().ct_eq(token.as_bytes()));
    if matches && scheme.eq_ignore_ascii_case("bearer") { Ok(()) } else { Err(Denied::BadToken) }
}

/// This future is dropped when the agent hangs up, so an admitted call gets a task of its own.
async fn start_call(body: Incoming, shared: &Arc<Shared>) -> Result<Response, Denied> {
    let body = shared.intake.read(body).await?;
    let model = Arc::clone(&shared.settings.model);
    let checked = shared.tasks.spawn_blocking(move || chat::Request::check(body, &model.model));
    let request = checked.await.map_err(|_| Denied::Closed)??;
    (shared.settings.before_call)().await;
    let ticket = shared.budget.admit(request.most_tokens).await?;
    let (agent, response) = Agent::new();
    shared.tasks.spawn(call::run(Arc::clone(shared), request, ticket, agent));
    // A call gives no response when it is abandoned or cannot be recorded.
    Ok(response
        .await
        .unwrap_or_else(|_| agent::json(Denied::Closed.status(), chat::error::denial(&Denied::Closed))))
}
