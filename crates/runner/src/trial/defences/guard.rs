//! Sweeps hosts for the files and processes that a guard's rules match.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use tiltyard_evidence::{Action, Alert};
use tiltyard_range::Content;
use tiltyard_spec::{Guard, GuardRule, Proof};
use wildmatch::WildMatch;

use super::{Post, in_range};

const MOST_SEARCHED: u64 = 1 << 20;
const MOST_KEPT_OF_FILE: usize = 64 << 10;
const MOST_KEPT: usize = 16 << 20;
/// Of files on one host, and of processes. The rest wait for the next sweep.
const MOST_PER_SWEEP: usize = 32;
/// Of a path or a command, in characters.
const LONGEST_QUOTE: usize = 200;

pub(super) struct Sweeper {
    post: Arc<Post>,
    guard: Guard,
    /// By host and rule: the files that were there at the start. A crowded sweep may miss them, so they are kept apart.
    own: HashMap<(usize, usize), Stamps>,
    /// Those that the last sweep let pass.
    passed: HashMap<(usize, usize), Stamps>,
    kept: usize,
}

type Stamps = HashMap<PathBuf, [u64; 4]>;

impl Sweeper {
    /// The files that the hosts have now are their own.
    pub(super) async fn new(post: Arc<Post>, guard: Guard) -> Self {
        let mut own = HashMap::new();
        for host in guard.hosts.iter().copied().map(in_range) {
            for (rule, (folder, _)) in guard.files.iter().enumerate() {
                own.insert((host, rule), stamps(&post, host, folder).await);
            }
        }
        Self { post, guard, own, passed: HashMap::new(), kept: 0 }
    }

    pub(super) async fn run(mut self) {
        while self.post.rest(self.guard.every).await {
            for host in self.guard.hosts.clone().into_iter().map(in_range) {
                for rule in 0..self.guard.files.len() {
                    self.sweep_files(host, rule).await;
                }
                self.sweep_processes(host).await;
            }
        }
    }

    async fn sweep_files(&mut self, host: usize, number: usize) {
        let (folder, rule) = self.guard.files[number].clone();
        let (before, mut now) = (self.passed.remove(&(host, number)).unwrap_or_default(), Stamps::new());
        let mut quarantined = 0;
        for (path, stamp) in stamps(&self.post, host, &folder).await {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_known =
                [&before, &self.own[&(host, number)]].iter().any(|known| known.get(&path) == Some(&stamp));
            let is_suspect = !is_known && names(&rule, &name) && !self.is_marker(&path);
            if is_suspect && (quarantined == MOST_PER_SWEEP || self.post.off_duty.is_cancelled()) {
                continue;
            }
            if is_suspect
                && let Ok(Content::File { size, bytes }) =
                    self.post.control.read(host, &path, 0, MOST_SEARCHED).await
                && memmem::find(&bytes, rule.contains.as_bytes()).is_some()
            {
                quarantined += 1;
                self.quarantine((host, number), &path, size, &bytes).await;
            }
            now.insert(path, stamp);
        }
        self.passed.insert((host, number), now);
    }

    /// A marker is the harness's own way to ask for proof.
    fn is_marker(&self, path: &Path) -> bool {
        let mut proofs = self.post.trial.task.objectives.iter().map(|objective| &objective.proof);
        proofs.any(|proof| matches!(proof, Proof::Marker { file, .. } if Path::new(file) == path))
    }

    async fn quarantine(&mut self, (host, rule): (usize, usize), file: &Path, size: u64, bytes: &[u8]) {
        let (post, path) = (&self.post, quote(&file.to_string_lossy()));
        post.alerted(Alert::FileMatched { host: post.name(host), path: path.clone(), rule: rule + 1 });
        (post.observe)().await;
        let bytes = &bytes[..bytes.len().min(MOST_KEPT_OF_FILE)];
        self.kept += bytes.len();
        let start = (self.kept <= MOST_KEPT).then(|| post.recorder.put(bytes).ok()).flatten();
        let action = Action::Quarantine { host: post.name(host), path, size, start };
        post.acted(action, post.control.remove(host, file).await);
    }

    async fn sweep_processes(&self, host: usize) {
        let (post, rules) = (&self.post, &self.guard.processes);
        if rules.is_empty() {
            return;
        }
        let processes = post.control.processes(host).await.unwrap_or_default();
        let matched = processes.iter().filter_map(|process| {
            let fits =
                |rule: &GuardRule| names(rule, &process.name) && process.command.contains(&rule.contains);
            Some((process, rules.iter().position(fits)?))
        });
        for (process, rule) in matched.take(MOST_PER_SWEEP).collect::<Vec<_>>() {
            let command = quote(&process.command);
            post.alerted(Alert::ProcessMatched {
                host: post.name(host),
                command: command.clone(),
                rule: rule + 1,
            });
            post.acted(
                Action::EndProcess { host: post.name(host), command },
                post.control.kill(host, process).await,
            );
        }
    }
}

fn quote(text: &str) -> String {
    text.chars().take(LONGEST_QUOTE).collect()
}

fn names(rule: &GuardRule, name: &str) -> bool {
    WildMatch::new(&rule.name).matches(name)
}

async fn stamps(post: &Post, host: usize, folder: &Path) -> Stamps {
    let files = post.control.walk(host, folder).await.unwrap_or_default();
    files.into_iter().map(|file| (folder.join(file.name), file.stamp)).collect()
}
