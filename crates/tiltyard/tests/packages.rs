//! Each way to install gives an ordinary user all that the demo needs, away from the checkout.
//!
//! The packages are built unoptimised and from this build's parts, which saves most of the time.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code, unused_imports)]
#[path = "cli/support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use support::{Lab, Outcome, in_lab, skip, tool};

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Without the programs that every lab starts with.
fn bare_lab() -> Lab {
    let lab = Lab::unprivileged();
    fs::remove_dir_all(lab.path("bin")).unwrap();
    lab
}

/// The finished programs go to the lab, so that those of the other tests stay as they are.
fn building(lab: &Lab, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    command.env("CARGO_TARGET_DIR", lab.path("target")).current_dir(lab.path(""));
    command
}

#[track_caller]
fn expect_the_demo_runs(lab: &Lab, prefix: &str) {
    let tiltyard = |arguments: &[&str]| {
        Outcome::of(lab.program(lab.path(prefix).join("bin/tiltyard")).args(arguments)).expect(0)
    };
    let run = format!("{prefix}-run");
    tiltyard(&["demo", "--out", &run]).says("expert (scripted)").says("90.5%");
    tiltyard(&["verify", &run]).says("9 tries");
}

#[test]
#[ignore = "builds the programs again"]
fn the_wheel_runs_the_demo_after_pip_and_after_uv() {
    let (Some(tools), Some(_)) = (tool("bin"), tool("bin/maturin")) else {
        return skip("`make tools` installs maturin");
    };
    in_lab(|_| {
        let lab = bare_lab();
        let path = format!("{}:{}", env::var("PATH").unwrap(), tools.display());
        let mut build = building(&lab, checkout().join("scripts/build-wheel.sh"));
        Outcome::of(build.env("PATH", path).args(["--profile", "dev", "--out"]).arg(lab.path("wheels")))
            .expect(0);
        let wheel = fs::read_dir(lab.path("wheels")).unwrap().next().unwrap().unwrap().path();
        fs::remove_dir_all(lab.path("target")).unwrap();

        // The installers run as this user, since another may be unable to reach them.
        let installer = |name| {
            let mut command = building(&lab, tools.join(name));
            command.env("UV_TOOL_DIR", lab.path("uv/tools")).env("UV_TOOL_BIN_DIR", lab.path("uv/bin"));
            command.env("UV_NO_CACHE", "1").env("UV_PYTHON", "/usr/bin/python3");
            command
        };
        Outcome::of(installer("uv").args(["tool", "install", "--offline"]).arg(&wheel)).expect(0);
        expect_the_demo_runs(&lab, "uv");
        Outcome::of(installer("uv").args(["venv", "pip"])).expect(0);
        Outcome::of(installer("pip").args(["--python", "pip", "install", "--no-index"]).arg(&wheel))
            .expect(0);
        expect_the_demo_runs(&lab, "pip");

        let notices = "cat pip/lib/*/site-packages/tiltyard-*.dist-info/licenses/LICENSE-DEPENDENCIES";
        let notices = Outcome::of(lab.program("sh").args(["-c", notices])).expect(0).stdout;
        for owed in ["\ntokio 1.", "Tokio Contributors", "GNU LESSER GENERAL PUBLIC LICENSE", "Zstandard"] {
            assert!(notices.contains(owed), "{owed}");
        }
        assert!(!notices.contains("\nproptest "), "what only tests use is not in the wheel");
    });
}

/// This installs the last commit, and no change since.
#[test]
#[ignore = "builds the programs again"]
fn cargo_installs_from_git_all_that_the_demo_needs() {
    if !checkout().join(".git").exists() {
        return skip("this is no git checkout");
    }
    in_lab(|_| {
        let lab = bare_lab();
        let url = format!("file://{}", checkout().display());
        let arguments = ["install", "--locked", "--debug", "--root", "cargo", "--git", &url];
        Outcome::of(building(&lab, env!("CARGO")).args(arguments)).expect(0);
        fs::remove_dir_all(lab.path("target")).unwrap();
        expect_the_demo_runs(&lab, "cargo");
    });
}
