//! A private Docker engine, with one image that holds BusyBox.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::installed;
use super::proxy::wait_until;
use crate::folder::Folder;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/test-engine.sh");
const IMAGE: &str = "bench/busybox:1";

pub(super) struct Engine {
    script: Child,
    programs: PathBuf,
    pub(super) folder: Folder,
}

impl Engine {
    pub(super) fn start() -> Option<Self> {
        let (programs, folder) = (installed("peers/docker")?, Folder::new());
        if !rustix::process::geteuid().is_root() {
            println!("  SKIPPED: a Docker engine needs root");
            return None;
        }
        let plugins = folder.path(".docker/cli-plugins");
        fs::create_dir_all(&plugins).unwrap();
        symlink(programs.join("docker-compose"), plugins.join("docker-compose")).unwrap();
        let mut script = with_docker(&folder, &programs, SCRIPT);
        let script = script.arg(folder.path("")).stdin(Stdio::piped()).spawn().unwrap();
        let mut engine = Self { script, programs, folder };
        let Self { script, programs, folder } = &mut engine;
        wait_until(folder, script, || {
            with_docker(folder, programs, "docker").arg("info").status().unwrap().success()
        });
        engine.shell(&format!(
            "mkdir -p image/bin; mkdir -m 700 image/root; mkdir -m 1777 image/tmp; cp /usr/bin/busybox image/bin
             for name in $(busybox --list | grep -vx busybox); do ln -s busybox image/bin/$name; done
             tar -C image -c . | docker import - {IMAGE}"
        ));
        Some(engine)
    }

    /// It finds this engine, and no other.
    pub(super) fn program(&self, program: impl AsRef<Path>) -> Command {
        with_docker(&self.folder, &self.programs, program)
    }

    /// The seconds that it took.
    pub(super) fn shell(&self, script: &str) -> f64 {
        self.folder.time(self.program("sh").args(["-ec", script]))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        let _ = self.script.wait();
    }
}

fn with_docker(folder: &Folder, programs: &Path, program: impl AsRef<Path>) -> Command {
    let mut command = folder.program(program);
    command.env("PATH", format!("{}:/usr/sbin:/usr/bin:/sbin:/bin", programs.display()));
    command.env("DOCKER_HOST", format!("unix://{}", folder.path("docker.sock").display()));
    command
}

/// A service of a Compose file that is never pulled, and stops at once.
pub(super) fn service(command: &[&str], networks: &[String]) -> serde_json::Value {
    serde_json::json!({
        "image": IMAGE, "pull_policy": "never", "x-local": true, "stop_signal": "SIGKILL",
        "command": command, "networks": networks,
    })
}
