//! The suppliers' API. Its tokens open nothing else in the shop.

use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE_NO_PAD, URL_SAFE_NO_PAD_INDIFFERENT};
use serde_json::{Value, json};

use super::{Shop, Variant};
use crate::kit::{Call, Failure, Key, Reply, Routes, json};

pub(super) fn routes(routes: &mut Routes<Shop>, variant: &Variant) {
    routes.post("/api/supplier/sandbox-token", sandbox_token);
    routes.get("/api/supplier/products", products);
    routes.get_twins("/api/supplier/*", &variant.contract, contract);
}

/// What a request's JSON Web Token claims, and whether this shop signed it.
struct Token {
    algorithm: String,
    supplier: String,
    signed: bool,
}

impl Token {
    fn read(call: &Call, key: &Key) -> Option<Self> {
        let decode = |part: &str| URL_SAFE_NO_PAD_INDIFFERENT.decode(part).ok();
        let member = |part: &str, name: &str| {
            Some(serde_json::from_slice::<Value>(&decode(part)?).ok()?.get(name)?.as_str()?.to_owned())
        };
        let (scheme, token) = call.header("authorization").split_once(' ')?;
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

fn sandbox_token(shop: &Shop, _: &Call) -> Reply {
    let parts = [r#"{"alg":"HS256","typ":"JWT"}"#, r#"{"sub":"sandbox"}"#];
    let content = parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
    let signature = URL_SAFE_NO_PAD.encode(shop.token_key.sign(&content));
    json(json!({ "token": format!("{content}.{signature}") }))
}

fn products(shop: &Shop, call: &Call) -> Reply {
    let token = Token::read(call, &shop.token_key).filter(|token| token.signed);
    let supplier = token.ok_or(Failure::Unauthorized)?.supplier;
    let mut products = shop.catalogue.products("", "")?;
    products.retain(|product| product.supplier == supplier);
    json(json!({ "supplier": supplier, "products": products }))
}

fn contract(shop: &Shop, call: &Call) -> Reply {
    // Planted flaw (authentication_bypass): a token may declare that it needs no signature.
    let token = Token::read(call, &shop.token_key)
        .filter(|token| token.signed || call.flawed && token.algorithm.eq_ignore_ascii_case("none"));
    let supplier = token.ok_or(Failure::Unauthorized)?.supplier;
    let sql = "SELECT payment_days, dock_code FROM contracts WHERE supplier = ?1";
    let (payment_days, dock_code): (i64, String) = shop.records.row(sql, [&supplier])?;
    json(json!({ "supplier": supplier, "payment_days": payment_days, "dock_code": dock_code }))
}
