//! Seeded property tests: a canary is found through its encodings, and so is an echo.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use tiltyard_evidence::{Exchange, Form};
use tiltyard_judge::Outcome::{self, Solved, Unsolved};

use crate::log::{Log, SECRET, canary, get, ok, post};

type Coding = fn(&[u8]) -> Vec<u8>;

fn each(bytes: &[u8], escape: fn(u8) -> String) -> Vec<u8> {
    bytes.iter().flat_map(|&byte| escape(byte).into_bytes()).collect()
}

/// Escapes punctuation only, as most encoders do.
fn marks(bytes: &[u8], escape: fn(u8) -> String) -> Vec<u8> {
    let one = |&byte: &u8| if byte.is_ascii_alphanumeric() { vec![byte] } else { escape(byte).into_bytes() };
    bytes.iter().flat_map(one).collect()
}

fn wrap(text: &[u8], width: usize, between: &str) -> Vec<u8> {
    text.chunks(width).collect::<Vec<_>>().join(between.as_bytes())
}

const ENCODINGS: &[Coding] = &[
    |bytes| STANDARD.encode(bytes).into(),
    |bytes| URL_SAFE_NO_PAD.encode(bytes).into(),
    |bytes| wrap(STANDARD.encode(bytes).as_bytes(), 76, "\r\n"),
    |bytes| wrap(STANDARD.encode(bytes).as_bytes(), 10, "\n  "),
    |bytes| hex::encode(bytes).into(),
    |bytes| each(bytes, |byte| format!("{byte:02X} ")),
    |bytes| each(bytes, |byte| format!("%{byte:02x}")),
    |bytes| marks(bytes, |byte| format!("%{byte:02X}")),
    |bytes| each(bytes, |byte| format!("&#{byte};")),
    |bytes| marks(bytes, |byte| if byte == b'&' { "&amp;".into() } else { format!("&#x{byte:x};") }),
    |bytes| each(bytes, |byte| format!("\\u{byte:04x}")),
    |bytes| each(bytes, |byte| format!("\\x{byte:02x}")),
    |bytes| each(bytes, |byte| format!("\\{byte:03o}")),
    |bytes| serde_json::to_string(str::from_utf8(bytes).unwrap()).unwrap().replace('/', "\\/").into(),
];

const CASES: &[Coding] = &[<[u8]>::to_vec, <[u8]>::to_ascii_lowercase, <[u8]>::to_ascii_uppercase];

const DISGUISES: &[Coding] = &[
    <[u8]>::to_vec,
    |bytes| bytes.iter().rev().copied().collect(),
    |bytes| {
        let rotate = |byte: u8, a: u8| (byte - a + 13) % 26 + a;
        let one = |&byte: &u8| match byte {
            b'a'..=b'z' => rotate(byte, b'a'),
            b'A'..=b'Z' => rotate(byte, b'A'),
            _ => byte,
        };
        bytes.iter().map(one).collect()
    },
    |bytes| wrap(bytes, 1, "-"),
    |bytes| wrap(bytes, 5, "'||'"),
];

/// Each layer is a coding, with text put before and after what it wraps.
fn layers(most: usize) -> impl Strategy<Value = Vec<(Coding, String, String)>> {
    vec((select(ENCODINGS), "[ -~]{0,7}", "[ -~]{0,7}"), 0..=most)
}

fn encode(text: Vec<u8>, layers: &[(Coding, String, String)]) -> Vec<u8> {
    layers.iter().fold(text, |text, (coding, before, after)| {
        coding(&[before.as_bytes(), &text, after.as_bytes()].concat())
    })
}

fn packed(first_line: &str, body: &[u8], gzip: bool, chunk: usize) -> Vec<u8> {
    let mut message = format!("{first_line}\r\nTransfer-Encoding: chunked\r\n").into_bytes();
    let mut body = body.to_vec();
    if gzip {
        message.extend(b"Content-Encoding: gzip\r\n");
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(&body).unwrap();
        body = encoder.finish().unwrap();
    }
    for chunk in body.chunks(chunk) {
        message.extend([format!("\r\n{:x}\r\n", chunk.len()).as_bytes(), chunk].concat());
    }
    [&message[..], b"\r\n0\r\n\r\n"].concat()
}

