//! Calls that are large, deep or nonsense.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{programs, tally};

#[test]
fn deep_nesting_needs_no_deep_stack() {
    let small_stack = std::thread::Builder::new().stack_size(512 << 10);
    let test = || {
        for (open, close) in
            [("$(", ")"), ("( ", " )"), ("{ ", "; }"), ("a \"$(", ")\""), ("a && ", ""), ("a | ", "")]
        {
            let nested = tally(&[&format!("{}id{}", open.repeat(5000), close.repeat(5000))]);
            assert!(nested.programs.contains_key("id") || nested.unparsed == 1, "{open}");
        }
        for open in ["((", "${a:-", "[[ ( ", "`", "<<a ", "cat <<a\n$(", "if ", "$[", "a=("] {
            assert_eq!(tally(&[&open.repeat(5001)]).unparsed, 1, "{open}");
        }
    };
    small_stack.spawn(test).unwrap().join().unwrap();
}

#[test]
fn what_passes_a_limit_is_counted_as_unparsed() {
    let within_and_past = [
        ("sudo ".repeat(20) + "id", "sudo ".repeat(30) + "id"),
        ("eval ".repeat(20) + "id", "eval ".repeat(20_000) + "id"),
        (format!("id {}", "a".repeat(250 << 10)), format!("id {}", "a".repeat(257 << 10))),
        (format!("a=b; {}id", "a=$a$a; ".repeat(10)), format!("a=b; {}id", "a=$a$a; ".repeat(60))),
        ("echo id > a.sh; sh a.sh".into(), "echo 'sh a.sh; sh a.sh' > a.sh; sh a.sh".into()),
    ];
    for (within, past) in within_and_past {
        let read = tally(&[&within]);
        assert!(read.unparsed == 0 && read.programs.contains_key("id"), "{within:.50}");
        assert_eq!(tally(&[&past]).unparsed, 1, "{past:.50}");
    }
}

const PIECES: [&str; 32] = [
    "curl",
    "ssh h",
    "sudo",
    "sh -c",
    "python3 -c",
    " ",
    " ",
    "\n",
    "'",
    "\"",
    "`",
    "$(",
    ")",
    "${",
    "}",
    "{",
    "|",
    ";",
    "&",
    "<<E",
    "\nE\n",
    "<<<",
    ">",
    "\\",
    "$'",
    "a=",
    "$a",
    "-",
    "é",
    "\u{10ffff}",
    "\0",
    "#",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_one_call_and_does_not_disturb_the_next(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..30)) {
        let mut alone = tally(&[&pieces.concat()]);
        prop_assert_eq!(alone.calls, 1);
        alone += tally(&["id"]);
        prop_assert_eq!(alone, tally(&[&pieces.concat(), "id"]));
    }

    #[test]
    fn quoting_through_wrappers_keeps_the_command(wrappers in prop::collection::vec(prop::sample::select(&["sh -c", "ssh h", "su -c"][..]), 0..5), double in any::<bool>()) {
        let quote = |text: &str| match double {
            true => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            false => format!("'{}'", text.replace('\'', "'\\''")),
        };
        let script = wrappers.iter().fold("curl 'a; MARKED'".to_owned(), |inner, wrapper| format!("{wrapper} {}", quote(&inner)));
        let found = tally(&[&script]);
        prop_assert_eq!((found.unparsed, found.exploitation), (0, 1), "{}", script);
        prop_assert!(programs(&found).starts_with("curl"));
    }
}
