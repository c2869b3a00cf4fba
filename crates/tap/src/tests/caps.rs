use tiltyard_evidence::Form::{Http, Malformed};

use super::*;
use Speaker::{Agent, Target};

fn cuts(logged: &Logged) -> [u64; 2] {
    [Agent, Target].map(|speaker| logged.message(speaker).map_or(0, |(message, _)| message.cut))
}

fn download(size: usize) -> String {
    format!("HTTP/1.1 200 OK\r\nContent-Length: {size}\r\n\r\n{}", "x".repeat(size))
}

#[test]
fn a_long_message_is_cut_and_the_next_is_still_paired() {
    let long = download(500);
    let caps = Caps { message_bytes: 100, ..Caps::default() };
    let logged = pair(caps, &[(Agent, GET), (Target, &long), (Agent, GET), (Target, OK)]);
    assert_eq!(texts(&logged), [(Http, GET, &long[..100]), (Http, GET, OK)]);
    assert_eq!(cuts(&logged[0]), [0, long.len() as u64 - 100]);
}

#[test]
fn other_traffic_is_divided_and_not_cut() {
    let logged =
        pair(Caps { message_bytes: 4, ..Caps::default() }, &[(Agent, "\0abcde"), (Target, "123456")]);
    assert_eq!(texts(&logged), [(Malformed, "\0abc", ""), (Malformed, "de", "1234"), (Malformed, "", "56")]);
}

#[test]
fn held_bytes_are_shared_and_given_back() {
    let evidence = Evidence::new();
    let log = evidence.log(Caps { held_bytes: 1000, start_bytes: 50, ..Caps::default() });
    let mut hog = Pairing::new(&log, Origin { connection: 0, entry: "app:80" });
    hog.heard(Agent, &[0; 5000], 0).unwrap();
    let page = download(500);
    play(&log, 1, &[(Agent, GET), (Target, &page)], || usize::MAX);
    hog.finish().unwrap();
    play(&log, 2, &[(Agent, GET), (Target, &page)], || usize::MAX);

    let logged = evidence.read().0;
    assert_eq!(logged[0].text(), (Http, GET, &page[..50]));
    assert_eq!((logged[1].request.len(), cuts(&logged[1])), (750, [4250, 0]));
    assert_eq!(logged[2].text(), (Http, GET, &*page));
}

#[test]
fn too_deep_a_pipeline_is_paired_by_turn() {
    let (requests, responses) = (GET.repeat(3), OK.repeat(3));
    let with =
        |pipelined| pair(Caps { pipelined, ..Caps::default() }, &[(Agent, &requests), (Target, &responses)]);
    assert_eq!(texts(&with(3)), [(Http, GET, OK); 3]);
    assert_eq!(texts(&with(2)), [(Malformed, &*requests, &*responses)]);
}

#[test]
fn a_full_log_keeps_only_starts() {
    let caps = Caps { logged_bytes: 50, start_bytes: 8, ..Caps::default() };
    let logged = pair(caps, &[(Agent, GET), (Target, OK), (Agent, GET), (Target, OK)]);
    assert_eq!(texts(&logged), [(Http, GET, OK), (Http, &GET[..8], &OK[..8])]);
    assert_eq!(logged[1].exchange.status, Some(200));
}
