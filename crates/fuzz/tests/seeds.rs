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
