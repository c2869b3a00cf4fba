//! What a reference means.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiltyard_image::Reference;

use crate::Desk;

#[test]
fn references_are_read_as_docker_reads_them_and_a_missing_path_is_never_fetched() {
    let desk = Desk::new();
    desk.write("root/etc/motd", "");
    let parse = |text: &str| Reference::parse(text, &desk.path(""));
    assert_eq!(parse("root").unwrap(), None);
    let digest = format!("sha256:{}", "a".repeat(64));
    for (text, full) in [
        (" debian:12 ", "docker.io/library/debian:12"),
        ("docker://lab/app", "docker.io/lab/app:latest"),
        ("index.docker.io/debian:12", "docker.io/library/debian:12"),
        ("Registry.Test:5000/a/b:V1", "registry.test:5000/a/b:V1"),
        ("[::1]:5000/a:1", "[::1]:5000/a:1"),
        (&format!("localhost/a:1@{digest}"), &format!("localhost/a@{digest}")),
    ] {
        assert_eq!(parse(text).unwrap().unwrap().to_string(), full);
    }
    for (text, cause) in [
        ("rot", "needs a tag or a digest"),
        ("./gone:1", "no layout or archive"),
        ("gone.tar:1", "no layout or archive"),
        ("https://registry.test/a:1", "not a URL"),
        ("App:1", "lower-case"),
        ("registry.test/a/../b:1", "lower-case"),
        ("a:1?x", "a tag holds"),
        ("a@sha256:12", "64 lower-case"),
        ("", "1 to 4096"),
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_reference_in_full_means_the_same(text in "[ab./:1é@-]{0,6}[ab]:[ab1]") {
        let parse = |text: &str| Reference::parse(text, "/nowhere".as_ref()).ok().flatten();
        if let Some(reference) = parse(&text) {
            prop_assert_eq!(parse(&format!("docker://{reference}")), Some(reference));
        }
    }
}
