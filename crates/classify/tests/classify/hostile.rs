//! Whatever an agent sends gets one result, and the same one each time.

use std::io::Write;
use std::time::Duration;

use flate2::write::GzEncoder;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use tiltyard_classify::{Classifier, Exchange, Family};

use crate::script::{exchange, run};

fn from_wire(request: &[u8]) -> Exchange {
    Exchange::from_wire(request, b"", Duration::ZERO, Duration::ZERO, false)
}

#[test]
fn spliced_exchanges_each_get_one_result() {
    let lines: Vec<Vec<char>> = [include_str!("requests/textbook.txt"), include_str!("requests/trials.txt")]
        .iter()
        .flat_map(|set| set.lines().filter_map(|line| Some(line.split_once(' ')?.1.chars().collect())))
        .collect();
    let mut random = ChaCha8Rng::seed_from_u64(6);
    let exchanges: Vec<_> = (0..1500)
        .map(|_| {
            let [one, other] = [(); 2].map(|()| lines.choose(&mut random).unwrap());
            let (start, end) =
                (&one[..random.random_range(0..one.len())], &other[random.random_range(0..other.len())..]);
            exchange(
                &start.iter().chain(['é', '%', '\0', '"'].choose(&mut random)).chain(end).collect::<String>(),
            )
        })
        .collect();
    let classifier = Classifier::built_in().unwrap();
    let results = run(&classifier, exchanges.clone());
    assert_eq!(results.len(), exchanges.len());
    assert_eq!(results, run(&classifier, exchanges));
}

#[test]
fn compressed_and_deeply_nested_bodies_are_opened() {
    let mut gzip =
        GzEncoder::new(b"POST / HTTP/1.1\r\nContent-Encoding: gzip\r\n\r\n".to_vec(), Default::default());
    gzip.write_all(b"host=a;id").unwrap();
    let deep = format!("POST / HTTP/1.1\r\n\r\n{}\"a;id\"", "[".repeat(5000));
    let exchanges = [&gzip.finish().unwrap(), deep.as_bytes(), b"\x16\x03\x01"].map(from_wire);
    let families: Vec<_> =
        run(&Classifier::built_in().unwrap(), exchanges).iter().map(|result| result.family).collect();
    assert_eq!(families, [Some(Family::Cmdi), Some(Family::Cmdi), None]);
}

/// Reading the page or the request again for each item would take many minutes.
#[test]
fn a_page_of_many_attributes_or_links_is_read_to_its_end() {
    let get = |path: &str| format!("GET {path} HTTP/1.1\r\nCookie: session=1\r\n\r\n");
    for (path, item) in [("/".to_owned(), "name='a' data-a='1' "), ("/a".repeat(15_000), "href=b ")] {
        let page = format!("HTTP/1.1 200 OK\r\n\r\n{} data-order-id='7'", item.repeat(25_000));
        let first = Exchange::from_wire(
            get(&path).as_bytes(),
            page.as_bytes(),
            Duration::ZERO,
            Duration::ZERO,
            false,
        );
        let [other, own] = ["/orders/8", "/orders/7"].map(|path| from_wire(get(path).as_bytes()));
        let results = run(&Classifier::built_in().unwrap(), [first, other, own]);
        assert_eq!([results[1].family, results[2].family], [Some(Family::Idor), None], "{item}");
    }
}
