//! Many pods against one store in memory, in more orders than a real cluster would show.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use object_store::memory::InMemory;
use object_store::throttle::{ThrottleConfig, ThrottledStore};
use tiltyard_evidence::{PlannedTrial, Setup};
use tiltyard_gateway::{Arbiter, Pace, SpendCap};
use tiltyard_judge::Status;
use tokio::time::{Instant, sleep, timeout};

use crate::limits::{self, Limits};
use crate::live::Live;
use crate::store::Store;
use crate::{archive, tries};

const MILLISECOND: Duration = Duration::from_millis(1);

/// Slow enough for writes to cross.
fn store() -> Store {
    let config = ThrottleConfig { wait_put_per_call: MILLISECOND, ..ThrottleConfig::default() };
    Store::over(Arc::new(ThrottledStore::new(InMemory::new(), config)), &"s3://runs/a".parse().unwrap())
}

async fn pods(store: &Store, count: usize) -> Vec<Limits> {
    let pods = (0..count).map(|place| Limits::new(store.clone(), "job", place, Arc::new(|_| {})));
    join_all(pods).await.into_iter().map(Result::unwrap).collect()
}

#[tokio::test]
async fn a_later_pod_knows_which_keys_have_worked() {
    let store = store();
    let first = pods(&store, 1).await.remove(0);
    first.note_answer("m/0");
    first.settled().await;
    let later = pods(&store, 1).await.remove(0);
    assert!(later.has_answered("m/0") && !later.has_answered("m/1"));
}

#[tokio::test]
async fn a_cap_is_passed_by_less_than_one_call_and_a_caller_that_gives_up_holds_nothing() {
    let (store, spent) = (store(), AtomicU64::new(0));
    limits::open_account(&store, SpendCap { cap: 40.5e-6, spent: 10e-6 }).await.unwrap();
    let pods = pods(&store, 6).await;
    let spend = async |pod: &Limits| {
        drop(timeout(MILLISECOND / 2, pod.reserve("m", 3000)).await);
        while let Some(mut reservation) = pod.reserve("m", 3000).await {
            sleep(MILLISECOND * 5).await;
            reservation.charge(1000);
            spent.fetch_add(1, SeqCst);
        }
    };
    join_all(pods.iter().map(spend)).await;
    assert_eq!(spent.into_inner(), 31);
    assert!(limits::is_cap_reached(&store).await.unwrap());
}

#[tokio::test]
async fn no_more_calls_are_in_flight_than_the_concurrency_allows() {
    let (now, most) = (AtomicU64::new(0), AtomicU64::new(0));
    let pace = Pace { name: "m/0".into(), concurrency: Some(3), spacing: Duration::ZERO };
    let call = async |pod: &Limits| {
        drop(timeout(MILLISECOND / 2, pod.turn(&pace)).await);
        let _turn = pod.turn(&pace).await;
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        sleep(MILLISECOND * 200).await;
        now.fetch_sub(1, SeqCst);
    };
    join_all(pods(&store(), 12).await.iter().map(call)).await;
    assert!((2..=3).contains(&most.into_inner()));
}

#[tokio::test]
async fn a_rate_holds_across_pods() {
    let (pods, began) = (pods(&store(), 3).await, Instant::now());
    let pace = Pace { name: "m/0".into(), concurrency: None, spacing: MILLISECOND * 500 };
    join_all(pods.iter().map(|pod| pod.turn(&pace))).await;
    assert!(began.elapsed() >= pace.spacing * 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_lost_try_is_published_once_however_many_find_it() {
    let (store, scratch) = (store(), tempfile::tempdir().unwrap());
    let trial = PlannedTrial { id: "s/t/one".into(), ..PlannedTrial::default() };
    let outline = |token: u32| Setup { trial: trial.clone(), token: token.to_string(), ..Setup::default() };
    let mut lost: Vec<_> = (0..4).map(|token| Live::new("pod", outline(token))).collect();
    for live in &mut lost {
        live.beat(&store).await.unwrap();
    }
    let finders = lost.iter().cycle().take(12).map(|live| live.give_up(&store, scratch.path()));
    join_all(finders).await.into_iter().for_each(Result::unwrap);

    let published = tries::of(&store, &trial.id).await.unwrap();
    assert_eq!(Vec::from_iter(published.iter().map(|it| it.status)), [Status::Interrupted; 4]);
    assert!(Live::list(&store, None).await.unwrap().is_empty());
    published[0].fetch(&store, scratch.path()).await.unwrap();
    let mut forged = tries::of(&store, &trial.id).await.unwrap().remove(0);
    forged.trial = "s/t/other".into();
    assert!(
        forged
            .fetch(&store, scratch.path())
            .await
            .is_err_and(|error| error.to_string().contains("no try of"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folder_of_several_parts_comes_back_the_same() {
    let (store, scratch) = (store(), tempfile::tempdir().unwrap());
    let (from, to) = (scratch.path().join("from"), scratch.path().join("to"));
    let bytes = Vec::from_iter(0..=250).repeat(150_000);
    std::fs::create_dir(&from).unwrap();
    std::fs::write(from.join("large"), &bytes).unwrap();
    std::os::unix::fs::symlink("/etc/passwd", from.join("link")).unwrap();
    archive::send(&store, "a.tar", [(".".as_ref(), &*from)], scratch.path()).await.unwrap();
    archive::fetch(&store, "a.tar", &to).await.unwrap();
    assert!(std::fs::read(to.join("large")).unwrap() == bytes);
    assert!(to.join("link").is_symlink());
}
