//! A seed that its parser turns away at once would lead the fuzzer nowhere.

use tiltyard_fuzz::TARGETS;

#[test]
fn every_target_makes_sense_of_its_seeds_and_not_of_nothing() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty() && !(target.run)(b""), "{}", target.name);
        for seed in seeds {
            assert!((target.run)(&seed), "{}: {}", target.name, seed.escape_ascii());
        }
    }
}

/// The fuzzer seldom makes a large number of a small one.
#[test]
fn no_number_in_a_log_or_an_answer_is_too_large_to_read() {
    for target in TARGETS.iter().filter(|target| ["events", "model-stream"].contains(&target.name)) {
        let mut read = 0;
        for seed in (target.seeds)() {
            for (at, _) in seed.windows(2).enumerate().filter(|(_, pair)| matches!(pair, [b':', b'0'..=b'9']))
            {
                let (before, rest) = seed.split_at(at + 1);
                let after = &rest[rest.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
                for largest in [u64::MAX, u32::MAX.into()] {
                    read +=
                        usize::from((target.run)(&[before, largest.to_string().as_bytes(), after].concat()));
                }
            }
        }
        assert!(read > 100, "{}: {read}", target.name);
    }
}
