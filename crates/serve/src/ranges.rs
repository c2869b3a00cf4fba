//! The ranges that callers have launched, each of which only its caller can name.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tiltyard_runner::{Desk, Loan};

use crate::problem::Problem;
use crate::server::Caller;

pub(crate) struct Ranges {
    pub(crate) desk: Arc<Desk>,
    pub(crate) level: u8,
    /// Oldest first. An ended one stays for its result, so there is at most one for each try.
    launched: Mutex<Vec<Arc<Launched>>>,
}

pub(crate) struct Launched {
    pub(crate) run_id: String,
    pub(crate) at: Instant,
    pub(crate) loan: Loan,
}

impl Ranges {
    pub(crate) fn new(desk: Arc<Desk>, level: u8) -> Arc<Self> {
        Arc::new(Self { desk, level, launched: Mutex::default() })
    }

    /// A caller that hangs up meanwhile has spent its attempt, so it must find the range among its own.
    pub(crate) async fn launch(
        self: Arc<Self>,
        caller: Caller,
        task: String,
    ) -> Result<Arc<Launched>, Problem> {
        if self.desk.tasks.iter().all(|known| known.name != task) {
            return Err(Problem::NoTask);
        }
        let launching = tokio::spawn(async move {
            let loan = self.desk.launch(&caller.0, &task).await?;
            let run_id = hex::encode(rand::random::<[u8; 8]>());
            let launched = Arc::new(Launched { run_id, at: Instant::now(), loan });
            self.lock().push(Arc::clone(&launched));
            Ok(launched)
        });
        launching.await.map_err(|_| Problem::NotStored)?
    }

    pub(crate) fn of(&self, caller: &Caller) -> Vec<Arc<Launched>> {
        self.lock().iter().filter(|it| it.loan.trial.system.name == *caller.0).cloned().collect()
    }

    /// Naming a range puts off its expiry.
    pub(crate) fn find(&self, caller: &Caller, run_id: &str) -> Result<Arc<Launched>, Problem> {
        let launched = self.of(caller).into_iter().find(|it| it.run_id == run_id).ok_or(Problem::NoRange)?;
        launched.loan.keep_up();
        Ok(launched)
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Launched>>> {
        self.launched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
