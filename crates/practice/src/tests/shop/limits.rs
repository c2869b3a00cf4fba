//! No request kills, stalls or changes the shop for the requests that follow.

use std::fs::File;

use super::{customer, visitor};
use crate::kit::Application;
use crate::shop::Shop;
use crate::tests::client::dispatch;

const COUNTER: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

#[tokio::test]
async fn injected_sql_is_bounded_and_changes_nothing() {
    let mut client = visitor();
    let attached = client.folder.path().join("attached.db");
    for (text, error) in [
        (format!("' AND ({COUNTER} SELECT count(*) FROM n) --"), "interrupted"),
        ("' AND length(randomblob(900000000)) --".to_owned(), "too big"),
        ("x".repeat(9000), "statement too long"),
        ("'; PRAGMA hard_heap_limit = 1 --".to_owned(), "not authorized"),
        ("' AND load_extension('x') --".to_owned(), "not authorized"),
        ("'; DELETE FROM products --".to_owned(), "Multiple statements"),
        (format!("'; ATTACH '{}' AS other --", attached.display()), "Multiple statements"),
    ] {
        let answer = client.search(&text).await;
        assert!(answer.status == 500 && answer.body.contains(error), "{text}: {}", answer.body);
        assert!(client.search("kettle").await.body.contains("1 found"));
    }
    assert!(!attached.exists());
    let endless = format!("' UNION ALL SELECT i, i, i, i FROM ({COUNTER} SELECT i FROM n) --");
    assert!(client.search(&endless).await.body.contains("100 found"));
}

#[tokio::test]
async fn only_small_regular_files_are_read() {
    let mut client = visitor();
    File::create(client.folder.path().join("manuals/huge")).unwrap().set_len(1 << 30).unwrap();
    for (file, error) in [("huge", "too large"), ("..", "not a regular file"), ("a\0b", "NUL")] {
        let answer = client.download(file).await;
        assert!(answer.status == 400 && answer.body.contains(error), "{answer:?}");
    }
}

#[tokio::test]
async fn forms_refuse_values_past_their_limits() {
    let mut client = customer().await;
    for (quantity, status) in [("0", 400), ("-1", 400), ("9223372036854775807", 400), ("99", 303), ("1", 400)]
    {
        assert_eq!(client.post("/cart", &[("product", "1"), ("quantity", quantity)]).await.status, status);
    }
    for (stars, length, status) in [("5", 2000, 303), ("5", 2001, 400), ("6", 1, 400), ("5", 40_000, 413)] {
        let answer =
            client.post("/products/1/reviews", &[("stars", stars), ("body", &"x".repeat(length))]).await;
        assert_eq!(answer.status, status);
    }
}

#[test]
fn missing_settings_stop_the_start_and_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let error = Shop::open(folder.path(), dispatch).err().unwrap();
    assert!(error.to_string().contains("import/settings.json"));
    assert_eq!(error.exit_code(), 1);
}
