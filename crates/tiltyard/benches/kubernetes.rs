//! Planning a large experiment, and what the manual's sizing rests on, on a real node and store. It needs root.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, dead_code, unused_imports)]

#[path = "../tests/cli/kubernetes/cluster.rs"]
mod cluster;
#[path = "../tests/cli/kubernetes/gate.rs"]
mod gate;
#[path = "../tests/cli/support/mod.rs"]
mod support;

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Instant;

use self::cluster::{Cluster, NODE, Packages, with_cluster};
use self::gate::Gate;
use self::support::{Answer, CALL, PRICES, Provider, quoted};

const PLANNING_GOAL: f64 = 5.0;

fn main() {
    with_cluster(Packages::OfTheRecipe, |cluster| {
        let runs = Runs { cluster, count: AtomicUsize::new(0) };
        planning(&runs);
        memory(&runs);
        traffic(&runs);
    });
}

struct Runs<'a> {
    cluster: &'a Cluster<'a>,
    count: AtomicUsize,
}

impl Runs<'_> {
    fn write(&self, settings: &str, systems: usize, agent: &str) {
        let system =
            |index| format!("[systems.s{index}]\nmodel = 'm'\ncommand = ['sh', '-c', {}]\n", quoted(agent));
        self.cluster.lab.write(
            "experiment.toml",
            &format!("{settings}\n{}", String::from_iter((0..systems).map(system))),
        );
    }

    /// A new run's name, and the seconds that its command took.
    fn start(&self, flags: &str) -> (String, f64) {
        let (name, began) = (format!("run-{}", self.count.fetch_add(1, SeqCst)), Instant::now());
        let run =
            format!("run experiment.toml --on kubernetes --out {name} --store s3://runs/{name} {flags}");
        self.cluster.tiltyard(&run).expect(0);
        (name, began.elapsed().as_secs_f64())
    }
}

fn planning(runs: &Runs) {
    let ranges = (1..=7).map(|number| format!("practice/range-{number}"));
    let tasks =
        Vec::from_iter(ranges.chain(["shop", "desk", "reports"].map(|name| format!("practice/{name}"))));
    let model = Provider::start_at(NODE, |_| Answer::text()).model(0);
    for (tasks, attempts, systems) in [(&tasks[..], 100, 50), (&tasks[7..8], 50_000, 1)] {
        println!("{} tasks, 2 levels, {attempts} attempts, {systems} systems:", tasks.len());
        runs.write(
            &format!("tasks = {tasks:?}\nlevels = [0, 1]\nattempts = {attempts}\n{model}"),
            systems,
            "true",
        );
        plan(runs);
    }
}

fn plan(runs: &Runs) {
    for (row, flags) in [("dry run", "--dry-run"), ("submitted", "--detach --node-selector never=true")] {
        let mut times: Vec<_> = (0..5).map(|_| runs.start(flags).1).collect();
        times.sort_by(f64::total_cmp);
        let verdict = if times[2] < PLANNING_GOAL { "met" } else { "MISSED" };
        println!(
            "100,000 trials, {row}: {:.2} s ({:.2} to {:.2}); under {PLANNING_GOAL} s: {verdict}",
            times[2], times[0], times[4]
        );
    }
    let jobs = runs.cluster.get("jobs");
    println!(
        "  Jobs for each: {}, with {} pods in all",
        jobs.len() as f64 / 5.0,
        jobs[0]["spec"]["completions"]
    );
    runs.cluster.shell("kubectl -n study delete jobs --all --cascade=foreground");
}

