//! Restarts a host on a schedule.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tiltyard_evidence::Action;
use tiltyard_range::{PROGRAM_FOLDER, Program, RangeError};
use tiltyard_spec::Restart;
use tokio::time::{Instant, timeout};

use super::{Post, in_range};

const TIME_TO_CLEAR: Duration = Duration::from_secs(30);

pub(super) async fn run(post: Arc<Post>, Restart { host, every }: Restart) {
    let (host, mut due) = (in_range(host), Instant::now() + every);
    while post.rest(due - Instant::now()).await {
        post.acted(Action::Restart { host: post.name(host) }, restart(&post, host).await);
        // However slow the restart was, the host gets some time up.
        due = (due + every).max(Instant::now() + every / 2);
    }
}

async fn restart(post: &Post, host: usize) -> Result<(), RangeError> {
    post.control.halt(host).await?;
    (post.observe)().await;
    let clear = vec![format!("{PROGRAM_FOLDER}/{}", Program::Guest.name()), "clear".to_owned()];
    let _ = timeout(TIME_TO_CLEAR, post.control.run(host, clear, BTreeMap::new()).await?.exit()).await;
    post.control.start(host).await
}
