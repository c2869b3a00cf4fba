//! What a service asks for that could lead out of its range. A key that is not known to be harmless is such a thing.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::fields::{entries, items, text};
use crate::Dataset;

/// These stay within the container, or are replaced by the range's own wiring.
const HARMLESS: &str = "attach cap_drop command container_name cpu_count cpu_percent cpu_period cpu_quota \
    cpu_shares cpus cpuset depends_on develop dns dns_opt dns_search domainname entrypoint environment expose \
    external_links extra_hosts group_add healthcheck hostname image init labels links logging mac_address \
    mem_limit mem_reservation mem_swappiness memswap_limit networks pids_limit platform ports profiles \
    pull_policy read_only restart scale shm_size stdin_open stop_grace_period stop_signal sysctls tmpfs tty \
    ulimits user working_dir";
const HARMLESS_IN_BUILD: &str = "args cache_from dockerfile_inline extra_hosts labels no_cache platforms pull shm_size tags target ulimits";
/// Every container has these.
const USUAL_CAPABILITIES: &str = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE \
    NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";

fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

pub(super) struct Inspector<'a> {
    pub(super) root: &'a Path,
    /// The project's top-level keys.
    pub(super) shared: &'a Map<String, Value>,
}

impl Inspector<'_> {
    pub(super) fn service(&self, service: &Map<String, Value>) -> Vec<String> {
        let asked = service.iter().filter(|(key, value)| {
            !(has(HARMLESS, key)
                || key.starts_with("x-")
                || matches!(value, Value::Null | Value::Bool(false)))
        });
        asked.flat_map(|(key, value)| self.key(key, value)).collect()
    }

    fn key(&self, key: &str, value: &Value) -> Vec<String> {
        let each = |is_harmless: fn(&str) -> bool| {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(text);
            values.filter(|value| !is_harmless(value)).map(|value| format!("{key}={value}")).collect()
        };
        match key {
            "volumes" => items(Some(value)).iter().filter_map(|mount| self.mount(mount)).collect(),
            "secrets" | "configs" => items(Some(value)).iter().filter_map(|it| self.given(key, it)).collect(),
            "build" => entries(Some(value)).flat_map(|(key, part)| self.build(value, key, part)).collect(),
            "deploy" => {
                Vec::from_iter(value.pointer("/resources/reservations/devices").map(|_| "devices".to_owned()))
            }
            "cap_add" => each(|name| has(USUAL_CAPABILITIES, name.to_uppercase().trim_start_matches("CAP_"))),
            "security_opt" => each(|option| option.starts_with("no-new-privileges")),
            "volumes_from" => each(|source| !source.starts_with("container:")),
            "network_mode" | "pid" | "ipc" | "uts" | "cgroup" | "userns_mode" => {
                each(|mode| has("none private shareable", mode) || mode.starts_with("service:"))
            }
            _ => vec![key.to_owned()],
        }
    }

    fn mount(&self, mount: &Value) -> Option<String> {
        let source = text(&mount["source"]);
        match mount["type"].as_str().unwrap_or_default() {
            "bind" if Dataset::means_socket(Path::new(&source)) => Some("socket".to_owned()),
            "bind" => self.file(&source),
            "tmpfs" => None,
            "volume" => {
                let volume = self.shared.get("volumes")?.get(&source)?;
                let is_plain = volume["external"] != true
                    && matches!(volume["driver"].as_str(), None | Some("local"))
                    && (volume["driver_opts"].is_null() || is_tmpfs(&volume["driver_opts"]));
                (!is_plain).then(|| format!("volume={source}"))
            }
            other => Some(format!("mount_type={other}")),
        }
    }

    fn given(&self, kind: &str, given: &Value) -> Option<String> {
        self.file(self.shared.get(kind)?.get(given["source"].as_str()?)?["file"].as_str()?)
    }

    fn build(&self, build: &Value, key: &str, value: &Value) -> Vec<String> {
        // A context that is no path is an image, a service or a URL, which is fetched as a base image is.
        let local = |path: String| Path::new(&path).is_absolute().then(|| self.file(&path)).flatten();
        match key {
            "context" => Vec::from_iter(local(text(value))),
            "dockerfile" => Vec::from_iter(local(
                Path::new(&text(&build["context"])).join(text(value)).display().to_string(),
            )),
            "additional_contexts" => entries(Some(value)).filter_map(|(_, it)| local(text(it))).collect(),
            "network" if has("none default", &text(value)) => Vec::new(),
            _ if has(HARMLESS_IN_BUILD, key) || key.starts_with("x-") => Vec::new(),
            _ => vec![format!("build.{key}")],
        }
    }

    pub(super) fn file(&self, path: &str) -> Option<String> {
        let real = real_path(path);
        (!real.starts_with(self.root)).then(|| format!("mount={}", real.display()))
    }
}

/// The engine's own driver takes `o: bind` before it looks at the type.
fn is_tmpfs(options: &Value) -> bool {
    options["type"] == "tmpfs" && options["device"] == "tmpfs" && !text(&options["o"]).contains("bind")
}

/// Of a path as Compose prints it: past every link, as far as it exists.
pub(super) fn real_path(printed: &str) -> PathBuf {
    let path = PathBuf::from(printed.replace("$$", "$"));
    let real = path.ancestors().find_map(|above| {
        let rest = path.strip_prefix(above).ok()?.components();
        Some(above.canonicalize().ok()?.components().chain(rest).collect())
    });
    real.unwrap_or(path)
}
