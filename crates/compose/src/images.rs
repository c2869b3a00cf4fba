//! Gets a task's images into the engine before any trial: one that is there is used, and another is built or pulled.

use std::collections::BTreeSet;
use std::{env, fs, io};

use serde_json::json;
use tiltyard_spec::{Service, Task};

use crate::engine::{Engine, succeed};
use crate::error::{ComposeError, Step};
use crate::http::encoded;

/// It is empty: a holder's program is mounted into it.
pub(crate) const HOLDER_IMAGE: &str = "tiltyard/holder:1";
const EMPTY_ARCHIVE: [u8; 1024] = [0; 1024];

#[derive(Clone, Debug)]
pub struct Image {
    /// Trials name it by this, so that a tag that moves during a run changes nothing.
    pub id: String,
    /// The TCP ports that it exposes.
    pub ports: BTreeSet<u16>,
}

impl Engine {
    /// One for each of the task's hosts. `announce` hears of each that has to be built or pulled.
    pub async fn provide(&self, task: &Task, announce: impl Fn(&str)) -> Result<Vec<Image>, ComposeError> {
        if self.image(HOLDER_IMAGE).await.is_err() {
            let line = format!("POST /images/create?fromSrc=-&repo={}", encoded(HOLDER_IMAGE));
            self.ask_with(&line, EMPTY_ARCHIVE.into()).await.step("make the holders' image")?;
        }
        let mut images = Vec::new();
        for (index, service) in task.dataset.iter().flat_map(|dataset| &dataset.services).enumerate() {
            let named = service.definition.get("image").and_then(|name| name.as_str());
            let name =
                named.map_or_else(|| format!("tiltyard/built:{:.24}-{index}", task.digest), str::to_owned);
            let image = match self.image(&name).await {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    announce(&name);
                    self.fetch(&name, service).await
                }
                image => image,
            };
            images.push(image.step(format_args!("get the image {name:?} for {}", task.name))?);
        }
        Ok(images)
    }

    async fn image(&self, name: &str) -> io::Result<Image> {
        let said = self.ask(&format!("GET /images/{}/json", encoded(name))).await?;
        let exposed = said["Config"]["ExposedPorts"].as_object().into_iter().flat_map(|ports| ports.keys());
        let ports = exposed.filter_map(|port| port.strip_suffix("/tcp")?.parse().ok()).collect();
        Ok(Image { id: said["Id"].as_str().ok_or(io::ErrorKind::InvalidData)?.to_owned(), ports })
    }

    async fn fetch(&self, name: &str, service: &Service) -> io::Result<Image> {
        let mut definition = service.definition.clone();
        definition.retain(|key, _| key == "build" || key == "platform");
        let verb = if definition.contains_key("build") { "build" } else { "pull" };
        definition.insert("image".to_owned(), name.into());
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("compose.json");
        fs::write(&file, json!({"name": "tiltyard-images", "services": {"image": definition}}).to_string())?;
        let mut compose = self.compose(&file)?;
        // The user's logins, proxies and builder.
        let settings = ["DOCKER_CONFIG", "HOME", "PATH"].map(|name| Some((name, env::var_os(name)?)));
        succeed(compose.env_remove("DOCKER_CONFIG").envs(settings.into_iter().flatten()).arg(verb)).await?;
        self.image(name).await
    }
}
