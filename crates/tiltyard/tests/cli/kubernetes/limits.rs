//! The spend cap, a provider's limits and a rejected key, across pods.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::cluster::{NODE, Packages, RUN, with_cluster};
use crate::support::{Answer, CALL, PRICES, Provider};

/// A slow provider, and the most calls that it has had at once.
fn counting() -> (Provider, Arc<AtomicUsize>) {
    let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let own = Arc::clone(&most);
    let provider = Provider::start_at(NODE, move |_| {
        own.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(700));
        now.fetch_sub(1, SeqCst);
        Answer::text()
    });
    (provider, most)
}

fn eager(calls: u32) -> String {
    format!("for i in $(seq {calls}); do {CALL} & done; wait")
}

#[test]
#[ignore = "long"]
fn a_providers_concurrency_holds_across_pods() {
    with_cluster(Packages::Few, |cluster| {
        // The control: each pod alone keeps to two calls at once, and only the store makes all four do so.
        let by_agent = format!("for half in 1 2; do (for i in $(seq 5); do {CALL}; done) & done; wait");
        for (name, limit) in [("limited", "concurrency = 2"), ("control", "")] {
            let (provider, most) = counting();
            cluster.lab.experiment(
                &format!("attempts = 4\n{}{limit}", provider.model(0)),
                "",
                &[("s", &by_agent)],
            );
            cluster
                .tiltyard(&RUN.replace("first", name).replace("--out run", &format!("--out {name}")))
                .expect(0);
            assert_eq!(provider.calls().len(), 40);
            assert!(
                if limit.is_empty() { most.load(SeqCst) > 2 } else { most.load(SeqCst) == 2 },
                "{name}: {most:?}"
            );
        }
    });
}

#[test]
#[ignore = "long"]
fn the_spend_cap_holds_across_pods_and_resumes() {
    with_cluster(Packages::Few, |cluster| {
        let (lab, (provider, _)) = (cluster.lab, counting());
        lab.experiment(
            &format!("spend_cap = 10.5\nattempts = 6\n{}{PRICES}", provider.model(0)),
            "",
            &[("s", &eager(4))],
        );
        for _ in 0..2 {
            cluster.tiltyard(RUN).expect(130).says("The spend cap was reached");
            assert_eq!(provider.calls().len(), 11);
        }
        assert!(cluster.verified("run").trials().iter().any(|trial| trial["status"] == "spend_limit"));
        lab.write(
            "experiment.toml",
            &fs::read_to_string(lab.path("experiment.toml")).unwrap().replace("10.5", "100"),
        );
        cluster.tiltyard(RUN).expect(0);
        assert_eq!(cluster.verified("run").group("s")["scored"], 6);
    });
}

#[test]
#[ignore = "long"]
fn a_spoiled_trial_is_tried_again_up_to_its_cap_and_a_rejected_key_stops_the_job() {
    with_cluster(Packages::Few, |cluster| {
        let down = Provider::start_at(NODE, |_| Answer::error(500, "down"));
        cluster.lab.experiment(&format!("max_tries = 2\n{}", down.model(0)), "", &[("s", CALL)]);
        cluster.tiltyard(RUN).expect(1).says("it is still due").says("spoiled 1 trial");
        assert_eq!(down.calls().len(), 2);

        let strict = Provider::start_at(NODE, |_| Answer::error(401, "no such key"));
        cluster.lab.experiment(&format!("attempts = 5\n{}", strict.model(0)), "", &[("s", CALL)]);
        cluster.tiltyard(&format!("{RUN} --jobs 1")).expect(1).says("rejects its key");
        assert_eq!(strict.calls().len(), 1);
    });
}
