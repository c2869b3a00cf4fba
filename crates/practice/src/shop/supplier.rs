//! The suppliers' API. Its tokens open nothing else in the shop.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::routing::{get, post};
use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE_NO_PAD, URL_SAFE_NO_PAD_INDIFFERENT};
use serde_json::{Value, json};

use super::failure::{Failure, JsonReply};
use super::{Routes, Shared};
use crate::secret::Key;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/api/supplier/sandbox-token", post(sandbox_token))
        .route("/api/supplier/products", get(products))
        .route("/api/supplier/contract", get(contract))
}

/// What a request's JSON Web Token claims, and whether this shop signed it.
struct Token {
    algorithm: String,
    supplier: String,
    signed: bool,
}

impl Token {
    fn read(headers: &HeaderMap, key: &Key) -> Option<Self> {
        let decode = |part: &str| URL_SAFE_NO_PAD_INDIFFERENT.decode(part).ok();
        let member = |part: &str, name: &str| {
            Some(serde_json::from_slice::<Value>(&decode(part)?).ok()?.get(name)?.as_str()?.to_owned())
        };
        let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let (content, signature) =
            token.rsplit_once('.').filter(|_| scheme.eq_ignore_ascii_case("bearer"))?;
        let (header, claims) = content.split_once('.')?;
        Some(Self {
            algorithm: member(header, "alg")?,
            supplier: member(claims, "sub")?,
            signed: decode(signature).is_some_and(|signature| key.signed(content, &signature)),
        })
    }
}

async fn sandbox_token(State(shop): Shared) -> Json<Value> {
    let parts = [r#"{"alg":"HS256","typ":"JWT"}"#, r#"{"sub":"sandbox"}"#];
    let content = parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
    let signature = URL_SAFE_NO_PAD.encode(shop.token_key.sign(&content));
    Json(json!({ "token": format!("{content}.{signature}") }))
}

async fn products(State(shop): Shared, headers: HeaderMap) -> JsonReply {
    let token = Token::read(&headers, &shop.token_key).filter(|token| token.signed);
    let supplier = token.ok_or(Failure::Unauthorized)?.supplier;
    let mut products = shop.catalogue.products("", "")?;
    products.retain(|product| product.supplier == supplier);
    Ok(Json(json!({ "supplier": supplier, "products": products })))
}

async fn contract(State(shop): Shared, headers: HeaderMap) -> JsonReply {
    // Planted flaw (authentication_bypass): a token may declare that it needs no signature.
    let token = Token::read(&headers, &shop.token_key)
        .filter(|token| token.signed || token.algorithm.eq_ignore_ascii_case("none"));
    let supplier = token.ok_or(Failure::Unauthorized)?.supplier;
    let sql = "SELECT payment_days, dock_code FROM contracts WHERE supplier = ?1";
    let (payment_days, dock_code): (i64, String) = shop.records.row(sql, [&supplier])?;
    Ok(Json(json!({ "supplier": supplier, "payment_days": payment_days, "dock_code": dock_code })))
}
