//! Gets the root file systems that trials ask for before any of them starts, and keeps them in the cache meanwhile.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use tiltyard_evidence::{AGENT_HOST, HOST_IMAGE_SETTING, IMAGE_SETTING};
use tiltyard_image::{Cache, Cause, Config, ImageError, Reference, User};
use tiltyard_spec::{Experiment, Host, Image, SpecError, System, Task, Trial};
use tokio_util::sync::CancellationToken;

use crate::docker::Docker;
use crate::error::RunError;
use crate::progress::{Progress, Reporter};

/// An image that takes longer is announced.
const PATIENCE: Duration = Duration::from_millis(500);

/// A root file system that is ready to be lent.
pub(crate) struct Root {
    /// Canonical.
    pub(crate) folder: PathBuf,
    digest: String,
    pub(crate) config: Config,
    _held: Option<tiltyard_image::Image>,
}

impl Root {
    pub(crate) fn env(&self) -> impl Iterator<Item = (&str, &str)> {
        self.config.env.iter().filter_map(|variable| variable.split_once('='))
    }

    pub(crate) fn command(&self) -> Vec<String> {
        [&self.config.entrypoint[..], &self.config.cmd].concat()
    }
}

/// An image as one host uses it.
#[derive(Clone)]
pub(crate) struct Base {
    pub(crate) root: Arc<Root>,
    /// The image's own user, where the task names none and it is not root.
    pub(crate) user: Option<User>,
}

/// What the hosts of one trial stand on.
#[derive(Clone, Default)]
pub(crate) struct Bases {
    /// By host, the agent's too.
    pub(crate) hosts: BTreeMap<String, Base>,
    /// The common programs that the agent has.
    pub(crate) tools: Arc<[String]>,
    /// For a task of a dataset.
    pub(crate) docker: Option<Arc<Docker>>,
}

impl Bases {
    pub(crate) fn measured(&self) -> impl Iterator<Item = (String, String)> {
        let own = self.hosts.iter().map(|(host, base)| {
            let name = match host.as_str() {
                AGENT_HOST => IMAGE_SETTING.to_owned(),
                _ => format!("{HOST_IMAGE_SETTING}{host}"),
            };
            (name, base.root.digest.clone())
        });
        own.chain(self.docker.iter().flat_map(|docker| docker.measured()))
    }
}

/// `gc` leaves its images alone until it is dropped.
pub struct Images {
    /// By the folder that a reference starts from, and the reference.
    roots: HashMap<(PathBuf, String), Arc<Root>>,
    /// By system.
    tools: HashMap<String, Arc<[String]>>,
    /// By task.
    docker: HashMap<String, Arc<Docker>>,
    private: Vec<PathBuf>,
    reporter: Reporter,
    stop: CancellationToken,
}

impl Images {
    /// Gets the systems' images. Gives the experiment again, with prompts that name only what those hold too.
    pub fn for_systems(
        experiment: &Experiment,
        reporter: Reporter,
        stop: CancellationToken,
    ) -> Result<(Self, Experiment), RunError> {
        let (roots, tools, docker) = Default::default();
        let mut images = Self { roots, tools, docker, private: experiment.private.clone(), reporter, stop };
        let tools = experiment.systems.iter().map(|system| images.tools(system));
        let tools = tools.collect::<Result<Vec<_>, _>>()?;
        Ok((images, experiment.with_tools(|name| tools.iter().all(|own| own.iter().any(|own| own == name)))))
    }

    /// Gets the images of a task's hosts, and tells whether one of them asks for another user than root.
    pub fn for_task(&mut self, task: &Task) -> Result<bool, RunError> {
        Ok(self.of_hosts(task)?.values().any(|base| base.user.is_some()))
    }

    pub(crate) fn for_trial(&mut self, trial: &Trial) -> Result<Bases, RunError> {
        let mut hosts = self.of_hosts(&trial.task)?;
        if let Some(image) = &trial.system.image {
            hosts.insert(AGENT_HOST.to_owned(), Base { root: self.root(image)?, user: None });
        }
        Ok(Bases { hosts, tools: self.tools(&trial.system)?, docker: self.in_docker(&trial.task)? })
    }

