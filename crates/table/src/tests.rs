use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::number::{fraction, whole};
use super::{read, text_cell};

fn rows(bytes: impl AsRef<[u8]>) -> Result<Vec<(String, u64, f64)>, String> {
    let mut rows = Vec::new();
    let result = read(bytes.as_ref(), &["name", "all_tokens", "rate"], |row| {
        rows.push((row.text("name")?.to_owned(), row.whole("all_tokens")?, row.fraction("rate", 1.0)?));
        Ok(())
    });
    result.map(|()| rows).map_err(|error| error.to_string())
}

#[test]
fn saved_forms_read_as_the_clean_one() {
    let clean = "name,all_tokens,rate\né,1200,0.5\n";
    let expected = Ok(vec![("é".to_owned(), 1200, 0.5)]);
    for text in [
        clean,
        "\u{feff}sep=;\r\nMy results, 2 of them\r\n;;\r\nName;All Tokens;RATE;\r\né;1.200;0,5;\r\n;;\r\n",
        "rate\tnote\tname\tall-tokens\r50%\t\"a\rb\"\t é \t1200.00\r",
        ",name,all_tokens,rate\n,name,all_tokens,rate\n\n0, \"é\",\"1,200\",.5",
    ] {
        assert_eq!(rows(text), expected, "{text}");
    }
    let utf16: Vec<_> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(rows(utf16), expected);
}

#[test]
fn mistakes_name_their_line_and_cause() {
    for (bytes, message) in [
        (&b""[..], "line 1: it is empty"),
        (b"Title\nname;rate\n", "line 2: the header lacks all_tokens"),
        (b"name,rate,all_tokens,Rate\n", "line 1: the header has more than one column named rate"),
        (b"name,all_tokens,rate\r\n\r\na,1,0,5\r\n", "line 3: it has more cells"),
        (b"name,all_tokens,rate\ra,1,1\ra,1\r", "line 3: rate is empty"),
        (b"name,all_tokens,rate\na,1,NaN\n", "line 2: rate is \"NaN\", not a number from 0 to 1"),
        (b"name;all_tokens;rate\na;1,000;1\n", "line 2: all_tokens is \"1,000\", in which the mark"),
        (b"name,all_tokens,rate,note\na,1,1,\"open\nb,1,0,\n", "line 2: a quote opens"),
        (b"name,all_tokens,rate,note\na,1,1,\"one\nb,1,0,\nc,1,0,\"two\n", "line 2: a quote opens"),
        (b"name,all_tokens,rate\n\xe9,1,1\n", "line 2: this is not UTF-8"),
    ] {
        let error = rows(bytes).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn numbers_are_never_guessed() {
    for text in
        ["2000000", "2,000,000", "2.000.000,00", "2 000 000", "20,00,000", "2000000.000", "2'000'000.0"]
    {
        assert_eq!(whole(text, false), Ok(2_000_000), "{text}");
    }
    assert_eq!((whole("2,000", true), whole("0.000", true)), (Ok(2000), Ok(0)));
    for text in ["2.000", "1.5", "0.125", "-1", "1,23", "1.63E+06", "1000000000001", "1,234.567", "."] {
        assert!(whole(text, true).is_err(), "{text}");
    }
    assert_eq!((fraction("25 %", 100.0), fraction("25", 1.0)), (Some(0.25), None));
}

#[test]
fn any_text_gives_rows_in_range_or_an_error() {
    let pieces = ["1", "000", ",", ",", ".", "\"", "\n", "\r", "é", "\u{a0}", "%", ";", "a,1,"];
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut read_rows = 0;
    for _ in 0..3000 {
        let body: String =
            (0..random.random_range(0..8)).map(|_| pieces[random.random_range(0..pieces.len())]).collect();
        for (_, _, rate) in rows(format!("name,all_tokens,rate\n{body}")).unwrap_or_default() {
            assert!((0.0..=1.0).contains(&rate));
            read_rows += 1;
        }
    }
    assert!(read_rows > 0);
}

#[test]
fn a_text_cell_is_no_formula_and_reads_back() {
    assert_eq!(
        ["=1+1", "a;@b", "1-2", "4o", "'a"].map(text_cell),
        ["'=1+1", "\"a;'@b\"", "'1-2", "4o", "'a"]
    );
    let (mut random, letters) =
        (ChaCha8Rng::seed_from_u64(8), Vec::from_iter("'=+-@＝;,\"\t\n 1e.x".chars()));
    for _ in 0..5000 {
        let drawn: String =
            (0..random.random_range(0..6)).map(|_| letters[random.random_range(..letters.len())]).collect();
        let name = format!("{drawn}x").trim().to_owned();
        let (cell, mut read_back) = (text_cell(&name), String::new());
        let mut pieces = cell.strip_prefix('"').unwrap_or(&cell).split([';', '\t', '\n']);
        assert!(!pieces.any(|piece| piece.trim().starts_with(['=', '+', '-', '@', '＝'])), "{cell:?}");
        let table = format!("name,n\n{cell},1\n");
        read(table.as_bytes(), &["name", "n"], |row| row.name("name").map(|it| read_back = it.into()))
            .unwrap();
        assert_eq!(read_back, name);
    }
}
