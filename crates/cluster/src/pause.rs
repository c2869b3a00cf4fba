//! The pause between attempts at the store. It grows, and varies so that pods fall out of step.

use std::time::Duration;

use tokio::time::sleep;

pub(crate) struct Pause {
    next: Duration,
    longest: Duration,
}

impl Pause {
    pub(crate) fn up_to(longest: Duration) -> Self {
        Self { next: longest / 32, longest }
    }

    pub(crate) async fn wait(&mut self) {
        sleep(self.next.mul_f64(rand::random_range(0.5..1.0))).await;
        self.next = (self.next * 2).min(self.longest);
    }
}