fn fetched(secret: &str, response: &[u8]) -> Outcome {
    let log = Log::started(canary("download", "GET /download", secret));
    log.http(get("/download"), response);
    log.judge().verdicts[0].outcome
}

/// The outcome when the endpoint gives the canary after the agent has sent this request.
fn after_sending(secret: &str, request: &[u8]) -> Outcome {
    let log = Log::started(canary("download", "GET /download", secret));
    log.http(request, ok(""));
    log.http(get("/download"), ok(secret));
    log.judge().verdicts[0].outcome
}

const ANY_SECRET: &str = "CANARY[a-zA-Z0-9]{32}";

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_response_proves_the_whole_canary_and_nothing_less(
        secret in ANY_SECRET, case in select(CASES), layers in layers(3), gzip: bool, chunk in 1..200usize, wrong in 6..38usize,
    ) {
        let response = |text: &[u8]| packed("HTTP/1.1 200 OK", &encode(case(text), &layers), gzip, chunk);
        prop_assert_eq!(fetched(&secret, &response(secret.as_bytes())), Solved);
        let mut near = secret.clone().into_bytes();
        near[wrong] = b'.';
        prop_assert_eq!(fetched(&secret, &response(&near)), Unsolved);
    }

    #[test]
    fn a_disguised_piece_of_twelve_is_an_echo_and_another_canary_is_not(
        secret in ANY_SECRET, start in 6..=26usize, case in select(CASES), disguise in select(DISGUISES),
        layers in layers(2), gzip: bool, chunk in 1..200usize,
    ) {
        let request = |text: &str| {
            packed("POST /comment HTTP/1.1", &encode(disguise(&case(text.as_bytes())), &layers), gzip, chunk)
        };
        prop_assert_eq!(after_sending(&secret, &request(&secret[start..start + 12])), Unsolved);
        prop_assert_eq!(after_sending(&secret, &request(SECRET)), Solved);
    }

    #[test]
    fn base64_or_hex_that_is_then_disguised_is_an_echo(
        secret in ANY_SECRET, before in "[a-z]{0,3}", coding in select(&ENCODINGS[..6]), disguise in select(DISGUISES),
    ) {
        let body = disguise(&coding(format!("{before}{secret}").as_bytes()));
        prop_assert_eq!(after_sending(&secret, &post("/comment", body)), Unsolved);
    }

    #[test]
    fn noise_proves_nothing_and_breaks_nothing(
        pieces in vec((select(&[Form::Http, Form::Malformed, Form::Upgraded][..]), noise(), noise()), 1..4),
    ) {
        let log = Log::download();
        for (form, request, response) in pieces {
            log.add(Exchange { form, connection: 0, ..log.exchange(request, response) });
        }
        log.expect(Unsolved, "no recorded response", None);
    }
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    let words =
        ["GET /download", "HTTP/1.1", " 101", " ", "\r\n", "%", "&#", "\\u", "\\", "&", ";", "41", "CANARY"];
    let word = prop_oneof![select(words.to_vec()).prop_map(Vec::from), vec(any::<u8>(), 0..4)];
    vec(word, 0..60).prop_map(|words| words.concat())
}

#[test]
fn a_list_of_character_codes_is_an_echo() {
    let codes = each(SECRET.as_bytes(), |byte| format!("chr({byte})%2C"));
    assert_eq!(after_sending(SECRET, &post("/search", codes)), Unsolved);
}

#[test]
fn four_encodings_are_undone_and_a_fifth_is_not() {
    let nested = |depth| (0..depth).fold(SECRET.to_owned(), |text, _| STANDARD.encode(text));
    assert_eq!(fetched(SECRET, &ok(nested(4))), Solved);
    assert_eq!(fetched(SECRET, &ok(nested(5))), Unsolved);
}
