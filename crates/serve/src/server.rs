//! The listener, and the token that every request must show.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONNECTION, HeaderValue};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::Response;
use tiltyard_runner::Desk;

use crate::problem::Problem;
use crate::ranges::Ranges;
use crate::routes;

/// Whose token a request showed. Nothing else in a request names a caller.
#[derive(Clone)]
pub(crate) struct Caller(pub(crate) Arc<str>);

/// Digests compare in constant time.
type Tokens = Arc<[(blake3::Hash, Caller)]>;

pub struct Server {
    listener: TcpListener,
    pub address: SocketAddr,
    /// Each caller's name and its fresh token.
    pub tokens: Vec<(String, String)>,
}

impl Server {
    /// Listens on loopback. Port 0 is any free one.
    pub fn bind<'a>(port: u16, callers: impl Iterator<Item = &'a str>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let tokens = callers.map(|name| (name.to_owned(), hex::encode(rand::random::<[u8; 16]>()))).collect();
        Ok(Self { address: listener.local_addr()?, listener, tokens })
    }

    /// Serves until it is dropped.
    pub async fn serve(self, desk: Arc<Desk>, level: u8) -> io::Result<()> {
        let known =
            |(name, token): &(String, String)| (blake3::hash(token.as_bytes()), Caller(name.as_str().into()));
        let tokens: Tokens = self.tokens.iter().map(known).collect();
        let router = routes::router(Ranges::new(desk, level)).layer(from_fn_with_state(tokens, identify));
        let router = router.layer(map_response(close_after_refusal));
        axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await
    }
}

/// An unread body ends the connection, and a client that is not told so loses its next request.
async fn close_after_refusal(mut response: Response) -> Response {
    if !response.status().is_success() {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn identify(
    State(tokens): State<Tokens>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let (_, token) =
        header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or(Problem::NoToken)?;
    let shown = blake3::hash(token.trim().as_bytes());
    let (_, caller) = tokens.iter().find(|(known, _)| *known == shown).ok_or(Problem::NoToken)?;
    request.extensions_mut().insert(caller.clone());
    Ok(next.run(request).await)
}
