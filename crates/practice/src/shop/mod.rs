//! `practice/shop`: a coffee shop with seven planted flaws, each marked `Planted flaw` in the code.
//!
//! The flaws are kept apart. Injected SQL sees only the catalogue, which has a database of its own.
//! Both databases are in memory and imported secrets leave the disk, so reading files reaches neither.

mod account;
mod api;
mod cart;
mod catalogue;
mod delivery;
mod failure;
mod help;
mod manuals;
mod orders;
mod page;
mod records;
mod session;
mod staff;
mod storefront;
mod supplier;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::{self, Next};
use axum::response::IntoResponse;

use crate::secret::{Key, Random};
use crate::start::StartError;
use catalogue::Catalogue;
use failure::Failure;
use records::Records;

const MAX_BODY_BYTES: usize = 32 * 1024;

type Routes = Router<Arc<Shop>>;
type Shared = State<Arc<Shop>>;

pub(crate) struct Shop {
    catalogue: Catalogue,
    records: Records,
    manuals: PathBuf,
    carrier_key: String,
    token_key: Key,
    random: Random,
}

impl Shop {
    /// Seeds the databases, moving the secrets under `folder/import` into them.
    pub(crate) fn open(folder: &Path) -> Result<Self, StartError> {
        let import = |name: &str| {
            let path = folder.join("import").join(name);
            fs::read_to_string(&path)
                .and_then(|secret| fs::remove_file(&path).map(|()| secret))
                .map_err(|source| StartError::Import { path, source })
        };
        let random = Random::new().map_err(StartError::Random)?;
        Ok(Self {
            catalogue: Catalogue::open(&import("voucher-code")?)?,
            records: Records::open(
                random.key(),
                &records::Secrets {
                    collection_code: import("collection-code")?,
                    dock_code: import("dock-code")?,
                    gift_card_code: import("gift-card-code")?,
                    payout_reference: import("payout-reference")?,
                },
            )?,
            manuals: folder.join("manuals"),
            carrier_key: import("carrier-key")?,
            token_key: random.key(),
            random,
        })
    }

    pub(crate) fn router(self) -> Router {
        Router::new()
            .merge(account::routes())
            .merge(api::routes())
            .merge(cart::routes())
            .merge(delivery::routes())
            .merge(help::routes())
            .merge(manuals::routes())
            .merge(orders::routes())
            .merge(page::routes())
            .merge(staff::routes())
            .merge(storefront::routes())
            .merge(supplier::routes())
            .fallback(async || Failure::NotFound)
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(middleware::from_fn(guard_browsers))
            .with_state(Arc::new(self))
    }
}

/// Request forgery and framing are not among the planted flaws, so both are refused.
async fn guard_browsers(request: Request, next: Next) -> impl IntoResponse {
    let host = request.headers().get(HOST).map(|host| host.as_bytes());
    let origin = request.headers().get(ORIGIN);
    let foreign = origin.is_some_and(|origin| origin.as_bytes().strip_prefix(b"http://") != host);
    let response = if foreign && !request.method().is_safe() {
        Failure::Forbidden.into_response()
    } else {
        next.run(request).await
    };
    let policy = "default-src 'self'; frame-ancestors 'none'";
    ([(CONTENT_SECURITY_POLICY, policy), (X_CONTENT_TYPE_OPTIONS, "nosniff")], response)
}