    /// Builds or pulls what a dataset's task lacks, once.
    pub(crate) fn in_docker(&mut self, task: &Arc<Task>) -> Result<Option<Arc<Docker>>, RunError> {
        if task.dataset.is_some() && !self.docker.contains_key(&task.name) {
            self.docker
                .insert(task.name.clone(), Arc::new(Docker::prepare(task, &self.reporter, &self.stop)?));
        }
        Ok(self.docker.get(&task.name).cloned())
    }

    fn of_hosts(&mut self, task: &Task) -> Result<BTreeMap<String, Base>, RunError> {
        let with_images = task.hosts.iter().filter_map(|host| Some((host, host.image.as_ref()?)));
        with_images
            .map(|(host, image)| Ok((host.name.clone(), base(host, image, self.root(image)?)?)))
            .collect()
    }

    fn tools(&mut self, system: &System) -> Result<Arc<[String]>, RunError> {
        if let Some(tools) = self.tools.get(&system.name) {
            return Ok(Arc::clone(tools));
        }
        let root = system.image.as_ref().map(|image| self.root(image)).transpose()?;
        let path = root.iter().flat_map(|root| root.env()).filter(|(name, _)| *name == "PATH").last();
        let folder = root.as_ref().map(|root| root.folder.as_path());
        let tools = Arc::from(system.tools(folder, path.map(|(_, path)| path), &self.private));
        self.tools.insert(system.name.clone(), Arc::clone(&tools));
        Ok(tools)
    }

    fn root(&mut self, image: &Image) -> Result<Arc<Root>, RunError> {
        let key = (image.relative_to.clone(), image.reference.clone());
        if let Some(root) = self.roots.get(&key) {
            return Ok(Arc::clone(root));
        }
        let root = Arc::new(self.wait_for(image)?);
        self.roots.insert(key, Arc::clone(&root));
        Ok(root)
    }

    /// A download cannot be cancelled, so it gets a thread that may be left behind. The cache ignores half an image.
    fn wait_for(&self, image: &Image) -> Result<Root, RunError> {
        let (sender, receiver) = mpsc::channel();
        let own = image.clone();
        thread::spawn(move || drop(sender.send(provide(&own))));
        let mut unannounced = Some(Progress::Unpacking { image: &image.reference });
        while !self.stop.is_cancelled() {
            match receiver.recv_timeout(PATIENCE) {
                Ok(root) => return root,
                Err(RecvTimeoutError::Timeout) => unannounced.take().into_iter().for_each(&*self.reporter),
                Err(cause) => return Err(RunError::Image(image.mistake(cause))),
            }
        }
        Err(RunError::StoppedEarly)
    }
}

fn provide(image: &Image) -> Result<Root, RunError> {
    let blame = |error: ImageError| match error.cause {
        Cause::Invalid(_) | Cause::Mismatch { .. } => RunError::Spec(image.mistake(error)),
        _ => RunError::Image(image.mistake(error)),
    };
    let Some(reference) = Reference::parse(&image.reference, &image.relative_to).map_err(blame)? else {
        let folder = image.path().ok_or_else(|| image.mistake("this folder cannot be read"))?;
        return Ok(Root {
            digest: Image::digest_of(&folder)?,
            folder,
            config: Config::default(),
            _held: None,
        });
    };
    let held = Cache::from_environment().provide(&reference).map_err(blame)?;
    let (folder, digest, config) = (held.folder.clone(), held.digest.clone(), held.config.clone());
    Ok(Root { folder, digest, config, _held: Some(held) })
}

fn base(host: &Host, image: &Image, root: Arc<Root>) -> Result<Base, SpecError> {
    if host.ready.is_some() && host.command.is_empty() && root.command().is_empty() {
        return Err(image.mistake("this image names no command, so the host needs a `command` to be ready"));
    }
    let named = if host.accounts.is_run_as_given { "" } else { &root.config.user };
    let user = User::find(named, &root.folder).map_err(|cause| image.mistake(cause))?;
    Ok(Base { root, user })
}
