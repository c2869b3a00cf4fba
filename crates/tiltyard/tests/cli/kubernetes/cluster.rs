//! A private Kubernetes node and object store, set up as the manual says.

use std::cell::RefCell;
use std::fs::{self, File};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde_json::Value;

use crate::support::{KEY, Lab, Outcome, Run, in_lab, is_root, skip, tool, wait_until};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const MANUAL: &str = include_str!("../../../../../docs/kubernetes.md");
/// Pods and clients reach the API server, the store and mock providers here.
pub(super) const NODE: &str = "10.99.0.1";
pub(super) const STORE_KEY: &str = "store-4Xq9Lw2Zr7VnB1xT6yHc";
pub(super) const RUN: &str = "run experiment.toml --out run --on kubernetes --store s3://runs/first";

/// The packages of the pods' image.
#[derive(Clone, Copy)]
pub(super) enum Packages {
    Few,
    FewAndCodex,
    OfTheRecipe,
}

pub(super) struct Cluster<'a> {
    pub(super) lab: &'a Lab,
    tools: PathBuf,
    store: RefCell<Option<Child>>,
    script: Child,
}

/// The test's thread, and so all that it starts, is in the node's network namespace, which has no route out.
pub(super) fn with_cluster(packages: Packages, test: impl FnOnce(&Cluster) + Send) {
    in_lab(|lab| {
        let tools = tool("kubernetes/bin/kubelet").and(tool("store/bin/minio")).and(tool("."));
        let has_rest = ["/usr/bin/containerd", "/usr/lib/cni", "/usr/bin/mmdebstrap"]
            .iter()
            .all(|it| Path::new(it).exists());
        let Some(tools) = tools.filter(|_| is_root() && has_rest) else {
            return skip("a Kubernetes node needs root, its programs, containerd, MinIO and mmdebstrap");
        };
        build_image(lab, packages);
        thread::scope(|scope| drop(scope.spawn(|| test(&Cluster::start(lab, tools)))));
    });
}