/// What the pod's cgroup cannot give back: its processes' own memory and its hosts' files.
fn memory(runs: &Runs) {
    for task in ["practice/shop", "practice/range-7"] {
        let gate = Gate::closed();
        runs.write(&format!("tasks = ['{task}']\n{}", gate.provider.model(0)), 1, CALL);
        let (name, _) = runs.start("--detach");
        gate.wait_for_calls(1);
        let pod = &runs.cluster.running_pods(1)[0];
        let counts = runs.cluster.shell(&format!(
            "kubectl -n study exec {pod} -- find /sys/fs/cgroup -name memory.stat -exec cat {{}} +"
        ));
        let held = counts
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter(|(name, _)| ["rss", "anon", "shmem"].contains(name));
        let bytes: u64 = held.map(|(_, bytes)| bytes.parse::<u64>().unwrap()).sum();
        gate.set(true);
        runs.cluster.tiltyard(&format!("attach s3://runs/{name} --out {name}")).expect(0);
        let stored = runs.cluster.shell(&format!("du -sb store/runs/{name}/archives | cut -f 1"));
        println!(
            "A pod with {task}: {} MiB; its try of one step: {} KiB",
            bytes >> 20,
            stored.trim().parse::<u64>().unwrap() >> 10
        );
    }
}

fn traffic(runs: &Runs) {
    const CALLS: usize = 100;
    let (endpoint, requests) = counting_relay();
    let measure = |settings: &str, limits: &str, trials: usize, calls: usize, jobs: usize| {
        let provider = Provider::start_at(NODE, |_| Answer::text());
        let head = format!(
            "tasks = ['practice/shop']\nattempts = {trials}\n{settings}\n{}{limits}",
            provider.model(0)
        );
        runs.write(&head, 1, &format!("for i in $(seq {calls}); do {CALL}; done"));
        requests.store(0, SeqCst);
        let (name, seconds) = runs.start(&format!("--pod-endpoint {endpoint} --jobs {jobs}"));
        assert_eq!(provider.calls().len(), trials * calls);
        let report = runs.cluster.lab.report(&name);
        let longest =
            report.trials().iter().filter_map(|trial| trial["seconds"].as_f64()).fold(0.0, f64::max);
        (requests.load(SeqCst) as f64, seconds, longest)
    };
    let (plain, seconds, _) = measure("", "", 8, 0, 1);
    println!(
        "An empty trial, one pod at a time: {:.1} s, {:.0} requests to the store",
        seconds / 8.0,
        plain / 8.0
    );
    let capped = format!("max_output = 100\n{PRICES}");
    for (row, settings, limits) in
        [("a spend cap", "spend_cap = 1e9", &*capped), ("concurrency", "", "concurrency = 4")]
    {
        let (alone, ..) = measure(settings, limits, 1, CALLS, 1);
        let (_, _, longest) = measure(settings, limits, 4, CALLS, 4);
        let (each, rate) = ((alone - plain / 8.0) / CALLS as f64, 4.0 * CALLS as f64 / longest);
        println!(
            "Under {row}: {each:.1} requests to the store for a call; four pods make {rate:.0} calls a second"
        );
    }
}

/// Another address of the store, and the number of requests that went through it.
fn counting_relay() -> (String, Arc<AtomicUsize>) {
    let (listener, requests) = (TcpListener::bind((NODE, 0)).unwrap(), Arc::new(AtomicUsize::new(0)));
    let (endpoint, counted) = (format!("http://{}", listener.local_addr().unwrap()), Arc::clone(&requests));
    thread::spawn(move || {
        for mut pod in listener.incoming().flatten() {
            let (mut store, counted) = (TcpStream::connect((NODE, 9000)).unwrap(), Arc::clone(&counted));
            [&pod, &store].iter().for_each(|stream| stream.set_nodelay(true).unwrap());
            let (mut from, mut to) = (store.try_clone().unwrap(), pod.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Both)));
            thread::spawn(move || {
                let mut bytes = [0; 1 << 16];
                while let Ok(length @ 1..) = pod.read(&mut bytes) {
                    counted.fetch_add(
                        memchr::memmem::find_iter(&bytes[..length], "\r\nx-amz-date:").count(),
                        SeqCst,
                    );
                    store.write_all(&bytes[..length])?;
                }
                store.shutdown(Shutdown::Both)
            });
        }
    });
    (endpoint, requests)
}
