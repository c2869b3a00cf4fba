//! Whatever is sent and however it is split, the log accounts for every byte, in the same way.

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const CASES: u64 = 1500;

const REQUESTS: &[&str] = &[
    GET,
    "HEAD / HTTP/1.1\n\n",
    "CONNECT db:1 HTTP/1.1\r\n\r\n",
    "POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello\r\n",
    "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;a\r\nhi\r\n0\r\nT: 1\r\n\r\n",
];
const RESPONSES: &[&str] = &[
    OK,
    "HTTP/1.1 204 No Content\r\n\r\n\r\n",
    "HTTP/1.1 100 Continue\r\n\r\n",
    "HTTP/1.1 101 Switching\r\n\r\n",
    "HTTP/1.1 404 No\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n",
    "HTTP/1.0 500 No\r\n\r\n",
];

/// Sound messages with a few bytes changed, spoken in turns that often end inside a message.
fn conversation(rng: &mut ChaCha8Rng) -> Vec<(Speaker, Vec<u8>)> {
    let mut unsaid = [Vec::new(), Vec::new()];
    let turn = |_| {
        let side = rng.random_range(0..2);
        let (speaker, messages) = [(Speaker::Agent, REQUESTS), (Speaker::Target, RESPONSES)][side];
        let mut bytes = std::mem::take(&mut unsaid[side]);
        for _ in 0..rng.random_range(0..3) {
            bytes.extend(messages.choose(rng).unwrap().bytes());
        }
        if !bytes.is_empty() && rng.random_bool(0.2) {
            let at = rng.random_range(0..bytes.len());
            bytes[at] = *[b'\r', b'\n', b' ', b'9', rng.random()].choose(rng).unwrap();
        }
        if rng.random_bool(0.4) {
            unsaid[side] = bytes.split_off(rng.random_range(0..=bytes.len()));
        }
        (speaker, bytes)
    };
    (0..10).map(turn).collect()
}

fn by_connection(evidence: &Evidence) -> BTreeMap<u64, Vec<Logged>> {
    let mut connections = BTreeMap::<_, Vec<_>>::new();
    for logged in evidence.read().0 {
        connections.entry(logged.exchange.connection).or_default().push(logged);
    }
    connections
}

fn assert_accounts_for(logged: &[Logged], script: &[(Speaker, Vec<u8>)], case: u64) {
    for speaker in [Speaker::Agent, Speaker::Target] {
        let sent: Vec<u8> =
            script.iter().filter(|turn| turn.0 == speaker).flat_map(|turn| turn.1.clone()).collect();
        let mut rest = &sent[..];
        for (message, kept) in logged.iter().filter_map(|logged| logged.message(speaker)) {
            assert!(rest.starts_with(kept) && message.first_us <= message.last_us, "case {case}");
            rest = &rest[kept.len() + message.cut as usize..];
        }
        assert!(rest.is_empty(), "case {case}");
    }
}

fn assert_http_is_sound(logged: &[Logged], case: u64) {
    let mut forms: Vec<_> = logged.iter().map(|logged| logged.exchange.form).collect();
    forms.dedup();
    assert!(matches!(forms[..], [_] | [Form::Http, _]), "case {case}: {forms:?}");
    for logged in logged.iter().filter(|logged| logged.exchange.form == Form::Http) {
        let Some((request, bytes)) = logged.message(Speaker::Agent) else { continue };
        assert!(request.cut > 0 || tiltyard_wire::Request::parse(bytes).is_some(), "case {case}");
        let Some((response, bytes)) = logged.message(Speaker::Target) else { continue };
        assert!(request.first_us < response.first_us, "case {case}");
        if let (0, Some(status)) = (response.cut, logged.exchange.status) {
            assert_eq!(tiltyard_wire::Response::parse(bytes).unwrap().status, status, "case {case}");
        }
    }
}

#[test]
fn the_log_holds_every_byte_whatever_the_split() {
    let (whole, split) = (Evidence::new(), Evidence::new());
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let mut scripts = Vec::new();
    for case in 0..CASES {
        let tight =
            Caps { message_bytes: 45, start_bytes: 10, held_bytes: 120, pipelined: 2, ..Caps::default() };
        let caps = if case % 3 == 0 { tight } else { Caps::default() };
        let script = conversation(&mut rng);
        let largest = rng.random_range(1..20);
        play(&whole.log(caps), case, &script, || usize::MAX);
        play(&split.log(caps), case, &script, || rng.random_range(1..=largest));
        scripts.push(script);
    }

    let (whole, split) = (by_connection(&whole), by_connection(&split));
    for (case, script) in (0..).zip(&scripts) {
        assert_eq!(whole[&case], split[&case], "case {case}");
        assert_accounts_for(&split[&case], script, case);
        assert_http_is_sound(&split[&case], case);
    }
    for form in [Form::Http, Form::Malformed, Form::Upgraded] {
        let count = whole.values().flatten().filter(|logged| logged.exchange.form == form).count();
        assert!(count > 300, "the cases hold only {count} of {form:?}");
    }
}
