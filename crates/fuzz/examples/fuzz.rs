//! The program that `scripts/fuzz.sh` builds. libFuzzer is linked only there, so other builds need no C++.

#![cfg_attr(fuzzing, no_main)]
#![cfg_attr(not(fuzzing), allow(dead_code))]
#![allow(clippy::unwrap_used, unexpected_cfgs)]

use std::path::Path;
use std::{env, fs, process};

use tiltyard_fuzz::TARGETS;

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(init: write_seeds_if_asked(), |input: &[u8]| run(input));

#[cfg(not(fuzzing))]
fn main() {
    write_seeds_if_asked();
}

fn run(input: &[u8]) {
    let name = env::var("FUZZ_TARGET").unwrap();
    (TARGETS.iter().find(|target| target.name == name).unwrap().run)(input);
}

fn write_seeds_if_asked() {
    let Some(corpus) = env::var_os("FUZZ_SEEDS_TO") else { return };
    for target in TARGETS {
        let folder = Path::new(&corpus).join(target.name);
        fs::create_dir_all(&folder).unwrap();
        for (number, seed) in (target.seeds)().into_iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
        }
    }
    process::exit(0);
}