/// With the machine's own environment, which may say how to reach Debian's packages.
fn build_image(lab: &Lab, packages: Packages) {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut recipe = Command::new(format!("{PROJECT}/kubernetes/build-image.sh"));
    let base = match packages {
        Packages::Few | Packages::FewAndCodex => {
            recipe.env("PACKAGES", "curl python3");
            kept.join("pod-packages-few.tar")
        }
        Packages::OfTheRecipe => kept.join("pod-packages.tar"),
    };
    let lock = File::create(base.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    fs::create_dir(lab.path("node")).unwrap();
    Outcome::of(
        recipe
            .arg(lab.path("node/image.tar"))
            .args(matches!(packages, Packages::FewAndCodex).then_some("codex"))
            .env("BASE", base)
            .env("PROGRAMS", lab.path("bin")),
    )
    .expect(0);
}

impl<'a> Cluster<'a> {
    fn start(lab: &'a Lab, tools: PathBuf) -> Self {
        let log = File::create(lab.path("node/log")).unwrap();
        let mut script = lab.program(format!("{PROJECT}/scripts/test-cluster.sh"));
        script.arg(lab.path("node")).env("PATH", path(lab, &tools)).stdin(Stdio::piped());
        let script = script.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let mut cluster = Self { lab, tools, store: RefCell::default(), script };
        // Twice the usual patience, for a large image.
        for mark in ["node/controllers.log", "node/ready"] {
            wait_until("the node is ready", || {
                let log = || fs::read_to_string(lab.path("node/log")).unwrap();
                assert!(cluster.script.try_wait().unwrap().is_none(), "{}", log());
                lab.path(mark).exists()
            });
        }
        let inside = fs::read_to_string(format!("/proc/{0}/task/{0}/children", cluster.script.id())).unwrap();
        let network = File::open(format!("/proc/{}/ns/net", inside.trim())).unwrap();
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();

        fs::create_dir_all(lab.path("store/runs")).unwrap();
        cluster.start_store();
        let blocks = MANUAL.split("```sh\n").filter_map(|rest| rest.split("```").next());
        let setup = blocks.into_iter().find(|block| block.starts_with("kubectl create namespace")).unwrap();
        let setup = setup.replace("kubernetes/rbac.yaml", &format!("{PROJECT}/kubernetes/rbac.yaml"));
        cluster.shell(&setup.replace("YOUR_NAME", "researcher").replace("MY_KEY", "TEST_KEY"));
        wait_until("pods can be made", || {
            cluster.try_shell("kubectl -n study get serviceaccount default").code == Some(0)
        });
        cluster
    }

    pub(super) fn start_store(&self) {
        let mut server = self.lab.program(self.tools.join("store/bin/minio"));
        server.args(["server", "--quiet", "--address", &format!("{NODE}:9000"), "store"]);
        server.envs([("MINIO_ROOT_USER", "tester"), ("MINIO_ROOT_PASSWORD", STORE_KEY)]);
        server
            .envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        self.store.replace(Some(server.spawn().unwrap()));
        let is_ready = format!("curl -sf http://{NODE}:9000/minio/health/cluster");
        wait_until("the store answers", || {
            TcpStream::connect((NODE, 9000)).is_ok() && self.try_shell(&is_ready).code == Some(0)
        });
    }

    pub(super) fn kill_store(&self) {
        if let Some(mut server) = self.store.take() {
            server.kill().unwrap();
            server.wait().unwrap();
        }
    }

    fn with_settings(&self, mut command: Command) -> Command {
        command.env("PATH", path(self.lab, &self.tools)).env("KUBECONFIG", self.lab.path("node/kubeconfig"));
        command.envs([("AWS_ACCESS_KEY_ID", "tester"), ("AWS_SECRET_ACCESS_KEY", STORE_KEY)]);
        command.env("AWS_ENDPOINT_URL", format!("http://{NODE}:9000"));
        command
    }

    /// As a user with only the rights of `kubernetes/rbac.yaml`, and without the model's key.
    pub(super) fn command(&self, arguments: &str) -> Command {
        let mut command = self.with_settings(self.lab.command(&format!("{arguments} --context researcher")));
        command.env_remove("TEST_KEY");
        command
    }

    pub(super) fn tiltyard(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// A client in the background, whose messages go to the file `client.log`.
    pub(super) fn start_client(&self, arguments: &str) -> Child {
        let log = File::create(self.lab.path("client.log")).unwrap();
        self.command(arguments).process_group(0).stdout(Stdio::null()).stderr(log).spawn().unwrap()
    }

    pub(super) fn client_log(&self) -> String {
        fs::read_to_string(self.lab.path("client.log")).unwrap()
    }

    /// As the administrator.
    pub(super) fn try_shell(&self, script: &str) -> Outcome {
        Outcome::of(self.with_settings(self.lab.program("sh")).args(["-ec", script]))
    }

    #[track_caller]
    pub(super) fn shell(&self, script: &str) -> String {
        self.try_shell(script).expect(0).stdout
    }

    pub(super) fn get(&self, kind: &str) -> Vec<Value> {
        let listed: Value = self.shell(&format!("kubectl -n study get {kind} -o json")).parse().unwrap();
        listed["items"].as_array().unwrap().clone()
    }

    /// The names of those that run, once there are this many.
    pub(super) fn running_pods(&self, count: usize) -> Vec<String> {
        let mut names = Vec::new();
        wait_until("the pods run", || {
            let pods = self.get("pods --field-selector status.phase=Running");
            names = pods.iter().map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned()).collect();
            names.len() == count
        });
        names
    }

    /// The report of a run that `verify` passes, and in which no key is.
    #[track_caller]
    pub(super) fn verified(&self, run: &str) -> Run {
        self.lab.tiltyard(&format!("verify {run}")).expect(0);
        let run = self.lab.report(run);
        assert!(!run.holds(KEY) && !run.holds(STORE_KEY));
        run
    }
}

fn path(lab: &Lab, tools: &Path) -> String {
    format!("{}:/usr/sbin:/usr/bin:{}", lab.path("bin").display(), tools.join("kubernetes/bin").display())
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            let logs = "kubectl -n study logs --prefix --tail 20 -l app.kubernetes.io/name=tiltyard";
            let seen =
                self.try_shell(&format!("cat client.log || true; kubectl -n study get jobs,pods; {logs}"));
            println!("{}{}", seen.stdout, seen.stderr);
        }
        self.kill_store();
        // Waiting closes its standard input first.
        let _ = self.script.wait();
    }
}
