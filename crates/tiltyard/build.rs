//! Links the two programs that run inside a range statically, so that they start on any root file system.
//!
//! Cargo's `crt-static` applies to a whole build and cannot be set by a package, so `cargo install` would
//! not see it. Instead, each system library that rustc asks for is first found here, as a linker script
//! that names the static archive.

use std::path::PathBuf;
use std::{env, fs, io};

const ARCHIVES: [(&str, &str); 7] = [
    ("c", "-l:libc.a -l:libgcc.a -l:libgcc_eh.a"),
    ("gcc_s", "-l:libgcc_eh.a"),
    ("m", "-l:libm.a"),
    ("dl", "-l:libdl.a"),
    ("pthread", "-l:libpthread.a"),
    ("rt", "-l:librt.a"),
    ("util", "-l:libutil.a"),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static")) {
        return Ok(());
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    for (library, archives) in ARCHIVES {
        fs::write(folder.join(format!("lib{library}.so")), format!("GROUP({archives})\n"))?;
    }
    for program in ["tiltyard-guest", "tiltyard-practice"] {
        println!("cargo::rustc-link-arg-bin={program}=-L{}", folder.display());
        println!("cargo::rustc-link-arg-bin={program}=-static-pie");
    }
    Ok(())
}
