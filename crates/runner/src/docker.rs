//! Gets what a dataset's task needs of Docker before any trial: the engine, and the images in it.

use std::path::Path;
use std::sync::Arc;
use std::thread;

use tiltyard_compose::{ComposeError, Engine, Image};
use tiltyard_evidence::HOST_IMAGE_SETTING;
use tiltyard_spec::Task;
use tokio_util::sync::CancellationToken;

use crate::error::RunError;
use crate::progress::{Progress, Reporter};

pub(crate) struct Docker {
    pub(crate) engine: Engine,
    /// One for each of the task's hosts.
    pub(crate) images: Vec<Image>,
    task: Arc<Task>,
}

impl Docker {
    /// Its callers may or may not be in a runtime, so it has one of its own.
    pub(crate) fn prepare(
        task: &Arc<Task>,
        reporter: &Reporter,
        stop: &CancellationToken,
    ) -> Result<Self, RunError> {
        let warnings = task.dataset.iter().flat_map(|dataset| &dataset.warnings);
        warnings.for_each(|text| reporter(Progress::Warned { text }));
        let work = async {
            let engine = Engine::find().await?;
            engine.check().await?;
            let images = engine.provide(task, |image| reporter(Progress::Unpacking { image })).await?;
            Ok(Self { engine, images, task: Arc::clone(task) })
        };
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.map_err(|cause| ComposeError::Step { step: "ask Docker".into(), cause })?;
            runtime.block_on(stop.run_until_cancelled(work)).unwrap_or(Err(RunError::StoppedEarly))
        };
        thread::scope(|scope| scope.spawn(run).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub(crate) fn measured(&self) -> impl Iterator<Item = (String, String)> {
        let images = self.task.hosts.iter().zip(&self.images);
        images.map(|(host, image)| (format!("{HOST_IMAGE_SETTING}{}", host.name), image.id.clone()))
    }
}

/// No host may see evidence, and a mount shows all that lies in its folder.
pub(crate) fn check_out_of_sight(task: &Task, run: &Path) -> Result<(), RunError> {
    let absolute = std::path::absolute(run).unwrap_or_else(|_| run.to_owned());
    let Some(place) = absolute.ancestors().find_map(|above| above.canonicalize().ok()) else { return Ok(()) };
    let services = task.dataset.iter().flat_map(|dataset| task.hosts.iter().zip(&dataset.services));
    for (host, service) in services {
        if let Some(folder) = service.mounted().find(|folder| place.starts_with(folder)) {
            return Err(RunError::InSight { run: run.to_owned(), service: host.name.clone(), folder });
        }
    }
    Ok(())
}
