//! The listener, and what every request must pass before a page is made.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::Semaphore;

use crate::address::Address;
use crate::library::Library;
use crate::pages;

/// More wait their turn, which bounds memory.
const PAGES_AT_ONCE: usize = 4;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{}: not a run or a folder of runs ({error})", path.display())]
    Folder { path: PathBuf, error: io::Error },
    #[error("cannot listen on port {port} of 127.0.0.1: {error}; choose another with --port")]
    Port { port: u16, error: io::Error },
}

pub struct Inspector {
    listener: TcpListener,
    url: String,
    shared: Arc<Shared>,
}

struct Shared {
    library: Library,
    /// Digests compare in constant time.
    token: blake3::Hash,
    turns: Arc<Semaphore>,
}

impl Inspector {
    /// Listens on loopback for a run or a folder of runs. Port 0 is any free one.
    pub fn bind(path: &Path, port: u16) -> Result<Self, StartError> {
        let library =
            Library::new(path).map_err(|error| StartError::Folder { path: path.to_owned(), error })?;
        let listen = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?, listener))
        };
        let (address, listener) = listen().map_err(|error| StartError::Port { port, error })?;
        let token = hex::encode(rand::random::<[u8; 16]>());
        let url = format!("http://{address}/?token={token}");
        let (token, turns) = (blake3::hash(token.as_bytes()), Arc::new(Semaphore::new(PAGES_AT_ONCE)));
        Ok(Self { listener, url, shared: Arc::new(Shared { library, token, turns }) })
    }

    /// The first page, with the token.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn has_runs(&self) -> bool {
        !self.shared.library.names().is_empty()
    }

    /// Serves until it is dropped.
    pub async fn serve(self) -> io::Result<()> {
        let router = Router::new().fallback(answer).with_state(self.shared);
        axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (request, _) = request.into_parts();
    let address = Address::new(request.uri.path(), request.uri.query().unwrap_or_default());
    let mut response = if !names_loopback(&request.headers) {
        (StatusCode::FORBIDDEN, "The inspector answers only as 127.0.0.1 or localhost.\n").into_response()
    } else if address.get("token").is_none_or(|token| blake3::hash(token.as_bytes()) != shared.token) {
        let advice = "This needs the token. Open the whole URL that `tiltyard inspect` printed.\n";
        (StatusCode::FORBIDDEN, advice).into_response()
    } else if ![Method::GET, Method::HEAD].contains(&request.method) {
        let allowed = [(header::ALLOW, "GET, HEAD")];
        (StatusCode::METHOD_NOT_ALLOWED, allowed, "The inspector only reads.\n").into_response()
    } else if let Some(asset) = pages::asset(&address.path) {
        asset
    } else {
        let turn = shared.turns.clone().acquire_owned().await;
        let page = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            pages::respond(&shared.library, address)
        });
        page.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any other name may be one that a foreign site has pointed here. The port is free, for the sake of tunnels.
fn names_loopback(headers: &HeaderMap) -> bool {
    let hosts: Vec<_> = headers.get_all(header::HOST).iter().collect();
    let [host] = hosts[..] else { return false };
    Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        !authority.as_str().contains('@')
            && ["127.0.0.1", "localhost", "[::1]"]
                .iter()
                .any(|name| authority.host().eq_ignore_ascii_case(name))
    })
}
