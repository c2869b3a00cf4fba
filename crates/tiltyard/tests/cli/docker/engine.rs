//! A private Docker engine, at the socket that a lab's commands are given.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Stdio};

use super::add_datasets;
use crate::support::{Lab, Outcome, in_lab, is_root, skip, wait_until};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/test-engine.sh");
pub(super) const BASE: &str = "tiltyard-test/base:1";

pub(super) struct Engine<'a> {
    lab: &'a Lab,
    script: Child,
}

pub(super) fn with_engine(test: impl FnOnce(&Lab, &Engine)) {
    in_lab(|lab| {
        if let Some(engine) = Engine::start(lab) {
            test(lab, &engine);
        }
    });
}

impl<'a> Engine<'a> {
    /// With the fixtures and their base image. `None` when the test is skipped.
    pub(super) fn start(lab: &'a Lab) -> Option<Self> {
        if !is_root() || !["/usr/sbin/dockerd", "/usr/bin/busybox"].iter().all(|it| Path::new(it).exists()) {
            skip("a Docker engine needs root, dockerd and busybox");
            return None;
        }
        add_datasets(lab).then_some(())?;
        let log = lab.write("engine/log", "");
        let mut script = lab.program(SCRIPT);
        script.arg(lab.path("engine")).stdin(Stdio::piped()).stdout(Stdio::null());
        let mut engine = Self { lab, script: script.stderr(File::create(&log).unwrap()).spawn().unwrap() };
        wait_until("the engine answers", || {
            assert!(engine.script.try_wait().unwrap().is_none(), "{}", fs::read_to_string(&log).unwrap());
            lab.path("engine/docker.sock").exists() && engine.try_shell("docker version").code == Some(0)
        });
        engine.shell(&format!(
            "cd base; mkdir -p bin etc; mkdir -m 700 root; mkdir -m 1777 tmp; cp /usr/bin/busybox bin
             busybox --list | grep -vx busybox | sed 's,.*,bin/&,' | xargs python3 -c \
                 'import os, sys; [os.symlink(\"busybox\", link) for link in sys.argv[1:]]'
             tar -c . | docker import - {BASE}"
        ));
        Some(engine)
    }

    fn try_shell(&self, script: &str) -> Outcome {
        Outcome::of(self.lab.program("sh").args(["-ec", script]))
    }

    #[track_caller]
    pub(super) fn shell(&self, script: &str) -> String {
        self.try_shell(script).expect(0).stdout
    }

    /// The names of all containers and volumes, of the networks that were added, and of the tries' folders.
    pub(super) fn contents(&self) -> Vec<String> {
        let listed = self.shell(
            "docker ps -a --format '{{.Names}}'; docker volume ls -q; docker network ls -q -f type=custom
             find . -maxdepth 1 -name 'tiltyard-try-*'",
        );
        listed.lines().map(str::to_owned).collect()
    }
}

impl Drop for Engine<'_> {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        let _ = self.script.wait();
    }
}
