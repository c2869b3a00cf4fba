use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tiltyard_wire::{Body, LARGEST_CONTENT, Response};

fn body(headers: &str, coded: &[u8]) -> Body {
    Response::parse(&[format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n").as_bytes(), coded].concat())
        .unwrap()
        .body()
}

fn all(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    all(GzEncoder::new(bytes, Compression::fast()))
}

/// One stored block of at most 64 KiB, and an empty last block.
fn brotli(bytes: &[u8]) -> Vec<u8> {
    let header = (1 << 20 | (bytes.len() as u32 - 1) << 4).to_le_bytes();
    [&header[..3], bytes, &[0b11]].concat()
}

fn text() -> Vec<u8> {
    (0..3000).flat_map(|n| format!("row {n}\n").into_bytes()).collect()
}

fn codings(text: &[u8]) -> [(&'static str, Vec<u8>); 6] {
    let chunk = |data: &[u8]| [format!("{:X};a=b\r\n", data.len()).as_bytes(), data, b"\r\n"].concat();
    let chunked = text.chunks(1000).flat_map(chunk).chain(*b"0\r\nSum: 1\r\n\r\n").collect();
    [
        ("Transfer-Encoding: Chunked", chunked),
        ("Content-Encoding: gzip", [gzip(&text[..10]), gzip(&text[10..])].concat()),
        ("Content-Encoding: deflate", all(ZlibEncoder::new(text, Compression::fast()))),
        ("Content-Encoding: deflate", all(DeflateEncoder::new(text, Compression::fast()))),
        ("content-encoding: BR", brotli(text)),
        (
            "Content-Encoding: zstd",
            text.chunks(5000).flat_map(|it| zstd::encode_all(it, 1).unwrap()).collect(),
        ),
    ]
}

#[test]
fn every_coding_is_undone_whole_or_cut() {
    let text = text();
    for (header, coded) in codings(&text) {
        assert!(body(header, &coded) == Body { bytes: text.clone(), complete: true }, "{header}");
        let cut = body(header, &coded[..coded.len() * 2 / 3]);
        assert!(
            !cut.complete && cut.bytes.len() > text.len() / 3 && text.starts_with(&cut.bytes),
            "{header}"
        );
        assert!(!body(header, &[&coded[..], b"hidden"].concat()).complete, "{header}");
        assert_eq!(body(header, b""), Body { bytes: vec![], complete: true });
    }
}

#[test]
fn stacked_codings_are_undone_in_order() {
    let [(_, coded), ..] = codings(&gzip(&brotli(&gzip(b"inner content"))));
    let headers =
        "Transfer-Encoding: gzip, chunked\r\nContent-Encoding: identity, x-gzip\r\nContent-Encoding: br";
    assert_eq!(body(headers, &coded), Body { bytes: b"inner content".to_vec(), complete: true });
}

#[test]
fn what_cannot_be_decoded_is_given_as_it_is() {
    let endless = format!("Content-Encoding: {}", "gzip,".repeat(1000));
    for header in ["Content-Encoding: new", "Content-Encoding: gzip", "Transfer-Encoding: chunked", &endless]
    {
        assert_eq!(body(header, b"plain\ntext"), Body { bytes: b"plain\ntext".to_vec(), complete: false });
    }
    assert_eq!(body("Transfer-Encoding: chunked", b"2\r\nlonger\r\n").bytes, b"longer\r\n");
}

#[test]
fn decompression_is_bounded() {
    let at_bound = zstd::encode_all(&[0; 1 << 20][..], 1).unwrap().repeat(LARGEST_CONTENT >> 20);
    for (times, complete) in [(1, true), (1000, false)] {
        let body = body("Content-Encoding: zstd", &at_bound.repeat(times));
        assert_eq!((body.bytes.len(), body.complete), (LARGEST_CONTENT, complete));
    }
}

#[test]
fn damage_causes_no_panic_and_a_checksum_finds_it() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let text = &text()[..2000];
    for (header, coded) in codings(text) {
        for _ in 0..200 {
            let mut damaged = coded.clone();
            damaged[rng.random_range(0..coded.len())] = rng.random();
            let body = body(header, &damaged);
            assert!(!header.ends_with("gzip") || !body.complete || body.bytes == text);
        }
    }
}
